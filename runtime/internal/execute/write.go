package execute

import (
	"context"
	"math"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/runtime/internal/plan"
	"podc.dev/podc/runtime/internal/planner"
	"podc.dev/podc/runtime/internal/schedule"
)

// settling bounds the wait for what a pass has just set up to take effect: a
// new kind to be served, a webhook to answer, a Namespace to get its account.
const settling = 30 * time.Second

func backoff(first time.Duration) *wait.Backoff {
	return &wait.Backoff{Duration: first, Factor: 2, Cap: time.Second, Steps: math.MaxInt}
}

// predecessors holds tests of what a step has waited for.
type predecessors struct {
	crd func(step int) bool
	// These ask for one that the pass has changed. Content is anything but a Namespace.
	anyWrite, crdWrite, contentWrite func(step int) bool
}

func predecessorsOf(planned *plan.Plan, s *schedule.Schedule) predecessors {
	return predecessors{
		crd:          planned.WaitsFor(func(d plan.Dependency) bool { return planned.Steps[d.On].IsCRD() }),
		anyWrite:     s.AfterWrite(func(plan.Step) bool { return true }),
		crdWrite:     s.AfterWrite(func(on plan.Step) bool { return on.IsCRD() }),
		contentWrite: s.AfterWrite(func(on plan.Step) bool { return !on.IsNamespace() }),
	}
}

// write brings the object to its desired state. If it cannot, it says how the step ends.
func (w *worker) write(ctx context.Context) (end schedule.Outcome, written bool) {
	started, pauses, conflicts := time.Now(), backoff(50*time.Millisecond), 0
	for replan := w.outdated(); ctx.Err() == nil; replan = true {
		if replan {
			w.inSlot(func() { w.step = w.planner.Replan(ctx, w.step) })
			w.live = w.step.Prior.Live
		}
		if end, stopped := w.stopped(time.Since(started)); stopped {
			return end, false
		}
		if w.step.WaitsForSource() {
			w.task.Yield()
			w.waiting(w.step.Intent.Unfilled.Error())
			parallel.Sleep(ctx, pauses.Step())
			continue
		}
		err := w.attempt(ctx)
		if w.step.NamesDroppedVersion(err) && conflicts < planner.Rereads {
			err = w.renameVersions(ctx)
			if err == nil {
				conflicts++
				continue
			}
		}
		switch {
		case err == nil:
			return schedule.Outcome{}, true
		case kube.Moved(err) && conflicts < planner.Rereads:
			conflicts++
		case w.settles(err) && time.Since(started) < min(settling, w.limit):
			w.waiting(w.step.Mask(err.Error(), w.live))
			parallel.Sleep(ctx, pauses.Step())
		case kube.IsNoKind(err):
			return schedule.Fail("%s", w.planner.ExplainNoKind(w.step, err)), false
		default:
			return schedule.Fail("%s", w.step.Mask(err.Error(), w.live)), false
		}
	}
	return schedule.Fail("%v", context.Cause(ctx)), false
}

// outdated reports whether what was planned before the earlier steps ran may no longer hold.
func (w *worker) outdated() bool {
	s := w.step
	switch {
	case s.Refusal != nil:
		return kube.Transient(s.Rejection()) && w.Stale == ""
	case s.Certainty == plan.Unverified, s.Event != "" && w.continues():
		return true
	}
	return w.after.anyWrite(w.task.Index) && (len(s.Late) > 0 || w.planner.Outdated(s))
}

// stopped says how a step ends that may not be attempted.
func (w *worker) stopped(waited time.Duration) (end schedule.Outcome, stopped bool) {
	s, planned := w.step, w.plan.Steps[w.task.Index].Action
	switch {
	case s.Rejection() != nil:
		// The server's answer may pass by itself.
		return end, false
	case s.Refusal != nil:
		end = schedule.Fail("%s", s.Refusal)
		if s.Refusal.Kind == plan.RefusedLost {
			end.State = schedule.Blocked
		}
		return end, true
	case s.WaitsForSource() && w.NoWait:
		return schedule.Outcome{State: schedule.Blocked, Message: s.Intent.Unfilled.Error(), Expected: true}, true
	case s.WaitsForSource():
		if resumed := w.resumed(); resumed.Prunes {
			waited += resumed.Waited
		}
		return schedule.Fail("timed out after %s %v", w.limit, s.Intent.Unfilled), waited > w.limit
	case !s.Changes(), w.continues():
		return end, false
	case w.Stale != "" && s.Action != planned && (w.announced == "" || s.Action == plan.Replace):
		return schedule.Fail("%s", w.Stale), true
	case w.announced == s.Action:
		return end, false
	}
	reason := w.Hold(w.task.Index, s)
	return schedule.Outcome{State: schedule.Blocked, Message: reason, Expected: true, Untried: true, Held: true}, reason != ""
}

// attempt makes the step's change, if it has one, and records the object.
func (w *worker) attempt(ctx context.Context) error {
	s := w.step
	switch {
	case s.Rejection() != nil:
		return s.Rejection()
	case s.Changes() || s.Action == plan.Reclaim:
		if err := w.change(ctx); err != nil {
			return err
		}
		w.record()
	case s.Action == plan.Keep && !w.overtaken(s):
		w.record()
	}
	// A step that began a change and now finds none had only its reply lost.
	if w.announced != "" && w.task.Change() == "" {
		action := w.announced
		if s.Changes() {
			action = s.Action
		}
		w.task.Changed(action)
		w.Written(w.task.Index, action)
	}
	// Nothing may be set up with a generated value whose loss would go unnoticed.
	if s.Intent.Filled.Fresh {
		return w.planner.Inventory.Save(ctx)
	}
	return nil
}

// settles reports whether an error may pass by itself, given what the pass has just written.
func (w *worker) settles(err error) bool {
	i := w.task.Index
	others := !w.NoWait && w.after.contentWrite(i)
	switch {
	case kube.IsNoKind(err):
		// An operator may make its own CRDs when it starts.
		// And discovery lists a kind a moment after its CRD is established, whoever wrote that.
		return others || w.after.crd(i)
	case kube.WebhookDown(err):
		return others
	case apierrors.IsForbidden(err):
		// A new namespace gets its account, and a new quota its status, a moment later.
		early := strings.Contains(err.Error(), "error looking up service account") || strings.Contains(err.Error(), "status unknown for quota")
		return early && w.after.anyWrite(i)
	}
	// The server takes a moment to route a new kind, and to load a new schema.
	return w.after.crdWrite(i) && (apierrors.IsNotFound(err) || apierrors.IsInternalError(err))
}
