package compile

// A chart takes only text, so a late value among its values goes in as a stand-in, and each key of a
// Secret in which that comes out gets a recipe. Package standin says how this is kept honest.

import (
	"context"
	"maps"
	"slices"
	"strings"

	"podc.dev/podc/bind"
	"podc.dev/podc/compile/internal/late"
	"podc.dev/podc/compile/internal/shape"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/kube/manifest"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/internal/rules/recipe"
	"podc.dev/podc/internal/rules/restart"
	"podc.dev/podc/internal/rules/standin"
	"podc.dev/podc/object"
)

// lateValue is a late value among a chart's values.
type lateValue struct {
	path    []string
	written map[string]any
	recipe  object.Late
	// file is set for a value of an encrypted values file.
	file *encryptedValues
	// isNumber is set for a number in such a file.
	isNumber bool
}

func (v lateValue) name() string {
	if v.file != nil {
		return dotted.Field(v.path...) + " of " + v.file.named.Written
	}
	return valueName(v.path)
}

func (v lateValue) locate(a *app, chart bind.Chart) diag.Range {
	if v.file != nil {
		return v.file.Locate(v.path...)
	}
	return a.locateValue(chart, v.path)
}

// rendering is what a chart has given.
type rendering struct {
	objects  []ChartObject
	problems diag.List
	// checksummed holds the indexes of the workloads that have a checksum over a late value.
	checksummed []int
	// generated holds the late values that make random text, by their key in the Secret that keeps it.
	generated map[string]any
	// inherits lists, by the same keys, where the chart puts each of those by itself.
	inherits map[string][]object.SecretKey
}

// renderWithLateValues renders a chart whose values may hold late ones.
func (c *compiler) renderWithLateValues(ctx context.Context, run *chartRun) (rendering, error) {
	a, chart, request := run.app, run.chart, run.request
	values, problems := a.lateValues(chart)
	request.Encrypted = map[string]map[string]any{}
	for _, file := range c.readEncryptedValues(chart) {
		found, mistakes := file.lateValues()
		values, problems = append(values, found...), append(problems, mistakes...)
		request.Encrypted[file.named.Abs] = file.Body
	}
	if problems != nil {
		return rendering{problems: problems}, nil
	}
	if chart.HiddenValues {
		return c.renderWithHidden(ctx, run, request, values)
	}
	asText, err := c.renderAsText(ctx, a, chart, request, values)
	if err != nil || !asText.problems.HasErrors() {
		return asText, err
	}
	// Some charts have a struct {secretRef: {name, key}} of their own. A fact is taken for one
	// only if the chart cannot do with text at all, since it is nearly always meant as the value.
	tried := len(values)
	for _, factsToo := range []bool{false, true} {
		isStruct := func(v lateValue) bool { return v.recipe.SecretRef != nil && (factsToo || !a.hasFact(v.written)) }
		texts := slices.DeleteFunc(slices.Clone(values), isStruct)
		if len(texts) == tried || factsToo && asText.objects != nil {
			continue
		}
		tried = len(texts)
		r, err := c.renderAsText(ctx, a, chart, request, texts)
		unread := func(v lateValue) bool { return isStruct(v) && !r.hasField(v.recipe.SecretRef.Name) }
		if err != nil || !r.problems.HasErrors() && !slices.ContainsFunc(values, unread) {
			return r, err
		}
	}
	return rendering{problems: asText.problems}, nil
}

func (a *app) lateValues(chart bind.Chart) (values []lateValue, problems diag.List) {
	// Files and namespaces are checked in the Secrets that the values end up in.
	reader := late.Reader{
		Namespace: a.Namespace,
		CheckCopy: func(*shape.Value, object.SecretKey) {},
		LoadSops:  func(*shape.Value, *object.Sops) {},
	}
	late.Replace(chart.Values, nil, func(path []string, written map[string]any) any {
		var found []shape.Problem
		values = append(values, lateValue{path: path, written: written, recipe: reader.Read(shape.Root(written, &found))})
		for _, p := range found {
			at := slices.Concat(path, p.Path)
			problems = append(problems, p.Diagnostic(a.locateValue(chart, at), valueName(at)))
		}
		return nil
	})
	return values, problems
}

func (a *app) locateValue(chart bind.Chart, path []string) diag.Range {
	return a.Locate(slices.Concat([]string{"charts", chart.Key, "values"}, path)...)
}

func valueName(path []string) string { return dotted.Field(slices.Concat([]string{"values"}, path)...) }

