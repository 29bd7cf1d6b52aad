package importer

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"podc.dev/podc/internal/base/lazy"
)

// A Language is the extension of the files to write.
type Language string

// The languages.
const (
	CUE Language = ".cue"
	HCL Language = ".hcl"
)

// oneLine is the longest that a struct or list may be to stand on one line.
const oneLine = 72

// A printer spells values for one file. The layout is left to lang.Format, except within strings.
type printer struct {
	language Language
	// folder is the file's, and files the one at which Paths start.
	folder, files string
}

// block spells a struct at the top of a file, such as apps.helm.blog.
func (p printer) block(fields Struct, kind string, labels ...string) string {
	head := kind
	for _, label := range labels {
		if p.language == HCL {
			head += " " + p.quoted(label)
		} else {
			head += ": " + p.name(label)
		}
	}
	switch {
	case p.language == CUE:
		head += ":"
	case slices.ContainsFunc(fields, func(f Field) bool { return p.name(f.Name) != f.Name }):
		// A block's attributes cannot be quoted.
		head += " ="
	}
	return head + " {\n" + p.lines(fields, true, 1) + "}\n"
}

func (p printer) comment(text, indent string) string {
	var out strings.Builder
	mark := map[Language]string{CUE: "// ", HCL: "# "}[p.language]
	for line := range strings.Lines(text) {
		printable := strings.Map(func(r rune) rune {
			if unicode.IsGraphic(r) {
				return r
			}
			return ' '
		}, line)
		out.WriteString(strings.TrimRight(indent+mark+printable, " ") + "\n")
	}
	return out.String()
}

func (p printer) indent(depth int) string {
	return strings.Repeat(map[Language]string{CUE: "\t", HCL: "  "}[p.language], depth)
}

func (p printer) lines(fields []Field, named bool, depth int) string {
	var out strings.Builder
	for _, field := range fields {
		text := p.member(field, named, depth)
		above, aside := field.Comment, field.Aside
		if strings.Contains(text, "\n") {
			above, aside = strings.Trim(above+"\n"+aside, "\n"), ""
		}
		if named {
			text = strings.TrimSuffix(text, "\n")
		} else {
			text += ","
		}
		out.WriteString(p.comment(above, p.indent(depth)) + p.indent(depth) + text)
		out.WriteString(strings.TrimSuffix(p.comment(aside, " "), "\n") + "\n")
	}
	return out.String()
}

func (p printer) member(field Field, named bool, depth int) string {
	if !named {
		return p.value(field.Value, depth)
	}
	if p.language == HCL {
		return p.name(field.Name) + " = " + p.value(field.Value, depth)
	}
	if inner, _ := Ordered(field.Value).(Struct); len(inner) == 1 && !commented(inner[0]) {
		return p.name(field.Name) + ": " + p.member(inner[0], true, depth)
	}
	return p.name(field.Name) + ": " + p.value(field.Value, depth)
}

func commented(f Field) bool { return f.Comment != "" || f.Aside != "" }

func (p printer) value(value any, depth int) string {
	switch value := Ordered(value).(type) {
	case nil:
		return "null"
	case Struct:
		return p.group(value, true, "{", "}", depth)
	case List:
		return p.group(value, false, "[", "]", depth)
	case []string:
		items := make(List, len(value))
		for i, item := range value {
			items[i].Value = item
		}
		return p.value(items, depth)
	case Path:
		return p.quoted(relative(p.folder, path.Join(p.files, string(value))))
	case Ref:
		return p.reference(value)
	case Text:
		return p.text(value, depth)
	case string:
		return p.text(Text{value}, depth)
	case float64:
		// JSON has no exponent where a whole number is meant.
		number, _ := json.Marshal(value)
		return string(number)
	default:
		return fmt.Sprint(value)
	}
}

func (p printer) group(fields []Field, named bool, opening, closing string, depth int) string {
	nested := func(f Field) bool {
		switch Ordered(f.Value).(type) {
		case Struct, List:
			return true
		}
		return commented(f)
	}
	if !slices.ContainsFunc(fields, nested) {
		var members []string
		for _, field := range fields {
			members = append(members, p.member(field, named, depth))
		}
		line := strings.Join(members, ", ")
		if len(line) <= oneLine && !strings.Contains(line, "\n") {
			return opening + line + closing
		}
	}
	return opening + "\n" + p.lines(fields, named, depth+1) + p.indent(depth) + closing
}

var identifier = lazy.Regexp(`^[A-Za-z][A-Za-z0-9_]*$`)

func (p printer) name(name string) string {
	keywords := []string{"null", "true", "false", "for", "in", "if", "let", "import", "package", "func", "try", "else", "when", "for_each"}
	if identifier().MatchString(name) && !slices.Contains(keywords, name) {
		return name
	}
	return p.quoted(name)
}

func (p printer) reference(ref Ref) string {
	text := ref[0]
	for _, step := range ref[1:] {
		if name := p.name(step); name == step {
			text += "." + name
		} else {
			text += "[" + name + "]"
		}
	}
	return text
}

// relative returns the way from a folder to a path, where both start at one place.
func relative(folder, target string) string {
	up := ""
	for folder != "." && target != folder && !strings.HasPrefix(target, folder+"/") {
		folder, up = path.Dir(folder), up+"../"
	}
	if folder != "." {
		target = strings.TrimPrefix(target, folder)
	}
	return path.Clean(up + "./" + target)
}
