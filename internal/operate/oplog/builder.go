package oplog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/internal/model/operation"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

// ErrWithdrawn ends a pass whose work is no longer wanted, or that another pass takes up.
var ErrWithdrawn = errors.New("a later pass takes its place")

// builder turns the events of one pass into operations. It does no I/O.
type builder struct {
	root  operation.Operation
	set   *object.Set
	steps []*step
	byRef map[object.Ref]*step
	// refused holds the objects that the plan would not touch.
	refused map[object.Ref]bool
	split   func([]object.Edge) edges.Waits

	// stage is the one that the pass is in, if it is staged.
	staged           bool
	stage, stageNote string

	// moved says that it has begun to move data, which comes before any step.
	moved bool

	ended bool
	err   error
}

// step is the operation on one object.
type step struct {
	operation.Operation
	ref   object.Ref
	stage string
	// A blocked step ends with the pass, which alone knows whether that was a failure.
	written, blocked, held bool
}

const typeWait = "wait"

func (b *builder) stepFor(ref object.Ref, app object.Instance, action runtime.Action, stage string, now time.Time) *step {
	if s := b.byRef[ref]; s != nil {
		return s
	}
	s := &step{ref: ref, stage: stage, Operation: b.child(fmt.Sprint(len(b.steps)+1), typeWait)}
	s.Tasks = []string{"wait"}
	if action != "" {
		s.Type, s.Tasks = string(action), []string{string(action), "wait"}
	}
	s.Target, s.App, s.Namespace, s.UpdatedAt = ref.String(), app, ref.Namespace, now
	b.steps, b.byRef[ref] = append(b.steps, s), s
	return s
}

func (b *builder) child(suffix, kind string) operation.Operation {
	return operation.Operation{ID: b.root.ID + "-" + suffix, Type: kind, State: operation.Queued, DependsOn: []string{},
		CreatedAt: b.root.CreatedAt}
}

func (b *builder) observe(e runtime.Event) {
	switch e.Type {
	case runtime.EventNotice:
		b.root.Note = e.Message
	case runtime.EventPlanned:
		b.root.State, b.root.Note = operation.Executing, ""
		for _, change := range e.Plan.Changes {
			b.stepFor(change.Ref, change.App, change.Action, change.Stage, e.Time)
		}
		for _, refusal := range e.Plan.Refusals {
			for _, ref := range refusal.Refs {
				b.refused[ref] = true
			}
		}
	case runtime.EventMove:
		if b.root.State, b.moved = operation.Executing, true; e.Ref.Name == "" {
			b.root.Note = "moving the data of " + e.App.String() + ": " + e.Message
		}
	case runtime.EventInstance:
	case runtime.EventStage:
		b.staged, b.stage, b.stageNote = true, e.Stage, e.Message
	default:
		// An object that was left as it is, and is well or merely behind another, was not acted on.
		if b.byRef[e.Ref] != nil || e.Type != runtime.EventDone || e.Phase == runtime.PhaseFailed {
			b.root.State = operation.Executing
			b.stepFor(e.Ref, e.App, e.Action, e.Stage, e.Time).observe(e, b.refused[e.Ref])
		}
	}
}

func (s *step) observe(e runtime.Event, refused bool) {
	s.UpdatedAt = e.Time
	switch {
	case e.Type != runtime.EventDone:
		s.State, s.Note, s.written = operation.Executing, e.Message, s.written || e.Type == runtime.EventWritten
	case e.Phase == runtime.PhaseBlocked:
		s.State, s.Note, s.blocked = operation.Queued, e.Message, true
		// Why another object is not ready is that object's to tell, since it may be in another namespace.
		if strings.HasPrefix(e.Message, "it waits for ") {
			s.Note, _, _ = strings.Cut(e.Message, ": ")
		}
	case e.Phase == runtime.PhaseApplied && e.Action == runtime.ActionDelete:
		s.Note = "it waits for the object to be gone"
	case e.Phase != runtime.PhaseFailed:
		s.End(operation.Complete, "", "")
	case refused:
		s.End(operation.Error, operation.CodeRefused, e.Message)
	case s.written || s.Type == typeWait:
		s.End(operation.Error, operation.CodeNotReady, e.Message)
	default:
		s.End(operation.Error, operation.CodeWriteFailed, e.Message)
	}
}

