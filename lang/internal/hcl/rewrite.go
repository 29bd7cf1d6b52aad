package hcl

import (
	"errors"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
)

// rewrite returns a copy of an expression for HCL to evaluate, in which reads
// come back to this package, and whatever can grow or repeat is metered.
func (t translator) rewrite(syntax hclsyntax.Expression) hclsyntax.Expression {
	switch e := syntax.(type) {
	case *hclsyntax.LiteralValueExpr:
		value, err := t.literal(e)
		if err != nil {
			return t.refuse(e, badNumber(err, t.at(e.SrcRange)))
		}
		if e.Val.Type() == cty.Number {
			return &hclsyntax.LiteralValueExpr{Val: toCty(value, nil), SrcRange: e.SrcRange}
		}
	case *hclsyntax.ScopeTraversalExpr:
		if slices.Contains(t.bound, e.Traversal.RootName()) {
			return t.meter(e)
		}
		return t.read(e)
	case *hclsyntax.RelativeTraversalExpr:
		c := *e
		c.Source = t.rewrite(e.Source)
		if read, ok := c.Source.(*read); ok {
			return t.follow(read, e, t.steps(e.Traversal)...)
		}
		return &c
	case *hclsyntax.IndexExpr:
		c := *e
		c.Collection, c.Key = t.rewrite(e.Collection), t.rewrite(e.Key)
		if read, ok := c.Collection.(*read); ok {
			return t.follow(read, e, step{key: c.Key, at: t.at(e.Key.Range()), moved: t.moved})
		}
		return &c
	case *hclsyntax.SplatExpr:
		c := *e
		c.Source, c.Each = t.rewrite(e.Source), t.rewrite(e.Each)
		return &c
	case *hclsyntax.ParenthesesExpr:
		return &hclsyntax.ParenthesesExpr{Expression: t.rewrite(e.Expression), SrcRange: e.SrcRange}
	case *hclsyntax.UnaryOpExpr:
		c := *e
		c.Val = unmarked{t.rewrite(e.Val)}
		return &c
	case *hclsyntax.BinaryOpExpr:
		c := *e
		c.LHS, c.RHS = unmarked{t.rewrite(e.LHS)}, unmarked{t.rewrite(e.RHS)}
		return t.meter(&c)
	case *hclsyntax.ConditionalExpr:
		c := *e
		c.Condition, c.TrueResult, c.FalseResult = t.rewrite(e.Condition), t.rewrite(e.TrueResult), t.rewrite(e.FalseResult)
		return &c
	case *hclsyntax.TupleConsExpr:
		c := *e
		c.Exprs = t.rewriteAll(e.Exprs)
		return &c
	case *hclsyntax.ObjectConsExpr:
		c := *e
		c.Items = make([]hclsyntax.ObjectConsItem, len(e.Items))
		for i, item := range e.Items {
			c.Items[i] = hclsyntax.ObjectConsItem{KeyExpr: t.key(item.KeyExpr), ValueExpr: t.rewrite(item.ValueExpr)}
		}
		return &c
	case *hclsyntax.FunctionCallExpr:
		return t.call(e)
	case *hclsyntax.ForExpr:
		return t.loop(e)
	case *hclsyntax.TemplateExpr:
		c := *e
		c.Parts = t.rewriteAll(e.Parts)
		for i, inner := range c.Parts {
			read, _ := inner.(*read)
			if read != nil {
				read.interpolated = true
			}
			c.Parts[i] = interpolation{textual{inner}, read, t.at(inner.Range())}
		}
		return t.meter(&c)
	case *hclsyntax.TemplateJoinExpr:
		return &hclsyntax.TemplateJoinExpr{Tuple: t.rewrite(e.Tuple)}
	case *hclsyntax.TemplateWrapExpr:
		inner := t.rewrite(e.Wrapped)
		if read, ok := inner.(*read); ok {
			read.interpolated = true
		}
		return inner
	}
	return syntax
}

func (t translator) rewriteAll(all []hclsyntax.Expression) []hclsyntax.Expression {
	rewritten := make([]hclsyntax.Expression, len(all))
	for i, e := range all {
		rewritten[i] = t.rewrite(e)
	}
	return rewritten
}

func (t translator) key(key hclsyntax.Expression) hclsyntax.Expression {
	if _, ok := literalKey(key); ok {
		return key
	}
	inner := key.(*hclsyntax.ObjectConsKeyExpr).Wrapped
	switch inner.(type) {
	case *hclsyntax.ScopeTraversalExpr, *hclsyntax.BinaryOpExpr:
		text := t.quote(inner.Range())
		d := diag.Errorf(diag.Syntax, t.at(inner.Range()), "the key %s needs quotes", text).
			WithHelp("write %q, or (%s) to compute the key", text, text)
		d.Fixes = []diag.Fix{{Range: d.Range, Text: `"` + text + `"`}}
		return t.refuse(inner, d)
	}
	return textual{t.rewrite(inner)}
}

func (t translator) call(e *hclsyntax.FunctionCallExpr) hclsyntax.Expression {
	if fileFunctions()[e.Name] != nil {
		return t.fileCall(e)
	}
	if _, known := functions()[e.Name]; !known {
		return t.refuse(e, unknownFunction(e.Name, t.at(e.NameRange)))
	}
	t.guarded = t.guarded || e.Name == "try" || e.Name == "can"
	c := *e
	c.Args = t.rewriteAll(e.Args)
	for i, argument := range c.Args {
		switch {
		case takesText(e.Name):
			c.Args[i] = textual{argument}
		case computes(e.Name):
			c.Args[i] = unmarked{argument}
		}
	}
	return t.meter(&c)
}

func (t translator) loop(e *hclsyntax.ForExpr) hclsyntax.Expression {
	c := *e
	c.CollExpr = t.rewrite(e.CollExpr)
	t.bound = append(slices.Clip(t.bound), e.KeyVar, e.ValVar)
	for _, part := range []*hclsyntax.Expression{&c.KeyExpr, &c.ValExpr, &c.CondExpr} {
		if *part != nil {
			*part = metered{t.rewrite(*part), t.at(e.SrcRange), turnCost}
		}
	}
	if c.KeyExpr != nil {
		c.KeyExpr = textual{c.KeyExpr}
	}
	return &c
}

func (t translator) meter(e hclsyntax.Expression) hclsyntax.Expression {
	return metered{e, t.at(e.Range()), 0}
}

// refuse notes a mistake, and returns an expression that is never known.
func (t translator) refuse(e hclsyntax.Expression, mistake diag.Diagnostic) hclsyntax.Expression {
	t.into.mistakes = append(t.into.mistakes, mistake)
	return refused{e}
}

type refused struct{ hclsyntax.Expression }

func (refused) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	runOf(ctx).waits.add(ir.Pending{})
	return cty.DynamicVal, nil
}

// interpolation is a part of a string that HCL joins. It fails as a template's own does.
type interpolation struct {
	hclsyntax.Expression
	read *read
	at   diag.Range
}

func (i interpolation) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	value, problems := i.Expression.Value(ctx)
	if problems.HasErrors() || !value.IsKnown() {
		return value, problems
	}
	plain, err := fromCty(value, ir.Pending{})
	switch {
	case errors.Is(err, errZerosLost):
		return cty.DynamicVal, carry(badNumber(err, i.at))
	case !value.IsNull() && value.Type().IsPrimitiveType():
		return value, problems
	}
	return cty.DynamicVal, carry(notText(plain, i.read, i.at))
}
