package history

// Keeping a set without its secret values, and filling it in from the history again.

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/desired"
)

// Withhold returns a set less all that a shard would not hold. Digests identifies what is left of each instance that has lost a value.
func Withhold(set *desired.Set) (public *object.Set, digests map[object.Instance]string) {
	digests, parted := map[object.Instance]string{}, map[*object.Object]*object.Object{}
	for app, d := range draftsOf(set, func(object.Instance) bool { return true }) {
		for i, o := range d.objects {
			if d.secrets[i] != nil {
				left := *d.items[i].Object
				left.Withheld, left.After = true, o.After
				parted[o.Object], digests[app] = &left, d.digest
			}
		}
	}
	public = new(*set.Compiled)
	public.Objects, public.Hooks = slices.Clone(public.Objects), slices.Clone(public.Hooks)
	for _, objects := range [][]*object.Object{public.Objects, public.Hooks} {
		for i, o := range objects {
			if parted[o] != nil {
				objects[i] = parted[o]
			}
		}
	}
	public.Apps, public.Bindings, public.Releases = slices.Clone(public.Apps), slices.Clone(public.Bindings), slices.Clone(public.Releases)
	for i := range public.Apps {
		public.Apps[i].Options = nil
	}
	for i := range public.Bindings {
		public.Bindings[i].Options = nil
	}
	for i := range public.Releases {
		public.Releases[i].Digest = ""
	}
	// An entry among a provider's consumers has the need's options.
	public.Holdings = slices.Clone(public.Holdings)
	for i, h := range public.Holdings {
		public.Holdings[i].Served = slices.Clone(h.Served)
		for j := range h.Served {
			public.Holdings[i].Served[j].Entry = ""
		}
	}
	return public, digests
}

// Overlay returns a set in which some instances are as their present steps say. Those of them that
// have no such step, or whose secret values cannot be had, stay as the set has them, and are listed.
func (s Store) Overlay(ctx context.Context, x Index, set *object.Set, apps []object.Instance) (*object.Set, []object.Instance, error) {
	steps := map[object.Instance]Step{}
	for _, app := range apps {
		if step := x.Tracks[app].Present(); step.Exists() {
			steps[app] = step
		}
	}
	assembly, err := s.Assemble(ctx, x, steps)
	if err != nil {
		return nil, nil, err
	}
	past := assembly.Set
	for _, o := range slices.Concat(past.Objects, past.Hooks) {
		if assembly.Masked[o.Ref] != nil {
			delete(steps, o.App)
		}
	}
	swapped := func(app object.Instance) bool { return steps[app].Exists() }
	if err := s.Rebase(ctx, past, swapped); err != nil {
		return nil, nil, err
	}

	next, owners := *set, map[object.Ref]object.Instance{}
	for _, o := range slices.Concat(past.Objects, set.Objects) {
		owners[o.Ref] = o.App
	}
	next.Objects = inApplyOrder(swapObjects(set.Objects, past.Objects, swapped))
	next.Hooks = swap(set.Hooks, past.Hooks, func(o *object.Object) bool { return swapped(o.App) })
	next.Apps = swap(set.Apps, past.Apps, func(a object.App) bool { return swapped(a.Instance) })
	next.Bindings = swap(set.Bindings, past.Bindings, func(b object.Binding) bool { return swapped(b.Need.Instance) })
	next.Releases = swap(set.Releases, past.Releases, func(r object.Release) bool { return swapped(r.App) })
	next.Links = swap(set.Links, past.Links, func(l object.Link) bool { return swapped(owners[l.From]) })
	slices.SortStableFunc(next.Apps, func(a, b object.App) int { return a.Instance.Compare(b.Instance) })
	slices.SortStableFunc(next.Bindings, func(a, b object.Binding) int { return a.Need.Instance.Compare(b.Need.Instance) })
	slices.SortStableFunc(next.Releases, func(a, b object.Release) int { return a.App.Compare(b.App) })
	return &next, slices.DeleteFunc(slices.Clone(apps), swapped), nil
}

// swap takes the chosen items from the past, and the others from the present.
func swap[T any](present, past []T, chosen func(T) bool) []T {
	others := slices.DeleteFunc(slices.Clone(present), chosen)
	return append(others, slices.DeleteFunc(slices.Clone(past), func(item T) bool { return !chosen(item) })...)
}

// swapObjects is swap, in which what others have or share stays theirs.
func swapObjects(present, past []*object.Object, swapped func(object.Instance) bool) (objects []*object.Object) {
	earlier := map[object.Ref]*object.Object{}
	for _, o := range past {
		if swapped(o.App) {
			earlier[o.Ref] = o
		}
	}
	merged := map[[2]edges.List][]object.Edge{}
	for _, o := range present {
		old := earlier[o.Ref]
		delete(earlier, o.Ref)
		switch {
		case !swapped(o.App) || o.Source == object.Implied || old == nil && isShared(o):
			objects = append(objects, o)
		case old != nil:
			kept := *old
			// The past was put together without the other instances, and so lacks the edges to them.
			lists := [2]edges.List{edges.ListOf(old.After), edges.ListOf(o.After)}
			if merged[lists] == nil {
				merged[lists] = slices.Clip(slices.Concat(old.After, slices.DeleteFunc(slices.Clone(o.After), sets.New(old.After...).Has)))
			}
			kept.After = merged[lists]
			if isShared(o) {
				kept.App, kept.SharedWith = o.App, o.SharedWith
			}
			objects = append(objects, &kept)
		}
	}
	for _, o := range past {
		if earlier[o.Ref] != nil {
			objects = append(objects, o)
		}
	}
	return objects
}
