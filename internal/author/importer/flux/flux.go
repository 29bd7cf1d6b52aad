// Package flux reads the cluster folder of a Flux repository into an importer.Tree.
//
// It builds each Kustomization as Flux would, to find the others and the HelmReleases. A Kustomization then becomes an
// instance of kustomize over a copy of its files without Flux's own objects, and a HelmRelease an instance of helm.
//
// Invariants:
//   - It reads nothing outside the repository, reaches no network, and decrypts nothing.
//   - A copied folder builds the same objects as the original, Flux's own apart. That is checked for each.
package flux

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/base/prose"
	"podc.dev/podc/schema"
)

// A unit is a Flux Kustomization, or a ResourceSet.
type unit struct {
	*object
	parent   *unit
	children []*unit

	artifact  *artifact
	folder    string
	overlay   map[string]any
	build     *build
	variables *variables
	objects   []*object
	app       *importer.App
	// copied holds the files that its app reads, and home is its folder among them.
	copied importer.Files
	home   string
}

type reader struct {
	tree       *importer.Tree
	repository *artifact
	// shown is the repository's folder as the user would write it.
	shown string
	// home is the source that stands for this repository, if the repository says which.
	home *object

	units   []*unit
	named   map[id]*unit
	objects map[id]*object
	// releases holds the HelmReleases in the order found, and apps the instances of those that have one.
	releases []*object
	apps     map[*object]*importer.App
	marks    marks
	prunes   bool
	schemas  *schema.Catalog
	// uses holds where objects have the variables that the repository spells out, and secretNames those that this has shown to be secret.
	uses        map[string]uses
	secretNames map[string]bool
}

