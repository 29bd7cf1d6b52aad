package runtime_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

func (s *site) reopen(plan *runtime.Plan) *runtime.SavedPlan {
	s.Helper()
	text, err := plan.Save()
	if err != nil {
		s.Fatal(err)
	}
	saved, err := runtime.ReadPlan(text)
	if err != nil {
		s.Fatal(err)
	}
	return saved
}

func TestSavedPlanDoesWhatItShowed(t *testing.T) {
	s := newSite(t)
	s.apply(s.set(configMapYAML("a", "", "v: one"), configMapYAML("b", "", ""), configMapYAML("old", "", "")))
	set := s.set(configMapYAML("a", "", "v: two"), configMapYAML("b", "", ""), configMapYAML("new", "", ""))
	options := runtime.Options{Prune: &object.Prune{Mode: object.PruneOn}}
	save := func() runtime.Options { return runtime.Options{Saved: s.reopen(s.plan(set, options))} }
	if first, second := s.plans(set, options, "update a", "create new", "delete old"), s.plan(set, options); first.ID != second.ID {
		t.Errorf("one plan has the ids %s and %s", first.ID, second.ID)
	}

	s.applyFails(s.set(configMapYAML("a", "", "v: three")), save(), "the tree has changed")
	for ref, move := range map[string]func(){
		"ConfigMap/a": func() { s.Patch(t, s.ref("ConfigMap/a"), "{data: {v: other}}") },
		"ConfigMap/b": func() { s.Delete(t, s.ref("ConfigMap/b")) },
	} {
		saved := save()
		move()
		result, err := s.engine.Apply(t.Context(), set, saved)
		if _, refused := errors.AsType[*runtime.RefusedError](err); !refused || result != nil || s.live("ConfigMap/new") != nil {
			t.Fatalf("a stale plan gave %v", err)
		}
		s.says(err.Error(), s.ref(ref)+": the cluster has changed")
	}
	saved := save()
	if s.apply(set, saved); s.live("ConfigMap/old") != nil {
		t.Error("the plan's own prune mode was not followed")
	}
	s.settled(set)
	s.applyFails(set, saved, "the cluster has changed")
}

// The fixture was saved by the first release, and every later one must apply it.
func TestPlanFileOfFormat1(t *testing.T) {
	s := newSite(t)
	s.ns = "saved-plan"
	set := s.set(configMapYAML("a", "", "v: one"))
	const file = "testdata/plan-v1.json"
	if os.Getenv("PODC_UPDATE") != "" {
		if _, err := os.Stat(file); err != nil {
			text, _ := s.plan(set, runtime.Options{Replace: true, Apps: []object.Instance{instance("main")}, Prune: &set.Policy.Prune}).Save()
			_ = os.WriteFile(file, text, 0o644)
		}
	}
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	saved, err := runtime.ReadPlan(text)
	if err != nil {
		t.Fatal(err)
	}
	s.plans(set, runtime.Options{Saved: saved}, "create a")

	if _, err := runtime.ReadPlan([]byte("\ufeff" + strings.ReplaceAll(string(text), "\n", "\r\n"))); err != nil {
		t.Errorf("as Windows saves it: %v", err)
	}
	for damaged, want := range map[string]string{
		string(text[:len(text)/2]): "cut off",
		"":                         "cut off",
		`{"changes": []}`:          "not a plan file",
		strings.Replace(string(text), `"version": 1`, `"version": 2`, 1): "upgrade podc",
		strings.Replace(string(text), `"create"`, `"replace"`, 1):        "changed after it was saved",
	} {
		if _, err := runtime.ReadPlan([]byte(damaged)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
