package cue

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/object"
)

const overridesField = "overrides"

// ofTree returns what the files of one tree spell out at a path.
func (c *Cluster) ofTree(tree int, path ...string) *outline {
	all, own := c.outline.exact(path...), &outline{}
	switch {
	case all == nil:
	case len(c.trees) == 1 && !c.env.Plain:
		return all
	default:
		for _, s := range all.sites {
			if slices.Contains(c.trees[tree], s.file) {
				own.add(s)
			}
		}
	}
	return own
}

// Overrides evaluates the `overrides` of one tree, which are not unified with those of another.
// Included lists the instances that a pattern among them reaches.
func (c *Cluster) Overrides(tree int, scope ir.Scope, included func() []object.Instance) (ir.Overriding, diag.List) {
	r := overridesReader{Cluster: c, own: c.ofTree(tree, overridesField), scope: scope}
	// A value that is embedded at the top of a file may bring them.
	open := c.outline.open && slices.ContainsFunc(c.files, func(f *File) bool { return bytes.Contains(f.text, []byte(overridesField)) }) &&
		slices.ContainsFunc(c.trees[tree], (*File).hasHelpers)
	if len(r.own.sites) == 0 && !open {
		return ir.Overriding{}, nil
	}
	if open || c.env.Plain || !r.readDirect() {
		r.result, r.problems = ir.Overriding{}, nil
		r.evaluateTree(tree, open, included)
	}
	slices.SortFunc(r.result.Blocks, func(a, b ir.Block) int { return a.Instance.Compare(b.Instance) })
	return r.result, r.problems
}

type overridesReader struct {
	*Cluster
	own      *outline
	scope    ir.Scope
	result   ir.Overriding
	problems diag.List
}

// readDirect fails unless all the overrides are only data.
func (r *overridesReader) readDirect() bool {
	read := func(path ...string) bool {
		v := r.valueAt(path...)
		if v.direct, v.isDirect = r.direct(v.outline); v.isDirect {
			r.add(v)
		}
		return v.isDirect
	}
	if !r.own.onlyFields() {
		return false
	}
	for name, field := range r.own.fields {
		if name != "apps" {
			if !read(name) {
				return false
			}
			continue
		}
		for module, instances := range field.fields {
			isComputed := func(key string) bool { return !read(name, module, key) }
			if !instances.onlyFields() || slices.ContainsFunc(ir.Keys(instances.fields), isComputed) {
				return false
			}
		}
		if !field.onlyFields() {
			return false
		}
	}
	return true
}

func (r *overridesReader) evaluateTree(tree int, open bool, included func() []object.Instance) {
	foreign := func(f *File) bool { return !slices.Contains(r.trees[tree], f) }
	recipe := r.recipe(filesOf(r.own), func(f *File, path []string) bool { return path[0] != overridesField || foreign(f) })
	recipe.mute = foreign
	var declared strings.Builder
	for _, address := range included() {
		if open || r.mayHavePattern(address.Module) {
			fmt.Fprintf(&declared, "%s: apps: %q: %q: _\n", overridesField, address.Module, address.Key)
		}
	}
	recipe.extra += declared.String()
	var in encoder
	root, problems := r.evaluate(r.compile(recipe), r.scope, &in)
	r.problems = append(r.problems, problems...)
	floating := r.floatingInOverrides()
	var visit func(value cue.Value, path ...string)
	visit = func(value cue.Value, path ...string) {
		if len(path) == 0 || path[0] == "apps" && len(path) < 3 {
			problems := r.frame(value, slices.Concat([]string{overridesField}, path), r.scope, &in, func(name string, field cue.Value) {
				visit(field, append(slices.Clip(path), name)...)
			})
			r.problems = append(r.problems, problems...)
			return
		}
		v := r.valueAt(path...)
		// An instance that no pattern has reached is only declared.
		if value.IncompleteKind() == cue.TopKind && r.own.exact(path...) == nil {
			return
		}
		if len(v.outline.sites) == 0 {
			v.outline = &outline{sites: r.bringers(path), open: true}
		}
		v.value, v.in, v.Floating = value, in, floating
		r.add(v)
	}
	if value := root.LookupPath(cue.MakePath(cue.Str(overridesField))); root.Exists() && value.Exists() {
		visit(value)
	}
}

