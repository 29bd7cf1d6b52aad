package importer

// Finding the secret values in one file, and putting a variable in the place of each.

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/kube/manifest"
)

// A secret is a value that the source spells out, and the tree does not.
type secret struct {
	variable, text string
	// name is that of its field.
	name string
	at   diag.Range
	// holder names the Secret that has it, if that is left in the cluster, outside the tree.
	holder string
}

var (
	ownVariable = lazy.Regexp(`\$\{(IMPORTED_\w+_[0-9a-f]{6})\}`)
	// filledIn matches what Flux, the kubelet or a template replaces.
	filledIn      = lazy.Regexp(`\$\{\w+[^{}]*\}|\$\(\w+\)|\{\{.*\}\}`)
	withDefault   = lazy.Regexp(`^(\$\{\w+:?[=-])([^${}]+)\}$`)
	notInVariable = lazy.Regexp(`[^A-Z0-9]+`)
	// passwordField is narrower than credentialName: in an object, a field such as secret or secretKey holds a name.
	passwordField = lazy.Regexp(`(?i)(password|passwd|passphrase|token|api_?key|client_?secret|secret_?access_?key)$`)
	referringKey  = lazy.Regexp(`(?i)secret|ref$|keys$|selector|labels`)
	number        = lazy.Regexp(`^(\d+|-)$`)
)

// A position is all that tells whether a scalar is secret, besides its text.
type position struct {
	// name is the nearest field's and parent the next one's. kind is the object's, or that of a patch's target.
	name, parent, kind string
	// top is set for an object's own fields, and patch throughout a patch.
	top, patch bool
	// all says that any value is secret, and free that people chose the names, as in a chart's values or in env.
	all, free bool
	// refers says that the fields around it name Secrets or their keys.
	refers bool
	holder string
}

func (p position) below(key string) position {
	switch {
	case p.top && (key == "stringData" || key == "data" && (p.kind == "Secret" || p.patch && p.kind == "")),
		p.free && holdsKeys(p.parent, p.name, key):
		p.all = true
	case p.top && key == "data" || slices.Contains([]string{"env", "values", "valuesInline", "valuesObject", "substitute"}, key):
		p.free = true
	}
	p.top, p.refers = false, p.refers || referringKey().MatchString(p.name)
	if key != "value" && !number().MatchString(key) {
		p.name, p.parent = key, p.name
	}
	return p
}

// A scrubber takes the secret values out of one file of a copy.
type scrubber struct {
	*copying
	// file and salt go into the names of its variables.
	file, salt string
	at         diag.Range
	// line is where the YAML at hand starts, if that is the text of a scalar.
	line int
	// isTemplate says that the text is what is left of a chart's template.
	isTemplate bool
	found      []secret
	edits      int
}

// take returns the variable that stands for a secret value.
func (s *scrubber) take(text string, line int, at position) string {
	name := strings.Trim(notInVariable().ReplaceAllString(strings.ToUpper(at.name), "_"), "_")
	sum := sha256.Sum256(fmt.Append(nil, s.file, s.salt, len(s.found)))
	found := secret{
		variable: fmt.Sprintf("IMPORTED_%s_%.3x", cmp.Or(name, "VALUE"), sum), text: text, name: at.name, at: s.at, holder: at.holder,
	}
	if s.at.Start.Line == 0 {
		found.at.Start.Line = s.line + line
	}
	s.found, s.edits = append(s.found, found), s.edits+1
	return "${" + found.variable + "}"
}

func (s *scrubber) isOpen(text string) bool {
	return text != "" && !strings.Contains(text, manifest.CiphertextPrefix) && !filledIn().MatchString(text) && !s.isSafe(text)
}

// text replaces the credentials within a text, which starts at a line.
func (s *scrubber) text(text string, line int, at position) string {
	return replaceCredentials(text, func(name, value string, linesBefore int) string {
		if !s.isOpen(value) {
			return value
		}
		return s.take(value, line+linesBefore, position{name: cmp.Or(name, at.name), holder: at.holder})
	})
}

