package insight

import (
	"errors"
	"slices"

	"podc.dev/podc/internal/control"
	"podc.dev/podc/internal/ops"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

// Activity is what podc itself is doing in a cluster.
type Activity struct {
	// Controller is nil if there is no sign of one.
	Controller *control.Overview
	// ControllerErr says why it is unknown whether there is one.
	ControllerErr error
	// Operations is nil if they cannot be read.
	Operations *ops.View
}

// WithActivity adds the controller and the operations to a live model, at no
// cost. Narrow a model after this, not before.
func (m *Model) WithActivity(activity Activity) *Model {
	next := *m
	next.activity = activity
	return &next
}

// activityOf is nil when the model is offline.
func (m *Model) activityOf(target string) *ops.Activity {
	if m.status == nil {
		return nil
	}
	return new(m.activity.Operations.Activity(target))
}

// The errors of Operations and Chain.
var (
	ErrOperationsUnread = errors.New("the operations cannot be read")
	ErrNoOperation      = errors.New("there is no such operation; a finished one is kept for 30 s, and a failed one for 7 days")
	ErrBeyondNamespaces = errors.New("it reaches beyond the namespaces that you may read")
)

// Operations lists the unfinished operations, or all, newest first: those on a
// ref or an instance, or with an empty target on anything.
func (m *Model) Operations(target string, all bool) ([]ops.Operation, error) {
	if m.activity.Operations == nil {
		return nil, ErrOperationsUnread
	}
	listed := slices.DeleteFunc(m.activity.Operations.List(target, all), func(o ops.Operation) bool { return !m.shows(o) })
	return m.sifted(listed), nil
}

// Operation finds one operation by its id.
func (m *Model) Operation(id string) (ops.Operation, error) {
	chain, err := m.chain(id, func(chain []ops.Operation) []ops.Operation { return chain[:1] })
	if err != nil {
		return ops.Operation{}, err
	}
	return chain[0], nil
}

// Chain gives an operation, and then all that it waits on.
func (m *Model) Chain(id string) ([]ops.Operation, error) {
	return m.chain(id, slices.Clip)
}

func (m *Model) chain(id string, part func([]ops.Operation) []ops.Operation) ([]ops.Operation, error) {
	if m.activity.Operations == nil {
		return nil, ErrOperationsUnread
	}
	chain := m.activity.Operations.Chain(id)
	if len(chain) == 0 {
		return nil, ErrNoOperation
	}
	if chain = part(chain); m.confined && slices.ContainsFunc(chain, func(o ops.Operation) bool { return !m.shows(o) }) {
		return nil, ErrBeyondNamespaces
	}
	return m.sifted(chain), nil
}

func (m *Model) shows(o ops.Operation) bool {
	return !slices.ContainsFunc(m.sieves, func(s sieve) bool { return !s.visible[o.Namespace] })
}

// sifted takes other namespaces' names out of operations. A View is shared by
// all viewers, so this is done to the few that are asked for.
func (m *Model) sifted(operations []ops.Operation) []ops.Operation {
	for _, s := range m.sieves {
		for i := 0; s.strict && i < len(operations); i++ {
			o := &operations[i]
			o.App, o.Note, o.By = s.named(o.App), s.words(o.Note), ""
			if o.ErrorReport != nil {
				o.ErrorReport = &ops.ErrorReport{Code: o.ErrorReport.Code, Message: s.words(o.ErrorReport.Message)}
			}
		}
	}
	return operations
}

// activity keeps, for a confined viewer, that the controller is in trouble and
// not why: an error may quote any file of the tree.
func (s sieve) activity() Activity {
	activity := s.from.activity
	if !s.strict {
		return activity
	}
	if activity.ControllerErr != nil {
		activity.ControllerErr = errors.New(Hidden)
	}
	whole := activity.Controller
	if whole == nil {
		return activity
	}
	hide := func(text string) string {
		if text == "" {
			return ""
		}
		return Hidden
	}
	anonymous := func(act *control.Act) *control.Act {
		if act == nil {
			return nil
		}
		return &control.Act{At: act.At}
	}
	part := &control.Overview{Leader: hide(whole.Leader), Suspension: anonymous(whole.Suspension), RejectedWebhook: anonymous(whole.RejectedWebhook)}
	part.Source, part.SourceError, part.Error = hide(whole.Source), hide(whole.SourceError), hide(whole.Error)
	part.Commit, part.Revision, part.Autonomy = whole.Commit, whole.Revision, whole.Autonomy
	for _, field := range whole.Contested {
		if s.visible[home(field.Ref)] {
			part.Contested = append(part.Contested, field)
		}
	}
	if whole.Waiting != nil {
		part.Waiting = &control.Waiting{Plan: whole.Waiting.Plan, Reasons: []string{}, Changes: []control.Change{}}
		for _, change := range whole.Waiting.Changes {
			if s.visible[home(change.Ref)] {
				change.App = s.named(change.App)
				part.Waiting.Changes = append(part.Waiting.Changes, change)
				count(&part.Waiting.Summary, change.Action)
			}
		}
	}
	activity.Controller = part
	return activity
}

func count(summary *runtime.Summary, action runtime.Action) {
	counters := map[runtime.Action]*int{
		runtime.ActionCreate: &summary.Create, runtime.ActionUpdate: &summary.Update, runtime.ActionReplace: &summary.Replace,
		runtime.ActionAdopt: &summary.Adopt, runtime.ActionDelete: &summary.Delete,
	}
	if counter := counters[action]; counter != nil {
		*counter++
	}
}

// staleApps lists the instances that have records and are not in the tree.
func (m *Model) staleApps() []object.Instance {
	apps := []object.Instance{}
	seen := map[object.Instance]bool{{}: true}
	for _, record := range m.stale() {
		if m.apps[record.App] == nil && !seen[record.App] && !m.narrowed {
			seen[record.App], apps = true, append(apps, record.App)
		}
	}
	return apps
}
