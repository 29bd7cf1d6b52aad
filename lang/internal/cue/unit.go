package cue

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"cuelang.org/go/cue/ast"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
)

// unit is the files that are evaluated together: a cluster, a module or a contract.
type unit struct {
	files []*File
	env   Env
	// top holds the names that one file may use of another.
	top map[string]bool
	// referred joins what each file has in named.
	referred map[string]bool
	outline  *outline
	// refused holds the identifiers that have a diagnostic, and so evaluate to a Pending.
	refused map[identAt]bool
	// parts guards the Values that are parts of one evaluated program. CUE finishes some of
	// what they share, such as the items of a loop, only when it is next used, and takes no lock.
	parts sync.Mutex
	// speller words the reads of undeclared names in cluster files.
	speller ir.Speller
}

// Env is what files are evaluated with.
type Env struct {
	// Packages holds the files of each import from outside the standard library.
	Packages map[string][]*File
	// Plain turns off every shortcut.
	Plain bool
	// unbounded leaves out the checks of bounded.go, for a test to compare with.
	unbounded bool
	// Epoch, if set, tells the time. What was evaluated in neither this epoch nor the last may be dropped.
	Epoch func() int
}

type identAt struct {
	file   *File
	offset int
}

// newUnit also reports the mistakes in names that show without evaluating.
func newUnit(files []*File, env Env) (*unit, diag.List) {
	u := &unit{files: files, env: env, top: map[string]bool{}, referred: map[string]bool{}, refused: map[identAt]bool{}}
	if env.Plain {
		u.outline = outlineOf(files)
	} else {
		outlines := make([]*outline, len(files))
		for i, f := range files {
			outlines[i] = f.outline()
		}
		u.outline = merged(outlines)
	}
	for _, f := range files {
		maps.Copy(u.referred, f.named)
		for _, decl := range f.tree.Decls {
			if field, ok := decl.(*ast.Field); ok {
				if name, ok := labelOf(field.Label); ok && !u.top[name] && !strings.HasPrefix(f.quote(field.Label), `"`) {
					u.top[name] = true
				}
			}
		}
	}
	var problems diag.List
	for _, f := range files {
		for _, read := range f.uses {
			problems = append(problems, u.checkUse(f, read)...)
		}
		problems = append(problems, f.dollarReads()...)
		for _, name := range f.free {
			if !u.top[name.Name] && !builtinName(name.Name) && u.refuse(f, name) {
				problems = append(problems, u.undeclared(f, name))
			}
		}
	}
	return u, problems
}

// refuse reports whether the identifier was not refused yet.
func (u *unit) refuse(f *File, ident *ast.Ident) bool {
	key := identAt{f, ident.Pos().Offset()}
	was := u.refused[key]
	u.refused[key] = true
	return !was
}

// reads lists the reads of some predeclared names, but for the refused ones.
func (u *unit) reads(names ...string) []ir.Read {
	var reads []ir.Read
	for _, f := range u.files {
		for i := range f.uses {
			read := &f.uses[i]
			if slices.Contains(names, read.Path[0]) && (len(u.refused) == 0 || !u.refused[identAt{f, read.ident.Pos().Offset()}]) {
				reads = append(reads, read.Read)
			}
		}
	}
	return reads
}
