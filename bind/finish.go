package bind

import (
	"maps"
	"slices"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang"
	"podc.dev/podc/object"
)

// finish fills in the Instance from its last pass, and words its mistakes.
func (in *instance) finish() {
	p := in.solved
	if p == nil {
		in.Broken = true
		return
	}
	var problems []lang.Problem
	body := ir.NewForm(p.body.Fields, &problems)
	in.readWaiting(body.Field("podc"))
	in.readOwnFields(body)
	in.readOutput(&problems)
	in.checkNested()
	in.Options, in.Provides, in.Consumers = p.options, in.contracts(), in.consumersRead()

	mistakes, earlier, sound := slices.Clone(p.mistakes), p.group.earlier, true
	in.eachNeed(func(n *need) {
		in.Needs, mistakes = append(in.Needs, &n.Need), append(mistakes, n.mistakes...)
		n.describe()
		sound = sound && n.answer != nil
		if n.answer != nil {
			mistakes, earlier = append(mistakes, n.answer.mistakes...), slices.Concat(earlier, n.answer.earlier)
			n.readAnswer()
		}
	})
	slices.SortFunc(in.Needs, func(a, b *Need) int { return a.Need.Compare(b.Need) })
	var references, encoded []lang.Problem
	if !p.vetted {
		in.refuseReferences(&references)
		encoded = in.encodedSecrets()
		p.vetted = references == nil && encoded == nil
	}
	problems = append(problems, references...)
	if len(in.Needs)+len(in.Objects)+len(in.Charts)+len(in.Manifests)+len(in.Kustomizations)+len(in.children) > 0 {
		problems = append(problems, in.checkNames()...)
	}
	in.placeAll(slices.Concat(problems, encoded, in.checkConfined()))
	in.earlier = earlier
	for _, m := range mistakes {
		in.problems = append(in.problems, m())
	}
	in.Broken = !sound || !in.known || in.module == nil || in.r.Tree.Partial || in.tree().Partial || in.problems.HasErrors()
	if in.Broken {
		in.giveUp()
	}
	in.escapeFacts()
}

// describe completes the need's Binding.
func (n *need) describe() {
	if !n.described {
		n.Takes = n.takes()
	}
	if !n.placed {
		n.Origin = n.origin()
	}
	n.ChosenAt, n.described, n.placed = n.chosenAt(), true, true
}

func (in *instance) giveUp() {
	in.Broken, in.Objects, in.Manifests, in.Kustomizations, in.Charts, in.Patches = true, nil, nil, nil, nil, nil
}

func (in *instance) contracts() (names []string) {
	for name := range in.offer.provides {
		if name != ir.More {
			names = append(names, name)
		}
	}
	ports, _ := ir.Lookup(in.offer.own, runtimeContract, "ports")
	if len(fieldsOf(ports)) > 0 && in.offer.runtime != nil && !slices.Contains(names, serviceContract) {
		names = append(names, serviceContract)
	}
	slices.Sort(names)
	return names
}

func (in *instance) readOwnFields(body ir.Form) {
	for _, field := range []string{"name", "namespace", "enabled"} {
		if in.introduced[field] == nil && body.Field(field).IsSet() {
			body.Field(field).Refuse(dependsOnNeeds(field))
		}
	}
	in.Labels, in.Annotations = body.Field("labels").Texts(), body.Field("annotations").Texts()
	for _, item := range body.Field("dependsOn").Listed() {
		if address, ok := in.r.instanceAt(item); ok && !slices.Contains(in.DependsOn, address) {
			in.DependsOn = append(in.DependsOn, address)
		}
	}
	in.Objects = in.readObjects(body.Field("objects"), nil)
	patches := body.Field("patches")
	for _, key := range patches.Keys() {
		if form := patches.Field(key); form.IsSet() {
			in.Patches = append(in.Patches, readPatch(key, form))
		}
	}
}

