package flux

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/data"
)

// addRelease adds the instance for a HelmRelease.
func (r *reader) addRelease(o *object) {
	if r.installsFlux(o) || r.elsewhere(o) {
		return
	}
	chart, valuesFiles, err := r.chartOf(o)
	if err != nil {
		r.note(importer.Differs, o, "", err.Error(), "A HelmRelease's chart is not at hand, so its instance is turned off.",
			"Set the instance's chart, and remove `enabled`. A chart from another git repository can be a submodule.")
		chart = importer.Struct{}
	}
	spec := o.spec()
	app := r.add("helm", o, o.folderInTree())
	r.apps[o] = app
	fields := importer.Struct{{Name: "namespace", Value: cmp.Or(data.String(spec, "targetNamespace"), o.id().namespace, "default")}}
	renderers := r.postRenderers(o)
	if r.lacksDecrypted(o) || err != nil || o.isOff {
		fields.Set("enabled", false)
	}
	if name := releaseName(o); name != app.Key {
		fields.Set("release", name)
	}
	fields.Set("chart", chart)
	annotations := map[string]any{}
	if r.prunes && (o.asks("prune") == "disabled" || o.owner.Resource != nil && !isTrue(o.owner.spec(), "prune")) {
		annotations["podc.dev/retain"] = "true"
	}
	setMetadata(&fields, o, annotations)
	timeout := cmp.Or(data.String(spec, "upgrade", "timeout"), data.String(spec, "install", "timeout"), data.String(spec, "timeout"))
	setWaiting(&fields, timeout, !isTrue(spec, "install", "disableWait") && !isTrue(spec, "upgrade", "disableWait"))
	setSkipping(&fields, spec)
	r.setValues(&fields, o, strings.Join(pathsIn(chart), ""), valuesFiles)
	if len(renderers) > 0 {
		fields.Set("postRenderers", importer.Ordered(renderers))
	}
	if patches := append(healthPatches(o), r.driftPatches(o, "driftDetection", "ignore")...); len(patches) > 0 {
		fields.Set("patches", patches)
	}
	app.Fields = r.resolved(o, fields)
	r.noteActions(o)
}

// setSkipping carries over what of a chart Flux leaves out.
func setSkipping(fields *importer.Struct, spec map[string]any) {
	// An upgrade skips CRDs unless it is told otherwise.
	upgrades := cmp.Or(data.String(spec, "upgrade", "crds"), "Skip") != "Skip"
	if (data.String(spec, "install", "crds") == "Skip" || isTrue(spec, "install", "skipCRDs")) && !upgrades {
		fields.Set("skipCrds", true)
	}
	var actions []string
	for _, action := range []string{"install", "upgrade", "rollback", "uninstall"} {
		if isTrue(spec, action, "disableHooks") {
			actions = append(actions, strings.Replace(action, "uninstall", "delete", 1))
		}
	}
	if actions != nil {
		fields.Set("skipHooks", actions)
	}
}

// installsFlux reports whether a HelmRelease's chart is Flux itself, or its operator.
func (r *reader) installsFlux(o *object) bool {
	name := data.String(o.spec(), "chart", "spec", "chart")
	if source := r.objects[o.refers(o.spec()["chartRef"], "")]; source != nil {
		name = data.String(source.spec(), "url") + data.String(source.spec(), "chart")
	}
	return slices.Contains([]string{"flux2", "flux2-sync", "flux-operator", "flux-instance"}, path.Base(name))
}

// releaseName returns the name that Flux gives to a release.
func releaseName(o *object) string {
	name := o.id().name
	if namespace := data.String(o.spec(), "targetNamespace"); namespace != "" {
		name = namespace + "-" + name
	}
	name = cmp.Or(data.String(o.spec(), "releaseName"), name)
	if len(name) > 53 {
		sum := sha256.Sum256([]byte(name))
		return fmt.Sprintf("%s-%x", name[:40], sum[:6])
	}
	return name
}

func (r *reader) postRenderers(o *object) (renderers []any) {
	for _, renderer := range data.List(o.spec(), "postRenderers") {
		fields, off := r.tree.PostRenderer(asPatches(data.Map(renderer, "kustomize")), o.at("spec", "postRenderers"), wholeMark().MatchString)
		renderers, o.isOff = append(renderers, fields), o.isOff || off
	}
	return renderers
}

