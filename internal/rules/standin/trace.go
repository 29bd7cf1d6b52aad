package standin

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/url"
	"strings"
	"unicode/utf8"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/rules/recipe"
)

// Each of these goes on from the name of a field.
var (
	errComputed = errors.New("is computed from a late value in a way that podc cannot repeat")
	errIndented = errors.New("indents a late value, which podc cannot do to each of its lines")
	errBinary   = errors.New("holds a late value among bytes that are not text")
)

// base64Run matches what may be base64, and is long enough to hold a stand-in.
var base64Run = lazy.Regexp(`[A-Za-z0-9+/]{32,}={0,2}`)

// piece is the first place in a text where a late value stands.
type piece struct {
	start, end int
	value      *Value
	// decoded is set if the place is base64, which holds the value somewhere.
	decoded string
}

func (t Table) first(text string) (found piece, ok bool) {
	found.start = len(text)
	for _, at := range pattern().FindAllStringIndex(text, -1) {
		if v := t[text[at[0]:at[1]]]; v != nil {
			found = piece{start: at[0], end: at[1], value: v}
			break
		}
	}
	for _, at := range base64Run().FindAllStringIndex(text[:found.start], -1) {
		decoded, _ := decode(text[at[0]:at[1]])
		if inner, ok := t.first(decoded); ok {
			return piece{start: at[0], end: at[1], value: inner.value, decoded: decoded}, true
		}
	}
	return found, found.value != nil
}

func decode(text string) (string, bool) {
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return "", false
	}
	return string(decoded), true
}

// part is text, a late value, or a list of parts. The last two may be escaped.
type part struct {
	text   string
	value  *Value
	parts  []part
	escape string
}

// trace finds the parts that give text with the stand-ins, and probed with the probes.
func (t Table) trace(text, probed string) (parts []part, err error) {
	if !utf8.ValidString(text) {
		return nil, errBinary
	}
	for text != "" {
		next, found := t.first(text)
		literal := text[:next.start]
		if !strings.HasPrefix(probed, literal) {
			return nil, errComputed
		}
		if literal != "" {
			parts = append(parts, part{text: literal})
		}
		probed = probed[len(literal):]
		if !found {
			break
		}
		var p part
		if p, probed, err = t.follow(next, probed); err != nil {
			return nil, err
		}
		if p.escape == "" && endsInIndent(literal) {
			return nil, errIndented
		}
		parts, text = append(parts, p), text[next.end:]
	}
	if probed != "" {
		return nil, errComputed
	}
	return parts, nil
}

func endsInIndent(text string) bool {
	return strings.HasSuffix(text, " ") && strings.HasSuffix("\n"+strings.TrimRight(text, " "), "\n") && strings.Contains(text, "\n")
}

// follow reads, from the start of probed, what has become of a piece's probe.
func (t Table) follow(p piece, probed string) (found part, rest string, err error) {
	if p.decoded != "" {
		run := base64Run().FindString(probed)
		decoded, ok := decode(run)
		if !ok || !strings.HasPrefix(probed, run) {
			return part{}, "", errComputed
		}
		parts, err := t.trace(p.decoded, decoded)
		return part{parts: parts, escape: "base64"}, probed[len(run):], err
	}
	probe := p.value.Text(true)
	quoted, _ := json.Marshal(probe) // A string always encodes.
	forms := []struct{ escape, text string }{
		{"", probe}, {"url", recipe.Escape("url", probe)}, {"json", recipe.Escape("json", probe)}, {"yaml", recipe.Escape("yaml", probe)},
		// These mean the same: JSON with HTML's characters escaped, and the user in a URL, which needs fewer escapes.
		{"json", strings.Trim(string(quoted), `"`)}, {"url", url.User(probe).String()},
	}
	for _, form := range forms {
		if rest, ok := strings.CutPrefix(probed, form.text); ok {
			return part{value: p.value, escape: form.escape}, rest, nil
		}
	}
	return part{}, "", errComputed
}

// whole returns the late value that the parts are, if they are nothing more.
func whole(parts []part) *Value {
	if len(parts) == 1 && parts[0].escape == "" {
		return parts[0].value
	}
	return nil
}

// written gives parts as a late value in plain data, which shares nothing with the table.
func written(parts []part) map[string]any {
	if v := whole(parts); v != nil {
		return data.CloneMap(v.Late)
	}
	var concat []any
	for _, p := range parts {
		var late map[string]any
		switch {
		case p.value != nil:
			late = data.CloneMap(p.value.Late)
		case p.parts != nil:
			late = written(p.parts)
		default:
			concat = append(concat, p.text)
			continue
		}
		if p.escape != "" {
			late["escape"] = p.escape
		}
		concat = append(concat, late)
	}
	return map[string]any{"concat": concat}
}