func (a *app) hasFact(value map[string]any) bool {
	return slices.ContainsFunc(a.Needs, func(need *bind.Need) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(need.Facts)), func(fact any) bool { return ir.Equal(fact, value) })
	})
}

// hasField reports whether a text is the whole value of some field.
func (r rendering) hasField(text string) (found bool) {
	for _, o := range r.objects {
		ir.Walk(o.Body, func(_ []string, leaf any) bool {
			found = found || leaf == any(text)
			return !found
		})
	}
	return found
}

var notInKey, notInName = lazy.Regexp(`[^\w-]`), lazy.Regexp(`[^a-z0-9]+`)

// generatedName names the Secret that keeps the random text of a release's late values, so that all its uses agree.
// The charts of an instance may share a release name, so each but the main one adds its key.
func generatedName(release, key string) string {
	if key = strings.Trim(notInName().ReplaceAllString(strings.ToLower(key), "-"), "-"); key != "main" && key != "" {
		release += "." + key
	}
	return release + "-generated"
}

// renderAsText renders a chart with stand-ins for some of its late values.
func (c *compiler) renderAsText(
	ctx context.Context, a *app, chart bind.Chart, request ChartRequest, values []lateValue,
) (rendering, error) {
	var r rendering
	var err error
	if len(values) == 0 {
		r.objects, r.problems, err = c.renderChecked(ctx, request)
		return r, err
	}
	r.generated, r.inherits = map[string]any{}, map[string][]object.SecretKey{}
	table, byName, given := standin.Table{}, map[string]*standin.Value{}, map[*standin.Value]lateValue{}
	keys := map[*standin.Value]string{}
	for _, v := range values {
		written, key := late.InNamespace(v.written, a.Namespace), ""
		if recipe.Generates(v.recipe) {
			key = r.keepGenerated(v.path, written)
			name := generatedName(request.Release, chart.Key)
			written = map[string]any{"secretRef": map[string]any{"namespace": a.Namespace, "name": name, "key": key}}
		}
		value := table.Add(v.name(), written)
		byName[value.Name], given[value], keys[value] = value, v, key
	}
	render := func(probe bool) ([]ChartObject, diag.List, error) {
		request := withTexts(request, values, func(v lateValue) string { return byName[v.name()].Text(probe) })
		request.Probe = probe
		return c.renderChecked(ctx, request)
	}
	refuse := func(o ChartObject, objection standin.Objection) {
		at, which := values[0].locate(a, chart), names(values)
		if objection.Value != nil {
			at, which = given[objection.Value].locate(a, chart), objection.Value.Name
		}
		ref, field := object.RefOf(o.Body), dotted.Field(objection.Path...)
		if field == "" {
			field = "it"
		}
		d := diag.Errorf(diag.Unsupported, at, "%s %s, from %s: %s %v (%s)", ref.Kind, ref.Name, o.Template, field, objection.Cause, which)
		r.problems = append(r.problems, d.WithHelp(lateValueHelp))
	}

	r.objects, r.problems, err = render(false)
	for _, o := range r.objects {
		for _, objection := range table.Misplaced(o.Body) {
			refuse(o, objection)
		}
	}
	if err != nil || r.problems.HasErrors() {
		return r, err
	}
	probed, problems, err := render(true)
	if err != nil {
		return r, err
	}
	probed = slices.DeleteFunc(probed, isRecord)
	if problems.HasErrors() || !slices.EqualFunc(slices.DeleteFunc(slices.Clone(r.objects), isRecord), probed, sameTemplate) {
		r.problems = append(r.problems, inspected(values[0].locate(a, chart), request, values, problems))
		return r, nil
	}
	for i, o := range r.objects {
		if isRecord(o) {
			continue
		}
		filled := table.Fill(o.Body, probed[0].Body)
		probed = probed[1:]
		for _, objection := range filled.Objections {
			refuse(o, objection)
		}
		if filled.Checksum {
			r.checksummed = append(r.checksummed, i)
		}
		for _, key := range slices.Sorted(maps.Keys(filled.Whole)) {
			ref := object.RefOf(o.Body)
			if home := keys[filled.Whole[key]]; home != "" && (ref.Namespace == "" || ref.Namespace == a.Namespace) {
				r.inherits[home] = append(r.inherits[home], object.SecretKey{Namespace: a.Namespace, Name: ref.Name, Key: key})
			}
		}
	}
	return r, nil
}

