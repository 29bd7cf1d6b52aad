package importer

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/object"
)

// A Folder is what an instance of kustomize or manifests reads.
type Folder struct {
	Files  Files
	Source Source
	// Path is that of its kustomization, and "" if it is plain manifests. Overlay is laid over that, and is written at At.
	Path    string
	Overlay map[string]any
	At      diag.Range
	// Build gives its objects, before any substitution. Unseen says that it has others too, which cannot be told offline.
	Build  func(files Files, overlay map[string]any) ([]map[string]any, error)
	Unseen bool
	// Substitutes says that the instance replaces variables anyway.
	Substitutes bool
	// Namespace is the instance's.
	Namespace string
	// IsSafe, if set, tells the texts that the reader knows to be no secrets.
	IsSafe func(text string) bool
	// SecretKeys holds the keys of ConfigMaps that the reader knows to be secret.
	SecretKeys map[string]bool
}

// Withheld is what an instance needs for a folder that was copied without its secret values.
type Withheld struct {
	// Overlay takes the place of the folder's, and Substitute adds to the instance's variables.
	Overlay    map[string]any
	Substitute Struct
	// Left holds the names of the Secrets that stay in the cluster, outside the tree.
	Left map[string]bool
	// Off says that the instance must be turned off.
	Off bool
}

// CopyFolder adds a folder's files, without their secret values. A Secret that has only such values stays in the cluster, under
// the name by which the objects know it. Any other value becomes a variable, which is read from <app>-imported-values.
func (t *Tree) CopyFolder(app *App, f Folder) Withheld {
	build := func(files Files, overlay map[string]any) []map[string]any {
		objects, err := f.Build(files, overlay)
		f.Unseen = f.Unseen || err != nil
		return objects
	}
	want := sync.OnceValue(func() []map[string]any { return build(f.Files, f.Overlay) })
	c := newCopying(f.Files, f.Source, f.IsSafe, want)
	c.kustomized, c.secretKeys = f.Path != "", f.SecretKeys
	var w Withheld
	if c.kustomized {
		w.Overlay = c.fields(f.Overlay, f.Path, f.At)
	}
	files := c.scrub()
	if len(c.secrets) == 0 {
		t.keep(files, nil)
		return w
	}
	got := build(files, w.Overlay)
	w.leave(want(), got)
	var built []string
	for _, body := range got {
		built = append(built, textOf(body))
	}
	all, name := strings.Join(built, ""), app.Key+"-imported-values"
	needed := slices.DeleteFunc(slices.Clone(c.secrets), func(found secret) bool {
		return !strings.Contains(all, found.variable) && (!f.Unseen || found.holder != "")
	})
	var undo []string
	for _, found := range needed {
		namespace := f.Namespace
		if i := slices.IndexFunc(built, func(text string) bool { return strings.Contains(text, found.variable) }); i >= 0 {
			if own := object.RefOf(got[i]).Namespace; own != "" && own == Label(own) {
				namespace = own
			}
		}
		reference := Struct{{Name: "namespace", Value: namespace}, {Name: "name", Value: name}, {Name: "key", Value: found.variable}}
		w.Substitute.Set(found.variable, Struct{{Name: "secretRef", Value: reference}})
		t.NoteReference(found.at, namespace, name, found.variable)
		undo = append(undo, "${"+found.variable+"}", found.text)
	}
	if len(needed) > 0 && !f.Substitutes {
		w.Overlay, undo = t.escape(files, w.Overlay), append(undo, "$$", "$")
	}
	t.keep(files, c.secrets)

	isBlind := f.Unseen
	stuck := t.compare(f.At, want(), build(files, w.Overlay), strings.NewReplacer(undo...), w.Left)
	// Offline, there is no telling what a chart makes of a variable, nor the name of a Secret that was not built.
	isBlind = isBlind && (c.hasCharts && len(needed) > 0 || c.hashes && len(want()) == 0) || f.Unseen && !isBlind
	for _, found := range c.secrets {
		if isBlind || strings.Contains(stuck, found.variable) {
			t.noteStuck(found)
			w.Off = true
		}
	}
	return w
}

