package importer

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/kube/manifest"
)

// CopyChart adds the files of charts, and values files, without their secret values. Those among values are for ReferToCredentials.
// It reports whether a template has one too, or a file that it may read, so that the instance must be turned off.
func (t *Tree) CopyChart(files Files, source Source, valuesFiles []string) (off bool) {
	c := newCopying(files, source, nil, func() []map[string]any { return nil })
	scrubbed := c.scrub()
	t.keep(scrubbed, c.secrets)
	for _, name := range slices.Sorted(maps.Keys(scrubbed)) {
		within := (&scrubber{copying: c, file: name}).withinChart()
		isValues := slices.Contains(valuesFiles, name) || strings.HasPrefix(within, "ci/") || strings.Contains(within, "values")
		if isValues && !strings.HasPrefix(within, "templates/") || path.Ext(name) == ".md" || path.Base(name) == "NOTES.txt" {
			continue
		}
		for _, found := range t.secretsIn(string(scrubbed[name])) {
			t.noteStuck(found)
			off = true
		}
	}
	return off
}

// secretsIn returns those whose variables a text has.
func (t *Tree) secretsIn(text string) (all []secret) {
	for _, match := range ownVariable().FindAllStringSubmatch(text, -1) {
		if i := slices.IndexFunc(t.secrets, func(found secret) bool { return found.variable == match[1] }); i >= 0 {
			all = append(all, t.secrets[i])
		}
	}
	return all
}

// A Release is what an instance of helm gives to its chart.
type Release struct {
	Name, Namespace string
	// Chart is the chart's folder, if that is in the tree. It and the ValuesFiles have been copied.
	Chart       string
	ValuesFiles []string
	Values      map[string]any
	// IsLate says that the reader will put late values of its own among the Values.
	IsLate bool
	// Locate finds one of the Values in the source.
	Locate func(path ...string) diag.Range
	// IsSafe, if set, tells the texts that the reader knows to be no secrets.
	IsSafe func(text string) bool
}

// ReferToCredentials returns a release's values with a reference to a key of <release>-imported-values for each that looks secret.
// Those that were taken out of its files are among them. It is for readers that do not see the chart's objects.
func (t *Tree) ReferToCredentials(r Release) map[string]any {
	inFiles := t.defaultsOf(r.Chart, 0)
	for _, name := range r.ValuesFiles {
		inFiles = Merge(inFiles, t.valuesIn(name))
	}
	name := r.Name + "-imported-values"
	return Replace(Merge(withVariables(inFiles), r.Values), func(v Scalar) any {
		withheld := t.secretsIn(v.Text)
		if withheld == nil && !IsCredential(v, r.IsSafe) {
			return nil
		}
		for _, found := range withheld {
			t.NoteReference(found.at, r.Namespace, name, v.Key())
		}
		if withheld == nil {
			var steps []string
			for _, step := range v.Path {
				steps = append(steps, fmt.Sprint(step))
			}
			t.NoteReference(r.Locate(steps...), r.Namespace, name, v.Key())
		}
		return map[string]any{"secretRef": map[string]any{"name": name, "key": v.Key()}}
	})
}

// NeedsHidden reports whether a release has late values, which its chart may put outside Secrets, as it could under the old tool.
// Values is what ReferToCredentials has given. The option would take a struct of the chart's own for a reference, so that rules it out.
func (t *Tree) NeedsHidden(r Release, values map[string]any) bool {
	isLate := r.IsLate || hasReference(values)
	for _, name := range r.ValuesFiles {
		isLate = isLate || manifest.IsEncrypted(t.valuesIn(name))
	}
	return isLate && !hasReference(r.Values)
}

// hasReference reports whether some value has the form {secretRef: {name, key}}.
func hasReference(values map[string]any) (found bool) {
	data.Rewrite(values, func(path []string, text string) string {
		if n := len(path); n > 2 && path[n-2] == "secretRef" && path[n-1] == "key" {
			found = found || len(data.Map(values, path[:n-2]...)) == 1
		}
		return text
	})
	return found
}

func (t *Tree) valuesIn(name string) (values map[string]any) {
	documents, _ := manifest.ReadData(name, t.Files[name])
	for _, document := range documents {
		values = Merge(values, document.Body)
	}
	return values
}

// defaultsOf returns the values of a chart in the tree, with those of its subcharts.
func (t *Tree) defaultsOf(chart string, depth int) map[string]any {
	const deepest = 8
	if chart == "" || depth > deepest {
		return nil
	}
	values := map[string]any{}
	for name := range t.Files {
		if folder := path.Dir(name); path.Base(name) == "Chart.yaml" && path.Dir(folder) == path.Join(chart, "charts") {
			values[data.String(t.valuesIn(name), "name")] = t.defaultsOf(folder, depth+1)
		}
	}
	own := maps.Clone(values)
	for _, dependency := range data.List(t.valuesIn(path.Join(chart, "Chart.yaml")), "dependencies") {
		name := data.String(dependency, "name")
		if folder, isLocal := strings.CutPrefix(data.String(dependency, "repository"), "file://"); isLocal {
			own[name] = t.defaultsOf(path.Join(chart, folder), depth+1)
		}
		values[cmp.Or(data.String(dependency, "alias"), name)] = own[name]
	}
	return Merge(values, t.valuesIn(path.Join(chart, "values.yaml")))
}

// withVariables returns the values that have a variable for a secret. A list is kept whole, as it is replaced.
func withVariables(values map[string]any) map[string]any {
	kept := map[string]any{}
	for name, value := range values {
		if inner, isMap := value.(map[string]any); isMap {
			value = withVariables(inner)
		}
		if ownVariable().MatchString(fmt.Sprint(value)) {
			kept[name] = value
		}
	}
	return kept
}

// Merge lays values over others. Maps merge, and anything else replaces.
func Merge(under, over map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, under)
	for name, value := range over {
		inner, isMap := value.(map[string]any)
		if before := data.Map(under, name); isMap && before != nil {
			value = Merge(before, inner)
		}
		merged[name] = value
	}
	return merged
}

// PostRenderer returns one of a chart's post-renderers without its secret values, and whether it had any. No reference can go there.
func (t *Tree) PostRenderer(fields map[string]any, at diag.Range, isSafe func(string) bool) (_ map[string]any, off bool) {
	c := newCopying(nil, nil, isSafe, func() []map[string]any { return nil })
	fields = c.fields(fields, ".", at)
	for _, found := range c.secrets {
		t.noteStuck(found)
	}
	return fields, c.secrets != nil
}
