package oplog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	testingclock "k8s.io/utils/clock/testing"
	"pgregory.net/rapid"

	"podc.dev/podc/internal/model/operation"
	"podc.dev/podc/internal/test/testenv"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func eventOf(kind runtime.EventType, n int, phase runtime.Phase) runtime.Event {
	return runtime.Event{
		Type: kind, Phase: phase, Action: runtime.ActionCreate, Message: "why",
		Ref: object.Ref{Kind: "ConfigMap", Namespace: "shop", Name: fmt.Sprint("c", n)},
		App: object.Instance{Module: "workload", Key: fmt.Sprint("a", n%3)},
	}
}

func TestRetention(t *testing.T) {
	cluster, clock := testenv.Shared(t), testingclock.NewFakeClock(time.Now())
	log, err := Open(cluster.Config(), object.Cluster{Name: "home", StateNamespace: cluster.Namespace(t)}, "test", clock)
	if err != nil {
		t.Fatal(err)
	}
	begin := func(n int, events ...runtime.Event) *Recorder {
		recorder := log.Begin(t.Context(), Pass{Type: "apply", Set: &object.Set{}})
		for _, event := range append([]runtime.Event{eventOf(runtime.EventWritten, n, "")}, events...) {
			event.Time = clock.Now()
			recorder.Observe(event)
		}
		return recorder
	}
	expect := func(after time.Duration, want ...operation.State) {
		t.Helper()
		clock.Step(after)
		view, err := log.Read(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for n, state := range want {
			var got operation.State
			target := eventOf("", n, "").Ref.String()
			list := view.List(target, true)
			if len(list) > 0 {
				got = list[0].State
			}
			activity := view.Activity(target)
			if got != state || activity.HasPendingOperations != (state == operation.Executing) ||
				(activity.LastOperation == "") != (state == "") {
				t.Fatalf("%s is %q with %+v, want %q", target, got, activity, state)
			}
		}
	}
	_, first := begin(0, eventOf(runtime.EventDone, 0, runtime.PhaseReady)).End(t.Context(), nil)
	_, second := begin(1, eventOf(runtime.EventDone, 1, runtime.PhaseFailed)).End(t.Context(), errors.New("one failed"))
	// This one's process dies after its first save.
	killed := begin(2)
	close(killed.stop)
	<-killed.done
	_, third := killed.save(t.Context())
	if err := errors.Join(first, second, third); err != nil {
		t.Fatal(err)
	}
	expect(30*time.Second, operation.Complete, operation.Error, operation.Executing)
	expect(time.Second, "", operation.Error, operation.Executing)
	expect(time.Minute, "", operation.Error, operation.Abort)
	expect(7*24*time.Hour-2*time.Minute, "", operation.Error, operation.Abort)
	expect(2*time.Minute, "", "", "")
}

func TestTrimmingSparesFailuresAndTheUnfinished(t *testing.T) {
	var h history
	for i := range 3 * maxFinished {
		state := []operation.State{operation.Complete, operation.Executing, operation.Complete, operation.Error, operation.Abort,
			operation.Complete}[i%6]
		h.Runs = append(h.Runs, run{Operations: []operation.Operation{{State: state, Target: "x"}}})
	}
	h.trim()
	left := map[operation.State]int{}
	for _, r := range h.Runs {
		left[r.Operations[0].State]++
	}
	each := maxFinished / 2
	if left[operation.Complete] != 0 || left[operation.Executing] != each || left[operation.Error] != each ||
		left[operation.Abort] != each {
		t.Fatalf("left %v", left)
	}
}

func TestUnknownCountsAsPending(t *testing.T) {
	if !(*operation.View)(nil).Activity("apps.workload.shop").HasPendingOperations {
		t.Fatal("a view that knows nothing says that nothing is pending")
	}
}

// Wherever a pass is cut off, and however it ends, nothing is left unfinished, and its chain holds every step.
func TestEveryEndedPassIsWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		builder := builder{root: operation.Operation{ID: "run"}, set: &object.Set{}, byRef: map[object.Ref]*step{}}
		for n := range rapid.IntRange(1, 8).Draw(t, "objects") {
			phase := rapid.SampledFrom([]runtime.Phase{runtime.PhaseReady, runtime.PhaseApplied, runtime.PhaseBlocked,
				runtime.PhaseFailed}).Draw(t, "phase")
			kinds := []runtime.EventType{runtime.EventStarted, runtime.EventWritten, runtime.EventWaiting, runtime.EventDone}
			for _, kind := range kinds[:rapid.IntRange(1, 4).Draw(t, "steps")] {
				builder.observe(eventOf(kind, n, phase))
			}
		}
		builder.finish(rapid.SampledFrom([]error{nil, ErrWithdrawn, context.Canceled, errors.New("failed")}).Draw(t, "end"), time.Now())
		all := builder.operations(time.Now())
		chain := operation.NewView(slices.Clone(all)).Chain("run")
		if len(chain) != len(all) {
			t.Fatalf("the chain has %d of %d operations", len(chain), len(all))
		}
		if i := slices.IndexFunc(all, func(o operation.Operation) bool {
			return !o.State.Finished() || o.State.Failed() != (o.ErrorReport != nil)
		}); i >= 0 {
			t.Fatalf("got %+v", all[i])
		}
	})
}

func TestAMoveThatFailsIsRecorded(t *testing.T) {
	r := Recorder{builder: builder{root: operation.Operation{ID: "run"}, set: &object.Set{}}}
	r.Observe(runtime.Event{Type: runtime.EventMove, Message: "stopping it"})
	r.builder.finish(errors.New("the copy failed"), time.Now())
	if run, due := r.snapshot(time.Now()); !due || run.Operations[0].ErrorReport.Message != "the copy failed" {
		t.Errorf("got %+v", run)
	}
}

func TestABlockedStepDoesNotQuoteAnotherObjectsTrouble(t *testing.T) {
	const waits = "it waits for stage first, in which Deployment.apps/bank/web is not ready"
	blocked := eventOf(runtime.EventDone, 0, runtime.PhaseBlocked)
	blocked.Message = waits + ": cannot pull registry.example/ledger:1"
	var s step
	s.observe(blocked, false)
	if s.Note != waits {
		t.Errorf("the note is %q", s.Note)
	}
}
