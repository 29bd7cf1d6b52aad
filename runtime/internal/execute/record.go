package execute

// What a pass notes in the inventory.

import (
	"context"
	"slices"
	"time"

	"podc.dev/podc/internal/kube"
	"podc.dev/podc/runtime/internal/health"
	"podc.dev/podc/runtime/internal/late"
	"podc.dev/podc/runtime/internal/plan"
	"podc.dev/podc/runtime/internal/schedule"
	"podc.dev/podc/runtime/internal/state"
)

// WriteAhead records every object. The caller saves the inventory before Run, so that a kill leaves none untracked.
func (e *Executor) WriteAhead(ctx context.Context) error {
	inventory := e.planner.Inventory
	for _, i := range e.plan.Principals() {
		s := e.plan.Steps[i]
		owned, refused := kube.Owner(s.Prior.Live) == e.planner.Rules.Cluster, s.Refusal != nil
		switch {
		case s.Action == plan.Borrow, e.overtaken(s), refused && !s.Prior.Recorded && !owned:
			continue
		case !refused && s.Action == plan.Create:
			inventory.Declare(s.Object.Object, s.Waits, "")
		case owned, !refused && s.Action == plan.Adopt:
			inventory.Declare(s.Object.Object, s.Waits, kube.UID(s.Prior.Live))
		default:
			inventory.Declare(s.Object.Object, s.Waits, s.Prior.Record.UID)
		}
		if s.Hook != nil {
			e.noteHook(s)
		}
		if s.Action == plan.Leave && s.Prior.Expired(s.Object) {
			inventory.Update(s.Ref, func(r *state.Record) { r.Fingerprint, r.Complete = s.Intent.Fingerprint, true })
		}
		if s.Action == plan.Leave && s.Waived(e.planner.Rules) {
			inventory.Update(s.Ref, func(r *state.Record) { r.Fingerprint, r.Complete, r.Live = s.Intent.Fingerprint, true, "" })
		}
	}
	e.beginReleases()
	e.beginRollout()
	return e.planner.Filler().NoteRest(ctx, e.planner.Set.Compiled, inventory)
}

// overtaken reports whether a pass that runs beside this one has recorded the
// object since this one looked, and so knows better.
func (e *Executor) overtaken(s plan.Step) bool {
	record, _ := e.planner.Inventory.Get(s.Ref)
	return record.Live != s.Prior.Record.Live
}

// declare sees that the object is recorded before it is written. A record with another UID would disown it after a kill.
func (w *worker) declare(ctx context.Context, uid string) error {
	inventory := w.planner.Inventory
	record, recorded := inventory.Get(w.step.Ref)
	if recorded && (record.UID == "" || record.UID == uid) {
		return nil
	}
	inventory.Declare(w.step.Object.Object, w.step.Waits, uid)
	return inventory.Save(ctx)
}

// record notes that the live object is as the step wants it.
func (w *worker) record() {
	s := w.step
	// An object that needed no dry run was found to match its record.
	digest := s.Prior.Record.Live
	if s.Changes() || s.Preview != nil {
		digest = s.Digest(w.live)
	}
	complete := s.Completes() && s.Health(w.live).State == health.Ready
	w.planner.Inventory.Update(s.Ref, func(r *state.Record) {
		r.UID, r.Fingerprint, r.Live, r.Complete = kube.UID(w.live), s.Intent.Fingerprint, digest, complete
		late.Note(r, s.Object.Object, w.live)
		if w.annotated && s.Action == plan.Create {
			w.forecast().Note(r)
		}
	})
}

// recordEnd notes how a Job or a hook has ended, and saves that at once, since its TTL may remove it.
func (w *worker) recordEnd(ctx context.Context, succeeded bool) {
	inventory := w.planner.Inventory
	record, _ := inventory.Get(w.step.Ref)
	if !w.step.Completes() || succeeded && record.Complete {
		return
	}
	inventory.Update(w.step.Ref, func(r *state.Record) {
		r.Complete = succeeded
		if !succeeded {
			r.Live = ""
		}
	})
	// If this save fails, so does the pass's last.
	_ = inventory.Save(ctx)
}

// recordRevision notes a revision once all of it has been applied.
func (e *Executor) recordRevision(results []Result) {
	unapplied := func(r Result) bool { return !r.Succeeded() && r.State != schedule.Halted }
	if !e.planner.Scope.Whole() || slices.ContainsFunc(results, unapplied) {
		return
	}
	revision := e.planner.Set.Revision
	e.planner.Inventory.UpdateSummary(func(summary *state.Summary) {
		summary.Rollout = state.Rollout{}
		if summary.Revision != revision {
			summary.Revision, summary.AppliedAt = revision, e.Clock.Now().UTC().Truncate(time.Second)
		}
	})
}
