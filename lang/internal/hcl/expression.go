package hcl

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
)

// expression is the value of an attribute.
type expression struct {
	term
	at diag.Range
	// syntax is the expression as it was parsed, since a type is not a value.
	syntax hclsyntax.Expression
	source *source
	reads  []*read
	// mistakes are those that show without knowing any name.
	mistakes diag.List
}

func (e *expression) readsName(root string) bool {
	return slices.ContainsFunc(e.reads, func(r *read) bool { return r.Path[0] == root })
}

// term is a part of an expression. Its path is that of its value, from the top of the file.
type term interface {
	eval(r *run, path []string) *ir.Node
	where() ir.Place
}

// placed is the place of a term.
type placed struct{ place ir.Place }

func (p placed) where() ir.Place { return p.place }

// translator makes the terms of one expression.
type translator struct {
	*source
	into *expression
	// bound holds the variables of the enclosing for expressions.
	bound []string
	// guarded is set inside try and can.
	guarded bool
}

func (s *source) expression(syntax hclsyntax.Expression, key diag.Range) *expression {
	e := &expression{at: s.at(syntax.Range()), syntax: syntax, source: s}
	e.term = translator{source: s, into: e}.term(syntax, key)
	return e
}

func (t translator) term(syntax hclsyntax.Expression, key diag.Range) term {
	place := ir.Place{Key: key, Value: t.at(syntax.Range())}
	if key.File == "" {
		place.Key = place.Value
	}
	switch e := syntax.(type) {
	case *hclsyntax.LiteralValueExpr:
		if value, err := t.literal(e); err == nil {
			return constant{&ir.Node{Place: place, Leaf: value}}
		}
	case *hclsyntax.TemplateExpr:
		return t.template(e, place)
	case *hclsyntax.TupleConsExpr:
		items := make([]term, len(e.Exprs))
		for i, item := range e.Exprs {
			items[i] = t.term(item, diag.Range{})
		}
		return list{placed{place}, items}
	case *hclsyntax.ObjectConsExpr:
		if fields, ok := t.entries(e); ok {
			visit(fields, site{}, func(inner *expression, _ site) {
				t.into.reads = append(t.into.reads, inner.reads...)
				t.into.mistakes = append(t.into.mistakes, inner.mistakes...)
			})
			return structure{placed{place}, fields}
		}
	}
	rewritten := t.rewrite(syntax)
	if read, ok := rewritten.(*read); ok {
		return copied{placed{place}, read}
	}
	return computed{placed{place}, rewritten, t.moved}
}

type constant struct{ node *ir.Node }

func (c constant) where() ir.Place { return c.node.Place }

func (c constant) eval(*run, []string) *ir.Node { return c.node }

type list struct {
	placed
	items []term
}

func (l list) eval(r *run, path []string) *ir.Node {
	node := &ir.Node{Place: l.place, Items: make([]*ir.Node, len(l.items))}
	for i, item := range l.items {
		node.Items[i] = item.eval(r, append(path, strconv.Itoa(i)))
	}
	return node
}

// structure is an object, with literal keys, in a list.
type structure struct {
	placed
	fields []*field
}

func (s structure) eval(r *run, path []string) *ir.Node {
	return r.structure(s.place, s.fields, path)
}

// template is a string of which some parts are computed.
type template struct {
	placed
	parts []term
	// reads holds, for each part that is a plain read, that read.
	reads []*read
}

func (t translator) template(e *hclsyntax.TemplateExpr, place ir.Place) term {
	if e.IsStringLiteral() {
		text, _ := e.Parts[0].Value(nil)
		if value, err := fromCty(text, ir.Pending{}); err == nil {
			if _, ok := value.(string); ok {
				return constant{&ir.Node{Place: place, Leaf: value}}
			}
		}
	}
	made := template{placed{place}, make([]term, len(e.Parts)), make([]*read, len(e.Parts))}
	for i, part := range e.Parts {
		made.parts[i] = t.term(part, diag.Range{})
		if c, ok := made.parts[i].(copied); ok {
			made.reads[i], c.read.interpolated = c.read, true
		}
	}
	return made
}

func (t template) eval(r *run, _ []string) *ir.Node {
	var text strings.Builder
	var waits waiting
	for i, part := range t.parts {
		node := part.eval(r, asRead())
		piece, isText := ir.Interpolated(node.Leaf)
		switch pending, isPending := node.Leaf.(ir.Pending); {
		case isText:
			text.WriteString(piece)
		case isPending:
			waits.add(pending)
		default:
			r.report(notText(node.Data(), t.reads[i], node.Value))
			waits.add(ir.Pending{})
		}
	}
	if waits.any {
		return &ir.Node{Place: t.place, Leaf: waits.on}
	}
	return &ir.Node{Place: t.place, Leaf: text.String()}
}

// waiting keeps the one Pending that stands for several. That of a mistake
// wins, so that what follows from a mistake is never taken for a cycle.
type waiting struct {
	on  ir.Pending
	any bool
}

func (w *waiting) add(p ir.Pending) {
	if !w.any || p.On == "" {
		*w = waiting{p, true}
	}
}

// copied is a read, unchanged.
type copied struct {
	placed
	read *read
}

func (c copied) eval(r *run, _ []string) *ir.Node {
	value, within, problem := r.resolve(c.read, nil)
	if problem != nil {
		r.report(*problem)
	}
	// The inside of a local keeps its own positions: that is where it is changed.
	if within != nil {
		return &ir.Node{Place: c.place, Fields: within.Fields, Items: within.Items, Leaf: within.Leaf}
	}
	return ir.NodeOf(value, c.place)
}

// computed is whatever HCL itself evaluates.
type computed struct {
	placed
	expression hclsyntax.Expression
	moved      int
}

func (c computed) eval(r *run, _ []string) *ir.Node {
	outer := r.waits
	r.waits = waiting{}
	defer func() { r.waits = outer }()

	result, problems := c.expression.Value(r.context())
	if problems.HasErrors() {
		r.report(explain(problems, c.place.Value, c.moved))
		return &ir.Node{Place: c.place, Leaf: ir.Pending{}}
	}
	value, err := fromCty(result, r.waits.on)
	if err != nil {
		r.report(badNumber(err, c.place.Value))
		value = ir.Pending{}
	}
	return ir.NodeOf(value, c.place)
}
