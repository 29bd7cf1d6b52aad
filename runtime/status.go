package runtime

import (
	"context"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"podc.dev/podc/internal/parallel"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/fields"
	"podc.dev/podc/runtime/internal/health"
	"podc.dev/podc/runtime/internal/kube"
	"podc.dev/podc/runtime/internal/lease"
	"podc.dev/podc/runtime/internal/state"
)

// Status reads how a set stands. It sends no dry run, so reading is all that it needs to be allowed.
func (e *Engine) Status(ctx context.Context, set *object.Set) (*Status, error) {
	if err := e.checkContext(set); err != nil {
		return nil, err
	}
	p, err := e.prepare(set)
	if err != nil {
		return nil, err
	}
	inventory, err := state.Load(ctx, e.client, set.Cluster)
	if err != nil {
		return nil, err
	}
	seen, err := e.client.Observe(ctx, p.targets())
	if err != nil {
		return nil, err
	}
	status := p.summary(inventory)
	// Who is writing is a courtesy, which a reader may lack the right to.
	status.Holder, _ = lease.Holder(ctx, e.client, set.Cluster)
	evidence, places := health.NewEvidence(e.client), make([]int, len(p.objects))
	for i := range places {
		places[i] = i
	}
	return status, parallel.Each(workers, places, func(i int) error {
		d := p.objects[i]
		var o observed
		o.see(seen.Get(d.Ref))
		o.record, o.recorded = inventory.Get(d.Ref)
		status.Objects[i] = d.status(ctx, o, set.Cluster.Name, evidence)
		return nil
	})
}

func (p *prepared) targets() []kube.Target {
	targets := make([]kube.Target, len(p.objects))
	for i, d := range p.objects {
		targets[i] = d.target()
	}
	return targets
}

// summary returns a status with all that the inventory alone can tell, and room for the objects.
func (p *prepared) summary(inventory *state.Inventory) *Status {
	summary := inventory.Summary()
	status := &Status{
		Cluster: p.Cluster.Name, Revision: p.revision, AppliedRevision: summary.Revision, AppliedAt: summary.AppliedAt,
		Stage: summary.Rollout.Stage, SoakingSince: summary.Rollout.HealthySince,
		Objects: make([]ObjectStatus, len(p.objects)), Stale: []StaleRecord{},
	}
	for _, record := range inventory.Records() {
		if p.byRef[record.Ref] == nil {
			status.Stale = append(status.Stale, StaleRecord{Ref: record.Ref, App: record.App, Since: record.StaleSince, Retained: record.Retained != ""})
		}
	}
	return status
}

// status judges one object. It asks the evidence only about one that is not ready.
func (d *desired) status(ctx context.Context, seen observed, cluster string, evidence *health.Evidence) ObjectStatus {
	live, record := seen.live, seen.record
	s := ObjectStatus{
		Ref: d.Ref, App: d.App, Health: HealthReady,
		Owned: live != nil && kube.Owner(live) == cluster, Pending: !strings.HasPrefix(record.Fingerprint, d.treeHash),
	}
	switch {
	case d.Source == object.Implied && (apierrors.IsForbidden(seen.readErr) || live != nil && !s.Owned && !kube.Terminating(live)):
		s.Pending = false
		return s
	case seen.readErr != nil:
		s.Health, s.Message = HealthUnknown, seen.readErr.Error()
		return s
	case record.Complete && (live == nil || kube.Terminating(live) || d.Hook != nil && !s.Pending):
		return s
	case live == nil:
		s.Health, s.Message, s.Drifted = HealthMissing, "it does not exist", record.Live != "" && !d.isJob() && d.Hook == nil
		return s
	}
	s.Pending = s.Pending || !s.Owned
	// A field that was changed and changed back, or that a running pass has just written, has not drifted.
	s.Drifted = record.Live != "" && record.Version == kube.VersionOf(live) && record.Live != d.digest(live) && !d.looksApplied(live)
	if verdict := d.health(live); verdict.State != health.Ready && !evidence.AwaitsConsumer(ctx, live) {
		s.Health, s.Message, s.Causes = HealthProgressing, verdict.Message, evidence.Causes(ctx, live)
		if verdict.State == health.Failed {
			s.Health = HealthFailed
		}
	}
	return s
}

// looksApplied compares an object with the tree locally. A late value cannot be compared.
func (d *desired) looksApplied(live map[string]any) bool {
	if len(d.Late) > 0 {
		return false
	}
	// With no managers, the merge drops nothing: what podc adds at apply stays.
	bare := fields.Content(live)
	delete(bare, "status")
	body := d.bodyFor(live)
	delete(body, "status")
	return fields.Same(bare, fields.Merge(bare, body))
}
