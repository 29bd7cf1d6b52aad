package model

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/suggest"
)

// Undefined reports a read of something that the scope lacks.
func Undefined(read Read, scope Scope) diag.Diagnostic {
	found, parent := 1, scope[read.Path[0]]
	for ; found < len(read.Path)-1; found++ {
		next, ok := Lookup(parent, read.Path[found])
		if !ok {
			break
		}
		parent = next
	}
	found = min(found, len(read.Path)-1)
	root, missing, text := read.Path[0], read.Path[found], PathText(read.Path[:found+1]...)
	fields, isStruct := parent.(map[string]any)
	known := slices.DeleteFunc(Keys(fields), func(key string) bool { return key == More })
	switch d := diag.Errorf(diag.UnknownReference, read.At, "%s is not declared", text); {
	case !isStruct:
		return d.WithHelp("%s is %s, which has no fields", PathText(read.Path[:found]...), Kind(parent))
	case root == "vars" || root == "app" || root == "consumer" || root == "apps" || root == "impl":
		return Suggest(d, read.Steps[found], missing, known, PathText(read.Path[:found]...)+" has")
	case (root == "needs" || root == "own") && (found == 1 || found < len(read.Path)-1):
		d.Message = text + " is read, but there is no such need"
		if _, near := suggest.Nearest(missing, known); near {
			return Suggest(d, read.Steps[found], missing, known, "")
		}
		declaration := "needs: "
		for _, step := range read.Path[1 : found+1] {
			declaration += Label(step, diag.Range{File: read.At.File}, "") + ": "
		}
		return d.WithHelp("declare it: %s{}", declaration)
	}
	return diag.Errorf(diag.MissingField, read.At, "%s is read, but not set", text).
		WithHelp("set it, or read it only under `if %s != _|_`", text)
}

// NotText reports a read, inside a string, of what cannot be part of one.
func NotText(read Read, value any) diag.Diagnostic {
	text := PathText(read.Path...)
	if _, secret := Lookup(value, "secretRef"); secret {
		return diag.Errorf(diag.Conflict, read.At, "%s is a secret, which cannot be part of a string", text).
			WithHelp("podc joins secrets when it applies: write {concat: [\"text\", %s, \"more text\"]}", text)
	}
	d := diag.Errorf(diag.Conflict, read.At, "%s is %s, which cannot be part of a string", text, Kind(value))
	if fields, ok := value.(map[string]any); ok && len(fields) > 0 {
		return d.WithHelp("read one of its fields: %s", Join(Keys(fields), "or"))
	}
	return d
}

// NotSecret reports text where a secret belongs, without showing it. It has no Range.
func NotSecret(path []string) diag.Diagnostic {
	return diag.Errorf(diag.Conflict, diag.Range{}, "%s must be a secret, not a string", PathText(path...)).
		WithHelp("a secret's value stays out of the tree: name where it is, as in {secretRef: {name: \"…\", key: \"…\"}}")
}

// NotInstances reports a value where apps needs a struct. The path starts with apps.
func NotInstances(path []string, at diag.Range) diag.Diagnostic {
	return diag.Errorf(diag.Conflict, at, "%s must be a struct, since an instance is apps.<module>.<instance>", PathText(path...)).
		WithHelp("name the module and the instance before its options, as in apps: workload: web: image: \"…\"")
}

// Mismatch reports a value that is not what it must be. It has no Range.
func Mismatch(path []string, given any, wanted string, choices []string) diag.Diagnostic {
	d := diag.Errorf(diag.Conflict, diag.Range{}, "%s must be %s, not %s", PathText(path...), wanted, Show(path, given))
	if text, ok := given.(string); ok {
		if near, ok := suggest.Nearest(text, choices); ok {
			d.Help, d.Fixes = fmt.Sprintf("did you mean %q?", near), []diag.Fix{{Text: strconv.Quote(near)}}
		}
	}
	return d
}

// WithQuoting adds help to a mismatch that quotes, or their absence, would mend.
func WithQuoting(d diag.Diagnostic, path []string, given any, takesText, takesOther bool) diag.Diagnostic {
	if Sensitive(path) {
		return d
	}
	switch given := given.(type) {
	case string:
		if !takesText && takesOther && regexp.MustCompile(`^(-?\d+(\.\d+)?|true|false)$`).MatchString(given) {
			d.Help, d.Fixes = "remove the quotes", []diag.Fix{{Text: given}}
		}
	case json.Number, bool:
		if takesText && !takesOther {
			quoted := strconv.Quote(fmt.Sprint(given))
			d.Help, d.Fixes = "put it in quotes: "+quoted, []diag.Fix{{Text: quoted}}
		}
	}
	return d
}

// At returns a problem as a diagnostic, at a place unless it has a Range of its own.
func (p Problem) At(place Place) diag.Diagnostic {
	d := p.Diagnostic
	if d.Range.File != "" {
		return d
	}
	if d.Range = place.Value; p.OnKey || d.Code == diag.MissingField {
		d.Range = place.Key
	}
	d.Fixes = slices.Clone(d.Fixes)
	for i := range d.Fixes {
		if d.Fixes[i].Range = d.Range; p.OnKey && len(p.Path) > 0 && d.Fixes[i].Text[0] != '"' {
			d.Fixes[i].Text = Label(d.Fixes[i].Text, d.Range, p.Path[len(p.Path)-1])
		}
	}
	return d
}
