package planner

import (
	"context"
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/plan"
)

// VerifyCreates asks the server about a plan's new objects, and refuses those that it
// would refuse whatever the pass writes first. An apply does without: its write is the same question.
func (p *Planner) VerifyCreates(ctx context.Context, planned *plan.Plan) error {
	var creates []int
	// first holds each instance's first change that the server's answer about a later object may depend on.
	first := map[object.Instance]int{}
	for i, s := range slices.Backward(planned.Steps) {
		if s.Changes() && s.Action == plan.Create && s.Prior.Live == nil && !s.WaitsForSource() {
			creates = append(creates, i)
		}
		if s.Changes() && !s.IsNamespace() {
			first[s.App] = i
		}
	}
	// Taking the Lease makes the state namespace.
	stateNamespace := object.Ref{Kind: "Namespace", Name: p.Set.Compiled.Cluster.StateNamespace}
	noStateNamespace := len(creates) > 0 && missing(ctx, p.client, stateNamespace)
	afterCRD := planned.AfterChange(func(on plan.Step) bool { return on.IsCRD() })
	afterAny := planned.AfterChange(func(plan.Step) bool { return true })
	verified := slices.Clone(planned.Steps)
	err := parallel.Each(Workers, creates, func(i int) error {
		s := planned.Steps[i]
		if afterCRD(i) {
			return nil
		}
		body, namespace := s.CreateBody(), object.Ref{Kind: "Namespace", Name: s.Ref.Namespace}
		home, inPass := planned.Find(namespace)
		// The server validates nothing in a namespace that does not exist, so another stands in for it.
		elsewhere := inPass && home.Action == plan.Create || namespace == stateNamespace && noStateNamespace
		if elsewhere {
			data.Ensure(body, "metadata")["namespace"] = metav1.NamespaceDefault
		}
		var warnings []string
		_, err := p.client.Apply(ctx, body, kube.Write{DryRun: true, Warn: func(text string) { warnings = append(warnings, text) }})
		if !elsewhere {
			s = s.Warned(warnings)
		}
		cluster := !elsewhere && first[s.App] >= i && !afterAny(i)
		if invalidInItself(err) || cluster && deniedByPolicy(err) {
			s = s.Rejected(err)
		}
		verified[i] = s
		return nil
	})
	planned.Steps = verified
	return errors.Join(err, context.Cause(ctx))
}

// invalidInItself reports whether the server refuses an object for a reason that no other object changes.
func invalidInItself(err error) bool {
	if missing, ok := errors.AsType[*kube.NoKindError](err); ok {
		// A group with no dot is built in, so no CRD can bring its kinds.
		return len(missing.Served) > 0 || !strings.Contains(missing.Group, ".")
	}
	switch {
	case apierrors.IsInvalid(err):
		// Another Service of the pass may give up the address or the port.
		return len(kube.InvalidFields(err)) > 0 && !kube.Moved(err) && !strings.Contains(err.Error(), "already allocated")
	case apierrors.IsInternalError(err) || apierrors.ReasonForError(err) == metav1.StatusReasonUnknown && isStatus(err):
		return !kube.Transient(err) && !strings.Contains(err.Error(), "admission webhook")
	}
	return false
}

// deniedByPolicy reports whether admission or a quota refuses an object, as the cluster stands.
func deniedByPolicy(err error) bool {
	refused := apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err)
	return refused && !kube.Denied(err) && !strings.Contains(err.Error(), "does not support dry run")
}

func missing(ctx context.Context, client *kube.Client, ref object.Ref) bool {
	live, err := client.Get(ctx, ref)
	return live == nil && err == nil
}

func isStatus(err error) bool {
	_, ok := errors.AsType[*apierrors.StatusError](err)
	return ok
}
