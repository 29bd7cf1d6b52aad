package hcl

import (
	"cmp"
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/base/suggest"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/object"
)

// carry hands a diagnostic to HCL, which drops it if try catches it or if it
// arose in the branch not taken.
func carry(d diag.Diagnostic) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: d.Message, Detail: d.Message, Extra: d}}
}

// explain restates the first of HCL's complaints about the expression at `at`, which has moved some lines since it was parsed.
func explain(problems hcl.Diagnostics, at diag.Range, moved int) diag.Diagnostic {
	first := problems[0]
	if own, ok := first.Extra.(diag.Diagnostic); ok {
		return own
	}
	if subject := first.Subject; subject != nil {
		at.Start = diag.Position{Line: subject.Start.Line + moved, Column: subject.Start.Column}
		at.End = diag.Position{Line: subject.End.Line + moved, Column: subject.End.Column}
	}
	call, inCall := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](first)
	if inCall && errors.Is(call.FunctionCallError(), errTooMuchWork) {
		return tooMuchWork(at)
	}
	detail, _, panicked := strings.Cut(first.Detail, "panic in function implementation")
	if panicked {
		detail += "it cannot take these values"
	}
	d := diag.Errorf(diag.Conflict, at, "%s", clause(detail))
	switch {
	case inCall && call.CalledFunctionName() == "try":
		d.Message = "every argument of try fails"
		return d.WithHelp("end them with a value to fall back on")
	case inCall:
		return d.WithHelp("call it as %s", signature(call.CalledFunctionName()))
	case first.Summary == "Invalid operand" && strings.Contains(detail, "number"):
		d.Message = "arithmetic and < or > work on numbers, but this is not one"
		return d.WithHelp(`to join strings, write "${a}${b}"; to join lists, concat(a, b)`)
	case first.Summary == "Inconsistent conditional result types":
		d.Message = "the two results of this condition have different types"
		return d.WithHelp("make them alike, make one null, or write two blocks with when")
	case strings.Contains(first.Summary, "ondition"), first.Summary == "Invalid operand":
		return d.WithHelp(`compare it with something, as in x == "test" or x != null`)
	case first.Summary == "Unsupported attribute", first.Summary == "Invalid index":
		d.Code = diag.UnknownField
		return d.WithHelp("check the name or position; where it may be missing, write try(…, null)")
	}
	return d
}

// Functions describes the functions that expressions may call. The type of each is its signature.
func Functions() (all []ir.Field) {
	docs := map[string]string{
		"file":         "The text of a file. The path is relative to this file.",
		"templatefile": "A file, filled in as a template that sees only vars. The path is relative to this file.",
		"yamldecode":   "The value of one YAML document.",
		"yamlencode":   "A value as YAML in block style, with sorted keys.",
		"sha256":       "The SHA-256 digest of a text, in hexadecimal.",
	}
	for name, f := range functions() {
		docs[name] = cmp.Or(docs[name], f.Description(), "As in Terraform.")
	}
	for _, name := range ir.Keys(docs) {
		all = append(all, ir.Field{Name: name, Type: signature(name), Doc: docs[name]})
	}
	return all
}

func signature(name string) string {
	if params := fileFunctions()[name]; params != nil {
		return name + "(" + strings.Join(params, ", ") + ")"
	}
	f := functions()[name]
	var params []string
	for _, p := range f.Params() {
		params = append(params, p.Name)
	}
	if rest := f.VarParam(); rest != nil {
		params = append(params, rest.Name+"…")
	}
	return name + "(" + strings.Join(params, ", ") + ")"
}

func badNumber(err error, at diag.Range) diag.Diagnostic {
	if errors.Is(err, errInfinite) {
		return diag.Errorf(diag.Conflict, at, "%v", err).WithHelp("look for a division by zero")
	}
	if errors.Is(err, errLeadingZero) {
		return diag.Errorf(diag.Syntax, at, "%v", err).WithHelp(`if it is text, put it in quotes; for an octal mode, write parseint("644", 8)`)
	}
	if errors.Is(err, errZerosLost) {
		return diag.Errorf(diag.Conflict, at, "%v", err).WithHelp("put the number in quotes")
	}
	return diag.Errorf(diag.Limit, at, "%v", err).WithHelp("if it is text, put it in quotes")
}

