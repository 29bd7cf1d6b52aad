package cue

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/errors"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
)

// hint explains a way of writing that people bring from YAML, HCL or JSON. It is
// recognised by the line that the parser stopped at. $1 and $2 are its groups,
// of which the first is the place of the mistake.
type hint struct{ line, message, help string }

const setWithEquals = `(?:^|[{:,])\s*(\w+)\s*=\s`

func syntaxHints() []hint {
	return []hint{
		{`^\s*(#)(?: |$)`, `a comment starts with //, not #`, `write // in place of #`},
		{`(/\*)`, `CUE has no /* */ comments`, `start each line with //`},
		{`([“”])`, `these are typographic quotes`, `replace them with "`},
		{`^(?:[^"]*[\s{])?(([A-Za-z_]\w*)\.([A-Za-z_]\w*)):(?:\s|$)`, `a field's name cannot be a path`,
			`write $2: $3: … for a field inside a field, or "$1": for one name`},
		{`^(?:[^"]*[\s{])?([A-Za-z_]\w*(?:[-./]\w+)+):(?:\s|$)`, `the name $1 needs quotes`, `write "$1":`},
		{`^(?:[^"]*[\s{])?(\d\w*):(?:\s|$)`, `the name $1 needs quotes`, `write "$1":`},
		{setWithEquals, `CUE sets a field with ":", not "="`, `write $1: …`},
		{`^\s*(\w+)\s+("[^"]*")(?:\s+"[^"]*")*\s*{`, `CUE has no blocks: each name ends in ":"`,
			`write $1: $2: … {, or move this to a file whose name ends in .hcl`},
		{`^[^"]*\s(\?)\s.*:`, `CUE has no "? :" operator`, `write [if condition {a}, b][0], or set the field under if`},
		{`^\s*(\w+)\s*{`, `a ":" is missing after $1`, `write $1: {`},
		{`^\s*(-) `, `CUE has no "-" lists`, `write [a, b]`},
		{`:\s+(\d[\d.]*[A-Za-z]+|\d+\.\d+\.[\w.-]+|/[\w./-]*|[\w./-]+:[\w./-]+)\s*[,}]?\s*$`, `$1 is text, so it needs quotes`, `write "$1"`},
	}
}

