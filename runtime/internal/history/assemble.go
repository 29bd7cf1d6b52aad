package history

// Putting a set together from one version of each instance.

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/internal/kube/stored"
	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/state"
)

// ErrGone says that secret values are no longer anywhere.
var ErrGone = errors.New("they went with their namespace, or were changed before podc had a copy")

// Assembly is a set of the past.
type Assembly struct {
	Set *object.Set
	// Masked holds the objects that have placeholders for their secret values, and why.
	Masked map[object.Ref]error
}

// Assemble returns the set in which each instance is as its step says.
func (s Store) Assemble(ctx context.Context, x Index, steps map[object.Instance]Step) (*Assembly, error) {
	r := &reader{Store: s}
	versions, err := r.versions(ctx, x, steps)
	if err != nil {
		return nil, err
	}
	set := &object.Set{Cluster: s.Cluster, Policy: object.DefaultPolicy(), Apps: []object.App{}, Bindings: []object.Binding{}}
	apps := slices.SortedFunc(maps.Keys(versions), object.Instance.Compare)
	for _, app := range apps {
		addAbout(set, versions[app].about)
	}
	items := chooseItems(apps, versions, steps)
	_, present := names(Index{Tracks: presentOf(x)})
	inventory := sync.OnceValues(func() (*state.Inventory, error) { return state.Load(ctx, s.Client, s.Cluster) })

	var mu sync.Mutex
	assembly := &Assembly{Set: set, Masked: map[object.Ref]error{}}
	err = parallel.Each(workers, items, func(it *item) error {
		if it.Seal == "" {
			return nil
		}
		secret, err := r.open(ctx, *it, present[it.Seal], inventory)
		if err == nil {
			it.Object = it.unsealed(secret)
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		it.Object, assembly.Masked[it.Object.Ref] = it.masked(), err
		if errors.Is(err, ErrGone) || kube.Denied(err) {
			return nil
		}
		return err
	})
	joiner := edges.Joiner{}
	for _, it := range items {
		it.Object.After = joiner.Join(edges.Waits{Edges: it.Object.After, Groups: it.Groups})
		switch o := it.Object; {
		case o.Record != nil && errors.Is(assembly.Masked[o.Ref], ErrGone):
			// A release can do without: its next render makes the record anew.
			delete(assembly.Masked, o.Ref)
		case it.Aside:
			set.Hooks = append(set.Hooks, o)
		default:
			set.Objects = append(set.Objects, o)
			readRecord(set, o)
		}
	}
	set.Objects = inApplyOrder(set.Objects)
	return assembly, err
}

func presentOf(x Index) map[object.Instance]Track {
	tracks := map[object.Instance]Track{}
	for app, track := range x.Tracks {
		tracks[app] = Track{Steps: []Step{track.Present()}}
	}
	return tracks
}

func addAbout(set *object.Set, a about) {
	if a.Policy != nil {
		set.Cluster.Kubernetes, set.Policy = a.Kubernetes, *a.Policy
	}
	if a.App != nil {
		set.Apps = append(set.Apps, *a.App)
	}
	set.Bindings, set.Releases = append(set.Bindings, a.Bindings...), append(set.Releases, a.Releases...)
	set.Links, set.Policy.Violations = append(set.Links, a.Links...), append(set.Policy.Violations, a.Violations...)
}

// chooseItems takes, of an object that several versions have, the latest.
func chooseItems(apps []object.Instance, versions map[object.Instance]version, steps map[object.Instance]Step) (items []*item) {
	latest, holders := map[object.Ref]object.Instance{}, map[object.Ref][]object.Instance{}
	for _, app := range apps {
		for _, it := range versions[app].items {
			ref := it.Object.Ref
			if other, taken := latest[ref]; !taken || steps[app].Entry > steps[other].Entry {
				latest[ref] = app
			}
			holders[ref] = append(holders[ref], app)
		}
	}
	for _, app := range apps {
		for _, it := range versions[app].items {
			o := it.Object
			if !it.Aside && latest[o.Ref] != app {
				continue
			}
			if isShared(o) {
				share(o, holders[o.Ref])
			}
			items = append(items, &it)
		}
	}
	return items
}

// share counts an object to one of the instances that have it.
func share(o *object.Object, holders []object.Instance) {
	if !slices.Contains(holders, o.App) {
		o.App = holders[0]
		if kube.Annotation(o.Body, object.AnnotationApp) != "" {
			data.Ensure(o.Body, "metadata", "annotations")[object.AnnotationApp] = o.App.String()
		}
	}
	if o.Source != object.Implied {
		o.SharedWith = slices.DeleteFunc(slices.Clone(holders), func(app object.Instance) bool { return app == o.App })
	}
}

// open reads an item's secret values: from their vault, or else, if they are the present ones, from the live object.
func (r *reader) open(ctx context.Context, it item, present bool, inventory func() (*state.Inventory, error)) (sealed, error) {
	v, err := r.vaultOf(ctx, it.Seal.namespace())
	if err != nil {
		return sealed{}, err
	}
	if secret, ok := v.Seals[it.Seal]; ok {
		return secret, nil
	}
	if !present || !it.readableLive() {
		return sealed{}, ErrGone
	}
	live, err := r.Client.GetVersion(ctx, it.Object.Ref, kube.VersionOf(it.Object.Body))
	if err != nil {
		return sealed{}, err
	}
	records, err := inventory()
	if err != nil {
		return sealed{}, err
	}
	record, _ := records.Get(it.Object.Ref)
	if secret, ok := it.fromLive(live, r.Cluster, record.Fingerprint); ok {
		return secret, nil
	}
	return sealed{}, ErrGone
}

// readRecord gives a release its digest back, if the object is the record that has it.
func readRecord(set *object.Set, o *object.Object) {
	if o.Record == nil {
		return
	}
	var record struct {
		Digest string `json:"digest"`
	}
	release := set.ReleaseOf(o)
	if release != nil && stored.Unpack(stored.Content(o.Body, object.RecordKey), &record) == nil {
		release.Digest = cmp.Or(record.Digest, release.Digest)
	}
}

// inApplyOrder sorts objects by wave, each after all that it waits for. Versions of different
// times may wait for what is not there, or for each other: such edges are left out.
func inApplyOrder(objects []*object.Object) []*object.Object {
	objects = slices.SortedStableFunc(slices.Values(objects), func(a, b *object.Object) int { return cmp.Compare(a.Wave, b.Wave) })
	unvisited, placed := make(map[object.Ref]*object.Object, len(objects)), map[object.Ref]bool{}
	for _, o := range objects {
		unvisited[o.Ref] = o
	}
	ordered := make([]*object.Object, 0, len(objects))
	// settled holds, for a list of edges that objects may share, what is left of it for good.
	settled, present := map[edges.List][]object.Edge{}, maps.Clone(unvisited)
	var visit func(ref object.Ref)
	visit = func(ref object.Ref) {
		if unvisited[ref] == nil {
			return
		}
		o := *unvisited[ref]
		delete(unvisited, ref)
		list := edges.ListOf(o.After)
		after, final := settled[list]
		if !final {
			for _, edge := range o.After {
				visit(edge.On)
			}
			after = o.After
			if unplaced := func(edge object.Edge) bool { return !placed[edge.On] }; slices.ContainsFunc(after, unplaced) {
				after = slices.Clip(slices.DeleteFunc(slices.Clone(after), unplaced))
			}
			// An edge that closes a cycle here may close none for the next object.
			if !slices.ContainsFunc(o.After, func(edge object.Edge) bool { return !placed[edge.On] && present[edge.On] != nil }) {
				settled[list] = after
			}
		}
		o.After = after
		ordered, placed[ref] = append(ordered, &o), true
	}
	for _, o := range objects {
		visit(o.Ref)
	}
	return ordered
}
