package bind

import (
	"cmp"
	"slices"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/suggest"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang"
	"podc.dev/podc/object"
)

// instance is the working state of an Instance.
type instance struct {
	*Instance
	r           *resolver
	declaration *lang.Instance
	// module is nil when it is unknown or has mistakes.
	module   *lang.Module
	app      map[string]any
	disabled bool
	// parent is set if a module declares the instance, and nest if its own module declares any.
	parent   *instance
	children []*instance
	nest     *nest
	// main is its one child with that key.
	main *instance
	// frameSeen is the version of the parent's frame that the body is evaluated with.
	frameSeen int
	// twin says that another instance has the same name and namespace.
	twin bool
	// first is the body while no need is known.
	first         lang.Body
	firstProblems diag.List
	// introduced holds the fields that its names were taken from.
	introduced map[string]any
	// marked is set if a fact has a dollar.
	marked markedInstance

	// solved is the last pass. Others read offer, which changes only between rounds.
	solved *pass
	offer  *offer
	meter  ir.Meter
	// audience is set if the module reads consumers.
	audience *audience
	// unedited is as findUnedited gives it, until this run is kept.
	unedited *instance
	// passes holds those that the next run may take over.
	passes []*pass
	// known says that no value is pending, and stuck that one is, and not because of a mistake.
	known, stuck bool
	// earlier holds mistakes of rounds before the last, in case what they left hides them in that one.
	earlier []mistake

	problems diag.List
}

func instanceFields() []string {
	return []string{"name", "namespace", "enabled", "needs", "dependsOn", "objects", "labels", "annotations", "patches", "podc"}
}

func isInstanceField(name string) bool { return slices.Contains(instanceFields(), name) }

func (in *instance) address() object.Instance { return in.declaration.Address }

func (in *instance) body() lang.Body {
	if in.solved != nil {
		return in.solved.body
	}
	return in.first
}

// introduce works out what cannot depend on a need: the module, the names, and whether the instance is enabled.
func (in *instance) introduce() {
	in.findModule()
	in.findUnedited()
	byDefault, home := in.defaultNames()
	in.Name, in.Namespace = byDefault, cmp.Or(home, in.defaultNamespace(byDefault))
	var problems []lang.Problem
	readsApp := slices.ContainsFunc(in.declaration.Reads, func(read lang.Read) bool { return read.Path[0] == "app" })
	// The names may read each other through app, so each try starts from what the last one gave.
	for try := 0; ; try++ {
		in.app = map[string]any{"name": in.Name, "namespace": in.Namespace}
		if old := in.unedited; old != nil && !readsApp && old.firstProblems == nil {
			in.first = old.first.Of(in.declaration)
		} else if try == 0 || readsApp {
			in.first, in.firstProblems = in.declaration.Eval(in.app, waiting())
		}
		problems = nil
		form := ir.NewForm(in.first.Fields, &problems)
		in.disabled = !form.Field("enabled").Truth(true)
		name := cmp.Or(form.Field("name").Text(), byDefault)
		namespace := cmp.Or(form.Field("namespace").Text(), home, in.defaultNamespace(name))
		if name == in.Name && namespace == in.Namespace {
			break
		}
		if try == 3 {
			field := map[bool]string{true: "name", false: "namespace"}[name != in.Name]
			form.Field(field).Refuse(diag.Errorf(diag.Cycle, diag.Range{}, "%s depends on itself, through app", field).
				WithHelp("compute it from vars, or write it out"))
			in.Name, in.Namespace = byDefault, in.defaultNamespace(byDefault)
			break
		}
		in.Name, in.Namespace = name, namespace
	}
	for _, field := range []string{"name", "namespace", "enabled"} {
		if pending, ok := in.first.Fields[field].(lang.Pending); ok && pending.On != "" {
			problems = append(problems, lang.Problem{Diagnostic: dependsOnNeeds(field), Path: []string{field}})
		}
	}
	in.introduced = in.first.Fields
	in.placeAll(problems)
	for _, field := range []string{"name", "namespace"} {
		_, pending := in.first.Fields[field].(lang.Pending)
		if pending || slices.ContainsFunc(problems, func(p lang.Problem) bool { return p.Path[0] == field }) {
			in.app[field], in.app["namespace"] = lang.Pending{}, lang.Pending{}
		}
	}
	if in.disabled || in.module == nil {
		in.problems = append(in.problems, in.firstProblems...)
		in.checkNested()
	}
}

func dependsOnNeeds(field string) diag.Diagnostic {
	return diag.Errorf(diag.Cycle, diag.Range{}, "%s cannot depend on needs", field).
		WithHelp("providers must know it before they answer: compute it from vars, or write it out")
}

func (in *instance) findModule() {
	if in.declaration.Absent {
		return
	}
	name, tree := in.address().Module, in.tree()
	in.module, in.problems = tree.Module(name)
	in.problems = slices.Clone(in.problems)
	if in.module != nil {
		in.Description, in.nest = in.module.Description(), in.newNest(in.module)
		if slices.ContainsFunc(in.module.Reads(), readsConsumers) {
			in.audience = &audience{value: waiting()}
		}
	} else if known := tree.Modules(); !slices.Contains(known, name) {
		at := in.declaration.Module
		d := ir.Suggest(diag.Errorf(diag.UnknownModule, at, "there is no module %s", name), at, name, known, "")
		if _, near := suggest.Nearest(name, known); !near {
			d.Help = "write it in modules/" + name + "/, or run any container with apps.workload." + name + "; `podc doc` lists the modules"
		}
		in.problems = append(in.problems, d)
	}
}

// placeAll reports problems whose paths start at the instance.
func (in *instance) placeAll(problems []lang.Problem) {
	for _, p := range problems {
		in.problems = append(in.problems, in.placed(p))
	}
}

func (r *resolver) markTwins() {
	seen := make(map[[2]string]*instance, len(r.all))
	for _, in := range r.enabled() {
		if other := seen[[2]string{in.Namespace, in.Name}]; other != nil {
			noteTwins(other, in)
		}
		seen[[2]string{in.Namespace, in.Name}] = in
	}
}

// checkNames refuses, once, the names that each of the instance's objects would be refused for.
func (in *instance) checkNames() (problems []lang.Problem) {
	if in.parent != nil && in.parent.checkNames() != nil {
		return nil
	}
	fields := in.body().Fields
	refuse := func(field, text string, longest int) {
		d := badName("the "+field+" of "+in.address().String(), text, longest)
		if fields[field] == nil {
			d.Help = strings.Replace(d.Help, "use", "set "+field+" to", 1)
			field = "name"
		}
		problems = append(problems, lang.Problem{Diagnostic: d, Path: []string{field}})
	}
	switch {
	case !isName(in.Name, maxName, true):
		refuse("name", in.Name, maxLabel)
	case !isName(in.Namespace, maxLabel, false):
		refuse("namespace", in.Namespace, maxLabel)
	}
	return problems
}

// Written returns the instance's fields as the cluster files set them, without the module's defaults. It must not be changed.
func (i *Instance) Written() map[string]any { return i.state.body().Fields }

// Layers returns what each tree says about the instance, or nil if none overrides it.
func (i *Instance) Layers() *lang.Layers { return i.state.body().Layers }
