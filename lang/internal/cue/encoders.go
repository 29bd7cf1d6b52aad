package cue

import (
	"slices"

	"cuelang.org/go/cue/ast"
)

// Encodes reports whether any of some files, or of the tree's packages, may write a struct as text. That shows the order
// of its fields, which CUE takes from the files that declare them and from their places there. So a shortcut that moves
// declarations to other files cannot serve.
func Encodes(files []*File, env Env) bool {
	for _, imported := range env.Packages {
		if slices.ContainsFunc(imported, (*File).importsEncoder) {
			return true
		}
	}
	return slices.ContainsFunc(files, (*File).importsEncoder)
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
