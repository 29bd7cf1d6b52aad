package runtime

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"podc.dev/podc/internal/base/prose"
	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/internal/rules/selection"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/history"
)

// Rollback is a way back: a set to plan and apply like any other, with the options that Options gives.
type Rollback struct {
	// Set is the present state, with instances as they were. Its policy is the present one.
	// An instance whose secret values cannot be had is frozen.
	Set *object.Set `json:"-"`
	// To is the entry that it returns to. Where instances return to different ones, it is the latest of these.
	To int `json:"to"`
	// Apps are the instances that it is narrowed to, if it is.
	Apps []object.Instance `json:"apps,omitempty"`
	// Entries gives the entry that each instance returns to.
	Entries map[object.Instance]int `json:"-"`
	// Notes say what it does not undo.
	Notes []string `json:"notes,omitempty"`

	target    history.Entry
	returning []object.Instance
}

// Options makes a pass's options those of the rollback. Its entry has the commit that it returns to.
func (r *Rollback) Options(options Options) Options {
	origin := originOf(r.target)
	origin.By, origin.Lacks, origin.RolledBackTo = options.Origin.By, Commit{}, r.To
	options.Apps, options.Rollback, options.Saved, options.Commit, options.Origin = r.Apps, true, nil, r.target.Commit.Hash, origin
	options.returning = r.returning
	return options
}

// Rollback returns the way back to an entry, for some instances and those nested in them, or else for all. With 0 for
// the entry, it is to the last state before the present one that was ready, or applied without waiting.
func (h *History) Rollback(ctx context.Context, to int, apps ...object.Instance) (*Rollback, error) {
	if err := h.Check(apps...); err != nil {
		return nil, err
	}
	if to != 0 {
		if err := h.CheckEntry(to); err != nil {
			return nil, err
		}
	}
	const noneGood = "%s has no earlier state that was healthy: pick an entry of `podc history` with --to"
	if to == 0 && len(apps) == 0 {
		var found bool
		if to, found = h.index.LastGood(); !found {
			return nil, fmt.Errorf(noneGood, "the cluster")
		}
	}
	var notes []string
	targets := map[object.Instance]history.Step{}
	all, selected, families := h.index.Instances(), selection.Apps(apps).Index(), map[object.Instance][]object.Instance{}
	for _, app := range all {
		named := outermost(selected, app)
		families[named] = append(families[named], app)
	}
	for _, app := range all {
		named := outermost(selected, app)
		if len(apps) > 0 && named == (object.Instance{}) {
			continue
		}
		step, found := h.index.Tracks[app].At(to), true
		if to == 0 {
			step, found = h.index.LastGoodWithin(app, named, families[named])
		}
		switch {
		case !found:
			return nil, fmt.Errorf(noneGood, app)
		case step.Outcome == history.Forgotten:
			return nil, fmt.Errorf("%s no longer keeps what it was at entry %d: pick a later entry, or other instances with --app", app, to)
		case !step.Exists() && len(apps) > 0 && app != named:
			if h.index.Tracks[app].Present().Exists() {
				notes = append(notes, fmt.Sprintf("%s came later, and stays: `podc delete` removes it", app))
			}
			continue
		case !step.Exists() && len(apps) > 0:
			return nil, fmt.Errorf("%s was not declared at entry %d: `podc delete` removes an instance", app, to)
		}
		targets[app] = step
	}
	if len(apps) > 0 {
		apps = slices.SortedFunc(maps.Keys(targets), object.Instance.Compare)
	}
	rollback, err := h.rollBack(ctx, to, targets, apps)
	if err == nil {
		rollback.Notes = append(rollback.Notes, notes...)
	}
	return rollback, err
}

// outermost finds the outermost of the selected instances that another is, or is nested in.
func outermost(selected func(object.Instance) bool, app object.Instance) (found object.Instance) {
	for ; app != (object.Instance{}); app = app.Outer() {
		if selected(app) {
			found = app
		}
	}
	return found
}

// Undo returns the way back for instances that have failed: each returns to its last healthy entry, and so do those
// that changed with it and depend on it, or are parts of one instance with it.
// It is nil if none has failed in a change, or has such an entry.
func (h *History) Undo(ctx context.Context, set *object.Set, failed ...object.Instance) (*Rollback, error) {
	targets, users := map[object.Instance]history.Step{}, usersOf(set)
	families := map[object.Instance][]object.Instance{}
	for _, app := range set.Apps {
		families[app.Instance.Root()] = append(families[app.Instance.Root()], app.Instance)
	}
	queue := slices.DeleteFunc(slices.Clone(failed), func(app object.Instance) bool { return h.index.Tracks[app].Present().Good() })
	for ; len(queue) > 0; queue = queue[1:] {
		app, track := queue[0], h.index.Tracks[queue[0]]
		step, found := track.LastGood()
		if _, done := targets[app]; done || !found || step.Same(track.Present()) {
			continue
		}
		targets[app] = step
		for _, user := range slices.Concat(users[app], families[app.Root()]) {
			if h.index.Tracks[user].Present().Entry == track.Present().Entry {
				queue = append(queue, user)
			}
		}
	}
	if len(targets) == 0 {
		return nil, nil
	}
	return h.rollBack(ctx, 0, targets, slices.SortedFunc(maps.Keys(targets), object.Instance.Compare))
}

