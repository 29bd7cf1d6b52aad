package cue

import (
	"bytes"
	"fmt"
	"slices"

	"cuelang.org/go/cue/ast"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
)

// ParsePiece parses whole lines of a cluster file, which has some above them, as a file of their own.
// It gives nil if they have a mistake, or anything at their top but plain fields, whose reach is their file.
func ParsePiece(name string, text []byte, above int) *File {
	f, _ := parse(&File{name: name, id: pieceID(name, above), text: text, role: InCluster, lines: ir.NewLines(text).Below(above)})
	if f == nil || !bytes.Equal(f.source, text) || f.hasHelpers() || f.embeds != nil {
		return nil
	}
	for _, decl := range f.tree.Decls {
		switch decl := decl.(type) {
		case *ast.Attribute:
			return nil
		case *ast.Field:
			if _, aliased := decl.Label.(*ast.Alias); aliased || decl.Alias != nil {
				return nil
			}
		}
	}
	f.loose = looseNames(f.syntax)
	return f
}

// pieceID sorts among the names of files as the piece's lines would.
func pieceID(name string, above int) string { return fmt.Sprintf("%s\x00%09d", name, above) }

// looseNames lists the names that a top-level field of the same file would give a value to, or clash with.
func looseNames(s *syntax) (names []string) {
	note := func(ident *ast.Ident) {
		if ident != nil && !slices.Contains(names, ident.Name) {
			names = append(names, ident.Name)
		}
	}
	for _, ident := range s.free {
		note(ident)
	}
	ast.Walk(s.tree, nil, func(node ast.Node) {
		switch node := node.(type) {
		case *ast.LetClause:
			note(node.Ident)
		case *ast.Alias:
			note(node.Ident)
		}
	})
	return names
}

// Below returns a piece as it is with another number of lines above it. The two share their syntax tree.
func (f *File) Below(above int) *File {
	by := above + 1 - f.start().Start.Line
	if by == 0 {
		return f
	}
	move := func(at diag.Range) diag.Range {
		at.Start.Line, at.End.Line = at.Start.Line+by, at.End.Line+by
		return at
	}
	moved := new(*f)
	moved.id, moved.lines, moved.syntax = pieceID(f.name, above), f.lines.Below(above), new(*f.syntax)
	moved.uses = slices.Clone(f.uses)
	for i := range moved.uses {
		read := &moved.uses[i]
		read.At, read.Steps = move(read.At), slices.Clone(read.Steps)
		for j, step := range read.Steps {
			read.Steps[j] = move(step)
		}
	}
	moved.index()
	return moved
}

// Independent reports whether no piece of a file has a name that stands at the top of one.
func Independent(pieces []*File) bool {
	top := map[string]bool{}
	for _, f := range pieces {
		for name := range f.outline().fields {
			top[name] = true
		}
	}
	return !slices.ContainsFunc(pieces, func(f *File) bool {
		return slices.ContainsFunc(f.loose, func(name string) bool { return top[name] })
	})
}

// withOtherPieces picks some files, and the other pieces of each that are more than data. A file that fails to compile does so whole.
func withOtherPieces(files []*File, picks func(*File) bool) []*File {
	picked, names := map[*File]bool{}, map[string]bool{}
	for _, f := range files {
		if picks(f) {
			picked[f], names[f.name] = true, true
		}
	}
	return slices.DeleteFunc(slices.Clone(files), func(f *File) bool {
		if picked[f] || !names[f.name] {
			return !picked[f]
		}
		return f.isData()
	})
}
