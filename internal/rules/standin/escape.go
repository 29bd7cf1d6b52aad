package standin

// A tree may write a placeholder into JSON or YAML, where the value itself could need escapes. Which ones shows
// when the tree is evaluated with a probe that no encoder leaves as it is.

import (
	"cmp"
	"encoding/base64"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/object"
)

// Awkward returns a probe for a placeholder. YAML has only one style for a scalar with it, whose escapes include JSON's.
func Awkward(placeholder string) string { return placeholder + "\"'\x01Z" }

// awkward matches such a probe after any number of encoders. Each doubles the backslashes or the single quotes.
var awkward = lazy.Regexp(`(` + Pattern + `)(\\*)"('+)(?:\x01|\\+(?:u0001|x01))Z`)

// Escapes holds, by a text with placeholders, the same document with others that stand for the escaped values.
type Escapes map[string]string

// Learn compares plain data that was made with placeholders with what was made with Awkward ones. It adds to standIns.
func (e Escapes) Learn(made, probed any, standIns map[string]object.StandIn) {
	theirs := children(probed)
	for key, mine := range children(made) {
		e.Learn(mine, theirs[key], standIns)
	}
	text, _ := made.(string)
	other, _ := probed.(string)
	if rewritten := withEscapes(other, standIns); other != text && other != "" && rewritten != text && rewritten != other {
		e[text] = rewritten
	}
}

func withEscapes(probed string, standIns map[string]object.StandIn) string {
	probed = base64Run().ReplaceAllStringFunc(probed, func(run string) string {
		decoded, _ := decode(run)
		if rewritten := withEscapes(decoded, standIns); rewritten != decoded {
			return base64.StdEncoding.EncodeToString([]byte(rewritten))
		}
		return run
	})
	return awkward().ReplaceAllStringFunc(probed, func(form string) string {
		match := awkward().FindStringSubmatch(form)
		of, known := standIns[match[1]]
		if !known || match[2] == "" {
			return match[1]
		}
		for range bits.Len(uint(len(match[2]))) {
			of.Late = object.Late{Concat: []object.Late{of.Late}, Escape: "json"}
		}
		if match[3] != "'" {
			of.Late = object.Late{Concat: []object.Late{of.Late}, Expand: "${VALUE//'/" + match[3] + "}"}
		}
		name := PlaceholderFor(form)
		standIns[name] = of
		return name
	})
}

// Replacer returns what puts the rewritten documents into a text.
func (e Escapes) Replacer() *strings.Replacer {
	var pairs []string
	// One document may hold another.
	for _, text := range slices.SortedFunc(maps.Keys(e), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }) {
		pairs = append(pairs, text, e[text])
	}
	return strings.NewReplacer(pairs...)
}
