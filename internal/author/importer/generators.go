package importer

// What a kustomization says of the secrets in it, and in the files that it names.

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"

	"podc.dev/podc/internal/kube/manifest"
)

// A use is what a kustomization does with a file.
type use struct {
	position
	// isKey says that a generator makes one key of the file, and isEnv one of each line.
	isKey, isEnv bool
}

func isKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name))
}

// leave marks a Secret, by its metadata or its generator's options, as one whose name Kustomize follows, but which it does not print.
func leave(metadata *yaml.Node) {
	put(ensure(metadata, "annotations"), "config.kubernetes.io/local-config", &yaml.Node{
		Kind: yaml.ScalarNode, Value: "true", Style: yaml.DoubleQuotedStyle,
	})
}

// kustomization scrubs the generators and patches of a kustomization, or of the configuration of a built-in plugin.
func (s *scrubber) kustomization(node *yaml.Node) {
	secrets, settings := items(node, "secretGenerator"), items(node, "configMapGenerator")
	patches := slices.Concat(items(node, "patches"), items(node, "patchesJson6902"), items(node, "patchesStrategicMerge"))
	switch kind := field(node, "kind"); {
	case kind == "SecretGenerator":
		secrets = append(secrets, node)
	case kind == "ConfigMapGenerator":
		settings = append(settings, node)
	case strings.HasPrefix(kind, "Patch"):
		patches = append(items(node, "paths"), node)
	}
	for _, generator := range secrets {
		named := generator
		if metadata := child(generator, "metadata"); metadata != nil {
			named = metadata
		}
		if s.generator(generator, position{all: true, holder: "Secret " + nameOf(named)}) {
			options := ensure(generator, "options")
			s.hashes = s.hashes || field(options, "disableNameSuffixHash")+field(child(node, "generatorOptions"), "disableNameSuffixHash") == ""
			leave(options)
			put(options, "disableNameSuffixHash", &yaml.Node{Kind: yaml.ScalarNode, Value: "true"})
			s.edits++
		}
	}
	for _, generator := range settings {
		s.generator(generator, position{free: true})
	}
	for _, patch := range patches {
		at := position{patch: true, kind: field(child(patch, "target"), "kind")}
		for _, entry := range []*yaml.Node{patch, child(patch, "path"), child(patch, "patch"), child(patch, "patches"), child(patch, "jsonOp")} {
			if entry != nil && entry.Kind == yaml.ScalarNode && !s.note(entry.Value, use{position: at}) {
				s.inline(entry, at)
			}
		}
	}
	for _, entry := range slices.Concat(items(node, "generators"), items(node, "transformers")) {
		s.inline(entry, position{})
	}
	s.hasCharts = s.hasCharts || len(items(node, "helmCharts")) > 0
}

// generator reports whether a generator has an input that is not encrypted.
func (s *scrubber) generator(node *yaml.Node, at position) (isPlain bool) {
	for _, literal := range items(node, "literals") {
		set(literal, s.setting(literal.Value, literal.Line, at))
		isPlain = isPlain || ownVariable().MatchString(literal.Value)
	}
	s.followed[child(node, "literals")] = true
	read := func(entry string, as use) {
		content := s.files[s.find(entry)]
		if len(content) > 0 && !bytes.Contains(content, []byte(manifest.CiphertextPrefix)) {
			isPlain = s.note(entry, as) || isPlain
		}
	}
	for _, entry := range items(node, "files") {
		key, name, named := strings.Cut(entry.Value, "=")
		if !named {
			key, name = path.Base(key), key
		}
		read(name, use{position: at.below(key), isKey: true})
	}
	s.followed[child(node, "files")] = true
	for _, entry := range items(node, "envs") {
		read(entry.Value, use{position: at, isEnv: true})
	}
	read(field(node, "env"), use{position: at, isEnv: true})
	return isPlain
}

// inline scrubs a scalar that holds YAML.
func (s *scrubber) inline(entry *yaml.Node, at position) {
	outer := s.line
	s.line += entry.Line - 1 + blockOffset(entry)
	set(entry, s.documents(entry.Value, at))
	s.line, s.followed[entry] = outer, true
}

// find returns the file that an entry names, or "". A plugin's entries start at the kustomization that has the plugin, which may lie above.
func (s *scrubber) find(entry string) string {
	for folder := path.Dir(s.file); ; folder = path.Dir(folder) {
		if name := path.Join(folder, entry); s.files[name] != nil {
			return name
		}
		if folder == "." || isKustomization(s.file) {
			return ""
		}
	}
}

// note records a use of a file, and reports whether there is such a file.
func (s *scrubber) note(entry string, as use) bool {
	name := s.find(entry)
	if name != "" && !s.uses[name].all {
		s.uses[name] = as
	}
	return name != ""
}
