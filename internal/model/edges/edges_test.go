package edges_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"
	"pgregory.net/rapid"

	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
)

func instances(sizes ...int) *object.Set {
	set := &object.Set{}
	for app, size := range sizes {
		for i := range size {
			set.Objects = append(set.Objects, &object.Object{
				Ref: object.Ref{Kind: "ConfigMap", Namespace: fmt.Sprint("n", app), Name: fmt.Sprint("c", i)},
				App: object.Instance{Module: "manifests", Key: fmt.Sprint("a", app)},
			})
		}
	}
	return set
}

func TestEdgesSurviveSplittingAndStoring(t *testing.T) {
	set := instances(3, 12, 20)
	whys := rapid.SampledFrom([]string{"dependsOn", "dependsOn", "dependsOn", "provider", "crd", "hook", ""})
	untils := rapid.SampledFrom([]object.Milestone{object.UntilHealthy, object.UntilHealthy, object.UntilHealthy, object.UntilWritten})
	rapid.Check(t, func(t *rapid.T) {
		split, joiner := edges.Splitter(set), edges.Joiner{}
		for range 3 {
			after := []object.Edge{{On: object.Ref{Kind: "Namespace", Name: "absent"}}}
			for _, o := range set.Objects {
				if why := whys.Draw(t, "why"); why != "" {
					after = append(after, object.Edge{On: o.Ref, Why: why, Until: untils.Draw(t, "until")})
				}
			}
			var written, read struct {
				Waits edges.Waits
				Table edges.Table
			}
			written.Waits = split(after)
			written.Table.Add(written.Waits.Groups)
			text, err := json.Marshal(written)
			if err != nil || json.Unmarshal(text, &read) != nil || !read.Table.Link(read.Waits.Groups) {
				t.Fatalf("cannot read %s: %v", text, err)
			}
			if got := joiner.Join(read.Waits); len(got) != len(after) || !sets.New(got...).Equal(sets.New(after...)) {
				t.Fatalf("got %v\nwant %v", got, after)
			}
		}
	})
}

// An edge that is there for a reason of its own, such as a Namespace, does not make another group.
func TestObjectsWithEdgesOfTheirOwnShareAGroup(t *testing.T) {
	set := instances(50)
	var all []object.Edge
	for _, o := range set.Objects {
		all = append(all, object.Edge{On: o.Ref, Why: "dependsOn"})
	}
	split, table := edges.Splitter(set), edges.Table{}
	for i := range all {
		after := slices.Clone(all)
		after[i].Why = "namespace"
		waits := split(after)
		if table.Add(waits.Groups); !slices.Equal(waits.Edges, after[i:i+1]) || len(table) != 1 {
			t.Fatalf("%d groups, and the edges %v", len(table), waits.Edges)
		}
	}
	if (edges.Table{}).Link(split(all).Groups) {
		t.Error("an empty table explains a group")
	}
}
