package outcome

import (
	"slices"
	"time"

	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/plan"
	"podc.dev/podc/runtime/internal/state"
)

// expired is longer than any timeout.
const expired = 100 * 365 * 24 * time.Hour

// Waited says how long earlier passes have waited for an instance. One that the tree has changed since starts again.
func (t *Tracker) Waited(app object.Instance) time.Duration {
	record, _ := t.Inventory.Instance(app)
	switch {
	case t.runs[app] == nil || t.runs[app].renewed:
		return 0
	case record.Outcome == state.Failed:
		return expired
	case record.Outcome == state.Progressing:
		return max(0, t.Clock.Since(record.Since))
	}
	return 0
}

// Failed reports whether the last word on an instance is that it has failed.
func (t *Tracker) Failed(app object.Instance) bool { return t.Waited(app) == expired }

// Bystanders returns the objects that have nothing to do with a plan's changes: their instance
// does not change, they wait for no change, and no change waits for them.
func Bystanders(planned *plan.Plan) map[object.Ref]bool {
	changing := map[object.Instance]bool{}
	after, before := make([]bool, len(planned.Steps)), make([]bool, len(planned.Steps))
	follows := planned.WaitsFor(func(d plan.Dependency) bool { return after[d.On] })
	markBefore := planned.Marker(func(d plan.Dependency) { before[d.On] = true })
	for i, s := range planned.Steps {
		changes := s.Changes() && !s.IsNamespace()
		changing[s.App], before[i] = changing[s.App] || changes, s.Changes()
		after[i] = changes || follows(i)
	}
	bystanders := map[object.Ref]bool{}
	for i, s := range slices.Backward(planned.Steps) {
		if before[i] {
			markBefore(i)
		}
		if !changing[s.App] && !after[i] && !before[i] {
			bystanders[s.Ref] = true
		}
	}
	return bystanders
}
