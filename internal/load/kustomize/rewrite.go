package kustomize

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/kube/manifest"
	"podc.dev/podc/internal/model/ir"
)

// kustomization is one kustomization file, while it is being rewritten.
type kustomization struct {
	types.Kustomization
	*build
	dir string
	// locate finds a field in the file, or in the tree if that has added it.
	locate func(path ...string) diag.Range
}

// rewrite returns a kustomization file that names only local files which may be read.
func (s *build) rewrite(f *file) []byte {
	k := &kustomization{build: s, dir: filepath.Dir(f.path), locate: f.locate}
	written, problems := manifest.ReadData(f.name, f.content)
	if problems.HasErrors() {
		s.problems = append(s.problems, problems...)
		return nil
	}
	if err := k.Unmarshal(f.content); err != nil {
		s.refuse(err, f.locate)
		return nil
	}
	if k.dir == s.root && len(s.request.Kustomization) > 0 {
		k.layOver(written)
	} else if len(written) == 0 {
		s.fail(diag.InvalidObject, f.locate(), "this kustomization is empty").Help = "if it is meant to hold no object, write resources: []"
	}
	//nolint:staticcheck // Repositories still use the deprecated field.
	if k.CommonLabels != nil {
		// This means the same, and spares a warning that the library would print by itself.
		k.Labels, k.CommonLabels = append(k.Labels, types.Label{Pairs: k.CommonLabels, IncludeSelectors: true}), nil
	}
	k.localize()
	k.FixKustomization()
	k.inflateCharts()
	for _, entry := range k.Resources {
		s.resources[k.realPath(k.dir, entry)] = true
	}
	// The library refuses a kustomization that says nothing, as one does whose charts gave no object.
	k.MetaData = cmp.Or(k.MetaData, &types.ObjectMeta{})
	return asJSON(k.Kustomization)
}

var unknownField = lazy.Regexp(`unknown field "([^"]+)"`)

// refuse reports a kustomization that has the wrong form.
func (s *build) refuse(err error, locate func(...string) diag.Range) {
	if match := unknownField().FindStringSubmatch(err.Error()); match != nil {
		s.fail(diag.UnknownField, locate(match[1]), "this kustomization has the unknown field %s", match[1])
	} else {
		s.fail(diag.Conflict, locate(), "%s", strings.Replace(err.Error(), "json: ", "", 1))
	}
}

// layOver adds the request's fields as Flux adds those of its Kustomization: a list
// goes on from the file's, an image replaces the one of its name, and any other value wins.
func (k *kustomization) layOver(written []manifest.Object) {
	own, added := map[string]any{}, k.request.Kustomization
	if len(written) > 0 {
		own = written[0].Body
	}
	merged := maps.Clone(own)
	merged["images"] = slices.DeleteFunc(slices.Clone(data.List(own, "images")), func(image any) bool {
		return slices.ContainsFunc(data.List(added, "images"), func(other any) bool {
			return data.String(other, "name") == data.String(image, "name")
		})
	})
	for field, value := range added {
		switch value := value.(type) {
		case []any:
			merged[field] = slices.Concat(data.List(merged, field), value)
		case map[string]any:
			fields := data.CloneMap(data.Map(own, field))
			maps.Copy(fields, value)
			merged[field] = fields
		default:
			merged[field] = value
		}
	}
	inFile := k.locate
	k.locate = func(path ...string) diag.Range {
		if len(path) == 0 || added[path[0]] == nil {
			return inFile(path...)
		}
		if len(path) == 1 {
			return k.request.Locate(path...)
		}
		i, _ := strconv.Atoi(path[1])
		if i -= len(data.List(own, path[0])); i >= 0 {
			return k.request.Locate(slices.Concat([]string{path[0], strconv.Itoa(i)}, path[2:])...)
		}
		return inFile(path...)
	}
	k.Kustomization = types.Kustomization{}
	if err := k.Unmarshal(asJSON(merged)); err != nil {
		k.refuse(err, k.request.Locate)
	}
}

// localize visits every field that names a file or a folder.
func (k *kustomization) localize() {
	at := func(field string, i int, rest ...string) []string {
		return append([]string{field, strconv.Itoa(i)}, rest...)
	}
	bases := []struct {
		field string
		list  []string
	}{
		{"resources", k.Resources}, {"bases", k.Bases}, {"components", k.Components}, //nolint:staticcheck // Repositories still have bases.
		{"generators", k.Generators}, {"transformers", k.Transformers}, {"validators", k.Validators},
	}
	for _, named := range bases {
		for i, entry := range named.list {
			if isInline(entry) {
				inline := &file{content: []byte(entry), standsFor: k.locate(at(named.field, i)...)}
				k.checkPlugins(inline.documents(), k.dir)
			} else {
				named.list[i] = k.base(entry, at(named.field, i))
			}
		}
	}
	files := func(list []string, field ...string) {
		for i, entry := range list {
			list[i] = k.input(entry, append(slices.Clip(field), strconv.Itoa(i)))
		}
	}
	files(k.Crds, "crds")
	files(k.Configurations, "configurations")
	if path := k.OpenAPI["path"]; path != "" {
		k.OpenAPI["path"] = k.input(path, []string{"openapi", "path"})
	}
	for i, patch := range k.Patches {
		k.Patches[i].Path = k.input(patch.Path, at("patches", i, "path"))
	}
	jsonPatches, mergePatches := k.PatchesJson6902, k.PatchesStrategicMerge //nolint:staticcheck // And these.
	for i, patch := range jsonPatches {
		jsonPatches[i].Path = k.input(patch.Path, at("patchesJson6902", i, "path"))
	}
	for i, patch := range mergePatches {
		if !isInline(string(patch)) {
			mergePatches[i] = types.PatchStrategicMerge(k.input(string(patch), at("patchesStrategicMerge", i)))
		}
	}
	for i, replacement := range k.Replacements {
		k.Replacements[i].Path = k.input(replacement.Path, at("replacements", i, "path"))
	}
	generator := func(sources *types.KvPairSources, field []string) {
		files(sources.EnvSources, append(slices.Clip(field), "envs")...)
		sources.EnvSource = k.input(sources.EnvSource, append(slices.Clip(field), "env"))
		for i, entry := range sources.FileSources {
			key, path, named := strings.Cut(entry, "=")
			if !named {
				key, path = filepath.Base(entry), entry
			}
			sources.FileSources[i] = key + "=" + k.input(path, append(slices.Clip(field), "files", strconv.Itoa(i)))
		}
	}
	for i := range k.ConfigMapGenerator {
		generator(&k.ConfigMapGenerator[i].KvPairSources, at("configMapGenerator", i))
		k.noteGenerator("ConfigMap", &k.ConfigMapGenerator[i].GeneratorArgs, at("configMapGenerator", i))
	}
	for i, secret := range k.SecretGenerator {
		generator(&k.SecretGenerator[i].KvPairSources, at("secretGenerator", i))
		k.noteGenerator("Secret", &k.SecretGenerator[i].GeneratorArgs, at("secretGenerator", i))
		for _, literal := range secret.LiteralSources {
			k.literals = append(k.literals, literal[strings.Index(literal, "=")+1:])
		}
	}
}

