package runtime

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"podc.dev/podc/internal/rules/rebind"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/desired"
	"podc.dev/podc/runtime/internal/journal"
	"podc.dev/podc/runtime/internal/move"
	"podc.dev/podc/runtime/internal/plan"
	"podc.dev/podc/runtime/internal/state"
)

// moves leaves out the frozen instances' needs, which the set may lack, and which would then pass for renamed.
func moves(recorded []rebind.Binding, set *object.Set, scope desired.Scope) []rebind.Move {
	bindings := rebind.Bindings(set)
	declared := make(map[object.Need]bool, len(bindings))
	for _, b := range bindings {
		declared[b.Need] = true
	}
	recorded = slices.DeleteFunc(slices.Clone(recorded), func(b rebind.Binding) bool {
		return scope.Frozen(b.Need.Instance) && !declared[b.Need]
	})
	return rebind.Check(rebind.Remaining(recorded, set), bindings, set.Teams...)
}

// findMoves notes which needs of a pass would leave their data behind, and which of them can take it along.
func (p *pass) findMoves(ctx context.Context, inventory *state.Inventory, planned *plan.Plan) error {
	rebinds := moves(inventory.Summary().Stateful, p.set.Compiled, p.scope)
	parts, err := move.Find(ctx, p.client, inventory, p.set.Compiled, rebinds, planned, p.scope.Covers)
	if p.options.Replace && p.options.IncludeRetained && !p.options.MoveData {
		// That asks for a new claim, with no data.
		parts = slices.DeleteFunc(parts, func(part *move.Part) bool { return part.Change != "" })
	}
	for _, app := range move.Apps(parts) {
		obstacle := app.Obstacle(planned)
		for _, part := range app.Parts {
			part.Blocker = obstacle
		}
	}
	p.moves.parts = parts
	return err
}

func describePart(part *move.Part) Rebind {
	r := Rebind{Need: part.To.Need, Message: part.String(), Help: part.Keep, Obstacle: part.Obstacle}
	switch {
	case part.Carried:
		r.Obstacle = "the data that it holds for other needs moves with those"
	case r.Obstacle == "":
		r.Pauses = part.Pauses
	}
	return r
}

// showRebinds adds the rebinds to a plan, and ahead of its other refusals, those for which the options give no consent.
func (p *pass) showRebinds(shown *Plan, inventory *state.Inventory) {
	o, summary := p.options, inventory.Summary()
	var refusals []Refusal
	refuse := func(need object.Need, reason, flag string) {
		refusals = append(refusals, Refusal{Kind: RefusedRebind, Reason: reason, Flag: flag, due: []object.Instance{need.Instance}})
	}
	moving := map[object.Need]bool{}
	for _, part := range p.moves.parts {
		r := describePart(part)
		moving[r.Need] = o.MoveData && r.Obstacle == ""
		r.Moves = moving[r.Need]
		shown.Rebinds = append(shown.Rebinds, r)
		switch {
		case r.Moves && part.Blocker != "":
			refusals = append(refusals, Refusal{Kind: RefusedMove, Reason: r.Message + ". Its data cannot move yet, since " + part.Blocker})
		case r.Moves:
			shown.leaveOut(part.Claim)
		case o.AllowRebind || o.MoveData && part.Carried:
		case part.Change != "" && r.Obstacle == "":
			refuse(r.Need, r.Message, "--move-data")
		case part.Change != "":
			// The claim's own refusal stands.
		case r.Obstacle == "" || part.Carried:
			refuse(r.Need, r.Message+"; "+r.Help+", or pass --move-data to take it along", "--allow-rebind")
		default:
			refuse(r.Need, r.Message+". Its data cannot move, since "+r.Obstacle+"; "+r.Help, "--allow-rebind")
		}
	}
	for _, b := range move.HalfFilled(summary, p.set.Compiled, p.scope.Covers) {
		if !moving[b.Need] && !o.OverwriteData && len(refusals) == 0 {
			const format = "%s: %s holds part of a copy, from a move that was undone: pass --move-data to make a whole one, " +
				"or --overwrite-data to let the app write over what is there"
			refuse(b.Need, fmt.Sprintf(format, b.Need, b.Store), "")
		}
	}
	if left := summary.Move; left != nil {
		outcome := map[journal.Step]string{journal.Undoing: "undoes", journal.Switching: "finishes"}[left.Step.Recover()]
		const format = "the move of %s's data is %s: if it has been cut off, the next apply %s it first"
		shown.Warnings = append(shown.Warnings, fmt.Sprintf(format, left.App, left.Step, outcome))
	}
	shown.Refusals = append(refusals, shown.Refusals...)
}

