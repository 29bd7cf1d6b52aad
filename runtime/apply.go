package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/execute"
	"podc.dev/podc/runtime/internal/lease"
	"podc.dev/podc/runtime/internal/plan"
	"podc.dev/podc/runtime/internal/planner"
	"podc.dev/podc/runtime/internal/schedule"
	"podc.dev/podc/runtime/internal/state"
	"podc.dev/podc/runtime/internal/trees"
)

// Apply reconciles the cluster with a set.
//
// A pass that is refused as a whole gives a *RefusedError and no result. Once
// a pass has begun, the result comes with any error, and says how far each
// object got. An object that is merely held back, by Hold or by NoWait, is
// blocked and is no error.
func (e *Engine) Apply(ctx context.Context, set *object.Set, options Options) (*Result, error) {
	p, err := e.newPass(ctx, set, options)
	if err != nil {
		return nil, err
	}
	// What can be refused offline takes no Lease.
	refusals, _ := p.gateVerdicts()
	if p.teamsDue(refusals, nil) != nil {
		refusals = nil
	}
	if options.Saved != nil && !p.set.HasLiteralSecrets() {
		refusals = append(options.Saved.stale(set.Cluster.Name, p.set.Revision), refusals...)
	}
	if len(refusals) > 0 {
		return nil, &RefusedError{refusals}
	}
	claim := lease.Claim{Revision: p.set.Revision, Narrow: !p.scope.Whole()}
	if p.options.MoveData {
		// A pass beside it would take a stopped app for drift.
		claim = lease.Claim{}
	}
	held, inventory, err := e.lock(ctx, set, claim, p.emit)
	if err != nil {
		return nil, err
	}
	defer held.Release()
	ctx = held.Context()

	if err := p.moveData(ctx, inventory); err != nil {
		return nil, err
	}
	executor, shown, err := p.begin(ctx, inventory)
	if err != nil {
		return nil, err
	}
	p.recorder.start(ctx)
	results := executor.Run(ctx)
	result, failure := p.result(shown, results), failureOf(results)
	p.addMoves(result)
	if ctx.Err() == nil {
		result.Warnings = append(result.Warnings, executor.StoreHooks(ctx, results)...)
	}
	awaitsPrune := p.recorder.awaitsPrune(shown.Prune)
	if !awaitsPrune {
		p.recorder.end(ctx, results, result)
	}
	err = saveAtEnd(ctx, inventory)
	if ctx.Err() != nil {
		// What was written is already recorded. That save only spares the next pass its dry runs.
		return result, context.Cause(ctx)
	}
	if err != nil {
		return result, errors.Join(failure, err)
	}
	pruned, err := p.applyPrune(held, shown.Prune, results)
	result.Prune = cmp.Or(pruned, shown.Prune)
	if awaitsPrune {
		p.recorder.end(ctx, results, result)
		err = cmp.Or(err, saveAtEnd(ctx, inventory))
	}
	return result, errors.Join(failure, err)
}

// begin plans the pass and, unless it is refused, records all that it is about to write.
func (p *pass) begin(ctx context.Context, inventory *state.Inventory) (*execute.Executor, *Plan, error) {
	from, planned, err := p.plan(ctx, inventory)
	if err != nil {
		return nil, nil, err
	}
	pruned, err := p.planPrune(ctx, inventory, true)
	if err != nil {
		return nil, nil, err
	}
	shown := p.show(planned, inventory, pruned)
	refusals := slices.DeleteFunc(slices.Clone(shown.Refusals), func(r Refusal) bool { return !r.Kind.stopsPass() })
	if len(refusals) > 0 {
		return nil, nil, &RefusedError{refusals}
	}
	if i := slices.IndexFunc(shown.Rebinds, func(r Rebind) bool { return r.Moves }); i >= 0 {
		return nil, nil, fmt.Errorf("the data of %s has yet to move: apply again", shown.Rebinds[i].Need)
	}
	shown.Warnings = append(shown.Warnings, from.Warnings(ctx, planned, true)...)
	p.emit(Event{Type: EventPlanned, Plan: shown})

	config := execute.Config{
		Client: p.client, Clock: p.clock, Listener: p.listener(planned),
		NoWait: p.options.NoWait, Timeout: DefaultTimeout, Exact: p.options.Timeout > 0, ReadLogs: p.options.ReadLogs,
	}
	if config.Exact {
		config.Timeout = p.options.Timeout
	}
	if p.options.Saved != nil {
		config.Stale = "it has changed since the plan was saved: " + planAgain
	}
	p.recorder = p.newRecorder(inventory, planned)
	p.track(ctx, &config, planned, inventory, len(pruned.changes()) > 0)
	p.wakeStopped(ctx, &config, planned, inventory)
	executor := execute.New(config, from, planned)
	if err := executor.WriteAhead(ctx); err != nil {
		return nil, nil, err
	}
	if !p.options.DriftOnly {
		if err := trees.Record(ctx, p.client, p.set.Compiled, inventory, p.scope.Covers); err != nil {
			return nil, nil, err
		}
	}
	inventory.NoteDepartures(staying(p.set.Compiled, p.frozen))
	inventory.UpdateSummary(p.set.EnsureKey)
	recordBindings(inventory, p.set.Compiled, p.scope)
	return executor, shown, inventory.Save(ctx)
}

