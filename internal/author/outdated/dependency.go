package outdated

import (
	"cmp"
	"maps"
	"slices"

	"podc.dev/podc/bind"
	"podc.dev/podc/compile"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/load/project"
	"podc.dev/podc/internal/load/source"
	"podc.dev/podc/lang"
	"podc.dev/podc/object"
)

// use is an instance's use of one version of something.
type use struct {
	app  object.Instance
	kind Kind
	name string
	// version is a tag, a version, a range or a git ref. Only an image has a digest beside it.
	version, digest string
}

// dependency is a use, and all that is learnt of it.
type dependency struct {
	use
	at diag.Range
	// A chart has chart, and a module's source or an include has module.
	chart  source.Chart
	module source.Module
	// fromChart says that an image is only in objects that a chart rendered.
	fromChart bool
	// option names the module's option that holds an image, if the instance leaves that unset.
	option string
	// sites are the places where the tree writes its version and its digest.
	sites []site

	// current is the version in effect, and newer holds those that it may move to, the newest first.
	current string
	newer   []release
	// beyond is a version that is newer still, and outside a range.
	beyond  string
	written *release
	err     error
}

func (d *dependency) isDefault() bool { return d.option != "" && len(d.sites) == 0 }

// dependenciesOf lists what a tree uses, in order and once each.
func dependenciesOf(result *compile.Result) []*dependency {
	fetched := result.Bound.Tree.Fetched()
	var all []*dependency
	for _, f := range fetched {
		if f.Module == "" {
			all = append(all, onSource(f, object.Instance{}, Include))
		}
	}
	for _, instance := range result.Bound.Instances {
		all = append(all, chartsOf(instance)...)
		all = append(all, sourceOf(fetched, instance)...)
	}
	for _, o := range result.Objects() {
		all = append(all, imagesOf(result.Bound, o)...)
	}
	found := map[use]*dependency{}
	for _, d := range all {
		if first := found[d.use]; first == nil || first.fromChart {
			found[d.use] = d
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b *dependency) int {
		return cmp.Or(a.app.Compare(b.app), cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name),
			cmp.Compare(a.version, b.version), cmp.Compare(a.digest, b.digest))
	})
}

func chartsOf(instance *bind.Instance) (found []*dependency) {
	for _, c := range instance.Charts {
		if c.Path.Abs == "" {
			found = append(found, &dependency{
				use:   use{app: instance.Instance, kind: Chart, name: cmp.Or(c.Name, withoutLogin(c.OCI)), version: c.Version},
				at:    instance.Locate("charts", c.Key, "chart", "version"),
				chart: source.Chart{Repo: c.Repo, Name: c.Name, OCI: c.OCI, Version: c.Version},
			})
		}
	}
	return found
}

// sourceOf looks among the sources of an instance's team, and then among the platform's.
func sourceOf(fetched []lang.Fetched, instance *bind.Instance) []*dependency {
	for _, team := range []*lang.Team{instance.Confined, nil} {
		if i := slices.IndexFunc(fetched, func(f lang.Fetched) bool { return f.Module == instance.Instance.Module && f.Team == team }); i >= 0 {
			return []*dependency{onSource(fetched[i], instance.Instance, Module)}
		}
	}
	return nil
}

func onSource(f lang.Fetched, app object.Instance, kind Kind) *dependency {
	m := project.ModuleOf(f.Source)
	return &dependency{use: use{app: app, kind: kind, name: withoutLogin(f.Address()), version: m.Wanted()}, at: f.VersionAt, module: m}
}

// owner names what has the dependency.
func (d *dependency) owner() string {
	if d.kind == Include {
		return "cluster.include"
	}
	return d.app.String()
}

var login = lazy.Regexp(`^(https?|oci)://[^/]*@`)

func withoutLogin(address string) string { return login().ReplaceAllString(address, "$1://") }

// taggedImage matches an image's name, its tag, and the digest if it has one.
var taggedImage = lazy.Regexp(`^((?:[\w.-]+(?::\d+)?/)?[a-z0-9][a-z0-9._/-]*):(\w[\w.-]*)(?:@(sha256:[0-9a-f]{64}))?$`)

// imagesOf finds the images of pods, and those that custom resources name in the usual way.
func imagesOf(bound *bind.Result, o *object.Object) (found []*dependency) {
	if slices.Contains([]string{"Secret", "ConfigMap", "CustomResourceDefinition"}, o.Ref.Kind) {
		return nil
	}
	for _, image := range imageFields(o.Body, "") {
		parts := taggedImage().FindStringSubmatch(image)
		if parts == nil {
			continue
		}
		owner := ownerOf(bound, o, image)
		d := &dependency{use: use{owner.Instance, Image, parts[1], parts[2], parts[3]}, at: owner.Origin, fromChart: o.Source == object.FromChart}
		if option := optionWith(owner, image); owner.Written()[option] == nil {
			d.option = option
		}
		found = append(found, d)
	}
	return found
}

func imageFields(value any, key string) (images []string) {
	switch value := value.(type) {
	case string:
		if key == "image" || key == "imageName" || key == "reference" {
			return []string{value}
		}
	case []any:
		for _, item := range value {
			images = append(images, imageFields(item, "")...)
		}
	case map[string]any:
		for name, field := range value {
			// A volume names its image in image.reference.
			if name != "metadata" && (name != "reference" || key == "image") {
				images = append(images, imageFields(field, name)...)
			}
		}
	}
	return images
}

// ownerOf returns the instance that chooses an object's image. A provider's Job belongs to its consumer, but runs the provider's image.
func ownerOf(bound *bind.Result, o *object.Object, image string) *bind.Instance {
	consumer := bound.Instance(o.App)
	if o.Need == (object.Need{}) || optionWith(consumer, image) != "" {
		return consumer
	}
	for _, need := range consumer.Needs {
		if provider := bound.Instance(need.Provider.Instance); provider != nil && optionWith(provider, image) != "" {
			return provider
		}
	}
	return consumer
}

func optionWith(instance *bind.Instance, image string) string {
	for _, name := range slices.Sorted(maps.Keys(instance.Options)) {
		if text, _ := instance.Options[name].(string); text == image {
			return name
		}
	}
	return ""
}
