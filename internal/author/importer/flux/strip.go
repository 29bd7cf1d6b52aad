package flux

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
)

// ownGroup matches Flux's API groups, and ownKind those of its kinds that no well-known group shares.
var (
	ownGroup = lazy.Regexp(`^(\w+\.(toolkit|extensions)\.fluxcd\.io|fluxcd\.controlplane\.io)(/|$)`)
	ownKind  = lazy.Regexp(`^(Kustomization|Helm(Release|Repository|Chart)|(Git|OCI|Image)Repository)$`)
)

// isOwn reports whether an object is of one of Flux's kinds, or a part of its installation.
func isOwn(body any) bool {
	return ownGroup().MatchString(data.String(body, "apiVersion")) ||
		data.String(body, "metadata", "labels", "app.kubernetes.io/part-of") == "flux" &&
			data.String(body, "metadata", "labels", "app.kubernetes.io/instance") != ""
}

// strip takes Flux's own objects, and the patches for them, out of a file or folder. Other text stays as it is. It reports
// whether anything is left.
func (a *artifact) strip(name string) (left bool) {
	if a.has(name) {
		return a.stripFile(name)
	}
	if file := a.kustomizationFile(name); file != "" {
		return a.stripKustomization(file)
	}
	return true
}

// stripFolder strips the folder of a Flux Kustomization, which stays a folder even if nothing is left.
func (a *artifact) stripFolder(folder string) {
	if a.kustomizationFile(folder) != "" {
		a.strip(folder)
		return
	}
	for _, entry := range a.scan(folder) {
		if !a.strip(entry) {
			for _, name := range append(a.below(entry), entry) {
				delete(a.origins, name)
				a.sorted = nil
			}
		}
	}
	if len(a.below(folder)) == 0 {
		file := path.Join(folder, "kustomization.yaml")
		a.origins[file], a.edits[file], a.sorted = file, []byte("resources: []\n"), nil
	}
}

var separator = lazy.Regexp(`(?m)^---([ \t].*)?\r?$`)

func (a *artifact) stripFile(name string) (left bool) {
	content, err := a.read(name)
	if err != nil {
		return true
	}
	a.edits[name], left = withoutOwn(content)
	return left
}

func withoutOwn(content []byte) (kept []byte, left bool) {
	start := 0
	for _, end := range append(separator().FindAllIndex(content, -1), []int{len(content)}) {
		document := content[start:end[0]]
		start = end[0]
		var body any
		err := yaml.Unmarshal(document, &body)
		if !isOwn(body) {
			kept = append(kept, document...)
			left = left || body != nil || err != nil
		}
	}
	return kept, left
}

func (a *artifact) stripKustomization(file string) (left bool) {
	var document yaml.Node
	content, err := a.read(file)
	if err != nil || yaml.Unmarshal(content, &document) != nil || len(document.Content) == 0 {
		return true
	}
	fields, changed := document.Content[0], false
	for _, name := range []string{"resources", "bases", "components", "patches", "patchesStrategicMerge", "patchesJson6902"} {
		key, list := importer.Member(fields, name)
		if list == nil || len(list.Content) == 0 {
			continue
		}
		before := len(list.Content)
		list.Content = slices.DeleteFunc(list.Content, func(item *yaml.Node) bool {
			var entry any
			return item.Decode(&entry) == nil && !a.stripEntry(path.Dir(file), entry)
		})
		changed = changed || len(list.Content) < before
		if len(list.Content) == 0 && name != "resources" {
			fields.Content = slices.DeleteFunc(fields.Content, func(n *yaml.Node) bool { return n == key || n == list })
		}
	}
	if changed {
		var text bytes.Buffer
		encoder := yaml.NewEncoder(&text)
		encoder.SetIndent(2)
		if encoder.Encode(&document) == nil {
			a.edits[file] = text.Bytes()
		}
	}
	_, kind := importer.Member(fields, "kind")
	makers := []string{"resources", "bases", "components", "configMapGenerator", "secretGenerator", "generators"}
	for i := 0; i+1 < len(fields.Content); i += 2 {
		name, value := fields.Content[i].Value, fields.Content[i+1]
		// A component also changes the objects of the folder that uses it.
		matters := slices.Contains(makers, name) || kind != nil && kind.Value == "Component" && name != "kind" && name != "apiVersion"
		left = left || matters && (value.Value != "" || len(value.Content) > 0)
	}
	return left
}

// stripEntry strips what an item of a kustomization's list names or holds: a resource, a component or a patch.
func (a *artifact) stripEntry(folder string, entry any) (left bool) {
	text, isText := entry.(string)
	target := data.Map(entry, "target")
	switch {
	case target != nil:
		group := data.String(target, "group")
		return !ownGroup().MatchString(group) && (group != "" || !ownKind().MatchString(data.String(target, "kind")))
	case !isText:
		text = data.String(entry, "path") + data.String(entry, "patch")
	}
	if strings.Contains(text, "apiVersion") {
		_, left = withoutOwn([]byte(text))
		return left
	}
	return a.strip(inside(path.Join(folder, text)))
}
