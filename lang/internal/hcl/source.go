package hcl

import (
	"bytes"
	"sort"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"

	"podc.dev/podc/diag"
)

// source is the text of one file. It turns HCL's positions, whose columns
// count graphemes, into podc's, which count characters.
type source struct {
	name string
	text []byte
	// lines holds the offset of each line, and tails that of each byte that
	// continues a character.
	lines, tails []int
}

func newSource(name string, text []byte) *source {
	s := &source{name: name, text: text, lines: []int{0}}
	for i, b := range text {
		if b == '\n' {
			s.lines = append(s.lines, i+1)
		} else if !utf8.RuneStart(b) {
			s.tails = append(s.tails, i)
		}
	}
	return s
}

func (s *source) at(r hcl.Range) diag.Range { return s.between(r.Start.Byte, r.End.Byte) }

func (s *source) between(start, end int) diag.Range {
	return diag.Range{File: s.name, Start: s.position(start), End: s.position(end)}
}

func (s *source) position(offset int) diag.Position {
	line := sort.SearchInts(s.lines, offset+1)
	start := s.lines[line-1]
	tails := sort.SearchInts(s.tails, offset) - sort.SearchInts(s.tails, start)
	return diag.Position{Line: line, Column: offset - start - tails + 1}
}

// line returns the text of a line, by its number.
func (s *source) line(number int) string {
	line, _, _ := bytes.Cut(s.text[s.lines[number-1]:], []byte("\n"))
	return string(line)
}

// quote returns the text in a range.
func (s *source) quote(r hcl.Range) string { return string(r.SliceBytes(s.text)) }
