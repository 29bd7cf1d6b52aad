package hooks

import (
	"fmt"
	"slices"

	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/desired"
	"podc.dev/podc/runtime/internal/plan"
	"podc.dev/podc/runtime/internal/state"
)

// Due is a release, and how far its hooks have come.
type Due struct {
	*Release
	Progress state.Release
}

// runs returns the runs of the event on one side of the operation, unless that is past.
func (d Due) runs(side string) []*desired.Object {
	event := side + d.Progress.Operation
	if slices.Contains(d.Progress.Ran, event) {
		return nil
	}
	return Runs(d.On(event), event, d.Progress)
}

// Runs returns the runs of an event's hooks, each of which waits for those before it.
func Runs(hooks []*desired.Object, event string, progress state.Release) (runs []*desired.Object) {
	for _, hook := range hooks {
		runs = append(runs, hook.Run(event, fmt.Sprint(progress.Attempt)).Waiting(edgesTo(runs, object.UntilHealthy)))
	}
	return runs
}

func edgesTo(objects []*desired.Object, until object.Milestone) (to []object.Edge) {
	for _, o := range objects {
		to = append(to, object.Edge{On: o.Ref, Why: edges.WhyHook, Until: until})
	}
	return to
}

// Arrange returns the objects of a pass with the runs that are due among them, in apply order.
//
// A run takes the place of its hook where the set has that on the right side of the release's objects.
// Any other is put in beside its neighbours, so one object may have several steps. An edge
// then means the last of them that comes before it.
func Arrange(objects []*desired.Object, releases []Due) []*desired.Object {
	for _, d := range releases {
		pre, post := d.runs("pre-"), d.runs("post-")
		if len(pre)+len(post) > 0 {
			objects = d.arrange(objects, pre, post)
		}
	}
	return objects
}

func (d Due) arrange(objects, pre, post []*desired.Object) []*desired.Object {
	objects = slices.Clone(objects)
	places, between := d.locate(objects)
	// The objects between the two events start at first, and all of the release ends before end.
	first, end := len(objects), 0
	for _, i := range places {
		end = max(end, i+1)
		if !objects[i].Hook.Early() && !objects[i].IsNamespace() {
			first = min(first, i)
		}
	}
	var written []*desired.Object
	for _, i := range between {
		end, written = max(end, i+1), append(written, objects[i])
		if o := objects[i]; !o.IsNamespace() && !o.IsCRD() {
			first, objects[i] = min(first, i), o.Waiting(edgesTo(pre, object.UntilHealthy))
		}
	}
	for i, run := range post {
		post[i] = run.Waiting(slices.Concat(edgesTo(pre, object.UntilHealthy), edgesTo(written, object.UntilWritten)))
	}

	before := make([][]*desired.Object, len(objects)+1)
	place := func(runs []*desired.Object, early bool, at int) {
		for _, run := range slices.Backward(runs) {
			i, inSet := places[run.Ref]
			if inSet && objects[i].Hook == run.Hook && objects[i].Event == "" && run.Hook.Early() == early {
				objects[i] = run
				// A Namespace waits for nothing, and so says nothing of its neighbours' place.
				if !run.IsNamespace() {
					at = i
				}
				continue
			}
			run = run.Waiting([]object.Edge{{On: object.Ref{Kind: "Namespace", Name: run.Ref.Namespace}}, {On: run.Ref, Why: edges.WhyHook}})
			if early && at < len(objects) {
				run = run.Waiting(objects[at].Waits.Edges, objects[at].Waits.Groups...)
			}
			before[at] = slices.Insert(before[at], 0, run)
		}
	}
	if end == 0 {
		end = len(objects)
	}
	place(post, false, end)
	place(pre, true, min(first, end))

	var arranged []*desired.Object
	for i, o := range objects {
		arranged = append(append(arranged, before[i]...), o)
	}
	return append(arranged, before[len(objects)]...)
}

// locate finds the release's hooks among some objects, and what comes between its two events: its
// other objects, and those of its instance that wait for its hooks.
func (d Due) locate(objects []*desired.Object) (hooks map[object.Ref]int, between []int) {
	hooks, own := map[object.Ref]int{}, make(map[object.Ref]bool, len(d.Objects))
	for _, o := range d.Objects {
		own[o.Ref] = true
	}
	for i, o := range objects {
		if o.App != d.ID.App {
			continue
		}
		waits := slices.ContainsFunc(o.Waits.Edges, func(e object.Edge) bool {
			_, onHook := hooks[e.On]
			return onHook && e.Why == edges.WhyHook
		})
		switch {
		case o.Hook != nil && IDOf(o.Object) == d.ID:
			hooks[o.Ref] = i
		case o.Hook == nil && (waits || own[o.Ref]):
			between = append(between, i)
		}
	}
	return hooks, between
}

// Guard blocks the runs of each release one of whose objects podc refuses to write. A migration
// must not run for an upgrade that is known not to follow.
func Guard(planned *plan.Plan, releases []Due) {
	refused := map[state.ReleaseID]object.Ref{}
	for _, d := range releases {
		for _, o := range slices.Backward(d.Objects) {
			if s, _ := planned.Find(o.Ref); s.Refusal != nil && s.Rejection() == nil {
				refused[d.ID] = o.Ref
			}
		}
	}
	for i, s := range planned.Steps {
		if ref, found := refused[IDOf(s.Object.Object)]; found && s.Event != "" && s.Changes() {
			planned.Order[i].Blocked = fmt.Sprintf("it is a hook of a release in which %s is refused", ref)
		}
	}
}
