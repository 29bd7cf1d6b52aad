// Package hcl reads HCL files as cluster files, modules and contracts.
//
// Parsing turns a file into fields, once. Evaluating walks those fields: it
// copies literals and reads and joins strings by itself, which is nearly all
// that a file does, and leaves every operator, function, conditional and loop
// to HCL and cty, so that each has the meaning it has elsewhere.
//
// Invariants:
//   - A File never changes, so any number of evaluations share it.
//   - A name that means nothing is reported once, before any evaluation, and
//     whether or not its expression is ever evaluated.
//   - A mistake leaves a ir.Pending, from which no other mistake follows.
//   - An evaluation does a bounded amount of work.
package hcl

import (
	"bytes"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
)

// File is a parsed file.
type File struct {
	start  diag.Range
	fields []*field

	computesPaths bool
	// alone holds its reads as a cluster file, once it is known to have no mistake and to read no local.
	alone atomic.Pointer[[]ir.Read]
}

// Parse reads text that has no byte order mark, and whose lines end in LF.
// It returns either a file or one diagnostic.
func Parse(name string, text []byte, read Reader) (*File, diag.List) {
	s := newSource(name, text)
	body, problems := s.parse()
	if problems != nil {
		return nil, problems
	}
	return s.file(body, read), nil
}

func (s *source) file(body *hclsyntax.Body, read Reader) *File {
	s.nearby = &nearby{read: read}
	top := &field{}
	s.fill(top, body, false)
	f := &File{start: s.between(0, 0), fields: top.body, computesPaths: s.nearby.computes}
	if !s.nearby.called {
		s.nearby = nil
	}
	return f
}

// Format returns text, which is as Parse takes it, in HCL's canonical layout.
func Format(name string, text []byte) ([]byte, diag.List) {
	if _, problems := newSource(name, text).parse(); problems != nil {
		return nil, problems
	}
	formatted := bytes.Trim(hclwrite.Format(text), " \n")
	if len(formatted) == 0 {
		return nil, nil
	}
	return append(formatted, '\n'), nil
}

// parse gives at most one diagnostic, because a parser's later complaints
// mostly follow from its first.
func (s *source) parse() (*hclsyntax.Body, diag.List) {
	if problems := s.checkDepth(); problems != nil {
		return nil, problems
	}
	file, problems := hclsyntax.ParseConfig(s.text, s.name, hcl.Pos{Line: s.lines.Position(0).Line, Column: 1})
	if problems.HasErrors() {
		return nil, diag.List{s.syntaxError(problems)}
	}
	return file.Body.(*hclsyntax.Body), nil
}

// Sets reports whether the file has a top-level attribute or block of some name.
func (f *File) Sets(name string) bool {
	named, _ := partition(f.fields, name)
	return named != nil
}

// Listed returns cluster.include or cluster.varFiles from the pieces of one file, or nil. It must
// be written out, since it decides which files there are to evaluate.
func Listed(pieces []*File, name string) (*ir.Node, diag.List) {
	var blocks []*field
	for _, f := range pieces {
		for _, top := range f.fields {
			if top.names[0].text == "cluster" {
				blocks = append(blocks, top)
			}
		}
	}
	fields, conditional := inside(blocks)
	includes, _ := partition(fields, name)
	var computed []diag.Range
	visit(conditional, site{}, func(e *expression, at site) {
		if len(at.path) > 1 && at.path[1] == name {
			computed = append(computed, e.at)
		}
	})
	visit(includes, site{}, func(e *expression, _ site) {
		if len(e.reads) > 0 {
			computed = append(computed, e.at)
		}
	})
	if len(computed) > 0 {
		_, example := ir.ListExample(name)
		return nil, diag.List{diag.Errorf(diag.Conflict, computed[0], "cluster.%s cannot be computed or conditional", name).
			WithHelp("write the list out, as in %s = %s", name, example)}
	}
	r := new(program).newRun(nil, nil)
	return r.structure(ir.Place{}, includes, []string{"cluster"}).Fields[name], r.problems
}
