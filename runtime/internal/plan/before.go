package plan

// The Jobs that a runtime runs before a rollout. They are Jobs like any other, but for what is here.

import (
	"fmt"
	"slices"

	"podc.dev/podc/internal/kube"
	"podc.dev/podc/object"
)

// Waived reports whether a Job of before counts as done without a run. An earlier version's
// migration may fail on the data of a later one, and would then stand in the way of the rollback.
func (s Step) Waived(rules Rules) bool {
	return s.RunsBefore() && slices.Contains(rules.Returning, s.App) && (!s.Applied() || !s.Prior.Record.Complete)
}

// wasWaived reports whether the live Job is another version's, which a rollback has left.
func (s Step) wasWaived(rules Rules) bool {
	record := s.Prior.Record
	return s.RunsBefore() && s.Applied() && record.Complete && record.Live == "" && kube.Owner(s.Prior.Live) == rules.Cluster
}

// followBefore settles an object's waits for the Jobs that run before it. They hold back a change of
// the tree, and not the correction of drift. And no migration runs for a rollout that is known not to follow.
func (p *Plan) followBefore(i int) {
	s := p.Steps[i]
	if s.RunsBefore() {
		return
	}
	p.Order[i].After = slices.DeleteFunc(p.Order[i].After, func(dependency Dependency) bool {
		job := p.Steps[dependency.On]
		if !job.RunsBefore() || job.Need != s.Need {
			return false
		}
		if s.Refusal != nil && job.Changes() {
			p.Order[dependency.On].Blocked = fmt.Sprintf("it runs before %s, which is refused", s.Ref)
		}
		return !s.Pending()
	})
}

// Awaited reports, for each step, whether its health counts even in a pass that waits for none:
// a Job of before, and if that is to run, all that has to be healthy for it.
func (p *Plan) Awaited() []bool {
	awaited := make([]bool, len(p.Steps))
	await := p.Marker(func(d Dependency) { awaited[d.On] = awaited[d.On] || d.Until == object.UntilHealthy })
	for i, s := range slices.Backward(p.Steps) {
		if awaited[i] && !s.RunsBefore() || s.RunsBefore() && s.Changes() {
			await(i)
		}
		awaited[i] = awaited[i] || s.RunsBefore()
	}
	return awaited
}
