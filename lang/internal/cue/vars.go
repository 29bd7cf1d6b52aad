package cue

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/model/ir"
)

// Vars is what the CUE files of one tree say about vars, for one scope.
//
// Replacing a var replaces its value and keeps its constraints. A declaration is
// split at each &: the concrete parts are the value, and the others constraints.
type Vars struct {
	// value is nil when the files say nothing.
	value    *Value
	scope    ir.Scope
	problems diag.List
}

// Vars evaluates the vars of one tree.
func (c *Cluster) Vars(tree int, scope ir.Scope) Vars {
	if value := c.directVars[tree]; value != nil {
		return Vars{value: value, scope: scope}
	}
	own := c.ofTree(tree, "vars")
	value, problems := c.section("vars", own, scope, strconv.Itoa(tree), func(string) *program {
		r := c.recipe(filesOf(own), func(f *File, path []string) bool { return path[0] != "vars" || !slices.Contains(c.trees[tree], f) })
		r.mute = func(f *File) bool { return !slices.Contains(c.trees[tree], f) }
		count := 0
		// A var that names its sibling must see the value that replaces it.
		r.edit = func(s *syntax) (extra string) {
			for _, read := range s.siblings {
				if c.isTemplate(own.exact(read.path...)) || slices.Contains(read.path, "") {
					continue
				}
				count++
				read.ident.Name = "_podcVar" + strconv.Itoa(count)
				extra += read.ident.Name + ": " + inputPrefix + "vars"
				for _, step := range read.path[:read.depth] {
					extra += "[" + strconv.Quote(step) + "]"
				}
				extra += "\n"
			}
			return extra
		}
		return c.compile(r)
	})
	if value != nil && value.isDirect {
		c.directVars[tree] = value
		if _, reads := value.direct.(reader); !reads {
			value.constant, _ = value.node(scope, nil, nil)
		}
	}
	return Vars{value, scope, problems}
}

// isTemplate reports whether a var is a struct with more in it than data, such as defaults that a sibling refines.
func (c *Cluster) isTemplate(o *outline) bool {
	if o == nil {
		return false
	}
	if _, isStruct := o.sites[0].value.(*ast.StructLit); !isStruct {
		return false
	}
	_, isData := c.direct(o)
	return !isData
}

// SiblingReads lists the paths under vars that other vars read without the name vars.
func (c *Cluster) SiblingReads() (paths [][]string) {
	// An alias may lead to any of them.
	if c.named("vars") {
		return [][]string{{}}
	}
	for _, f := range c.files {
		for _, read := range f.siblings {
			paths = append(paths, read.path)
		}
	}
	return paths
}

// Example returns a value of the kind that a var is declared to have, or nil.
func (v Vars) Example(path []string) any {
	if v.value == nil || !v.value.value.Exists() {
		return nil
	}
	declared := lookupValue(v.value.value, path)
	for _, example := range []struct {
		kind  cue.Kind
		value any
	}{
		{cue.StringKind, ""}, {cue.NumberKind, json.Number("0")}, {cue.BoolKind, false},
		{cue.ListKind, []any{}}, {cue.StructKind, map[string]any{}},
	} {
		if declared.Exists() && declared.IncompleteKind()&example.kind != 0 {
			return example.value
		}
	}
	return nil
}

// Eval unifies the vars with those that the tree's HCL files give. Over holds what
// replaces them. Where that breaks a constraint, refused has the path, and no Range.
func (v Vars) Eval(given, over *ir.Node) (own *ir.Node, problems diag.List, refused []ir.Problem) {
	if v.value != nil && v.value.value.Exists() && over != nil && over.Fields != nil {
		r := replacer{unit: v.value.unit}
		given = ir.Replace(given, r.fields(v.value.value, over, []string{"vars"}))
		refused = r.refused
	}
	own, problems = v.value.node(v.scope, given, v.problems)
	return own, problems, refused
}

// replacer checks the values that replace vars.
type replacer struct {
	unit    *unit
	refused []ir.Problem
}

