package cue

// The order of a struct's fields shows in two ways: when an encoder writes the struct as text, and when a loop over it
// makes a list. CUE takes that order from the declarations, their files and their places. A shortcut that moves
// declarations, or turns them into data, cannot serve where it may show.

import (
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
)

// Encodes reports whether any of some files, or of the tree's packages, imports an encoder.
func Encodes(files []*File, env Env) bool {
	return slices.ContainsFunc(files, (*File).importsEncoder) || env.anyFile((*File).importsEncoder)
}

func (env Env) anyFile(test func(*File) bool) bool {
	for _, files := range env.Packages {
		if slices.ContainsFunc(files, test) {
			return true
		}
	}
	return false
}

func (f *File) importsEncoder() bool {
	for spec := range f.tree.ImportSpecs() {
		switch ast.ParseImportPath(importPath(spec)).Path {
		case "encoding/json", "encoding/yaml", "encoding/toml":
			return true
		}
	}
	return false
}

// showsOrder reports whether the files of an instance's own program may show an order that the cluster files would not give.
// Reordered says that its items hold a struct which those spell out.
func showsOrder(files []*File, env Env, reordered bool) bool {
	shows := func(f *File) bool { return f.importsEncoder() || f.listsFields(reordered) }
	return slices.ContainsFunc(files, func(f *File) bool { return shows(f) || len(f.Imports()) > 0 && env.anyFile(shows) })
}

// listsFields reports whether a list is made by a loop over what may be a struct that is spelled out.
func (f *File) listsFields(reordered bool) (found bool) {
	ast.Walk(f.tree, nil, func(node ast.Node) {
		list, ok := node.(*ast.ListLit)
		for i := 0; ok && i < len(list.Elts); i++ {
			if loop, ok := list.Elts[i].(*ast.Comprehension); ok {
				found = found || slices.ContainsFunc(loop.Clauses, func(clause ast.Clause) bool {
					over, ok := clause.(*ast.ForClause)
					return ok && !f.hasOneOrder(over.Source, reordered)
				})
			}
		}
	})
	return found
}

// hasOneOrder reports whether an expression is sure to be a list, or an input, which is data however it is evaluated.
func (f *File) hasOneOrder(source ast.Expr, reordered bool) bool {
	switch source := source.(type) {
	case *ast.ListLit:
		return true
	case *ast.CallExpr:
		root, _ := chain(source.Fun)
		if root == nil {
			return false
		}
		spec, imported := root.Node.(*ast.ImportSpec)
		return imported && (importPath(spec) == "list" || importPath(spec) == "strings")
	}
	root, _ := chain(source)
	return root != nil && (!reordered && strings.HasPrefix(root.Name, inputPrefix+itemPrefix) ||
		slices.ContainsFunc(f.usesIn(source), func(read use) bool { return read.ident == root }))
}

// hasStruct reports whether a value is a struct, or a list with one inside.
func hasStruct(value any) bool {
	items, _ := value.([]any)
	_, isStruct := value.(map[string]any)
	return isStruct || slices.ContainsFunc(items, hasStruct)
}
