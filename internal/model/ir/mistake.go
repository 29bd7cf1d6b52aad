package ir

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/base/prose"
	"podc.dev/podc/internal/base/suggest"
	"podc.dev/podc/object"
)

// Undefined reports a read of something that the scope lacks.
func Undefined(read Read, scope Scope) diag.Diagnostic { return new(Speller).Undefined(read, scope) }

// Undefined is the function of that name, for a caller that may meet many such reads.
func (s *Speller) Undefined(read Read, scope Scope) diag.Diagnostic {
	found, parent := 1, scope[read.Path[0]]
	for ; found < len(read.Path)-1; found++ {
		next, ok := Lookup(parent, read.Path[found])
		if !ok {
			break
		}
		parent = next
	}
	found = min(found, len(read.Path)-1)
	root, missing, text := read.Path[0], read.Path[found], dotted.Field(read.Path[:found+1]...)
	fields, isStruct := parent.(map[string]any)
	known := s.namesIn(fields)
	switch d := diag.Errorf(diag.UnknownReference, read.At, "%s is not declared", text); {
	case !isStruct:
		return d.WithHelp("%s is %s, which has no fields", dotted.Field(read.Path[:found]...), Kind(parent))
	case root == "vars" || root == "app" || root == "consumer" || root == "apps" || root == "impl":
		return known.suggest(d, read.Steps[found], missing, dotted.Field(read.Path[:found]...)+" has")
	case (root == "needs" || root == "own") && (found == 1 || found < len(read.Path)-1):
		d.Message = text + " is read, but there is no such need"
		if _, near := known.index.Nearest(missing); near {
			return known.suggest(d, read.Steps[found], missing, "")
		}
		if _, own := Lookup(scope["own"], read.Path[1:found+1]...); own && root == "needs" {
			d.Fixes = []diag.Fix{{Range: read.Steps[0], Text: "own"}}
			return d.WithHelp("in a fulfilment, needs are its own and not the module's: write own%s", dotted.Field(read.Path...)[len(root):])
		}
		d.Help = "declare it: " + Declaration(read.At, append([]string{"needs"}, read.Path[1:found+1]...)...)
		if read.InFulfilment && root == "needs" {
			d.Help += "; a need of the module itself is read as own" + dotted.Field(read.Path...)[len(root):]
		}
		return d
	}
	return diag.Errorf(diag.MissingField, read.At, "%s is read, but not set", text).
		WithHelp("set it, or read it only under `if %s != _|_`", text)
}

// Declaration writes an empty struct at a path, in the language of the file that a range is in.
func Declaration(at diag.Range, path ...string) string {
	text := path[0]
	for _, step := range path[1:] {
		if layout.IsHCL(at.File) {
			text += " " + strconv.Quote(step)
		} else {
			text += ": " + Label(step, diag.Range{File: ".cue"}, "")
		}
	}
	if layout.IsHCL(at.File) {
		return text + " {}"
	}
	return text + ": {}"
}

// NotText reports a read, inside a string, of what cannot be part of one.
func NotText(read Read, value any) diag.Diagnostic {
	text := dotted.Field(read.Path...)
	if IsSecret(value) {
		return diag.Errorf(diag.Conflict, read.At, "%s is a secret, which cannot be part of a string", text).
			WithHelp("podc joins secrets when it applies: write {concat: [\"text\", %s, \"more text\"]}", text)
	}
	d := diag.Errorf(diag.Conflict, read.At, "%s is %s, which cannot be part of a string", text, Kind(value))
	switch value := value.(type) {
	case object.Provider:
		return d.WithHelp("to call that app, add needs: service: <name>: provider: %s, and read needs.service.<name>.url", Spell(value))
	case []any:
		return d.WithHelp(`join its items, with strings.Join(%s, ",")`, text)
	case map[string]any:
		if len(value) > 0 {
			return d.WithHelp("read one of its fields: %s", prose.Join(Keys(value), "or"))
		}
	}
	return d.WithHelp("read a string, a number or a boolean")
}

// NotSecret reports text where a secret belongs, without showing it. It has no Range.
func NotSecret(path []string) diag.Diagnostic {
	return diag.Errorf(diag.Conflict, diag.Range{}, "%s must be a secret, not a string", dotted.Field(path...)).
		WithHelp("a secret's value stays out of the tree: name where it is, as in {secretRef: {name: \"…\", key: \"…\"}}")
}

// NotInstances reports a value where apps needs a struct. The path starts with apps.
func NotInstances(path []string, at diag.Range) diag.Diagnostic {
	return diag.Errorf(diag.Conflict, at, "%s must be a struct, since an instance is apps.<module>.<instance>", dotted.Field(path...)).
		WithHelp("name the module and the instance before its options, as in apps: workload: web: image: \"…\"")
}