func (f *File) syntaxError(err errors.Error) diag.Diagnostic {
	at, message := f.rangeFrom(err.Position().Offset()), messageOf(err)
	line, start := f.lines.Line(at.Start.Line)
	opening := strings.TrimRight(line, " \t")
	switch marker := regexp.MustCompile(`(?m)^<{7} `).FindIndex(f.text); {
	case marker != nil:
		return diag.Errorf(diag.Syntax, f.rangeFrom(marker[0]), "this is the marker of a merge conflict").
			WithHelp("keep one side of the conflict, and remove the markers")
	case strings.Contains(message, "illegal integer number") && f.startsWithZero(err.Position().Offset()):
		return diag.Errorf(diag.Syntax, at, "this number starts with a zero").
			WithHelp("if it is text, put it in quotes; for an octal mode, write 0o644")
	case strings.Contains(message, "escape sequence"):
		at = f.rangeFrom(max(bytes.LastIndexByte(f.text[:min(err.Position().Offset()+1, len(f.text))], '\\'), start))
		return diag.Errorf(diag.Syntax, at, "this is not an escape sequence").WithHelp(`write \\ for a backslash, or put the string in #"…"#`)
	case strings.Contains(message, "expected 'EOF', found '}'"):
		return diag.Errorf(diag.Syntax, at, `this "}" closes nothing`).WithHelp(`remove it, or add the "{" that is missing above`)
	case strings.Contains(message, "newline after multiline quote") && strings.HasSuffix(opening, `"""`):
		return ir.SpaceAfter(`"""`, f.between(start+len(opening), start+len(line)))
	case strings.Contains(message, "multiline"):
		return diag.Errorf(diag.Syntax, at, "the lines of this string are not laid out as CUE wants them").
			WithHelp(`start the text on the line after """, and indent each line at least as far as the closing """, with the same tabs or spaces`)
	case strings.Contains(message, "both alias and field"):
		return diag.Errorf(diag.Syntax, at, "a let or an alias has the name %s, which a field in its reach has too",
			regexp.MustCompile(`".*"`).FindString(message)).
			WithHelp("CUE does not allow that: rename the let or the alias")
	case strings.Contains(message, "nesting"):
		return ir.TooDeep(at)
	case strings.Contains(message, "not terminated"):
		return diag.Errorf(diag.Syntax, at, "this string is not closed").WithHelp(`add the closing ", or use """ for several lines`)
	case strings.Contains(message, "found 'EOF'"):
		if open, ok := f.unclosed(); ok {
			return diag.Errorf(diag.Syntax, f.rangeFrom(open), "this %q is never closed", string(f.text[open])).
				WithHelp("add the bracket that closes it")
		}
	}
	// The parser takes `name = value` for an alias, and stops only at what follows it.
	if before := bytes.TrimRight(f.text[:start], " \t\n"); strings.Contains(message, "expected label") {
		if above := before[bytes.LastIndexByte(before, '\n')+1:]; regexp.MustCompile(`^\s*\w+\s*=\s`).Match(above) {
			at = f.rangeFrom(len(before))
			line, start = f.lines.Line(at.Start.Line)
		}
	}
	for _, h := range syntaxHints() {
		pattern := regexp.MustCompile(h.line)
		groups := pattern.FindStringSubmatchIndex(line)
		if groups == nil {
			continue
		}
		if len(groups) > 2 && groups[3] > groups[2] && strings.Contains(h.message, "needs quotes") {
			word := line[groups[2]:groups[3]]
			if ir.SensitiveLine(line[:groups[2]]) {
				return diag.Errorf(diag.Syntax, f.rangeFrom(start+groups[2]), "this is text, so it needs quotes").WithHelp("put it in double quotes")
			}
			at = f.between(start+groups[2], start+groups[3])
			d := diag.Errorf(diag.Syntax, at, "%s", pattern.ExpandString(nil, h.message, line, groups))
			d.Fixes = []diag.Fix{{Range: at, Text: strconv.Quote(word)}}
			return d.WithHelp("%s", pattern.ExpandString(nil, h.help, line, groups))
		}
		at = f.between(start+groups[2], start+groups[3])
		return diag.Errorf(diag.Syntax, at, "%s", pattern.ExpandString(nil, h.message, line, groups)).
			WithHelp("%s", pattern.ExpandString(nil, h.help, line, groups))
	}
	// The parser quotes the token that it found, which may be a secret.
	message = regexp.MustCompile(`found 'STRING' .*`).ReplaceAllString(message, "found a string")
	message = strings.NewReplacer("'EOF'", "the end of the file", "'IDENT'", "the name", "'INT'", "the number", "'newline'",
		"the end of the line").Replace(message)
	d := diag.Errorf(diag.Syntax, at, "%s", message)
	if strings.Contains(message, "missing ','") {
		d.Message = "a comma is missing before this"
		return d.WithHelp("separate the items of a list, and fields on one line, with commas")
	}
	return d.WithHelp("a field is written name: value; look at this line and the one above it")
}

func (f *File) startsWithZero(offset int) bool {
	return regexp.MustCompile(`^0\d+\s*([,\]})/]|\n|$)`).Match(f.text[min(offset, len(f.text)):])
}

// dollarReads warns of each string that reads a predeclared name as HCL would, which in CUE is only text.
func (f *File) dollarReads() (warnings diag.List) {
	if !bytes.Contains(f.text, []byte("${")) || f.role == Imported {
		return nil
	}
	pattern := regexp.MustCompile(`\$\{((?:vars|needs|options|need|app)\.[\w.]+)\}`)
	ast.Walk(f.tree, nil, func(node ast.Node) {
		text, ok := node.(*ast.BasicLit)
		if !ok || strings.HasPrefix(text.Value, "#") {
			return
		}
		for _, m := range pattern.FindAllStringSubmatchIndex(f.quote(text), -1) {
			start, read := text.Pos().Offset(), f.quote(text)[m[2]:m[3]]
			at := f.between(start+m[0], start+m[1])
			d := diag.Warningf(diag.Syntax, at, "${…} reads nothing in CUE, so this stays as it is written")
			d.Fixes = []diag.Fix{{Range: at, Text: `\(` + read + `)`}}
			warnings = append(warnings, d.WithHelp(`write \(%s); if the text is meant, put the string in #"…"#`, read))
		}
	})
	return warnings
}

// unclosed finds the last bracket that is still open at the end of the file.
func (f *File) unclosed() (offset int, found bool) {
	var open []int
	for _, match := range regexp.MustCompile(`(?s:""".*?""")|"(?:[^"\\\n]|\\.)*"|//.*|[][(){}]`).FindAllIndex(f.text, -1) {
		switch f.text[match[0]] {
		case '{', '[', '(':
			open = append(open, match[0])
		case '}', ']', ')':
			open = open[:max(len(open)-1, 0)]
		}
	}
	if len(open) == 0 {
		return 0, false
	}
	return open[len(open)-1], true
}
