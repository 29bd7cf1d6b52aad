package compile

import (
	"maps"
	"slices"
	"sync/atomic"

	"podc.dev/podc/bind"
	"podc.dev/podc/compile/internal/order"
	"podc.dev/podc/compile/internal/workload"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/kept"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/object"
)

// With a cache, a run takes some things from the last one, each where the values
// that it was made from are the same: the finished body of a Namespace or of an
// object that a module wrote, the objects of a runtime need, the finding that a body
// fits its schema, and the order. What is shared is never changed again. Drafts are
// new, so places are those of this run, and no earlier run is kept alive.

// history is the compiler's link to the runs before and after. It is empty without a cache.
type history struct {
	memory *atomic.Pointer[compiler]
	last   *compiler
	// documents holds all that was added to the schemas, and placedWith how many of them objects were placed with.
	documents  []any
	placedWith int
	// placesAlike and checksAlike say that the last run had the same schemas at those steps.
	placesAlike, checksAlike bool
	// meetsAlike says that it had the same neighbours.
	meetsAlike bool
	byAddress  map[object.Instance]*app
	// sorted is the last set that had an order, in this run or an earlier one.
	sorted *order.Sorted
}

// expansion is what a runtime need gave.
type expansion struct {
	request *workload.Request
	// given holds the need's options, which the request has completed.
	given map[string]any
	// exclusive holds the answers that it got about claims.
	exclusive map[string]bool
	// merged says that it asked the schemas how to merge a list.
	merged bool
	// bodies are finished, but for those that each run finishes anew.
	bodies []map[string]any
	refs   []object.Ref
}

func (c *compiler) findLastRun(options Options) {
	if options.Cache != nil && !options.Plain {
		c.memory = kept.Of[atomic.Pointer[compiler]]((*kept.Store)(options.Cache), c.bound.Tree.Dirs[0])
		c.last = c.memory.Load()
	}
	if c.last != nil {
		c.sorted = c.last.sorted
	}
}

// keep leaves this run for the next, unless it made no objects because a file is half typed, or too many.
func (c *compiler) keep() {
	c.last = nil
	if c.memory == nil || c.bound.Tree.Partial || c.apps == nil {
		return
	}
	c.byAddress = make(map[object.Instance]*app, len(c.apps))
	for _, a := range c.apps {
		c.byAddress[a.Instance.Instance], a.last, a.earlier = a, nil, nil
	}
	c.memory.Store(c)
}

func (c *compiler) noteSchema(document map[string]any) {
	if c.memory != nil {
		c.documents = append(c.documents, data.CloneMap(document))
	}
}

func (c *compiler) compareBeforePlacing() {
	c.placedWith = len(c.documents)
	c.placesAlike = c.last != nil && c.last.set.Cluster.Name == c.set.Cluster.Name &&
		ir.Equal(c.last.documents[:c.last.placedWith], c.documents)
}

func (c *compiler) compareBeforeChecking() {
	c.checksAlike = c.last != nil && ir.Equal(c.last.documents, c.documents)
}

// findLastApp finds the app in the last run.
func (c *compiler) findLastApp(a *app) {
	if c.last == nil {
		return
	}
	old := c.last.byAddress[a.Instance.Instance]
	a.last = old
	if c.placesAlike && old != nil && !a.Broken && !old.Broken && slices.EqualFunc(old.Patches, a.Patches, sameKind) && old.Name == a.Name &&
		old.Namespace == a.Namespace && sameTeam(old.Confined, a.Confined) && maps.Equal(old.Labels, a.Labels) &&
		maps.Equal(old.Annotations, a.Annotations) {
		a.earlier = old
	}
}

// findNeighbours is joinNeighbours, unless each app brings what it did in the last run.
func (c *compiler) findNeighbours() {
	c.meetsAlike = c.last != nil && slices.EqualFunc(c.last.apps, c.apps, func(old, a *app) bool {
		return old.Namespace == a.Namespace && slices.Equal(old.neighbours, a.neighbours)
	})
	if c.meetsAlike {
		c.exclusive, c.neighbours = c.last.exclusive, c.last.neighbours
	} else {
		c.joinNeighbours()
	}
}

// completedBefore returns what the last run made of the options of a runtime need, if it would be the same now.
func (c *compiler) completedBefore(a *app, need *bind.Need) (options map[string]any, found bool) {
	if !c.meetsAlike || a.earlier == nil || a.earlier.mounted != nil {
		return nil, false
	}
	for _, e := range a.earlier.expansions {
		if e.request.Name == need.Consumer.ObjectName && ir.Equal(e.given, need.Options) {
			return e.request.Options, true
		}
	}
	return nil, false
}

// expandedBefore reports whether the last run has found no mistake in the very options that a broken app has for a runtime need.
// A half-typed file breaks every app. Their options are checked as those of OCI are, with no defaults.
func (c *compiler) expandedBefore(a *app, need *bind.Need) bool {
	if a.last == nil || a.last.mounted != nil || a.last.Namespace != a.Namespace {
		return false
	}
	request := &workload.Request{
		Provider: workload.OCI, Name: need.Consumer.ObjectName, Options: need.Options,
		Exclusive: func(name string) bool { return c.exclusive[claim(a.Namespace, name)] },
	}
	return slices.ContainsFunc(a.last.expansions, func(e expansion) bool { return (c.placesAlike || !e.merged) && e.servesFor(request) })
}

