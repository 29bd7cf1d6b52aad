package runtime

import (
	"context"
	"fmt"
	"math"
	"slices"

	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/prune"
	"podc.dev/podc/runtime/internal/state"
)

// A waitRule makes candidates wait for desired objects to be ready.
type waitRule struct {
	objects []*object.Object
	applies func(candidate state.Record, o *object.Object) bool
	// why says what such an object is to the candidate.
	why string
}

func reasonToWait(rules []waitRule, c *prune.Candidate) string {
	for _, rule := range rules {
		for _, o := range rule.objects {
			if rule.applies(c.Record, o) {
				return fmt.Sprintf("held back until %s of %s is ready, which %s", o.Ref, o.App, rule.why)
			}
		}
	}
	return ""
}

// holdUntilReady holds back each candidate that, by some rule, waits for an object that is not ready.
func (p *prunePass) holdUntilReady(ctx context.Context, e *Engine, set *object.Set, rules ...waitRule) error {
	if !slices.ContainsFunc(p.Order(), func(c *prune.Candidate) bool { return reasonToWait(rules, c) != "" }) {
		return nil
	}
	// What the pass itself has seen of health is not enough, since it may not have waited.
	status, err := e.Status(ctx, set)
	if err != nil {
		return err
	}
	ready := map[object.Ref]bool{}
	for _, o := range status.Objects {
		ready[o.Ref] = o.Health == HealthReady && !o.Pending
	}
	for i := range rules {
		rules[i].objects = slices.DeleteFunc(rules[i].objects, func(o *object.Object) bool { return ready[o.Ref] })
	}
	p.Hold(prune.Waiting, func(c *prune.Candidate) string { return reasonToWait(rules, c) })
	return nil
}

// renamed makes the objects of an instance that has left the tree wait for all
// that have come since, because nothing says which instance is its successor.
func (p *prunePass) renamed(set *object.Set) waitRule {
	return p.successors(set, func(candidate state.Record, _ *object.Object) bool { return !p.declared[candidate.App] })
}

// replaced makes any candidate wait for the new objects of its instance, and of its kind.
func (p *prunePass) replaced(set *object.Set) waitRule {
	return p.successors(set, func(candidate state.Record, o *object.Object) bool {
		return o.App == candidate.App || o.Ref.Kind == candidate.Ref.Kind
	})
}

// successors makes a candidate wait for the related objects that have joined the tree since it left.
func (p *prunePass) successors(set *object.Set, related func(state.Record, *object.Object) bool) waitRule {
	earliest := math.MaxInt
	for _, record := range p.request.Targets {
		earliest = min(earliest, record.Left.Epoch)
	}
	rule, joined := waitRule{why: "may take its place"}, map[object.Ref]int{}
	for _, o := range set.Objects {
		epoch := p.inventory.Joined(o)
		// These pass to another instance whenever the first that shares them leaves, and replace nothing.
		shareable := o.Ref.Kind == "Namespace" || o.Ref.Kind == "CustomResourceDefinition"
		if epoch >= earliest && !shareable {
			rule.objects, joined[o.Ref] = append(rule.objects, o), epoch
		}
	}
	moved := namesakes(rule.objects, p.request.Targets)
	rule.applies = func(candidate state.Record, o *object.Object) bool {
		return related(candidate, o) && joined[o.Ref] >= candidate.Left.Epoch &&
			(p.mayReplace(o.App, candidate.App) || moved(o.App, candidate.App))
	}
	return rule
}

// namesakes returns a test of whether one instance has a new object with the kind and name of another's
// candidate, in whatever namespace. That is how an app looks that is handed to another team.
func namesakes(joined []*object.Object, candidates []state.Record) func(successor, old object.Instance) bool {
	type named struct {
		app object.Instance
		ref object.Ref
	}
	anywhere := func(ref object.Ref) object.Ref { return object.Ref{Group: ref.Group, Kind: ref.Kind, Name: ref.Name} }
	had, has := map[named]bool{}, map[object.Instance][]object.Ref{}
	for _, record := range candidates {
		had[named{record.App, anywhere(record.Ref)}] = true
	}
	for _, o := range joined {
		has[o.App] = append(has[o.App], anywhere(o.Ref))
	}
	return func(successor, old object.Instance) bool {
		return slices.ContainsFunc(has[successor], func(ref object.Ref) bool { return had[named{old, ref}] })
	}
}

// mayReplace reports whether one instance can take another's place, whatever their names. No team's takes that of another team's.
// It may take that of the platform's, but is not waited for while it needs someone's consent.
func (p *prunePass) mayReplace(successor, old object.Instance) bool {
	to, from := p.teams()[successor], p.teams()[old]
	return to == "" || to == from || from == "" && !p.gated[to]
}

// dependedOn makes a candidate wait for the objects of other instances that depended on it until now.
func (p *prunePass) dependedOn(set *object.Set) waitRule {
	rule, records := waitRule{why: "depended on it"}, map[object.Ref]state.Record{}
	losesOne := state.DependsOnAny(func(on object.Ref) bool { return !p.request.Desired[on] })
	for _, o := range set.Objects {
		if record, _ := p.inventory.Get(o.Ref); losesOne(record) {
			rule.objects, records[o.Ref] = append(rule.objects, o), record
		}
	}
	rule.applies = func(candidate state.Record, o *object.Object) bool {
		return o.App != candidate.App && records[o.Ref].DependsOn(candidate.Ref)
	}
	return rule
}