// usersOf lists, for each instance, those that depend on it, are served by it, or wait for its objects.
func usersOf(set *object.Set) map[object.Instance][]object.Instance {
	users, owners := map[object.Instance][]object.Instance{}, map[object.Ref]*object.Object{}
	for _, app := range set.Apps {
		for _, on := range app.DependsOn {
			users[on] = append(users[on], app.Instance)
		}
	}
	for _, b := range set.Bindings {
		users[b.Provider.Instance] = append(users[b.Provider.Instance], b.Need.Instance)
	}
	awaited := edges.PerList(func(after []object.Edge) map[object.Instance]bool {
		apps := map[object.Instance]bool{}
		for _, edge := range after {
			if on := owners[edge.On]; on != nil && on.Source != object.Implied {
				apps[on.App] = true
			}
		}
		return apps
	})
	for _, o := range set.Objects {
		owners[o.Ref] = o
		for app := range awaited(o.After) {
			if app != o.App {
				users[app] = append(users[app], o.App)
			}
		}
	}
	return users
}

func (h *History) rollBack(ctx context.Context, to int, targets map[object.Instance]history.Step, apps selection.Apps) (*Rollback, error) {
	steps, moved := h.index.At(h.Latest()), map[object.Instance]history.Step{}
	for app, target := range targets {
		to = max(to, target.Entry)
		if !target.Same(steps[app]) {
			steps[app], moved[app] = target, target
		}
	}
	assembly, err := h.store.Assemble(ctx, h.index, steps)
	if err != nil {
		return nil, err
	}
	r := &Rollback{Set: assembly.Set, To: to, Apps: apps, Entries: map[object.Instance]int{}}
	for app, target := range targets {
		r.Entries[app] = target.Entry
		if target.Good() && h.index.Tracks[app].Present().Exists() {
			r.returning = append(r.returning, app)
		}
	}
	r.target, _ = h.index.Entry(to)
	rotated, err := h.store.Rotated(ctx, r.Set, func(app object.Instance) bool { return moved[app].Exists() })
	if err != nil {
		return nil, err
	}
	masked := map[object.Ref]error{}
	maps.Copy(masked, assembly.Masked)
	for _, ref := range rotated {
		masked[ref] = history.ErrRotated
	}
	if err := r.leaveMasked(masked); err != nil {
		return nil, err
	}
	if err := h.store.Rebase(ctx, r.Set, apps.Index()); err != nil {
		return nil, err
	}
	if err := r.keepVolumeSizes(ctx, h.store.Client, func(app object.Instance) bool { return moved[app].Exists() }); err != nil {
		return nil, err
	}
	jobs, err := h.store.JobsSince(ctx, h.index, moved)
	for _, app := range slices.SortedFunc(maps.Keys(jobs), object.Instance.Compare) {
		r.Notes = append(r.Notes, fmt.Sprintf("%s has run %s since entry %d: data is not rolled back, so a migration stays as it is",
			app, prose.Few(jobs[app], 3), targets[app].Entry))
	}
	return r, err
}

// leaveMasked freezes the instances whose secret values cannot be had. For one that was asked for by name, that is an error.
func (r *Rollback) leaveMasked(masked map[object.Ref]error) error {
	selected, frozen := selection.Apps(r.Apps).Index(), map[object.Instance]bool{}
	var freezing []object.Frozen
	for _, o := range slices.Concat(r.Set.Objects, r.Set.Hooks) {
		cause := masked[o.Ref]
		if cause == nil || !selected(o.App) {
			continue
		}
		reason := fmt.Sprintf("the secret values of %s cannot be read: %v", o.Ref, cause)
		if errors.Is(cause, history.ErrGone) {
			reason = fmt.Sprintf("the secret values that %s had are gone (%v): apply a tree that has them", o.Ref, cause)
		}
		if errors.Is(cause, history.ErrRotated) {
			reason = fmt.Sprintf("random values in %s have been rotated, and the old ones would come back: apply the earlier tree instead", o.Ref)
		}
		if len(r.Apps) > 0 {
			return fmt.Errorf("%s cannot be rolled back, since %s", o.App, reason)
		}
		frozen[o.App], freezing = true, append(freezing, object.Frozen{App: o.App, Cause: object.FrozenBroken, Reason: reason})
	}
	if freezing != nil {
		r.Set = r.Set.Freeze(freezing...)
	}
	left := func(o *object.Object) bool { return frozen[o.App] && o.Source != object.Implied }
	r.Set.Objects, r.Set.Hooks = slices.DeleteFunc(r.Set.Objects, left), slices.DeleteFunc(r.Set.Hooks, left)
	return nil
}
