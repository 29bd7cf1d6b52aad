package state

// What a record depends on: single objects, and groups of them that other records name too.

import (
	"cmp"
	"reflect"
	"slices"

	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
)

func (r *Record) addDependencies(waits edges.Waits) {
	refs := slices.Clone(r.After)
	for _, edge := range waits.Edges {
		refs = append(refs, edge.On)
	}
	slices.SortFunc(refs, object.Ref.Compare)
	groups := slices.Concat(r.Groups, waits.Groups)
	slices.SortFunc(groups, func(a, b edges.Group) int { return cmp.Compare(a.ID, b.ID) })
	r.After, r.Groups = slices.Compact(refs), slices.CompactFunc(groups, sameGroup)
}

func sameGroup(a, b edges.Group) bool { return a.ID == b.ID }

// Equal reports whether two records say the same.
func (r Record) Equal(other Record) bool {
	same := slices.EqualFunc(r.Groups, other.Groups, sameGroup)
	r.Groups, other.Groups = nil, nil
	return same && reflect.DeepEqual(r, other)
}

// DependsOn reports whether the record depends on an object.
func (r Record) DependsOn(ref object.Ref) bool {
	return slices.Contains(r.After, ref) || slices.ContainsFunc(r.Groups, func(g edges.Group) bool { return g.Has(ref) })
}

// Dependencies lists what the record depends on, less the groups that have been seen.
func (r Record) Dependencies(seen edges.Seen) []object.Ref {
	return append(slices.Clip(r.After), seen.Fresh(r.Groups)...)
}

// DependsOnAny returns a test of whether a record depends on an object that matches. It looks through each group once.
func DependsOnAny(match func(object.Ref) bool) func(Record) bool {
	answers := map[string]bool{}
	return func(r Record) bool {
		return slices.ContainsFunc(r.After, match) || slices.ContainsFunc(r.Groups, func(g edges.Group) bool {
			if _, known := answers[g.ID]; !known {
				answers[g.ID] = slices.ContainsFunc(g.Refs, match)
			}
			return answers[g.ID]
		})
	}
}
