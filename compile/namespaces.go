package compile

import (
	"maps"
	"slices"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/base/suggest"
	"podc.dev/podc/internal/rules/recipe"
	"podc.dev/podc/object"
)

// addNamespaces adds each Namespace that the tree names and an object lives in.
// It is counted to the first instance that is at home there, or else has an object there.
func (c *compiler) addNamespaces() {
	named, written := make(map[string]bool, len(c.apps)), map[string]bool{}
	for name := range c.bound.Namespaces {
		named[name] = true
	}
	owners := make(map[string]*app, len(c.apps))
	var used []string
	for _, a := range c.apps {
		named[a.Namespace] = named[a.Namespace] || a.OwnedBy == ""
		for i, d := range a.drafts {
			name := d.Ref.Namespace
			if d.Ref == namespace(d.Ref.Name) {
				written[d.Ref.Name] = true
			}
			if i > 0 && name == a.drafts[i-1].Ref.Namespace {
				continue
			}
			owner := owners[name]
			if owner == nil {
				used = append(used, name)
			}
			if owner == nil || owner.Namespace != name && a.Namespace == name {
				owners[name] = a
			}
		}
	}
	for _, name := range used {
		if named[name] && !written[name] && c.mayCreate(name) {
			c.addNamespace(owners[name], name)
		}
	}
}

// addMovedNamespaces adds each Namespace to which a patch has moved an object, unless the tree has it or a patch has deleted it.
func (c *compiler) addMovedNamespaces() {
	if !slices.ContainsFunc(c.apps, func(a *app) bool { return a.applied != nil }) {
		return
	}
	var moved []*draft
	present := map[object.Ref]bool{}
	for _, a := range c.apps {
		for _, applied := range a.applied {
			if applied.after == nil {
				present[applied.draft.Ref] = true
			}
		}
		for _, d := range a.drafts {
			if d.Ref == namespace(d.Ref.Name) {
				present[d.Ref] = true
			} else if d.moved {
				moved = append(moved, d)
			}
		}
	}
	for _, d := range moved {
		if name := d.Ref.Namespace; !present[namespace(name)] && c.mayCreate(name) {
			present[namespace(name)] = true
			added := c.addNamespace(d.app, name)
			c.label(added)
			c.markOwned(d.app, added)
		}
	}
}

func (c *compiler) mayCreate(name string) bool {
	settings, configured := c.bound.Namespaces[name]
	return name != "" && name != "default" && !strings.HasPrefix(name, "kube-") && (settings.Create || !configured)
}

func (c *compiler) addNamespace(a *app, name string) *draft {
	d := a.add(c.namespaceBefore(a, name), object.Implied, nil)
	if d.finished = d.Body != nil; !d.finished {
		d.Body = map[string]any{"apiVersion": "v1", "kind": "Namespace", "metadata": map[string]any{"name": name}}
	}
	d.Ref = namespace(name)
	return d
}

// warnOfUnusedNamespaces finds the entries of cluster.namespaces that have no effect.
func (c *compiler) warnOfUnusedNamespaces() {
	if c.partial || len(c.bound.Namespaces) == 0 {
		return
	}
	used := c.usedNamespaces()
	for name, settings := range c.bound.Namespaces {
		at, subject := c.bound.Tree.Locate("cluster", "namespaces", name).Key, dotted.Field("cluster", "namespaces", name)
		switch {
		case c.index[namespace(name)] != nil:
		case !used[name]:
			warning := diag.Warningf(diag.UnknownReference, at, "%s has no effect, since no object lives in that namespace", subject)
			warning.Help = "remove it; for an empty namespace, write a Namespace object"
			if near, ok := suggest.Nearest(name, slices.Collect(maps.Keys(used))); ok {
				warning.Help = "did you mean " + near + "?"
			}
			c.problems = append(c.problems, warning)
		case len(settings.Labels)+len(settings.Annotations) > 0 && !c.mayCreate(name):
			c.problems = append(c.problems, diag.Warningf(diag.Unsupported, at,
				"the labels and annotations of %s are not applied, since podc does not create that Namespace", subject).
				WithHelp("remove them, or write the Namespace as an object and adopt it"))
		}
	}
}

// usedNamespaces holds those that objects live in or copy from, and those that an instance with no objects there may be meant for.
func (c *compiler) usedNamespaces() map[string]bool {
	used := map[string]bool{}
	for _, declared := range c.bound.Tree.Instances {
		if c.bound.Instance(declared.Address) == nil {
			used[declared.Address.Key], used[declared.Address.Module] = true, true
		}
	}
	for _, a := range c.apps {
		used[a.Namespace] = true
		for _, d := range a.drafts {
			used[d.Ref.Namespace] = true
			for _, value := range d.Late {
				for _, source := range recipe.Sources(value) {
					used[source.Namespace] = true
				}
			}
		}
	}
	return used
}

func namespace(name string) object.Ref { return object.Ref{Kind: "Namespace", Name: name} }

// label adds what the instance, and cluster.namespaces, put on an object's metadata.
func (c *compiler) label(d *draft) {
	put := func(field string, values map[string]string) {
		for key, value := range values {
			data.Ensure(d.Body, "metadata", field)[key] = value
		}
	}
	if !c.beyondTeam(d) {
		put("labels", d.app.Labels)
		put("annotations", d.app.Annotations)
	}
	if d.Source == object.Implied {
		// Other instances may live there, and must not wait for this one's sake.
		for _, key := range []string{object.AnnotationDependsOn, object.AnnotationReady, object.AnnotationFailed, object.AnnotationWave} {
			delete(data.Map(d.Body, "metadata", "annotations"), key)
		}
	}
	if d.Ref == namespace(d.Ref.Name) {
		put("labels", c.bound.Namespaces[d.Ref.Name].Labels)
		put("annotations", c.bound.Namespaces[d.Ref.Name].Annotations)
	}
}
