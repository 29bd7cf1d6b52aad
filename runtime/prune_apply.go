package runtime

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/desired"
	"podc.dev/podc/runtime/internal/execute"
	"podc.dev/podc/runtime/internal/late"
	"podc.dev/podc/runtime/internal/lease"
	"podc.dev/podc/runtime/internal/prune"
	"podc.dev/podc/runtime/internal/recovery"
	"podc.dev/podc/runtime/internal/state"
	"podc.dev/podc/runtime/internal/trees"
)

func (p *pass) newPruning(inventory *state.Inventory) *prunePass {
	pruning := p.newPrunePass(p.set.Compiled, inventory, p.options.Prune, p.options.IncludeRetained)
	pruning.awaiting = awaitingMoves(inventory, p.set.Compiled, p.scope.Covers)
	pruning.request.Partial, pruning.readLogs = !p.scope.Whole(), p.options.ReadLogs
	return pruning
}

// planPrune evaluates the candidates of a Plan, or of an Apply that is yet to write.
func (p *pass) planPrune(ctx context.Context, inventory *state.Inventory, forApply bool) (*PruneReport, error) {
	pruning := p.newPruning(inventory)
	if forApply && pruning.policy.Mode == object.PruneOff {
		pruning.Pass = prune.Count(pruning.request)
		return pruning.report(), nil
	}
	if err := pruning.evaluate(ctx); err != nil {
		return nil, err
	}
	pruning.HoldUsed(ctx, p.set.Compiled.Objects)
	pruning.planHooks()
	return pruning.report(), nil
}

// applyPrune ends an Apply, and saves the inventory.
func (p *pass) applyPrune(held *lease.Hold, planned *PruneReport, results []execute.Result) (*PruneReport, error) {
	ctx, set, inventory := held.Context(), p.set.Compiled, held.Inventory
	pruning := p.newPruning(inventory)
	applied, failed := p.splitObjects(unfinished(results))
	if p.scope.Whole() {
		pruning.updateGrace()
		late.NoteSources(inventory, p.set.Sources, applied)
	}
	if pruning.policy.Mode == object.PruneOff {
		pruning.Pass = prune.Count(pruning.request)
	} else {
		if err := pruning.evaluate(ctx); err != nil {
			return nil, err
		}
		heldByFailure := prune.HeldBy(failed, pruning.request.Records, pruning.request.Desired)
		pruning.gated = p.gatedTeams(results)
		untried, teamsUsing := pruning.untried(results), pruning.teamsUsing()
		pruning.Hold(prune.Spared, func(c *prune.Candidate) string {
			reason := cmp.Or(heldByFailure[c.Record.Ref], untried[""])
			for _, team := range teamsUsing(c.Record.App) {
				reason = cmp.Or(reason, untried[team])
			}
			return reason
		})
		if p.options.Saved != nil {
			pruning.holdUnplanned(planned)
		}
		err := pruning.holdUntilReady(ctx, p.Engine, set, pruning.renamed(set), pruning.replaced(set), pruning.dependedOn(set))
		if err != nil {
			return nil, err
		}
		pruning.HoldUsed(ctx, nil)
	}
	pruning.settle(p.set, applied)
	if !p.options.DriftOnly {
		trees.Settle(set, inventory, p.scope.Covers, failed)
	}
	recovery.Annotate(ctx, p.client, set, inventory, applied)
	if pruning.policy.Mode != object.PruneOn {
		pruning.planHooks()
		return pruning.report(), saveAtEnd(ctx, inventory)
	}
	if p.options.Hold != nil && pruning.refused == nil {
		pruning.Hold(prune.Spared, func(c *prune.Candidate) string { return p.options.Hold(deleteChange(c)) })
	}
	return pruning.execute(held, p.options.NoWait, p.options.Timeout, p.emit)
}

// untried says why nothing may be pruned yet, if part of the revision has not had its turn. That part may be what takes
// a candidate's place. The reason for a team that waits at a gate is under its path, and holds only for what it may be using.
func (p *prunePass) untried(results []execute.Result) map[string]string {
	reasons := map[string]string{}
	for _, r := range results {
		if !r.Untried || !r.Step.Changes() {
			continue
		}
		team := p.teams()[r.Step.App]
		if !r.Held || !p.gated[team] {
			team = ""
		}
		if reasons[team] == "" {
			reasons[team] = fmt.Sprintf(
				"held back, since the revision has yet to reach %s; `podc prune --confirm` goes on regardless", r.Step.Ref)
		}
	}
	return reasons
}

func (p *pass) splitObjects(unfinished []object.Ref) (applied, failed []*object.Object) {
	open := sets.New(unfinished...)
	for _, o := range p.objects {
		if open.Has(o.Ref) {
			failed = append(failed, o.Object)
		} else {
			applied = append(applied, o.Object)
		}
	}
	return applied, failed
}

// settle lets applied objects forget what they used to depend on, unless that still waits for them.
func (p *prunePass) settle(set *desired.Set, applied []*object.Object) {
	waiting := sets.New[object.Ref]()
	for _, c := range p.Candidates {
		if c.State == prune.Waiting {
			waiting.Insert(c.Record.Ref)
		}
	}
	holdsOne := state.DependsOnAny(waiting.Has)
	for _, o := range applied {
		if record, _ := p.inventory.Get(o.Ref); !holdsOne(record) {
			p.inventory.Settle(o, set.Get(o.Ref).Waits)
		}
	}
}

// holdUnplanned holds back what a saved plan did not show as going.
func (p *prunePass) holdUnplanned(planned *PruneReport) {
	shown := map[object.Ref]bool{}
	for _, c := range planned.Candidates {
		shown[c.Ref] = c.Eligible
	}
	p.Hold(prune.Spared, func(c *prune.Candidate) string {
		if shown[c.Record.Ref] {
			return ""
		}
		return "the saved plan does not delete it"
	})
}
