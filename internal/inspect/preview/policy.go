package preview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/base/prose"
	"podc.dev/podc/internal/rules/retention"
	"podc.dev/podc/object"
)

// PolicyChange is an edit that alters no object, and yet changes what an apply may do, or in which order.
type PolicyChange struct {
	// Subject is the field, instance, need or object that changes. Message reads on from it.
	Subject string `json:"subject"`
	Message string `json:"message"`
}

func (c PolicyChange) String() string { return c.Subject + " " + c.Message }

// policyDiff collects the policy changes of a comparison.
type policyDiff struct {
	comparison
	// successors holds the head's instance for each of the base's that lives on, perhaps under another key.
	successors map[object.Instance]object.Instance
	// changes may weaken a guard, and additions cannot. A list that is cut short loses the additions first.
	changes, additions []PolicyChange
}

func (c comparison) policyChanges() []PolicyChange {
	base, head := c.base.tree.Set, c.head.tree.Set
	// A tree that is absent has no policy, and its objects say it all.
	if base.Cluster.Name == "" || head.Cluster.Name == "" {
		return nil
	}
	d := &policyDiff{comparison: c, successors: c.findSuccessors()}
	d.settings(base, head)
	d.gates(base.Policy.Gates, head.Policy.Gates)
	d.stages(base.Policy.Stages, head.Policy.Stages)
	d.receivers(base.Receivers, head.Receivers)
	d.retention()
	changed := map[object.Instance]bool{}
	for _, change := range c.plan.Changes {
		changed[change.App] = true
	}
	for _, old := range base.Apps {
		app := c.head.App(d.successors[old.Instance])
		switch {
		case app == nil || !c.Apps.Has(app.Instance):
		case old.OwnedBy == app.OwnedBy:
			d.dependsOn(&old, app)
			d.needs(&old, app, changed[app.Instance])
		case app.OwnedBy == "":
			d.change(app.Instance.String(), "passes from %s to this tree, so apply needs --adopt-from %[1]s", old.OwnedBy)
		default:
			d.change(app.Instance.String(), "passes from %s to %s, and keeps its objects", cmp.Or(old.OwnedBy, "this tree"), app.OwnedBy)
		}
	}
	d.stageMembers(base.Policy.Stages, head.Policy.Stages)
	return append(d.changes, d.additions...)
}

// findSuccessors takes a new instance with the name and namespace of a removed one for the same app.
func (c comparison) findSuccessors() map[object.Instance]object.Instance {
	added := map[[2]string]object.Instance{}
	for _, app := range c.head.tree.Set.Apps {
		if c.base.App(app.Instance) == nil {
			added[[2]string{app.Namespace, app.Name}] = app.Instance
		}
	}
	successors := map[object.Instance]object.Instance{}
	for _, old := range c.base.tree.Set.Apps {
		if c.head.App(old.Instance) != nil {
			successors[old.Instance] = old.Instance
		} else if renamed, ok := added[[2]string{old.Namespace, old.Name}]; ok {
			successors[old.Instance] = renamed
		}
	}
	return successors
}

func (d *policyDiff) change(subject, format string, args ...any) {
	d.changes = append(d.changes, PolicyChange{subject, fmt.Sprintf(format, args...)})
}

func (d *policyDiff) addition(subject, format string, args ...any) {
	d.additions = append(d.additions, PolicyChange{subject, fmt.Sprintf(format, args...)})
}

func compareField[T comparable](d *policyDiff, field string, from, to T) {
	if from != to {
		d.change(field, "changes from %q to %q", fmt.Sprint(from), fmt.Sprint(to))
	}
}

func (d *policyDiff) settings(base, head *object.Set) {
	if base.Cluster.Name != head.Cluster.Name {
		d.change("cluster.name", "changes to %s: if both are one cluster, apply needs --adopt-from %s", head.Cluster.Name, base.Cluster.Name)
	}
	compareField(d, "cluster.context", base.Cluster.Context, head.Cluster.Context)
	compareField(d, "cluster.stateNamespace", base.Cluster.StateNamespace, head.Cluster.StateNamespace)
	compareField(d, "cluster.kubernetes", base.Cluster.Kubernetes, head.Cluster.Kubernetes)
	compareField(d, "cluster.prune.mode", base.Policy.Prune.Mode, head.Policy.Prune.Mode)
	compareField(d, "cluster.prune.grace", base.Policy.Prune.Grace, head.Policy.Prune.Grace)
	compareField(d, "cluster.prune.floor", base.Policy.Prune.Floor, head.Policy.Prune.Floor)
	compareField(d, "cluster.prune.allowEmpty", base.Policy.Prune.AllowEmpty, head.Policy.Prune.AllowEmpty)
	compareField(d, "autonomy.level", base.Policy.Autonomy, head.Policy.Autonomy)
	compareField(d, "cluster.history.keep", cmp.Or(base.Policy.Keep, object.DefaultKeep), cmp.Or(head.Policy.Keep, object.DefaultKeep))
	compareField(d, "rollout.retries", base.Policy.Retries, head.Policy.Retries)
	compareField(d, "rollout.onFailure", cmp.Or(base.Policy.OnFailure, "stop"), cmp.Or(head.Policy.OnFailure, "stop"))
}

func byName[T any](items []T, name func(T) string) map[string]T {
	named := make(map[string]T, len(items))
	for _, item := range items {
		named[name(item)] = item
	}
	return named
}

