package worker

import (
	"bytes"
	"encoding/gob"
	"errors"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// link is a child, and what its parent knows.
type link struct {
	child       child
	decoder     *gob.Decoder
	sent, known Knowledge
}

func newLink(known Knowledge) *link {
	var pipe bytes.Buffer
	return &link{child: child{encoder: gob.NewEncoder(&pipe)}, decoder: gob.NewDecoder(&pipe), known: known}
}

func (l *link) check(t *testing.T, r request) {
	t.Helper()
	l.child.answer(r)
	var v verdict
	var delta update
	if err := errors.Join(l.decoder.Decode(&v), l.decoder.Decode(&delta)); err != nil {
		t.Fatal(err, v.Failure)
	}
	l.sent = delta.apply(l.sent)
	l.known = l.sent.After(l.known)
}

func TestUpdatesLeaveWhatANewChildWouldTell(t *testing.T) {
	const app = "apps: workload: a: {image: \"a:1\", needs: volume: data: size: \"1Gi\"}\n"
	other := func(old, with string) string { return strings.Replace(app, old, with, 1) }
	texts := []string{
		app, "\n" + app, "", other("data", "disk"), other("image", "imagee"), other("}", ""), other("a: {", "b: {"), other("{", `{name: "c", `),
	}
	dir, r, kept := t.TempDir(), rand.New(rand.NewPCG(1, 8)), newLink(Knowledge{})
	for i := range 30 {
		edit := request{Dir: dir, Overlay: map[string][]byte{
			filepath.Join(dir, "cluster.cue"): []byte([]string{`cluster: name: "a"`, `cluster: name: "a"`, "cluster: {"}[r.IntN(3)]),
			filepath.Join(dir, "apps.cue"):    []byte(texts[r.IntN(len(texts))]),
		}}
		fresh := newLink(kept.known)
		fresh.check(t, edit)
		kept.check(t, edit)
		if diff := cmp.Diff(fresh.known.Instances, kept.known.Instances); diff != "" {
			t.Fatalf("after edit %d (-new +kept):\n%s", i, diff)
		}
	}
}
