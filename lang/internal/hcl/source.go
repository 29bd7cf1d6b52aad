package hcl

import (
	"bytes"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
)

// source is the text of one file. It turns HCL's positions, whose columns
// count graphemes, into podc's, which count characters.
type source struct {
	name  string
	text  []byte
	lines ir.Lines
	// moved is how many lines further down the text is than when it was parsed.
	moved int

	// nearby is nil once a file is known to read no other.
	nearby *nearby
	// folder is set for a template. It leads there from the HCL file.
	folder string
}

func newSource(name string, text []byte) *source {
	// HCL ends a heredoc only at a newline, which an editor may not have saved.
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(slices.Clip(text), '\n')
	}
	return &source{name: name, text: text, lines: ir.NewLines(text)}
}

func (s *source) at(r hcl.Range) diag.Range { return s.between(r.Start.Byte, r.End.Byte) }

func (s *source) between(start, end int) diag.Range {
	return diag.Range{File: s.name, Start: s.lines.Position(start), End: s.lines.Position(end)}
}

// quote returns the text in a range.
func (s *source) quote(r hcl.Range) string { return string(r.SliceBytes(s.text)) }
