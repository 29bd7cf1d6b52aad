package importer

import (
	"fmt"
	"strings"
	"unicode"

	"podc.dev/podc/internal/base/lazy"
)

// text spells a string, on several lines if it has several and the language keeps them as they are.
func (p printer) text(parts Text, depth int) string {
	var plain string
	for _, part := range parts {
		literal, isLiteral := part.(string)
		if !isLiteral {
			literal = "${}"
		}
		plain += literal
	}
	unprintable := func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }
	indent := p.indent(depth + 1)
	switch {
	case !strings.Contains(strings.TrimRight(plain, "\n"), "\n") || strings.ContainsFunc(plain, unprintable):
	case p.language == CUE:
		body := p.joined(parts, strings.NewReplacer(`\`, `\\`, `"""`, `\"\"\"`).Replace)
		return "\"\"\"\n" + indented(body+"\n", indent) + indent + `"""`
	case !spoilsHeredoc().MatchString(plain):
		body := p.joined(parts, strings.NewReplacer("${", "$${", "%{", "%%{").Replace)
		if strings.HasSuffix(body, "\n") {
			return "<<-EOT\n" + indented(body, indent) + p.indent(depth) + "EOT\n"
		}
		return "chomp(<<-EOT\n" + indented(body+"\n", indent) + p.indent(depth) + "EOT\n" + p.indent(depth) + ")"
	}
	return `"` + p.joined(parts, p.escaped) + `"`
}

// spoilsHeredoc matches what HCL would not give back: a first line's indent, a blank line's, the end mark, and an escape.
var spoilsHeredoc = lazy.Regexp(`\A\s|(?m)^[ \t]+$|EOT|[$%][$%]`)

func indented(text, indent string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if line != "\n" {
			out.WriteString(indent)
		}
		out.WriteString(line)
	}
	return out.String()
}

func (p printer) joined(parts Text, escape func(string) string) (text string) {
	for _, part := range parts {
		switch part := part.(type) {
		case string:
			text += escape(part)
		case Ref:
			if p.language == CUE {
				text += `\(` + p.reference(part) + ")"
				continue
			}
			if before, cut := strings.CutSuffix(text, "$"); cut {
				text = before + `\u0024`
			}
			text += "${" + p.reference(part) + "}"
		}
	}
	return text
}

func (p printer) quoted(text string) string { return `"` + p.escaped(text) + `"` }

func (p printer) escaped(text string) string {
	var out strings.Builder
	for i, r := range text {
		opensTemplate := p.language == HCL && (r == '$' || r == '%')
		switch {
		case r == '"' || r == '\\':
			out.WriteString(`\` + string(r))
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\t':
			out.WriteString(`\t`)
		case opensTemplate && strings.HasPrefix(text[i+1:], "{"):
			out.WriteString(string(r) + string(r))
		case r > 0xffff && !unicode.IsPrint(r):
			fmt.Fprintf(&out, `\U%08x`, r)
		case !unicode.IsPrint(r) || opensTemplate && strings.IndexAny(text[i+1:], "$%") == 0:
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
