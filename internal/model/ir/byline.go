package ir

import "podc.dev/podc/diag"

// ByLine finds items by the lines that their ranges cover.
type ByLine[T any] map[line][]T

type line struct {
	file   string
	number int
}

// Add files an item under each line of a range.
func (b ByLine[T]) Add(at diag.Range, item T) {
	for l := (line{at.File, at.Start.Line}); l.number <= max(at.Start.Line, at.End.Line); l.number++ {
		b[l] = append(b[l], item)
	}
}

// On lists the items on the lines of a range, one of them once for each line that the two share.
func (b ByLine[T]) On(at diag.Range) (items []T) {
	for l := (line{at.File, at.Start.Line}); l.number <= max(at.Start.Line, at.End.Line); l.number++ {
		items = append(items, b[l]...)
	}
	return items
}
