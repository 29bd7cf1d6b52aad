package order

// Most edits, such as another image, change nothing that the order depends on. A set is then put
// in the order of the one before it. Whatever this package comes to read of a set must be compared here.

import (
	"reflect"
	"slices"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/internal/rules/link"
	"podc.dev/podc/object"
)

// Sorted is a set as Sort was given it, and what Sort made of it. It never changes.
type Sorted struct {
	*outcome
	// bodies are the latest that had this outcome, which the next set is likely to share.
	bodies []map[string]any
}

type outcome struct {
	stateNamespace string
	apps           []object.App
	bindings       []object.Binding
	policies       policies
	// objects have no bodies. They and places are in the order in which they were given.
	objects []object.Object
	places  []place
}

// place is what Sort decides for one object.
type place struct {
	index, wave int
	after       []object.Edge
}

// SortAgain is Sort, for a set that may be like an earlier one, which may be nil. The two share their edges.
// It returns the last set that had an order, for the next call.
func SortAgain(set *object.Set, last *Sorted) (*Sorted, [][]Step, error) {
	given, bodies := slices.Clone(set.Objects), make([]map[string]any, len(set.Objects))
	for i, o := range given {
		bodies[i] = o.Body
	}
	if last != nil && last.servesFor(set) {
		for i, o := range given {
			p := last.places[i]
			set.Objects[p.index], o.Wave, o.After = o, p.wave, p.after
		}
		return &Sorted{last.outcome, bodies}, nil, nil
	}
	next := &outcome{
		stateNamespace: set.Cluster.StateNamespace, apps: slices.Clone(set.Apps), bindings: slices.Clone(set.Bindings),
		policies: findPolicies(given), objects: make([]object.Object, len(given)), places: make([]place, len(given)),
	}
	indexes := make(map[*object.Object]int, len(given))
	for i, o := range given {
		indexes[o], next.objects[i] = i, *o
		next.objects[i].Body = nil
	}
	if cycles, err := Sort(set); cycles != nil || err != nil {
		return last, cycles, err
	}
	for i, o := range set.Objects {
		next.places[indexes[o]] = place{i, o.Wave, o.After}
	}
	return &Sorted{next, bodies}, nil, nil
}

func (s *Sorted) servesFor(set *object.Set) bool {
	if s.stateNamespace != set.Cluster.StateNamespace || len(s.objects) != len(set.Objects) ||
		len(s.apps) != len(set.Apps) || len(s.bindings) != len(set.Bindings) {
		return false
	}
	for i := range s.apps {
		a, b := &s.apps[i], &set.Apps[i]
		if a.Instance != b.Instance || !slices.Equal(a.DependsOn, b.DependsOn) || !slices.Equal(a.Consumers, b.Consumers) {
			return false
		}
	}
	for i := range s.bindings {
		a, b := &s.bindings[i], &set.Bindings[i]
		if a.Need != b.Need || a.Parent != b.Parent || a.Contract != b.Contract || a.Provider != b.Provider || a.Blocking != b.Blocking {
			return false
		}
	}
	for i, o := range set.Objects {
		if !sameFields(&s.objects[i], o) || !ir.Equal(s.bodies[i], o.Body) && !s.readsAlike(s.bodies[i], o) {
			return false
		}
	}
	return true
}

func sameFields(a, b *object.Object) bool {
	return a.Ref == b.Ref && a.App == b.App && a.Need == b.Need && a.Source == b.Source && a.Wave == b.Wave && a.Release == b.Release &&
		(a.Record == nil) == (b.Record == nil) && (a.SharedWith == nil) == (b.SharedWith == nil) && slices.Equal(a.SharedWith, b.SharedWith) &&
		slices.Equal(a.After, b.After) && slices.Equal(a.Watches, b.Watches) &&
		(a.Hook == b.Hook || reflect.DeepEqual(a.Hook, b.Hook)) && (a.Late == nil && b.Late == nil || reflect.DeepEqual(a.Late, b.Late))
}

// readsAlike reports whether an object says all the same to this package with another body.
func (s *Sorted) readsAlike(body map[string]any, o *object.Object) bool {
	if isRegistration(o.Ref) || IsCRD(o.Ref) {
		return false
	}
	old := new(*o)
	old.Body = body
	for _, path := range [][]string{
		{"metadata"}, {"type"}, {"globalDefault"}, {"roleRef"}, {"spec", "selector"}, {"spec", "issuerRef"}, {"spec", "ca"},
	} {
		if !ir.Equal(data.At(old.Body, path...), data.At(o.Body, path...)) {
			return false
		}
	}
	oldLabels, _ := podLabels(old)
	labels, _ := podLabels(o)
	oldSecret, _ := link.Writes(old)
	secret, _ := link.Writes(o)
	return ir.Equal(oldLabels, labels) && oldSecret == secret && slices.Equal(link.Reads(old), link.Reads(o)) &&
		slices.EqualFunc(link.Of(old), link.Of(o), func(a, b link.Link) bool { return a.To == b.To }) &&
		slices.Equal(s.policies.affecting(old), s.policies.affecting(o))
}
