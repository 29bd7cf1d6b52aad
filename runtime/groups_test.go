package runtime_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"podc.dev/podc/internal/kube/stored"
	"podc.dev/podc/internal/model/control"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

const layerSize = 12

// layers has the instances z and a, of which each object of a waits for all of z. By name or wave, z would be deleted first.
func (s *site) layers(text string) *object.Set {
	var documents, lower []string
	for i := range layerSize {
		documents, lower = append(documents, configMapYAML(fmt.Sprint("z", i), "annotations: {app: z}", "")), append(lower, fmt.Sprint("z", i))
	}
	for i := range layerSize {
		metadata := fmt.Sprintf("annotations: {app: a, after: %s}", strings.Join(lower, " "))
		documents = append(documents, configMapYAML(fmt.Sprint("a", i), metadata, "text: "+text))
	}
	set := s.set(documents...)
	set.Apps = []object.App{{Instance: instance("a")}, {Instance: instance("z")}}
	set.Policy.Prune = object.Prune{Mode: object.PruneOn, AllowEmpty: true}
	return set
}

// written applies a set, and gives the first letter of each object that is written or deleted, in order.
func (s *site) written(set *object.Set) (letters string) {
	s.apply(set, runtime.Options{Progress: func(event runtime.Event) {
		if event.Type == runtime.EventWritten {
			letters += event.Ref.Name[:1]
		}
	}})
	return letters
}

func (s *site) sameEdges(what string, got, want *object.Set) {
	s.Helper()
	for _, o := range want.Objects {
		i := slices.IndexFunc(got.Objects, func(other *object.Object) bool { return other.Ref == o.Ref })
		if i < 0 || len(got.Objects[i].After) != len(o.After) || !sets.New(got.Objects[i].After...).Equal(sets.New(o.After...)) {
			s.Fatalf("%s does not have %s waiting for %v: %s", what, o.Ref, o.After, asJSON(got))
		}
	}
}

func TestObjectsThatWaitForManyAreOrderedAndStoredAsAGroup(t *testing.T) {
	s := newSite(t)
	z, a := strings.Repeat("z", layerSize), strings.Repeat("a", layerSize)
	first := s.layers("one")
	s.says(s.written(first), z+a)
	s.settled(first)
	for _, name := range []string{"", ".history-0"} {
		var document any
		if err := stored.Unpack(stored.Content(s.live("Secret/"+stored.Name(s.ns)+name), "part"), &document); err != nil {
			t.Fatal(err)
		}
		// Once as an object, and once as a member.
		if n := strings.Count(asJSON(document), `/z7"`); n != 2 {
			t.Errorf("the Secret %q names z7 %d times", name, n)
		}
	}

	s.apply(s.layers("two"))
	s.sameEdges("the rollback", s.rollBack(1).Set, first)

	var good control.LastGood
	text, _ := json.Marshal(control.LastGood{Set: first}.Fold())
	if json.Unmarshal(text, &good) != nil || good.Unfold() != nil || strings.Count(string(text), `/z7"`) != 2 {
		t.Fatalf("the last good revision is stored as %s", text)
	}
	s.sameEdges("the last good revision", good.Set, first)

	empty := s.set()
	empty.Policy = first.Policy
	s.says(s.written(empty), a+z)
}

func TestAGroupBlocksAndIsKeptLikeSingleEdges(t *testing.T) {
	s := newSite(t)
	broken := s.layers("one")
	broken.Objects[7].Body["data"] = map[string]any{"no spaces": "allowed"}
	for _, r := range s.applyFails(broken, runtime.Options{}).Results[layerSize:] {
		s.says(r.Blocked, "it waits for ConfigMap/$NS/z7, which failed")
	}

	s.apply(s.layers("one"))
	set := s.layers("one")
	set.Objects, set.Apps = set.Objects[layerSize:], set.Apps[:1]
	for _, o := range set.Objects {
		o.After = nil
	}
	// What fails may still need all that it waited for.
	set.Objects[3].Body["data"] = map[string]any{"no spaces": "allowed"}
	result := s.applyFails(set, runtime.Options{})
	if len(result.Prune.Candidates) != layerSize {
		t.Fatal(asJSON(result.Prune))
	}
	for _, c := range result.Prune.Candidates {
		s.says(c.Reason, "held back, since ConfigMap/$NS/a3")
	}
}