// notText says why a value cannot be part of a string. From is the read that gave it, if one did.
func notText(value any, from *read, at diag.Range) diag.Diagnostic {
	what := "this"
	if from != nil && from.literal() {
		what = dotted.Field(from.Path...)
	}
	d := diag.Errorf(diag.Conflict, at, "%s is %s, so it cannot be part of a string", what, kind(value))
	switch value := value.(type) {
	case object.Provider:
		return d.WithHelp(`to call that app, add needs "service" "<name>" { provider = %s }, and read needs.service.<name>.url`, value)
	case []any:
		return d.WithHelp(`write join(",", …) or jsonencode(…)`)
	case map[string]any:
		if ir.IsSecret(value) {
			d.Message = what + " is a secret, so it cannot be part of a string"
			return d.WithHelp(`podc joins it at apply: write { concat = ["text", %s] }`, strings.Replace(what, "this", "…", 1))
		}
		return d.WithHelp("read one of its fields, or write jsonencode(…)")
	}
	d.Code, d.Message = diag.MissingField, what+" is unset, so it cannot be part of a string"
	return d.WithHelp(`set it, give it a default, or fall back on something: coalesce(%s, "…")`, strings.Replace(what, "this", "…", 1))
}

// noSuchField reports the last step of a path, which parent does not have.
func noSuchField(read *read, path []string, parent any) diag.Diagnostic {
	last := len(path) - 1
	owner, at := dotted.Field(path[:last]...), read.steps[last-1].at
	switch parent := parent.(type) {
	case map[string]any:
		d := diag.Errorf(diag.UnknownReference, read.whole, "%s is not declared", dotted.Field(path...))
		d = ir.Suggest(d, at, path[last], ir.Keys(parent), owner+" has")
		if read.steps[last-1].key != nil {
			d.Fixes = nil
		}
		return d
	case []any:
		return diag.Errorf(diag.Conflict, read.whole, "%s is %s, so it has no %s", owner, ir.Show(nil, parent), dotted.Field("item", path[last])).
			WithHelp("items are counted from 0")
	case object.Provider:
		return diag.Errorf(diag.UnknownReference, read.whole, "%s is a reference, which cannot be read into", owner).
			WithHelp("apps share data through vars or through a need")
	case nil, unset:
		return diag.Errorf(diag.MissingField, read.whole, "%s is unset, so it has no field %s", owner, path[last]).
			WithHelp("test it first: %s != null ? … : …", owner)
	}
	return diag.Errorf(diag.Conflict, read.whole, "%s is %s, so it has no field %s", owner, kind(parent), path[last]).
		WithHelp("read %s itself", owner)
}

func unknownFunction(name string, at diag.Range) diag.Diagnostic {
	d := diag.Errorf(diag.UnknownReference, at, "there is no function %s", name)
	switch name {
	case "filebase64", "filesha256":
		return d.WithHelp("for a text file, write %s(file(…))", strings.Replace(name[len("file"):], "64", "64encode", 1))
	case "fileexists":
		return d.WithHelp("write can(file(…))")
	case "fileset":
		return d.WithHelp("list the names, and read each with file(…); the module manifests loads a folder of objects")
	case "timestamp", "uuid", "random", "bcrypt", "env", "getenv":
		return d.WithHelp("a tree always gives the same objects: pass the value with --var, or use { generate = {} } for a random secret")
	}
	known := append(ir.Keys(functions()), ir.Keys(fileFunctions())...)
	if _, ok := suggest.Nearest(name, known); !ok {
		return d.WithHelp("docs/language.md lists the functions")
	}
	return ir.Suggest(d, at, name, known, "")
}
