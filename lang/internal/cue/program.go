package cue

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
)

// inputPrefix starts the hidden field that stands for a predeclared name.
const inputPrefix = "_podc_"

// recipe says how to make a program of a unit's files.
type recipe struct {
	files []*File
	// inputs are the names that a job fills.
	inputs []string
	// rename gives the field that a use is to read, in place of its own input.
	rename func(use) string
	// unused picks fields near the top that the program has no use for. They
	// stay in the syntax, since their imports and lets would be errors without them.
	unused func(f *File, path []string) bool
	// skipLoops keeps the conditions and loops at the top from being evaluated, if all that they declare is unused.
	skipLoops bool
	// mute picks the files that may add to the top only fields which they spell out.
	mute func(*File) bool
	// edit changes a file further, and returns declarations to add.
	edit  func(*syntax) string
	extra string
}

// program is a unit, compiled for one purpose.
type program struct {
	unit  *unit
	value cue.Value
	trees []*ast.File
	// disabled holds the fields that are never evaluated.
	disabled map[*ast.Field]bool
	// broken is why it does not compile.
	broken diag.List
	// inspection guards reading value itself, which may finish parts of it. Filling it does not.
	inspection sync.Mutex
}

func (u *unit) compile(r recipe) *program {
	p := &program{unit: u, disabled: map[*ast.Field]bool{}}
	var extra strings.Builder
	fmt.Fprintf(&extra, "package podc\n%s\n_podcRefused: {}.%s\n", r.extra, refusedMark)
	for _, name := range r.inputs {
		fmt.Fprintf(&extra, "%s%s: _\n", inputPrefix, name)
	}
	if len(u.reads("#Secret")) > 0 {
		extra.WriteString("#podcSecret: secretRef: {name!: string, key!: string}\n")
	}
	for _, f := range r.files {
		s := p.rewrite(f, r)
		if r.edit != nil {
			extra.WriteString(r.edit(s))
		}
		p.trees = append(p.trees, s.tree)
		if !f.start().Builtin() && !u.env.unbounded {
			undo := bound(s.tree)
			defer undo()
		}
	}
	generated, err := parser.ParseFile("", extra.String())
	if err != nil {
		panic(err)
	}
	p.trees = append(p.trees, generated)
	instance := u.instance(p.trees, map[string]*build.Instance{})
	// Hidden fields belong to a package, and "_" is that of the data which fills them.
	instance.CanonicalID = "_"
	p.value = cuecontext.New().BuildInstance(instance)
	for _, err := range errors.Errors(instance.Err) {
		p.broken = append(p.broken, u.compileError(err))
	}
	return p
}

func (u *unit) instance(trees []*ast.File, imported map[string]*build.Instance) *build.Instance {
	instance := build.NewContext().NewInstance("", nil)
	for _, tree := range trees {
		// Errors are kept in the instance.
		_ = instance.AddSyntax(tree)
		for spec := range tree.ImportSpecs() {
			path := importPath(spec)
			files := u.env.Packages[path]
			if len(files) > 0 && imported[path] == nil {
				var trees []*ast.File
				for _, f := range files {
					tree := f.reparse()
					if !u.env.unbounded {
						bound(tree)
					}
					trees = append(trees, tree)
				}
				imported[path] = u.instance(trees, imported)
				imported[path].ImportPath = path
			}
			if len(files) > 0 && !slices.Contains(instance.Imports, imported[path]) {
				instance.Imports = append(instance.Imports, imported[path])
			}
		}
	}
	return instance
}

// reparse cannot fail, since the same text has parsed before.
func (f *File) reparse() *ast.File {
	tree, _ := parser.ParseFile(f.id, f.source)
	return f.withEmbedded(tree)
}

