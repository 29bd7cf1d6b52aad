package view

// Hiding values in text that is YAML, or a diff of it.

import (
	"regexp"
	"slices"
	"strings"

	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/internal/model/values"
)

// hider reports whether a value, which goes by a name, is to be hidden.
type hider func(name, value string) bool

// A text of up to shortest bytes is anywhere by chance, and so is one of up to shortWord in a Secret that holds a whole file.
const shortest, shortWord = 3, 7

// secretHider hides what is named as a secret, and what holds one, or a piece that YAML has folded or quoted.
func secretHider(secrets []string) hider {
	type known struct{ whole, firstWord, lastLine string }
	var all []known
	lines := map[string]bool{}
	for _, secret := range secrets {
		words, last := strings.Fields(secret), ""
		for line := range strings.Lines(strings.TrimSpace(secret)) {
			last = bare(line)
			lines[last] = len(last) > shortest
		}
		if bare(secret) != "" {
			all = append(all, known{bare(secret), bare(words[0]), last})
		}
	}
	return func(name, value string) bool {
		if value == "true" || value == "false" {
			return false
		}
		text := bare(value)
		return ir.Sensitive([]string{name}) || lines[text] || slices.ContainsFunc(all, func(secret known) bool {
			start := strings.Index(text, secret.firstWord)
			begins := start >= 0 && len(text)-start > shortest && strings.HasPrefix(secret.whole, text[start:])
			ends := len(secret.lastLine) > shortest && strings.HasPrefix(text, secret.lastLine)
			return begins || ends || text == secret.whole || len(secret.whole) > shortest && strings.Contains(text, secret.whole) ||
				len(text) > shortWord && strings.Contains(secret.whole, text)
		})
	}
}

var quoting = lazy.Regexp(`\\+[nrt]?|[\s'",]+`)

// bare drops all that YAML may add to a text, or write in another way.
func bare(text string) string { return quoting().ReplaceAllString(text, "") }

// Each splits a line of YAML into its margin, its key and its value. A line of a diff has a sign first.
var (
	yamlLine = lazy.Regexp(`^([ \t]*(?:- )*)(?:([^\s:=]+)(?::(?: |$)| ?= ?))?(.*)$`)
	diffLine = lazy.Regexp(`^([-+ ][ \t]*(?:- )*)(?:([^\s:=]+)(?::(?: |$)| ?= ?))?(.*)$`)
	yamlKey  = lazy.Regexp(`^[\w./-]+: ?$`)
)

// hideValues goes through YAML line by line, since the hunks of a diff are no document.
func hideValues(text string, split *regexp.Regexp, hides hider) string {
	lines := strings.Split(text, "\n")
	// item is the name of the list's item that the line is in. Lines deeper than within go on with a hidden value.
	item, within := "", -1
	// What a hidden value replaces is hidden too: it may be the Secret's value of today, which the tree no longer has.
	removed := map[string]func(){}
	for i, line := range lines {
		parts := split.FindStringSubmatch(line)
		if parts == nil {
			item, within = "", -1
			continue
		}
		margin, name, value := parts[1], strings.Trim(parts[2], `"-`), strings.Trim(parts[3], `"', `)
		switch name {
		case "name":
			item = value
		case "value":
			name = item
		}
		blank := value == "" || value == "{}" || value == "[]" || strings.HasPrefix(value, "(hidden")
		// What looks like a key may be part of a value: one in quotes, or a line of a long text.
		lead := strings.TrimSuffix(line, parts[3])
		isKey := yamlKey().MatchString(lead[len(margin):])
		switch {
		case within >= 0 && len(margin) > within:
			lines[i] = margin + values.Hidden
			continue
		case !blank && hides(name, value) && (isKey || !hides("", value)) && !hides("", lead[len(margin):]):
			lines[i] = lead + values.Hidden
		case !blank && hides(name, value) || hides("", line[len(margin):]):
			lines[i] = margin + values.Hidden
		}
		field := strings.TrimLeft(margin, "+-") + name
		if strings.HasPrefix(line, "-") && split == diffLine() && !blank && lines[i] == line {
			removed[field] = func() { lines[i] = lead + values.Hidden }
		} else if strings.HasPrefix(line, "+") && lines[i] != line && removed[field] != nil {
			removed[field]()
		}
		switch {
		case blank && isKey || lines[i] == line:
			within = -1
		case isKey:
			within = len(margin)
		default:
			within = len(strings.TrimSuffix(margin, "- "))
		}
	}
	return strings.Join(lines, "\n")
}
