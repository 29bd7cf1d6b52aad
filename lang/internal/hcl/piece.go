package hcl

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"podc.dev/podc/diag"
)

// Piece is whole lines of a file, parsed on their own. It has a file, or else a mistake. It never changes.
type Piece struct {
	source  *source
	body    *hclsyntax.Body
	file    *File
	mistake diag.List
}

// ParsePiece is Parse for lines that have some above them. It gives nil if they have a mistake that the lines below may bear on.
func ParsePiece(name string, text []byte, above int) *Piece {
	s := newSource(name, text)
	s.lines = s.lines.Below(above)
	body, mistake := s.parse()
	switch {
	case mistake == nil:
		return &Piece{source: s, body: body, file: s.file(body, readsNothing)}
	case s.closed():
		return &Piece{source: s, mistake: mistake}
	}
	return nil
}

// readsNothing is the Reader of a piece, which outlasts the files that it names. Join reads those.
func readsNothing(string, diag.Range) (name, text string, problems diag.List) {
	return "", "", diag.List{{}}
}

// Below returns the piece as it is with some lines above it.
func (p *Piece) Below(above int) *Piece {
	by := above + 1 - p.source.lines.Position(0).Line
	switch {
	case by == 0:
		return p
	case p.body == nil:
		return ParsePiece(p.source.name, p.source.text, above)
	}
	s := new(*p.source)
	s.lines, s.moved = s.lines.Below(above), s.moved+by
	return &Piece{source: s, body: p.body, file: s.file(p.body, readsNothing)}
}

// closed reports whether each bracket, string and comment that starts in the text also ends there.
func (s *source) closed() bool {
	closers := map[hclsyntax.TokenType]hclsyntax.TokenType{
		hclsyntax.TokenOBrace: hclsyntax.TokenCBrace, hclsyntax.TokenOBrack: hclsyntax.TokenCBrack, hclsyntax.TokenOParen: hclsyntax.TokenCParen,
		hclsyntax.TokenOQuote: hclsyntax.TokenCQuote, hclsyntax.TokenOHeredoc: hclsyntax.TokenCHeredoc,
		hclsyntax.TokenTemplateInterp: hclsyntax.TokenTemplateSeqEnd, hclsyntax.TokenTemplateControl: hclsyntax.TokenTemplateSeqEnd,
	}
	tokens, problems := hclsyntax.LexConfig(s.text, s.name, hcl.InitialPos)
	var open []hclsyntax.TokenType
	for i, token := range tokens {
		switch token.Type {
		case hclsyntax.TokenCBrace, hclsyntax.TokenCBrack, hclsyntax.TokenCParen, hclsyntax.TokenCQuote, hclsyntax.TokenCHeredoc,
			hclsyntax.TokenTemplateSeqEnd:
			if len(open) == 0 || open[len(open)-1] != token.Type {
				return false
			}
			open = open[:len(open)-1]
		case hclsyntax.TokenSlash:
			// A comment that has no end is read as two operators.
			if tokens[i+1].Type == hclsyntax.TokenStar {
				return false
			}
		default:
			if closer, opens := closers[token.Type]; opens {
				open = append(open, closer)
			}
		}
	}
	return len(open) == 0 && !problems.HasErrors()
}

// Join gives the files of the pieces of one text, or its mistake. It fails where Parse may give something else:
// an attribute may be set only once in a file, and of several mistakes the first is not always told.
func Join(pieces []*Piece, read Reader) (files []*File, mistake diag.List, ok bool) {
	var attributes []string
	for _, p := range pieces {
		if p.body != nil {
			attributes = slices.AppendSeq(attributes, maps.Keys(p.body.Attributes))
		}
		mistake = append(mistake, p.mistake...)
	}
	slices.Sort(attributes)
	switch {
	case len(mistake) == 1 && attributes == nil:
		return nil, mistake, true
	case mistake != nil || len(attributes) != len(slices.Compact(attributes)):
		return nil, nil, false
	}
	for _, p := range pieces {
		if p.source.nearby == nil {
			files = append(files, p.file)
		} else {
			files = append(files, new(*p.source).file(p.body, read))
		}
	}
	return files, nil, true
}
