// Package cue evaluates cluster files, modules and contracts that are written in CUE.
//
// A file is parsed once, for positions and static questions, and that syntax
// never changes. To be evaluated it is parsed again into a program, in which
// each predeclared name is renamed to a hidden field that plain data fills.
//
// Invariants:
//   - No cue.Value and no error of the evaluator leaves the package.
//   - A shortcut (direct.go, shape.go, template.go) gives what plain evaluation gives.
package cue

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
)

// Role says what a file is part of, which decides its predeclared names.
type Role int

// The roles. An imported file is plain CUE.
const (
	InCluster Role = iota
	InModule
	InContract
	Imported
)

func (r Role) predeclared() []string {
	switch r {
	case InCluster:
		return []string{"apps", "impl", "vars", "cluster", "app", "needs"}
	case InModule:
		return []string{"options", "needs", "app", "cluster", "#Secret", "need", "consumer", "own", "facts", "consumers", "apps"}
	case InContract:
		return []string{"app", "#Secret"}
	}
	return nil
}

// File is a parsed file. It never changes.
type File struct {
	*syntax
	name string
	// id is the name that the parser is given, which tells the pieces of one file apart.
	id   string
	text []byte
	// source is what is parsed: the text, with spaces for any braces around the whole of it.
	source []byte
	role   Role
	lines  ir.Lines
	// fieldsAt finds a field by the offset of its label or of its value.
	fieldsAt func() map[int]*ast.Field
	outline  func() *outline
	// isData reports whether all of its regular fields can be read off the syntax.
	isData func() bool
	// embeds and embedded hold each @embed and its value, by its offset.
	embeds   map[int]Embed
	embedded map[int]any
	// loose is set for a piece, by looseNames.
	loose []string
}

// Parse gives at most one diagnostic, because a parser's later complaints
// mostly follow from its first.
func Parse(name string, text []byte, role Role) (*File, diag.List) {
	return parse(&File{name: name, id: name, text: text, role: role, lines: ir.NewLines(text)})
}

func parse(f *File) (*File, diag.List) {
	if offset, found := f.firstTooDeep(); found {
		return nil, diag.List{ir.TooDeep(f.rangeFrom(offset))}
	}
	parsed, err := parser.ParseFile(f.id, f.text)
	if err != nil {
		return nil, diag.List{f.syntaxError(errors.Errors(err)[0])}
	}
	f.source = f.text
	if body := wrapping(parsed); body != nil {
		f.source = slices.Clone(f.text)
		f.source[body.Lbrace.Offset()], f.source[body.Rbrace.Offset()] = ' ', ' '
		parsed, err = parser.ParseFile(f.id, f.source)
		if err != nil {
			return nil, diag.List{f.syntaxError(errors.Errors(err)[0])}
		}
	}
	if problems := f.findEmbeds(parsed); problems != nil {
		return nil, problems
	}
	f.syntax = scan(f, parsed)
	if f.tooDeep != nil {
		return nil, diag.List{f.tooDeepAt(f.tooDeep)}
	}
	f.index()
	return f, nil
}

// index prepares what is looked up in the syntax.
func (f *File) index() {
	f.outline = sync.OnceValue(func() *outline { return outlineOf([]*File{f}) })
	f.isData = sync.OnceValue(func() bool {
		_, ok := (&unit{}).direct(f.outline())
		return ok
	})
	f.fieldsAt = sync.OnceValue(f.indexFields)
	if f.role != InCluster {
		return
	}
	// These are sure to be needed, and files are parsed in parallel.
	if apps := f.outline().fields["apps"]; apps != nil {
		for _, module := range apps.fields {
			for _, instance := range module.fields {
				instance.digested()
			}
		}
	}
}

// wrapping returns the struct that a file is wrapped in, as a JSON file is, or nil.
func wrapping(tree *ast.File) *ast.StructLit {
	decls := tree.Decls[len(tree.Preamble()):]
	if len(decls) != 1 {
		return nil
	}
	embedded, ok := decls[0].(*ast.EmbedDecl)
	if !ok {
		return nil
	}
	body, _ := embedded.Expr.(*ast.StructLit)
	return body
}

// Name returns the name that the file was parsed under.
func (f *File) Name() string { return f.name }

// Sets reports whether the file spells out a top-level field.
func (f *File) Sets(name string) bool { return f.outline().fields[name] != nil }

// Package returns the name in the package clause, if there is one.
func (f *File) Package() string { return f.tree.PackageName() }

// Imports gives the place of each import from outside the standard library.
func (f *File) Imports() map[string]diag.Range {
	imports := map[string]diag.Range{}
	for spec := range f.tree.ImportSpecs() {
		if path := importPath(spec); !standard(path) {
			imports[path] = f.at(spec.Path)
		}
	}
	return imports
}

func importPath(spec *ast.ImportSpec) string {
	path, _ := strconv.Unquote(spec.Path.Value)
	return path
}

func standard(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return !strings.Contains(first, ".")
}

func (f *File) between(start, end int) diag.Range {
	return diag.Range{File: f.name, Start: f.lines.Position(start), End: f.lines.Position(end)}
}

func (f *File) at(node ast.Node) diag.Range {
	return f.between(node.Pos().Offset(), node.End().Offset())
}

func (f *File) rangeFrom(offset int) diag.Range {
	return diag.Range{File: f.name, Start: f.lines.Position(offset)}
}

func (f *File) start() diag.Range { return f.rangeFrom(0) }

func (f *File) quote(node ast.Node) string {
	return string(f.text[node.Pos().Offset():min(node.End().Offset(), len(f.text))])
}

func covers(node ast.Node, offset int) bool {
	return node.Pos().Offset() <= offset && offset < node.End().Offset()
}

// nodeAt returns the operand that starts at an offset, or the label that does.
func (f *File) nodeAt(offset int) (found ast.Node) {
	ast.Walk(f.tree, func(node ast.Node) bool {
		if _, root := node.(*ast.File); !root && (found != nil || !covers(node, offset)) {
			return false
		}
		switch node := node.(type) {
		case *ast.BinaryExpr, *ast.Comprehension:
		case *ast.StructLit:
			if node.Lbrace.IsValid() && node.Lbrace.Offset() == offset {
				found = node
			}
		case ast.Expr:
			if node.Pos().Offset() == offset {
				found = node
			}
		}
		return found == nil
	}, nil)
	return found
}

func (f *File) rangeAt(offset int) diag.Range {
	if node := f.nodeAt(offset); node != nil {
		return f.at(node)
	}
	return f.rangeFrom(offset)
}

func (f *File) indexFields() map[int]*ast.Field {
	fields := map[int]*ast.Field{}
	ast.Walk(f.tree, func(node ast.Node) bool {
		if field, ok := node.(*ast.Field); ok {
			fields[field.Pos().Offset()] = field
			for _, operand := range operands(field.Value, token.AND) {
				fields[operand.Pos().Offset()] = field
			}
		}
		return true
	}, nil)
	return fields
}

// operands splits a chain of one operator, such as a | b | c.
func operands(expr ast.Expr, op token.Token) []ast.Expr {
	switch x := expr.(type) {
	case *ast.ParenExpr:
		return operands(x.X, op)
	case *ast.BinaryExpr:
		if x.Op == op {
			return append(operands(x.X, op), operands(x.Y, op)...)
		}
	}
	return []ast.Expr{expr}
}
