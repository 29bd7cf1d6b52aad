package schema_test

import (
	"fmt"

	"podc.dev/podc/schema"
)

func Example() {
	problems, _ := schema.New().Check(map[string]any{
		"apiVersion": "v1",
		"kind":       "Pod",
		"metadata":   map[string]any{"name": "web"},
		"spec": map[string]any{
			"containers":  []any{map[string]any{"name": "web", "imge": "web:1"}},
			"hostNetwork": "true",
		},
	})
	for _, problem := range problems {
		fmt.Printf("%s: %s\n", problem.Message, problem.Help)
	}
	// Output:
	// spec.containers[0].imge is not a known field: did you mean image?
	// spec.hostNetwork must be true or false, not a string: remove the quotes
}
