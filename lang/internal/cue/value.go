package cue

import (
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/object"
)

// Value is what the CUE cluster files say about one instance or one top-level field.
type Value struct {
	// Reads lists its own reads of app and needs, and Floating those in structs that it may be unified with.
	Reads, Floating []ir.Read

	unit    *unit
	path    []string
	outline *outline
	// It is either direct, or a value of a program that in has filled.
	direct   any
	isDirect bool
	value    cue.Value
	in       encoder
	// constant is the node of a top-level field that is the same in every round.
	constant *ir.Node
	// origins is set for an instance whose loops and patterns could be unrolled.
	origins *origins
	// template, if set, is tried first. The value of a program then comes from shared, when it is first needed.
	template *template
	shared   func() (map[object.Instance]*Value, diag.List)
	// anchors holds the paths of the structs that read app or needs, as far as they show without either.
	anchors [][]cue.Selector
	blocked atomic.Int32
}

// lock takes the lock that the value shares with the other parts of its program, and evaluates that if nothing has yet.
func (v *Value) lock() {
	v.blocked.Add(1)
	v.unit.parts.Lock()
	v.blocked.Add(-1)
	if v.template != nil && !v.value.Exists() {
		instances, _ := v.shared()
		if part := instances[object.Instance{Module: v.path[1], Key: v.path[2]}]; part != nil {
			v.value, v.in = part.value, part.in
		}
	}
}

// Blocked reports whether a call is waiting for that lock.
func (v *Value) Blocked() bool { return v.blocked.Load() > 0 }

// SetsOnly reports whether the value's own declarations spell out no field but one, and nothing else.
func (v *Value) SetsOnly(field string) bool {
	o := v.outline
	return !o.open && (len(o.fields) == 0 || len(o.fields) == 1 && o.fields[field] != nil)
}

// node is Eval for a top-level field, with positions. A nil Value adds nothing to what is given.
func (v *Value) node(scope ir.Scope, given *ir.Node, problems diag.List) (*ir.Node, diag.List) {
	switch {
	case v == nil:
		return given, problems
	case !v.isDirect && !v.value.Exists():
		return &ir.Node{Leaf: ir.Pending{}}, problems
	case v.constant != nil && given == nil:
		return v.constant, problems
	}
	value, found := v.Eval(scope, given)
	return nodeOf(value, nil, func(path ...string) (ir.Place, int) { return v.Locate(given, path...) }), slices.Concat(problems, found)
}

// NoStruct reports whether the value is known to be something other than a struct.
func (v *Value) NoStruct() bool {
	if v.isDirect {
		return slices.Contains([]string{"a string", "a number", "a boolean", "a list"}, ir.Kind(v.direct))
	}
	if v.template != nil && v.template.isStruct {
		return false
	}
	v.lock()
	defer v.unit.parts.Unlock()
	return v.value.Kind()&^(cue.StructKind|cue.NullKind) != 0
}

// Eval unifies the value with what HCL gives, which may be nil. The scope has app and needs for an instance.
func (v *Value) Eval(scope ir.Scope, given *ir.Node) (any, diag.List) {
	if !v.isDirect {
		return v.unify(scope, given)
	}
	r := reading{scope: scope, speller: &v.unit.speller}
	value := r.value(v.direct)
	if given == nil {
		return value, r.problems
	}
	merged, conflicts := ir.Merge(nodeOf(value, nil, v.locate), given, v.path...)
	return merged.Data(), append(r.problems, conflicts...)
}

func (v *Value) unify(scope ir.Scope, given *ir.Node) (any, diag.List) {
	if pending, ok := given.Data().(ir.Pending); ok {
		return pending, nil
	}
	if fields, isStruct := given.Data().(map[string]any); v.template != nil && (isStruct || given == nil) {
		known, holes := ir.KnownPart(fields)
		if fields, ok := v.template.eval(scope, known); ok {
			return ir.WithHoles(fields, holes), nil
		}
	}
	v.lock()
	defer v.unit.parts.Unlock()
	if v.template != nil && !v.value.Exists() {
		_, problems := v.shared()
		return ir.Pending{}, problems
	}
	in := &encoder{slices.Clone(v.in.pending)}
	value, holes := v.value, []ir.Hole(nil)
	if fields, ok := given.Data().(map[string]any); ok {
		fields, holes = ir.KnownPart(fields)
		value = value.FillPath(cue.Path{}, in.expr(fields))
	} else if given != nil {
		value = value.FillPath(cue.Path{}, in.expr(given.Data()))
	}
	x, data := v.export(value, scope, in)
	if fields, ok := data.(map[string]any); ok {
		data = ir.WithHoles(fields, holes)
	}
	return data, v.explainAll(x.failures, scope, given, holes)
}

