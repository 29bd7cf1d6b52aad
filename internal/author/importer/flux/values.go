package flux

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/strvals"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/kube/manifest"
)

// setValues sets an instance's valuesFiles and values. Flux merges the whole entries of valuesFrom, then values, and then
// sets the entries that have a targetPath.
func (r *reader) setValues(fields *importer.Struct, o *object, chart string, files importer.List) {
	values := map[string]any{}
	var guides []*yaml.Node
	var targeted []any
	for _, reference := range data.List(o.spec(), "valuesFrom") {
		name, key := o.refers(reference, ""), cmp.Or(data.String(reference, "valuesKey"), "values.yaml")
		text, shown := r.objects[name].entry(key)
		if r.objects[name] == nil && isTrue(reference, "optional") {
			r.noteOptional(o, "valuesFrom", name)
			continue
		}
		if isTrue(reference, "optional") && !slices.Contains(keysOf(r.objects[name]), key) {
			continue
		}
		if data.String(reference, "targetPath") != "" {
			targeted = append(targeted, reference)
			continue
		}
		more, err := decode([]byte(text))
		file := r.fileWith(text, r.objects[name])
		switch {
		case shown && file != "" && len(values) == 0:
			files = append(files, importer.Field{Value: file})
		case shown && name.kind == "ConfigMap" && err == nil:
			values, guides = importer.Merge(values, more), append(guides, documents([]byte(text))...)
		default:
			r.note(importer.Differs, o, "valuesFrom", key+" of "+name.String(), "Values are in a Secret, or only in the cluster.",
				"Save that key to a file, encrypt the file with SOPS if it is secret, and list it in the instance's valuesFiles.")
		}
	}
	own, _ := r.marks.keep(data.Map(o.spec(), "values"), data.Map(o.varied, "spec", "values")).(map[string]any)
	values = importer.Merge(values, own)
	for _, reference := range targeted {
		if err := r.setTarget(values, o, reference); err != nil {
			r.note(importer.Differs, o, "valuesFrom", data.String(reference, "targetPath")+": "+err.Error(),
				"A value from valuesFrom could not be set.", "Set it in the instance's values.")
		}
	}
	namespace := cmp.Or(data.String(o.spec(), "targetNamespace"), o.id().namespace)
	release := importer.Release{
		Name: releaseName(o), Namespace: namespace, Chart: chart, ValuesFiles: pathsIn(files), Values: values, IsLate: r.marks.hasLate(values),
		Locate: func(path ...string) diag.Range { return o.at(append([]string{"spec", "values"}, path...)...) },
		IsSafe: func(text string) bool {
			return wholeMark().MatchString(text) || r.objects[id{kind: "Secret", namespace: namespace, name: text}] != nil
		},
	}
	if values = r.tree.ReferToCredentials(release); r.tree.NeedsHidden(release, values) {
		fields.Set("hiddenValues", true)
	}
	if len(files) > 0 {
		fields.Set("valuesFiles", files)
	}
	if len(values) > 0 {
		fields.Set("values", o.ordered(values, guides, "spec", "values"))
	}
}

// entry returns a key of a ConfigMap or Secret, if the repository shows it.
func (o *object) entry(key string) (text string, shown bool) {
	if o == nil || manifest.IsEncrypted(o.body) {
		return "", false
	}
	if text, shown = data.Get[string](o.body, "stringData", key); shown {
		return text, true
	}
	if text, shown = data.Get[string](o.body, "data", key); o.id().kind == "ConfigMap" {
		return text, shown
	}
	decoded, err := base64.StdEncoding.DecodeString(text)
	return string(decoded), shown && err == nil
}

// fileWith returns the file from which a generator made an entry of a ConfigMap or Secret, or "".
func (r *reader) fileWith(text string, holder *object) importer.Path {
	if holder == nil || text == "" {
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(holder.owner.build.used)) {
		file := path.Join(holder.owner.artifact.place, name)
		if bytes.Equal(r.tree.Files[file], []byte(text)) {
			return importer.Path(file)
		}
	}
	return ""
}

// setTarget sets one value as `helm --set` would. One from a Secret becomes a reference to it.
func (r *reader) setTarget(values map[string]any, o *object, reference any) error {
	name, key := o.refers(reference, ""), cmp.Or(data.String(reference, "valuesKey"), "values.yaml")
	target := data.String(reference, "targetPath") + "="
	if name.kind == "Secret" {
		return strvals.ParseIntoString(target+r.marks.add(&variable{name: key, value: secretRef(name, key)}, true).mark, values)
	}
	text, shown := r.objects[name].entry(key)
	quoted := func(quote string) bool { return strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) }
	switch {
	case !shown:
		return fmt.Errorf("the repository does not have %s of %s", key, name)
	case isTrue(reference, "literal"):
		return strvals.ParseLiteralInto(target+text, values)
	case quoted(`'`) || quoted(`"`):
		return strvals.ParseIntoString(target+strings.Trim(text, `'"`), values)
	}
	return strvals.ParseInto(target+text, values)
}
