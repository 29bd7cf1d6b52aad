package helm

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
)

// describeDefaults makes a schema of a values.yaml, which is all the manual that most charts have.
func describeDefaults(text []byte) map[string]any {
	var document yaml.Node
	if yaml.Unmarshal(text, &document) != nil || len(document.Content) == 0 {
		return map[string]any{}
	}
	params := map[string]string{}
	for _, match := range param().FindAllSubmatch(text, -1) {
		params[string(match[1])] = strings.TrimSpace(string(match[2]))
	}
	return describeValue(document.Content[0], "", params)
}

// param matches a line by which Bitnami's charts describe a value, wherever that stands.
var param = lazy.Regexp(`(?m)^\s*#+ @(?:param|extra) (\S+) +(?:\[[^\]\n]*\] *)?(.*)$`)

// describeValue does not follow aliases, so its work is bounded by the text.
func describeValue(value *yaml.Node, path string, params map[string]string) map[string]any {
	schema := map[string]any{}
	switch value.Kind {
	case yaml.MappingNode:
		schema["type"] = "object"
		for pair := range slices.Chunk(value.Content, 2) {
			key, inner := pair[0], pair[1]
			if key.Kind != yaml.ScalarNode || key.ShortTag() == "!!merge" {
				continue
			}
			at := strings.TrimPrefix(path+"."+key.Value, ".")
			property := describeValue(inner, at, params)
			if text := cmp.Or(params[at], commentText(key.HeadComment), commentText(key.LineComment+inner.LineComment)); text != "" {
				property["description"] = text
			}
			data.Ensure(schema, "properties")[key.Value] = property
		}
	case yaml.SequenceNode:
		schema["type"] = "array"
		if len(value.Content) > 0 {
			schema["items"] = describeValue(value.Content[0], path+"[0]", params)
		}
	case yaml.ScalarNode:
		switch value.ShortTag() {
		case "!!str":
			schema["type"], schema["default"] = "string", value.Value
		case "!!bool":
			schema["type"], schema["default"] = "boolean", strings.EqualFold(value.Value, "true")
		case "!!int", "!!float":
			schema["type"] = "number"
			if number, ok := data.Decimal(value.Value); ok {
				schema["default"] = number
			}
		}
	}
	return schema
}

// commentText gives the words of the comment that touches a key. As helm-docs has it, they start at "--" if a line does.
func commentText(comment string) string {
	var lines []string
	inSchema := false
	for line := range strings.Lines(comment) {
		blank := strings.TrimSpace(line) == ""
		line = strings.TrimSpace(strings.TrimLeft(line, "# \t"))
		line, _, _ = strings.Cut(line, "# @schema")
		switch text, starts := strings.CutPrefix(line, "-- "); {
		case blank:
			lines = nil
		case starts:
			lines = []string{text}
		case line == "@schema":
			inSchema = !inSchema
		case !inSchema && !strings.HasPrefix(line, "@"):
			lines = append(lines, line)
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
