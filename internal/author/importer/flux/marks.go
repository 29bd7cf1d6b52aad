package flux

import (
	"fmt"
	"slices"
	"strconv"

	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/lazy"
)

// A variable is one that Flux substitutes.
type variable struct {
	name string
	// text is its value if the repository shows it, and otherwise its mark.
	text string
	// mark stands for it in a text, unless it is to be written out.
	mark string
	// value is how the tree reads it: as a var, or as a late value.
	value any
	// file is the encrypted file that makes it a var.
	file importer.Path
}

// marks holds the variables that the tree reads rather than writes out. Each has a mark, which is substituted like a
// value, so the places that it reaches can be found afterwards.
type marks struct {
	tree      *importer.Tree
	variables []*variable
	varFiles  importer.List
}

var (
	// A mark has both cases, dots and dashes, so that a substitution which changes a value also breaks its mark.
	wholeMark  = lazy.Regexp(`podc-Mark\.(\d+)\.x`)
	brokenMark = lazy.Regexp(`(?i)podc.?mark|mark.\d+.x`)
)

// add gives a variable its mark, which is also its text if it has none.
func (m *marks) add(v *variable, hidden bool) *variable {
	v.mark = fmt.Sprintf("podc-Mark.%d.x", len(m.variables))
	if hidden {
		v.text = v.mark
	}
	m.variables = append(m.variables, v)
	return v
}

// isFree reports whether a var could have this name and value.
func (m *marks) isFree(name, text string, file importer.Path) bool {
	return !slices.ContainsFunc(m.variables, func(v *variable) bool {
		_, isVar := v.value.(importer.Ref)
		return isVar && v.name == name && (v.file != file || file == "" && v.text != text)
	})
}

func (m *marks) of(mark string) *variable {
	i, err := strconv.Atoi(wholeMark().FindStringSubmatch(mark)[1])
	if err != nil || i >= len(m.variables) {
		return &variable{text: mark, value: mark}
	}
	return m.variables[i]
}

// plain returns a text for people to read, with each variable by its name.
func (m *marks) plain(text string) string {
	return wholeMark().ReplaceAllStringFunc(text, func(mark string) string { return "${" + m.of(mark).name + "}" })
}

// hasLate reports whether plain data has the mark of a key of a Secret.
func (m *marks) hasLate(value any) bool {
	return slices.ContainsFunc(wholeMark().FindAllString(fmt.Sprint(value), -1), func(mark string) bool {
		_, isLate := m.of(mark).value.(importer.Struct)
		return isLate
	})
}

// keep returns a value with the marks that its varied twin has, wherever those stand for just the same text.
func (m *marks) keep(value, varied any) any {
	switch value := value.(type) {
	case map[string]any:
		twin, _ := varied.(map[string]any)
		kept := map[string]any{}
		for name, inner := range value {
			kept[name] = m.keep(inner, twin[name])
		}
		return kept
	case []any:
		twin, _ := varied.([]any)
		kept := slices.Clone(value)
		for i := range min(len(value), len(twin)) {
			kept[i] = m.keep(value[i], twin[i])
		}
		return kept
	case string:
		twin, isText := varied.(string)
		if isText && wholeMark().ReplaceAllStringFunc(twin, func(mark string) string { return m.of(mark).text }) == value {
			return twin
		}
	}
	return value
}

// resolve replaces the marks in an ordered value by what they stand for. It calls lost with each text in which it cannot.
func (m *marks) resolve(value any, lost func()) any {
	switch value := value.(type) {
	case importer.Struct:
		return importer.Struct(m.resolveFields(value, lost))
	case importer.List:
		return importer.List(m.resolveFields(value, lost))
	case string:
		return m.resolveText(value, lost)
	}
	return value
}

func (m *marks) resolveFields(fields []importer.Field, lost func()) []importer.Field {
	fields = slices.Clone(fields)
	for i, field := range fields {
		if brokenMark().MatchString(field.Name) {
			lost()
		}
		fields[i].Name, fields[i].Value = m.plain(field.Name), m.resolve(field.Value, lost)
	}
	return fields
}

func (m *marks) resolveText(text string, lost func()) any {
	var parts []any
	late, found := false, wholeMark().FindAllString(text, -1)
	for i, literal := range wholeMark().Split(text, -1) {
		if brokenMark().MatchString(literal) {
			lost()
		}
		if literal != "" {
			parts = append(parts, literal)
		}
		if i < len(found) {
			v := m.of(found[i])
			_, isLate := v.value.(importer.Struct)
			parts, late = append(parts, m.use(v)), late || isLate
		}
	}
	switch {
	case len(found) == 0:
		return text
	case len(parts) == 1:
		return parts[0]
	case late:
		return importer.Struct{{Name: "concat", Value: parts}}
	}
	return importer.Text(parts)
}

// use returns how the tree reads a variable, and declares it there.
func (m *marks) use(v *variable) any {
	_, isVar := v.value.(importer.Ref)
	file := importer.Field{Value: v.file}
	switch {
	case isVar && v.file == "":
		m.tree.Vars.Set(v.name, v.text)
	case isVar && !slices.Contains(m.varFiles, file):
		m.varFiles = append(m.varFiles, file)
		m.tree.Cluster.Set("varFiles", m.varFiles)
	}
	return v.value
}