func (d *policyDiff) gates(base, head []object.Gate) {
	name := func(g object.Gate) string { return g.Name }
	before, after := byName(base, name), byName(head, name)
	for _, name := range keysOfBoth(before, after) {
		old, had := before[name]
		now, has := after[name]
		field := "gates" + dotted.Join(name)
		switch {
		case !has:
			d.change(field, "is removed: it was %s, and required %s", old.Level, prose.OneLine(old.Require))
		case !had:
			d.addition(field, "is new: it is %s, and requires %s", now.Level, prose.OneLine(now.Require))
		default:
			compareField(d, field+".level", old.Level, now.Level)
			compareField(d, field+".match.kind", old.Kind, now.Kind)
			compareField(d, field+".match.namespace", old.Namespace, now.Namespace)
			compareField(d, field+".require", old.Require, now.Require)
		}
	}
}

func (d *policyDiff) stages(base, head []object.Stage) {
	name := func(s object.Stage) string { return s.Name }
	before, after := byName(base, name), byName(head, name)
	var oldOrder, order []string
	for _, old := range base {
		field := "rollout.stages" + dotted.Join(old.Name)
		stage, has := after[old.Name]
		if !has {
			d.change(field, "is removed%s", stageGuards(old))
			continue
		}
		oldOrder = append(oldOrder, old.Name)
		compareField(d, field+".approval", old.Approval, stage.Approval)
		compareField(d, field+".soak", old.Soak, stage.Soak)
	}
	for _, stage := range head {
		if _, had := before[stage.Name]; had {
			order = append(order, stage.Name)
		} else {
			d.addition("rollout.stages"+dotted.Join(stage.Name), "is new%s", stageGuards(stage))
		}
	}
	if !slices.Equal(oldOrder, order) {
		d.change("rollout.stages", "changes its order from %s to %s", prose.Join(oldOrder, "then"), prose.Join(order, "then"))
	}
}

func stageGuards(stage object.Stage) string {
	var guards []string
	if stage.Approval {
		guards = append(guards, "an approval")
	}
	if stage.Soak > 0 {
		guards = append(guards, fmt.Sprintf("a soak of %s", stage.Soak))
	}
	if guards == nil {
		return ""
	}
	return ", with " + prose.Join(guards, "and")
}

// stageMembers reports the instances that are in both trees, and not in the same stage.
func (d *policyDiff) stageMembers(base, head []object.Stage) {
	before, after := stageOf(base), stageOf(head)
	for _, old := range d.base.tree.Set.Apps {
		app, lives := d.successors[old.Instance]
		from, to := before[old.Instance], after[app]
		switch {
		case !lives || from == to || !d.Apps.Has(app):
		case from == "":
			d.change(app.String(), "joins the stage %s", to)
		case to == "":
			d.change(app.String(), "leaves the stage %s, and is in none", from)
		default:
			d.change(app.String(), "moves from the stage %s to %s", from, to)
		}
	}
}

func stageOf(stages []object.Stage) map[object.Instance]string {
	names := map[object.Instance]string{}
	for _, stage := range stages {
		for _, instance := range stage.Instances {
			names[instance] = stage.Name
		}
	}
	return names
}

// retention reports the objects of both trees that pruning spares in only one.
func (d *policyDiff) retention() {
	for _, o := range d.head.tree.Set.Objects {
		old := d.base.Object(o.Ref)
		if old == nil || !d.Apps.Has(o.App) || retention.Alike(old, o) {
			continue
		}
		before, after := retention.For(old), retention.For(o)
		if before != "" && after == "" {
			d.change(o.Ref.String(), "is no longer retained, so pruning may delete it; in the base, %s", before.Explain())
		} else if before == "" && after != "" {
			d.addition(o.Ref.String(), "is now retained: %s", after.Explain())
		}
	}
}

func (d *policyDiff) dependsOn(old, app *object.App) {
	field, gained := app.Instance.String()+".dependsOn", map[object.Instance]bool{}
	for _, other := range app.DependsOn {
		gained[other] = true
	}
	var lost []object.Instance
	for _, other := range old.DependsOn {
		if gained[other] || gained[d.successors[other]] {
			delete(gained, other)
			delete(gained, d.successors[other])
		} else {
			lost = append(lost, other)
		}
	}
	if lost != nil {
		d.change(field, "loses %s", prose.Few(lost, 8))
	}
	if len(gained) > 0 {
		d.addition(field, "gains %s", prose.Few(slices.SortedFunc(maps.Keys(gained), object.Instance.Compare), 8))
	}
}

// needs reports what an app's needs mean for waiting and pruning. Where objects
// change as well, a need that comes, goes or has another provider is among the causes.
func (d *policyDiff) needs(old, app *object.App, objectsChange bool) {
	for _, before := range d.base.NeedsOf(old.Instance) {
		need := object.Need{Instance: app.Instance, Path: before.Need.Path}
		after := d.head.Binding(need)
		if after == nil {
			if !objectsChange {
				d.change(need.String(), "is removed")
			}
			continue
		}
		d.flag(need, "stateful", before.Stateful, after.Stateful, "so podc no longer guards its data")
		d.flag(need, "blocking", before.Blocking, after.Blocking, "so the app no longer waits for it")
		if before.Provider != after.Provider && !objectsChange {
			d.change(need.String(), "changes its provider from %s to %s", before.Provider, after.Provider)
		}
	}
	for _, after := range d.head.NeedsOf(app.Instance) {
		if !objectsChange && d.base.Binding(object.Need{Instance: old.Instance, Path: after.Need.Path}) == nil {
			d.addition(after.Need.String(), "is new")
		}
	}
}

func (d *policyDiff) flag(need object.Need, name string, before, after bool, consequence string) {
	if before && !after {
		d.change(need.String(), "is no longer %s, %s", name, consequence)
	} else if after && !before {
		d.addition(need.String(), "is now %s", name)
	}
}
