package ir

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"podc.dev/podc/diag"
)

// Lines turns the byte offsets of a parser into lines and columns. A column counts characters.
type Lines struct {
	text []byte
	// starts holds the offset at which each line starts.
	starts []int
	ascii  bool
	// above counts the lines of the file that come before the text.
	above int
}

// NewLines indexes a text whose lines end in LF.
func NewLines(text []byte) Lines {
	l := Lines{text: text, starts: []int{0}, ascii: utf8.RuneCount(text) == len(text)}
	for line := range bytes.Lines(text) {
		if line[len(line)-1] == '\n' {
			l.starts = append(l.starts, l.starts[len(l.starts)-1]+len(line))
		}
	}
	return l
}

// Below returns the index of the same text, in a file that has some lines before it.
func (l Lines) Below(above int) Lines {
	l.above = above
	return l
}

// Position returns the position of an offset. One outside the text is moved to its nearer end.
func (l Lines) Position(offset int) diag.Position {
	offset = min(max(offset, 0), len(l.text))
	line, exact := slices.BinarySearch(l.starts, offset)
	if !exact {
		line--
	}
	if l.ascii {
		return diag.Position{Line: l.above + line + 1, Column: offset - l.starts[line] + 1}
	}
	return diag.Position{Line: l.above + line + 1, Column: utf8.RuneCount(l.text[l.starts[line]:offset]) + 1}
}

// Line returns a line without its end, and the offset at which it starts. Lines count from 1.
func (l Lines) Line(number int) (text string, start int) {
	start = l.starts[number-1-l.above]
	line, _, _ := bytes.Cut(l.text[start:], []byte("\n"))
	return string(line), start
}
