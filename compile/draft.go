package compile

import (
	"fmt"
	"slices"

	"podc.dev/podc/bind"
	"podc.dev/podc/compile/internal/shape"
	"podc.dev/podc/compile/internal/workload"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/kube/manifest"
	"podc.dev/podc/internal/kube/objdiff"
	"podc.dev/podc/object"
)

// app is an instance while its objects are being made.
type app struct {
	*bind.Instance
	drafts []*draft
	// hooks are those that were set aside.
	hooks []*draft
	// partial says that a mistake has kept some of its objects out.
	partial    bool
	faults     []fault
	links      []object.Link
	releases   []object.Release
	violations []object.Violation
	applied    []appliedPatch
	claims     []claimed
	// encrypted holds the names of the encrypted files that it may read.
	encrypted map[string]bool
	// mounted names the files that its containers mount.
	mounted []string
	// neighbours are what it brings for any pod to meet.
	neighbours []neighbour
	// last is the same instance in the last run, and earlier is too if finishing would do the same to the objects of both.
	// They are nil once this run is kept.
	last, earlier *app
	// alike says that its objects are those of the last run. Its check has looked some up, and if wide has read others too.
	alike, wide bool
	looked      []object.Ref
	// The rest is kept for the next run. Used lists the claims that its own objects are known to use.
	verdict    *verdict
	used       []object.Ref
	advised    []advice
	gathered   []*draft
	expansions []expansion
}

// draft is an object, and the way back to what wrote it.
type draft struct {
	*object.Object
	app *app
	// need is set for an object of a fulfilment.
	need *bind.Need

	// One of these says where it was written: the key under objects, the
	// manifest, the runtime need's options, or the chart's key and template.
	key      string
	manifest *manifest.Object
	runtime  *workload.Request
	template string

	// written is the body as a module gave it, which must not change.
	written map[string]any
	// finished says that the body is an earlier run's, which must not change either.
	finished bool

	// checksummed says that a workload has a checksum over a late value, and inherits holds each generated key's Inherit.
	checksummed bool
	inherits    map[string][]object.SecretKey

	// kustomized says that Kustomize has built it, and hidesText that its recipes hold text which was a Secret's value.
	kustomized, hidesText bool
	// unread says that it is still encrypted, so that no check of it means anything.
	unread bool

	// named says that its name is a default.
	named   bool
	patches []*bind.Patch
	// unpatched is the body before its first patch.
	unpatched map[string]any
	// moved says that a patch has changed its namespace.
	moved bool
	// taken says that a provider made it, and a team's patch has made it the team's own.
	taken bool
	// invalid says that it has an error, which others would only follow from.
	invalid bool
	// schemaless says that no schema could check it, and fits that the check found no problem.
	schemaless, fits bool
}

// fault is a diagnostic whose message may lack the object that it is about.
// One line often makes many objects, and its mistake is then reported once.
type fault struct {
	diag.Diagnostic
	subject string
}

func (a *app) report(d diag.Diagnostic) { a.faults = append(a.faults, fault{Diagnostic: d}) }

// add takes a body over as one of the app's objects.
func (a *app) add(body map[string]any, source object.Source, need *bind.Need) *draft {
	d := &draft{Object: &object.Object{Body: body, App: a.Instance.Instance, Source: source, Origin: a.Origin}, app: a, need: need}
	if need != nil {
		d.Need = need.Need
		if need.Origin.File != "" && !need.Origin.Builtin() {
			d.Origin = need.Origin
		}
	}
	a.drafts = append(a.drafts, d)
	return d
}

// report notes a diagnostic about the object.
func (d *draft) report(diagnostic diag.Diagnostic) {
	diagnostic.Message, diagnostic.Help = objdiff.Mask(diagnostic.Message, d.Body, d.Random), objdiff.Mask(diagnostic.Help, d.Body, d.Random)
	subject := d.Ref.String()
	if d.Ref.Kind == "" {
		subject = d.describe()
	} else if d.template != "" {
		subject += ", from " + d.template
	}
	d.app.faults = append(d.app.faults, fault{diagnostic, subject})
}

// fail notes an error in a field. The message goes on from the field's name.
func (d *draft) fail(p shape.Problem) {
	d.invalid = true
	d.report(p.Diagnostic(d.locate(p.OnKey, p.Path...), dotted.Field(p.Path...)))
}

// validated reports whether the object is not exempt from checks.
func (d *draft) validated() bool {
	return data.String(d.Body, "metadata", "annotations", object.AnnotationValidate) != "false"
}

func (d *draft) defaultName() string {
	if d.need != nil {
		return d.need.Consumer.ObjectName
	}
	return d.app.Name
}

// describe says what made the object.
func (d *draft) describe() string {
	owner := d.App.String()
	if d.need != nil {
		owner = d.Need.String()
	}
	switch {
	case d.manifest != nil:
		return "a manifest of " + owner
	case d.template != "":
		return d.template + " of " + owner
	case d.runtime != nil && d.need.Parent == object.Need{} && d.need.Consumer.ObjectName == d.app.Name:
		return "the runtime of " + d.App.String()
	case d.need != nil:
		return fmt.Sprintf("%s for %s", d.need.Provider, owner)
	case d.key != "":
		return owner + "." + dotted.Field("objects", d.key)
	}
	return owner
}

// diagnostics gathers all that the run found, each mistake once.
func (c *compiler) diagnostics() diag.List {
	type mistake struct {
		at      diag.Range
		message string
	}
	var faults []fault
	others := map[mistake]int{}
	for _, a := range c.apps {
		for _, f := range a.faults {
			key := mistake{f.Range, f.Message}
			others[key]++
			if others[key] == 1 {
				faults = append(faults, f)
			}
		}
	}
	list := slices.Concat(c.bound.Diagnostics, c.problems)
	for _, f := range faults {
		if more := others[mistake{f.Range, f.Message}] - 1; f.subject != "" && more > 0 {
			f.subject += fmt.Sprintf(" and %d more", more)
		}
		if f.subject != "" {
			f.Message = f.subject + ": " + f.Message
		}
		list = append(list, f.Diagnostic)
	}
	return list.Sorted()
}
