package bind

import (
	"maps"
	"slices"
	"sync/atomic"

	"podc.dev/podc/internal/base/kept"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang"
	"podc.dev/podc/object"
)

// A pass is a pure function of values: the cluster's settings, the instance's
// names and body, its module, and the contracts and providers that it looks at.
// With a cache each pass notes those, and the next run takes a pass over if it
// finds them all the same. Whatever else a pass comes to read must be noted too.
//
// No position is taken over. The body is evaluated anew, against the views that
// it had before, which both proves it the same and gives its new places. Only one
// that stands in unchanged files, and reads nothing that changed, needs no proof.
// A pass that has a mistake is never taken over, since its wording reads the whole tree.
//
// What is taken over is copied as far as it points to instances, so that a run
// keeps no earlier run alive.

// basis is what one pass has read, beyond the settings and its instance's names.
type basis struct {
	module    *lang.Module
	consumers any
	// first is the body while no need is known. That of a child changes between its passes.
	first     map[string]any
	bodies    []bodyAt
	contracts []*lang.Contract
	providers []providerState
	// lacking says that it looked for a contract or a provider that is not there.
	lacking bool
}

// bodyAt is the value of the instance's body against one view of its needs.
type bodyAt struct {
	view   any
	fields map[string]any
}

// providerState is all that a pass can see of a provider.
type providerState struct {
	address   object.Instance
	disabled  bool
	module    *lang.Module
	namespace string
	app       map[string]any
	offer     *offer
	children  int
}

func (in *instance) providerState() providerState {
	return providerState{in.address(), in.disabled, in.module, in.Namespace, in.app, in.offer, len(in.children)}
}

func (s providerState) equal(other providerState) bool {
	if s.disabled != other.disabled || s.module != other.module || s.namespace != other.namespace || !ir.Equal(s.app, other.app) {
		return false
	}
	if s.offer == nil || other.offer == nil || s.children != other.children {
		return s.offer == other.offer && s.children == other.children
	}
	a, b := s.offer.runtime, other.offer.runtime
	return s.offer.equal(other.offer) && (a == b || a != nil && b != nil && a.Consumer == b.Consumer && ir.Equal(a.Options, b.Options))
}

// The methods that note a read do nothing to a nil basis, which is that of a pass that is not kept.

func (b *basis) noteBody(view any, body lang.Body) {
	if b != nil {
		b.bodies = append(b.bodies, bodyAt{view, body.Fields})
	}
}

func (b *basis) noteContract(contract *lang.Contract) {
	if b != nil && !slices.Contains(b.contracts, contract) {
		b.contracts, b.lacking = append(b.contracts, contract), b.lacking || contract == nil
	}
}

func (b *basis) noteChoice(r *resolver, c *choice) {
	if b == nil {
		return
	}
	b.lacking = b.lacking || c.pending != nil && c.pending.On == ""
	for _, e := range c.entries {
		b.noteProvider(r.declared[e.provider.Instance])
	}
}

// noteProvider also notes its children, any of which may serve in its place.
func (b *basis) noteProvider(in *instance) {
	if b == nil || in == nil || slices.ContainsFunc(b.providers, func(s providerState) bool { return s.address == in.address() }) {
		return
	}
	b.providers, b.lacking = append(b.providers, in.providerState()), b.lacking || in.nest != nil && in.nest.unsure
	for _, child := range in.children {
		b.noteProvider(child)
	}
}

// lastRun finds where a cache holds a tree's last run. It is nil if nothing is to be kept.
func lastRun(options lang.Options, tree *lang.Tree) *atomic.Pointer[resolver] {
	if options.Cache == nil || options.Plain {
		return nil
	}
	return kept.Of[atomic.Pointer[resolver]]((*kept.Store)(options.Cache), tree.Dirs[0])
}

func (r *resolver) findLastBodies() {
	if r.memory == nil {
		return
	}
	if last := r.memory.Load(); last != nil && r.Tree.SameScope(last.Tree) {
		r.written = last.declared
	}
}

// findUnedited finds the instance of the last run, if its body gives the same values at the same places.
func (in *instance) findUnedited() {
	if old := in.r.written[in.address()]; old != nil && in.declaration.SameSyntax(old.declaration) {
		in.unedited = old
	}
}

// findLastRun finds the last run, unless it differs in what any pass may read.
func (r *resolver) findLastRun() {
	if r.memory == nil {
		return
	}
	last := r.memory.Load()
	if last != nil && ir.Equal(last.cluster, r.cluster) && last.anyBinding == r.anyBinding &&
		maps.EqualFunc(last.bindings, r.bindings, (*choice).equal) &&
		slices.Equal(last.Tree.Contracts(), r.Tree.Contracts()) && slices.Equal(last.Tree.Impls(), r.Tree.Impls()) {
		r.last = last.declared
	}
}

