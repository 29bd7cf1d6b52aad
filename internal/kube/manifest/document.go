package manifest

import (
	"bytes"
	"errors"
	"path"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/base/text"
)

// document is the text of one YAML document or JSON value.
type document struct {
	text   []byte
	start  diag.Position
	isJSON bool
}

var laterMark = lazy.Regexp(`(?m)^(---[ \t]*)?\x{FEFF}+`)

// Text returns a YAML or JSON file as it is read: in UTF-8, with LF line endings, and without
// the byte order marks that joining files leaves. With an error it returns the text before the fault.
func Text(content []byte) ([]byte, error) {
	decoded, err := text.Decode(content)
	decoded = text.UnixLines(decoded)
	if bytes.Contains(decoded, []byte("\uFEFF")) {
		decoded = laterMark().ReplaceAll(decoded, []byte("$1"))
	}
	return decoded, err
}

// split cuts a file into documents. Like kubectl, it takes a file that starts
// with a brace for JSON if it can, and otherwise cuts at each line that starts
// with three dashes. Like Helm, it lets a document go on from those dashes.
func (r *reader) split(content []byte) []document {
	if len(content) > MaxFileSize {
		r.report(diag.Errorf(diag.Limit, r.line(1), "the file is larger than %d MiB", MaxFileSize>>20).
			WithHelp("split it into several files"))
		return nil
	}
	text, err := Text(content)
	if err != nil {
		end := cursor{text: text, position: diag.Position{Line: 1, Column: 1}}
		r.report(diag.Errorf(diag.Syntax, diag.Range{File: r.name, Start: end.advance(len(text))}, "cannot read the file: %v", err))
		return nil
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		docs, at, err := splitJSON(text)
		if err == nil {
			return docs
		}
		if strings.EqualFold(path.Ext(r.name), ".json") {
			r.report(diag.Errorf(diag.Syntax, diag.Range{File: r.name, Start: at}, "invalid JSON: %v", err))
			return nil
		}
	}
	var docs []document
	first, start, offset, number := 0, diag.Position{Line: 1, Column: 1}, 0, 0
	for line := range bytes.Lines(text) {
		number++
		rest, ok := bytes.CutPrefix(line, []byte("---"))
		if ok {
			docs = append(docs, document{text: text[first:offset], start: start})
			skipped := len(line) - len(bytes.TrimLeft(rest, " \t"))
			first, start = offset+skipped, diag.Position{Line: number, Column: skipped + 1}
		}
		offset += len(line)
	}
	return append(docs, document{text: text[first:], start: start})
}

// parse returns the document's root, which is nil if it is empty.
func (d document) parse() (*yaml.Node, error) {
	if d.isJSON {
		return parseJSON(d)
	}
	var root yaml.Node
	err := yaml.Unmarshal(d.text, &root)
	if err != nil || len(root.Content) == 0 {
		return nil, err
	}
	d.place(root.Content[0])
	return root.Content[0], nil
}

// place turns positions in the document into positions in the file.
func (d document) place(node *yaml.Node) {
	if node.Line == 1 {
		node.Column += d.start.Column - 1
	}
	node.Line += d.start.Line - 1
	for _, child := range node.Content {
		d.place(child)
	}
}

// decode turns a document into plain data, and reports whether it could.
func (r *reader) decode(doc document) (*yaml.Node, any, bool) {
	if len(doc.text) > maxDocumentSize {
		r.report(diag.Errorf(diag.Limit, r.line(doc.start.Line), "the document is larger than %d MiB", maxDocumentSize>>20).
			WithHelp("Kubernetes stores no object that large; write a List as separate documents"))
		return nil, nil, false
	}
	if r.aliasSize > maxAliasSize || bytes.HasPrefix(doc.text, []byte("%YAML")) {
		return nil, nil, false
	}
	node, err := doc.parse()
	if err != nil {
		r.report(r.syntaxError(doc, err))
	}
	if node == nil {
		return nil, nil, false
	}
	value, ok := r.value(node, 0, nil)
	return node, value, ok
}

func (r *reader) syntaxError(doc document, err error) diag.Diagnostic {
	message, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	match := regexp.MustCompile(`^line (\d+): (.*)`).FindStringSubmatch(message)
	if match != nil {
		line, _ = strconv.Atoi(match[1])
		message = match[2]
	}
	help := ""
	switch {
	case errors.Is(err, errTooDeep) || strings.Contains(message, "max depth"):
		return tooDeep(r.line(doc.start.Line + line - 1))
	case strings.HasPrefix(message, "unknown anchor '"):
		// The name may be a password that starts with a star.
		name := strings.TrimSuffix(strings.TrimPrefix(message, "unknown anchor '"), "' referenced")
		before, _, _ := bytes.Cut(doc.text, []byte("*"+name))
		line = bytes.Count(before, []byte("\n")) + 1
		message, help = "an alias names no anchor of this document", "quote a string that starts with *"
	case strings.Contains(message, "tab character") || strings.Contains(message, "cannot start any token"):
		help = "indent with spaces, and quote a string that starts with @, ` or %"
	case strings.Contains(message, "mapping values are not allowed"):
		help = "check the indentation, and quote a string that holds a colon and a space"
	}
	d := diag.Errorf(diag.Syntax, r.line(doc.start.Line+line-1), "invalid YAML: %s", message)
	d.Help = help
	return d
}

var errTooDeep = errors.New("too deep")

func tooDeep(at diag.Range) diag.Diagnostic {
	return diag.Errorf(diag.Limit, at, "values are nested more than %d deep", maxDepth)
}

func (r *reader) line(number int) diag.Range {
	return diag.Range{File: r.name, Start: diag.Position{Line: number, Column: 1}}
}