// explainAll words the failures of a value that was unified with what is given, but for the holes in that.
func (v *Value) explainAll(failures []failure, scope ir.Scope, given *ir.Node, holes []ir.Hole) (problems diag.List) {
	_, waits := v.waiting(scope)
	var list []string
	for _, f := range failures {
		// Two lists are one mistake, however many of their items differ.
		n := len(problems)
		if n > 0 && problems[n-1].Help == ir.ListsDoNotAppend && list != nil && slices.Equal(list, ir.ListAround(f.path)) {
			continue
		}
		list = ir.ListAround(f.path)
		node, steps := given.Find(f.path...)
		// A pending value was not unified, so it is not what CUE refuses.
		isGiven := node != nil && steps == len(f.path) && (node.Fields != nil || ir.Known(node.Data()))
		switch {
		case f.kind == fatal && isGiven && (node.Fields == nil || refusesStruct(f.err)):
			problems = append(problems, v.refusal(f, node, scope))
		case f.kind == fatal || !ir.Touches(holes, f.path) && (f.kind != incomplete || len(holes) == 0 && !waits):
			problems = append(problems, v.explain(f, scope))
		}
	}
	return problems
}

func refusesStruct(err error) bool {
	text := textOf(err)
	return strings.Contains(text, "not allowed") || strings.Contains(text, "mismatched types")
}

// waiting finds a read of a field that its struct may yet gain, which CUE takes for one that is not there.
func (v *Value) waiting(scope ir.Scope) (ir.Pending, bool) {
	for _, reads := range [][]ir.Read{v.Reads, v.Floating} {
		for _, read := range reads {
			for n := 1; n < len(read.Path); n++ {
				parent, _ := ir.Lookup(scope, read.Path[:n]...)
				fields, _ := parent.(map[string]any)
				if pending, open := fields[ir.More].(ir.Pending); open && fields[read.Path[n]] == nil {
					return pending, true
				}
			}
		}
	}
	return ir.Pending{}, false
}

// export gives app and needs to each struct that reads them. More of those may appear as conditions come to hold.
func (v *Value) export(value cue.Value, scope ir.Scope, in *encoder) (*exporter, any) {
	reading := scope["app"] != nil && len(v.Reads)+len(v.Floating) > 0
	anchors, inputs := &anchorTree{here: reading && len(v.Reads) > 0}, v.inputs(scope)
	if reading {
		for _, path := range v.anchors {
			anchors.add(path)
		}
	}
	waiting, _ := v.waiting(scope)
	for {
		filled, bare := value, !anchors.here && anchors.children == nil
		if !bare {
			filled = value.FillPath(cue.Path{}, anchors.expr(in, inputs))
		}
		x := &exporter{in: in, waiting: waiting, findAnchors: reading}
		data := x.value(filled)
		if bare && value == v.value {
			v.anchors = x.anchors
		}
		grown := false
		for _, path := range x.anchors {
			grown = anchors.add(path) || grown
		}
		if !grown {
			return x, data
		}
	}
}

// inputs returns as much of app and needs as the value may read.
func (v *Value) inputs(scope ir.Scope) ir.Scope {
	if scope["app"] == nil {
		return nil
	}
	paths := &reads{}
	for _, read := range slices.Concat(v.Reads, v.Floating) {
		paths.add(read.Path)
	}
	s := shaper{usage: &usage{}, build: true}
	return s.read(scope, paths, true).(map[string]any)
}

// anchorTree holds the paths of the structs that read app or needs.
type anchorTree struct {
	here     bool
	step     cue.Selector
	children []*anchorTree
}

// add reports whether the path is new.
func (t *anchorTree) add(path []cue.Selector) bool {
	for _, step := range path {
		i := slices.IndexFunc(t.children, func(child *anchorTree) bool { return child.step.String() == step.String() })
		if i < 0 {
			i, t.children = len(t.children), append(t.children, &anchorTree{step: step})
		}
		t = t.children[i]
	}
	was := t.here
	t.here = true
	return !was
}