func (b *builder) finish(err error, now time.Time) {
	b.ended, b.err = true, err
	for _, s := range b.steps {
		switch {
		case s.State.Finished() || s.written && s.Type == string(runtime.ActionDelete):
			continue
		case err == nil, s.held:
			s.End(operation.Deleted, "", s.Note)
		case errors.Is(err, ErrWithdrawn):
			s.End(operation.Deleted, "", ErrWithdrawn.Error())
		case errors.Is(err, context.Canceled):
			s.End(operation.Abort, operation.CodeInterrupted, "the run was interrupted")
		default:
			// The engine's own words may name an object that this one's viewer may not see.
			s.End(operation.Abort, operation.CodeBlocked, "something that it waits for did not succeed")
		}
		s.UpdatedAt = now
	}
}

// acted reports whether the pass has done, or failed at, anything.
func (b *builder) acted() bool {
	return b.moved || slices.ContainsFunc(b.steps, func(s *step) bool {
		return s.State == operation.Error || s.Type != typeWait && (s.written || !s.blocked && !b.ended)
	})
}

// operations returns the run as it stands: its own operation, the stages', the
// instances', and the steps'.
func (b *builder) operations(now time.Time) []operation.Operation {
	steps := make([]operation.Operation, len(b.steps))
	for i, s := range b.steps {
		steps[i] = s.Operation
	}
	instances, stageOf := b.instances(steps)
	b.link(steps, instances)
	stages := b.stages(instances, stageOf, now)
	root, parts := b.root, instances
	if b.staged {
		parts = stages
	}
	aggregate(&root, parts)
	root.State, root.UpdatedAt, root.ErrorReport = b.root.State, now, nil
	for _, s := range steps {
		if !slices.Contains(root.Tasks, s.Type) {
			root.Tasks = append(slices.Clip(root.Tasks), s.Type)
		}
	}
	_, refused := errors.AsType[*runtime.RefusedError](b.err)
	switch {
	case !b.ended:
	case errors.Is(b.err, ErrWithdrawn):
		root.End(operation.Deleted, "", ErrWithdrawn.Error())
	case errors.Is(b.err, context.Canceled):
		root.End(operation.Abort, operation.CodeInterrupted, "the run was interrupted")
	case refused:
		root.End(operation.Error, operation.CodeRefused, b.err.Error())
	case b.err != nil:
		root.End(operation.Error, operation.CodePassFailed, b.err.Error())
	case slices.ContainsFunc(steps, unfinished):
		root.State = operation.Executing
	default:
		root.End(operation.Complete, "", "")
	}
	return slices.Concat([]operation.Operation{root}, stages, instances, steps)
}

func unfinished(o operation.Operation) bool { return !o.State.Finished() }

// link has each step depend on those of the objects that its own waits for.
func (b *builder) link(steps, instances []operation.Operation) {
	if b.split == nil {
		b.split = edges.Splitter(b.set)
	}
	waits, ofGroup := map[object.Ref]edges.Waits{}, map[string][]string{}
	for _, o := range b.set.Objects {
		if b.byRef[o.Ref] != nil {
			waits[o.Ref] = b.split(o.After)
		}
	}
	for i, s := range b.steps {
		on, groups := slices.Clip(s.DependsOn), waits[s.ref].Groups
		for _, edge := range waits[s.ref].Edges {
			if b.byRef[edge.On] != nil && !slices.ContainsFunc(groups, func(g edges.Group) bool { return g.Has(edge.On) }) {
				on = append(on, b.byRef[edge.On].ID)
			}
		}
		for _, g := range groups {
			if _, known := ofGroup[g.ID]; !known {
				ofGroup[g.ID] = b.standingFor(g, instances)
			}
			on = append(on, ofGroup[g.ID]...)
		}
		steps[i].DependsOn = on
	}
}

// standingFor lists the steps of a group. Where those are all of their instance's, its operation stands for them.
func (b *builder) standingFor(g edges.Group, instances []operation.Operation) (ids []string) {
	var app object.Instance
	for _, ref := range g.Refs {
		if s := b.byRef[ref]; s != nil {
			ids, app = append(ids, s.ID), s.App
		}
	}
	i := slices.IndexFunc(instances, func(o operation.Operation) bool { return o.App == app })
	if len(ids) > 1 && len(ids) == len(instances[i].DependsOn) {
		return []string{instances[i].ID}
	}
	return ids
}

