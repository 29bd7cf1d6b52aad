// Package emit writes objects out: as a YAML stream, a JSON List, or a folder of files.
//
// Invariants:
//   - The same objects give the same bytes.
//   - The YAML reads back as the same values under YAML 1.1 and 1.2, and has
//     no anchors, tags or folded lines.
//   - Numbers are written with the digits that they have.
package emit

import (
	"encoding/json"
	"io"
	"runtime"

	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/object"
)

// perEncoder is how many objects an encoder takes at a time.
const perEncoder = 16

// YAML writes one document for each object, in the order given.
func YAML(w io.Writer, objects []*object.Object) error {
	type share struct {
		yamlEncoder
		objects []*object.Object
	}
	shares := make([]*share, 32*runtime.GOMAXPROCS(0))
	for i := range shares {
		shares[i] = &share{}
	}
	const separator = "---\n"
	skip := len(separator)
	for len(objects) > 0 {
		for _, s := range shares {
			n := min(perEncoder, len(objects))
			s.text, s.objects, objects = s.text[:0], objects[:n], objects[n:]
		}
		err := parallel.Compute(shares, func(s *share) error {
			for _, o := range s.objects {
				s.write(separator)
				s.document(o.Body)
			}
			return nil
		})
		for _, s := range shares {
			if err == nil && len(s.text) > 0 {
				_, err = w.Write(s.text[skip:])
				skip = 0
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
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
