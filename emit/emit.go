// Package emit writes objects out: as a YAML stream, a JSON List, or a folder of files.
//
// Invariants:
//   - The same objects give the same bytes.
//   - The YAML reads back as the same values under YAML 1.1 and 1.2, and has
//     no anchors, tags or folded lines.
//   - Numbers are written with the digits that they have.
package emit

import (
	"bufio"
	"encoding/json"
	"io"

	"podc.dev/podc/object"
)

const bufferSize = 64 << 10

// YAML writes one document for each object, in the order given.
func YAML(w io.Writer, objects []*object.Object) error {
	out := bufio.NewWriterSize(w, bufferSize)
	var encoder yamlEncoder
	for i, o := range objects {
		encoder.text = encoder.text[:0]
		if i > 0 {
			encoder.write("---\n")
		}
		encoder.document(o.Body)
		if _, err := out.Write(encoder.text); err != nil {
			return err
		}
	}
	return out.Flush()
}

// JSON writes the objects as the items of a v1 List, in the order given.
func JSON(w io.Writer, objects []*object.Object) error {
	list := struct {
		APIVersion string           `json:"apiVersion"`
		Kind       string           `json:"kind"`
		Items      []map[string]any `json:"items"`
	}{"v1", "List", make([]map[string]any, len(objects))}
	for i, o := range objects {
		list.Items[i] = o.Body
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(list)
}
