package schedule_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/desired"
	"podc.dev/podc/runtime/internal/plan"
	"podc.dev/podc/runtime/internal/schedule"
)

func step(i, wave int, after ...object.Edge) plan.Step {
	o := &desired.Object{Object: &object.Object{Ref: ref(i), Wave: wave}, Waits: edges.Waits{Edges: after}}
	return plan.Step{Object: o, Decision: plan.Decision{Action: plan.Create}}
}

func ref(i int) object.Ref { return object.Ref{Kind: "Thing", Name: fmt.Sprint(i)} }

// Whatever the edges, waves and failures, a pass ends, and a step runs exactly if all that it waits for got far enough.
func TestStepsRunInTheirTurn(t *testing.T) {
	milestones := []object.Milestone{object.UntilWritten, object.UntilStarted, object.UntilHealthy}
	rapid.Check(t, func(t *rapid.T) {
		var steps []plan.Step
		// Each step passes this many milestones, and fails unless that is all.
		reaches := rapid.SliceOfN(rapid.IntRange(0, 3), 1, 12).Draw(t, "reaches")
		runs := make([]bool, len(reaches))
		for i := range reaches {
			var after []object.Edge
			runs[i] = true
			for on := range i {
				if until := rapid.IntRange(-6, 2).Draw(t, "until"); until >= 0 {
					after = append(after, object.Edge{On: ref(on), Until: milestones[until]})
					runs[i] = runs[i] && runs[on] && reaches[on] > until
				}
			}
			steps = append(steps, step(i, rapid.IntRange(0, 2).Draw(t, "wave"), after...))
			// Steps share a group of the first few.
			var members []object.Ref
			for on := range min(i, rapid.IntRange(0, 3).Draw(t, "group")) {
				members, runs[i] = append(members, ref(on)), runs[i] && runs[on] && reaches[on] == 3
			}
			steps[i].Waits.Groups = []edges.Group{edges.NewGroup("dependsOn", members...)}
		}
		var mu sync.Mutex
		var began []int
		s := schedule.New(plan.New(steps, nil), func(*schedule.Task) {})
		s.Run(s.Tasks, func(task *schedule.Task) schedule.Outcome {
			mu.Lock()
			began = append(began, task.Index)
			mu.Unlock()
			if reaches[task.Index] == 3 {
				return schedule.Outcome{State: schedule.Ready}
			}
			task.Advance(schedule.Running + schedule.State(reaches[task.Index]))
			return schedule.Fail("no")
		})
		for i, task := range s.Tasks {
			if blocked := task.Outcome().State == schedule.Blocked; blocked == runs[i] {
				t.Fatalf("step %d ended as %+v", i, task.Outcome())
			}
		}
		for n, first := range began {
			for _, second := range began[n:] {
				if second < first && steps[second].Wave < steps[first].Wave {
					t.Fatalf("step %d began before %d, of a lower wave", first, second)
				}
			}
		}
	})
}

// An operator's pod may turn ready only once its webhook configuration exists.
func TestWrittenIsEnoughToGoOn(t *testing.T) {
	steps := []plan.Step{step(0, 0), step(1, 1, object.Edge{On: ref(0), Until: object.UntilWritten})}
	s, configured := schedule.New(plan.New(steps, nil), func(*schedule.Task) {}), make(chan struct{})
	s.Run(s.Tasks, func(task *schedule.Task) schedule.Outcome {
		task.Advance(schedule.Written)
		if task.Index == 0 {
			<-configured
		} else {
			close(configured)
		}
		return schedule.Outcome{State: schedule.Ready}
	})
	if !s.Tasks[0].Outcome().Succeeded() {
		t.Error(s.Tasks[0].Outcome())
	}
}

func TestBlockedStepNamesTheRoot(t *testing.T) {
	steps := []plan.Step{step(0, 0), step(1, 0, object.Edge{On: ref(0)}), step(2, 0, object.Edge{On: ref(1)})}
	s := schedule.New(plan.New(steps, nil), func(*schedule.Task) {})
	s.Run(s.Tasks, func(*schedule.Task) schedule.Outcome { panic("broken") })
	if got := s.Tasks[2].Outcome().Message; got != "it waits for Thing/1, which is blocked by Thing/0" {
		t.Error(got)
	}
}

// However many tasks wait, for another or for something outside the pass, those that come after them start.
func TestWaitingTasksHoldUpNoOther(t *testing.T) {
	const many = 1000
	var steps []plan.Step
	for i := range 2*many + 1 {
		if i >= many && i < 2*many {
			steps = append(steps, step(i, 0, object.Edge{On: ref(0)}))
		} else {
			steps = append(steps, step(i, 0))
		}
	}
	synctest.Test(t, func(t *testing.T) {
		s, lastRan := schedule.New(plan.New(steps, nil), func(*schedule.Task) {}), make(chan struct{})
		s.Run(s.Tasks, func(task *schedule.Task) schedule.Outcome {
			if task.Index == 2*many {
				close(lastRan)
			}
			task.Idle()
			<-lastRan
			return schedule.Outcome{State: schedule.Ready}
		})
		if i := slices.IndexFunc(s.Tasks, func(task *schedule.Task) bool { return !task.Outcome().Succeeded() }); i >= 0 {
			t.Error(i, s.Tasks[i].Outcome())
		}
	})
}

// A task that never idles keeps the later ones from starting, which shows the order of starting.
func TestNewServicesStartAheadOfTheirWave(t *testing.T) {
	const workloads = 1000
	var steps []plan.Step
	for i := range workloads + 2 {
		steps = append(steps, step(i, 60))
	}
	steps[workloads].Ref.Kind, steps[workloads+1].Ref.Kind = "Service", "Service"
	steps[workloads+1].Waits.Edges = []object.Edge{{On: ref(workloads - 1)}}
	synctest.Test(t, func(t *testing.T) {
		s, served := schedule.New(plan.New(steps, nil), func(*schedule.Task) {}), make(chan struct{})
		s.Run(s.Tasks, func(task *schedule.Task) schedule.Outcome {
			switch task.Index {
			case workloads:
				close(served)
			case workloads + 1:
				if s.Tasks[workloads-1].State() != schedule.Ready {
					t.Error("a Service ran before what it waits for")
				}
			}
			<-served
			return schedule.Outcome{State: schedule.Ready}
		})
	})
}