// leaveOut takes an object out of a plan's changes and refusals.
func (p *Plan) leaveOut(ref object.Ref) {
	p.Changes = slices.DeleteFunc(p.Changes, func(c Change) bool { return c.Ref == ref })
	p.Refusals = slices.DeleteFunc(p.Refusals, func(r Refusal) bool { return slices.Equal(r.Refs, []object.Ref{ref}) })
	for i := range p.Refusals {
		p.Refusals[i].Refs = slices.DeleteFunc(p.Refusals[i].Refs, func(other object.Ref) bool { return other == ref })
	}
}

// awaitingMoves returns the instances that have, or serve, data which a set would leave behind, each with the need that is to get it.
// It passes over the needs of the instances that are about to be rebound.
func awaitingMoves(inventory *state.Inventory, set *object.Set, rebound func(object.Instance) bool) map[object.Instance]object.Need {
	awaiting := map[object.Instance]object.Need{}
	for _, m := range rebind.Check(rebind.Remaining(inventory.Summary().Stateful, set), rebind.Bindings(set), set.Teams...) {
		if !rebound(m.To.Need.Instance) {
			awaiting[m.From.Need.Instance], awaiting[m.From.Provider.Instance] = m.To.Need, m.To.Need
		}
	}
	delete(awaiting, object.Instance{})
	return awaiting
}

// recordBindings notes who serves the needs of a pass. A partial one leaves
// the other instances' as they were, so that their rebinds are still noticed.
func recordBindings(inventory *state.Inventory, set *object.Set, scope desired.Scope) {
	// The holdings go first, since those that were never recorded are taken from the earlier bindings.
	recordHoldings(inventory, set, scope)
	recordClients(inventory, set)
	inventory.UpdateSummary(func(summary *state.Summary) { bind(summary, set, scope) })
}

func bind(summary *state.Summary, set *object.Set, scope desired.Scope) {
	inPass := func(need object.Need) bool { return scope.Covers(need.Instance) }
	// A move's old place is forgotten by the pass that makes the move, and by no other.
	settled := map[rebind.Binding]bool{}
	for _, m := range moves(summary.Stateful, set, scope) {
		settled[m.From] = inPass(m.To.Need)
	}
	broken := slices.ContainsFunc(set.Frozen, func(f object.Frozen) bool { return f.Cause == object.FrozenBroken })
	bound := map[object.Need]object.Provider{}
	maps.Copy(bound, summary.Bound)
	maps.DeleteFunc(bound, func(need object.Need, _ object.Provider) bool { return inPass(need) })
	for _, binding := range set.Bindings {
		if inPass(binding.Need) {
			bound[binding.Need] = binding.Provider
		}
	}

	stateful := slices.DeleteFunc(slices.Clone(summary.Stateful), func(b rebind.Binding) bool {
		if made, moves := settled[b]; moves {
			return made
		}
		// An instance that could not be compiled may turn out to be a removed one's new name.
		removed := broken && !slices.ContainsFunc(set.Apps, func(app object.App) bool { return app.Instance == b.Need.Instance })
		return inPass(b.Need) && !removed
	})
	stateful = append(stateful, slices.DeleteFunc(rebind.Bindings(set), func(b rebind.Binding) bool { return !inPass(b.Need) })...)
	slices.SortFunc(stateful, func(a, b rebind.Binding) int { return a.Need.Compare(b.Need) })

	summary.Bound, summary.Stateful = bound, stateful
	move.NoteHomes(summary, set, scope.Covers)
}
