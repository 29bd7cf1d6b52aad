// Package standin carries late values through something that takes only text, such as a chart's templates.
//
// Each late value goes in as a stand-in: a short, plain text. What comes out is
// searched for it. To learn what was done to it on the way, the same is run again
// with a probe in its place: a longer text, with characters that every way of
// escaping changes. Where the two results differ by anything but a known encoding
// of the two texts, the output depends on the value in a way that no recipe can follow.
//
// Invariants:
//   - A stand-in depends only on its name, so a checksum over one is the same at every run.
//   - No real value passes through here.
//   - An output that Fill has no objection to holds no stand-in.
package standin

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"podc.dev/podc/internal/base/lazy"
)

// prefix has both cases, so that a change of case shows.
const prefix = "podcLate"

// probeTail passes unchanged through a YAML scalar of any style, so that a template need not quote it.
// It makes a probe longer than the usual limits to which texts are cut.
const probeTail = "\t$%&+/=@!*;~^.-_" + "probeProbeProbeProbeProbeProbeProbeProbeProbeProbeProbeProbe"

var pattern = lazy.Regexp(prefix + `[0-9a-f]{16}`)

// Value is one late value that has a stand-in.
type Value struct {
	// Name says where it was written.
	Name string
	// Late is its recipe as plain data, as it would stand in a Secret's stringData.
	Late map[string]any
}

// Text returns the stand-in, or else the probe.
func (v *Value) Text(probe bool) string {
	text := fmt.Sprintf("%s%.8x", prefix, sha256.Sum256([]byte(v.Name)))
	if probe {
		return Probe(text)
	}
	return text
}

// Table holds the late values of one input, by stand-in.
type Table map[string]*Value

// Add gives a late value a stand-in. Names must differ.
func (t Table) Add(name string, late map[string]any) *Value {
	v := &Value{Name: name, Late: late}
	t[v.Text(false)] = v
	return v
}

// Is reports whether a text is a stand-in or a probe, whose form says nothing of the value.
func Is(text string) bool {
	return strings.HasPrefix(text, prefix) && pattern().FindString(text) == strings.TrimSuffix(text, probeTail)
}

// IsProbe reports whether a text is a probe, whatever has been done to its case.
func IsProbe(text string) bool {
	const digits = 16
	end := len(prefix) + digits
	return len(text) > end && strings.EqualFold(text[:len(prefix)], prefix) && strings.EqualFold(text[end:], probeTail)
}

// Probe returns the probe that goes with a stand-in.
func Probe(standIn string) string { return standIn + probeTail }

// In reports whether a text has a stand-in, as it is or at any depth of base64.
func In(text string) bool {
	return pattern().MatchString(text) || slices.ContainsFunc(base64Run().FindAllString(text, -1), func(run string) bool {
		decoded, _ := decode(run)
		return In(decoded)
	})
}
