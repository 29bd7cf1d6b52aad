package runtime_test

import (
	"testing"

	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

func TestHooksRunWhenTheirInstanceChanges(t *testing.T) {
	s := newSite(t)
	chart := func(version string) *object.Set {
		set := s.set(
			jobYAML("setup", "", "", "tool"),
			jobYAML("migrate", "", "", "tool"),
			configMapYAML("cfg", "annotations: {after: setup migrate}", "version: "+version),
			jobYAML("notify", "annotations: {after: cfg}", "", "tool"))
		set.Objects[0].Hook = &object.Hook{Events: []string{"pre-install"}}
		set.Objects[1].Hook = &object.Hook{Events: []string{"pre-upgrade"}}
		set.Objects[3].Hook = &object.Hook{Events: []string{"post-install", "post-upgrade"}, DeletePolicies: []string{"hook-succeeded"}}
		return set
	}
	var h history
	s.plans(chart("a"), runtime.Options{}, "create setup", "create cfg", "create notify")
	s.apply(chart("a"), runtime.Options{Progress: h.note})
	h.inOrder(t, "done setup", "started cfg", "started notify")
	if s.live("Job.batch/notify") != nil || s.live("Job.batch/migrate") != nil || s.live("Job.batch/setup") == nil {
		t.Errorf("the Jobs are %s", asJSON(s.List(t, "Job.batch", s.ns)))
	}
	s.settled(chart("a"))

	s.Patch(t, s.ref("ConfigMap/cfg"), "{data: {version: drifted}}")
	s.plans(chart("a"), runtime.Options{}, "update cfg")

	// A hook that a pass did not get to is still due in the next.
	s.plans(chart("b"), runtime.Options{}, "create migrate", "update cfg", "create notify")
	s.apply(chart("b"), runtime.Options{Hold: func(c runtime.Change) string { return map[string]string{"notify": "not now"}[c.Ref.Name] }})
	s.plans(chart("b"), runtime.Options{}, "create notify")
	s.plans(chart("c"), runtime.Options{}, "replace migrate", "update cfg", "create notify")
	s.apply(chart("c"))
	s.settled(chart("c"))
}
