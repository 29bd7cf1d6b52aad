package prune

import (
	"fmt"
	"slices"

	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/state"
)

// State is where a candidate stands.
//
//	Eligible ─▶ Deleting ─▶ Deleted
//	   ╰─▶ Waiting, Spared, Retained, Foreign
//	Absent ─▶ Spared
type State int

// The states. A candidate that is Absent or Deleted loses its record.
const (
	// Eligible has passed every guard so far.
	Eligible State = iota
	// Deleting has had its delete accepted, and Deleted was then seen to go.
	Deleting
	Deleted
	// Absent was gone before the pass.
	Absent
	// Waiting stays until pods stop using it, or until what takes its place is ready.
	Waiting
	// Spared stays for this pass, and Retained until the user says otherwise.
	Spared
	Retained
	// Foreign stays for good: the object is no longer this record's.
	Foreign
)

// Candidate is a record that is to go, and what became of it.
type Candidate struct {
	Record state.Record
	State  State
	Reason string
	// Live is nil if the object is absent, or Observed is false.
	Live     map[string]any
	Observed bool
	// Err says why the object could not be read or deleted.
	Err error
	// Holds says that it is a Namespace or CRD that is spared for what it holds.
	Holds bool

	// usedBy names a pod or workload that uses the object, and is not to be deleted.
	usedBy object.Ref
	// uses lists the other candidates that the object or its pods use.
	uses []object.Ref
}

// Accepted reports whether the server accepted the candidate's delete.
func (c *Candidate) Accepted() bool { return c.State == Deleting || c.State == Deleted }

// Gone reports whether the object is known not to exist.
func (c *Candidate) Gone() bool { return c.State == Absent || c.State == Deleted }

// Kept reports whether a guard keeps the candidate.
func (c *Candidate) Kept() bool { return c.State >= Waiting }

// Needs has the candidate deleted before another.
func (c *Candidate) Needs(other *Candidate) { c.uses = append(c.uses, other.Record.Ref) }

// NeedsNone lets the candidate outlive some others.
func (c *Candidate) NeedsNone(others []*Candidate) {
	among := func(ref object.Ref) bool {
		return slices.ContainsFunc(others, func(other *Candidate) bool { return other.Record.Ref == ref })
	}
	after := slices.Clone(c.Record.After)
	c.Record.Groups = slices.DeleteFunc(slices.Clone(c.Record.Groups), func(g edges.Group) bool {
		broken := slices.ContainsFunc(others, func(other *Candidate) bool { return g.Has(other.Record.Ref) })
		if broken {
			after = append(after, g.Refs...)
		}
		return broken
	})
	c.Record.After, c.uses = slices.DeleteFunc(after, among), slices.DeleteFunc(c.uses, among)
}

func (c *Candidate) set(to State, format string, args ...any) {
	c.State, c.Reason = to, fmt.Sprintf(format, args...)
}

func (c *Candidate) retain(why string) {
	c.set(Retained, "retained: %s; --include-retained deletes it", why)
}

func (c *Candidate) fail(err error) { c.State, c.Reason, c.Err = Spared, err.Error(), err }
