package ir

import (
	"reflect"
	"slices"
	"sync"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/prose"
	"podc.dev/podc/internal/base/suggest"
)

// Suggest adds the nearest known name to a diagnostic, with an edit that puts it
// at `at`. When none is near, it lists them after intro, such as "the options are".
func Suggest(d diag.Diagnostic, at diag.Range, name string, known []string, intro string) diag.Diagnostic {
	return newNames(known).suggest(d, at, name, intro)
}

// names are those that a mistyped one may have been meant for.
type names struct {
	sorted []string
	index  suggest.Index
}

func newNames(known []string) names {
	return names{slices.Compact(slices.Sorted(slices.Values(known))), suggest.NewIndex(known)}
}

func (n names) suggest(d diag.Diagnostic, at diag.Range, name, intro string) diag.Diagnostic {
	const most = 30
	switch near, ok := n.index.Nearest(name); {
	case ok:
		d.Fixes = []diag.Fix{{Range: at, Text: Label(near, at, name)}}
		return d.WithHelp("did you mean %s?", near)
	case len(n.sorted) > most:
		return d.WithHelp("%s %s", intro, prose.Few(n.sorted, most))
	case len(n.sorted) > 0:
		return d.WithHelp("%s %s", intro, prose.Join(n.sorted, "and"))
	}
	return d
}

// Speller indexes the names of each struct once, however many reads miss them. The zero
// value is ready, and safe for concurrent use. It keeps those structs alive.
type Speller struct {
	// byStruct holds a func() names under the pointer of each map.
	byStruct sync.Map
}

func (s *Speller) namesIn(fields map[string]any) names {
	index, _ := s.byStruct.LoadOrStore(reflect.ValueOf(fields).UnsafePointer(), sync.OnceValue(func() names {
		return newNames(slices.DeleteFunc(Keys(fields), func(key string) bool { return key == More }))
	}))
	return index.(func() names)()
}
