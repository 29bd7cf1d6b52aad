package kube

import (
	"strings"

	"github.com/goccy/go-json"

	"podc.dev/podc/internal/base/data"
)

// sharer has the items of a list share what is alike in them.
type sharer struct {
	// sets holds the sets of managedFields by their text. They are half of an object, and most objects of a kind have the same.
	sets map[string]any
	// texts holds each string once. A decoded one is a part of its item's whole JSON, and would keep that in memory.
	texts map[string]any
}

func newSharer() sharer { return sharer{map[string]any{}, map[string]any{}} }

func (s sharer) share(live map[string]any) {
	entries := data.List(live, "metadata", "managedFields")
	sets := make([]any, len(entries))
	for i, entry := range entries {
		set := data.Map(entry, "fieldsV1")
		if text, err := json.Marshal(set); set != nil && err == nil {
			if s.sets[string(text)] == nil {
				s.sets[string(text)] = s.intern(set)
			}
			sets[i], data.Map(entry)["fieldsV1"] = s.sets[string(text)], nil
		}
	}
	s.intern(live)
	for i, set := range sets {
		if set != nil {
			data.Map(entries[i])["fieldsV1"] = set
		}
	}
}

// intern replaces a value's strings, in place.
func (s sharer) intern(value any) any {
	switch v := value.(type) {
	case string:
		return s.text(v)
	case json.Number:
		return json.Number(s.text(string(v)).(string))
	case []any:
		for i := range v {
			v[i] = s.intern(v[i])
		}
	case map[string]any:
		for key, inner := range v {
			// An assignment also replaces the key's memory.
			v[s.text(key).(string)] = s.intern(inner)
		}
	}
	return value
}

func (s sharer) text(text string) any {
	known, found := s.texts[text]
	if !found {
		text = strings.Clone(text)
		known = text
		s.texts[text] = known
	}
	return known
}
