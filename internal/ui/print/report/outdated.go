package report

import (
	"fmt"
	"slices"
	"strings"

	"podc.dev/podc/internal/author/outdated"
	"podc.dev/podc/internal/base/lazy"
)

var longDigest = lazy.Regexp(`@sha256:([0-9a-f]{12})[0-9a-f]+`)

// Outdated writes a line for each thing that has a newer version, and then what went wrong.
// Write says whether the tree was to be edited.
func (p Printer) Outdated(rows []outdated.Row, write bool) error {
	out := p.page()
	short := func(version string) string { return longDigest().ReplaceAllString(version, "@$1") }
	var table [][]span
	var newer, written, unchecked int
	for _, row := range rows {
		latest, note := green.of(short(row.Latest)), faint.of(row.Note)
		if row.Latest == "" {
			latest = red.of("unknown")
			unchecked++
		} else {
			newer++
		}
		if row.Written {
			note.text = strings.TrimSuffix("written; "+row.Note, "; ")
			written++
		}
		table = append(table, []span{
			bold.of(row.App), plain.of(string(row.Kind)), plain.of(row.Name), plain.of(short(row.Current)), latest,
			faint.f("%s:%d", row.File, row.Line), note,
		})
	}
	out.table("", []string{"APP", "KIND", "NAME", "CURRENT", "LATEST", "WHERE", "NOTE"}, table)
	if slices.ContainsFunc(rows, func(row outdated.Row) bool { return row.Error != "" }) {
		out.gap()
	}
	for _, row := range rows {
		if row.Error != "" {
			out.hanging(red.of("✗ "), fmt.Sprintf("%s of %s: %s", row.Name, row.App, row.Error))
		}
	}
	out.gap()
	summary := fmt.Sprintf("%d outdated", newer)
	switch {
	case len(rows) == 0:
		summary = "Everything is up to date"
	case write:
		summary = fmt.Sprintf("%d updated, %d left", written, newer-written)
	}
	if unchecked > 0 {
		summary += fmt.Sprintf(", %d not checked", unchecked)
	}
	out.line(plain.of(summary + "."))
	return out.flush()
}
