package preview

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"podc.dev/podc/compile"
	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/internal/base/prose"
	"podc.dev/podc/internal/kube/objdiff"
	"podc.dev/podc/internal/model/view"
	"podc.dev/podc/internal/rules/gate"
	"podc.dev/podc/internal/rules/rebind"
	"podc.dev/podc/internal/rules/retention"
	"podc.dev/podc/internal/rules/selection"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

// Options say what to compare.
type Options struct {
	// Against names the base tree.
	Against string
	// Apps, if any, are the only instances to compare. Each may be in just one of the trees.
	Apps selection.Apps
	// OverrideGates names the soft gates that only warn.
	OverrideGates []string
	// Several says that the plan is for Combine.
	Several bool
}

// EmptyTree stands for a tree that does not exist.
func EmptyTree() *compile.Result { return &compile.Result{Set: &object.Set{}} }

// side is one of the two trees.
type side struct {
	*view.Index
	tree *compile.Result
}

func newSide(tree *compile.Result) *side { return &side{view.NewIndex(tree.Set), tree} }

// comparison builds the plan from base to head.
type comparison struct {
	Options
	base, head *side
	plan       *runtime.Plan
	// restartedBy holds, for a workload, the ConfigMaps and Secrets whose change restarts its pods.
	restartedBy map[object.Ref][]object.Ref
	// dataChangesIn holds the only namespaces in which there can be any.
	dataChangesIn map[string]bool
}

// Compare plans the step from one tree to another, whose files must still be on disk.
func Compare(base, head *compile.Result, options Options) Preview {
	if from, to := base.Set.Cluster.Name, head.Set.Cluster.Name; options.Several || from != to && from != "" && to != "" {
		base, head = withoutClusterLabel(base), withoutClusterLabel(head)
	}
	plan := &runtime.Plan{Changes: []runtime.Change{}, Warnings: []string{}, Bound: map[object.Need]object.Provider{}}
	c := comparison{Options: options, plan: plan, restartedBy: map[object.Ref][]object.Ref{}}
	together(func() { c.base = newSide(base) }, func() { c.head = newSide(head) })
	selected := c.Apps.Objects(head.Set)
	var policy []PolicyChange
	together(c.addRebinds, func() {
		c.dataChangesIn = c.namespacesWithChangedData()
		c.addWrites(selected)
		c.addDeletes(c.Apps.Objects(base.Set))
		policy = c.policyChanges()
	})
	for _, change := range policy {
		plan.Warnings = append(plan.Warnings, change.String())
	}
	c.checkGates(selected)
	var edits map[object.Ref]string
	if options.Several {
		edits = c.editsOf(plan.Changes)
	}
	return Preview{
		Cluster: cmp.Or(head.Set.Cluster.Name, base.Set.Cluster.Name), Against: options.Against,
		Causes: causes(plan, c.base, c.head, c.restartedBy), Policy: policy, Plan: plan, edits: edits,
	}
}

// together runs steps that write nothing which another reads. The panic of one is the caller's.
func together(steps ...func()) {
	if err := parallel.Compute(steps, func(step func()) error { step(); return nil }); err != nil {
		panic(err)
	}
}

func (c comparison) addWrites(selected []*object.Object) {
	for _, o := range selected {
		change := runtime.Change{Ref: o.Ref, App: o.App, Action: runtime.ActionUpdate}
		old := c.base.Object(o.Ref)
		if old == nil {
			change.Action, change.Diff = runtime.ActionCreate, objdiff.Diff(nil, o.Body, o.Random)
			c.plan.Changes = append(c.plan.Changes, change)
			c.plan.Summary.Create++
			continue
		}
		notes := slices.DeleteFunc([]string{lateNote(old, o), c.restartNote(o)}, func(note string) bool { return note == "" })
		change.Diff, change.Note = diff(old, o), strings.Join(notes, "\n")
		if change.Diff == "" && change.Note == "" {
			c.plan.Summary.Unchanged++
			continue
		}
		c.plan.Changes = append(c.plan.Changes, change)
		c.plan.Summary.Update++
	}
}

