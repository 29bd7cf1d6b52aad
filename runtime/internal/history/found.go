package history

// The first entry of a cluster that was applied before podc kept a history. The inventory
// says which objects there are, and each one's managed fields say what was declared of it.

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/internal/kube/stored"
	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/internal/rules/rebind"
	"podc.dev/podc/internal/rules/recipe"
	"podc.dev/podc/internal/rules/restart"
	"podc.dev/podc/internal/rules/retention"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/desired"
	"podc.dev/podc/runtime/internal/fields"
	"podc.dev/podc/runtime/internal/state"
)

// addFound makes an entry of the state that the pass finds, if anything has been applied.
func (r *Recording) addFound(ctx context.Context) error {
	found, err := r.findSet(ctx)
	if err != nil || len(found.Objects) == 0 {
		return err
	}
	set, err := desired.NewSet(found)
	if err != nil {
		return err
	}
	entry := Entry{Time: r.pass.Entry.Time}
	if applied := r.pass.Summary.AppliedAt; !applied.IsZero() {
		entry.Time = applied
	}
	if _, err := r.add(ctx, entry, draftsOf(set, func(object.Instance) bool { return true }), nil); err != nil {
		return err
	}
	r.index.Entries[0].Causes = []Cause{{Kind: causeFound, Message: "found in the cluster"}}
	for _, app := range r.index.Instances() {
		r.index.Tracks[app].Steps[0].Outcome = Applied
		if r.pass.Failed[app] {
			r.index.Tracks[app].Steps[0].Outcome = Failed
		}
	}
	return nil
}

func (r *Recording) findSet(ctx context.Context) (*object.Set, error) {
	declared := r.pass.Set
	found := &object.Set{Cluster: r.Cluster, Policy: declared.Compiled.Policy}
	var unknown []kube.Target
	// changed has every instance that was applied, and says whether the pass declares it otherwise.
	changed := map[object.Instance]bool{}
	for _, ref := range slices.SortedFunc(maps.Keys(r.pass.Records), object.Ref.Compare) {
		record, o := r.pass.Records[ref], declared.Get(ref)
		left := !record.StaleSince.IsZero() || record.Left != state.Departure{}
		switch {
		case record.Fingerprint == "" || left:
		case o != nil && strings.HasPrefix(record.Fingerprint, o.Hash):
			found.Objects = append(found.Objects, o.Object)
			if _, seen := changed[o.App]; !seen {
				changed[o.App] = false
			}
		case !record.Hook:
			unknown, changed[record.App] = append(unknown, kube.Target{Ref: ref, Version: record.Version}), true
		}
	}
	if len(changed) == 0 {
		return found, nil
	}
	observed, err := r.Client.Observe(ctx, unknown)
	if err != nil {
		return nil, err
	}
	recorded := recordedEdges{}
	for _, target := range unknown {
		live, err := observed.Get(target.Ref)
		if err != nil {
			return nil, err
		}
		if kube.Owner(live) == r.Cluster.Name {
			record, successor := r.pass.Records[target.Ref], declared.Get(target.Ref)
			o := foundObject(live, record, successor)
			o.After = recorded.of(record, o.After)
			found.Objects = append(found.Objects, o)
		}
	}
	// The hooks of a chart that has not changed are as the pass has them, whether they have run or not.
	for _, o := range slices.Concat(declared.Objects, declared.Hooks) {
		differs, applied := changed[o.App]
		switch {
		case o.Hook == nil || differs || !applied:
		case declared.Get(o.Ref) != o:
			found.Hooks = append(found.Hooks, o.Object)
		case !strings.HasPrefix(r.pass.Records[o.Ref].Fingerprint, o.Hash):
			found.Objects = append(found.Objects, o.Object)
		}
	}
	found.Objects = inApplyOrder(found.Objects)
	r.findApps(found, changed)
	return found, nil
}

// foundObject rebuilds the declaration of a live object. What does not show on it is taken from its successor, which may be nil.
func foundObject(live map[string]any, record state.Record, successor *desired.Object) *object.Object {
	o := &object.Object{Ref: record.Ref, App: record.App, Wave: record.Wave, Source: object.FromManifest}
	if successor != nil {
		*o = *successor.Object
		o.App = record.App
	}
	o.Stateful = o.Stateful || record.Retained == retention.Stateful
	o.Body = fields.Applied(live)
	for _, at := range [][]string{nil, {"spec", "template"}} {
		// The engine adds these as it writes.
		for _, key := range []string{restart.AnnotationSecrets, restart.AnnotationConfig, "podc.dev/changed", "podc.dev/edited"} {
			delete(data.Map(data.Map(o.Body, at...), "metadata", "annotations"), key)
		}
	}
	if o.Ref.GroupKind() == "Secret" {
		o.Late = foundRecipes(o, record)
	}
	return o
}