func (p *program) rewrite(f *File, r recipe) *syntax {
	s := scan(f, f.reparse())
	point := func(ident *ast.Ident, name string) {
		if p.unit.refused[identAt{f, ident.Pos().Offset()}] {
			name = "_podcRefused"
		}
		ident.Name, ident.Node, ident.Scope = name, nil, nil
	}
	for _, read := range s.uses {
		name := ""
		if r.rename != nil {
			name = r.rename(read)
		}
		switch {
		case name != "":
		case read.Path[0] == "#Secret":
			name = "#podcSecret"
		case slices.Contains(r.inputs, read.Path[0]):
			name = inputPrefix + read.Path[0]
		default:
			name = "_podcRefused"
		}
		point(read.ident, name)
	}
	for _, name := range s.free {
		// Data does not tell 1.0 from 1.
		if name.Name == "float" && !p.unit.top["float"] {
			name.Name = "number"
		}
		point(name, name.Name)
	}
	for _, ident := range s.locals {
		point(ident, ident.Name)
	}
	// The names are resolved anew, and one that is listed here is looked for only at the top.
	s.tree.Unresolved = nil
	p.disable(f, s.tree.Decls, nil, r.unused)
	for i, decl := range s.tree.Decls {
		if loop, ok := decl.(*ast.Comprehension); ok && r.skipLoops {
			names, plain := declares(loop)
			if plain && !slices.ContainsFunc(names, func(name string) bool { return p.unit.named(name) || !r.unused(f, []string{name}) }) {
				s.tree.Decls[i] = never(loop)
			}
		}
	}
	if r.mute != nil && r.mute(f) {
		mute(s.tree.Decls)
	}
	// Files see each other's fields only if they are of one package.
	decls := slices.DeleteFunc(s.tree.Decls, func(decl ast.Decl) bool {
		_, clause := decl.(*ast.Package)
		return clause
	})
	s.tree.Decls = slices.Insert(decls, 0, ast.Decl(&ast.Package{Name: ast.NewIdent("podc")}))
	return s
}

func (p *program) disable(f *File, decls []ast.Decl, path []string, unused func(*File, []string) bool) {
	for _, decl := range decls {
		switch decl := decl.(type) {
		case *ast.Comprehension:
			if body, ok := decl.Value.(*ast.StructLit); ok {
				p.disable(f, body.Elts, path, unused)
			}
		case *ast.EmbedDecl:
			for _, operand := range operands(decl.Expr, token.AND) {
				if body, ok := operand.(*ast.StructLit); ok {
					p.disable(f, body.Elts, path, unused)
				}
			}
		case *ast.Field:
			name, _ := labelOf(decl.Label)
			_, alias := decl.Value.(*ast.Alias)
			if !regular(decl.Label) || alias || len(path) == 0 && (name == "" || p.unit.named(name)) {
				continue
			}
			if inner := append(slices.Clip(path), name); unused(f, inner) {
				decl.Value, p.disabled[decl] = &ast.StructLit{Elts: []ast.Decl{never(&ast.EmbedDecl{Expr: decl.Value})}}, true
			} else if body, ok := decl.Value.(*ast.StructLit); ok && len(inner) < 3 {
				p.disable(f, body.Elts, inner, unused)
			}
		}
	}
}

// mute takes out what may add any field at all: an embedded value, and a field whose name is computed.
func mute(decls []ast.Decl) {
	for i, decl := range decls {
		switch decl := decl.(type) {
		case *ast.Comprehension:
			if body, ok := decl.Value.(*ast.StructLit); ok {
				mute(body.Elts)
			}
		case *ast.EmbedDecl:
			decls[i] = never(decl)
		case *ast.Field:
			if _, static := labelOf(decl.Label); !static {
				decls[i] = never(decl)
			}
		}
	}
}

// never keeps a declaration in the syntax, and from being evaluated.
func never(decl ast.Decl) ast.Decl {
	return &ast.Comprehension{
		Clauses: []ast.Clause{&ast.IfClause{Condition: ast.NewBool(false)}},
		Value:   &ast.StructLit{Elts: []ast.Decl{decl}},
	}
}

// named reports whether an identifier may refer to a top-level field.
func (u *unit) named(name string) bool { return u.referred[name] }

// fileOf finds a position's file. It is nil for generated text and for data.
func (u *unit) fileOf(pos token.Pos) *File {
	name := pos.Filename()
	if name == "" {
		return nil
	}
	has := func(f *File) bool { return f.id == name }
	if i := slices.IndexFunc(u.files, has); i >= 0 {
		return u.files[i]
	}
	for _, files := range u.env.Packages {
		if i := slices.IndexFunc(files, has); i >= 0 {
			return files[i]
		}
	}
	return nil
}

// fill gives the program its inputs.
func (p *program) fill(in *encoder, scope ir.Scope) cue.Value {
	return p.value.FillPath(cue.Path{}, in.inputs(scope))
}
