package helm

// Reading draws back from the objects that Helm, or a podc that kept no record, has left in a cluster.

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// recoverDraw returns the value that a draw has in the former objects, which go with the render's by place.
// Unless lenient, it takes only a text that the function might have drawn.
func (l layout) recoverDraw(d *draw, former []map[string]string, lenient bool) (recovered draw, ok bool) {
	spots := slices.DeleteFunc(slices.Clone(l.spots), func(s *spot) bool { return s.draw != d })
	// A change of case loses something, so those forms come last.
	slices.SortStableFunc(spots, func(a, b *spot) int { return int(a.form - b.form) })
	recovered = draw{Call: d.Call, Func: d.Func, File: d.File}
	for _, s := range spots {
		part := &recovered.Text
		if s.key {
			part = &recovered.Key
		}
		if text := s.readIn(former[s.object][s.field], lenient); *part == "" && utf8.ValidString(text) && (lenient || d.resembles(text)) {
			*part = text
		}
	}
	return recovered, recovered.Text != ""
}

// resembles reports whether a text could be another result of the same call. Results that can be checked are checked when they are used.
func (d *draw) resembles(text string) bool {
	alphabet := map[string]string{"randAlphaNum": `^[[:alnum:]]*$`, "randAlpha": `^[[:alpha:]]*$`, "randNumeric": `^\d*$`}[d.Func]
	return !d.isFree() || d.Func == "randInt" || len(text) == len(d.Text) && regexp.MustCompile(alphabet).MatchString(text)
}

// readIn returns what another state of the spot's field has in its place, or "".
func (s *spot) readIn(field string, lenient bool) string {
	field = undo(field, s.depth)
	if s.form == asPEM {
		blocks := pemBlocks(field, s.holdsKey())
		if s.start < len(blocks) {
			return blocks[s.start]
		}
		return ""
	}
	return undo(s.counterpart(field, lenient), map[form]int{inBase64: 1, inBase64Twice: 2}[s.form])
}

// undo decodes base64 a number of times, and gives "" where it cannot.
func undo(text string, times int) string {
	for range times {
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return ""
		}
		text = string(decoded)
	}
	return text
}

// counterpart finds the spot in another text by what stands around it, trying less and less of that.
// A pattern counts only if it matches as often there as here.
func (s *spot) counterpart(other string, anyLength bool) string {
	if s.start == 0 && s.end == len(s.text) {
		return other
	}
	line, lineEnd := lineStart(s.text, s.start), len(s.text)
	if i := strings.Index(s.text[s.end:], "\n"); i >= 0 {
		lineEnd = s.end + i
	}
	// A stretch must not begin or end within another draw.
	widen := func(from, to int) (int, int) {
		for _, n := range s.neighbours {
			if n.start < to && n.end > from {
				from, to = min(from, n.start), max(to, n.end)
			}
		}
		return from, to
	}
	word, next := s.start-len(lastWord().FindString(s.text[line:s.start])), min(s.end+1, lineEnd)
	stretches := [][2]int{{lineStart(s.text, line-1), lineEnd}, {line, lineEnd}, {word, next}, {max(line, s.start-1), next}}
	for i, stretch := range stretches {
		from, to := widen(stretch[0], stretch[1])
		for _, exact := range []bool{true, false} {
			if !exact && (i == len(stretches)-1 || !anyLength && s.draw.isFree() && s.draw.Func != "randInt") {
				continue
			}
			if text := s.matchIn(other, s.pattern(from, to, from <= line, to == lineEnd, exact)); text != "" {
				return text
			}
		}
	}
	return ""
}

// pattern matches a stretch of the text with any values for its draws, and captures the spot's.
func (s *spot) pattern(from, to int, startsLine, endsLine, exact bool) string {
	pattern := s.stretch(from, to, regexp.QuoteMeta, func(n *spot) string {
		value := `\S+?`
		// Go's patterns count no further.
		if exact && n.end-n.start <= 1000 {
			value = fmt.Sprintf(".{%d}", n.end-n.start)
		}
		if n == s {
			return "(" + value + ")"
		}
		return value
	})
	if startsLine {
		pattern = "^" + pattern
	}
	if endsLine {
		pattern += "$"
	}
	return "(?m)" + pattern
}

func (s *spot) matchIn(other, pattern string) string {
	compiled, err := regexp.Compile(pattern)
	if err != nil || compiled.NumSubexp() != 1 {
		return ""
	}
	ours, theirs := compiled.FindAllStringSubmatchIndex(s.text, -1), compiled.FindAllStringSubmatch(other, -1)
	i := slices.IndexFunc(ours, func(match []int) bool { return match[2] == s.start && match[3] == s.end })
	if i < 0 || len(ours) != len(theirs) {
		return ""
	}
	return theirs[i][1]
}