// isInline tells YAML that stands in a list of files from a path.
func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{")
}

// base localizes an entry that may be a folder, or a remote one.
func (k *kustomization) base(entry string, field []string) string {
	if repository, ok := parseRepository(entry); ok && !k.exists(entry) {
		entry = k.fetchBase(repository, k.locate(field...))
	} else {
		entry = k.file(entry, field)
	}
	if dir, err := k.resolve(k.abs(entry)); err == nil && entry != "" && isDir(dir) {
		k.namespaces[dir] = k.namespace()
		if kustomizationIn(dir) == "" {
			k.fail(diag.UnknownReference, k.locate(field...), "%s has no kustomization file", k.name(dir)).
				Help = "add one, or name the folder's files; only the first folder of a build may lack it"
		}
	}
	return entry
}

// namespace is what its charts get: its own, or else that of the nearest overlay which sets one.
func (k *kustomization) namespace() string { return cmp.Or(k.Namespace, k.namespaces[k.dir]) }

// input localizes an entry that is no resource, and so must be read as it is.
func (k *kustomization) input(entry string, field []string) string {
	if entry = k.file(entry, field); entry != "" {
		k.inputs[k.realPath(k.dir, entry)] = true
	}
	return entry
}

// realPath returns the path at which the library reads an entry.
func (s *build) realPath(dir, entry string) string {
	path := join(dir, entry)
	if resolved, err := s.resolve(path); err == nil {
		return resolved
	}
	return path
}

// file localizes an entry, and reports one that cannot be read.
func (k *kustomization) file(entry string, field []string) string {
	switch {
	case entry == "":
		return ""
	case isURL(entry):
		return k.fetchFile(entry, k.locate(field...))
	}
	if err := k.check(k.dir, entry); errors.Is(err, fs.ErrNotExist) {
		k.fail(diag.UnknownReference, k.locate(field...), "%s does not exist", entry).
			Help = "a relative path starts from the folder of the kustomization"
	} else if err != nil {
		k.fail(diag.UnknownReference, k.locate(field...), "cannot read %s: %v", entry, cause(err))
	}
	if _, ok := parseRepository(entry); ok {
		// The library would clone it.
		return "./" + entry
	}
	return entry
}

// check says why a kustomization in a folder may not read a path.
func (s *build) check(dir, entry string) error {
	path := join(dir, entry)
	if source := s.sourceOf(dir); source != "" && !layout.Within(source, path) {
		return errLeavesBase
	}
	_, err := s.resolve(path)
	return err
}

func (k *kustomization) abs(entry string) string { return join(k.dir, entry) }

func (k *kustomization) exists(entry string) bool { return k.check(k.dir, entry) == nil }

func join(dir, entry string) string {
	if filepath.IsAbs(entry) {
		return filepath.Clean(entry)
	}
	return filepath.Join(dir, entry)
}

// checkPlugins refuses the configuration of a built-in plugin that would download a file, or read one outside its remote base.
func (s *build) checkPlugins(documents []manifest.Object, dir string) {
	for _, document := range documents {
		if document.Body["apiVersion"] != konfig.BuiltinPluginApiVersion {
			continue
		}
		s.noteUntagged(document)
		ir.Walk(document.Body, func(path []string, leaf any) bool {
			entry, _ := leaf.(string)
			field := strings.ToLower(path[0])
			if field == "replacements" {
				field = strings.ToLower(path[len(path)-1])
			}
			if !slices.Contains([]string{"path", "paths", "files", "envs", "env", "targetfilepath"}, field) || isInline(entry) {
				return true
			}
			if _, named, ok := strings.Cut(entry, "="); ok && field == "files" {
				entry = named
			}
			s.pluginInputs[filepath.Base(entry)] = true
			if isURL(entry) {
				s.fail(diag.Unsupported, document.Locate(path...), "the configuration of a plugin cannot name a remote file").
					Help = "name it in the kustomization, where podc pins it, or commit a copy"
			} else if err := s.check(dir, entry); errors.Is(err, errLeavesBase) {
				s.fail(diag.UnknownReference, document.Locate(path...), "cannot read %s: %v", entry, err)
			}
			return true
		})
	}
}

// asJSON is for values that always encode.
func asJSON[T any](value T) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return text.Bytes()
}
