package flux

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/data"
)

// addKustomization adds the instance for the objects of a unit that are not Flux's own, if it has any.
func (r *reader) addKustomization(u *unit) {
	if u.build == nil {
		return
	}
	r.noteFields(u.object, "path", "sourceRef", "interval", "retryInterval", "timeout", "prune", "wait", "force", "dependsOn",
		"healthChecks", "healthCheckExprs", "targetNamespace", "namePrefix", "nameSuffix", "components", "ignoreMissingComponents",
		"patches", "images", "postBuild", "commonMetadata", "decryption", "deletionPolicy", "validation", "ignore")
	kept := slices.DeleteFunc(slices.Clone(u.objects), func(o *object) bool { return isOwn(o.body) })
	if len(kept) == 0 && len(u.build.remote) == 0 {
		return
	}
	for _, address := range u.build.remote {
		r.note(importer.Review, u.object, "path", address, "A remote base or file was not fetched, so any Flux objects in it were not seen.",
			"`podc mod get` pins it. A remote folder needs a kustomization file.")
	}
	files, folder, err := r.folderOf(u)
	if err != nil {
		r.note(importer.Differs, u.object, "path", err.Error(), "A Kustomization's files could not be copied.", "Mend them, and import again.")
		return
	}
	home := path.Join(u.artifact.place, u.folder)
	if u.parent != nil {
		home = u.folderInTree()
	}
	u.app = r.add("kustomize", u.object, home)
	substitute := r.substitutions(u)
	folder.Substitutes = substitute != nil
	withheld := r.tree.CopyFolder(u.app, folder)
	fields := importer.Struct{{Name: "namespace", Value: folder.Namespace}}
	u.copied, u.home = folder.Files, folder.Path
	isOff := r.lacksDecrypted(u.object)
	for _, o := range kept {
		// The compiler decrypts a Secret, and refuses what is encrypted in another of Kubernetes' own kinds.
		isOff = strings.Contains(o.GetGvk().Group, ".") && r.lacksDecrypted(o) || isOff
	}
	if withheld.Off || isOff {
		fields.Set("enabled", false)
	}
	fields.Set("path", files.inTree(u.folder))
	if len(withheld.Overlay) > 0 {
		fields.Set("kustomization", u.ordered(withheld.Overlay, nil, "spec"))
	}
	if substitute = append(substitute, withheld.Substitute...); substitute != nil {
		fields.Set("substitute", substitute)
	}
	annotations := map[string]any{}
	if r.prunes && u.Resource != nil && !isTrue(u.spec(), "prune") {
		annotations["podc.dev/retain"] = "true"
	}
	if isTrue(u.spec(), "force") {
		annotations["podc.dev/replace"] = "true"
	}
	setMetadata(&fields, u.object, annotations)
	setWaiting(&fields, data.String(u.spec(), "timeout"), u.waits())
	kept = slices.DeleteFunc(kept, func(o *object) bool { return o.id().kind == "Secret" && withheld.Left[o.GetName()] })
	patches := slices.Concat(healthPatches(u.object), r.driftPatches(u.object, "ignore"), r.translate(kept))
	if len(patches) > 0 {
		fields.Set("patches", patches)
	}
	u.app.Fields = r.resolved(u.object, fields)
}

// waits reports whether Flux waits for the health of any of a unit's objects.
func (u *unit) waits() bool {
	return isTrue(u.spec(), "wait") || len(data.List(u.spec(), "healthChecks")) > 0
}