var hashed = lazy.Regexp(`^(.+)-[245-9bcdfghkmt]{10}$`)

// leave finds the Secrets that are no longer built, and gives those that were generated the names that they have in the cluster.
func (w *Withheld) leave(want, got []map[string]any) {
	const format = `apiVersion: builtin
kind: PatchTransformer
metadata: {name: live-secret-%d}
target: {kind: Secret, namespace: %q, name: %q, annotationSelector: config.kubernetes.io/local-config}
patch: '[{"op": "replace", "path": "/metadata/name", "value": %q}]'
`
	w.Left = map[string]bool{}
	for _, body := range want {
		ref := object.RefOf(body)
		stem := hashed().ReplaceAllString(ref.Name, "$1")
		isBuilt := slices.ContainsFunc(got, func(body map[string]any) bool {
			other := object.RefOf(body)
			return other.Kind == ref.Kind && other.Namespace == ref.Namespace && hashed().ReplaceAllString(other.Name, "$1") == stem
		})
		if ref.GroupKind() != "Secret" || isBuilt {
			continue
		}
		if w.Left[ref.Name] = true; stem != ref.Name && w.Overlay != nil {
			transformers := data.List(w.Overlay, "transformers")
			rename := fmt.Sprintf(format, len(transformers), ref.Namespace, regexp.QuoteMeta(stem), ref.Name)
			w.Overlay["transformers"] = append(transformers, rename)
		}
	}
}

// dollars matches what a substitution would change.
var dollars = lazy.Regexp(ownVariable().String() + `|\$+\{|\$\$+`)

// escape keeps what the files and the overlay say, now that their variables are to be replaced.
func (t *Tree) escape(files Files, overlay map[string]any) map[string]any {
	double := func(text string) string {
		return dollars().ReplaceAllStringFunc(text, func(match string) string {
			if ownVariable().MatchString(match) {
				return match
			}
			return strings.ReplaceAll(match, "$", "$$")
		})
	}
	if t.escaped == nil {
		t.escaped = map[string]bool{}
	}
	for name, content := range files {
		if doubled := double(string(content)); doubled != string(content) && isText(content) {
			files[name], t.escaped[name] = []byte(doubled), true
		}
	}
	return Replace(overlay, func(v Scalar) any {
		if doubled := double(v.Text); doubled != v.Text {
			return doubled
		}
		return nil
	})
}

// compare reports the objects that are not what they were, once their variables are replaced. It returns the variables that stay.
func (t *Tree) compare(at diag.Range, want, got []map[string]any, undo *strings.Replacer, left map[string]bool) (stuck string) {
	const switchKey = "kustomize.toolkit.fluxcd.io/substitute"
	asText := func(body map[string]any, with *strings.Replacer) string {
		return textOf(Replace(body, func(v Scalar) any { return with.Replace(v.Text) }))
	}
	built, none := map[string]bool{}, strings.NewReplacer()
	for _, body := range got {
		with, metadata := undo, data.Map(body, "metadata")
		if data.String(metadata, "labels", switchKey) == "disabled" || data.String(metadata, "annotations", switchKey) == "disabled" {
			with = none
		}
		text := asText(body, with)
		built[text], stuck = true, stuck+strings.Join(ownVariable().FindAllString(text, -1), " ")
		for _, value := range data.Map(body, "data") {
			decoded, _ := base64.StdEncoding.DecodeString(data.String(value))
			stuck += strings.Join(ownVariable().FindAllString(string(decoded), -1), " ")
		}
	}
	for _, body := range want {
		if ref := object.RefOf(body); len(got) > 0 && !built[asText(body, none)] && (ref.GroupKind() != "Secret" || !left[ref.Name]) {
			t.Note(Finding{
				Effect: Differs, At: at, Subject: ref.Kind + " " + ref.Name,
				Message: "With a variable for a secret value, an object differs, as by the hash in the name of a generated ConfigMap.",
				Help:    "Pods that read it roll once. `podc plan --adopt` shows what changes.",
			})
		}
	}
	return stuck
}

func textOf(body map[string]any) string {
	text, _ := json.Marshal(body) // Plain data always encodes.
	return string(text)
}
