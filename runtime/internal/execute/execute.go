// Package execute carries out a plan: it writes each object when package schedule
// says that its turn has come, records it, and waits for its health.
//
// It decides nothing. Where a step no longer fits the cluster, it has the planner plan that object again.
//
// Invariants:
//   - An object is in the saved inventory before it is first written.
//   - A step holds a slot only while it has requests in flight, so waits cost nothing.
package execute

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"

	"podc.dev/podc/internal/kube"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/adopt"
	"podc.dev/podc/runtime/internal/plan"
	"podc.dev/podc/runtime/internal/planner"
	"podc.dev/podc/runtime/internal/recovery"
	"podc.dev/podc/runtime/internal/schedule"
)

const saveInterval = 5 * time.Second

// Config says how a plan is carried out.
type Config struct {
	Client *kube.Client
	Clock  clock.Clock
	// NoWait writes without waiting for health.
	NoWait bool
	// Timeout bounds each wait. Unless it is Exact, a workload also gets what its own probes allow.
	Timeout time.Duration
	Exact   bool
	// Stale, if set, is the failure of a step whose action is no longer the planned one.
	Stale string
	// ReadLogs puts a container's last lines in the report of its failure.
	ReadLogs bool
	// Resumed holds the waits that are older than the pass.
	Resumed map[object.Ref]Resumed
	Listener
}

// Listener is told of each step, which it gets with its place in the plan. Calls may overlap.
type Listener struct {
	// Hold is asked before each change. A reason that is not empty leaves the object as it is.
	Hold             func(i int, step plan.Step) (reason string)
	Started, Written func(i int, action plan.Action)
	Waiting          func(i int, reason string)
	Done             func(i int, outcome schedule.Outcome)
	Stage            func(name, message string)
	Notice           func(i int, message string)
	// Reported comes just before the Done of a step that has a report. It may be nil.
	Reported func(Result)
}

// Result is what became of one object.
type Result struct {
	// Step is the step as it was last planned.
	Step plan.Step
	// Change is what was done to the object, or empty.
	Change plan.Action
	schedule.Outcome
	// Report is set if the object was written, and did not become healthy.
	Report *Report
}

// Executor carries out one plan.
type Executor struct {
	Config
	planner  *planner.Planner
	plan     *plan.Plan
	schedule *schedule.Schedule
	after    predecessors
	workers  []*worker
	slots    slots
	watcher  *watcher
	// releases takes adopted objects out of each Helm release, once.
	releases map[adopt.Release]func() error
	// forecast is first read once the pass has recorded its bindings.
	forecast func() recovery.Forecast
}

// worker carries out one step. While the pass runs, only its own goroutine touches it, but for task and ailing.
type worker struct {
	*Executor
	task *schedule.Task
	step plan.Step
	// live is the object as it was last seen or written.
	live map[string]any
	// announced is the action that has begun, and reason the last one given for a wait.
	announced plan.Action
	reason    string
	// annotated says that the object was created with its recovery annotation.
	annotated bool

	patience
	readySince time.Time
	exam       examination
	// ailing says that its pods keep failing, so that it no longer counts as starting.
	ailing  atomic.Bool
	unstuck map[object.Ref]bool
	report  *Report
}

// patience is Config's NoWait, Timeout and Exact, as they hold for one object.
type patience struct {
	noWait, exact bool
	limit         time.Duration
	// unawaited says that its instance has no health worth waiting for.
	unawaited bool
}

// patienceFor lets an instance's own settings win. It still waits for its hooks, and for
// what fulfils its needs, since its other objects rest on those.
func (e *Executor) patienceFor(step plan.Step, app object.App, awaited bool) patience {
	// The instance's own runtime is a need too, but is what the setting is about.
	ownRuntime := func(b object.Binding) bool {
		return b.Need == step.Need && b.Parent == object.Need{} && step.Source == object.FromRuntime && !step.RunsBefore()
	}
	unawaited := app.NoWait && step.Hook == nil &&
		(step.Need == object.Need{} || slices.ContainsFunc(e.planner.Set.Compiled.Bindings, ownRuntime))
	return patience{
		noWait: e.NoWait && !awaited || unawaited, unawaited: unawaited,
		exact: e.Exact || app.Timeout > 0, limit: cmp.Or(app.Timeout, e.Timeout),
	}
}