// folderOf returns the files that a unit's build reads, without Flux's own objects.
func (r *reader) folderOf(u *unit) (*artifact, importer.Folder, error) {
	files := u.artifact.with(u.build.used)
	files.stripFolder(u.folder)
	overlay := data.CloneMap(u.overlay)
	for _, name := range []string{"components", "patches"} {
		left := slices.DeleteFunc(data.List(overlay, name), func(entry any) bool { return !files.stripEntry(u.folder, entry) })
		if overlay[name] = left; len(left) == 0 {
			delete(overlay, name)
		}
	}
	again, err := files.run(u.folder, overlay)
	if err != nil || !slices.Equal(texts(again.resources, nil), texts(u.build.resources, u.objects)) {
		// The other objects depend on Flux's, as through a replacement. So those stay in the files, and are dropped last.
		files, again, overlay = u.artifact.only(func(string) bool { return true }), u.build, data.CloneMap(u.overlay)
		files.place = path.Join("with-flux", files.place)
		overlay["transformers"] = deletions(u.objects)
		r.note(importer.Review, u.object, "path", "", "A folder's objects depend on Flux's own, so it was copied whole to with-flux/.",
			"A transformer drops Flux's objects from it.")
	}
	r.completeImages(u, overlay)
	folder := importer.Folder{
		Files: importer.Files{}, Source: r.sourceIn(u.artifact, files.place), Path: string(files.inTree(u.folder)), Overlay: overlay,
		At: u.at("spec", "patches"), Unseen: len(u.build.remote) > 0, IsSafe: wholeMark().MatchString, SecretKeys: r.secretNames,
		Namespace: cmp.Or(data.String(overlay, "namespace"), "default"),
	}
	folder.Build = func(files importer.Files, overlay map[string]any) ([]map[string]any, error) {
		return objectsOf(files, folder.Path, overlay)
	}
	return files, folder, files.readInto(folder.Files, slices.Collect(maps.Keys(again.used))...)
}

// completeImages gives an overlay's images what the kustomization file says of them, since in the tree they replace the file's.
func (r *reader) completeImages(u *unit, overlay map[string]any) {
	images := data.List(overlay, "images")
	for i, image := range images {
		for _, merged := range u.build.images {
			if data.String(merged, "name") == data.String(image, "name") && !reflect.DeepEqual(merged, image) {
				images[i] = merged
				r.note(importer.Review, u.object, "images", data.String(image, "name"),
					"An image is merged with the kustomization file's, as kustomize-controller 1.9 does. Flux 2.8 drops the file's.",
					"If `podc plan --adopt` shows another image, keep only the Kustomization's own fields in the instance.")
			}
		}
	}
}

// pinScans gives a kustomization file to each folder without one in which podc would find other files than Flux does:
// podc passes over names that start with a dot, and the tree may have files there that Flux ignores, for another app.
func (r *reader) pinScans() {
	units := slices.DeleteFunc(slices.Clone(r.units), func(u *unit) bool { return u.app == nil })
	// A new file changes what is found from the folders above it.
	slices.SortStableFunc(units, func(a, b *unit) int { return len(b.home) - len(a.home) })
	all := inMemory(r.tree.Files)
	for _, u := range units {
		if all.kustomizationFile(u.home) != "" {
			continue
		}
		entries, text, isHidden := inMemory(u.copied).scan(u.home), "resources:\n", false
		for _, entry := range entries {
			entry = "./" + strings.TrimPrefix(entry, u.home+"/")
			text, isHidden = text+fmt.Sprintf("  - %q\n", entry), isHidden || strings.Contains(entry, "/.")
		}
		if isHidden || !slices.Equal(entries, all.scan(u.home)) {
			all.add(string(r.tree.AddFile(path.Join(u.home, "kustomization.yaml"), []byte(text))))
		}
	}
}

// sourceIn tells where the files of an artifact come from, once it has a place in the tree.
func (r *reader) sourceIn(original *artifact, place string) importer.Source {
	return func(name string) (string, []byte) {
		name = strings.TrimPrefix(name, place+"/")
		var content []byte
		if original.repository != nil {
			// A file that cannot be read was made here.
			content, _ = original.repository.ReadFile(original.origins[name])
		}
		return filepath.Join(r.shown, original.origins[name]), content
	}
}

// texts returns built objects as sorted text. If they come with their objects, Flux's own are left out.
func texts(resources []built, objects []*object) (all []string) {
	for i, b := range resources {
		if objects == nil || !isOwn(objects[i].body) {
			all = append(all, b.MustYaml())
		}
	}
	slices.Sort(all)
	return all
}

// deletions returns transformers that drop Flux's own objects. Unlike patches, they run after replacements.
func deletions(objects []*object) (transformers []any) {
	const format = `apiVersion: builtin
kind: PatchTransformer
metadata: {name: drop-%d}
target: {group: %q, kind: %q, name: %q}
patch: "{$patch: delete, kind: any, metadata: {name: any}}"
`
	for i, o := range objects {
		if isOwn(o.body) {
			transformers = append(transformers, fmt.Sprintf(format, i, o.GetGvk().Group, o.GetKind(), regexp.QuoteMeta(o.GetName())))
		}
	}
	return transformers
}
