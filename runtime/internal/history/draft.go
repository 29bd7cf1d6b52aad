package history

// Cutting a set up into one version for each instance.

import (
	"cmp"
	"slices"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/desired"
	"podc.dev/podc/runtime/internal/fields"
)

// version is an instance as one set declares it. It has its own copy of the Namespaces and CRDs that it shares.
type version struct {
	about about
	items []item
	// places says where among the items an object is. Hooks may share a name.
	places map[object.Ref][]int
}

// draft is a version that may become a step.
type draft struct {
	version
	app    object.Instance
	digest string
	// objects and secrets run beside the items.
	objects []*desired.Object
	secrets []*sealed
}

func isShared(o *object.Object) bool { return o.Source == object.Implied || len(o.SharedWith) > 0 }

// draftsOf returns a draft for each instance that a pass covers.
func draftsOf(set *desired.Set, covers func(object.Instance) bool) map[object.Instance]*draft {
	drafts := map[object.Instance]*draft{}
	with := func(app object.Instance, do func(*draft)) {
		if drafts[app] == nil && covers(app) {
			drafts[app] = &draft{app: app}
		}
		if d := drafts[app]; d != nil {
			do(d)
		}
	}
	compiled := set.Compiled
	policy := compiled.Policy
	policy.Violations = nil
	with(object.Instance{}, func(d *draft) { d.about.Kubernetes, d.about.Policy = compiled.Cluster.Kubernetes, &policy })
	for _, app := range compiled.Apps {
		app.Options = nil
		with(app.Instance, func(d *draft) { d.about.App = &app })
	}
	for _, binding := range compiled.Bindings {
		binding.Options = nil
		with(binding.Need.Instance, func(d *draft) { d.about.Bindings = append(d.about.Bindings, binding) })
	}
	for _, release := range compiled.Releases {
		// The digest covers the chart's values. The release's record has it too.
		release.Digest, release.New = "", false
		with(release.App, func(d *draft) { d.about.Releases = append(d.about.Releases, release) })
	}
	for _, link := range compiled.Links {
		if from := set.Get(link.From); from != nil {
			with(from.App, func(d *draft) { d.about.Links = append(d.about.Links, link) })
		}
	}
	for _, violation := range compiled.Policy.Violations {
		if o := set.Get(violation.Ref); o != nil {
			with(o.App, func(d *draft) { d.about.Violations = append(d.about.Violations, violation) })
		}
	}
	for _, o := range slices.Concat(set.Objects, set.Hooks) {
		namespace := set.Get(object.Ref{Kind: "Namespace", Name: o.Ref.Namespace})
		for _, app := range append([]object.Instance{o.App}, o.SharedWith...) {
			with(app, func(d *draft) {
				if namespace != nil && namespace.Source == object.Implied && !slices.Contains(d.objects, namespace) {
					d.objects = append(d.objects, namespace)
				}
				if !isShared(o.Object) || !slices.Contains(d.objects, o) {
					d.objects = append(d.objects, o)
				}
			})
		}
	}
	for _, d := range drafts {
		d.finish(set)
	}
	return drafts
}

// finish splits the draft's objects, and works out its digest from their public parts.
func (d *draft) finish(set *desired.Set) {
	hasSecret := slices.ContainsFunc(d.objects, func(o *desired.Object) bool {
		return o.IsSecret() && o.Record == nil && (len(data.Map(o.Manifest, "data")) > 0 || o.Source == object.FromChart)
	})
	var hashes []string
	for _, o := range d.objects {
		byProvider := o.Source != object.FromChart && o.Source != object.FromRuntime &&
			slices.ContainsFunc(d.about.Bindings, func(b object.Binding) bool { return b.Need == o.Need && b.Contract != "secret" })
		recipes := secretRecipes(o, byProvider)
		it, secret := split(o, secretFields(o, hasSecret, recipes != nil), recipes)
		it.Aside = set.Get(o.Ref) != o
		d.items, d.secrets = append(d.items, it), append(d.secrets, secret)
		if secret == nil && !isShared(o.Object) {
			hashes = append(hashes, o.Hash)
		} else {
			hashes = append(hashes, it.hash())
		}
	}
	d.index()
	slices.Sort(hashes)
	app := cmp.Or(d.about.App, &object.App{})
	rules := []any{hashes, app.Timeout, app.NoWait}
	if app.OwnedBy != "" {
		rules = append(rules, app.OwnedBy, app.Namespace, app.Name)
	}
	for _, on := range app.DependsOn {
		rules = append(rules, on)
	}
	for _, binding := range d.about.Bindings {
		rules = append(rules, binding.Need, binding.Provider)
	}
	if d.about.Policy != nil {
		rules = append(rules, d.about.Policy)
	}
	d.digest = fields.Hash(rules)
}

// hash covers an item's public part. Which instance a shared object is counted to depends on the others, and is left out.
func (it item) hash() string {
	body := it.Object.Body
	if isShared(it.Object) && data.String(body, "metadata", "annotations", object.AnnotationApp) != "" {
		body = fields.Without(body, []fields.Pointer{{"metadata", "annotations", object.AnnotationApp}})
	}
	return fields.Hash([]any{body, it.Object.Late})
}

// find returns the item that stands where another does in its own version.
func (v version) find(like item) (item, bool) {
	for _, i := range v.places[like.Object.Ref] {
		if it := v.items[i]; it.Aside == like.Aside && (!it.Aside || slices.Equal(it.Object.Hook.Events, like.Object.Hook.Events)) {
			return it, true
		}
	}
	return item{}, false
}

func (v *version) index() {
	v.places = make(map[object.Ref][]int, len(v.items))
	for i, it := range v.items {
		v.places[it.Object.Ref] = append(v.places[it.Object.Ref], i)
	}
}

func (v version) seals() (ids []sealID) {
	for _, it := range v.items {
		if it.Seal != "" {
			ids = append(ids, it.Seal)
		}
	}
	slices.Sort(ids)
	return ids
}