// Mismatch reports a value that is not what it must be. It has no Range.
func Mismatch(path []string, given any, wanted string, choices []string) diag.Diagnostic {
	d := diag.Errorf(diag.Conflict, diag.Range{}, "%s must be %s, not %s", dotted.Field(path...), wanted, Show(path, given))
	d.Help = "change the value"
	switch _, isList := given.([]any); {
	case wanted == "a struct" && isList:
		d.Help = "give each entry a name, in braces"
	case wanted == "a struct":
		d.Help = "write its fields, in braces"
	case strings.HasPrefix(wanted, "a list") && !isList:
		d.Help = `write it as ["a", "b"], even if it has only one item`
	}
	if text, ok := given.(string); ok {
		if near, ok := suggest.Nearest(text, choices); ok {
			d.Help, d.Fixes = fmt.Sprintf("did you mean %q?", near), []diag.Fix{{Text: strconv.Quote(near)}}
		}
	}
	return d
}

// WithQuoting adds help to a mismatch that quotes, or their absence, would fix.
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
			// The number may not be as it was written: 5Gi is 5368709120.
			d.Message = fmt.Sprintf("%s not %s", strings.TrimSuffix(d.Message, " not "+Show(path, given)), Kind(given))
			d.Help, d.Fixes = "put it in quotes", []diag.Fix{{Text: strconv.Quote(fmt.Sprint(given))}}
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
	d.Range = place.Value
	if p.OnKey || d.Code == diag.MissingField {
		d.Range = place.Key
	}
	d.Fixes = slices.DeleteFunc(slices.Clone(d.Fixes), func(fix diag.Fix) bool { return d.Code == diag.Conflict && !requotes(fix, d.Range) })
	for i := range d.Fixes {
		d.Fixes[i].Range = d.Range
		if p.OnKey && len(p.Path) > 0 && d.Fixes[i].Text[0] != '"' {
			d.Fixes[i].Text = Label(d.Fixes[i].Text, d.Range, p.Path[len(p.Path)-1])
		}
	}
	return d
}

// requotes is false for a fix that adds or removes the quotes of a number or a
// boolean, where the text at hand is something else, such as 2.10 or a read.
func requotes(fix diag.Fix, at diag.Range) bool {
	bare := strings.Trim(fix.Text, `"`)
	if _, err := strconv.ParseFloat(bare, 64); err != nil && bare != "true" && bare != "false" {
		return true
	}
	other := len(bare)
	if bare == fix.Text {
		other += len(`""`)
	}
	return at.End.Column-at.Start.Column == other
}

// Problems wraps diagnostics that have their places already.
func Problems(list diag.List) (all []Problem) {
	for _, d := range list {
		all = append(all, Problem{Diagnostic: d})
	}
	return all
}

// UnknownStep reports a step of a read that is none of the known names, of which "*" stands for any.
func UnknownStep(read Read, step int, known []string, lacks, intro string) (d diag.Diagnostic, unknown bool) {
	if step >= len(read.Path) || slices.Contains(known, read.Path[step]) || slices.Contains(known, "*") {
		return d, false
	}
	name, at := read.Path[step], read.Steps[step]
	return Suggest(diag.Errorf(diag.UnknownField, at, "%s %s", lacks, name).WithHelp("it has none"), at, name, known, intro), true
}

// TooDeep reports nesting past MaxNesting.
func TooDeep(at diag.Range) diag.Diagnostic {
	return diag.Errorf(diag.Limit, at, "this is nested more than %d levels deep", MaxNesting).
		WithHelp("flatten it, or name its parts and refer to them")
}

// SpaceAfter reports blanks, which no editor shows, after what opens a string of several lines.
func SpaceAfter(opening string, blanks diag.Range) diag.Diagnostic {
	d := diag.Errorf(diag.Syntax, blanks, "there is a space after %s", opening)
	d.Fixes = []diag.Fix{{Range: blanks}}
	return d.WithHelp("remove it: the line must end right after %s", opening)
}

// UndeclaredSecret reports a bare word in a field whose name is Sensitive, without showing it.
func UndeclaredSecret(field string, at diag.Range) diag.Diagnostic {
	return diag.Errorf(diag.UnknownReference, at, "the value of %s is not a declared name", field).WithHelp("if it is text, put it in quotes")
}

// SensitiveLine reports whether the start of a line that does not parse names a Sensitive field.
func SensitiveLine(start string) bool {
	return Sensitive(strings.FieldsFunc(start, func(r rune) bool { return strings.ContainsRune(":= \t{\"", r) }))
}

// ComputedList reports a cluster.include or cluster.varFiles that is not written out in its place.
func ComputedList(field string, at diag.Range) diag.Diagnostic {
	items, example := ListExample(field)
	return diag.Errorf(diag.Conflict, at, "cluster.%s must be a literal list of %s", field, items).
		WithHelp("it is read before anything is evaluated, so write it out: %s", example)
}

// ListExample says what cluster.include or cluster.varFiles lists, and gives an example.
func ListExample(field string) (items, example string) {
	if field == "include" {
		return "trees", `["../base"]`
	}
	return "files", `["vars.yaml"]`
}