// value returns a scalar without what is secret in it.
func (s *scrubber) value(text string, line int, at position) string {
	if match := withDefault().FindStringSubmatch(text); match != nil && at.holder == "" {
		return match[1] + s.value(match[2], line, at) + "}"
	}
	named := at.free && (looksSecret(at.name, text) || s.secretKeys[at.name] && NamesCredential("password", text)) ||
		!at.refers && TakesPassword(at.name) && NamesCredential(at.name, text)
	// Nothing is filled into a Secret that is left in the cluster.
	whole := at.all && at.holder != "" && text != "" && !strings.Contains(text, manifest.CiphertextPrefix)
	if whole || s.isOpen(text) && (at.all || named || at.patch && s.credentials()[text]) {
		return s.take(text, line, at)
	}
	return s.text(text, line, at)
}

// settings scrubs lines of the form NAME=value.
func (s *scrubber) settings(text string, line int, at position) string {
	lines := strings.Split(text, "\n")
	for i, setting := range lines {
		if strings.HasPrefix(strings.TrimSpace(setting), "#") && at.all {
			lines[i] = "#"
		} else {
			lines[i] = s.setting(setting, line+i, at)
		}
	}
	return strings.Join(lines, "\n")
}

func (s *scrubber) setting(text string, line int, at position) string {
	name, value, ok := strings.Cut(text, "=")
	if !ok {
		return s.value(text, line, at)
	}
	at.name = strings.TrimSpace(name)
	return name + "=" + s.value(value, line, at)
}

// documents scrubs a text as YAML, or else as any text. It is laid out anew only if it had a secret.
func (s *scrubber) documents(text string, at position) string {
	var all []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil || document.Content[0].Kind == yaml.ScalarNode && document.Content[0].Value != "" {
			return s.text(text, 1, at)
		}
		all = append(all, &document)
	}
	before := s.edits
	for _, document := range all {
		at.top, at.free = true, !at.patch && field(document.Content[0], "apiVersion") == "" && !isKustomization(s.file)
		s.walk(document, at)
	}
	if s.edits == before {
		return text
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for _, document := range all {
		if len(document.Content) > 0 && len(document.Content[0].Content) > 0 {
			_ = encoder.Encode(document) // It was decoded above.
		}
	}
	return cmp.Or(out.String(), "# This held only Secrets that were not encrypted.\n")
}

func (s *scrubber) walk(node *yaml.Node, at position) {
	if s.comments(node); s.followed[node] {
		return
	}
	switch node.Kind {
	case yaml.AliasNode:
		// An anchor may hold its own alias.
		if s.followed[node] = true; node.Alias.Kind == yaml.ScalarNode || at.all || at.free {
			s.walk(node.Alias, at)
		}
	case yaml.ScalarNode:
		if slices.Contains([]string{"!!bool", "!!null"}, node.Tag) || ownVariable().FindString(node.Value) == node.Value {
			return
		}
		// Under a tag of the reader's own, as in !env_var TOKEN, a text names a value.
		if !strings.HasPrefix(node.Tag, "!!") && !at.all {
			at.name = ""
		}
		set(node, s.value(node.Value, node.Line+blockOffset(node), at))
	case yaml.MappingNode:
		s.mapping(node, at)
	default:
		var flag string
		node.Content = slices.DeleteFunc(node.Content, func(item *yaml.Node) bool {
			inner := at
			if isFlagOf(flag, item.Value) {
				inner.name = flag
			}
			flag = item.Value
			isLeft := !at.free && !at.patch && isPlainSecret(item)
			s.walk(item, inner)
			// Only Kustomize has to follow the name of a Secret that is left in the cluster.
			return isLeft && !s.kustomized
		})
	}
}

func (s *scrubber) comments(node *yaml.Node) {
	for _, comment := range []*string{&node.HeadComment, &node.LineComment, &node.FootComment} {
		if kept := withoutCredentials(*comment); kept != *comment {
			*comment, s.edits = kept, s.edits+1
		}
	}
}

