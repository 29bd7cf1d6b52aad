// Package redact hides known secret values in text that a program has written.
//
// It finds a value as it is, quoted, URL-encoded, or in base64, also as a part of something longer that was
// encoded. It cannot find one that was hashed, encrypted or otherwise changed.
package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"podc.dev/podc/internal/base/lazy"
)

// Hidden stands for a value.
const Hidden = "(hidden)"

// A text shorter than this turns up by chance, so it is hidden only where it is a word by itself.
const distinctive = 4

var (
	// assignment finds the values in a file of settings: key=value, key: value, "key": "value".
	assignment = lazy.Regexp(`(?m)[=:][ \t]*(?:"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'|([^\s,;&"'{\[/][^\s,;&"']*))`)
	password   = lazy.Regexp(`://[^\s/:@]*:([^\s@]+)@`)
	// A service account's token is in no Secret.
	webToken = lazy.Regexp(`eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*`)
)

// Values hides some values. The zero value hides only JSON web tokens.
type Values struct{ forms []string }

// New returns what hides these values, and the lines, passwords and settings inside them.
func New(values ...string) Values {
	var forms []string
	for _, value := range values {
		for _, part := range parts(value) {
			quoted, _ := json.Marshal(part)
			forms = append(forms, part, unquote(string(quoted)), unquote(strconv.Quote(part)), url.QueryEscape(part))
			forms = append(forms, inBase64(part)...)
		}
	}
	slices.Sort(forms)
	return Values{slices.DeleteFunc(slices.Compact(forms), func(form string) bool { return strings.TrimSpace(form) == "" })}
}

func unquote(quoted string) string { return quoted[1 : len(quoted)-1] }

// parts returns a value, and what a program that has parsed it may print of it.
func parts(value string) []string {
	found := []string{value, strings.TrimSpace(value)}
	add := func(part string, least int) {
		if len(part) >= least {
			found = append(found, part)
		}
	}
	for line := range strings.Lines(value) {
		add(strings.TrimSpace(line), distinctive)
	}
	for _, match := range password().FindAllStringSubmatch(value, -1) {
		add(match[1], 1)
		add(unescaped(match[1]).text, 1)
	}
	for _, match := range assignment().FindAllStringSubmatch(value, -1) {
		// Shorter settings are mostly numbers and switches.
		add(match[1]+match[2]+match[3], 6)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// inBase64 returns a value's own encoding, and the characters that it alone decides at each offset in a longer text.
func inBase64(value string) (forms []string) {
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		whole := encoding.EncodeToString([]byte(value))
		forms = append(forms, whole, strings.TrimRight(whole, "="))
		for offset := 0; offset < 3 && len(value) >= distinctive; offset++ {
			shifted := encoding.EncodeToString(append(make([]byte, offset), value...))
			forms = append(forms, shifted[(offset*8+5)/6:(offset+len(value))*8/6])
		}
	}
	return forms
}

// Hide returns a text with each value replaced. Line breaks stay.
func (v Values) Hide(text string) string {
	secret := make([]bool, len(text))
	v.mark(secret, reading{text: text})
	if strings.Contains(text, "%") {
		v.mark(secret, unescaped(text))
	}
	if strings.Contains(text, "\n") {
		v.mark(secret, unwrapped(text))
	}
	for _, token := range webToken().FindAllStringIndex(text, -1) {
		fill(secret[token[0]:token[1]])
	}
	var out strings.Builder
	for i := range len(text) {
		switch {
		case !secret[i] || text[i] == '\n':
			out.WriteByte(text[i])
		case i == 0 || !secret[i-1] || text[i-1] == '\n':
			out.WriteString(Hidden)
		}
	}
	return out.String()
}

// mark marks every place before any is replaced, so that values which overlap leave nothing of each other.
func (v Values) mark(secret []bool, r reading) {
	for _, form := range v.forms {
		for from := 0; ; from++ {
			i := strings.Index(r.text[from:], form)
			if i < 0 {
				break
			}
			from += i
			if len(form) >= distinctive || isWord(r.text, from, from+len(form)) {
				fill(secret[r.origin(from):r.origin(from+len(form))])
			}
		}
	}
}

func fill(marks []bool) {
	for i := range marks {
		marks[i] = true
	}
}

func isWord(text string, start, end int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[end:])
	return !unicode.In(before, unicode.Letter, unicode.Digit) && !unicode.In(after, unicode.Letter, unicode.Digit)
}

// reading is a text with an encoding undone.
type reading struct {
	text string
	// origins holds where each byte, and the end, was before. It is nil if nothing has moved.
	origins []int
}

func (r reading) origin(i int) int {
	if r.origins == nil {
		return i
	}
	return r.origins[i]
}

// unescaped undoes percent-encoding, since no two encoders escape the same characters.
func unescaped(text string) reading {
	var plain []byte
	var origins []int
	for i := 0; i < len(text); i++ {
		b := text[i]
		origins = append(origins, i)
		if b == '%' && i+2 < len(text) {
			code, err := strconv.ParseUint(text[i+1:i+3], 16, 8)
			if err == nil {
				b, i = byte(code), i+2
			}
		}
		plain = append(plain, b)
	}
	return reading{string(plain), append(origins, len(text))}
}

// unwrapped joins the lines, since base64 is often folded.
func unwrapped(text string) reading {
	var plain []byte
	var origins []int
	for i := range len(text) {
		if text[i] != '\n' && text[i] != '\r' {
			plain, origins = append(plain, text[i]), append(origins, i)
		}
	}
	return reading{string(plain), append(origins, len(text))}
}
