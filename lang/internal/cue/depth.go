package cue

import (
	"strings"

	"cuelang.org/go/cue/ast"
	cuescanner "cuelang.org/go/cue/scanner"
	"cuelang.org/go/cue/token"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
)

const (
	// safeSize is the size up to which no file can exhaust the parser's stack.
	safeSize = 256 << 10
)

func (f *File) tooDeepAt(node ast.Node) diag.Diagnostic {
	switch node.(type) {
	case *ast.StructLit, *ast.ListLit:
		return ir.TooDeep(f.rangeFrom(node.Pos().Offset()))
	}
	return diag.Errorf(diag.Limit, f.rangeFrom(node.Pos().Offset()), "this has more than %d operators in a row", ir.MaxOperators).
		WithHelp("name its parts, and refer to them")
}

// firstTooDeep finds where a chain of labels or operators, which the parser does not bound, grows far past the limits.
func (f *File) firstTooDeep() (offset int, found bool) {
	if len(f.text) <= safeSize {
		return 0, false
	}
	type level struct {
		base   int
		inText bool
	}
	var s cuescanner.Scanner
	s.Init(token.NewFile(f.name, -1, len(f.text)), f.text, func(token.Pos, string, []any) {}, 0)
	levels, depth, inText := []level{{}}, 0, false
	for {
		pos, kind, _ := s.Scan()
		switch top := levels[len(levels)-1]; kind {
		case token.EOF:
			return 0, false
		case token.INTERPOLATION:
			inText = true
		case token.LPAREN, token.LBRACK, token.LBRACE:
			depth++
			levels, inText = append(levels, level{depth, inText}), false
		case token.RPAREN, token.RBRACK, token.RBRACE:
			levels, depth = levels[:max(len(levels)-1, 1)], top.base
			if top.inText {
				depth, inText = depth-1, strings.HasSuffix(s.ResumeInterpolation(), "(")
			}
		case token.COMMA:
			depth = top.base
		default:
			depth++
		}
		if depth > 10*ir.MaxOperators {
			return pos.Offset(), true
		}
	}
}

// Costliest guesses where evaluation runs away: at the deepest nest of loops, or else in the file that refers to fields most often.
func (c *Cluster) Costliest() (at diag.Range, found bool) {
	most, locals, loops := 0, map[string]int{}, map[string]*File{}
	for _, f := range c.files {
		// The pieces of a file count together.
		if locals[f.name] += len(f.locals); loops[f.name] == nil || f.loopDepth > loops[f.name].loopDepth {
			loops[f.name] = f
		}
		deepest := loops[f.name]
		if cost := 100*deepest.loopDepth + locals[f.name]; cost > most && deepest.deepestLoop != nil {
			at, most = deepest.at(deepest.deepestLoop), cost
		} else if cost > most {
			at, most = f.at(f.locals[len(f.locals)-1]), cost
		}
	}
	return at, most > 0
}
