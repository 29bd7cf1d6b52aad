package hcl

import (
	"bytes"
	"path"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
)

// Reader gives the text of a file, and its name for positions. The path is relative to the HCL
// file, and `at` is where it is written. It is safe for concurrent use, and always answers alike.
type Reader func(path string, at diag.Range) (name, text string, problems diag.List)

// nearby is how an HCL file, and the templates that it fills, read other files.
type nearby struct {
	read Reader
	// called says that there is a call, and computes that a path shows only on evaluation. They are final once the HCL file is parsed.
	called, computes bool
	// templates holds a func() *templateFile for each path.
	templates sync.Map
}

// ComputesPaths reports whether evaluating the file may ask its Reader for a path that parsing did not.
func (f *File) ComputesPaths() bool { return f.computesPaths }

// fileFunctions gives the parameters of the functions that read a file. They
// need the place of their call, so they are expressions and not cty functions.
func fileFunctions() map[string][]string {
	return map[string][]string{"file": {"path"}, "templatefile": {"path", "vars"}}
}

// fileCall is a call of one of those.
type fileCall struct {
	*hclsyntax.FunctionCallExpr
	source *source
}

func (t translator) fileCall(e *hclsyntax.FunctionCallExpr) hclsyntax.Expression {
	switch {
	case len(e.Args) != len(fileFunctions()[e.Name]) || e.ExpandFinal:
		return t.refuse(e, diag.Errorf(diag.Conflict, t.at(e.Range()), "%s has the wrong number of arguments", e.Name).
			WithHelp("call it as %s", signature(e.Name)))
	case t.folder != "" && e.Name == "templatefile":
		return t.refuse(e, diag.Errorf(diag.Unsupported, t.at(e.NameRange), "a template cannot call templatefile").
			WithHelp("fill the inner template first, and pass the result as a variable"))
	}
	if !t.nearby.called {
		t.nearby.called = true
	}
	copied := *e
	copied.Args = t.rewriteAll(e.Args)
	c := fileCall{&copied, t.source}
	if written, ok := e.Args[0].(*hclsyntax.TemplateExpr); ok && written.IsStringLiteral() {
		// A mistake waits for the evaluation, where try may catch it.
		if text, _ := written.Value(nil); e.Name == "file" {
			_, _, _ = c.read(text.AsString())
		} else {
			c.template(text.AsString())
		}
	} else if !t.nearby.computes {
		t.nearby.computes = true
	}
	return t.meter(c)
}

func (c fileCall) argument(i int) diag.Range { return c.source.at(c.Args[i].Range()) }

func (c fileCall) read(written string) (name, text string, problems diag.List) {
	if c.source.folder != "" && !path.IsAbs(written) {
		written = path.Join(c.source.folder, written)
	}
	return c.source.nearby.read(written, c.argument(0))
}

func (c fileCall) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	written, problems := c.Args[0].Value(ctx)
	switch written, _ = written.Unmark(); {
	case problems.HasErrors() || !written.IsKnown():
		return cty.DynamicVal, problems
	case written.IsNull() || written.Type() != cty.String:
		return cty.DynamicVal, c.wrong(0, "a string")
	case c.Name == "templatefile":
		return c.fill(ctx, c.template(written.AsString()))
	}
	_, text, mistakes := c.read(written.AsString())
	if mistakes != nil {
		return cty.DynamicVal, carry(mistakes[0])
	}
	return cty.StringVal(text), nil
}

func (c fileCall) wrong(i int, wanted string) hcl.Diagnostics {
	return carry(diag.Errorf(diag.Conflict, c.argument(i), "the %s of %s must be %s", fileFunctions()[c.Name][i], c.Name, wanted).
		WithHelp("call it as %s", signature(c.Name)))
}

// templateFile is a parsed template. It has an expression, or else mistakes.
type templateFile struct {
	*source
	expression hclsyntax.Expression
	variables  []hcl.Traversal
	mistakes   diag.List
}