// New returns an executor for what a planner has planned.
func New(config Config, from *planner.Planner, planned *plan.Plan) *Executor {
	e := &Executor{Config: config, planner: from, plan: planned, slots: slots{free: allSlots}}
	e.forecast = sync.OnceValue(func() recovery.Forecast { return recovery.NewForecast(from.Set.Compiled, from.Inventory) })
	e.schedule = schedule.New(planned, e.finished)
	e.after = predecessorsOf(planned, e.schedule)
	apps := map[object.Instance]object.App{}
	for _, app := range from.Set.Compiled.Apps {
		apps[app.Instance] = app
	}
	awaited := planned.Awaited()
	for i, step := range planned.Steps {
		e.workers = append(e.workers, &worker{
			Executor: e, task: e.schedule.Tasks[i], step: step, live: step.Prior.Live,
			patience: e.patienceFor(step, apps[step.App], awaited[i]),
		})
	}
	return e
}

// Run takes every step to its end. WriteAhead must have succeeded. The caller saves the inventory afterwards.
func (e *Executor) Run(ctx context.Context) []Result {
	e.releases = e.helmReleases(ctx)
	background, stop := context.WithCancel(ctx)
	var group sync.WaitGroup
	e.watcher = newWatcher(background, &group, e.Client, e.plan.Steps)
	group.Go(func() { e.keepSaving(ctx, background.Done()) })
	e.runStages(ctx)
	stop()
	group.Wait()

	var results []Result
	for _, i := range e.plan.Principals() {
		results = append(results, e.resultOf(i))
	}
	e.recordRevision(results)
	return results
}

// keepSaving saves the inventory now and then, so that others see how far a long pass is.
func (e *Executor) keepSaving(ctx context.Context, stopped <-chan struct{}) {
	for {
		select {
		case <-stopped:
			return
		case <-time.After(saveInterval):
			// What cannot be saved now fails the pass at its last save.
			_ = e.planner.Inventory.Save(ctx)
		}
	}
}

func (e *Executor) run(ctx context.Context, tasks []*schedule.Task) {
	e.schedule.Run(tasks, func(t *schedule.Task) schedule.Outcome {
		w := e.workers[t.Index]
		end := w.work(ctx)
		if w.step.Event != "" && ctx.Err() == nil {
			end = w.endRun(ctx, end)
		}
		// Only a hook is looked at again, and the pass may have thousands of objects to go.
		if w.step.Event == "" {
			w.live = nil
		}
		switch {
		case ctx.Err() == nil || end.Succeeded():
			return end
		case t.Change() != "":
			return schedule.Outcome{State: schedule.Applied}
		}
		return schedule.Outcome{State: schedule.Blocked, Message: "the pass was stopped: " + context.Cause(ctx).Error()}
	})
}

func (w *worker) work(ctx context.Context) schedule.Outcome {
	if end, written := w.write(ctx); !written {
		return end
	}
	// A kind does not exist until its CRD is established, so that wait is part of the write.
	established := w.step.IsCRD() && (w.task.Awaited(object.UntilHealthy) || w.task.Awaited(object.UntilWritten))
	if !established {
		w.task.Advance(schedule.Written)
	}
	w.task.Yield()
	if w.noWait {
		w.unstickWithoutWaiting(ctx)
	}
	end := schedule.Outcome{State: schedule.Applied}
	// As under Helm, a hook is always waited for.
	if !w.noWait || established || w.step.Event != "" || w.task.Awaited(object.UntilStarted) {
		end = w.awaitHealth(ctx)
	}
	if w.noWait && (end.State == schedule.Ready || end.State == schedule.Halted) {
		end.State = schedule.Applied
	}
	return end
}

func (w *worker) waiting(reason string) {
	w.task.Idle()
	if reason != w.reason {
		w.reason = reason
		w.Waiting(w.task.Index, reason)
	}
}