func (c comparison) addDeletes(selected []*object.Object) {
	for _, o := range slices.Backward(selected) {
		// What is handed to another tree is never pruned.
		if app := c.head.App(o.App); c.head.Object(o.Ref) != nil || app != nil && app.OwnedBy != "" {
			continue
		}
		change := runtime.Change{Ref: o.Ref, App: o.App, Action: runtime.ActionDelete, Diff: objdiff.Diff(o.Body, nil, o.Random)}
		why := retention.For(o)
		if why != "" {
			change.Note = why.Explain() + ", so pruning spares it without --include-retained"
		}
		c.plan.Changes = append(c.plan.Changes, change)
		c.plan.Summary.Delete++
	}
}

func (c comparison) addRebinds() {
	for _, b := range c.base.tree.Set.Bindings {
		c.plan.Bound[b.Need] = b.Provider
	}
	before := rebind.Remaining(rebind.Bindings(c.base.tree.Set), c.head.tree.Set)
	for _, move := range rebind.Check(before, rebind.Bindings(c.head.tree.Set), c.head.tree.Set.Teams...) {
		if c.Apps.Has(move.To.Need.Instance) || c.Apps.Has(move.From.Need.Instance) {
			r := runtime.Rebind{Need: move.To.Need, Message: move.String(), Help: move.Keep}
			old := cmp.Or(transferOf(c.base.tree.Set, move.From.Need), &object.Transfer{})
			if r.Obstacle = move.Obstacle(old.Format, transferOf(c.head.tree.Set, move.To.Need)); r.Obstacle == "" {
				r.Pauses = slices.Compact([]object.Instance{move.From.Need.Instance, move.To.Need.Instance})
			}
			c.plan.Rebinds = append(c.plan.Rebinds, r)
		}
	}
}

func transferOf(set *object.Set, need object.Need) *object.Transfer {
	return set.Bindings[slices.IndexFunc(set.Bindings, func(b object.Binding) bool { return b.Need == need })].Transfer
}

func (c comparison) checkGates(selected []*object.Object) {
	for _, failure := range gate.Check(c.head.tree.Set.Policy.Violations, selected, c.OverrideGates) {
		refusal := runtime.Refusal{Kind: runtime.RefusedGate, Refs: failure.Refs, Reason: failure.Reason(), Flag: failure.Flag()}
		if failure.Verdict.Blocks() {
			c.plan.Refusals = append(c.plan.Refusals, refusal)
		} else {
			c.plan.Warnings = append(c.plan.Warnings, refusal.String())
		}
	}
}

func diff(old, o *object.Object) string {
	if reflect.DeepEqual(old.Body, o.Body) {
		return ""
	}
	return objdiff.Diff(old.Body, o.Body, slices.Concat(old.Random, o.Random))
}

// lateNote names the keys of a Secret whose recipes differ, which no diff shows.
func lateNote(old, o *object.Object) string {
	if len(old.Late)+len(o.Late) == 0 {
		return ""
	}
	var keys []string
	for _, key := range keysOfBoth(old.Late, o.Late) {
		before, after := old.Late[key], o.Late[key]
		switch {
		case reflect.DeepEqual(before, after):
		case before.SecretRef != nil && after.SecretRef != nil:
			keys = append(keys, fmt.Sprintf("%s (%s → %s)", key, secretKey(before.SecretRef), secretKey(after.SecretRef)))
		default:
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return ""
	}
	return "a value that is filled at apply changes, or its encrypted file does: " + prose.Few(keys, 8)
}

func secretKey(k *object.SecretKey) string { return fmt.Sprintf("key %s of %s", k.Key, k.Secret()) }

func keysOfBoth[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}
