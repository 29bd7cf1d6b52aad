package hcl

import (
	"encoding/json"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/object"
)

// read is a name with the steps that follow it. It is resolved in plain data,
// so only what it leads to is ever turned into a cty value.
type read struct {
	hclsyntax.Expression
	// Read has the name and the literal names after it, and steps all that follows the name.
	ir.Read
	steps []step
	// whole covers the name and every step.
	whole diag.Range
	// guarded is set inside try and can, and interpolated inside ${…}.
	guarded, interpolated bool
	// valueOf names the field whose whole value this is.
	valueOf string
}

// step is a literal name or, when key is set, an index or a computed name.
type step struct {
	name string
	key  hclsyntax.Expression
	at   diag.Range
	// moved is that of the key's source.
	moved int
}

func (t translator) read(e *hclsyntax.ScopeTraversalExpr) *read {
	root := t.at(e.Traversal[0].SourceRange())
	r := &read{Read: ir.Read{Path: []string{e.Traversal.RootName()}, At: root, Steps: []diag.Range{root}}, guarded: t.guarded}
	t.into.reads = append(t.into.reads, r)
	t.follow(r, e, t.steps(e.Traversal[1:])...)
	for i, s := range r.steps {
		if s.key != nil {
			break
		}
		r.Path, r.Steps = append(r.Path, s.name), append(r.Steps, s.at)
		r.At.End = t.lines.Position(e.Traversal[i+1].SourceRange().End.Byte)
	}
	return r
}

func (t translator) follow(r *read, whole hclsyntax.Expression, steps ...step) *read {
	r.Expression, r.whole, r.steps = whole, t.at(whole.Range()), append(r.steps, steps...)
	return r
}

func (t translator) steps(traversal hcl.Traversal) []step {
	steps := make([]step, len(traversal))
	for i, traverser := range traversal {
		start, end := traverser.SourceRange().Start.Byte, traverser.SourceRange().End.Byte
		switch s := traverser.(type) {
		case hcl.TraverseAttr:
			steps[i] = step{name: s.Name, at: t.between(end-len(s.Name), end)}
		case hcl.TraverseIndex:
			if t.text[start] == '[' {
				end--
			}
			steps[i].at = t.between(start+1, end)
			if s.Key.Type() == cty.String {
				steps[i].name = s.Key.AsString()
			} else {
				steps[i].key = &hclsyntax.LiteralValueExpr{Val: s.Key, SrcRange: s.SrcRange}
			}
		}
	}
	return steps
}

// literal reports whether all of a read's steps are literal names.
func (r *read) literal() bool { return len(r.Path) == len(r.steps)+1 }

// Value is how HCL reads.
func (r *read) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	run := runOf(ctx)
	value, _, problem := run.resolve(r, ctx)
	if problem != nil {
		return cty.DynamicVal, carry(*problem)
	}
	return toCty(value, &run.waits), nil
}

// resolve returns what a read leads to and, in a local, its node. Ctx has the
// variables of the enclosing for expressions, if there are any.
func (r *run) resolve(read *read, ctx *hcl.EvalContext) (value any, node *ir.Node, problem *diag.Diagnostic) {
	path := read.Path
	for _, s := range read.steps[len(path)-1:] {
		key, problem := r.key(s, ctx)
		name, known := key.(string)
		if !known {
			return key, nil, problem
		}
		path = append(slices.Clip(path), name)
	}
	if path[0] == "local" && len(read.Path) < 2 {
		return ir.Pending{}, nil, nil
	}
	value, node, taken := r.root(path)
	for i := taken; i < len(path); i++ {
		next, ok := ir.Lookup(value, path[i])
		if !ok {
			value, problem = absent(read, path[:i+1], value)
			return value, nil, problem
		}
		value = next
	}
	if !r.spend(size(value, 0), read.whole) {
		return ir.Pending{}, nil, nil
	}
	if found, steps := node.Find(path[taken:]...); taken+steps == len(path) {
		return value, found, nil
	}
	return value, nil, nil
}

// key returns a step's name, or a Pending.
func (r *run) key(s step, ctx *hcl.EvalContext) (any, *diag.Diagnostic) {
	if s.key == nil {
		return s.name, nil
	}
	if ctx == nil {
		outer := r.waits
		defer func() { r.waits = outer }()
		ctx, r.waits = r.context(), waiting{}
	}
	result, problems := s.key.Value(ctx)
	if problems.HasErrors() {
		return ir.Pending{}, new(explain(problems, s.at, s.moved))
	}
	key, err := fromCty(result, r.waits.on)
	if err != nil {
		return ir.Pending{}, new(badNumber(err, s.at))
	}
	switch key := key.(type) {
	case string, ir.Pending:
		return key, nil
	case json.Number:
		return string(key), nil
	}
	return ir.Pending{}, new(diag.Errorf(diag.Conflict, s.at, "an index must be a string or a number, but this is %s", ir.Kind(key)).
		WithHelp("index a struct by a field's name, and a list by a position from 0"))
}

// root returns the value that a path starts with, and how much of the path that takes.
func (r *run) root(path []string) (value any, node *ir.Node, taken int) {
	switch root := path[0]; {
	case root == "local":
		local := r.local(path[1])
		return local.data, local.node, 2
	case root == "each" && r.each != nil:
		return r.each, nil, 1
	case root == "apps" && len(path) > 2 && r.program.cluster:
		return object.Provider{Instance: object.Instance{Module: path[1], Key: path[2]}}, nil, 3
	case root == "impl" && len(path) > 2 && r.program.cluster:
		return object.Provider{Contract: path[1], Impl: path[2]}, nil, 3
	}
	if value, ok := r.scope[path[0]]; ok {
		return value, nil, 1
	}
	return ir.Pending{}, nil, 1
}

// absent decides what a read gives when parent lacks the last step of path.
func absent(read *read, path []string, parent any) (any, *diag.Diagnostic) {
	_, inStruct := parent.(map[string]any)
	if literal := len(path) <= len(read.Path); literal {
		// Whoever asked for the Reads reports a literal name that is not declared.
		switch root := path[0]; {
		case inStruct && (root == "needs" || root == "own") && len(path) < len(read.Path):
			return ir.Pending{}, new(ir.Undefined(read.Read, ir.With(nil, path[:len(path)-1], parent)))
		case inStruct && slices.Contains([]string{"needs", "need", "own", "facts", "cluster"}, root):
			return unset{}, nil
		case root == "apps", root == "impl", root == "app", root == "vars" && !read.guarded, root == "options" && len(path) == 2:
			return ir.Pending{}, nil
		}
	}
	return ir.Pending{}, new(noSuchField(read, path, parent))
}
