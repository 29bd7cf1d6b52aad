package state

import (
	"slices"
	"strings"

	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/kube"
)

// AnnotationKept lists the generated keys of a Secret that have left the tree.
const AnnotationKept = "podc.dev/kept"

// Retention is a reason to keep an object. The values are stored.
type Retention string

// The reasons.
const (
	Claim     Retention = "claim"
	Volume    Retention = "volume"
	Generated Retention = "generated"
	Stateful  Retention = "stateful"
	Annotated Retention = "annotated"
	HelmKeep  Retention = "helm-keep"
)

// Explain gives the reason in words.
func (r Retention) Explain() string {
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
	}
	return string(r)
}

// RetentionOf returns the reason that shows on an object itself, desired or live.
func RetentionOf(body map[string]any) Retention {
	says := func(key, word string) bool {
		return strings.EqualFold(strings.TrimSpace(kube.Annotation(body, key)), word)
	}
	switch kind := object.RefOf(body).GroupKind(); {
	case kind == "PersistentVolumeClaim":
		return Claim
	case kind == "PersistentVolume":
		return Volume
	case kind == "Secret" && kube.Annotation(body, AnnotationKept) != "":
		return Generated
	case says(object.AnnotationRetain, "true"):
		return Annotated
	case says("helm.sh/resource-policy", "keep"):
		return HelmKeep
	}
	return ""
}

// RetentionFor returns the reason to keep an object that the tree declares.
func RetentionFor(o *object.Object, record Record) Retention {
	generated := len(record.Generated) > 0
	for _, recipe := range o.Late {
		generated = generated || generates(recipe)
	}
	switch shown := RetentionOf(o.Body); {
	case generated:
		return Generated
	case shown != "":
		return shown
	case o.Stateful && o.Ref.GroupKind() != "Job.batch":
		return Stateful
	}
	return ""
}

func generates(recipe object.Late) bool {
	return recipe.Generate != nil || slices.ContainsFunc(recipe.Concat, generates)
}