// bringers finds where overrides that no text spells out, such as embedded data, are brought in.
func (r *overridesReader) bringers(path []string) []site {
	isLiteral := func(s site) bool {
		body, ok := s.value.(*ast.StructLit)
		return ok && !slices.ContainsFunc(body.Elts, func(decl ast.Decl) bool {
			_, isField := decl.(*ast.Field)
			return !isField
		})
	}
	for n := len(path); n >= 0; n-- {
		found, _ := r.own.find(path[:n]...)
		if sites := slices.DeleteFunc(slices.Clone(found.sites), isLiteral); len(sites) > 0 {
			return sites
		}
	}
	nearest, _ := r.own.find(path...)
	return nearest.sites
}

// mayHavePattern reports whether the overrides may reach an instance of a module without naming it.
func (r *overridesReader) mayHavePattern(module string) bool {
	apps, instances := r.own.exact("apps"), r.own.exact("apps", module)
	return r.own.open || apps != nil && apps.open || instances != nil && instances.open
}

// floatingInOverrides lists the reads of app and needs that may become part of any override.
func (r *overridesReader) floatingInOverrides() []ir.Read {
	reads := r.floatingReads()
	for _, s := range r.own.sites {
		reads = append(reads, instanceReads(s)...)
	}
	return reads
}

func instanceReads(s site) (reads []ir.Read) {
	for _, read := range s.file.usesIn(s.value) {
		if read.Path[0] == "needs" || read.Path[0] == "app" {
			reads = append(reads, read.Read)
		}
	}
	return reads
}

func (r *overridesReader) valueAt(path ...string) *Value {
	v := &Value{unit: r.unit, path: slices.Concat([]string{overridesField}, path), outline: &outline{}}
	if found, steps := r.own.find(path...); steps == len(path) {
		v.outline = found
	}
	if exact := r.own.exact(path...); exact != nil {
		v.outline = exact
		for _, s := range exact.sites {
			v.Reads = append(v.Reads, instanceReads(s)...)
		}
	}
	return v
}

// add takes the overrides of one instance, or a field beside apps.
func (r *overridesReader) add(v *Value) {
	path := v.path[1:]
	if path[0] != "apps" {
		node, problems := v.node(r.scope, nil, nil)
		r.result.Rest, r.problems = ir.Replace(r.result.Rest, ir.Under(path, node)), append(r.problems, problems...)
		return
	}
	block := v.block(r.scope)
	block.Instance = object.Instance{Module: path[1], Key: path[2]}
	block.Module, block.Key = r.placeOf(path[:2]).Key, r.placeOf(path).Key
	block.Repeated = r.own.exact(path...) == nil || r.mayHavePattern(path[1])
	r.result.Blocks = append(r.result.Blocks, block)
}

func (r *overridesReader) placeOf(path []string) ir.Place {
	found := r.own.exact(path...)
	if found == nil {
		found, _ = r.own.find(path...)
	}
	if len(found.sites) == 0 {
		return r.Trace(overridesField).Place
	}
	return found.sites[0].place()
}

// block gives the value the form of an HCL block, in which each part has its place.
func (v *Value) block(scope ir.Scope) ir.Block {
	return ir.Block{
		Reads: slices.Concat(v.Reads, v.Floating),
		Eval: func(app, needs any) (*ir.Node, diag.List) {
			return v.node(ir.Scope{"vars": scope["vars"], "cluster": scope["cluster"], "app": app, "needs": needs}, nil, nil)
		},
	}
}

// Declarers gives a place in each file that may declare an instance, as far as the text tells. It is empty if any may.
func (c *Cluster) Declarers(address object.Instance) (places []diag.Range) {
	add := func(o *outline) {
		for i := 0; o != nil && i < len(o.sites); i++ {
			if i == 0 || o.sites[i].file.name != o.sites[i-1].file.name {
				places = append(places, diag.Range{File: o.sites[i].file.name})
			}
		}
	}
	exact := c.outline.exact("apps", address.Module, address.Key)
	add(exact)
	for _, o := range []*outline{c.outline.exact("apps"), c.outline.exact("apps", address.Module)} {
		if o != nil && exact == nil && o.open {
			add(o)
		} else if o != nil {
			add(o.computed)
		}
	}
	return places
}
