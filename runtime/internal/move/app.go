package move

import (
	"fmt"
	"slices"
	"strings"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/kube/pause"
	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/internal/rules/retention"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/plan"
	"podc.dev/podc/runtime/internal/state"
)

// App is the parts of one instance, which move in one pause.
type App struct {
	Instance object.Instance
	// Parts are those whose data is copied.
	Parts []*Part
	// Pauses lists the instances that stop: this one, any that had its needs before, and the writers nested in those.
	Pauses []object.Instance
	// Servers lists the renamed providers whose own bindings change along with this app's.
	Servers []object.Instance
}

// Apps groups the parts that can move. A provider comes before its consumers.
func Apps(parts []*Part) (ordered []*App) {
	var apps []*App
	for _, p := range parts {
		if !p.copies() {
			continue
		}
		i := slices.IndexFunc(apps, func(a *App) bool { return a.Instance == p.To.Need.Instance })
		if i < 0 {
			i, apps = len(apps), append(apps, &App{Instance: p.To.Need.Instance, Pauses: []object.Instance{p.To.Need.Instance}})
		}
		a := apps[i]
		a.Parts = append(a.Parts, p)
		for _, app := range p.Pauses {
			a.Pauses = include(a.Pauses, app)
		}
		for _, storage := range parts {
			if p.carries(storage) {
				a.Servers = include(a.Servers, storage.To.Need.Instance)
			}
		}
	}
	for len(apps) > 0 {
		next := max(0, slices.IndexFunc(apps, func(a *App) bool { return !slices.ContainsFunc(apps, a.movesTo) }))
		ordered = append(ordered, apps[next])
		apps = slices.Delete(apps, next, next+1)
	}
	return ordered
}

func (a *App) movesTo(provider *App) bool {
	return a != provider && slices.ContainsFunc(a.Parts, func(p *Part) bool { return p.To.Provider.Instance == provider.Instance })
}

func include[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// Obstacle says why an app would not start on its new data alone, as far as a plan shows. It reads on from "since".
func (a *App) Obstacle(planned *plan.Plan) string {
	for _, s := range planned.Steps {
		swapped := slices.ContainsFunc(a.Parts, func(p *Part) bool { return p.Claim == s.Ref })
		partition := data.At(s.Manifest, "spec", "updateStrategy", "rollingUpdate", "partition")
		paused := data.At(s.Manifest, "spec", "paused") == true || data.At(s.Prior.Live, "spec", "paused") == true
		switch {
		case !slices.Contains(a.Pauses, s.App) || swapped:
		case s.Refusal != nil:
			return fmt.Sprintf("%s is refused: %s", s.Ref, s.Refusal)
		case pause.IsWorkload(s.Ref) && (paused || partition != nil && partition != data.Number(0)):
			return fmt.Sprintf("the rollout of %s is held, so it would start pods of the old revision", s.Ref)
		}
	}
	return ""
}

// workloads lists what may write to the old homes. That leaves out what a provider runs in order to serve one.
func (a *App) workloads(set *object.Set, records []state.Record) (refs []object.Ref) {
	serving, desired := map[object.Ref]bool{}, map[object.Ref]bool{}
	for _, o := range set.Objects {
		if !pause.IsWorkload(o.Ref) || !slices.Contains(a.Pauses, o.App) {
			continue
		}
		desired[o.Ref] = true
		serving[o.Ref] = slices.ContainsFunc(set.Bindings, func(b object.Binding) bool {
			losesStorage := slices.ContainsFunc(a.Parts, func(p *Part) bool { return below(p.To.Need, b.Need) })
			return b.Stateful && within(o.Need, b.Need) && !losesStorage
		})
	}
	for _, r := range records {
		old := slices.ContainsFunc(a.Parts, func(p *Part) bool { return slices.Contains(p.old.Objects, r.Ref) })
		serves := serving[r.Ref] || !desired[r.Ref] && (old || r.Retained == retention.Stateful)
		if pause.IsWorkload(r.Ref) && slices.Contains(a.Pauses, r.App) && !serves {
			refs = append(refs, r.Ref)
		}
	}
	return refs
}

// secret is a Secret whose generated values go along.
type secret struct {
	from, to object.Ref
	keys     []string
}

// secrets pairs the app's generated Secrets with those that it had under another name, of a need or not: data may be encrypted with either.
func (a *App) secrets(set *object.Set, records []state.Record) (pairs []secret) {
	declared := map[object.Ref]bool{}
	for _, o := range set.Objects {
		declared[o.Ref] = true
	}
	for _, o := range set.Objects {
		keys := generatedKeys(o)
		if o.App != a.Instance || len(keys) == 0 {
			continue
		}
		for _, p := range a.Parts {
			from, _ := p.From.Store.Object()
			if to, _ := p.To.Store.Object(); !p.Generated() || to != o.Ref {
				from = object.Ref{Kind: "Secret", Namespace: p.From.Namespace, Name: p.From.Name + strings.TrimPrefix(o.Ref.Name, p.To.Name)}
				had := slices.ContainsFunc(records, func(r state.Record) bool { return r.Ref == from && r.App == p.From.Need.Instance })
				if o.Stateful || o.Ref.Namespace != p.To.Namespace || !had || declared[from] {
					continue
				}
			}
			pairs = append(pairs, secret{from, o.Ref, keys})
			break
		}
	}
	return pairs
}

// deferred reports whether an object of a new home is also one of an old home, and so must wait for the switch.
func (a *App) deferred(o *object.Object) bool {
	return slices.ContainsFunc(a.Parts, func(p *Part) bool {
		return p.Claim == o.Ref || deferrable(o) && slices.Contains(p.old.Objects, o.Ref)
	})
}

// groundwork returns what can be written while the app still runs: the new homes, and the other instances that it waits for.
func (a *App) groundwork(set *object.Set, secrets []secret, free func(object.Instance) bool) (whole []object.Instance, refs []object.Ref) {
	objects, byRef := byInstance(set), map[object.Ref]*object.Object{}
	for _, o := range set.Objects {
		byRef[o.Ref] = o
	}
	for _, o := range objects[a.Instance] {
		home := slices.ContainsFunc(a.Parts, func(p *Part) bool { return within(o.Need, p.To.Need) })
		if home && !a.deferred(o) || slices.ContainsFunc(secrets, func(s secret) bool { return s.to == o.Ref }) {
			refs = append(refs, o.Ref)
		}
	}
	seen := map[edges.List]bool{}
	for queue := slices.Clone(objects[a.Instance]); len(queue) > 0; queue = queue[1:] {
		if seen[edges.ListOf(queue[0].After)] {
			continue
		}
		seen[edges.ListOf(queue[0].After)] = true
		for _, edge := range queue[0].After {
			switch on := byRef[edge.On]; {
			case on == nil:
			case on.Ref.GroupKind() == "Namespace" || len(on.SharedWith) > 0:
				refs = include(refs, on.Ref)
			case slices.Contains(a.Pauses, on.App) || slices.Contains(whole, on.App):
			case free(on.App) || slices.Contains(a.Servers, on.App):
				whole, queue = append(whole, on.App), append(queue, objects[on.App]...)
			}
		}
	}
	return whole, refs
}
