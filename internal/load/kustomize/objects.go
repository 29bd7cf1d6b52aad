package kustomize

// The way back from a built object, or from an error, to the file that has to change.

import (
	"bytes"
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"

	"podc.dev/podc/compile"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/internal/base/redact"
	"podc.dev/podc/internal/kube/manifest"
	"podc.dev/podc/internal/rules/marks"
)

// file is one that Kustomize has read.
type file struct {
	path, name string
	content    []byte
	// standsFor is set for a file that is not on disk.
	standsFor diag.Range

	once   sync.Once
	parsed []manifest.Object
	// starts holds where each of those is in content.
	starts    []diag.Position
	malformed bool
}

func (f *file) documents() []manifest.Object {
	f.once.Do(func() {
		var problems diag.List
		f.parsed, problems = manifest.ReadData(f.name, f.content)
		f.malformed = problems.HasErrors()
		for i, document := range f.parsed {
			if f.starts = append(f.starts, document.Range.Start); f.standsFor.File != "" {
				f.parsed[i] = manifest.Placed(document.Body, f.standsFor, nil)
			}
		}
	})
	return f.parsed
}

// locate finds a field of the first document.
func (f *file) locate(path ...string) diag.Range {
	if documents := f.documents(); len(documents) > 0 {
		return documents[0].Locate(path...)
	}
	return cmp.Or(f.standsFor, diag.Range{File: f.name})
}

// find returns the document that an object is made from: one of its kind, with the longest name that is a part of its own.
func (f *file) find(body map[string]any) (found manifest.Object, ok bool) {
	name, longest := data.String(body, "metadata", "name"), -1
	for _, document := range f.documents() {
		own := data.String(document.Body, "metadata", "name")
		if len(own) > longest && document.Body["kind"] == body["kind"] && strings.Contains(name, own) {
			found, longest = document, len(own)
		}
	}
	return found, longest >= 0
}

func (s *build) objects(built resmap.ResMap) ([]compile.KustomizeObject, error) {
	resources := built.Resources()
	objects, indexes := make([]compile.KustomizeObject, len(resources)), make([]int, len(resources))
	for i := range indexes {
		indexes[i] = i
	}
	err := parallel.Compute(indexes, func(i int) error {
		body, err := bodyOf(resources[i])
		if err == nil {
			objects[i].Random = marks.List(takeAnnotation(body, annotationRandom))
			objects[i].Object = s.place(body, s.takeOrigin(body))
		}
		return err
	})
	return objects, err
}

func bodyOf(r *resource.Resource) (body map[string]any, err error) {
	text, err := r.MarshalJSON()
	if err != nil {
		return nil, err
	}
	err = data.Decode(bytes.NewReader(text), &body)
	return body, err
}

func takeAnnotation(body map[string]any, name string) string {
	annotations := data.Map(body, "metadata", "annotations")
	value := data.String(annotations, name)
	if delete(annotations, name); len(annotations) == 0 {
		delete(data.Map(body, "metadata"), "annotations")
	}
	return value
}

// place finds where an object is written. A field is in the last patch that has its value, or else in the object's own file.
func (s *build) place(body map[string]any, from provenance) manifest.Object {
	if from.document == nil {
		return manifest.Placed(body, from.locate(), nil)
	}
	written := *from.document
	return manifest.Placed(body, written.Range, func(path []string) diag.Range {
		value := asJSON(data.At(body, path...))
		has := func(document manifest.Object) bool {
			own := data.At(document.Body, path...)
			return own != nil && bytes.Equal(asJSON(own), value)
		}
		if has(written) {
			return written.Locate(path...)
		}
		for _, other := range slices.Backward(s.order) {
			if patch, ok := other.find(body); ok && has(patch) {
				return patch.Locate(path...)
			}
		}
		return written.Locate(path...)
	})
}

var (
	// descent matches the words with which the library goes down into a base or a component.
	descent = lazy.Regexp(`recursed accumulation of (?:path|component) '([^']+)': `)
	// wrapping matches the words that say no more than where the library was.
	wrapping = lazy.Regexp(`accumulating (?:resources|components)(?: from '[^']*')?: |accumulation err='|accumulateDirectory: "|` +
		`it is not a regular file': |': must build at directory.*|"$`)
	quoted = lazy.Regexp(`'[^' ]+'`)
	// configuration matches the settings of a built-in plugin, which come before the cause of its failure.
	configuration = lazy.Regexp("(?s) with config: `.*\n`")
	// dump matches where the library starts to print an object, a patch or a line of a file.
	dump = lazy.Regexp(`(?s)(?:[:,]? (?:in object|from \[|map\[)|[:,]? ?[\n{` + "`" + `]).*`)
)

// explain reports an error of the library's: in the file that was read last if that is malformed,
// and otherwise in the innermost kustomization that has failed.
func (s *build) explain(err error) {
	message, dir := err.Error(), s.root
	if all := descent().FindAllStringSubmatchIndex(message, -1); all != nil {
		last := all[len(all)-1]
		message, dir = message[last[1]:], message[last[2]:last[3]]
	}
	for _, f := range slices.Backward(s.order) {
		named := strings.Contains(message, filepath.Base(f.path)+"'") && strings.Contains(message, "accumulating resources from")
		if _, problems := manifest.Read(f.name, f.content); named && !isKustomization(f.path) && problems.HasErrors() {
			for _, problem := range problems {
				problem.Range = cmp.Or(f.standsFor, problem.Range)
				s.problems = append(s.problems, problem)
			}
			return
		}
		if !isKustomization(f.path) {
			break
		}
	}
	at := s.request.Origin
	if f := s.files[kustomizationIn(dir)]; f != nil {
		at = f.locate()
	}
	if strings.Contains(message, "external plugins disabled") || strings.Contains(message, "--enable-helm") {
		s.fail(diag.Unsupported, at, "this kustomization needs a plugin, and podc runs none").
			Help = "in place of KSOPS, list the encrypted Secret under resources; for a chart, use helmCharts; otherwise commit the plugin's output"
		return
	}
	message = quoted().ReplaceAllStringFunc(message, func(text string) string {
		if path := strings.Trim(text, "'"); filepath.IsAbs(path) {
			return "'" + s.name(path) + "'"
		}
		return text
	})
	s.fail(diag.Conflict, at, "Kustomize cannot build this: %s", redact.New(s.literals...).Hide(brief(message)))
}

// literals matches where the library starts to print those of a generator.
var literals = lazy.Regexp(`(?s)(literal sources).*`)

// Plain returns an error of the library's without the objects, patches and literals that it prints, which may be secret.
func Plain(err error) error {
	return errors.New(literals().ReplaceAllString(brief(descent().ReplaceAllString(err.Error(), "$1: ")), "$1 are not valid"))
}

func brief(message string) string {
	return dump().ReplaceAllString(wrapping().ReplaceAllString(configuration().ReplaceAllString(message, ""), ""), "")
}
