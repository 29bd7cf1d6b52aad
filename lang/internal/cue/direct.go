package cue

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/token"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/model/ir"
)

// Most of a cluster file is data: literals, references, and reads of vars and
// needs, alone or inside strings. A value that is only that, and that nothing
// else constrains, is read off the syntax without the evaluator.

var plainNumber = lazy.Regexp(`^(0|[1-9]\d*)(\.\d+)?$`)

// constant returns the value of a literal string, number, boolean or null.
func constant(expr ast.Expr) (any, bool) {
	if minus, ok := expr.(*ast.UnaryExpr); ok && minus.Op == token.SUB {
		value, _ := constant(minus.X)
		number, ok := value.(json.Number)
		return "-" + ir.Trim(number), ok && ir.Trim(number) != "0" && number[0] != '-'
	}
	lit, ok := expr.(*ast.BasicLit)
	if !ok {
		return nil, false
	}
	switch lit.Kind {
	case token.STRING:
		text, err := literal.Unquote(lit.Value)
		return text, err == nil && !strings.HasSuffix(strings.TrimRight(lit.Value, "#"), "'")
	case token.INT, token.FLOAT:
		if plainNumber().MatchString(lit.Value) {
			return writtenNumber(lit.Value)
		}
	case token.TRUE, token.FALSE:
		return lit.Kind == token.TRUE, true
	case token.NULL:
		return nil, true
	}
	return nil, false
}

// reader gives the value of a piece of data that reads the scope.
type reader func(*reading) any

// reading is one evaluation of such data.
type reading struct {
	scope    ir.Scope
	speller  *ir.Speller
	problems diag.List
}

// direct returns a value, or a reader if it depends on the scope. It fails if the evaluator is needed.
func (u *unit) direct(o *outline) (any, bool) {
	if o.open {
		if len(o.sites) != 1 {
			return nil, false
		}
		if list, ok := o.sites[0].value.(*ast.ListLit); ok {
			return u.directList(o, len(list.Elts))
		}
		return u.directLeaf(o.sites[0])
	}
	if !o.onlyFields() {
		return nil, false
	}
	fields, reads := make(map[string]any, len(o.fields)), false
	for name, field := range o.fields {
		value, ok := u.direct(field)
		if !ok {
			return nil, false
		}
		_, isReader := value.(reader)
		fields[name], reads = value, reads || isReader
	}
	if !reads {
		return fields, true
	}
	return reader(func(r *reading) any {
		values := make(map[string]any, len(fields))
		for name, field := range fields {
			values[name] = r.value(field)
		}
		return values
	}), true
}

// digest is what each run asks of the outline of an instance.
type digest struct {
	// value and isDirect are what direct gives where nothing is refused.
	value    any
	isDirect bool
	// reads are those of app and needs. Module and key cover the two names, where they are first written.
	reads       []ir.Read
	module, key diag.Range
}

func (o *outline) digested() *digest {
	if d := o.digest.Load(); d != nil {
		return d
	}
	d, first := &digest{}, o.sites[0]
	d.value, d.isDirect = (&unit{}).direct(o)
	// An item of a list has no label.
	if first.parent != nil && first.label != nil {
		d.module, d.key = first.file.at(first.parent), first.file.at(first.label)
	}
	for _, s := range o.sites {
		for _, read := range s.file.usesIn(s.value) {
			if read.Path[0] == "needs" || read.Path[0] == "app" {
				d.reads = append(d.reads, read.Read)
			}
		}
	}
	d.reads = slices.Clip(d.reads)
	o.digest.Store(d)
	return d
}

// directOnce is direct, for the outline of an instance, which the next run may have too.
func (u *unit) directOnce(o *outline) (any, bool) {
	if len(u.refused) > 0 {
		return u.direct(o)
	}
	return o.digested().value, o.digested().isDirect
}

// SameSyntax reports whether two values are both nil, or both read off the very same syntax.
func (v *Value) SameSyntax(other *Value) bool {
	if v == nil || other == nil {
		return v == other
	}
	return v.isDirect && other.isDirect && v.outline == other.outline
}

// onlyFields reports whether a value is struct literals of regular fields, and nothing else.
func (o *outline) onlyFields() bool {
	if o.open {
		return false
	}
	for _, s := range o.sites {
		for _, decl := range s.value.(*ast.StructLit).Elts {
			field, ok := decl.(*ast.Field)
			if !ok || !regular(field.Label) || field.Alias != nil {
				return false
			}
			if _, alias := field.Label.(*ast.Alias); alias {
				return false
			}
		}
	}
	return true
}

func (r *reading) value(value any) any {
	if read, ok := value.(reader); ok {
		return read(r)
	}
	return value
}

