// Package plan says what a pass does to each object, as data.
//
// Decide compares a desired object with its prior state. Where only the API
// server can tell what a write would come to, the Step says so, and package
// planner brings the answer, from which a method here makes the final Step.
// Package execute then carries out just what the Steps say.
//
// Invariants:
//   - Nothing here talks to a server, or reads a clock.
//   - A Step is a value: methods return a new one.
package plan

import (
	"errors"
	"slices"

	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/desired"
	"podc.dev/podc/runtime/internal/late"
	"podc.dev/podc/runtime/internal/state"
)

// Plan is the steps of a pass.
type Plan struct {
	// Steps are in apply order.
	Steps []Step
	// Order holds each step's place among the others.
	Order []Place

	// index holds the last step of each object, and repeated all steps of those that have several.
	index    map[object.Ref]int
	repeated map[object.Ref][]int
}

// Find returns the step that stands for an object, if it is part of the pass.
func (p *Plan) Find(ref object.Ref) (Step, bool) {
	if _, ok := p.index[ref]; !ok {
		return Step{}, false
	}
	return p.Steps[p.principal(ref)], true
}

// StepsOf returns the places of an object's steps. Only a hook has more than one.
func (p *Plan) StepsOf(ref object.Ref) []int {
	if places := p.repeated[ref]; places != nil {
		return places
	}
	return []int{p.index[ref]}
}

// Principals returns the place of the step that stands for each object, in apply order.
func (p *Plan) Principals() []int {
	places := make([]int, 0, len(p.index))
	for i, s := range p.Steps {
		if p.principal(s.Ref) == i {
			places = append(places, i)
		}
	}
	return places
}

// principal picks an object's first step that has something to do, or else its first that is not skipped.
func (p *Plan) principal(ref object.Ref) int {
	places := p.StepsOf(ref)
	i := slices.IndexFunc(places, func(i int) bool { return !p.Steps[i].Unchanged() })
	if i < 0 {
		i = slices.IndexFunc(places, func(i int) bool { return p.Steps[i].Action != Skip })
	}
	return places[max(i, 0)]
}

// Events lists those at which a pass runs a hook.
func (p *Plan) Events(ref object.Ref) (events []string) {
	for _, i := range p.StepsOf(ref) {
		if s := p.Steps[i]; s.Event != "" && !s.Unchanged() {
			events = append(events, s.Event)
		}
	}
	return events
}

// Step is what is to be done with one object, and what that was decided from.
type Step struct {
	*desired.Object
	Prior  Prior
	Intent Intent
	Decision
}

// Prior is what the cluster and the inventory say of an object.
type Prior struct {
	// Live is nil if the object is absent, or if ReadErr says why it is unknown.
	Live     map[string]any
	ReadErr  error
	Record   state.Record
	Recorded bool
	// Placeholder says that the cluster makes an object of this name by itself.
	// Such an object counts as absent, and a create writes over it.
	Placeholder bool
}

// Intent is a desired object with what only the cluster can add to it.
type Intent struct {
	// Body is nil when there is nothing to add.
	Body map[string]any
	// Fingerprint starts with the object's hash, and never covers a late value.
	Fingerprint string
	Filled      late.Filled
	// Unfilled says why a Secret lacks some late value.
	Unfilled error
	// Repointed says that a copy is to change because the tree has given its source another recipe.
	Repointed bool
	// RestartsFor lists the ConfigMaps and Secrets for whose change a workload's pods restart.
	RestartsFor []object.Ref
}

// Decision is what is to be done with an object.
type Decision struct {
	// Action is empty if the object is refused before it can be compared.
	Action    Action
	Certainty Certainty
	// Refusal, if set, says why the action will not be taken.
	Refusal *Refusal
	Note    string
	Drift   Drift
	// Preview is the object as the action would leave it.
	Preview map[string]any
	// Patch is a JSON merge patch that goes before the apply, for what an apply cannot do.
	Patch map[string]any
	// KeepsOldFields says that an adoption takes only the old tool's metadata from it.
	KeepsOldFields bool
	// Warnings are the server's.
	Warnings []string
}

