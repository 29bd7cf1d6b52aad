package flux

import (
	"maps"
	"slices"
	"strings"

	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
)

// noteFields reports the fields of a Kustomization's or HelmRelease's spec other than those that are carried over.
func (r *reader) noteFields(o *object, carried ...string) {
	for _, name := range slices.Sorted(maps.Keys(o.spec())) {
		switch {
		case slices.Contains(carried, name) || o.spec()[name] == false:
		case name == "suspend":
			r.note(importer.Review, o, name, "", "These are suspended, so the cluster may not have what the repository says.",
				"Read their part of `podc plan --adopt` with care.")
		case name == "serviceAccountName":
			r.note(importer.Review, o, name, "", "Flux applies these with the rights of a ServiceAccount, and podc with its own.",
				"If the account fences a tenant in, fence the tenant's files in before podc applies them.")
		default:
			r.note(importer.Differs, o, name, name, "A field has no counterpart.", "See what it does under Flux, and do that in the instance.")
		}
	}
	for _, dependency := range data.List(o.spec(), "dependsOn") {
		if data.String(dependency, "readyExpr") != "" {
			r.note(importer.Review, o, "dependsOn", "", "A dependency is awaited until it is healthy, not until its readyExpr holds.",
				"The annotation podc.dev/ready sets an object's condition.")
		}
	}
}

// setMetadata sets an instance's labels and annotations: those of commonMetadata, and podc's own.
func setMetadata(fields *importer.Struct, o *object, annotations map[string]any) {
	if labels := data.Map(o.spec(), "commonMetadata", "labels"); len(labels) > 0 {
		fields.Set("labels", importer.Ordered(labels))
	}
	maps.Copy(annotations, data.Map(o.spec(), "commonMetadata", "annotations"))
	if len(annotations) > 0 {
		fields.Set("annotations", importer.Ordered(annotations))
	}
}

func setWaiting(fields *importer.Struct, timeout string, wait bool) {
	switch {
	case !wait:
		fields.Set("podc", importer.Struct{{Name: "wait", Value: false}})
	case timeout != "":
		fields.Set("podc", importer.Struct{{Name: "timeout", Value: timeout}})
	}
}

// annotating returns an instance's patch that adds annotations.
func annotating(target importer.Struct, annotations map[string]any) importer.Struct {
	merge := map[string]any{"metadata": map[string]any{"annotations": annotations}}
	return importer.Struct{{Name: "target", Value: target}, {Name: "merge", Value: importer.Ordered(merge)}}
}

// healthPatches turns healthCheckExprs into patches.
func healthPatches(o *object) (patches importer.Struct) {
	for _, check := range data.List(o.spec(), "healthCheckExprs") {
		ready := ofObject(data.String(check, "current"))
		if busy := data.String(check, "inProgress"); busy != "" {
			ready = "!(" + ofObject(busy) + ") && (" + ready + ")"
		}
		annotations := map[string]any{"podc.dev/ready": ready}
		if failed := data.String(check, "failed"); failed != "" {
			annotations["podc.dev/failed"] = ofObject(failed)
		}
		kind := data.String(check, "kind")
		target := importer.Struct{{Name: "kind", Value: kind}}
		if group, _, found := strings.Cut(data.String(check, "apiVersion"), "/"); found {
			target.Set("kind", kind+"."+group)
		}
		patches.Set(importer.Label(kind+"-health"), append(annotating(target, annotations), importer.Field{Name: "optional", Value: true}))
	}
	return patches
}

// celToken matches a string, or a name with the dot before it.
var celToken = lazy.Regexp(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|(\.\??\s*)?\w+`)

// ofObject rewrites one of Flux's CEL expressions, in which an object's fields are variables, to read them from object.
func ofObject(expression string) string {
	return celToken().ReplaceAllStringFunc(strings.TrimSpace(expression), func(token string) string {
		if slices.Contains([]string{"apiVersion", "kind", "metadata", "spec", "status", "data"}, token) {
			return "object." + token
		}
		return token
	})
}