// namespaceBefore returns the finished body of a Namespace that the last run added to an app, if it would be the same now.
func (c *compiler) namespaceBefore(a *app, name string) map[string]any {
	if a.earlier == nil || len(a.Patches) > 0 || a.Confined != nil {
		return nil
	}
	was, is := c.last.bound.Namespaces[name], c.bound.Namespaces[name]
	i := slices.IndexFunc(a.earlier.drafts, func(d *draft) bool { return d.Source == object.Implied && d.Ref.Name == name && !d.invalid })
	if i < 0 || !maps.Equal(was.Labels, is.Labels) || !maps.Equal(was.Annotations, is.Annotations) {
		return nil
	}
	return a.earlier.drafts[i].Body
}

// sort is order.Sort for the set.
func (c *compiler) sort() (cycles [][]order.Step, err error) {
	if c.memory == nil {
		return order.Sort(c.set)
	}
	c.sorted, cycles, err = order.SortAgain(c.set, c.sorted)
	return cycles, err
}

// finishedAnew reports whether an object's last form depends on more than its
// instance: on files and providers, on cluster.namespaces, on a Service's ports, on who else brings it, or on a patch.
func (a *app) finishedAnew(ref object.Ref) bool {
	return ref.Group == "" && (ref.Kind == "Secret" || ref.Kind == "Namespace") || ref.Group == gatewayGroup || order.IsCRD(ref) ||
		slices.ContainsFunc(a.Patches, func(p bind.Patch) bool { return hasKind(ref, p.Kind) })
}

func sameKind(a, b bind.Patch) bool { return a.Kind == b.Kind }

// takeBodies gives each object that a module wrote a body of its own, or the one that the last run finished.
func (c *compiler) takeBodies(a *app) {
	var earlier []*draft
	if a.earlier != nil {
		earlier = a.earlier.gathered
	}
	for i, d := range a.drafts {
		switch {
		case d.written == nil:
		case i < len(earlier) && earlier[i].servesFor(d):
			d.Body, d.Ref, d.named, d.finished = earlier[i].Body, earlier[i].Ref, earlier[i].named, true
		case c.readOnly && !a.finishedAnew(object.RefOf(d.written)) && d.written["sops"] == nil:
			// Finishing changes only its metadata.
			if d.Body = maps.Clone(d.written); d.Body["metadata"] != nil {
				d.Body["metadata"] = data.Clone(d.Body["metadata"])
			}
		default:
			d.Body = data.CloneMap(d.written)
		}
	}
	if c.memory != nil {
		a.gathered = slices.Clone(a.drafts)
	}
}

func (d *draft) servesFor(next *draft) bool {
	return d.written != nil && !d.invalid && d.patches == nil && !d.app.finishedAnew(d.Ref) &&
		d.defaultName() == next.defaultName() && ir.Equal(d.written, next.written)
}

// expand is workload.Expand. The objects are finished if they are the last run's, as far as finishedAnew allows.
func (c *compiler) expand(a *app, need *bind.Need, request *workload.Request) (_ *workload.Workload, _ []object.Ref, reused bool) {
	if c.memory == nil || a.Broken {
		expanded := workload.Expand(*request)
		return expanded, refsOf(expanded.Objects), false
	}
	old, i := a.earlier, len(a.expansions)
	if old != nil && i < len(old.expansions) && old.expansions[i].servesFor(request) {
		e := old.expansions[i]
		e.request, e.given = request, need.Options
		a.expansions = append(a.expansions, e)
		return &workload.Workload{Objects: a.copyUnfinished(e.bodies, e.refs)}, e.refs, true
	}
	noting, exclusive, merged := *request, map[string]bool{}, false
	noting.PodKeys = func(path []string) (string, bool) {
		merged = true
		return request.PodKeys(path)
	}
	noting.Exclusive = func(claim string) bool {
		exclusive[claim] = request.Exclusive(claim)
		return exclusive[claim]
	}
	expanded := workload.Expand(noting)
	refs := refsOf(expanded.Objects)
	if expanded.Problems == nil {
		a.expansions = append(a.expansions, expansion{request, need.Options, exclusive, merged, a.copyUnfinished(expanded.Objects, refs), refs})
	}
	return expanded, refs, false
}

func refsOf(bodies []map[string]any) []object.Ref {
	refs := make([]object.Ref, len(bodies))
	for i, body := range bodies {
		refs[i] = object.RefOf(body)
	}
	return refs
}

func (e expansion) servesFor(next *workload.Request) bool {
	for claim, exclusive := range e.exclusive {
		if next.Exclusive(claim) != exclusive {
			return false
		}
	}
	return e.request.Provider == next.Provider && e.request.Name == next.Name && ir.Equal(e.request.Options, next.Options)
}

func (a *app) copyUnfinished(bodies []map[string]any, refs []object.Ref) []map[string]any {
	bodies = slices.Clone(bodies)
	for i, body := range bodies {
		if a.finishedAnew(refs[i]) {
			bodies[i] = data.CloneMap(body)
		}
	}
	return bodies
}

// fittedBefore returns the last run's draft of an object, if that had the same body and schemas and no problem with them.
func (c *compiler) fittedBefore(d *draft) *draft {
	if c.checksAlike {
		if old := c.last.index[d.Ref]; old != nil && old.fits && ir.Equal(old.Body, d.Body) {
			return old
		}
	}
	return nil
}
