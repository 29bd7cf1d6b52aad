package flux

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/load/kustomize"
)

// A build is one run of Kustomize as Flux runs it, but offline. It is also the file system of that run, and so learns
// which files the folder is made of.
type build struct {
	filesys.FileSystem
	artifact *artifact
	// top is the path of the kustomization file at which the run starts, and start its text.
	top   string
	start []byte
	// images are those of that text.
	images []any
	// unpatched leaves out the patches, which may be for objects of remote bases.
	unpatched bool

	used      map[string]bool
	remote    []string
	resources []built
}

// built is an object before substitution, with the file that it came from.
type built struct {
	*resource.Resource
	file string
}

// run builds a folder, with more fields laid over its kustomization file.
func (a *artifact) run(folder string, overlay map[string]any) (*build, error) {
	b := &build{FileSystem: filesys.MakeFsInMemory(), artifact: a, used: map[string]bool{}}
	if !a.isFolder(folder) {
		return b, fmt.Errorf("there is no folder %s", folder)
	}
	if err := b.prepare(folder, overlay); err != nil {
		return b, err
	}
	err := b.kustomize(folder)
	if err != nil && len(b.remote) > 0 {
		b.unpatched = true
		err = b.kustomize(folder)
	}
	return b, err
}

// objectsOf builds a folder of files that are in memory.
func objectsOf(files map[string][]byte, folder string, overlay map[string]any) (objects []map[string]any, err error) {
	b, err := inMemory(files).run(folder, overlay)
	if err != nil {
		return nil, err
	}
	for _, made := range b.resources {
		body, err := decode([]byte(made.MustYaml()))
		if err != nil {
			return nil, err
		}
		objects = append(objects, body)
	}
	return objects, nil
}

func (b *build) kustomize(folder string) error {
	result, err := kustomize.Run(b, path.Join("/", folder))
	if err != nil {
		return kustomize.Plain(err)
	}
	for _, made := range result.Resources() {
		origin, err := made.GetOrigin()
		if err = errors.Join(err, made.SetOrigin(nil)); err != nil {
			return err
		}
		file := b.top
		if origin != nil {
			file = path.Join(folder, origin.Path+origin.ConfiguredIn)
		}
		b.resources = append(b.resources, built{made, file})
	}
	return nil
}

// kustomizationFile returns the path of a folder's kustomization file, or "".
func (a *artifact) kustomizationFile(folder string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if a.has(path.Join(folder, name)) {
			return path.Join(folder, name)
		}
	}
	return ""
}

// scan lists what Flux takes from a folder with no kustomization file: YAML files, and folders that have one.
func (a *artifact) scan(folder string) (entries []string) {
	for _, name := range a.below(folder) {
		entry := name
		for parent := path.Dir(name); parent != folder; parent = path.Dir(parent) {
			if a.kustomizationFile(parent) != "" {
				entry = parent
			}
		}
		if entry != name || path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" {
			entries = append(entries, entry)
		}
	}
	return slices.Compact(entries)
}

func (b *build) prepare(folder string, overlay map[string]any) (err error) {
	fields := map[string]any{}
	if b.top = b.artifact.kustomizationFile(folder); b.top == "" {
		b.top = path.Join(folder, konfig.DefaultKustomizationFileName())
		resources := []any{}
		for _, entry := range b.artifact.scan(folder) {
			resources = append(resources, "./"+strings.TrimPrefix(entry, folder+"/"))
		}
		fields["resources"] = resources
	} else {
		content, err := b.artifact.read(b.top)
		if err != nil {
			return err
		}
		if err := yaml.Unmarshal(content, &fields); err != nil {
			return fmt.Errorf("%s: %w", b.top, err)
		}
		b.used[b.top] = true
	}
	all := map[string]any{}
	maps.Copy(all, fields)
	for name, value := range overlay {
		items, isList := value.([]any)
		switch {
		case name == "images":
			value = mergeImages(data.List(all, name), items)
		case isList:
			value = append(data.List(all, name), items...)
		}
		all[name] = value
	}
	all["buildMetadata"] = []string{types.OriginAnnotations}
	b.images = data.List(all, "images")
	b.start, err = yaml.Marshal(all)
	return err
}

