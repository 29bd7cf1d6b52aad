package ir

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/object"
)

// Sensitive reports whether the value at a path may be a secret, to judge by its name.
func Sensitive(path []string) bool {
	return slices.ContainsFunc(path, func(step string) bool {
		name := strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(step, "_", ""), "-", ""))
		return name == "stringdata" || slices.ContainsFunc(
			strings.Fields("pass password passwordhash passwd passphrase bindpw secret token apikey accesskey secretkey privatekey credentials"),
			func(word string) bool { return strings.HasSuffix(name, word) },
		) && step != "secret"
	}) || slices.Contains(path, "objects") && slices.Contains(path, "data") ||
		slices.Contains(path, "notify") && slices.Contains(path, "url")
}

// Kind names a value's kind, with its article.
func Kind(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case bool:
		return "a boolean"
	case string:
		return "a string"
	case json.Number:
		return "a number"
	case []any:
		return "a list"
	case map[string]any:
		return "a struct"
	case object.Provider:
		return "a reference"
	}
	return "not known yet"
}

// Show prints a value for a message. Of a long one, or one whose path is
// Sensitive, it gives only the kind.
func Show(path []string, value any) string {
	if Sensitive(path) {
		return Kind(value)
	}
	switch value := value.(type) {
	case string:
		if len(value) <= 80 {
			return strconv.Quote(value)
		}
	case bool, json.Number, object.Provider:
		return fmt.Sprint(value)
	case []any:
		if len(value) == 1 {
			return "a list of 1 item"
		}
		return fmt.Sprintf("a list of %d items", len(value))
	}
	return Kind(value)
}

// Conflict reports two values for one field, at whichever is written later.
func Conflict(path []string, a any, aAt diag.Range, b any, bAt diag.Range) diag.Diagnostic {
	if Before(bAt, aAt) {
		a, aAt, b, bAt = b, bAt, a, aAt
	}
	here, there := Show(path, b), Show(path, a)
	d := diag.Errorf(diag.Conflict, bAt, "%s is %s here, but %s elsewhere", dotted.Field(path...), here, there)
	if here == there {
		d = diag.Errorf(diag.Conflict, bAt, "%s has two different values", dotted.Field(path...))
	}
	_, isList := a.([]any)
	d = d.WithRelated(aAt, "the other value")
	if isList || ListAround(path) != nil {
		return d.WithHelp(ListsDoNotAppend)
	}
	return d.WithHelp(NoOverride)
}

// The advice for two values of one field.
const (
	NoOverride       = "files merge and none overrides another: remove one of the two, or move the value to vars"
	ListsDoNotAppend = "a list is neither appended to nor replaced: write the whole of it in one place"
)

// ConsumersHelp is for a read of consumers in a module's options or fulfilments.
const ConsumersHelp = "consumers is for the module's own objects and needs; a fulfilment answers one need, which it reads as consumer"

// ListAround returns the start of a path that leads into a list, and otherwise nil.
func ListAround(path []string) []string {
	for i, step := range path {
		if _, err := strconv.ParseUint(step, 10, 32); err == nil && i > 0 {
			return path[:i]
		}
	}
	return nil
}

// Before orders ranges as they are read. An included tree's files, and the
// built-in ones, come before the tree's own.
func Before(a, b diag.Range) bool {
	rank := func(r diag.Range) int {
		if r.Builtin() || strings.HasPrefix(r.File, "../") {
			return 0
		}
		return 1
	}
	return cmp.Or(rank(a)-rank(b), strings.Compare(a.File, b.File), a.Start.Line-b.Start.Line, a.Start.Column-b.Start.Column) < 0
}

// Label writes a name in place of the one at `at`, in quotes if that one has
// them or the new one needs them.
func Label(name string, at diag.Range, old string) string {
	quoted := at.End.Column-at.Start.Column == len([]rune(old))+2
	if quoted || layout.IsCUE(at.File) && strings.ContainsAny(name, "-./ ") {
		return strconv.Quote(name)
	}
	return name
}