// instances makes an operation for each instance that has steps.
func (b *builder) instances(steps []operation.Operation) (instances []operation.Operation, stageOf map[string]string) {
	parts, stageOf := map[object.Instance][]operation.Operation{}, map[string]string{}
	namespaces := map[object.Instance]string{}
	for _, app := range b.set.Apps {
		namespaces[app.Instance] = app.Namespace
	}
	for i, s := range steps {
		if parts[s.App] == nil {
			instances = append(instances, b.child(fmt.Sprint("i", len(instances)+1), "reconcile"))
			o := &instances[len(instances)-1]
			o.Target, o.App, o.Namespace, o.Tasks = s.App.String(), s.App, namespaces[s.App], []string{}
		}
		parts[s.App] = append(parts[s.App], s)
		// A shared Namespace may go in an earlier stage than its instance, and comes first.
		stageOf[s.App.String()] = b.steps[i].stage
	}
	for i := range instances {
		o := &instances[i]
		aggregate(o, parts[o.App])
		for _, part := range parts[o.App] {
			if !slices.Contains(o.Tasks, part.Type) {
				o.Tasks = append(o.Tasks, part.Type)
			}
		}
	}
	return instances, stageOf
}

// stages makes an operation for each stage that has work, and has each stage
// and its instances wait on the stage before.
func (b *builder) stages(instances []operation.Operation, stageOf map[string]string, now time.Time) (stages []operation.Operation) {
	if !b.staged {
		return nil
	}
	for n, stage := range append(slices.Clip(b.set.Policy.Stages), object.Stage{}) {
		var before []string
		if len(stages) > 0 {
			before = []string{stages[len(stages)-1].ID}
		}
		var parts []operation.Operation
		for i, instance := range instances {
			if stageOf[instance.Target] == stage.Name {
				instances[i].DependsOn = append(instance.DependsOn, before...)
				parts = append(parts, instance)
			}
		}
		current := stage.Name == b.stage
		if len(parts) == 0 && !current {
			continue
		}
		o := b.child(fmt.Sprint("s", n+1), operation.TypeStage)
		aggregate(&o, parts)
		o.DependsOn, o.Tasks = append(o.DependsOn, before...), []string{cmp.Or(stage.Name, "unlisted instances")}
		// The stage that the pass is in has yet to prove itself, whatever its steps did.
		if current && o.State == operation.Complete {
			o.UpdatedAt = now
			if !b.ended {
				o.State, o.Note = operation.Executing, b.stageNote
			} else if b.err != nil && !errors.Is(b.err, ErrWithdrawn) && !errors.Is(b.err, context.Canceled) && stage.Name != "" {
				o.End(operation.Error, operation.CodeNotReady, b.err.Error())
			}
		}
		stages = append(stages, o)
	}
	return stages
}

// aggregate gives an operation the state of its parts, and has it depend on them.
func aggregate(o *operation.Operation, parts []operation.Operation) {
	o.DependsOn = make([]string, len(parts))
	states := make([]operation.State, len(parts))
	for i, part := range parts {
		o.DependsOn[i], states[i] = part.ID, part.State
		o.StoppedFor = cmp.Or(o.StoppedFor, part.StoppedFor)
		if part.UpdatedAt.After(o.UpdatedAt) {
			o.UpdatedAt = part.UpdatedAt
		}
	}
	o.State = combinedState(states)
	switch o.State {
	case operation.Error:
		o.End(operation.Error, operation.CodeStepFailed, "operation "+parts[slices.Index(states, operation.Error)].ID+" failed")
	case operation.Abort:
		o.End(operation.Abort, operation.CodeBlocked, "operation "+parts[slices.Index(states, operation.Abort)].ID+" did not run")
	}
}

// combinedState gives the state of an operation that consists of others.
func combinedState(parts []operation.State) operation.State {
	has := func(state operation.State) bool { return slices.Contains(parts, state) }
	switch {
	case has(operation.Executing), has(operation.Queued) && (has(operation.Complete) || has(operation.Error)):
		return operation.Executing
	case has(operation.Queued):
		return operation.Queued
	case has(operation.Error):
		return operation.Error
	case has(operation.Abort):
		return operation.Abort
	case has(operation.Deleted) && !has(operation.Complete):
		return operation.Deleted
	}
	return operation.Complete
}
