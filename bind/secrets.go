package bind

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang"
)

// These match the encodings of the late values that no other format has. A secretRef is a word of Kubernetes too.
var (
	encodedSops     = lazy.Regexp(`\bsops\\?"?:[\s{\\"]+(file\\?"?:[^\n,]+[\s,\\"]+key|key\\?"?:[^\n,]+[\s,\\"]+file)\\?"?:`)
	encodedGenerate = lazy.Regexp(`\bgenerate\\?"?:(\s*\{\}|[\s{\\"]+(length|alphabet)\\?"?:)`)
)

// encodedSecrets finds the secrets that were encoded as JSON or YAML, alone or in a longer text. The
// app would get where the value is kept, or how it is made, where its author meant the value.
func (in *instance) encodedSecrets() (problems []lang.Problem) {
	if !in.survey().secretWord {
		return nil
	}
	search := func(output any, prefix ...string) {
		ir.Walk(output, func(path []string, leaf any) bool {
			text, _ := leaf.(string)
			if d, found := in.encodedIn(text); found {
				d = d.WithHelp("podc fills secrets in when it applies: in a file write ${NAME}, and give the secret under substitute; " +
					"in env or in a Secret, write the text around it as parts of concat")
				problems = append(problems, lang.Problem{Diagnostic: d, Path: slices.Concat(prefix, path)})
			}
			return true
		})
	}
	search(in.solved.output)
	search(in.solved.body.Fields["objects"], "objects")
	search(in.solved.body.Fields["patches"], "patches")
	in.eachNeed(func(n *need) {
		if n.answer != nil && problems == nil {
			search(n.answer.output["objects"], append(slices.Clip(n.Path), "objects")...)
		}
	})
	return problems
}

// hasSecretWord holds for each text in which encodedIn can find something.
func hasSecretWord(text string) bool {
	return strings.Contains(text, "sops") || strings.Contains(text, "secretRef") || strings.Contains(text, "generate")
}

func (in *instance) encodedIn(text string) (d diag.Diagnostic, found bool) {
	const kept = "%s is a secret, so encoding it gives where it is kept, and not its value"
	switch {
	case strings.Contains(text, "sops") && encodedSops().MatchString(text):
		return diag.Errorf(diag.Conflict, diag.Range{}, kept, "{sops: …}"), true
	case strings.Contains(text, "secretRef"):
		if name := in.secretSpelledIn(text); name != "" {
			return diag.Errorf(diag.Conflict, diag.Range{}, kept, name), true
		}
	}
	if strings.Contains(text, "generate") && encodedGenerate().MatchString(text) {
		return diag.Warningf(diag.Conflict, diag.Range{}, "this text has {generate: …} in it, which is not filled in there"), true
	}
	return d, false
}

// secretSpelledIn names a secretRef that a text spells out, among those that the instance's values may be made of.
func (in *instance) secretSpelledIn(text string) string {
	text = words(text)
	var names []string
	var search func(value any, path ...string)
	search = func(value any, path ...string) {
		fields, _ := value.(map[string]any)
		if reference := fieldsOf(fields["secretRef"]); reference["key"] != nil && spells(text, reference) {
			names = append(names, dotted.Field(path...))
		}
		for name, field := range fields {
			search(field, append(slices.Clip(path), name)...)
		}
	}
	for from := in; from != nil && from.solved != nil; from = from.parent {
		eachNeed(from.visibleNeeds(), func(n *need) {
			if search(n.Facts, n.Path...); n.answer != nil {
				for _, own := range n.answer.own().needs {
					search(own.Facts, slices.Concat([]string{"own"}, own.key)...)
				}
			}
		})
		search(from.consumers(), "consumers")
		// A built-in module hands on what may be another program's secretRef.
		if from.module != nil && !from.module.At.Builtin() {
			search(from.solved.options, "options")
		}
	}
	if names == nil {
		return ""
	}
	return slices.Min(names)
}

// spells reports whether the words of a text have a secretRef with just these fields, in any order.
func spells(text string, reference map[string]any) bool {
	var fields []string
	for name, value := range reference {
		fields = append(fields, words(fmt.Sprint(name, " ", value)))
	}
	return slices.ContainsFunc(strings.Split(text, "secretRef ")[1:], func(rest string) bool {
		for range fields {
			i := slices.IndexFunc(fields, func(field string) bool { return strings.HasPrefix(rest, field) })
			if i < 0 {
				return false
			}
			rest = rest[len(fields[i]):]
		}
		return true
	})
}

// words keeps what every encoding of a text has: its letters and digits, with a space after each run of them.
func words(text string) string {
	text = strings.ReplaceAll(text, `\n`, " ")
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), " ") + " "
}
