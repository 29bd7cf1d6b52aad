package hcl

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
)

// field is an attribute or a block. An attribute whose value is an object with
// literal keys counts as a block.
type field struct {
	// names holds an attribute's name, or a block's type and labels.
	names []name
	// at covers the value, or the braces.
	at diag.Range
	// written is the text of an attribute's value.
	written []byte
	// value is nil for a block.
	value         *expression
	body          []*field
	forEach, when *expression
	// alone is nil for an attribute. For the block of an instance it holds the reads, once that is known to stand alone.
	alone *atomic.Pointer[[]ir.Read]
}

type name struct {
	text string
	at   diag.Range
}

// fill sets the body of a field. Only in a block do for_each and when mean anything.
func (s *source) fill(f *field, body *hclsyntax.Body, block bool) {
	for _, attribute := range body.Attributes {
		key := name{attribute.Name, s.at(attribute.NameRange)}
		switch {
		case block && key.text == "for_each":
			f.forEach = s.expression(attribute.Expr, key.at)
		case block && key.text == "when":
			f.when = s.expression(attribute.Expr, key.at)
		default:
			f.body = append(f.body, s.attribute(key, attribute.Expr))
		}
	}
	for _, b := range body.Blocks {
		inner := &field{
			names: []name{{b.Type, s.at(b.TypeRange)}},
			at:    s.at(hcl.RangeBetween(b.OpenBraceRange, b.CloseBraceRange)),
			alone: new(atomic.Pointer[[]ir.Read]),
		}
		for i, label := range b.Labels {
			inner.names = append(inner.names, name{label, s.at(b.LabelRanges[i])})
		}
		s.fill(inner, b.Body, true)
		f.body = append(f.body, inner)
	}
	slices.SortFunc(f.body, func(a, b *field) int {
		return cmp.Or(a.at.Start.Line-b.at.Start.Line, a.at.Start.Column-b.at.Start.Column)
	})
}

func (s *source) attribute(key name, value hclsyntax.Expression) *field {
	f := &field{names: []name{key}, at: s.at(value.Range()), written: value.Range().SliceBytes(s.text)}
	if body, ok := s.entries(value); ok {
		f.body = body
	} else {
		f.value = s.expression(value, key.at)
		if c, ok := f.value.term.(copied); ok {
			c.read.valueOf = key.text
		}
	}
	return f
}

// entries returns the fields of an object whose keys are all literal.
func (s *source) entries(value hclsyntax.Expression) ([]*field, bool) {
	object, ok := value.(*hclsyntax.ObjectConsExpr)
	if !ok {
		return nil, false
	}
	keys := make([]name, len(object.Items))
	for i, item := range object.Items {
		keys[i].text, ok = literalKey(item.KeyExpr)
		if !ok {
			return nil, false
		}
		keys[i].at = s.at(item.KeyExpr.Range())
	}
	fields := make([]*field, len(keys))
	for i, item := range object.Items {
		fields[i] = s.attribute(keys[i], item.ValueExpr)
	}
	return fields, true
}

func literalKey(key hclsyntax.Expression) (string, bool) {
	if word := hcl.ExprAsKeyword(key); word != "" {
		return word, true
	}
	quoted, ok := key.(*hclsyntax.ObjectConsKeyExpr).Wrapped.(*hclsyntax.TemplateExpr)
	if ok && quoted.IsStringLiteral() {
		text, _ := quoted.Value(nil)
		return text.AsString(), true
	}
	return "", false
}

// place gives the place of the struct or value that one of the field's names leads to.
func (f *field) place(i int) ir.Place {
	at := f.at
	if i+1 < len(f.names) {
		at.Start = f.names[i+1].at.Start
	}
	return ir.Place{Key: f.names[i].at, Value: at}
}

// from returns the field as it would be written inside its first n names.
func (f *field) from(n int) *field {
	inner := *f
	inner.names = f.names[n:]
	return &inner
}

// partition separates the fields whose first name is text from the rest.
func partition(fields []*field, text string) (named, rest []*field) {
	for _, f := range fields {
		if f.names[0].text == text {
			named = append(named, f)
		} else {
			rest = append(rest, f)
		}
	}
	return named, rest
}

// inside returns what the fields hold under their first name, without
// evaluating anything. It also returns those that would have to be evaluated.
func inside(fields []*field) (inner, computed []*field) {
	for _, f := range fields {
		switch {
		case len(f.names) > 1:
			inner = append(inner, f.from(1))
		case f.value == nil && f.forEach == nil && f.when == nil:
			inner = append(inner, f.body...)
		default:
			computed = append(computed, f)
		}
	}
	return inner, computed
}

// byName groups fields by their first name, in the order in which the names appear.
func byName(fields []*field) (groups [][]*field) {
	index := map[string]int{}
	for _, f := range fields {
		i, seen := index[f.names[0].text]
		if !seen {
			i, groups = len(groups), append(groups, nil)
			index[f.names[0].text] = i
		}
		groups[i] = append(groups[i], f)
	}
	return groups
}

// site is where an expression stands.
type site struct {
	// path leads to the field that the expression sets or, for when and
	// for_each, to the struct that gains the block. A label that for_each
	// supplies is "".
	path []string
	// repeated says that `each` has a value.
	repeated bool
}

// visit calls see for each expression in the fields. A site's path holds only during the call.
func visit(fields []*field, outer site, see func(*expression, site)) {
	if outer.path == nil {
		outer.path = make([]string, 0, 8)
	}
	for _, f := range fields {
		here := outer
		for _, n := range f.names {
			here.path = append(here.path, n.text)
		}
		if f.value != nil {
			see(f.value, here)
			continue
		}
		if f.forEach != nil {
			see(f.forEach, here)
			here = site{append(here.path, ""), true}
		}
		if f.when != nil {
			see(f.when, site{here.path[:len(here.path)-1], here.repeated})
		}
		visit(f.body, here, see)
	}
}
