package edges

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"podc.dev/podc/object"
)

// fewestMembers is the size from which a group takes less room than its edges.
const fewestMembers = 8

// Splitter returns a function that finds the groups in the After of an object of a set. It is not safe for concurrent use.
func Splitter(set *object.Set) func(after []object.Edge) Waits {
	s := splitter{last: map[groupKey]candidate{}, owners: sync.OnceValue(func() map[object.Ref]object.Instance {
		owners := make(map[object.Ref]object.Instance, len(set.Objects))
		for _, o := range set.Objects {
			// A plan drops the edges to these one by one.
			if !o.RunsBefore() {
				owners[o.Ref] = o.App
			}
		}
		return owners
	})}
	return PerList(s.split)
}

// WhyHook marks the edges by which the engine finds a hook's place, and which therefore stay an object's own.
const WhyHook = "hook"

type splitter struct {
	owners func() map[object.Ref]object.Instance
	// last spares sorting and hashing the same members for each object that has a few edges of its own besides.
	last map[groupKey]candidate
}

type groupKey struct {
	app  object.Instance
	why  string
	size int
}

type candidate struct {
	unsorted []object.Ref
	group    Group
}

func (s splitter) split(after []object.Edge) (waits Waits) {
	if len(after) < fewestMembers {
		return Waits{Edges: after}
	}
	owners, places := s.owners(), map[object.Instance][]int{}
	for i, edge := range after {
		if app, inSet := owners[edge.On]; inSet && edge.Until == object.UntilHealthy && edge.Why != WhyHook {
			places[app] = append(places[app], i)
		}
	}
	grouped := make([]bool, len(after))
	for _, app := range slices.SortedFunc(maps.Keys(places), object.Instance.Compare) {
		if len(places[app]) < fewestMembers {
			continue
		}
		group := s.group(app, after, places[app])
		for _, i := range places[app] {
			grouped[i] = after[i].Why == group.Why
		}
		waits.Groups = append(waits.Groups, group)
	}
	if waits.Groups == nil {
		return Waits{Edges: after}
	}
	for i, edge := range after {
		if !grouped[i] {
			waits.Edges = append(waits.Edges, edge)
		}
	}
	waits.Edges = slices.Clip(waits.Edges)
	return waits
}

func (s splitter) group(app object.Instance, after []object.Edge, places []int) Group {
	// Boyer and Moore's vote finds the reason that most edges have.
	key, lead := groupKey{app: app, size: len(places)}, 0
	for _, i := range places {
		switch {
		case lead == 0:
			key.why, lead = after[i].Why, 1
		case after[i].Why == key.why:
			lead++
		default:
			lead--
		}
	}
	if last := s.last[key]; slices.EqualFunc(last.unsorted, places, func(ref object.Ref, i int) bool { return ref == after[i].On }) {
		return last.group
	}
	refs := make([]object.Ref, len(places))
	for n, i := range places {
		refs[n] = after[i].On
	}
	s.last[key] = candidate{refs, NewGroup(key.why, refs...)}
	return s.last[key].group
}

// Joiner makes an Object.After of what was split. Objects that wait alike share one.
type Joiner map[string][]object.Edge

// Join lists each edge.
func (j Joiner) Join(waits Waits) []object.Edge {
	if len(waits.Groups) == 0 {
		return waits.Edges
	}
	key := fmt.Sprintf("%q", waits.Edges)
	for _, g := range waits.Groups {
		key += g.ID
	}
	if j[key] != nil {
		return j[key]
	}
	after := slices.Clone(waits.Edges)
	for _, g := range waits.Groups {
		own := map[int]bool{}
		for _, edge := range waits.Edges {
			if i, member := slices.BinarySearchFunc(g.Refs, edge.On, object.Ref.Compare); member && edge.Until == object.UntilHealthy {
				own[i] = true
			}
		}
		after = slices.Grow(after, len(g.Refs))
		for i, ref := range g.Refs {
			if !own[i] {
				after = append(after, object.Edge{On: ref, Why: g.Why})
			}
		}
	}
	j[key] = slices.Clip(after)
	return j[key]
}