func (in *instance) readObjects(form ir.Form, into map[string]map[string]any) map[string]map[string]any {
	fields := form.Struct()
	if _, direct := fields["kind"].(string); direct {
		form.Refuse(diag.Errorf(diag.Conflict, diag.Range{}, "each entry of objects has a key, before its fields").
			WithHelp("write objects.<key>.kind, with a key of your choice"))
		return into
	}
	for key, value := range fields {
		body, ok := value.(map[string]any)
		if !ok {
			form.Field(key).Struct()
			continue
		}
		if into == nil {
			into = make(map[string]map[string]any, len(fields))
		}
		if into[key] != nil {
			form.Field(key).Refuse(diag.Errorf(diag.DuplicateObject, diag.Range{}, "the module already has %s", form.Field(key).Name()).
				WithHelp("take another key, or change the module's object with a patch"))
		}
		if into[key] = body; in.survey().paddedNumber {
			into[key] = ir.TrimAll(body)
		}
	}
	return into
}

// readOutput reads the module's objects, manifests, kustomizations and charts.
func (in *instance) readOutput(problems *[]lang.Problem) {
	output := ir.NewForm(in.solved.output, problems)
	in.Objects = in.readObjects(output.Field("objects"), in.Objects)
	in.Manifests = in.paths(output.Field("manifests"))
	in.Substitute = readVariables(output.Field("substitute"))
	kustomizations := output.Field("kustomizations")
	for _, key := range kustomizations.Keys() {
		in.Kustomizations = append(in.Kustomizations, in.readKustomization(key, kustomizations.Field(key)))
	}
	charts := output.Field("charts")
	for _, key := range charts.Keys() {
		in.Charts = append(in.Charts, in.readChart(key, charts.Field(key)))
	}
	if in.module == nil || in.module.At.Builtin() {
		return
	}
	var own []lang.Problem
	ir.NewForm(in.solved.output, &own).
		Only("a module", "description", "options", "needs", "provides", "objects", "manifests", "substitute", "kustomizations", "charts",
			"apps", "patches", "gates")
	for name := range in.offer.provides {
		if contract, mistakes := in.tree().Contract(name); contract == nil && mistakes == nil && name != ir.More {
			own = append(own, lang.Problem{Diagnostic: unknownContract(in.tree(), name), Path: []string{"provides", name}, OnKey: true})
		}
	}
	for _, p := range own {
		in.problems = append(in.problems, p.At(in.module.Trace(p.Path...).Place))
	}
}

func (in *instance) paths(form ir.Form) (paths []Path) {
	for _, item := range form.Listed() {
		if written := item.Text(); written != "" {
			paths = append(paths, in.Path(written, item.Path()...))
		} else if item.Value == "" {
			item.Refuse(diag.Errorf(diag.Conflict, diag.Range{}, "this path is empty").WithHelp("name a file, or remove it"))
		}
	}
	return paths
}

func (in *instance) readKustomization(key string, form ir.Form) Kustomization {
	if form.Only("a kustomization", "path", "kustomization", "substitute") {
		form.Require("path")
	}
	k := Kustomization{Key: key, Fields: ir.TrimAll(form.Field("kustomization").Struct()), Substitute: readVariables(form.Field("substitute"))}
	if written := form.Field("path").Text(); written != "" {
		k.Path = in.Path(written, form.Field("path").Path()...)
	}
	return k
}

// readVariables gives nil only if substitute is unset: with no variables, defaults are still filled in.
func readVariables(form ir.Form) map[string]any {
	if !form.IsSet() {
		return nil
	}
	variables := map[string]any{}
	maps.Copy(variables, form.Struct())
	return variables
}

