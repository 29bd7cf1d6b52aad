package flux

import (
	"cmp"
	"slices"

	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/data"
)

// order gives each instance those that Flux would have it wait for.
func (r *reader) order() {
	r.named = map[id]*unit{}
	for _, u := range r.units {
		r.named[u.id()] = cmp.Or(r.named[u.id()], u)
		if u.parent != nil {
			u.parent.children = append(u.parent.children, u)
		}
	}
	// A release's own dependsOn goes first, so that it is never the one to close a cycle.
	for _, o := range r.releases {
		for _, reference := range data.List(o.spec(), "dependsOn") {
			name := o.refers(reference, "HelmRelease")
			if r.objects[name] == nil {
				r.noteDependency(o, name)
			}
			r.depend(o, r.apps[o], r.apps[r.objects[name]])
		}
	}
	for _, u := range r.units {
		before := r.before(u, map[*unit]bool{})
		for _, app := range r.appsOf(u) {
			r.depend(u.object, app, before...)
		}
		for _, check := range data.List(u.spec(), "healthChecks") {
			name := u.refers(check, "")
			isOwned := func(o *object) bool { return o.id().kind == name.kind && o.id().name == name.name || r.apps[o] != nil }
			if !isTrue(u.spec(), "wait") && !slices.ContainsFunc(u.objects, isOwned) && len(r.appsOf(u)) > 0 {
				r.note(importer.Review, u.object, "healthChecks", name.kind+" "+name.name, "A health check is for an object from elsewhere.",
					"podc waits for an instance's own objects. Put the instance that has this one in dependsOn.")
			}
		}
	}
}

func (r *reader) noteDependency(o *object, name id) {
	r.note(importer.Review, o, "dependsOn", name.String(), "A dependency is not in the repository, so nothing waits for it.", "")
}

// appsOf returns the instances that a unit's own objects became.
func (r *reader) appsOf(u *unit) (apps []*importer.App) {
	if u.app != nil {
		apps = append(apps, u.app)
	}
	for _, o := range u.objects {
		if r.apps[o] != nil {
			apps = append(apps, r.apps[o])
		}
	}
	return apps
}

// before returns the instances that are through when Flux starts on a unit.
func (r *reader) before(u *unit, seen map[*unit]bool) (apps []*importer.App) {
	if u == nil || seen[u] {
		return nil
	}
	seen[u] = true
	for _, reference := range data.List(u.spec(), "dependsOn") {
		name := u.refers(reference, "Kustomization")
		if release := r.apps[r.objects[name]]; release != nil {
			apps = append(apps, release)
			continue
		}
		other := r.named[name]
		if other == nil {
			r.noteDependency(u.object, name)
			continue
		}
		awaited := r.awaited(other)
		apps = append(apps, awaited...)
		if len(awaited) == 0 || !other.waits() {
			apps = append(apps, r.before(other, seen)...)
		}
	}
	return append(apps, r.before(u.parent, seen)...)
}

// awaited returns the instances that are through when Flux calls a unit ready.
func (r *reader) awaited(u *unit) []*importer.App {
	if !u.waits() {
		return slices.DeleteFunc(r.appsOf(u), func(app *importer.App) bool { return app != u.app })
	}
	apps := r.appsOf(u)
	if isTrue(u.spec(), "wait") {
		for _, child := range u.children {
			apps = append(apps, r.awaited(child)...)
		}
	}
	return apps
}

func (r *reader) depend(o *object, app *importer.App, others ...*importer.App) {
	for _, other := range others {
		switch {
		case app == nil || other == nil || slices.Contains(app.DependsOn, other):
		case reaches(other, app, map[*importer.App]bool{}):
			r.note(importer.Review, o, "dependsOn", other.Address(), "A dependency would close a cycle, so nothing waits for it.", "")
		default:
			app.DependsOn = append(app.DependsOn, other)
		}
	}
}

func reaches(from, to *importer.App, seen map[*importer.App]bool) bool {
	if from == to || seen[from] {
		return from == to
	}
	seen[from] = true
	return slices.ContainsFunc(from.DependsOn, func(next *importer.App) bool { return reaches(next, to, seen) })
}
