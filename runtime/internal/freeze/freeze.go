// Package freeze works out what stays as it was for the sake of a set's frozen instances.
//
// A set may lack a frozen instance's objects, so the inventory says what that instance has put out.
//
// Invariants:
//   - No record of a frozen instance is ever a prune candidate.
//   - An instance is frozen only if the set says so, if it needs the output of one that is, or if it would change what it serves to one.
package freeze

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/desired"
	"podc.dev/podc/runtime/internal/state"
)

// Frozen holds the frozen instances of one set. The zero value has none.
type Frozen struct {
	apps      map[object.Instance]object.Frozen
	inventory *state.Inventory
	// wanted holds the Namespaces and CRDs that the other instances share, and the objects that a provider reads.
	wanted map[object.Ref]bool
	// confined holds the instances of teams that are left out. They can take the place of nothing that is not frozen.
	confined map[object.Instance]bool
}

// Of adds to a set's frozen instances those that need their output. If the work is staged, later stages do.
// One whose restore is unfinished is frozen too, unless that restore is now starting it.
func Of(set *object.Set, inventory *state.Inventory, staged bool, starting ...object.Instance) Frozen {
	queue := slices.Concat(restoring(set, inventory, starting), set.Frozen, leftOut(set, inventory))
	if len(queue) == 0 {
		return Frozen{}
	}
	f := Frozen{apps: map[object.Instance]object.Frozen{}, inventory: inventory, wanted: map[object.Ref]bool{}}
	f.confined = confinedOf(set)
	users, entries := usersOf(set, inventory, staged), entriesOf(set, inventory)
	for ; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		if f.Has(next.App) {
			continue
		}
		f.apps[next.App] = next
		for _, provider := range entries.changedAt(next.App) {
			reason := fmt.Sprintf("it would change what it serves to %s, which stays as it was", next.App)
			queue = append(queue, object.Frozen{App: provider, Cause: next.Cause, Reason: reason, By: next.App})
		}
		waitsForConsumer := slices.Contains(entries.changedAt(next.By), next.App)
		for _, u := range users[next.App] {
			if waitsForConsumer && u.how == needs && entries.servedAsBefore(u.app, next.App) {
				continue
			}
			reason := fmt.Sprintf("it %s %s, which stays as it was", u.how, next.App)
			queue = append(queue, object.Frozen{App: u.app, Cause: next.Cause, Reason: reason, By: next.App})
		}
	}
	for _, o := range set.Objects {
		read := o.ReadBy != object.Instance{} && !f.Has(o.ReadBy)
		if !f.Has(o.App) || read {
			f.wanted[object.Ref{Kind: "Namespace", Name: o.Ref.Namespace}] = true
		}
		if read || slices.ContainsFunc(o.SharedWith, func(app object.Instance) bool { return !f.Has(app) }) {
			f.wanted[o.Ref] = true
		}
	}
	return f
}

// Get says why an instance is frozen, if it is.
func (f Frozen) Get(app object.Instance) (object.Frozen, bool) {
	frozen, ok := f.apps[app]
	return frozen, ok
}

// Has reports whether an instance is frozen.
func (f Frozen) Has(app object.Instance) bool {
	_, ok := f.apps[app]
	return ok
}

// List returns the frozen instances, by address.
func (f Frozen) List() []object.Frozen {
	return slices.SortedFunc(maps.Values(f.apps), func(a, b object.Frozen) int { return a.App.Compare(b.App) })
}

// Keeps reports whether a pass must leave an object of the set out.
func (f Frozen) Keeps(set *desired.Set, o *desired.Object) bool {
	if len(f.apps) == 0 {
		return false
	}
	record, recorded := f.inventory.Get(o.Ref)
	frozen, ok := f.apps[o.App]
	switch {
	case !ok:
		// A Namespace or a CRD is counted to another instance while the set lacks its own one's objects.
		return f.Has(record.App)
	case !recorded:
		return !f.wanted[o.Ref]
	case frozen.Cause != object.FrozenHeld && frozen.By == object.Instance{}:
		return true
	}
	// What is declared just as it was last applied can still have its drift corrected.
	return o.Hook != nil || record.App != o.App || !strings.HasPrefix(record.Fingerprint, o.Hash) || set.Sources.Changed(record)
}

// Records returns those of the frozen instances.
func (f Frozen) Records() []state.Record {
	if len(f.apps) == 0 {
		return nil
	}
	return slices.DeleteFunc(f.inventory.Records(), func(r state.Record) bool { return !f.Has(r.App) })
}

// Holds returns a function that says why a prune candidate must stay for now, or nothing if it need not.
func (f Frozen) Holds() func(candidate state.Record) string {
	needed, present := map[object.Ref]object.Instance{}, map[object.Instance]bool{}
	seen := edges.Seen{}
	for _, record := range f.Records() {
		present[record.App] = present[record.App] || !f.wanted[record.Ref]
		for _, on := range record.Dependencies(seen) {
			needed[on] = record.App
		}
	}
	unborn := slices.DeleteFunc(f.List(), func(frozen object.Frozen) bool { return present[frozen.App] || f.confined[frozen.App] })
	return func(candidate state.Record) string {
		if app, ok := needed[candidate.Ref]; ok {
			return fmt.Sprintf("held back, since %s depends on it, and stays as it was", app)
		}
		for _, frozen := range unborn {
			if record, _ := f.inventory.Instance(frozen.App); record.Joined >= candidate.Left.Epoch {
				return fmt.Sprintf("held back until %s is applied, which may take its place", frozen.App)
			}
		}
		return ""
	}
}
