// Package schedule lets each step of a plan run when its turn comes, and keeps its state.
//
// Every step gets a goroutine, once few enough others are busy. It goes through these states:
//
//	Pending ▸ Running ▸ Written ▸ Started ▸ Ready
//	   ╰─────────┴─────────┴─────────┴────▸ Applied, Halted, Blocked or Failed
//
// It is Pending until each step that it depends on has got far enough, and is
// Blocked if one never does. If it changes its object, it also waits until the
// lower waves of its instance are written. That orders writes and nothing else:
// a failure there does not block it.
//
// A step only ever waits for steps that come before it, so a pass cannot deadlock.
// One that waits for something outside the pass, such as a Secret that an operator is
// to write, first yields to the higher waves, one of which may be what the operator acts on.
//
// Nothing here talks to a server.
package schedule

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"

	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/plan"
)

// Schedule holds a task for each step of a plan.
type Schedule struct {
	Tasks []*Task
	plan  *plan.Plan
	// finished is told of each task's end, before any other task is.
	finished func(*Task)
	barriers map[barrierKey]*barrier
}

// A barrier is one wait for a group, which all steps share that would make the same of its outcome.
type barrier struct {
	once    sync.Once
	over    atomic.Bool
	end     Outcome
	blocked bool
}

type barrierKey struct {
	group            *plan.Group
	refused, changes bool
}

func keyOf(group *plan.Group, step plan.Step) barrierKey {
	return barrierKey{group, step.Refusal != nil, step.Changes()}
}

// mostBusy bounds the tasks that have been started, and wait for nothing but the server or the pass's listener.
// It is far more than the server is asked at once, so a task that starts later loses no time.
const mostBusy = 256

// New returns a schedule in which every task is pending.
func New(planned *plan.Plan, finished func(*Task)) *Schedule {
	s := &Schedule{plan: planned, finished: finished, barriers: map[barrierKey]*barrier{}}
	markAwaited := planned.Marker(func(d plan.Dependency) { s.Tasks[d.On].awaited[d.Until] = true })
	for i, step := range planned.Steps {
		s.Tasks = append(s.Tasks, newTask(i, step.Ref))
		markAwaited(i)
		for _, group := range planned.Order[i].Groups {
			if key := keyOf(group, step); s.barriers[key] == nil {
				s.barriers[key] = &barrier{}
			}
		}
	}
	return s
}

// Run does the work of some tasks, each in its turn. All that they wait for is among them, or has ended.
func (s *Schedule) Run(tasks []*Task, work func(*Task) Outcome) {
	var group sync.WaitGroup
	// Each channel here is closed once its wave, as far as the loop has come, is written.
	waves := map[object.Instance]map[int]<-chan struct{}{}
	busy := make(chan struct{}, mostBusy)
	for rank, t := range s.servicesFirst(tasks) {
		t.Rank = rank
		busy <- struct{}{}
		t.idle = sync.OnceFunc(func() { <-busy })
		step := s.plan.Steps[t.Index]
		if waves[step.App] == nil {
			waves[step.App] = map[int]<-chan struct{}{}
		}
		var lower []<-chan struct{}
		for wave, written := range waves[step.App] {
			if wave < step.Wave && step.Changes() {
				lower = append(lower, written)
			}
		}
		waves[step.App][step.Wave] = both(&group, waves[step.App][step.Wave], t.yielded)
		group.Go(func() { s.Finish(t, s.run(t, lower, work)) })
	}
	group.Wait()
}

func both(group *sync.WaitGroup, first, second <-chan struct{}) <-chan struct{} {
	if first == nil {
		return second
	}
	closed := make(chan struct{})
	group.Go(func() {
		<-first
		<-second
		close(closed)
	})
	return closed
}

func (s *Schedule) run(t *Task, lower []<-chan struct{}, work func(*Task) Outcome) (end Outcome) {
	if end, blocked := s.await(t); blocked {
		return end
	}
	for _, written := range lower {
		select {
		case <-written:
		default:
			t.Idle()
			<-written
		}
	}
	t.Advance(Running)
	err := parallel.Guard(func() error {
		end = work(t)
		return nil
	})
	if err != nil {
		return Fail("%v", err)
	}
	return end
}

// await waits for a task's dependencies, and says how it ends if one is not met.
func (s *Schedule) await(t *Task) (end Outcome, blocked bool) {
	step, place := s.plan.Steps[t.Index], s.plan.Order[t.Index]
	if place.Blocked != "" {
		return Outcome{State: Blocked, Message: place.Blocked}, true
	}
	if end, blocked = s.awaitEach(t, place.After); blocked {
		return end, true
	}
	for _, group := range place.Groups {
		b := s.barriers[keyOf(group, step)]
		if !b.over.Load() {
			t.Idle()
		}
		b.once.Do(func() {
			b.end, b.blocked = s.awaitEach(t, group.After)
			b.over.Store(true)
		})
		if b.blocked {
			return b.end, true
		}
	}
	return Outcome{}, false
}

func (s *Schedule) awaitEach(t *Task, dependencies []plan.Dependency) (end Outcome, blocked bool) {
	step := s.plan.Steps[t.Index]
	for _, dependency := range dependencies {
		on := s.Tasks[dependency.On]
		if s.plan.Steps[dependency.On].WaitsForSource() && dependency.Until == object.UntilWritten {
			t.Yield()
		}
		if on.await(dependency.Until, t.Idle) {
			continue
		}
		switch cause := on.Outcome(); {
		case step.Refusal != nil: // Its own refusal is the better message.
		case cause.State == Blocked && dependency.Optional:
		case cause.State == Halted && !step.Changes():
		default:
			return blockedBy(on, dependency), true
		}
	}
	return Outcome{}, false
}

func blockedBy(on *Task, dependency plan.Dependency) Outcome {
	cause := on.Outcome()
	end := Outcome{State: Blocked, Expected: cause.Expected, root: cmp.Or(cause.root, on)}
	ended := map[State]string{Failed: "failed", Blocked: "is blocked", Halted: "is halted"}[cause.State]
	end.Message = fmt.Sprintf("it waits for %s, which %s", on.ref, ended)
	if end.root != on {
		end.Message += " by " + end.root.ref.String()
	}
	end.Message = cmp.Or(dependency.Unmet, end.Message)
	return end
}

// Finish ends a task.
func (s *Schedule) Finish(t *Task, end Outcome) {
	t.finish(end, s.finished)
}

// AfterWrite returns a test of whether a step, whose turn has come, waited for one that changed its object and matches.
func (s *Schedule) AfterWrite(match func(plan.Step) bool) func(step int) bool {
	return s.plan.WaitsFor(func(d plan.Dependency) bool { return s.Tasks[d.On].Change() != "" && match(s.plan.Steps[d.On]) })
}

// servicesFirst starts new Services ahead of their neighbours of the same wave, which are mostly workloads. Pods that
// come later find a Service's address in their environment. And the server allocates addresses one by one, which
// takes far longer once it is busy with the pods. What a task waits for stays as it is.
func (s *Schedule) servicesFirst(tasks []*Task) []*Task {
	ordered := make([]*Task, 0, len(tasks))
	var others []*Task
	for i, t := range tasks {
		step := &s.plan.Steps[t.Index]
		if i > 0 && step.Wave != s.plan.Steps[tasks[i-1].Index].Wave {
			ordered, others = append(ordered, others...), others[:0]
		}
		if step.CreatesService() {
			ordered = append(ordered, t)
		} else {
			others = append(others, t)
		}
	}
	return append(ordered, others...)
}