// Read reads a cluster's folder. The paths in it start at the top of its git repository or, without one, at the working folder.
func Read(dir string) (*importer.Tree, error) {
	top, folder, err := locate(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	repository, err := checkout(root)
	if err != nil {
		return nil, err
	}
	back, err := filepath.Rel(filepath.Join(top, folder), top)
	if err != nil {
		return nil, err
	}
	discover := func(secretNames map[string]bool) (*reader, error) {
		tree := &importer.Tree{Name: importer.Label(filepath.Base(filepath.Join(top, folder)))}
		r := &reader{
			tree: tree, repository: repository, shown: filepath.Join(dir, back), marks: marks{tree: tree}, schemas: schema.New(),
			objects: map[id]*object{}, apps: map[*object]*importer.App{}, uses: map[string]uses{}, secretNames: secretNames,
		}
		return r, r.discover(folder)
	}
	r, err := discover(nil)
	// That a variable is secret may show only in an object that comes after others have read it.
	if names := r.usedAsSecrets(); err == nil && len(names) > 0 {
		r, err = discover(names)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if len(r.units) == 1 && len(r.releases) == 0 && r.units[0].Resource == nil {
		return nil, fmt.Errorf("%s has no Flux Kustomization or HelmRelease: name the folder that Flux syncs, such as clusters/production", dir)
	}
	r.prunes = slices.ContainsFunc(r.units, func(u *unit) bool { return isTrue(u.spec(), "prune") })
	if r.prunes {
		r.tree.Cluster.Set("prune", importer.Struct{{Name: "mode", Value: "on"}})
	}
	for _, u := range r.units {
		r.addKustomization(u)
	}
	for _, release := range r.releases {
		r.addRelease(release)
	}
	r.pinScans()
	r.order()
	r.noteOwn()
	r.nextSteps()
	return r.tree, nil
}

func locate(dir string) (top, folder string, err error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", "", err
	}
	if info, err := os.Stat(absolute); err != nil || !info.IsDir() {
		return "", "", fmt.Errorf("%s is not a folder: name the one that Flux syncs, such as clusters/production", dir)
	}
	top, found := layout.Repository(absolute)
	if !found {
		if top, err = os.Getwd(); err != nil {
			return "", "", err
		}
	}
	if folder, err = filepath.Rel(top, absolute); err != nil || !filepath.IsLocal(folder) {
		return "", "", fmt.Errorf("%s is in no git repository: run this in the folder at which its Kustomizations' paths start", dir)
	}
	return top, filepath.ToSlash(folder), nil
}

// discover builds the cluster's folder, and every Kustomization that it leads to.
func (r *reader) discover(folder string) error {
	first := &unit{object: &object{shown: filepath.Join(r.shown, folder), body: map[string]any{
		"kind":     "Kustomization",
		"metadata": map[string]any{"namespace": "flux-system", "name": "flux-system"},
		"spec":     map[string]any{"path": folder},
	}}}
	first.artifact = r.repository
	if err := r.expand(first); err != nil {
		return err
	}
	if own := first.syncer(); own != nil {
		source := own.refers(own.spec()["sourceRef"], "")
		files := r.repository
		for _, o := range first.objects {
			if o.id() == source {
				files = files.ignoring(data.String(o.spec(), "ignore"))
			}
		}
		// It may read variables that are in the folder.
		r.register(first)
		first = &unit{object: own, artifact: files}
		own.owner = first
		err := r.expand(first)
		if r.objects, r.releases = map[id]*object{}, nil; err != nil {
			return err
		}
	}
	r.units = []*unit{first}
	waiting := r.register(first)
	r.home = r.objects[first.refers(first.spec()["sourceRef"], "")]
	for len(waiting) > 0 {
		// One Kustomization may bring the source or the variables of another.
		i := slices.IndexFunc(waiting, r.hasInputs)
		if i < 0 {
			// A ResourceSet may be what brings them.
			i = max(0, slices.IndexFunc(waiting, func(u *unit) bool { return u.id().kind == "ResourceSet" }))
		}
		u := waiting[i]
		waiting = slices.Delete(waiting, i, i+1)
		isSet := u.id().kind == "ResourceSet"
		if isSet && !r.renderSet(u) || !isSet && (r.elsewhere(u.object) || !r.findSource(u)) {
			continue
		}
		if err := r.expand(u); err != nil {
			r.note(importer.Differs, u.object, "path", prose.OneLine(err.Error()),
				"A Kustomization does not build.", "Mend it, and import again.")
			continue
		}
		waiting = append(waiting, r.register(u)...)
	}
	return nil
}

// syncer finds the Kustomization that syncs a unit's folder, if the folder holds that, as it does after a bootstrap.
func (u *unit) syncer() (found *object) {
	for _, o := range u.objects {
		// The top of a source is no sign that the source is this repository.
		isBootstrap := o.id().name == "flux-system"
		if isKustomization(o) && inside(data.String(o.spec(), "path")) == u.folder && (isBootstrap || found == nil && u.folder != ".") {
			found = o
		}
	}
	return found
}

func isKustomization(o *object) bool { return isOwn(o.body) && o.id().kind == "Kustomization" }

// hasInputs reports whether a unit has no reason to wait for others. A ResourceSet may get a provider from any.
func (r *reader) hasInputs(u *unit) bool {
	source := u.refers(u.spec()["sourceRef"], "")
	if u.id().kind == "ResourceSet" {
		return false
	}
	lacks := func(reference any) bool { return r.objects[u.refers(reference, "")] == nil }
	return (source.name == "flux-system" || r.objects[source] != nil) &&
		!slices.ContainsFunc(data.List(u.spec(), "postBuild", "substituteFrom"), lacks)
}

// register records a unit's objects, and returns the Kustomizations among them that are new.
func (r *reader) register(u *unit) (found []*unit) {
	for _, o := range u.objects {
		if !isOwn(o.body) && data.String(o.body, "apiVersion") != "v1" || r.objects[o.id()] != nil {
			continue
		}
		r.objects[o.id()] = o
		switch o.id().kind {
		case "HelmRelease":
			r.releases = append(r.releases, o)
		case "ArtifactGenerator":
			for _, artifact := range data.List(o.spec(), "artifacts") {
				r.objects[o.refers(artifact, "ExternalArtifact")] = o
			}
		case "ResourceSet":
			found = append(found, &unit{object: o, parent: u})
		case "Kustomization":
			if o.id() != u.id() || u.Resource == nil {
				found = append(found, &unit{object: o, parent: u})
			}
		}
	}
	r.units = append(r.units, found...)
	return found
}

// expand builds a unit, and substitutes its variables.
func (r *reader) expand(u *unit) error {
	if u.folder == "" {
		u.folder = inside(data.String(u.spec(), "path"))
	}
	u.overlay = overlayOf(u)
	made, err := u.artifact.run(u.folder, u.overlay)
	if err != nil {
		return err
	}
	u.variables = r.variablesOf(u)
	var objects []*object
	parsed := map[string][]*yaml.Node{}
	for _, b := range made.resources {
		if parsed[b.file] == nil && u.artifact.has(b.file) {
			content, err := u.artifact.read(b.file)
			if err != nil {
				return err
			}
			parsed[b.file] = documents(content)
		}
		o := &object{built: b, owner: u, source: sourceOf(b, parsed[b.file]), shown: filepath.Join(r.shown, u.artifact.origins[b.file])}
		o.isAlone = len(parsed[b.file]) == 1
		if u.id().kind == "ResourceSet" {
			o.source = u.source
		}
		if err := r.substitute(o); err != nil {
			return fmt.Errorf("%s: %w", o.at(), err)
		}
		objects = append(objects, o)
	}
	u.build, u.objects = made, objects
	return nil
}

// overlayOf returns the fields that a Flux Kustomization lays over its folder's kustomization file.
func overlayOf(u *unit) map[string]any {
	overlay := map[string]any{}
	for _, name := range []string{"namePrefix", "nameSuffix", "components", "patches", "images"} {
		if value := u.spec()[name]; value != nil {
			overlay[name] = data.Clone(value)
		}
	}
	if namespace := data.String(u.spec(), "targetNamespace"); namespace != "" {
		overlay["namespace"] = namespace
	}
	if isTrue(u.spec(), "ignoreMissingComponents") {
		overlay["components"] = slices.DeleteFunc(data.List(overlay, "components"), func(component any) bool {
			return len(u.artifact.below(inside(path.Join(u.folder, fmt.Sprint(component))))) == 0
		})
	}
	return overlay
}

// note records a finding about a field of an object's spec. The detail, if any, follows the object's name.
func (r *reader) note(effect importer.Effect, o *object, field, detail, message, help string) {
	at, subject := o.at(), r.marks.plain(o.id().String())
	if field != "" {
		at = o.at("spec", field)
	}
	if detail != "" {
		subject += ": " + r.marks.plain(detail)
	}
	r.tree.Note(importer.Finding{Effect: effect, At: at, Subject: subject, Message: message, Help: help})
}

// add adds the instance for an object, in the folder that had the object.
func (r *reader) add(module string, o *object, folder string) *importer.App {
	name := o.id()
	app := r.tree.Add(module, folder, r.marks.plain(name.name), r.marks.plain(name.namespace+"-"+name.name))
	app.At = o.at()
	return app
}

// folderInTree returns the place in the new tree of the folder that has the object.
func (o *object) folderInTree() string { return path.Join(o.owner.artifact.place, path.Dir(o.file)) }
