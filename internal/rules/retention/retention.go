// Package retention says which objects pruning spares, for the engine and for those who foretell it.
package retention

import (
	"reflect"
	"strings"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/rules/recipe"
	"podc.dev/podc/object"
)

// AnnotationKept lists the generated keys of a Secret that have left the tree.
const AnnotationKept = "podc.dev/kept"

// Reason says why an object is kept. The values are stored.
type Reason string

// The reasons.
const (
	Claim     Reason = "claim"
	Volume    Reason = "volume"
	Generated Reason = "generated"
	Stateful  Reason = "stateful"
	Annotated Reason = "annotated"
	HelmKeep  Reason = "helm-keep"
	Recovered Reason = "recovered"
)

// Explain gives the reason in words.
func (r Reason) Explain() string {
	switch r {
	case Claim:
		return "it is a volume claim"
	case Volume:
		return "it is a volume"
	case Generated:
		return "it holds a generated value"
	case Stateful:
		return "it was made for a stateful need"
	case Annotated:
		return "it has the annotation " + object.AnnotationRetain
	case HelmKeep:
		return "it has Helm's keep policy"
	case Recovered:
		return "it was found when the inventory was rebuilt, and may hold data"
	}
	return string(r)
}

// Of returns the reason that shows on an object itself, desired or live.
func Of(body map[string]any) Reason {
	says := func(key, word string) bool {
		return strings.EqualFold(strings.TrimSpace(data.String(body, "metadata", "annotations", key)), word)
	}
	kind := object.RefOf(body).GroupKind()
	switch {
	case kind == "PersistentVolumeClaim":
		return Claim
	case kind == "PersistentVolume":
		return Volume
	case kind == "Secret" && data.String(body, "metadata", "annotations", AnnotationKept) != "":
		return Generated
	case says(object.AnnotationRetain, "true"):
		return Annotated
	case says("helm.sh/resource-policy", "keep"):
		return HelmKeep
	}
	return ""
}

// Alike is a quick test that For gives the same for two versions of an object. They often share their body.
func Alike(a, b *object.Object) bool {
	return a.Generated == b.Generated && a.Stateful == b.Stateful && len(a.Late)+len(b.Late) == 0 && reflect.DeepEqual(a.Body, b.Body)
}

// For returns the reason to keep an object that the tree declares, and in which these keys have been generated before.
func For(o *object.Object, generatedKeys ...string) Reason {
	generated := o.Generated || len(generatedKeys) > 0
	for _, value := range o.Late {
		generated = generated || recipe.Generates(value)
	}
	shown := Of(o.Body)
	switch {
	case generated:
		return Generated
	case shown != "":
		return shown
	case o.Stateful && o.Ref.GroupKind() != "Job.batch":
		return Stateful
	}
	return ""
}
