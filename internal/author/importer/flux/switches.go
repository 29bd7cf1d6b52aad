package flux

// What an object's own labels and annotations ask of Flux, and what Flux would decrypt in it.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/kube/manifest"
)

// translate returns the patches that say the same to podc: one for a kind whose objects all ask alike, and else one for each.
func (r *reader) translate(objects []*object) (patches importer.Struct) {
	for _, o := range objects {
		name, annotations := o.id(), o.annotations()
		peers := slices.DeleteFunc(slices.Clone(objects), func(other *object) bool { return other.id().kind != name.kind })
		differs := func(other *object) bool { return !maps.Equal(other.annotations(), annotations) }
		key, target := name.kind, importer.Struct{{Name: "kind", Value: name.kind}}
		if len(annotations) > 0 && (len(peers) == 1 || slices.ContainsFunc(peers, differs)) {
			key += "-" + name.name
			target.Set("name", name.name)
			if slices.ContainsFunc(peers, func(other *object) bool { return other.id().name == name.name && differs(other) }) {
				key += "-" + name.namespace
				target.Set("namespace", name.namespace)
			}
		}
		if len(annotations) > 0 {
			patches.Set(importer.Label(r.marks.plain(key)), annotating(target, annotations))
		}
		// Flux fills in no namespace, so an object that has none is cluster-scoped. Only a schema would tell podc so.
		if _, known := r.schemas.Namespaced(o.GetApiVersion(), name.kind); !known && name.namespace == "" {
			patches.Set(importer.Label(name.kind+"-scope"), importer.Struct{
				{Name: "target", Value: map[string]any{"kind": name.kind + "." + o.GetGvk().Group}},
				{Name: "merge", Value: map[string]any{"metadata": map[string]any{"namespace": ""}}},
			})
		}
		r.noteSwitches(o)
	}
	return patches
}

// annotations returns those of podc's that stand for an object's switches.
func (o *object) annotations() map[string]any {
	annotations := map[string]any{}
	if o.asks("prune") == "disabled" {
		annotations["podc.dev/retain"] = "true"
	}
	if o.asks("force") == "enabled" {
		annotations["podc.dev/replace"] = "true"
	}
	if o.asks("ssa") == "ifnotpresent" {
		var pointers []string
		for _, field := range slices.Sorted(maps.Keys(o.body)) {
			if !slices.Contains([]string{"apiVersion", "kind", "metadata", "sops"}, field) {
				pointers = append(pointers, data.Pointer(field))
			}
		}
		if pointers != nil {
			annotations["podc.dev/ignore"] = strings.Join(pointers, ",")
		}
	}
	return annotations
}

func (r *reader) noteSwitches(o *object) {
	isSecret := o.id().kind == "Secret"
	// podc fills in a Secret's late values, whatever it is told to ignore.
	isLate := isSecret && (manifest.IsEncrypted(o.body) || wholeMark().MatchString(fmt.Sprint(o.body)))
	if ssa := o.asks("ssa"); ssa == "ignore" || ssa == "ifnotpresent" && isLate || o.asks("reconcile") == "disabled" {
		r.note(importer.Differs, o, "", "", "Flux leaves these objects as they are in the cluster, and podc would write them.",
			"List the fields that others set in the annotation podc.dev/ignore, or take the object out.")
	}
	if slices.Contains([]string{"GitRepository", "OCIRepository", "Bucket"}, data.String(o.spec(), "sourceRef", "kind")) {
		r.note(importer.Review, o, "sourceRef", "", "Another controller reads one of Flux's sources for these, which `flux uninstall` removes.",
			"Keep source-controller and that source for it, or give it its files in another way.")
	}
	isCiphertext := func(key string) bool {
		text, _ := o.entry(key)
		return strings.Contains(text, manifest.CiphertextPrefix)
	}
	if isSecret && o.source == nil && hashSuffix().MatchString(o.id().name) && slices.ContainsFunc(keysOf(o), isCiphertext) {
		r.note(importer.Differs, o, "", "", "A Secret that is generated from encrypted files gets another hash in its name than under Flux.",
			"Pods that read it roll once. To avoid that, give its generator the live name, and disableNameSuffixHash.")
	}
}

var hashSuffix = lazy.Regexp(`-[a-z0-9]{10}$`)

// lacksDecrypted reports an object other than a Secret that Flux would decrypt. Its instance must be turned off.
func (r *reader) lacksDecrypted(o *object) bool {
	if o.owner == nil || !strings.Contains(fmt.Sprint(o.body), manifest.CiphertextPrefix) || o.asks("decrypt") == "disabled" {
		return false
	}
	// Without Flux's decryption, a custom resource has its ciphertext for an operator.
	if !isOwn(o.body) && o.owner.spec()["decryption"] == nil {
		return false
	}
	r.note(importer.Differs, o, "", "", "An object other than a Secret has encrypted values, so its instance is turned off.",
		"Move them to an encrypted file of cluster.varFiles, or of the instance's valuesFiles. Then remove `enabled`.")
	return true
}

// asks returns the value of one of Flux's switches, which may be a label or an annotation.
func (o *object) asks(name string) string {
	key := "kustomize.toolkit.fluxcd.io/" + name
	metadata := data.Map(o.body, "metadata")
	return strings.ToLower(cmp.Or(data.String(metadata, "annotations", key), data.String(metadata, "labels", key),
		data.String(metadata, "annotations", operatorPrefix+name)))
}