func mergeImages(images, later []any) []any {
	for _, image := range later {
		i := slices.IndexFunc(images, func(other any) bool { return data.String(other, "name") == data.String(image, "name") })
		if i < 0 {
			images = append(images, image)
			continue
		}
		merged := map[string]any{}
		maps.Copy(merged, data.Map(images[i]))
		if data.String(image, "newTag")+data.String(image, "digest") != "" {
			delete(merged, "newTag")
			delete(merged, "digest")
		}
		maps.Copy(merged, data.Map(image))
		images[i] = merged
	}
	return images
}

func (b *build) IsDir(name string) bool { return b.artifact.isFolder(inside(name)) }

func (b *build) Exists(name string) bool {
	return b.IsDir(name) || b.artifact.has(inside(name)) || inside(name) == b.top
}

func (b *build) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	name = path.Join("/", name)
	switch {
	case b.IsDir(name):
		return filesys.ConfirmedDir(name), "", nil
	case b.Exists(name):
		return filesys.ConfirmedDir(path.Dir(name)), path.Base(name), nil
	}
	return "", "", fmt.Errorf("%s: %w", inside(name), fs.ErrNotExist)
}

func (b *build) ReadFile(name string) ([]byte, error) {
	if name = inside(name); name == b.top {
		return b.offline(name, b.start)
	}
	content, err := b.artifact.read(name)
	if err != nil {
		return nil, err
	}
	b.used[name] = true
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) {
		return b.offline(name, content)
	}
	if isPluginConfig().Match(content) && fileAddress().Match(content) {
		return nil, fmt.Errorf("%s configures a plugin with a remote file", name)
	}
	return content, nil
}

var (
	// address matches what Kustomize would fetch in place of a file or folder.
	address        = lazy.Regexp(`(?i)^([^=/\s]+=)?(git::|[a-z][a-z+]*://|[\w-]+@|github\.com[/:])`)
	isPluginConfig = lazy.Regexp(`apiVersion"?:\s*["']?builtin`)
	fileAddress    = lazy.Regexp(`(?i)https?://`)
)

// offline returns a kustomization file without the entries that Kustomize would fetch, and notes those.
func (b *build) offline(name string, content []byte) ([]byte, error) {
	var k types.Kustomization
	if err := k.Unmarshal(content); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	k.FixKustomization()
	isRemote := func(entry string) bool {
		remote := address().MatchString(entry) || isPluginConfig().MatchString(entry) && fileAddress().MatchString(entry)
		if remote && !slices.Contains(b.remote, entry) {
			b.remote = append(b.remote, entry)
		}
		// Even a file that this run does without belongs to the folder.
		if file := inside(path.Join(path.Dir(name), entry)); b.artifact.has(file) {
			b.used[file] = true
		}
		return remote
	}
	lists := []*[]string{&k.Resources, &k.Components, &k.Crds, &k.Configurations, &k.Generators, &k.Transformers, &k.Validators}
	for i := range k.ConfigMapGenerator {
		lists = append(lists, &k.ConfigMapGenerator[i].FileSources, &k.ConfigMapGenerator[i].EnvSources)
	}
	for i := range k.SecretGenerator {
		lists = append(lists, &k.SecretGenerator[i].FileSources, &k.SecretGenerator[i].EnvSources)
	}
	for _, list := range lists {
		*list = slices.DeleteFunc(*list, isRemote)
	}
	if isRemote(k.OpenAPI["path"]) {
		k.OpenAPI = nil
	}
	dropped := func(entry string) bool { return isRemote(entry) || b.unpatched }
	k.Patches = slices.DeleteFunc(k.Patches, func(p types.Patch) bool { return dropped(p.Path) && (p.Target == nil || isRemote(p.Path)) })
	//nolint:staticcheck // Repositories still use the deprecated field.
	k.PatchesJson6902 = slices.DeleteFunc(k.PatchesJson6902, func(p types.Patch) bool { return dropped(p.Path) })
	//nolint:staticcheck // And this one.
	k.PatchesStrategicMerge = slices.DeleteFunc(k.PatchesStrategicMerge, func(p types.PatchStrategicMerge) bool { return dropped(string(p)) })
	k.Replacements = slices.DeleteFunc(k.Replacements, func(r types.ReplacementField) bool { return dropped(r.Path) })
	// Kustomize refuses a file with nothing left in it, and only the top one's setting counts.
	k.BuildMetadata = []string{types.OriginAnnotations}
	return yaml.Marshal(k)
}