// keep leaves this run for the next. While a file is half typed, the run that still had its instances is of more use.
func (r *resolver) keep() {
	r.last, r.written = nil, nil
	for _, in := range r.all {
		in.unedited = nil
	}
	if r.memory == nil {
		return
	}
	if last := r.memory.Load(); last == nil || last.Tree.Partial || !r.Tree.Partial {
		r.memory.Store(r)
	}
}

func (c *choice) equal(other *choice) bool {
	return slices.EqualFunc(c.entries, other.entries, func(a, b entry) bool { return a.provider == b.provider }) &&
		(c.pending == other.pending || c.pending != nil && other.pending != nil && *c.pending == *other.pending)
}

// keep notes a pass that the next run may take over.
func (p *pass) keep() {
	if p.basis == nil {
		return
	}
	sound := !p.basis.lacking && len(p.firstProblems) == 0 && p.group.earlier == nil && p.mistakes == nil
	eachNeed(p.needs, func(n *need) {
		sound = sound && n.mistakes == nil && (n.answer == nil || n.answer.mistakes == nil && n.answer.earlier == nil)
	})
	if sound {
		p.passes = append(p.passes, p)
	}
}

// reuse returns a pass of the last run that would come out the same now, or nil.
func (in *instance) reuse() *pass {
	old := in.r.last[in.address()]
	if old == nil || in.r.tracing || len(in.firstProblems) > 0 || old.Name != in.Name || old.Namespace != in.Namespace ||
		old.twin != in.twin || !ir.Equal(old.app, in.app) || old.role() != in.role() ||
		in.unedited != old && !slices.EqualFunc(old.declaration.Reads, in.declaration.Reads, sameRead) {
		return nil
	}
	for _, earlier := range old.passes {
		if body, holds := in.inputsUnchanged(earlier); holds {
			p := &pass{
				instance: in, body: body, options: earlier.options, output: earlier.output, passed: earlier.passed, visible: earlier.visible,
				basis: earlier.basis, surveyed: earlier.surveyed, vetted: earlier.vetted, noDollar: earlier.noDollar,
			}
			p.group = p.adopt(earlier.group, nil, in.unedited == old)
			for _, provider := range earlier.consulted {
				p.consulted = append(p.consulted, in.r.declared[provider.address()])
			}
			return p
		}
	}
	return nil
}

func sameRead(a, b lang.Read) bool {
	return a.InFulfilment == b.InFulfilment && slices.Equal(a.Path, b.Path)
}

// inputsUnchanged reports whether all that a pass read is the same now, and gives the body as it would last be evaluated.
func (in *instance) inputsUnchanged(earlier *pass) (body lang.Body, holds bool) {
	b := earlier.basis
	if b.module != in.module || !ir.Equal(b.first, in.first.Fields) || !ir.Equal(b.consumers, in.consumers()) {
		return body, false
	}
	for _, contract := range b.contracts {
		if now, _ := in.tree().Contract(contract.Name); now != contract {
			return body, false
		}
	}
	for _, seen := range b.providers {
		if now := in.r.declared[seen.address]; now == nil || !seen.equal(now.providerState()) {
			return body, false
		}
	}
	if in.unedited == earlier.instance {
		return earlier.body.Of(in.declaration), true
	}
	body = in.first
	for _, seen := range b.bodies {
		next, problems := in.declaration.Eval(in.app, seen.view)
		body = next
		if len(problems) > 0 || !ir.Equal(body.Fields, seen.fields) {
			return body, false
		}
	}
	return body, true
}

// adopt copies the needs of an earlier pass into this one. Their values are shared.
func (p *pass) adopt(earlier group, owner *need, unedited bool) group {
	g := group{view: earlier.view, needs: make([]*need, len(earlier.needs))}
	for i, old := range earlier.needs {
		n := new(*old)
		n.pass, n.owner, n.placed, g.needs[i] = p, owner, old.placed && unedited, n
		if n.ChosenBy == object.ByCluster {
			n.ChosenAt = p.r.bindings[n.Contract].at
		}
		if old.answer != nil {
			n.answer = new(*old.answer)
			n.answer.instance, n.answer.group = p.r.declared[old.answer.provider.Instance], p.adopt(old.answer.group, n, unedited)
		}
	}
	return g
}
