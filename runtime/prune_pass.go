package runtime

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"podc.dev/podc/internal/kube"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/execute"
	"podc.dev/podc/runtime/internal/freeze"
	"podc.dev/podc/runtime/internal/hooks"
	"podc.dev/podc/runtime/internal/lease"
	"podc.dev/podc/runtime/internal/prune"
	"podc.dev/podc/runtime/internal/state"
	"podc.dev/podc/runtime/internal/trees"
)

// prunePass is one pass over records that are to go, for Apply, Prune or Delete.
type prunePass struct {
	client    *kube.Client
	clock     clock.Clock
	set       *object.Set
	inventory *state.Inventory
	policy    object.Prune
	request   prune.Request
	// desired is the size of the set.
	desired int
	// declared holds the instances that are to stay.
	declared map[object.Instance]bool
	// cut holds those that lose objects which the set still has. All says that the whole tree goes.
	cut map[object.Instance]bool
	all bool
	// forgetForeign drops the records of objects that are no longer ours.
	forgetForeign bool
	// frozen holds back what it still needs, unless the targets were picked by hand.
	frozen freeze.Frozen
	// awaiting holds the instances that stay until some need has its data.
	awaiting map[object.Instance]object.Need
	// teams gives each instance's team, and gated holds the teams whose changes wait at a soft gate.
	teams func() map[object.Instance]string
	gated map[string]bool
	// named says that the targets were named one by one.
	named bool
	// readLogs puts the last lines of a delete hook that fails in its Failure.
	readLogs bool

	*prune.Pass
	refused      *Refusal
	removals     []*hooks.Removal
	hookFailures map[hookEvent]*Failure
}

// newPrunePass takes for its targets all records that the set no longer has.
func (e *Engine) newPrunePass(set *object.Set, inventory *state.Inventory, policy *object.Prune, includeRetained bool) *prunePass {
	p := &prunePass{client: e.client, inventory: inventory, policy: *cmp.Or(policy, &set.Policy.Prune), desired: len(set.Objects)}
	p.clock, p.set, p.frozen = e.clock, set, freeze.Of(set, inventory, true)
	p.teams = sync.OnceValue(func() map[object.Instance]string { return teamsByInstance(set, inventory) })
	p.declared = make(map[object.Instance]bool, len(set.Apps))
	for _, app := range set.Apps {
		p.declared[app.Instance] = true
	}
	p.policy.Mode = cmp.Or(p.policy.Mode, object.PruneOff)
	p.request = prune.Request{
		Cluster: set.Cluster, Records: inventory.Records(), Desired: staying(set, p.frozen),
		Grace: p.policy.Grace, IncludeRetained: includeRetained, Now: e.clock.Now().UTC(),
	}
	for _, record := range p.request.Records {
		if !p.request.Desired[record.Ref] {
			record.Left = inventory.Departure(record)
			p.request.Targets = append(p.request.Targets, record)
		}
	}
	return p
}

// refsOf returns what is to stay: a set's objects, what its rollback hooks leave, and the Secrets that hold its delete hooks.
func refsOf(set *object.Set) map[object.Ref]bool {
	refs := make(map[object.Ref]bool, len(set.Objects))
	for _, o := range set.Objects {
		refs[o.Ref] = true
	}
	for _, o := range set.Hooks {
		if o.Hook.On(object.PreRollback, object.PostRollback) {
			refs[o.Ref] = true
		}
	}
	for _, store := range hooks.Stores(set) {
		refs[store] = true
	}
	return refs
}

// updateGrace starts the grace of each target, and ends that of what has come back.
func (p *prunePass) updateGrace() {
	p.inventory.NoteDepartures(p.request.Desired)
	set := func(ref object.Ref, since time.Time) {
		p.inventory.Update(ref, func(r *state.Record) { r.StaleSince = since })
	}
	for _, record := range p.request.Records {
		if p.request.Desired[record.Ref] && !record.StaleSince.IsZero() {
			set(record.Ref, time.Time{})
		}
	}
	for i, record := range p.request.Targets {
		if record.StaleSince.IsZero() {
			p.request.Targets[i].StaleSince = p.request.Now
			set(record.Ref, p.request.Now)
		}
	}
}

