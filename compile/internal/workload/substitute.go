package workload

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"podc.dev/podc/compile/internal/shape"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/base/suggest"
	"podc.dev/podc/internal/rules/recipe"
)

var fileVariable = lazy.Regexp(`\$?\$\{(\w+)\}`)

// substitute replaces ${NAME} in a file's text, and gives a string or, if a value is late, a concat.
// A name that is not listed stays, since scripts and many formats have such variables of their own.
func substitute(text string, variables *shape.Value) any {
	if variables.Map() == nil {
		return text
	}
	var parts []any
	var literal strings.Builder
	uses, end := map[string]int{}, 0
	var others []string
	for _, at := range fileVariable().FindAllStringSubmatchIndex(text, -1) {
		written, name := text[at[0]:at[1]], text[at[2]:at[3]]
		value := variables.Field(name)
		literal.WriteString(text[end:at[0]])
		end = at[1]
		switch {
		case !value.Set():
			literal.WriteString(written)
			others = append(others, name)
			continue
		case strings.HasPrefix(written, "$$"):
			literal.WriteString(written[1:])
			continue
		case literal.Len() > maxFilesSize || len(parts) > maxFilesSize:
			// The caller refuses the file, which must not grow without bound first.
		case isLate(value):
			parts = append(parts, literal.String(), value.Raw)
			literal.Reset()
		default:
			fmt.Fprint(&literal, value.Raw)
		}
		uses[name]++
	}
	for name, value := range variables.Entries() {
		checkVariable(value, uses[name], others)
	}
	literal.WriteString(text[end:])
	if parts == nil {
		return literal.String()
	}
	return map[string]any{"concat": slices.DeleteFunc(append(parts, literal.String()), func(part any) bool { return part == "" })}
}

func checkVariable(value *shape.Value, uses int, others []string) {
	switch value.Raw.(type) {
	case string, json.Number, bool:
	default:
		if !isLate(value) {
			value.Mismatch("a string, a number, a boolean or a late value")
		} else if value.Struct(append(recipe.Kinds(), "escape")...) && generates(value.Raw) {
			value.Fail(diag.Unsupported, "would be generated anew for each use").Help = "declare needs.secret.<name>, and give its value"
		}
	}
	if uses == 0 {
		problem := value.FailKey(diag.UnknownReference, "is not in the file")
		problem.Help = "write ${" + value.Key() + "} there, or remove this"
		if near, ok := suggest.Nearest(value.Key(), others); ok {
			problem.Help = "the file has ${" + near + "}"
		}
	}
}

func generates(late any) bool {
	return data.Map(late)["generate"] != nil || slices.ContainsFunc(data.List(late, "concat"), generates)
}
