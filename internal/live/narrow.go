package live

import (
	"slices"

	"podc.dev/podc/internal/control"
	"podc.dev/podc/internal/ops"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

// Focus leaves out the apps, objects and operations of other namespaces. It is a filter, not a boundary.
func (s *Snapshot) Focus(namespaces ...string) *Snapshot {
	next, visible := *s, among(namespaces)
	next.Model = s.Model.Focus(namespaces...)
	next.Operations = s.Operations.Select(func(o *ops.Operation) bool { return ops.Within(visible, *o) })
	return &next
}

// Confine gives what a viewer who may read only these namespaces may know.
// An error about the whole may name anything, so only its presence is told.
func (s *Snapshot) Confine(namespaces ...string) *Snapshot {
	next, visible := *s, among(namespaces)
	next.Model, next.confined = s.Model.Confine(namespaces...), true
	next.TreeError = vague(s.TreeError, "the tree does not compile")
	next.ClusterError = vague(s.ClusterError, unreadable)
	own := map[object.Instance]bool{}
	for _, app := range next.Model.Apps() {
		own[app.Instance] = true
	}
	censor := s.Censor(namespaces...)
	next.Operations = s.Operations.Select(func(o *ops.Operation) bool {
		if !ops.Within(visible, *o) {
			return false
		}
		if o.By, o.Note = "", censor(o.Note); !own[o.App] {
			o.App = object.Instance{}
		}
		if o.ErrorReport != nil {
			o.ErrorReport = &ops.ErrorReport{Code: o.ErrorReport.Code, Message: censor(o.ErrorReport.Message)}
		}
		o.Tasks = slices.Clone(o.Tasks)
		for i, task := range o.Tasks {
			o.Tasks[i] = censor(task)
		}
		return true
	})
	if s.Controller != nil {
		next.Controller = confineController(*s.Controller, visible, own)
	}
	return &next
}

func among(namespaces []string) func(string) bool {
	set := make(map[string]bool, len(namespaces))
	for _, name := range namespaces {
		set[name] = name != ""
	}
	return func(name string) bool { return set[name] }
}

func vague(message, instead string) string {
	if message == "" {
		return ""
	}
	return instead
}

// confineController starts from nothing, so that a field added later is hidden until it is listed here.
func confineController(all control.Overview, visible func(string) bool, own map[object.Instance]bool) *control.Overview {
	o := &control.Overview{Leader: all.Leader, Report: control.Report{
		Commit: all.Commit, Autonomy: all.Autonomy,
		SourceError: vague(all.SourceError, "the source cannot be fetched or compiled"), Error: vague(all.Error, "the last pass failed"),
	}}
	if all.Suspension != nil {
		o.Suspension = &control.Act{At: all.Suspension.At}
	}
	for _, field := range all.Contested {
		if visible(field.Ref.Namespace) {
			o.Contested = append(o.Contested, field)
		}
	}
	if all.Waiting == nil {
		return o
	}
	o.Waiting = &control.Waiting{Plan: all.Waiting.Plan, Reasons: []string{}, Changes: []control.Change{}}
	sum := &o.Waiting.Summary
	counts := map[runtime.Action]*int{
		runtime.ActionCreate: &sum.Create, runtime.ActionUpdate: &sum.Update, runtime.ActionReplace: &sum.Replace,
		runtime.ActionAdopt: &sum.Adopt, runtime.ActionDelete: &sum.Delete,
	}
	for _, change := range all.Waiting.Changes {
		if !visible(change.Ref.Namespace) {
			continue
		}
		if !own[change.App] {
			change.App = object.Instance{}
		}
		if o.Waiting.Changes = append(o.Waiting.Changes, change); counts[change.Action] != nil {
			*counts[change.Action]++
		}
	}
	return o
}