func (s *scrubber) mapping(node *yaml.Node, at position) {
	kind, isEncrypted := field(node, "kind"), field(child(node, "sops"), "mac") != ""
	isOperation := field(node, "op") != "" && field(node, "path") != "" && child(node, "value") != nil
	switch isObject := field(node, "apiVersion") != "" && kind != ""; {
	// The MAC of a file of values covers what is not encrypted, too.
	case kind == "CustomResourceDefinition" || isEncrypted && kind != "Secret":
		return
	case isOperation:
		for step := range strings.SplitSeq(strings.TrimPrefix(field(node, "path"), "/"), "/") {
			at = at.below(step)
		}
	case at.patch && at.top:
		at.kind = cmp.Or(at.kind, kind)
	case isObject && kind == "Secret" && !at.free && isPlainSecret(node):
		at = position{kind: kind, top: true, holder: "Secret " + nameOf(child(node, "metadata"))}
		leave(ensure(node, "metadata"))
	case isObject:
		at = position{kind: kind, top: true, free: at.free}
	}
	if at.top && (field(node, "apiVersion") == "builtin" || isKustomization(s.file) && !at.patch) {
		s.kustomization(node)
	}
	// Whoever has encrypted or templated some of a Secret's values has chosen to leave the others open.
	isChosen := isEncrypted || s.isTemplate && slices.ContainsFunc(valuesOf(node), filledIn().MatchString)
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		inner := at.below(key.Value)
		if key.Value == "value" {
			inner.name = cmp.Or(field(node, "name"), inner.name)
			inner.free = inner.free || field(node, "name") != ""
		}
		if inner.all && isChosen {
			inner.all, inner.free = false, true
		}
		// This has a copy of all of the object's values.
		inner.all = inner.all || at.kind == "Secret" && key.Value == "kubectl.kubernetes.io/last-applied-configuration"
		if s.comments(key); (!isEncrypted || key.Value != "sops") && (!isOperation || key.Value == "value") {
			s.walk(value, inner)
		}
	}
}

// isPlainSecret reports whether a manifest is a Secret that spells out all of its values.
func isPlainSecret(node *yaml.Node) bool {
	if field(node, "apiVersion") != "v1" || field(node, "kind") != "Secret" || child(node, "sops") != nil {
		return false
	}
	values := valuesOf(node)
	return strings.Join(values, "") != "" && !slices.ContainsFunc(values, filledIn().MatchString)
}

func valuesOf(secret *yaml.Node) (values []string) {
	for _, name := range []string{"data", "stringData"} {
		for i, keys := 1, child(secret, name); keys != nil && i < len(keys.Content); i += 2 {
			if value := keys.Content[i]; value.Tag != "!!null" {
				values = append(values, value.Value)
			}
		}
	}
	return values
}

var action = lazy.Regexp(`(?s)\{\{.*?\}\}`)

// template scrubs a chart's template. It is read as YAML without its actions, which keeps each line in its place.
func (s *scrubber) template(text string) string {
	const filled = "$(filled)"
	plain := strings.Split(action().ReplaceAllStringFunc(text, func(action string) string {
		return filled + strings.Repeat("\n", strings.Count(action, "\n"))
	}), "\n")
	for i, line := range plain {
		if strings.TrimSpace(strings.ReplaceAll(line, filled, "")) == "" {
			plain[i] = ""
		}
	}
	s.isTemplate = true
	s.documents(strings.Join(plain, "\n"), position{})
	lines := strings.SplitAfter(text, "\n")
	for i, found := range s.found {
		s.found[i].holder = ""
		next, with := max(found.at.Start.Line-1, 0), "${"+found.variable+"}"
		for part := range strings.Lines(found.text) {
			part = strings.TrimSpace(part)
			if offset := slices.IndexFunc(lines[next:], func(line string) bool { return strings.Contains(line, part) }); offset >= 0 {
				next += offset
				end := strings.LastIndex(lines[next], part)
				lines[next], with = lines[next][:end]+with+lines[next][end+len(part):], ""
			} else {
				// It has escapes, or is folded.
				lines[next] = "# " + with + "\n"
			}
		}
	}
	return strings.Join(lines, "")
}

func isText(content []byte) bool { return utf8.Valid(content) && !bytes.Contains(content, []byte{0}) }
