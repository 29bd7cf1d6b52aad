package cue

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"
)

// itemMark stands in an excerpt for the input that holds its variables. No file can have it.
const itemMark = "\x00"

// excerpt is an expression of a cluster file, cut out so that it can be evaluated without the rest.
type excerpt struct {
	// text is the expression, and prelude declares the imports and lets that it uses.
	text, prelude string
	// helpers names the hidden fields and definitions that it may refer to.
	helpers []string
	// variables holds the loop variables and pattern aliases that it reads, and literals
	// the strings that were taken out of it. It reads each from an input, under its name here.
	variables map[string]ast.Node
	literals  map[string]any
}

// cutter makes one excerpt.
type cutter struct {
	excerpt
	file *File
	// around holds the variables that are bound around the expression.
	around   *binding
	declared map[ast.Node]bool
}

// cut makes an excerpt. With hoist, the strings that are given to fields become inputs,
// so that instances which differ only in those have the same text.
func cut(f *File, expr ast.Expr, around *binding, hoist bool) *excerpt {
	c := &cutter{file: f, around: around, declared: map[ast.Node]bool{}}
	c.variables, c.literals = map[string]ast.Node{}, map[string]any{}
	c.text = c.copy(expr, hoist)
	return &c.excerpt
}

func (c *cutter) copy(expr ast.Expr, hoist bool) string {
	var text strings.Builder
	copied := expr.Pos().Offset()
	replace := func(node ast.Node, with string) {
		text.Write(c.file.source[copied:node.Pos().Offset()])
		text.WriteString(with)
		copied = node.End().Offset()
	}
	var given ast.Expr
	ast.Walk(expr, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.Field:
			given = node.Value
		case *ast.BasicLit:
			if !hoist || given != ast.Expr(node) || node.Kind != token.STRING {
				break
			}
			if value, ok := constant(node); ok {
				name := "s" + strconv.Itoa(len(c.literals))
				c.literals[name] = value
				replace(node, itemMark+"."+name)
			}
		case *ast.Ident:
			if with := c.refer(node, expr); with != "" {
				replace(node, with)
			}
		}
		return true
	}, nil)
	text.Write(c.file.source[copied:min(expr.End().Offset(), len(c.file.source))])
	return text.String()
}

// refer notes what an identifier needs from outside an expression, and returns what to write in its place, if anything.
// What it passes over is undeclared in the excerpt's program, which is then not used.
func (c *cutter) refer(ident *ast.Ident, expr ast.Expr) string {
	declaration := ident.Node
	// The let among a loop's clauses is its identifier's scope, where any other is its node.
	if let, ok := ident.Scope.(*ast.LetClause); ok {
		declaration = let
	}
	first := !c.declared[declaration]
	if c.around.find(ident.Node) != nil {
		name := "v" + strconv.Itoa(ident.Node.Pos().Offset())
		c.variables[name] = ident.Node
		return itemMark + "." + name
	}
	switch node := declaration.(type) {
	case *ast.ImportSpec:
		if c.declared[node] = true; first {
			c.prelude = "import " + c.file.quote(node) + "\n" + c.prelude
		}
	case *ast.LetClause:
		if covers(expr, node.Pos().Offset()) {
			break
		}
		name := "podcLet" + strconv.Itoa(node.Pos().Offset())
		if c.declared[node] = true; first {
			value := c.copy(node.Expr, false)
			c.prelude += "let " + name + " = " + value + "\n"
		}
		return name
	default:
		if !regular(ident) && !slices.Contains(c.helpers, ident.Name) {
			c.helpers = append(c.helpers, ident.Name)
		}
	}
	return ""
}

// asFile writes the excerpt as the value of a field, with its variables read from an input.
func (e *excerpt) asFile(field, input string) string {
	return strings.ReplaceAll(fmt.Sprintf("%s%s: %s\n", e.prelude, field, e.text), itemMark, inputPrefix+input)
}

// conjunct is an excerpt, with the values that it reads.
type conjunct struct {
	*excerpt
	item map[string]any
	// reordered says that the item has a struct which the files spell out, and whose fields have thus lost their order.
	reordered bool
}

func (e *excerpt) with(around *binding) conjunct {
	if len(e.variables) == 0 {
		return conjunct{excerpt: e, item: e.literals}
	}
	c := conjunct{excerpt: e, item: maps.Clone(e.literals)}
	for name, variable := range e.variables {
		b := around.find(variable)
		c.item[name], c.reordered = b.value, c.reordered || b.written && hasStruct(b.value)
	}
	return c
}

// binding gives a value to a loop's variable or a pattern's alias. Nil is the empty list of them.
type binding struct {
	variable ast.Node
	value    any
	// written says that the value is spelled out beside the instances, and does not come from vars.
	written bool
	outer   *binding
}

func (b *binding) find(variable ast.Node) *binding {
	for b != nil && b.variable != variable {
		b = b.outer
	}
	return b
}
