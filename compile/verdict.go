package compile

import (
	"maps"
	"reflect"
	"slices"

	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/object"
)

// Checking an app reads its objects, the schemas, the gates, and the objects that it
// looks up by their refs. If it finds nothing, and all those are the same in the next
// run, it would find nothing again. A check that reads more than that must set app.wide.
//
// A verdict comes only from a run in which no object was missing. It also
// serves while some are, since a check then says less and never more.

// verdict is what a check that found no mistake has left. It never changes.
type verdict struct {
	looked []object.Ref
	links  []object.Link
	// objects is in the order of the drafts.
	objects []finding
}

type finding struct {
	wave             int
	schemaless, fits bool
}

// lookUp finds an object for the check of an app.
func (c *compiler) lookUp(a *app, ref object.Ref) *draft {
	if c.memory != nil && !slices.Contains(a.looked, ref) {
		a.looked = append(a.looked, ref)
	}
	return c.index[ref]
}

// compareObjects takes over what the last run found of an app, if that has the same objects.
func (c *compiler) compareObjects(a *app) {
	if old := a.last; old != nil && slices.EqualFunc(old.drafts, a.drafts, sameToCheck) {
		a.alike, a.verdict, a.used = true, old.verdict, slices.Clip(old.used)
	}
}

func sameToCheck(old, d *draft) bool {
	return !old.invalid && !d.invalid && old.unread == d.unread && old.Ref == d.Ref && old.Source == d.Source && old.Need == d.Need &&
		(old.Record == nil) == (d.Record == nil) && ir.Equal(old.Body, d.Body) &&
		(old.Late == nil && d.Late == nil || reflect.DeepEqual(old.Late, d.Late))
}

// dropVerdicts drops those that rest on something which has changed.
func (c *compiler) dropVerdicts() {
	if c.last == nil {
		return
	}
	sound := c.checksAlike && !c.hasStandIns.Load() && slices.EqualFunc(c.last.gates, c.gates, sameGate)
	changed, stays := map[object.Ref]bool{}, make(map[object.Instance]bool, len(c.apps))
	note := func(a *app) {
		for _, d := range a.drafts {
			changed[d.Ref] = true
		}
	}
	for _, a := range c.apps {
		if stays[a.Instance.Instance] = a.alike; !a.alike {
			note(a)
		}
	}
	for _, old := range c.last.apps {
		if !stays[old.Instance.Instance] {
			note(old)
		}
	}
	for _, written := range []map[object.Ref]*draft{c.last.written, c.written} {
		for ref := range written {
			if c.last.written[ref] == nil || c.written[ref] == nil {
				changed[ref] = true
			}
		}
	}
	for _, ref := range c.linter.Contested() {
		c.index[ref].app.verdict = nil
	}
	for _, a := range c.apps {
		if a.verdict != nil && (!sound || slices.ContainsFunc(a.verdict.looked, func(ref object.Ref) bool { return changed[ref] })) {
			a.verdict = nil
		}
	}
}

// sameGate is false for one that was given up, and so not tried on every object.
func sameGate(old, g *gate) bool {
	return !old.runaway.Load() && old.Kind == g.Kind && old.Namespace == g.Namespace && old.Require == g.Require &&
		(old.Scope == nil) == (g.Scope == nil) && (g.Scope == nil || maps.Equal(old.Scope.Instances, g.Scope.Instances))
}

// checkObjects checks an app's objects, unless it has a verdict.
func (c *compiler) checkObjects(a *app) {
	if v := a.verdict; v != nil {
		a.links = v.links
		for i, d := range a.drafts {
			d.Wave, d.schemaless, d.fits = v.objects[i].wave, v.objects[i].schemaless, v.objects[i].fits
			c.waitForSources(d)
		}
		return
	}
	faults := len(a.faults)
	for _, d := range a.drafts {
		c.checkObject(d)
	}
	if c.memory == nil || c.partial || c.hasStandIns.Load() || a.wide || len(a.faults) > faults || a.violations != nil {
		return
	}
	v := &verdict{looked: a.looked, links: slices.Clip(a.links)}
	for _, d := range a.drafts {
		v.objects = append(v.objects, finding{d.Wave, d.schemaless, d.fits})
	}
	a.verdict = v
}