// listener turns what the executor tells into the caller's Hold and Progress.
func (p *pass) listener(planned *plan.Plan) execute.Listener {
	tell := func(i int, event Event) {
		event.Ref, event.App, event.Stage = planned.Steps[i].Ref, planned.Steps[i].App, p.set.StageName(planned.Order[i].Stage)
		p.emit(event)
	}
	listener := listenerFor(tell)
	listener.Stage = func(name, message string) { p.emit(Event{Type: EventStage, Stage: name, Message: message}) }
	if p.options.Hold != nil {
		listener.Hold = func(i int, step plan.Step) string {
			p.callbacks.Lock()
			defer p.callbacks.Unlock()
			return p.options.Hold(p.change(planned, i, step))
		}
	}
	return listener
}

// listenerFor tells of each step's progress, and holds none.
func listenerFor(tell func(step int, event Event)) execute.Listener {
	return execute.Listener{
		Hold:    func(int, plan.Step) string { return "" },
		Started: func(i int, action plan.Action) { tell(i, Event{Type: EventStarted, Action: Action(action)}) },
		Written: func(i int, action plan.Action) { tell(i, Event{Type: EventWritten, Action: Action(action)}) },
		Waiting: func(i int, reason string) { tell(i, Event{Type: EventWaiting, Message: reason}) },
		Done: func(i int, end schedule.Outcome) {
			tell(i, Event{Type: EventDone, Phase: phaseOf(end), Message: end.Message})
		},
		Notice: func(i int, message string) { tell(i, Event{Type: EventNotice, Message: message}) },
	}
}

func phaseOf(end schedule.Outcome) Phase {
	switch end.State {
	case schedule.Ready:
		return PhaseReady
	case schedule.Blocked:
		return PhaseBlocked
	case schedule.Failed:
		return PhaseFailed
	}
	return PhaseApplied
}

func (p *pass) result(shown *Plan, results []execute.Result) *Result {
	result := &Result{Results: make([]ObjectResult, len(results)), Prune: shown.Prune, Revision: shown.Revision, Frozen: shown.Frozen}
	steps := make([]plan.Step, len(results))
	for i, r := range results {
		s := r.Step
		o := ObjectResult{Ref: s.Ref, App: s.App, Phase: phaseOf(r.Outcome), Actions: []Action{}, Drifted: s.Drift.Found, Fields: s.Drift.Fields}
		if r.Change != "" {
			o.Actions = append(o.Actions, Action(r.Change))
		}
		switch o.Phase {
		case PhaseFailed:
			o.Error, o.Failure = r.Message, p.failure(r)
		case PhaseBlocked:
			o.Blocked = r.Message
			if r.Expected && p.deferred[s.Ref] {
				result.Deferred = append(result.Deferred, s.Ref)
			}
		default:
			o.Note = r.Message
		}
		result.Results[i], steps[i] = o, s
	}
	result.Warnings = slices.Concat(shown.Warnings, planner.ServerWarnings(steps))
	return result
}

// failureOf returns the error that a pass's results amount to.
func failureOf(results []execute.Result) error {
	var failed []object.Ref
	var message string
	var blocked error
	for _, r := range results {
		switch {
		case r.State == schedule.Failed:
			failed, message = append(failed, r.Step.Ref), r.Message
		case r.State == schedule.Blocked && !r.Expected && blocked == nil:
			blocked = &IncompleteError{fmt.Sprintf("%s is blocked: %s", r.Step.Ref, r.Message)}
		}
	}
	switch len(failed) {
	case 0:
		return blocked
	case 1:
		return &IncompleteError{fmt.Sprintf("%s failed: %s", failed[0], message)}
	}
	return &IncompleteError{fmt.Sprintf("%d objects failed: %s", len(failed), listRefs(failed))}
}

// unfinished returns the objects that do not stand as they are desired.
func unfinished(results []execute.Result) (refs []object.Ref) {
	for _, r := range results {
		if !r.Succeeded() {
			refs = append(refs, r.Step.Ref)
		}
	}
	return refs
}