func (t *anchorTree) expr(in *encoder, inputs ir.Scope) ast.Expr {
	body, list := &ast.StructLit{}, &ast.ListLit{}
	if t.here {
		body = in.inputs(inputs)
	}
	for _, child := range t.children {
		switch step, inner := child.step, child.expr(in, inputs); step.LabelType() {
		case cue.IndexLabel:
			for len(list.Elts) <= step.Index() {
				list.Elts = append(list.Elts, ast.NewIdent("_"))
			}
			list.Elts[step.Index()] = inner
		case cue.StringLabel:
			body.Elts = append(body.Elts, &ast.Field{Label: ast.NewString(step.Unquoted()), Value: inner})
		default:
			body.Elts = append(body.Elts, &ast.Field{Label: ast.NewIdent(step.String()), Value: inner})
		}
	}
	if list.Elts != nil {
		list.Elts = append(list.Elts, &ast.Ellipsis{})
		return list
	}
	return body
}

func (v *Value) explain(f failure, scope ir.Scope) diag.Diagnostic {
	d := explainer{v.unit, scope, v.path}.explain(f)
	// A field that a template or a pattern asks for is the instance's to set.
	_, steps := v.outline.find(f.path...)
	if (f.kind == absent || f.kind == unset) && steps < len(f.path) && len(v.outline.sites) > 0 {
		d = d.WithRelated(d.Range, "it is asked for here")
		d.Range = v.outline.sites[0].place().Key
	}
	return d
}

// refusal explains why CUE does not take a value that HCL gives.
func (v *Value) refusal(f failure, given *ir.Node, scope ir.Scope) diag.Diagnostic {
	path := slices.Concat(v.path, f.path)
	_, alone := v.export(v.value, scope, &encoder{slices.Clone(v.in.pending)})
	declared := lookupValue(v.value, f.path)
	_, isDefault := declared.Default()
	own, ok := ir.Lookup(alone, f.path...)
	if ok && ir.Known(own) && (!isDefault || declared.Kind() == cue.ListKind) {
		place, _ := v.locate(f.path...)
		return ir.Conflict(path, own, place.Value, given.Data(), given.Value)
	}
	d := explainer{v.unit, scope, v.path}.explain(f)
	if s, ok := v.unit.siteOf(declared); ok && d.Code == diag.Conflict {
		kind, _, choices := typeOf(s)
		d = ir.Mismatch(path, given.Data(), typeWords(kind), choices).WithRelated(s.place().Value, "the constraint")
		if d.Fixes == nil {
			d.Help = obeyConstraint
		}
	}
	d.Range = given.Value
	if d.Code == diag.UnknownField {
		d.Range = given.Key
	}
	for i := range d.Fixes {
		d.Fixes[i].Range = d.Range
	}
	return d
}

// lookupValue follows a path, into optional fields too.
func lookupValue(v cue.Value, path []string) cue.Value {
	for _, step := range path {
		next := v.LookupPath(cue.MakePath(cue.Str(step)))
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && !next.Exists() {
			next = v.LookupPath(cue.MakePath(cue.Index(i)))
		}
		if !next.Exists() {
			next = v.LookupPath(cue.MakePath(cue.Str(step).Optional()))
		}
		v = next
	}
	return v
}

// Locate finds the deepest field on a path that a file sets, and says how many steps lead to it.
func (v *Value) Locate(given *ir.Node, path ...string) (ir.Place, int) {
	place, steps, sure := v.locateInSyntax(path)
	if !sure {
		v.lock()
		defer v.unit.parts.Unlock()
		place, steps = v.locate(path...)
	}
	node, taken := given.Find(path...)
	if node != nil && (taken > steps || place.Key.File == "" || taken == steps && node.Fields == nil) {
		return node.Place, taken
	}
	return place, steps
}

// locateInSyntax is not sure if the value has to be evaluated.
func (v *Value) locateInSyntax(path []string) (place ir.Place, steps int, sure bool) {
	found, steps := v.outline.find(path...)
	if len(found.sites) > 0 {
		place = found.site().place()
	}
	// What the text does not spell out may come from a template or a pattern.
	for n := len(path); n > steps && !v.isDirect; n-- {
		if inherited, sure := v.origins.find(path[:n]); !sure {
			return place, steps, false
		} else if inherited != nil {
			return inherited.place(), n, true
		}
	}
	return place, steps, true
}

// locate needs the lock, unless the value is direct.
func (v *Value) locate(path ...string) (ir.Place, int) {
	place, steps, sure := v.locateInSyntax(path)
	for n := len(path); n > steps && !sure; n-- {
		value := lookupValue(v.value, path[:n-1]).LookupPath(cue.MakePath(cue.Str(path[n-1])))
		if s, ok := v.unit.siteOf(cue.Dereference(value)); ok && value.Exists() {
			return s.place(), n
		}
	}
	return place, steps
}
