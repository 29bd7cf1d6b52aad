package ir

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"podc.dev/podc/internal/base/lazy"
)

// A literal such as 1.10 or 2.0 is often a version, so it keeps its trailing
// zeros for as long as it is only copied: they then show wherever it becomes
// text. A computed number has none, and neither has one in an object.

var paddedNumber = lazy.Regexp(`^(0|[1-9]\d{0,99})\.\d{0,99}0$`)

// Padded reports whether text is a decimal fraction that ends in a zero.
func Padded(text string) bool {
	return strings.HasSuffix(text, "0") && paddedNumber().MatchString(text)
}

// Trim returns a number without the trailing zeros of its fraction.
func Trim(number json.Number) json.Number {
	if !Padded(string(number)) {
		return number
	}
	return json.Number(strings.TrimSuffix(strings.TrimRight(string(number), "0"), "."))
}

// TrimAll applies Trim to each number in a value, but for those of a late value. It copies only what it changes.
func TrimAll[T any](value T) T {
	if trimmed, changed := trimAll(value); changed {
		return trimmed.(T)
	}
	return value
}

func trimAll(value any) (result any, changed bool) {
	switch value := value.(type) {
	case json.Number:
		if trimmed := Trim(value); trimmed != value {
			return trimmed, true
		}
	case map[string]any:
		if IsSecret(value) {
			// The parts of a concat become text.
			return nil, false
		}
		var fields map[string]any
		for key, field := range value {
			if trimmed, changed := trimAll(field); changed {
				if fields == nil {
					fields = maps.Clone(value)
				}
				fields[key] = trimmed
			}
		}
		return fields, fields != nil
	case []any:
		var items []any
		for i, item := range value {
			if trimmed, changed := trimAll(item); changed {
				if items == nil {
					items = slices.Clone(value)
				}
				items[i] = trimmed
			}
		}
		if items != nil {
			return items, true
		}
	}
	return nil, false
}

// Interpolated returns the text that a value has inside a string, if it can be part of one.
func Interpolated(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case json.Number:
		return string(value), true
	case bool:
		return strconv.FormatBool(value), true
	}
	return "", false
}

// LeadingZero reports whether a number is written as 007 or 0755, which is meant as text or as octal.
func LeadingZero(text string) bool {
	return len(text) > 1 && text[0] == '0' && '0' <= text[1] && text[1] <= '9'
}
