// Package desired turns a compiled set into the form in which the engine sends it.
//
// Invariants:
//   - Nothing here talks to a server.
//   - A Set and its Objects never change, so any number of passes may share them.
package desired

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/redact"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/internal/kube/celexpr"
	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/internal/rules/marks"
	"podc.dev/podc/internal/rules/restart"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/fields"
	"podc.dev/podc/runtime/internal/health"
)

// Object is one object of a Set.
type Object struct {
	*object.Object
	// Manifest is the body to send, before anything from the cluster goes into it.
	Manifest map[string]any
	// Hash covers all that the tree says of the object.
	Hash string
	// Invalid says why the object cannot be applied at all.
	Invalid error
	// RestartsFor lists the literal values of the set whose change restarts a workload's pods.
	RestartsFor []restart.Read
	// Waits is After with its groups found, and with the edges that place a pass's hooks. The engine goes by this.
	Waits edges.Waits
	// Event is set on a run of a hook, which no Set has.
	Event string

	// withoutValues is Hash less the values of a Secret.
	withoutValues string
	// outline is Hash less a chart's random fields, which are drawn anew until they are recorded.
	outline string
	// ignored are the fields that are set only at creation, and random those that are masked.
	ignored, random []fields.Pointer
	// blanks are the fields that are left for an operator to fill in.
	blanks        []fields.Pointer
	ready, failed *celexpr.Program
	// hidden holds the values of all of the set's placeholders, if it has any.
	hidden *redact.Values
	// sleeps says that an autoscaler of the set may take a workload down to no pod.
	sleeps bool
}

func newObject(compiled *object.Object, cluster string, conditions *celexpr.Cache) *Object {
	o := &Object{Object: compiled, Manifest: compiled.Body}
	metadata := data.Map(o.Manifest, "metadata")
	if slices.ContainsFunc(serverFields, func(name string) bool { _, has := metadata[name]; return has }) {
		o.Manifest = WithoutServerFields(o.Manifest)
	}
	if kube.Owner(o.Manifest) != cluster {
		o.Manifest = data.CloneMap(o.Manifest)
		data.Ensure(o.Manifest, "metadata", "labels")[object.LabelCluster] = cluster
	}
	o.random = o.pointers(o.Random)
	o.Invalid = o.normalize()
	if o.Invalid == nil {
		o.Invalid = o.readAnnotations(conditions)
	}
	if o.Withheld {
		o.Invalid = errors.New("it was read back from the cluster without all of its content")
	}
	o.blanks = o.findBlanks()
	o.RestartsFor = restart.Reads(compiled)
	o.Hash = fields.Hash([]any{o.Manifest, o.Late})
	o.outline = o.hashWithoutRandom()
	o.withoutValues = o.hashWithoutValues()
	return o
}

func (o *Object) normalize() (err error) {
	switch {
	case o.IsSecret():
		o.Manifest, err = foldStringData(o.Manifest)
	case o.Ref.GroupKind() == "ClusterRole.rbac.authorization.k8s.io" && o.Manifest["aggregationRule"] != nil:
		// Its controller writes the rules, and would fight for them.
		o.Manifest = maps.Clone(o.Manifest)
		delete(o.Manifest, "rules")
	}
	return err
}

func (o *Object) readAnnotations(conditions *celexpr.Cache) (err error) {
	ignored := marks.List(kube.Annotation(o.Manifest, object.AnnotationIgnore))
	o.ignored = o.pointers(ignored)
	if len(o.ignored) < len(ignored) {
		return fmt.Errorf("%s must list JSON pointers, such as /spec/replicas", object.AnnotationIgnore)
	}
	o.ready, err = o.condition(conditions, object.AnnotationReady)
	if err == nil {
		o.failed, err = o.condition(conditions, object.AnnotationFailed)
	}
	return err
}

// condition is nil if the object lacks the annotation.
func (o *Object) condition(conditions *celexpr.Cache, annotation string) (*celexpr.Program, error) {
	expression := kube.Annotation(o.Manifest, annotation)
	if expression == "" {
		return nil, nil
	}
	program, err := conditions.Compile(expression)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", annotation, err)
	}
	return program, nil
}

var serverFields = []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink"}

// WithoutServerFields lets a manifest that was exported from a cluster be
// applied: in a request these fields are preconditions, or are refused.
func WithoutServerFields(body map[string]any) map[string]any {
	body, metadata := maps.Clone(body), maps.Clone(data.Map(body, "metadata"))
	for _, name := range serverFields {
		delete(metadata, name)
	}
	body["metadata"] = metadata
	return body
}

// foldStringData does what the server would, so that podc manages the keys of
// data and one that leaves the tree is removed.
func foldStringData(secret map[string]any) (map[string]any, error) {
	secret = data.CloneMap(secret)
	for _, field := range []string{"data", "stringData"} {
		values := data.Map(secret, field)
		if values == nil && secret[field] != nil {
			return secret, fmt.Errorf("%s must map keys to strings", field)
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			text, ok := values[key].(string)
			if !ok && values[key] != nil {
				return secret, fmt.Errorf("%s.%s must be a string: put the value in quotes", field, key)
			}
			value, err := []byte(text), error(nil)
			if field == "data" {
				value, err = base64.StdEncoding.DecodeString(text)
			}
			if err != nil {
				return secret, fmt.Errorf("data.%s is not base64: plain text belongs in stringData", key)
			}
			data.Ensure(secret, "data")[key] = base64.StdEncoding.EncodeToString(value)
		}
	}
	delete(secret, "stringData")
	return secret, nil
}

// IsSecret reports whether the object is a Secret.
func (o *Object) IsSecret() bool { return o.Ref.GroupKind() == "Secret" }

// IsJob reports whether the object is a Job.
func (o *Object) IsJob() bool { return o.Ref.GroupKind() == "Job.batch" }

// IsNamespace reports whether the object is a Namespace.
func (o *Object) IsNamespace() bool { return o.Ref.GroupKind() == "Namespace" }

// IsCRD reports whether the object is a CustomResourceDefinition.
func (o *Object) IsCRD() bool {
	return o.Ref.GroupKind() == "CustomResourceDefinition.apiextensions.k8s.io"
}

// Completes reports whether the object does its work once, after which it may go.
func (o *Object) Completes() bool { return o.IsJob() || o.Hook != nil }

// Target says how to read the object.
func (o *Object) Target() kube.Target {
	return kube.Target{Ref: o.Ref, Version: kube.VersionOf(o.Body), Owner: kube.Owner(o.Manifest)}
}

// HasTTL reports whether the object is a Job that Kubernetes removes once it has ended.
func (o *Object) HasTTL() bool {
	return o.IsJob() && data.Map(o.Manifest, "spec")["ttlSecondsAfterFinished"] != nil
}

// Health judges a live state of the object.
func (o *Object) Health(live map[string]any) health.Verdict {
	verdict := o.health(live)
	verdict.Message = o.Mask(verdict.Message, live)
	return verdict
}

func (o *Object) health(live map[string]any) health.Verdict {
	if verdict, failed := health.ByFailureRule(live, o.failed); failed {
		return verdict
	}
	switch {
	case o.Hook != nil && (o.RunsPods() || o.ready != nil):
		return health.Finished(live, o.ready)
	case o.Hook != nil && !o.IsCRD():
		// Helm waits for no other kind of hook.
		return health.Verdict{State: health.Ready}
	}
	return health.Of(live, o.ready)
}
