package schedule

import (
	"fmt"
	"sync"

	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/plan"
)

// State is how far a task has got. It only ever grows.
type State int

const (
	// Pending waits for its turn.
	Pending State = iota
	// Running is writing its object.
	Running
	// Written has its object as it is desired, and waits for health.
	Written
	// Started is a workload that has its first pod.
	Started

	// Ready ends healthy.
	Ready
	// Applied ends written, with nobody waiting for health.
	Applied
	// Halted ends written, and paused on purpose.
	Halted
	// Blocked ends not written.
	Blocked
	// Failed ends refused, rejected, or not healthy in time.
	Failed
)

// Outcome is how a task ends.
type Outcome struct {
	State State
	// Message says why it is not Ready, or what is unusual about it.
	Message string
	// Expected says that being blocked is what was asked for, and so is no error.
	Expected bool
	// Untried says that the change was held, or that its stage never began. Held says that it was the former.
	Untried, Held bool

	// root is the task whose trouble blocks this one.
	root *Task
}

// Fail returns the outcome of a failure.
func Fail(format string, args ...any) Outcome {
	return Outcome{State: Failed, Message: fmt.Sprintf(format, args...)}
}

// Succeeded reports whether what depends on the task may go on.
func (o Outcome) Succeeded() bool { return o.State == Ready || o.State == Applied }

// Task is the progress of one step. Only its own work advances it, and any goroutine may read it.
type Task struct {
	// Index is its place in the plan, and Rank that in the order of starting.
	Index, Rank int
	ref         object.Ref
	// awaited holds the milestones that some task waits for.
	awaited map[object.Milestone]bool
	// yielded is closed once the task no longer holds up higher waves.
	yielded chan struct{}
	yield   func()
	// idle makes room for another task to start.
	idle func()

	mu    sync.Mutex
	moved *sync.Cond
	state State
	// reached is the last state before the end.
	reached State
	change  plan.Action
	outcome Outcome
}

func newTask(index int, ref object.Ref) *Task {
	t := &Task{Index: index, ref: ref, awaited: map[object.Milestone]bool{}, yielded: make(chan struct{}), idle: func() {}}
	t.moved, t.yield = sync.NewCond(&t.mu), sync.OnceFunc(func() { close(t.yielded) })
	return t
}

// Advance moves the task on to Running, Written or Started.
func (t *Task) Advance(to State) {
	t.mu.Lock()
	t.state = max(t.state, to)
	t.reached = t.state
	t.mu.Unlock()
	t.moved.Broadcast()
	if to >= Written {
		t.yield()
	}
}

// Yield lets the higher waves go ahead of a task that is not written yet.
func (t *Task) Yield() { t.yield() }

// Idle says that the task is about to wait, perhaps for long, so that it holds up no task that is yet to start.
func (t *Task) Idle() { t.idle() }

// Changed notes that the task has changed its object.
func (t *Task) Changed(action plan.Action) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.change = action
}

// Change returns what the task has done to its object, or "".
func (t *Task) Change() plan.Action {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.change
}

// State returns how far the task has got.
func (t *Task) State() State {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state
}

// Outcome returns how the task has ended.
func (t *Task) Outcome() Outcome {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.outcome
}

// Awaited reports whether some task waits for this one to reach a milestone.
func (t *Task) Awaited(milestone object.Milestone) bool { return t.awaited[milestone] }

func (t *Task) finish(end Outcome, tell func(*Task)) {
	t.mu.Lock()
	t.outcome = end
	t.mu.Unlock()
	tell(t)
	t.mu.Lock()
	t.state = end.State
	t.mu.Unlock()
	t.moved.Broadcast()
	t.yield()
	t.idle()
}

// await waits until the task reaches a milestone or ends, and reports whether it has reached it.
// It calls idle before it blocks.
func (t *Task) await(milestone object.Milestone, idle func()) bool {
	needed := Ready
	switch milestone {
	case object.UntilWritten:
		needed = Written
	case object.UntilStarted:
		needed = Started
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.state < needed {
		idle()
		t.moved.Wait()
	}
	return t.reached >= needed || t.outcome.Succeeded()
}
