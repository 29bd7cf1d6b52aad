// Package edges keeps what objects wait for in room that grows with the objects, and not with their pairs.
//
// A dependsOn, or a provider, makes many objects wait for the same many others. Object.After
// lists each such edge, in slices that alike objects share. What is planned, stored and pruned
// holds those others once, as a Group, and each object only names the group.
//
// Invariants:
//   - Joining what was split gives the same edges, though perhaps in another order.
//   - No group has an object that waits for it.
package edges

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"podc.dev/podc/object"
)

// Waits is all that one object waits for.
type Waits struct {
	// Edges are its own. One may lead to a member of a group, and then has another reason than the group.
	Edges  []object.Edge
	Groups []Group
}

// Group is some objects of one instance that all have to be healthy. As text it is only its ID, which a Table explains.
type Group struct {
	// ID is a digest of the members.
	ID string
	Members
}

// Members is the content of a group.
type Members struct {
	// Why is that of most of the edges.
	Why string `json:"why"`
	// Refs are sorted.
	Refs []object.Ref `json:"refs"`
}

// NewGroup returns the group of some objects.
func NewGroup(why string, refs ...object.Ref) Group {
	refs = slices.Compact(slices.SortedFunc(slices.Values(refs), object.Ref.Compare))
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q", why, refs)
	return Group{fmt.Sprintf("%x", digest.Sum(nil)[:10]), Members{why, refs}}
}

// Has reports whether an object is a member.
func (g Group) Has(ref object.Ref) bool {
	_, found := slices.BinarySearchFunc(g.Refs, ref, object.Ref.Compare)
	return found
}

// MarshalText gives the ID.
func (g Group) MarshalText() ([]byte, error) { return []byte(g.ID), nil }

// UnmarshalText reads an ID. Table.Link adds the members.
func (g *Group) UnmarshalText(text []byte) error {
	*g = Group{ID: string(text)}
	return nil
}

// Table holds the members of a document's groups, by ID.
type Table map[string]Members

// Add puts groups in the table.
func (t *Table) Add(groups []Group) {
	for _, g := range groups {
		if *t == nil {
			*t = Table{}
		}
		(*t)[g.ID] = g.Members
	}
}

// Link gives their members to groups that were read from text, and reports whether it has them all.
func (t Table) Link(groups []Group) bool {
	for i, g := range groups {
		members, found := t[g.ID]
		if !found {
			return false
		}
		groups[i].Members = members
	}
	return true
}

// Seen holds the groups that a walk has been through.
type Seen map[string]bool

// Fresh returns the members of the groups that it has not been given before.
func (s Seen) Fresh(groups []Group) (refs []object.Ref) {
	for _, g := range groups {
		if !s[g.ID] {
			s[g.ID], refs = true, append(refs, g.Refs...)
		}
	}
	return refs
}

// List identifies an Object.After, so that work on one that many objects share is done once.
type List struct {
	first *object.Edge
	n     int
}

// ListOf is the same for slices that are the same memory.
func ListOf(after []object.Edge) List {
	if len(after) == 0 {
		return List{}
	}
	return List{&after[0], len(after)}
}

// PerList returns a function that calls convert once for each List. It is not safe for concurrent use.
func PerList[T any](convert func([]object.Edge) T) func([]object.Edge) T {
	known := map[List]T{}
	return func(after []object.Edge) T {
		if len(after) < fewestMembers {
			return convert(after)
		}
		converted, found := known[ListOf(after)]
		if !found {
			converted = convert(after)
			known[ListOf(after)] = converted
		}
		return converted
	}
}
