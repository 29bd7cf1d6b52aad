package fields

import (
	"maps"
	"reflect"

	"podc.dev/podc/internal/data"
)

// Same reports whether two states of an object have the same content.
func Same(a, b map[string]any) bool { return reflect.DeepEqual(Content(a), Content(b)) }

// Content returns an object less what only the server writes. It shares the rest with its argument.
func Content(live map[string]any) map[string]any {
	if live == nil {
		return nil
	}
	content, metadata := maps.Clone(live), maps.Clone(data.Map(live, "metadata"))
	for _, name := range []string{"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp"} {
		delete(metadata, name)
	}
	content["metadata"] = metadata
	// A status that podc manages belongs to a kind in which it is a field like any other.
	if !Managed(live, Entry.Ours).Has("status") {
		delete(content, "status")
	}
	return content
}
