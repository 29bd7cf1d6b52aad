package emit_test

import (
	"os"

	"podc.dev/podc/emit"
	"podc.dev/podc/object"
)

func ExampleYAML() {
	_ = emit.YAML(os.Stdout, []*object.Object{{Body: map[string]any{
		"apiVersion": "v1",
		"kind":       "ConfigMap",
		"metadata":   map[string]any{"name": "settings"},
		"data":       map[string]any{"country": "no", "motd": "Hello,\nworld\n"},
	}}})
	// Output:
	// apiVersion: v1
	// kind: ConfigMap
	// metadata:
	//   name: settings
	// data:
	//   country: "no"
	//   motd: |
	//     Hello,
	//     world
}