// fields returns the part of over that can be unified with the declarations, so
// that a required var is set, and what is computed from a default follows.
func (r *replacer) fields(declared cue.Value, over *ir.Node, path []string) *ir.Node {
	fill := &ir.Node{Place: over.Place, Fields: map[string]*ir.Node{}}
	for _, key := range slices.Sorted(maps.Keys(over.Fields)) {
		field, value, inner := lookupValue(declared, []string{key}), over.Fields[key], append(slices.Clip(path), key)
		if key == ir.More || !field.Exists() || hasFatal(field) {
			continue
		}
		var part *ir.Node
		if chosen, _ := field.Default(); value.Fields != nil && chosen.IncompleteKind() == cue.StructKind {
			part = r.fields(chosen, value, inner)
		} else {
			part = r.leaf(field, value, inner)
		}
		// An optional field and a pattern only check.
		if part != nil && declared.LookupPath(cue.MakePath(cue.Str(key).Required())).Exists() {
			fill.Fields[key] = part
		}
	}
	if len(fill.Fields) == 0 {
		return nil
	}
	return fill
}

func (r *replacer) leaf(declared cue.Value, over *ir.Node, path []string) *ir.Node {
	constraints, hasValue := splitDeclaration(declared, 0)
	value := over.Data()
	for _, constraint := range constraints {
		if !ir.Known(value) {
			break
		}
		if fitting, fits := fit(constraint, value); fits {
			value = fitting
		} else {
			r.refuse(constraint, value, path)
			value = ir.Pending{}
		}
	}
	if hasValue {
		return nil
	}
	return ir.NodeOf(value, over.Place)
}

// fit reports whether a value meets a constraint, as it is written or else without trailing zeros.
func fit(constraint cue.Value, value any) (any, bool) {
	for _, form := range []any{value, ir.TrimAll(value)} {
		if !hasFatal(constraint.FillPath(cue.Path{}, new(encoder).expr(form))) {
			return form, true
		}
	}
	return nil, false
}

func (r *replacer) refuse(constraint cue.Value, value any, path []string) {
	s, written := r.unit.siteOf(constraint)
	if !written {
		found, _ := r.unit.outline.find(path...)
		s = found.site()
	}
	// In 2 & <10, the 2 is the value that is replaced.
	rule := s
	rules := slices.DeleteFunc(operands(s.value, token.AND), func(operand ast.Expr) bool {
		_, isValue := constant(operand)
		return isValue
	})
	if len(rules) == 1 {
		rule.value = rules[0]
	}
	kind, _, choices := typeOf(rule)
	d := ir.Mismatch(path, value, typeWords(kind), choices)
	if strings.HasPrefix(kind, "[") && ir.Kind(value) == "a list" || ir.Kind(value) == "a struct" {
		d.Message = dotted.Field(path...) + " does not meet its constraint"
	}
	if d.Fixes == nil {
		d.Help = obeyConstraint
	}
	r.refused = append(r.refused, ir.Problem{Diagnostic: d.WithRelated(s.place().Value, "the constraint"), Path: path})
}

// splitDeclaration returns the constraints of a declaration, and whether it also has a concrete value.
func splitDeclaration(v cue.Value, depth int) (constraints []cue.Value, hasValue bool) {
	op, operands := v.Expr()
	if root, path := v.ReferencePath(); root.Exists() && op != cue.AndOp {
		op, operands = cue.AndOp, []cue.Value{root.LookupPath(path)}
	}
	if op == cue.AndOp && depth < ir.MaxNesting {
		for _, operand := range operands {
			inner, concrete := splitDeclaration(operand, depth+1)
			constraints, hasValue = append(constraints, inner...), hasValue || concrete
		}
		return constraints, hasValue
	}
	item := v.LookupPath(cue.MakePath(cue.AnyIndex))
	switch kind := v.Kind(); {
	case kind == cue.ListKind && item.Exists():
		if items, _ := v.List(); !items.Next() {
			return []cue.Value{v}, false
		}
		// In ["a", ...string] the first items are the value.
		anyList := v.Context().CompileString("[..._]") //nolint:staticcheck // A tree's values have one context.
		return []cue.Value{anyList.FillPath(cue.MakePath(cue.AnyIndex), item)}, true
	case kind != cue.BottomKind || v.Err() != nil:
		return nil, true
	}
	return []cue.Value{v}, false
}
