package plan

import (
	"slices"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/internal/kube/objdiff"
	"podc.dev/podc/internal/rules/marks"
	"podc.dev/podc/runtime/internal/fields"
)

// Diff shows the step's change, with what may be secret masked.
func (s Step) Diff() string {
	before, after := fields.Content(s.Prior.Live), fields.Content(s.Preview)
	if s.Action == Create {
		before, after = nil, s.Body()
	}
	before, after = withoutRecovery(before), withoutRecovery(after)
	if s.WaitsForSource() {
		after = data.CloneMap(after)
		values := data.Ensure(after, "data")
		for key := range s.Late {
			if values[key] == nil {
				values[key] = ""
			}
		}
	}
	hidden := []string{"/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration"}
	for _, p := range slices.Concat(s.RandomIn(before), s.RandomIn(after), s.secretFields(before, after)) {
		hidden = append(hidden, p.String())
	}
	return s.Hide(objdiff.Diff(before, after, slices.Compact(slices.Sorted(slices.Values(hidden)))))
}

// withoutRecovery leaves out the annotation that podc keeps for itself, which no plan changes.
func withoutRecovery(body map[string]any) map[string]any {
	if kube.Annotation(body, marks.Recovery) == "" {
		return body
	}
	return fields.Without(body, []fields.Pointer{{"metadata", "annotations", marks.Recovery}})
}

// secretFields lists the fields of a Secret, other than its data, that may hold its values.
func (s Step) secretFields(before, after map[string]any) (found []fields.Pointer) {
	if !s.IsSecret() {
		return nil
	}
	// A mistyped field, such as stringdata, holds values all the same.
	for field, value := range after {
		_, plain := value.(bool)
		if !plain && !slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "data"}, field) {
			found = append(found, fields.Pointer{field})
		}
	}
	// Other tools too keep a copy of the whole object in an annotation.
	ours := data.Map(s.Body(), "metadata", "annotations")
	for key := range data.Map(before, "metadata", "annotations") {
		if ours[key] == nil {
			found = append(found, fields.Pointer{"metadata", "annotations", key})
		}
	}
	return found
}

// Basis is a digest of the live object that the step was worked out from. It leaves
// out what controllers and autoscalers write, so that they do not invalidate a saved plan.
func (s Step) Basis() string {
	live := s.Prior.Live
	switch {
	case live == nil:
		return ""
	case s.IsSecret():
		return fields.Hash([]string{kube.UID(live), kube.ResourceVersion(live)})
	}
	left := fields.Release(live, func(e fields.Entry) bool { return !e.Main() })
	left = fields.Without(left, slices.Concat(s.IgnoredIn(left), s.RandomIn(left)))
	replicas := fields.Pointer{"spec", "replicas"}
	if replicas.Get(s.Manifest) != nil && len(s.IgnoredIn(s.Manifest)) == 0 {
		replicas.Set(left, replicas.Get(live))
	}
	return fields.Hash([]any{kube.UID(live), fields.Content(left)})
}