// asPatches returns a post-renderer with the two older kinds of patch among its patches.
func asPatches(renderer map[string]any) map[string]any {
	renderer = data.CloneMap(renderer)
	for _, patch := range data.List(renderer, "patchesStrategicMerge") {
		renderer["patches"] = append(data.List(renderer, "patches"), map[string]any{"patch": asYAML(patch)})
	}
	for _, patch := range data.List(renderer, "patchesJson6902") {
		fields := map[string]any{"target": data.Map(patch, "target"), "patch": asYAML(data.List(patch, "patch"))}
		renderer["patches"] = append(data.List(renderer, "patches"), fields)
	}
	delete(renderer, "patchesStrategicMerge")
	delete(renderer, "patchesJson6902")
	return renderer
}

// driftPatches turns the rules in a field, by which Flux ignores drift, into patches.
func (r *reader) driftPatches(o *object, field ...string) (patches importer.Struct) {
	ignored := map[string][]string{}
	// The patch for an object runs after that for its kind, and replaces its list.
	rules := slices.SortedStableFunc(slices.Values(data.List(o.spec(), field...)), func(a, b any) int {
		return strings.Compare(data.String(a, "target", "name"), data.String(b, "target", "name"))
	})
	for _, rule := range rules {
		kind, name := data.String(rule, "target", "kind"), data.String(rule, "target", "name")
		selectors := data.String(rule, "target", "labelSelector") + data.String(rule, "target", "annotationSelector")
		paths := data.List(rule, "paths")
		if kind == "" || selectors != "" || strings.ContainsAny(kind+name, `*+?|([\^$`) || slices.Contains(paths, any("")) {
			r.note(importer.Review, o, field[0], "", "A rule that ignores drift is wider than a kind and a name.",
				"Put the annotation podc.dev/ignore on the objects that it is for.")
			continue
		}
		target := importer.Struct{{Name: "kind", Value: kind}}
		if name != "" {
			target.Set("name", name)
		}
		key := importer.Label("drift-" + kind + "-" + name)
		if ignored[key] == nil {
			ignored[key] = slices.Clone(ignored[importer.Label("drift-"+kind)])
		}
		for _, pointer := range paths {
			ignored[key] = append(ignored[key], fmt.Sprint(pointer))
		}
		patch := annotating(target, map[string]any{"podc.dev/ignore": strings.Join(ignored[key], ",")})
		patches.Set(key, append(patch, importer.Field{Name: "optional", Value: true}))
	}
	return patches
}

// noteActions reports how Flux would run Helm otherwise than podc does.
func (r *reader) noteActions(o *object) {
	r.noteFields(o, "chart", "chartRef", "interval", "timeout", "releaseName", "targetNamespace", "storageNamespace", "dependsOn",
		"values", "valuesFrom", "postRenderers", "commonMetadata", "healthCheckExprs", "driftDetection", "maxHistory",
		"persistentClient", "waitStrategy", "install", "upgrade", "rollback", "uninstall", "test")
	spec := o.spec()
	for _, action := range []string{"install", "upgrade", "uninstall"} {
		for _, field := range []string{"force", "preserveValues", "disableSchemaValidation", "disableOpenAPIValidation"} {
			if isTrue(spec, action, field) {
				r.note(importer.Review, o, action, action+"."+field, "podc has no such switch.",
					"The annotations podc.dev/replace and podc.dev/validate do the like for one object. Values come only from the tree.")
			}
		}
	}
	if data.At(spec, "upgrade", "remediation") != nil {
		r.note(importer.Review, o, "upgrade", "", "Retries and rollbacks are set for the whole tree, not for each release.",
			"To roll back an upgrade that fails, set rollout.onFailure.")
	}
	if o.asks("ssa") == "ignore" || o.asks("reconcile") == "disabled" {
		r.note(importer.Review, o, "", "", "Flux leaves these HelmReleases as they are, so the cluster may not have what the repository says.",
			"Read their part of `podc plan --adopt` with care.")
	}
	if isTrue(spec, "test", "enable") {
		r.note(importer.Review, o, "test", "", "podc does not run a chart's tests.", "It waits for the health of each object.")
	}
	storage := cmp.Or(data.String(spec, "storageNamespace"), o.id().namespace)
	if storage != cmp.Or(data.String(spec, "targetNamespace"), o.id().namespace) {
		r.note(importer.Review, o, "targetNamespace", storage, "Helm's record of a release is outside its namespace, where podc does not look.",
			"Never `helm uninstall` it. Once Flux is gone, delete its Secrets sh.helm.release.v1.* there.")
	}
}
