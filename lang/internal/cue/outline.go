package cue

import (
	"strconv"
	"sync/atomic"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"podc.dev/podc/internal/model/ir"
)

// outline is the fields that files spell out, merged by name. It says where a
// value is written without evaluating anything.
type outline struct {
	sites []site
	// fields has a list's items under their indexes.
	fields map[string]*outline
	// computed merges the fields whose names are computed.
	computed *outline
	// open says that the value is not just struct literals of plain fields: it
	// has a pattern, a condition, a reference, or is no struct at all.
	open bool
	// digest is made when it is first needed. The outline of one file outlasts a run, and nothing else in it changes.
	digest atomic.Pointer[digest]
}

// site is one declaration of a field. An item of a list has no label.
type site struct {
	file  *File
	label ast.Label
	value ast.Expr
	// parent is the label of the field that holds this one, where an outline knows it.
	parent ast.Label
}

func (s site) place() ir.Place {
	value := s.file.at(s.value)
	if s.label == nil {
		return ir.Place{Key: value, Value: value}
	}
	return ir.Place{Key: s.file.at(s.label), Value: value}
}

func outlineOf(files []*File) *outline {
	root := &outline{}
	for _, f := range files {
		root.addDecls(f, f.tree.Decls)
	}
	return root
}

// merged gives what outlineOf does. It shares each part that only one of the outlines has.
func merged(outlines []*outline) *outline {
	if len(outlines) == 1 {
		return outlines[0]
	}
	o, fields := &outline{}, map[string][]*outline{}
	var computed []*outline
	for _, part := range outlines {
		o.sites, o.open = append(o.sites, part.sites...), o.open || part.open
		for name, field := range part.fields {
			fields[name] = append(fields[name], field)
		}
		if part.computed != nil {
			computed = append(computed, part.computed)
		}
	}
	if len(fields) > 0 {
		o.fields = make(map[string]*outline, len(fields))
	}
	for name, parts := range fields {
		o.fields[name] = merged(parts)
	}
	if computed != nil {
		o.computed = merged(computed)
	}
	return o
}

func (o *outline) child(name string) *outline {
	child := o.fields[name]
	if child == nil {
		if o.fields == nil {
			o.fields = map[string]*outline{}
		}
		child = &outline{}
		o.fields[name] = child
	}
	return child
}

func (o *outline) addDecls(f *File, decls []ast.Decl) {
	for _, decl := range decls {
		switch decl := decl.(type) {
		case *ast.Field:
			name, static := labelOf(decl.Label)
			_, pattern := decl.Label.(*ast.ListLit)
			s := site{file: f, label: decl.Label, value: decl.Value}
			if len(o.sites) > 0 {
				s.parent = o.sites[len(o.sites)-1].label
			}
			switch {
			case !regular(decl.Label):
			case static:
				o.child(name).add(s)
				o.open = o.open || decl.Constraint != token.ILLEGAL
			case pattern:
				o.open = true
			default:
				o.open = true
				if o.computed == nil {
					o.computed = &outline{}
				}
				o.computed.add(s)
			}
		case *ast.EmbedDecl:
			o.open = true
			o.addValue(f, decl.Expr)
		case *ast.Comprehension:
			o.open = true
			o.addValue(f, decl.Value)
		}
	}
}

func (o *outline) add(s site) {
	o.sites = append(o.sites, s)
	o.addValue(s.file, s.value)
}

func (o *outline) addValue(f *File, value ast.Expr) {
	if body, ok := value.(*ast.StructLit); ok {
		o.addDecls(f, body.Elts)
		return
	}
	o.open = true
	switch x := value.(type) {
	case *ast.ParenExpr:
		o.addValue(f, x.X)
	case *ast.Alias:
		o.addValue(f, x.Expr)
	case *ast.BinaryExpr:
		if x.Op == token.AND {
			o.addValue(f, x.X)
			o.addValue(f, x.Y)
		}
	case *ast.ListLit:
		for i, item := range x.Elts {
			switch item.(type) {
			case *ast.Comprehension, *ast.Ellipsis:
				return
			}
			o.child(strconv.Itoa(i)).add(site{file: f, value: item})
		}
	}
}

// find follows a path as far as it can, and says how many steps it took.
func (o *outline) find(path ...string) (found *outline, steps int) {
	if len(path) == 0 {
		return o, 0
	}
	found = o
	for _, next := range []*outline{o.fields[path[0]], o.computed} {
		if next != nil {
			if deepest, taken := next.find(path[1:]...); taken+1 > steps {
				found, steps = deepest, taken+1
			}
		}
	}
	return found, steps
}

// exact follows a path of literal names, and is nil if it cannot.
func (o *outline) exact(path ...string) *outline {
	for _, step := range path {
		o = o.fields[step]
		if o == nil {
			return nil
		}
	}
	return o
}

// site picks the declaration that most likely gives the value: the first that is no constraint.
func (o *outline) site() site {
	for _, s := range o.sites {
		switch x := s.value.(type) {
		case *ast.UnaryExpr:
		case *ast.BinaryExpr:
			if x.Op != token.OR && x.Op != token.AND {
				return s
			}
		case *ast.Ident:
			if x.Node != nil || !builtinName(x.Name) {
				return s
			}
		default:
			return s
		}
	}
	return o.sites[0]
}

// Trace implements ir.Module.
func (u *unit) Trace(path ...string) ir.Origin {
	found, steps := u.outline.find(path...)
	if len(u.files) == 0 {
		return ir.Origin{}
	}
	if steps == 0 {
		start := u.files[0].start()
		return ir.Origin{Place: ir.Place{Key: start, Value: start}}
	}
	s := found.site()
	// Where the rest of the path is not spelled out, it comes from a value that is no literal.
	for _, other := range found.sites {
		if _, literal := other.value.(*ast.StructLit); !literal && steps < len(path) {
			s = other
		}
	}
	origin := ir.Origin{Place: s.place(), Steps: steps}
	if len(found.fields) > 0 && steps == len(path) {
		return origin
	}
	for _, operand := range operands(s.value, token.AND) {
		if _, literal := operand.(*ast.StructLit); literal {
			continue
		}
		for _, read := range s.file.usesIn(operand) {
			origin.Reads = append(origin.Reads, read.Read)
			origin.Copy = len(origin.Reads) == 1 && read.expr == operand
		}
	}
	return origin
}