func (p *prunePass) evaluate(ctx context.Context) (err error) {
	if err := p.spareShared(ctx); err != nil {
		return err
	}
	p.Pass, err = prune.Evaluate(ctx, p.client, p.request)
	if err != nil {
		return err
	}
	refusal := p.Refuse(p.policy)
	if refusal != nil && !p.request.Partial && p.refused == nil {
		p.refused = &Refusal{Kind: RefusedPrune, Refs: refusal.Refs, Reason: refusal.Reason, Flag: refusal.Flag}
	}
	holds := p.frozen.Holds()
	p.Hold(prune.Spared, func(c *prune.Candidate) string { return holds(c.Record) })
	p.Hold(prune.Spared, func(c *prune.Candidate) string {
		if need, awaits := p.awaiting[c.Record.App]; awaits {
			return "held back until the data of " + need.String() + " has moved, or --allow-rebind has left it behind"
		}
		return ""
	})
	return nil
}

func (p *prunePass) report() *PruneReport {
	report := &PruneReport{
		Mode: p.policy.Mode, Inventory: len(p.request.Records), Desired: p.desired, Grace: p.policy.Grace.String(),
		Candidates: make([]PruneCandidate, len(p.Candidates)), refused: p.refused,
	}
	if p.refused != nil {
		report.Refused = Refusal{Reason: p.refused.Reason, Flag: p.refused.Flag}.String()
	}
	for i, c := range p.Candidates {
		report.Candidates[i] = describeCandidate(c, p.request.Now)
		_, recorded := p.inventory.Get(c.Record.Ref)
		report.Candidates[i].Forgotten = !recorded
	}
	for _, c := range p.Order() {
		report.deletes = append(report.deletes, deleteChange(c))
	}
	p.reportHooks(report)
	return report
}

// execute deletes what is eligible, drops the records of what is gone, and saves.
func (p *prunePass) execute(held *lease.Hold, noWait bool, timeout time.Duration, emit func(Event)) (*PruneReport, error) {
	ctx := held.Context()
	p.planHooks()
	if p.refused != nil {
		return p.report(), errors.Join(&RefusedError{Refusals: []Refusal{*p.refused}}, saveAtEnd(ctx, p.inventory))
	}
	p.hookFailures = map[hookEvent]*Failure{}
	u := &uninstaller{
		prunePass: p, emit: emit, stopped: map[*hooks.Removal]string{},
		config: execute.Config{
			Client: p.client, Clock: p.clock, Timeout: cmp.Or(timeout, DefaultTimeout), Exact: timeout > 0, ReadLogs: p.readLogs,
		},
	}
	stopped := p.Delete(ctx, prune.DeleteOptions{
		Before: u.before, Fence: held.Renew, NoWait: noWait, Timeout: cmp.Or(timeout, DefaultTimeout),
		Notify: func(step prune.Step, c *prune.Candidate) { emit(deleteEvent(step, c)) },
	})
	failures, emptied := u.failures, map[object.Instance]bool{}
	for _, c := range p.Candidates {
		// A delete hook may have made its object anew since.
		record, _ := p.inventory.Get(c.Record.Ref)
		remade := record.Hook && record.UID != "" && record.UID != c.Record.UID
		if c.Gone() && !remade || c.State == prune.Foreign && p.forgetForeign {
			p.inventory.Drop(c.Record.Ref)
			emptied[c.Record.App] = true
		}
		if c.Err != nil {
			failures = append(failures, c.Err)
		}
	}
	if stopped != nil {
		failures = []error{stopped}
	}
	const shown = 10
	report := p.report()
	p.inventory.ForgetReleases()
	gone := func(app object.Instance) bool { return (emptied[app] || p.all) && !p.declared[app] }
	p.inventory.ForgetInstances(gone)
	trees.Retire(p.inventory, gone, p.request.Now)
	return report, errors.Join(errors.Join(failures[:min(shown, len(failures))]...), saveAtEnd(ctx, p.inventory))
}

func deleteEvent(step prune.Step, c *prune.Candidate) Event {
	event := Event{Type: EventDone, Ref: c.Record.Ref, App: c.Record.App, Action: ActionDelete}
	switch {
	case step == prune.StepStarted:
		event.Type = EventStarted
	case step == prune.StepAccepted:
		event.Type = EventWritten
	case step == prune.StepFinalizing:
		event.Type, event.Message = EventWaiting, c.Reason
	case c.Err != nil:
		event.Phase, event.Message = PhaseFailed, c.Err.Error()
	case c.Gone():
		event.Phase = PhaseReady
	case c.Accepted():
		event.Phase = PhaseApplied
	default:
		event.Phase, event.Message = PhaseBlocked, c.Reason
	}
	return event
}
