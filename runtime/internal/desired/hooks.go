package desired

import (
	"slices"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
)

// annotationHookRun tells one run of a hook from every other.
const annotationHookRun = "podc.dev/hook-run"

// Run returns a hook as it is written for one event. Attempt tells this time from the earlier ones.
func (o *Object) Run(event, attempt string) *Object {
	run := new(*o)
	run.Event, run.Hash, run.Manifest = event, o.Hash+"."+event+"."+attempt, data.CloneMap(o.Manifest)
	data.Ensure(run.Manifest, "metadata", "annotations")[annotationHookRun] = event + "." + attempt
	return run
}

// Waiting returns a copy of the object that has more edges.
func (o *Object) Waiting(more []object.Edge, groups ...edges.Group) *Object {
	copied := *o
	copied.Waits = edges.Waits{Edges: slices.Concat(o.Waits.Edges, more), Groups: slices.Concat(o.Waits.Groups, groups)}
	return &copied
}

// FromOtherRun reports whether a live hook is left from another run than this.
func (o *Object) FromOtherRun(live map[string]any) bool {
	return o.Event != "" && kube.Annotation(live, annotationHookRun) != kube.Annotation(o.Manifest, annotationHookRun)
}

// RunsPods reports whether the object is a Job or a hook's Pod, which has to be made anew to run again.
func (o *Object) RunsPods() bool { return o.IsJob() || o.Hook != nil && o.Ref.GroupKind() == "Pod" }

// The values of helm.sh/hook-delete-policy.
const (
	BeforeHookCreation = "before-hook-creation"
	HookSucceeded      = "hook-succeeded"
	HookFailed         = "hook-failed"
)

// DeletedOn reports whether a hook has a delete policy. No policy deletes a Namespace or a CRD.
func (o *Object) DeletedOn(policy string) bool {
	if o.Hook == nil || o.IsNamespace() || o.IsCRD() {
		return false
	}
	return slices.Contains(o.Hook.DeletePolicies, policy) || len(o.Hook.DeletePolicies) == 0 && policy == BeforeHookCreation
}
