package emit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxSimpleKey stays under the 1,024 characters that YAML allows a key with no "?".
const maxSimpleKey = 1000

// yamlEncoder writes plain data in block style, laid out as kubectl does. A
// YAML library takes several times as long as all the rest of a large `eval`
// may, and quotes for only one version of YAML.
type yamlEncoder struct {
	text []byte
	// keys is a stack, so that sorting a map's keys allocates nothing.
	keys []string
}

func (e *yamlEncoder) write(text string) { e.text = append(e.text, text...) }

func (e *yamlEncoder) indent(columns int) {
	// Left to append, a long slice grows by only a quarter, and is copied many times.
	if cap(e.text)-len(e.text) < len(e.text)/8 {
		e.text = slices.Grow(e.text, len(e.text))
	}
	for range columns {
		e.text = append(e.text, ' ')
	}
}

// document writes an object with what identifies it first.
func (e *yamlEncoder) document(body map[string]any) {
	e.mapping(body, 0, func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), strings.Compare(a, b))
	})
}

func rank(key string) int {
	if i := slices.Index([]string{"apiVersion", "kind", "metadata"}, key); i >= 0 {
		return i
	}
	return 3
}

// mapping writes fields, the first of them where the text now ends.
func (e *yamlEncoder) mapping(fields map[string]any, column int, order func(a, b string) int) {
	base := len(e.keys)
	for key := range fields {
		e.keys = append(e.keys, key)
	}
	keys := e.keys[base:]
	slices.SortFunc(keys, order)
	for i, key := range keys {
		if i > 0 {
			e.indent(column)
		}
		start := len(e.text)
		if e.inline(key); len(e.text)-start > maxSimpleKey {
			e.text = append(slices.Insert(e.text, start, '?', ' '), '\n')
			e.indent(column)
		}
		e.write(":")
		e.value(fields[key], column, true)
	}
	e.keys = e.keys[:base]
}

// value writes what follows the colon of a key, or the dash of an item, at a column.
func (e *yamlEncoder) value(value any, column int, ofKey bool) {
	open := func(at int) {
		if ofKey {
			e.write("\n")
			e.indent(at)
		} else {
			e.write(" ")
		}
	}
	switch value := value.(type) {
	case map[string]any:
		if len(value) == 0 {
			e.write(" {}\n")
			return
		}
		open(column + 2)
		e.mapping(value, column+2, strings.Compare)
	case []any:
		if len(value) == 0 {
			e.write(" []\n")
			return
		}
		if !ofKey {
			column += 2
		}
		open(column)
		for i, item := range value {
			if i > 0 {
				e.indent(column)
			}
			e.write("-")
			e.value(item, column, false)
		}
	case string:
		e.write(" ")
		if fitsBlock(value) {
			e.block(value, column+2)
			return
		}
		e.inline(value)
		e.write("\n")
	case json.Number:
		e.text = append(append(append(e.text, ' '), value...), '\n')
	case nil:
		e.write(" null\n")
	default:
		e.text = fmt.Appendf(e.text, " %v\n", value)
	}
}

// inline writes a string on one line. Go's escapes are all YAML's too.
func (e *yamlEncoder) inline(text string) {
	switch {
	case fitsPlain(text):
		e.write(text)
	case strings.ContainsAny(text, `"\`) && !strings.ContainsFunc(text, func(r rune) bool { return r == '\'' || !printable(r) }):
		// JSON and patterns read better with no escapes.
		e.write("'" + text + "'")
	default:
		e.text = strconv.AppendQuote(e.text, strings.ToValidUTF8(text, "\uFFFD"))
	}
}

func (e *yamlEncoder) block(text string, column int) {
	switch {
	case !strings.HasSuffix(text, "\n"):
		e.write("|-\n")
	case strings.HasSuffix(text, "\n\n"):
		e.write("|+\n")
	default:
		e.write("|\n")
	}
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		if line != "" {
			e.indent(column)
			e.write(line)
		}
		e.write("\n")
	}
}

// fitsBlock reports whether text has several lines that a literal block keeps as they are.
func fitsBlock(text string) bool {
	return strings.Contains(text, "\n") && !strings.Contains(" \t\n", text[:1]) &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && r != '\t' && !printable(r) })
}

// fitsPlain reports whether every reader takes text, unquoted, for that very string.
func fitsPlain(text string) bool {
	if text == "" || isKeyword(text) {
		return false
	}
	switch first := text[0]; {
	case 'a' <= first && first <= 'z', 'A' <= first && first <= 'Z', first == '/', first == '$':
	case '0' <= first && first <= '9', first == '-', first == '+', first == '.', first == '_':
		// Numbers in any base, base-60 numbers and dates are all made of these.
		if strings.Trim(text, "0123456789abcdefABCDEF+-._:, xXoOtTZ") == "" ||
			strings.HasPrefix(text, "- ") || strings.HasPrefix(text, "---") || strings.HasPrefix(text, "...") {
			return false
		}
	default:
		return false
	}
	previous := rune(0)
	for _, r := range text {
		if !printable(r) || r == ' ' && previous == ':' || r == '#' && previous == ' ' {
			return false
		}
		previous = r
	}
	return previous != ' ' && previous != ':'
}

func isKeyword(text string) bool {
	if len(text) > len("false") {
		return false
	}
	switch strings.ToLower(text) {
	case "y", "n", "yes", "no", "on", "off", "true", "false", "null", ".nan", ".inf", "+.inf", "-.inf":
		return true
	}
	return false
}

func printable(r rune) bool {
	return ' ' <= r && r <= '~' || r != utf8.RuneError && unicode.IsPrint(r)
}