// withTexts returns a request that has texts in place of some of its late values.
func withTexts(request ChartRequest, values []lateValue, text func(lateValue) string) ChartRequest {
	texts, files := map[string]string{}, map[*encryptedValues]bool{}
	for _, v := range values {
		if texts[v.name()] = text(v); v.file != nil {
			files[v.file] = true
		}
	}
	or := func(v lateValue, written any) any {
		if text, has := texts[v.name()]; has {
			return text
		}
		return written
	}
	request.Values = data.Map(late.Replace(request.Values, nil, func(path []string, written map[string]any) any {
		return or(lateValue{path: path}, written)
	}))
	request.Encrypted = maps.Clone(request.Encrypted)
	for file := range files {
		request.Encrypted[file.named.Abs] = manifest.ReplaceCiphertext(request.Encrypted[file.named.Abs], func(path []string, was string) any {
			return or(lateValue{path: path, file: file}, was)
		})
	}
	return request
}

const lateValueHelp = "podc fills in late values at apply, and only in Secrets; " +
	"if the chart can use an existing Secret, give it that Secret's name, as in password.secretRef.name; " +
	"to let the chart put one in other objects, set hiddenValues: true"

func isRecord(o ChartObject) bool { return o.Record != nil }

func sameTemplate(a, b ChartObject) bool { return a.Template == b.Template }

func names(values []lateValue) string {
	var all []string
	for _, v := range values {
		all = append(all, v.name())
	}
	return strings.Join(all, " or ")
}

// inspected reports a chart that fails, or renders other objects, when its late values are other texts.
func inspected(at diag.Range, request ChartRequest, values []lateValue, problems diag.List) diag.Diagnostic {
	d := diag.Errorf(diag.Unsupported, at, "the chart of %s goes by the text of %s, which is only known at apply", request.App, names(values))
	for _, problem := range problems {
		if problem.Severity == diag.Error {
			d = d.WithRelated(diag.Range{}, "with another text, %s", problem.Message)
		}
	}
	return d.WithHelp(lateValueHelp)
}

// keepGenerated gives a late value a key in the Secret of generated values.
func (r rendering) keepGenerated(path []string, written map[string]any) (key string) {
	var steps []string
	for _, step := range path {
		steps = append(steps, notInKey().ReplaceAllString(step, "_"))
	}
	key = strings.Join(steps, ".")
	for r.generated[key] != nil {
		key += "_"
	}
	r.generated[key] = written
	return key
}

// addGenerated adds the Secret that keeps a chart's generated values. It is the instance's own, so that early hooks can use it.
func (a *app) addGenerated(chart bind.Chart, release string, r rendering) {
	if len(r.generated) == 0 {
		return
	}
	d := a.add(map[string]any{
		"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": generatedName(release, chart.Key)}, "stringData": r.generated,
	}, object.FromModule, nil)
	d.key, d.template, d.inherits = chart.Key, "the chart's values", r.inherits
}

// finishLateValues completes what the late values of an app's charts need, once its Secrets have their recipes.
func (a *app) finishLateValues() {
	for _, d := range a.drafts {
		for key, places := range d.inherits {
			if generate := d.Late[key].Generate; generate != nil {
				generate.Inherit = places
			}
		}
		if d.checksummed {
			d.Watches = a.unseenSecrets(d)
		}
	}
}

// unseenSecrets lists the filled Secrets that a workload's checksum may stand for, though its pods do not name them:
// such pods read them from the API server. If they do name one, those that other pods name are taken to be the others' affair.
func (a *app) unseenSecrets(workload *draft) (unseen []object.Ref) {
	names := func(d *draft, secret object.Ref) bool {
		bare := *d.Object
		bare.Watches = nil
		return slices.ContainsFunc(restart.All(&bare), func(read restart.Read) bool { return read.Source == secret })
	}
	namesOne := false
	for _, d := range a.drafts {
		switch {
		case d.Source != object.FromChart || d.key != workload.key || d.Late == nil || d.Hook != nil:
		case names(workload, d.Ref):
			namesOne = true
		default:
			unseen = append(unseen, d.Ref)
		}
	}
	return slices.DeleteFunc(unseen, func(secret object.Ref) bool {
		return namesOne && slices.ContainsFunc(a.drafts, func(d *draft) bool { return names(d, secret) })
	})
}

// placeOfValue gives the path, in the instance, of a text among a chart's values, or else that of the values.
func (a *app) placeOfValue(key, text string) []string {
	at := []string{"charts", key, "values"}
	for _, chart := range a.Charts {
		ir.Walk(chart.Values, func(path []string, leaf any) bool {
			found := chart.Key == key && leaf == any(text)
			if found {
				at = append(at, path...)
			}
			return !found
		})
	}
	return at
}
