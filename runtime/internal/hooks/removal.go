package hooks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/rules/link"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/prune"
	"podc.dev/podc/runtime/internal/state"
)

// Removal is a release with delete hooks that a prune or a delete is about.
type Removal struct {
	state.Release
	// Store is the candidate that holds the hooks. Objects and Hooks are the release's other candidates.
	Store          *prune.Candidate
	Objects, Hooks []*prune.Candidate
	// Skipped says why the release goes without its hooks.
	Skipped string
	// Held says why nothing of the release goes yet: hooks run for the whole of it, or not at all.
	Held string
}

// Runs reports whether the pass is to run the hooks.
func (r *Removal) Runs() bool { return r.Skipped == "" && r.Held == "" }

// Has reports whether a candidate is part of the release.
func (r *Removal) Has(c *prune.Candidate) bool {
	return c == r.Store || slices.Contains(r.Objects, c) || slices.Contains(r.Hooks, c)
}

// Removals returns the releases whose stores are among some evaluated candidates.
func Removals(releases []state.Release, request prune.Request, candidates []*prune.Candidate) (removals []*Removal) {
	byRef := map[object.Ref]*prune.Candidate{}
	for _, c := range candidates {
		byRef[c.Record.Ref] = c
	}
	among := func(refs ...[]object.Ref) (found []*prune.Candidate) {
		for _, ref := range slices.Concat(refs...) {
			if c := byRef[ref]; c != nil && !slices.Contains(found, c) {
				found = append(found, c)
			}
		}
		return found
	}
	for _, release := range releases {
		u := release.Uninstall
		if u == nil || byRef[u.Store] == nil || !byRef[u.Store].Observed {
			continue
		}
		r := &Removal{Release: release, Store: byRef[u.Store], Objects: among(u.Objects)}
		r.Hooks = slices.DeleteFunc(among(u.Hooks, u.PreDelete, u.PostDelete), func(c *prune.Candidate) bool { return !c.Record.Hook })
		r.Skipped = cmp.Or(r.notWhole(request, byRef), r.leavesData(request, byRef))
		if r.Skipped == "" {
			r.Held = r.notYet()
		}
		removals = append(removals, r)
	}
	return removals
}

// notWhole says why this is not the removal of a release, as when its objects have passed to another.
func (r *Removal) notWhole(request prune.Request, candidates map[object.Ref]*prune.Candidate) string {
	if r.Store.State == prune.Absent || r.Store.State == prune.Foreign {
		return fmt.Sprintf("%s, which held them, is gone", r.Uninstall.Store)
	}
	for _, record := range request.Records {
		c := candidates[record.Ref]
		if slices.Contains(r.Uninstall.Objects, record.Ref) && !isCRD(record.Ref) && (c == nil || c.State == prune.Foreign) {
			return fmt.Sprintf("%s of the release stays", record.Ref)
		}
	}
	return ""
}

// leavesData names data that stays behind, and that a hook might destroy.
func (r *Removal) leavesData(request prune.Request, candidates map[object.Ref]*prune.Candidate) string {
	const override = "; --include-retained runs them"
	usesRelease := state.DependsOnAny(sets.New(r.Uninstall.Objects...).Has)
	for _, record := range request.Records {
		c, uses := candidates[record.Ref], usesRelease(record)
		switch {
		case isDraws(record.Ref):
		case c != nil && c.State == prune.Retained && (uses || record.App == r.App):
			return fmt.Sprintf("%s is retained, and a hook might destroy its data", record.Ref) + override
		case c == nil && uses && record.Retained != "":
			return fmt.Sprintf("%s stays and is retained, and a hook might destroy its data", record.Ref)
		}
	}
	for _, c := range r.Objects {
		claims := c.Record.Ref.GroupKind() == "StatefulSet.apps" && len(data.List(c.Live, "spec", "volumeClaimTemplates")) > 0
		mounted := claimThatStays(c.Live, request, candidates)
		switch {
		case request.IncludeRetained:
		case mounted != object.Ref{}:
			return fmt.Sprintf("%s, which it uses, stays, and a hook might destroy its data", mounted) + override
		case claims:
			return fmt.Sprintf("the claims of %s stay, and a hook might destroy their data", c.Record.Ref) + override
		case c.Holds && isCRD(c.Record.Ref):
			return fmt.Sprintf("resources of %s stay, and a hook might destroy their data", c.Record.Ref) + override
		}
	}
	return ""
}

// claimThatStays returns a recorded claim that a workload mounts and that the pass does not delete, if there is one.
func claimThatStays(workload map[string]any, request prune.Request, candidates map[object.Ref]*prune.Candidate) object.Ref {
	for _, l := range link.OfPod(workload) {
		if l.To.Kind != "PersistentVolumeClaim" || !slices.ContainsFunc(request.Records, func(r state.Record) bool { return r.Ref == l.To }) {
			continue
		}
		if c := candidates[l.To]; c == nil || c.State == prune.Retained {
			return l.To
		}
	}
	return object.Ref{}
}

func (r *Removal) notYet() string {
	for _, c := range append(slices.Clone(r.Objects), r.Store) {
		if c.Kept() && !isCRD(c.Record.Ref) {
			return fmt.Sprintf("its release goes as a whole, and %s is kept for now", c.Record.Ref)
		}
	}
	return ""
}

// Order has the store go after the release's objects, which is the moment for the post-delete hooks.
// What earlier hooks have left, such as an account, stays until then.
func (r *Removal) Order() {
	for _, c := range r.Objects {
		if !isCRD(c.Record.Ref) {
			c.Needs(r.Store)
		}
	}
	for _, c := range r.Hooks {
		if kind := c.Record.Ref.GroupKind(); kind != "Job.batch" && kind != "Pod" {
			c.NeedsNone(slices.Concat(r.Objects, r.Hooks))
			r.Store.Needs(c)
		}
	}
}

// Remaining returns an object of the release that the post-delete hooks have to wait for, or nil.
func (r *Removal) Remaining() *prune.Candidate {
	for _, c := range r.Objects {
		if !c.Gone() && !isCRD(c.Record.Ref) {
			return c
		}
	}
	return nil
}

func isCRD(ref object.Ref) bool {
	return ref.GroupKind() == "CustomResourceDefinition.apiextensions.k8s.io"
}

// isDraws reports whether a Secret only keeps a chart's random values for its return.
func isDraws(ref object.Ref) bool {
	return ref.GroupKind() == "Secret" && strings.HasPrefix(ref.Name, "podc-random.")
}