func (in *instance) readChart(key string, form ir.Form) Chart {
	if form.Only("a chart", "chart", "values", "valuesFiles", "hiddenValues", "postRenderers", "release", "skipCrds", "skipHooks") {
		form.Require("chart")
	}
	source := form.Field("chart")
	known := source.Only("chart", "path", "repo", "name", "oci", "version")
	chart := Chart{
		Key: key, Repo: source.Field("repo").Text(), Name: source.Field("name").Text(), OCI: source.Field("oci").Text(),
		Version: source.Field("version").Text(), Release: form.Field("release").Text(),
		Values: form.Field("values").Struct(), ValuesFiles: in.paths(form.Field("valuesFiles")),
	}
	chart.HiddenValues, chart.SkipCRDs = form.Field("hiddenValues").Truth(false), form.Field("skipCrds").Truth(false)
	for _, action := range form.Field("skipHooks").Items() {
		name := action.Text()
		chart.SkipHooks = append(chart.SkipHooks, name)
		if name != "" && !slices.Contains([]string{"install", "upgrade", "rollback", "delete"}, name) {
			action.Refuse(diag.Errorf(diag.Conflict, in.Locate(action.Path()...), "%s must be install, upgrade, rollback or delete", action.Name()))
		}
	}
	for _, renderer := range form.Field("postRenderers").Items() {
		renderer.Only("a post-renderer", "patches", "images")
		chart.PostRenderers = append(chart.PostRenderers, ir.TrimAll(renderer.Struct()))
	}
	if written := source.Field("path").Text(); written != "" {
		chart.Path = in.Path(written, source.Field("path").Path()...)
	}
	fields, isStruct := source.Value.(map[string]any)
	has := func(names ...string) bool { return slices.Equal(ir.Keys(fields), names) }
	if isStruct && known && ir.Known(fields) && !has("path") && !has("name", "repo", "version") && !has("oci", "version") {
		d := diag.Errorf(diag.Conflict, diag.Range{}, "a chart has path, or repo, name and version, or oci and version")
		if has("name", "repo") || has("oci") {
			d = diag.Errorf(diag.Conflict, diag.Range{}, "this chart needs a version")
		}
		source.Refuse(d.WithHelp("write {path: …}, {repo: …, name: …, version: …} or {oci: …, version: …}"))
	}
	return chart
}

// readAnswer reads the objects of the need's fulfilment, and checks its form.
func (n *need) readAnswer() {
	if n.answer.module == nil || n.answer.read {
		return
	}
	var problems []lang.Problem
	output := ir.NewForm(n.answer.output, &problems)
	output.Only("a fulfilment", fulfilmentFields()...)
	for condition := range output.Field("requires").Struct() {
		output.Field("requires").Field(condition).Truth(true)
	}
	n.Objects = n.pass.readObjects(output.Field("objects"), nil)
	n.answer.read = problems == nil
	for _, p := range problems {
		place, _ := n.traceAnswer(p.Path, p.OnKey)
		n.pass.problems = append(n.pass.problems, p.At(place))
	}
}

// results visits what the instance gives to the compiler, and what is needed to know that it is right.
func (in *instance) results(visit func(path []string, value any)) {
	visit(nil, in.solved.body.Fields)
	visit(nil, in.solved.output)
	in.eachNeed(func(n *need) {
		visit(n.Path, n.Options)
		visit(n.Path, n.Facts)
		if n.answer != nil {
			visit(n.Path, n.answer.output)
		}
	})
}

// refuseReferences notes each reference in what goes into objects.
func (in *instance) refuseReferences(problems *[]lang.Problem) {
	if !in.survey().reference {
		return
	}
	check := func(value any, path ...string) { *problems = append(*problems, referencesIn(value, path...)...) }
	check(in.solved.body.Fields["patches"], "patches")
	for _, field := range []string{"objects", "charts", "kustomizations", "substitute"} {
		check(in.solved.body.Fields[field], field)
		check(in.solved.output[field], field)
	}
	in.eachNeed(func(n *need) {
		if check(n.Options, n.Path...); n.answer != nil && !ir.HasReference(n.Options) {
			check(n.answer.output["objects"], append(slices.Clip(n.Path), "objects")...)
		}
	})
}

// referencesIn refuses each reference in a value that stands at a path.
func referencesIn(value any, path ...string) (problems []lang.Problem) {
	if !ir.HasReference(value) {
		return nil
	}
	ir.Walk(value, func(rest []string, leaf any) bool {
		if reference, ok := leaf.(object.Provider); ok {
			d := diag.Errorf(diag.Conflict, diag.Range{}, "%s is a reference, which has no value to put in an object", reference).
				WithHelp("for its address, declare needs: service: <name>: provider: %s, and read needs.service.<name>.host", ir.Spell(reference))
			problems = append(problems, lang.Problem{Diagnostic: d, Path: slices.Concat(path, rest)})
		}
		return true
	})
	return problems
}
