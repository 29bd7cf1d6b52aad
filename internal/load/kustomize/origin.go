package kustomize

// Which file an object comes from. Kustomize's own origin annotations would tell, but with them it also records each
// transformer in each object, which is slow. So each document gets a tag as it is read, and the rest is found by name.

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/kube/manifest"
)

// originTag is a top-level field, or an annotation. Its value is an index of build.tagged.
const originTag = "internal.podc.dev/origin"

// A provenance is a document, or the place of a generator.
type provenance struct {
	// kind and name are those that it gives to its object.
	kind, name string
	document   *manifest.Object
	locate     func() diag.Range
}

func (s *build) tag(p provenance) string {
	s.tagged = append(s.tagged, p)
	return strconv.Itoa(len(s.tagged) - 1)
}

// noteGenerator tags a generator only if another has its name, since each annotation slows the library down.
func (k *kustomization) noteGenerator(kind string, generator *types.GeneratorArgs, field []string) {
	p := provenance{kind: kind, name: generator.Name, locate: func() diag.Range { return k.locate(field...) }}
	if !slices.ContainsFunc(k.untagged, func(other provenance) bool { return other.kind == kind && other.name == p.name }) {
		k.untagged = append(k.untagged, p)
		return
	}
	generator.Options = cmp.Or(generator.Options, &types.GeneratorOptions{})
	if generator.Options.Annotations == nil {
		generator.Options.Annotations = map[string]string{}
	}
	generator.Options.Annotations[originTag] = k.tag(p)
}

// noteUntagged records a document, the items of a list, or the configuration of a generator.
func (s *build) noteUntagged(document manifest.Object) {
	s.untagged = append(s.untagged, provenance{
		kind: strings.TrimSuffix(data.String(document.Body, "kind"), "Generator"), name: data.String(document.Body, "metadata", "name"),
		document: &document,
	})
	for i, item := range data.List(document.Body, "items") {
		locate := func(path []string) diag.Range {
			return document.Locate(slices.Concat([]string{"items", strconv.Itoa(i)}, path)...)
		}
		s.noteUntagged(manifest.Placed(data.Map(item), locate(nil), locate))
	}
}

// withTags returns a file of resources with a tag in each document whose text is sure to take one.
func (s *build) withTags(f *file) []byte {
	content, documents := bytes.ReplaceAll(f.content, []byte("\r\n"), []byte("\n")), f.documents()
	// YAML has more line breaks than these lines do.
	mayTag := !f.malformed && utf8.Valid(content) && !bytes.ContainsAny(content, "\r\u0085\u2028\u2029\ufeff") &&
		!s.inputs[f.path] && !s.pluginInputs[filepath.Base(f.path)]
	lines := strings.SplitAfter(string(content), "\n")
	for i, start := range f.starts {
		body := documents[i].Body
		isObject := body["kind"] != nil && body["items"] == nil && body["apiVersion"] != konfig.BuiltinPluginApiVersion
		if !mayTag || !isObject || start.Column != 1 || start.Line < 1 || start.Line > len(lines) ||
			!addField(lines[start.Line-1:], fmt.Sprintf("%q: %q", originTag, s.tag(provenance{document: &documents[i]}))) {
			s.noteUntagged(documents[i])
		}
	}
	if !mayTag {
		return f.content
	}
	return []byte(strings.Join(lines, ""))
}

var (
	blockStart = lazy.Regexp(`^["']?[a-zA-Z]`)
	// flowEnd matches the last line of a flow mapping, up to its brace. That may follow neither a comma nor a comment.
	flowEnd = lazy.Regexp(`^[^#]*[^#,{\s]\s*\}\s*$`)
)

// addField adds one to the document with which some lines start, if it can. It goes last, where it slows down no search for another.
func addField(lines []string, field string) bool {
	if end := slices.IndexFunc(lines, func(line string) bool {
		return line == "" || strings.HasPrefix(line, "---") || strings.HasPrefix(line, "...")
	}); end >= 0 {
		lines = lines[:end]
	}
	if len(lines) == 0 {
		return false
	}
	last := &lines[len(lines)-1]
	brace := strings.LastIndex(*last, "}")
	switch {
	case blockStart().MatchString(lines[0]) && strings.HasSuffix(*last, "\n"):
		*last += field + "\n"
	case strings.HasPrefix(lines[0], "{") && flowEnd().MatchString(*last):
		*last = (*last)[:brace] + ", " + field + (*last)[brace:]
	default:
		return false
	}
	return true
}

// takeOrigin takes the tag out of a built object. One that has none comes from what has the longest name that is a part of its own.
func (s *build) takeOrigin(body map[string]any) provenance {
	tag := cmp.Or(takeAnnotation(body, originTag), data.String(body, originTag))
	delete(body, originTag)
	if i, err := strconv.Atoi(tag); err == nil && i >= 0 && i < len(s.tagged) {
		return s.tagged[i]
	}
	found := provenance{locate: func() diag.Range { return s.request.Origin }}
	kind, name := data.String(body, "kind"), data.String(body, "metadata", "name")
	for _, p := range s.untagged {
		if len(p.name) > len(found.name) && p.kind == kind && strings.Contains(name, p.name) {
			found = p
		}
	}
	return found
}
