package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A termination message holds 4096 bytes, so it has a digest of all the lines, and then the first of them.
const summarize = `"$@" >"$0" </dev/null && { sha256sum <"$0" && head -c 3500 "$0"; } >/dev/termination-log`

// Summary is what a transfer's check has said of one home.
type Summary struct {
	digest string
	lines  []string
}

// ReadSummary reads the termination message of a Check that has succeeded.
func ReadSummary(message string) (Summary, error) {
	first, rest, whole := strings.Cut(message, "\n")
	digest, _, _ := strings.Cut(first, " ")
	if !whole || len(digest) != 64 {
		return Summary{}, errors.New("the check ended without a summary, as it does in the sandbox, where no container runs")
	}
	return Summary{digest, strings.FieldsFunc(rest, func(r rune) bool { return r == '\n' })}, nil
}

// Empty reports whether the home holds no data.
func (s Summary) Empty() bool { return len(s.lines) == 0 }

// String gives the first line, as a sample of what the home holds.
func (s Summary) String() string { return s.line(0) }

// Difference says how a copy differs from this home. It is empty if they agree.
func (s Summary) Difference(copied Summary) string {
	switch {
	case s.digest == copied.digest:
		return ""
	case slices.Equal(s.lines, copied.lines):
		return fmt.Sprintf("they differ after the first %d lines of their summaries", len(s.lines))
	}
	i := 0
	for s.line(i) == copied.line(i) {
		i++
	}
	return fmt.Sprintf("the old home has %s, and the new one %s", cmp.Or(s.line(i), "no more"), cmp.Or(copied.line(i), "no more"))
}

func (s Summary) line(i int) string {
	if i < len(s.lines) {
		return fmt.Sprintf("%q", s.lines[i])
	}
	return ""
}
