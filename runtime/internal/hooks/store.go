package hooks

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"podc.dev/podc/internal/kube"
	"podc.dev/podc/internal/kube/stored"
	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/internal/rules/recipe"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/desired"
	"podc.dev/podc/runtime/internal/fields"
	"podc.dev/podc/runtime/internal/state"
)

const (
	storeType   = "podc.dev/hooks"
	storeFormat = "1"
	storeKey    = "hooks"
	// storeWave is below any other, so that a store is the last of its instance to go.
	storeWave = -1 << 20
)

// Stores returns the Secret that holds each release's delete hooks, for the releases that have any.
func Stores(set *object.Set) map[state.ReleaseID]object.Ref {
	stores := map[state.ReleaseID]object.Ref{}
	for _, o := range slices.Concat(set.Objects, set.Hooks) {
		if !o.Hook.On(object.PreDelete, object.PostDelete) {
			continue
		}
		id := IDOf(o)
		if i := slices.IndexFunc(set.Apps, func(app object.App) bool { return app.Instance == id.App }); i >= 0 {
			name := fmt.Sprintf("podc-hooks.%s.%.8s", set.Apps[i].Name, fields.Hash([]string{set.Cluster.Name, id.App.String(), id.Key}))
			stores[id] = object.Ref{Kind: "Secret", Namespace: set.Apps[i].Namespace, Name: name}
		}
	}
	return stores
}

// Store writes a release's delete hooks to the Secret at ref, unless they are there, and records that.
func (r *Release) Store(ctx context.Context, client *kube.Client, inventory *state.Inventory, set *desired.Set, ref object.Ref) error {
	var content []*object.Object
	for _, o := range r.On(object.PreDelete, object.PostDelete) {
		content = append(content, &object.Object{
			Ref: o.Ref, Body: o.Body, App: o.App, Source: o.Source, Release: o.Release, Late: o.Late, Random: o.Random, Hook: o.Hook,
		})
	}
	text, err := json.Marshal(content)
	if err != nil {
		return err
	}
	secret := map[string]any{"apiVersion": "v1", "kind": "Secret", "type": storeType, "metadata": map[string]any{
		"name": ref.Name, "namespace": ref.Namespace,
		"labels":      map[string]any{object.LabelCluster: set.Compiled.Cluster.Name},
		"annotations": map[string]any{object.AnnotationApp: r.ID.App.String(), stored.AnnotationFormat: storeFormat},
	}}
	stored.SetContent(secret, storeKey, stored.Pack(text, ""))

	inventory.Update(ref, func(record *state.Record) {
		*record = state.Record{Version: "v1", App: r.ID.App, Wave: storeWave, After: r.neededToUninstall(set)}
	})
	inventory.UpdateRelease(r.ID, func(release *state.Release) { release.Uninstall = r.uninstall(set, ref) })
	live, err := client.Get(ctx, ref)
	if err != nil || slices.Equal(stored.Content(live, storeKey), stored.Content(secret, storeKey)) {
		return err
	}
	if err := inventory.Save(ctx); err != nil {
		return err
	}
	_, err = client.Apply(ctx, secret, kube.Write{})
	return err
}

func (r *Release) uninstall(set *desired.Set, store object.Ref) *state.Uninstall {
	refs := func(objects []*desired.Object, keep func(*desired.Object) bool) (refs []object.Ref) {
		for _, o := range objects {
			if keep(o) && !o.IsNamespace() {
				refs = append(refs, o.Ref)
			}
		}
		return refs
	}
	return &state.Uninstall{
		Store:      store,
		PreDelete:  refs(r.Hooks, func(o *desired.Object) bool { return o.Hook.On(object.PreDelete) }),
		PostDelete: refs(r.Hooks, func(o *desired.Object) bool { return o.Hook.On(object.PostDelete) }),
		Objects:    refs(r.Objects, func(*desired.Object) bool { return true }),
		Hooks:      refs(r.Hooks, func(o *desired.Object) bool { return set.Get(o.Ref) == o }),
	}
}

// neededToUninstall lists what must outlive the delete hooks: what the release
// waits for in other instances, and the Secrets from which they copy.
func (r *Release) neededToUninstall(set *desired.Set) (refs []object.Ref) {
	seen := edges.Seen{}
	for _, o := range slices.Concat(r.Objects, r.Hooks) {
		refs = append(refs, seen.Fresh(o.Waits.Groups)...)
		for _, edge := range o.Waits.Edges {
			refs = append(refs, edge.On)
		}
	}
	refs = slices.DeleteFunc(refs, func(ref object.Ref) bool { return set.Get(ref) == nil || set.Get(ref).App == r.ID.App })
	for _, o := range r.On(object.PostDelete) {
		for _, value := range o.Late {
			for _, source := range recipe.Sources(value) {
				refs = append(refs, source.Secret())
			}
		}
	}
	slices.SortFunc(refs, object.Ref.Compare)
	return slices.Compact(refs)
}

// Load returns the hooks that a live store holds, in the order in which they run.
func Load(store map[string]any) (hooks []*object.Object, err error) {
	ref := object.RefOf(store)
	if format := kube.Annotation(store, stored.AnnotationFormat); format != storeFormat {
		return nil, fmt.Errorf("%s is in format %q, and this podc reads format %s: upgrade podc", ref, format, storeFormat)
	}
	if err := stored.Unpack(stored.Content(store, storeKey), &hooks); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", ref, err)
	}
	if slices.ContainsFunc(hooks, func(o *object.Object) bool { return o == nil || o.Hook == nil || o.Body == nil }) {
		return nil, fmt.Errorf("%s is damaged: it holds something other than hooks", ref)
	}
	return hooks, nil
}
