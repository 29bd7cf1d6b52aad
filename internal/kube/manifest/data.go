package manifest

import (
	"encoding/json"
	"slices"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/lazy"
)

// ReadYAML returns the one value of a file that is not meant for Kubernetes, so that
// only true and false are booleans, as in YAML 1.2. It gives at most one diagnostic.
func ReadYAML(name string, text []byte) (any, diag.List) {
	r := reader{name: name, asData: true}
	return r.only(r.split(text))
}

// ReadJSON is ReadYAML for a file that must be JSON. The text is as Text returns it.
func ReadJSON(name string, text []byte) (any, diag.List) {
	r := reader{name: name, asData: true}
	docs, at, err := splitJSON(text)
	if err != nil {
		r.report(diag.Errorf(diag.Syntax, diag.Range{File: name, Start: at}, "invalid JSON: %v", err))
	} else if docs == nil {
		r.report(diag.Errorf(diag.Syntax, r.line(1), "invalid JSON: there is no value"))
	}
	return r.only(docs)
}

func (r *reader) only(docs []document) (value any, problems diag.List) {
	for _, doc := range docs {
		node, next, _ := r.decode(doc)
		if next != nil && value != nil {
			r.report(diag.Errorf(diag.Syntax, r.at(node), "a second document starts here").
				WithHelp("keep one document in a file; to apply a stream of objects, use the module manifests"))
		} else if next != nil {
			value = next
		}
	}
	if len(r.diagnostics) == 0 {
		return value, nil
	}
	// A repeated key is only a warning in a manifest, since kubectl takes it.
	first := r.diagnostics[0]
	if first.Severity != diag.Error {
		first.Severity, first.Message = diag.Error, "this key is repeated"
	}
	return nil, diag.List{first}
}

var endsInZero = lazy.Regexp(`^(0|[1-9]\d{0,99})\.\d{0,99}0$`)

// dataScalar resolves the plain scalars that differ from a manifest's: a word such
// as yes stays text, and a number keeps its zeros, since it may become a version.
func dataScalar(text string) (value any, differs bool) {
	if endsInZero().MatchString(text) {
		return json.Number(text), true
	}
	value, _ = plain(text)
	_, isBool := value.(bool)
	return text, isBool && !slices.Contains([]string{"true", "True", "TRUE", "false", "False", "FALSE"}, text)
}