// Action is what a step does.
type Action string

// These change the object, and are shown in a plan under these names.
const (
	Create  Action = "create"
	Update  Action = "update"
	Replace Action = "replace"
	Adopt   Action = "adopt"
)

// These change nothing, and count as unchanged.
const (
	// Keep finds the object as it is desired.
	Keep Action = "keep"
	// Reclaim applies values that are already right, since podc no longer manages them all and would miss their drift.
	Reclaim Action = "reclaim"
	// Borrow uses a Namespace that exists and is not podc's.
	Borrow Action = "borrow"
	// Skip passes over a hook that is not due.
	Skip Action = "skip"
	// Leave passes over a Job that has finished and gone or is waived, or drift that is to stay.
	Leave Action = "leave"
)

// Certainty says what a decision rests on.
type Certainty int

const (
	// Certain rests on the inventory or on the server's word.
	Certain Certainty = iota
	// NeedsDryRun stands only until the server has been asked.
	NeedsDryRun
	// Unverified is a local guess, since the server could not be asked. It is planned again when its turn comes.
	Unverified
)

// Refusal says why an object is not written.
type Refusal struct {
	Kind   RefusalKind
	Reason string
	// Flag would allow it.
	Flag string
	// Cause is the server's answer, if it was the server that refused.
	Cause error
}

// String gives the reason and the flag.
func (r Refusal) String() string {
	if r.Flag == "" {
		return r.Reason
	}
	return r.Reason + "; " + r.Flag + " allows it"
}

// RefusalKind has the values of runtime.RefusalKind that concern one object.
type RefusalKind string

// The kinds of refusal.
const (
	RefusedForeign    RefusalKind = "foreign"
	RefusedReplace    RefusalKind = "replace"
	RefusedRetained   RefusalKind = "retained"
	RefusedOutdated   RefusalKind = "outdated"
	RefusedLost       RefusalKind = "lost"
	RefusedUnreadable RefusalKind = "unreadable"
	RefusedInvalid    RefusalKind = "invalid"
)

// Rules are the settings that decisions depend on. The fields are those of runtime.Options.
type Rules struct {
	Cluster         string
	Adopt           bool
	AdoptFrom       string
	Replace         bool
	IncludeRetained bool
	KeepDrift       []object.Ref
	// Returning lists the instances that a rollback returns to a version which has run.
	Returning []object.Instance
}

// Changes reports whether the step would change its object.
func (s Step) Changes() bool { return s.Refusal == nil && s.Action.changes() }

// Unchanged reports whether the object needs no change.
func (s Step) Unchanged() bool { return s.Refusal == nil && !s.Action.changes() }

func (a Action) changes() bool { return a == Create || a == Update || a == Replace || a == Adopt }

// CreatesService reports whether the step makes a Service, for which the server has to allocate an address.
func (s Step) CreatesService() bool { return s.Action == Create && s.Ref.GroupKind() == "Service" }

// PassesOver reports whether the step neither writes its object nor waits for it.
func (s Step) PassesOver() bool { return s.Action == Borrow || s.Action == Skip || s.Action == Leave }

// Applied reports whether the object was last applied just as it is now desired.
func (s Step) Applied() bool {
	return s.Prior.Record.Fingerprint == s.Intent.Fingerprint && !s.Intent.Repointed
}

// DriftOnly reports whether the tree has not changed the object, so that a change only corrects drift.
func (s Step) DriftOnly() bool { return s.Drift.Found && s.Applied() && s.Action != Replace }

// WaitsForSource reports whether a late value's source is all that the step lacks.
func (s Step) WaitsForSource() bool {
	_, waiting := errors.AsType[*late.WaitingError](s.Intent.Unfilled)
	return waiting && s.Refusal == nil
}

// Rejection returns the server's refusal of the step, if there is one.
func (s Step) Rejection() error {
	if s.Refusal == nil {
		return nil
	}
	return s.Refusal.Cause
}