func (u *unit) directList(o *outline, length int) (any, bool) {
	if len(o.fields) != length {
		return nil, false
	}
	items, reads := make([]any, length), false
	for i := range items {
		value, ok := u.direct(o.fields[strconv.Itoa(i)])
		if !ok {
			return nil, false
		}
		_, isReader := value.(reader)
		items[i], reads = value, reads || isReader
	}
	if !reads {
		return items, true
	}
	return reader(func(r *reading) any {
		values := make([]any, len(items))
		for i, item := range items {
			values[i] = r.value(item)
		}
		return values
	}), true
}

func (u *unit) directLeaf(s site) (any, bool) {
	if value, ok := constant(s.value); ok {
		return value, true
	}
	if text, ok := s.value.(*ast.Interpolation); ok {
		return u.directText(s.file, text)
	}
	read, ok := u.directRead(s.file, s.value)
	if !ok {
		return nil, false
	}
	if read.Path[0] == "apps" || read.Path[0] == "impl" {
		return ir.ReferenceOf(read)
	}
	return reader(func(r *reading) any { return r.lookup(read) }), true
}

func (u *unit) directRead(f *File, expr ast.Expr) (ir.Read, bool) {
	uses := f.usesIn(expr)
	if len(uses) != 1 || uses[0].expr != expr || u.refused[identAt{f, expr.Pos().Offset()}] {
		return ir.Read{}, false
	}
	return uses[0].Read, true
}

func (r *reading) lookup(read ir.Read) any {
	value, found := ir.Lookup(r.scope, read.Path...)
	if !found {
		r.problems = append(r.problems, r.speller.Undefined(read, r.scope))
		return ir.Pending{}
	}
	return value
}

// directText reads a string in plain quotes that has only reads inside.
func (u *unit) directText(f *File, text *ast.Interpolation) (any, bool) {
	var pieces []string
	var reads []ir.Read
	for i, part := range text.Elts {
		if i%2 == 1 {
			read, ok := u.directRead(f, part)
			if !ok || read.Path[0] == "apps" || read.Path[0] == "impl" {
				return nil, false
			}
			reads = append(reads, read)
			continue
		}
		// A piece starts with " or ), and ends with " or \(.
		written, end := part.(*ast.BasicLit).Value, len(`\(`)
		if i == len(text.Elts)-1 {
			end = len(`"`)
		}
		if i == 0 && (written[0] != '"' || strings.HasPrefix(written, `"""`)) {
			return nil, false
		}
		piece, err := literal.Unquote(`"` + written[1:len(written)-end] + `"`)
		if err != nil {
			return nil, false
		}
		pieces = append(pieces, piece)
	}
	return reader(func(r *reading) any {
		joined := pieces[0]
		for i, read := range reads {
			value := r.lookup(read)
			piece, ok := ir.Interpolated(value)
			if pending, waits := ir.Waits(value); waits {
				return pending
			} else if !ok {
				r.problems = append(r.problems, ir.NotText(read, value))
				return ir.Pending{}
			}
			joined += piece + pieces[i+1]
		}
		return joined
	}), true
}

// Listed returns cluster.include or cluster.varFiles, which must be a literal, from the pieces of one file.
func Listed(pieces []*File, field string) (*ir.Node, diag.List) {
	var outlines []*outline
	for _, f := range pieces {
		if o := f.outline().exact("cluster", field); o != nil {
			outlines = append(outlines, o)
		}
	}
	if outlines == nil {
		return nil, nil
	}
	include := merged(outlines)
	value, ok := (&unit{}).direct(include)
	if _, reads := value.(reader); !ok || reads || include.sites[0].file.conditional(include.sites[0].label) {
		return nil, diag.List{ir.ComputedList(field, include.site().place().Value)}
	}
	return nodeOf(value, nil, func(path ...string) (ir.Place, int) {
		found, steps := include.find(path...)
		return found.site().place(), steps
	}), nil
}

// conditional reports whether a node stands under an if or a for.
func (f *File) conditional(inner ast.Node) (found bool) {
	ast.Walk(f.tree, nil, func(node ast.Node) {
		_, isComprehension := node.(*ast.Comprehension)
		found = found || isComprehension && covers(node, inner.Pos().Offset())
	})
	return found
}

// nodeOf gives each part of a value its place.
func nodeOf(value any, path []string, locate func(path ...string) (ir.Place, int)) *ir.Node {
	node := &ir.Node{}
	node.Place, _ = locate(path...)
	switch value := value.(type) {
	case map[string]any:
		node.Fields = make(map[string]*ir.Node, len(value))
		for key, field := range value {
			node.Fields[key] = nodeOf(field, append(path, key), locate)
		}
	case []any:
		node.Items = make([]*ir.Node, len(value))
		for i, item := range value {
			node.Items[i] = nodeOf(item, append(path, strconv.Itoa(i)), locate)
		}
	default:
		node.Leaf = value
	}
	return node
}

// Literal returns the text of a top-level field that needs no evaluation.
func (f *File) Literal(name string) string {
	return (&unit{outline: f.outline()}).literal(name)
}