func (c fileCall) template(written string) *templateFile {
	name, text, problems := c.read(written)
	if problems != nil {
		return &templateFile{mistakes: problems}
	}
	parsed, _ := c.source.nearby.templates.LoadOrStore(written, sync.OnceValue(func() *templateFile {
		s := &source{name: name, text: []byte(text), lines: ir.NewLines([]byte(text)), nearby: c.source.nearby, folder: path.Dir(written)}
		syntax, problems := s.parseTemplate()
		if problems != nil {
			return &templateFile{source: s, mistakes: problems}
		}
		t, into := &templateFile{source: s, variables: syntax.Variables()}, &expression{}
		var names []string
		for _, variable := range t.variables {
			names = append(names, variable.RootName())
		}
		slices.Sort(names)
		t.expression = translator{source: s, into: into, bound: slices.Compact(names)}.rewrite(syntax)
		t.mistakes = into.mistakes
		return t
	}))
	return parsed.(func() *templateFile)()
}

const templateHelp = "in a template, ${…} and %{…} are filled in; to keep one as it is, write $${…} or %%{…}"

func (s *source) parseTemplate() (hclsyntax.Expression, diag.List) {
	tokens, _ := hclsyntax.LexTemplate(s.text, s.name, hcl.InitialPos)
	if problems := s.checkTokens(tokens); problems != nil {
		return nil, problems
	}
	syntax, problems := hclsyntax.ParseTemplate(s.text, s.name, hcl.InitialPos)
	if problems.HasErrors() {
		return nil, diag.List{diag.Errorf(diag.Syntax, s.at(*problems[0].Subject), "%s", clause(problems[0].Summary)).
			WithHelp("%s", templateHelp)}
	}
	return syntax, nil
}

// fill evaluates a template, which sees its variables and no other name.
func (c fileCall) fill(ctx *hcl.EvalContext, t *templateFile) (cty.Value, hcl.Diagnostics) {
	fail := func(d diag.Diagnostic) (cty.Value, hcl.Diagnostics) {
		if t.source != nil {
			d = d.WithRelated(c.source.at(c.Range()), "the template is filled here")
		}
		return cty.DynamicVal, carry(d)
	}
	if t.mistakes != nil {
		return fail(t.mistakes[0])
	}
	given, problems := c.Args[1].Value(ctx)
	given, marks := given.Unmark()
	switch {
	case problems.HasErrors() || !given.IsKnown():
		return cty.DynamicVal, problems
	case given.IsNull() || !isMap(given):
		return cty.DynamicVal, c.wrong(1, "an object, such as { port = 80 }")
	}
	inner := runOf(ctx).context().NewChild()
	inner.Variables = map[string]cty.Value{}
	for name, value := range given.AsValueMap() {
		inner.Variables[name] = value.WithMarks(marks)
	}
	for _, variable := range t.variables {
		if _, isGiven := inner.Variables[variable.RootName()]; !isGiven {
			at, name := t.at(variable[0].SourceRange()), variable.RootName()
			d := diag.Errorf(diag.UnknownReference, at, "the template reads %s, which is not among its variables", name)
			if d = ir.Suggest(d, at, name, ir.Keys(inner.Variables), ""); d.Fixes == nil {
				d = d.WithHelp("pass it to templatefile; %s", templateHelp)
			}
			return fail(d)
		}
	}
	value, problems := t.expression.Value(inner)
	if problems.HasErrors() {
		return fail(explain(problems, t.between(0, 0), 0))
	}
	return value, nil
}

// TemplateTests is Tests for a file that may be a template.
func TemplateTests(text []byte) []ir.Test {
	if !bytes.Contains(text, []byte("${")) && !bytes.Contains(text, []byte("%{")) {
		return nil
	}
	syntax, problems := newSource("", text).parseTemplate()
	if problems != nil {
		return nil
	}
	return testsIn(syntax)
}