// recordedEdges holds the edges that were made of records, so that alike objects share them.
type recordedEdges map[recordedKey][]object.Edge

type recordedKey struct {
	dependencies string
	declared     edges.List
}

// of gives an edge for each of a record's dependencies. One that is still declared is as it is there.
func (known recordedEdges) of(record state.Record, declared []object.Edge) []object.Edge {
	text, _ := json.Marshal([]any{record.After, record.Groups}) // Refs and IDs always encode.
	key := recordedKey{stored.Checksum(text), edges.ListOf(declared)}
	if after, found := known[key]; found {
		return after
	}
	byRef := map[object.Ref]object.Edge{}
	for _, edge := range slices.Backward(declared) {
		byRef[edge.On] = edge
	}
	var after []object.Edge
	for _, on := range slices.Compact(slices.SortedFunc(slices.Values(record.Dependencies(edges.Seen{})), object.Ref.Compare)) {
		after = append(after, cmp.Or(byRef[on], object.Edge{On: on, Why: "recorded", Until: object.UntilWritten}))
	}
	known[key] = slices.Clip(after)
	return known[key]
}

// foundRecipes takes the late keys out of a Secret's body. Generated values stay as they are, and copies follow
// their sources. A key that comes from a SOPS file stays late, with the value that it has for its recipe.
func foundRecipes(o *object.Object, record state.Record) map[string]object.Late {
	values, recipes := data.Map(o.Body, "data"), map[string]object.Late{}
	for _, key := range slices.Collect(maps.Keys(values)) {
		late, isLate := o.Late[key]
		fromFile := slices.ContainsFunc(recipe.Leaves(late), func(leaf object.Late) bool { return leaf.Sops != nil })
		generated := slices.Contains(record.Generated, key)
		switch {
		case generated && !recipe.Generates(late):
			recipes[key] = object.Late{Generate: &object.Generate{Length: 32, Alphabet: "0123456789abcdefghijklmnopqrstuvwxyz"}}
		case fromFile && !generated:
			value, _ := base64.StdEncoding.DecodeString(data.String(values, key))
			recipes[key] = object.Late{Concat: []object.Late{{Text: string(value)}}}
		case isLate && generated == recipe.Generates(late):
			recipes[key] = late
		case !strings.HasPrefix(key, ".podc-"):
			continue
		}
		delete(values, key)
	}
	if len(values) == 0 {
		delete(o.Body, "data")
	}
	if len(recipes) == 0 {
		return nil
	}
	return recipes
}

// findApps gives a found set its instances, and the bindings that the inventory remembers.
func (r *Recording) findApps(found *object.Set, applied map[object.Instance]bool) {
	declared, summary := r.pass.Set.Compiled, r.pass.Summary
	apps := map[object.Instance]object.App{}
	for _, o := range found.Objects {
		if apps[o.App].Namespace == "" {
			apps[o.App] = object.App{Instance: o.App, Name: o.App.Key, Namespace: o.Ref.Namespace}
		}
	}
	hasObjects := map[object.Instance]bool{}
	for _, o := range declared.Objects {
		hasObjects[o.App] = true
	}
	for _, app := range declared.Apps {
		// An instance that has no objects leaves no trace.
		if _, has := applied[app.Instance]; has || !hasObjects[app.Instance] {
			apps[app.Instance] = app
		}
	}
	bindings := map[object.Need]object.Binding{}
	for need, provider := range summary.Bound {
		bindings[need] = object.Binding{Need: need, Provider: provider}
	}
	for _, b := range declared.Bindings {
		if summary.Bound[b.Need] == b.Provider {
			bindings[b.Need] = b
		}
	}
	now := rebind.Bindings(declared)
	for _, was := range summary.Stateful {
		if !slices.Contains(now, was) {
			app := apps[was.Need.Instance]
			app.Instance, app.Name, app.Namespace = was.Need.Instance, was.Name, was.Namespace
			apps[app.Instance], bindings[was.Need] = app, was.Declared()
		}
	}
	delete(apps, object.Instance{})
	found.Apps = slices.SortedFunc(maps.Values(apps), func(a, b object.App) int { return a.Instance.Compare(b.Instance) })
	found.Bindings = slices.SortedFunc(maps.Values(bindings), func(a, b object.Binding) int { return a.Need.Compare(b.Need) })
	found.Links = declared.Links
}
