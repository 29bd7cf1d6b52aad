package flux

// A ResourceSet of the Flux Operator is rendered, and then read like a Kustomization of one file.

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"

	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/kube/manifest"
)

const operatorPrefix = "fluxcd.controlplane.io/"

// renderSet gives a ResourceSet's unit a folder with its objects, and the spec of a Kustomization that would apply them.
func (r *reader) renderSet(u *unit) (rendered bool) {
	set := u.object
	text, err := r.resourcesOf(set)
	if err != nil {
		r.note(importer.Differs, set, "", err.Error(), "A ResourceSet could not be rendered.",
			"Write its objects as a module, with an instance for each input. `flux-operator build rset` prints them.")
		return false
	}
	spec := map[string]any{"prune": true, "timeout": data.String(set.body, "metadata", "annotations", operatorPrefix+"reconcileTimeout")}
	for name, value := range set.spec() {
		if !slices.Contains([]string{"inputs", "inputsFrom", "inputStrategy", "resources", "resourcesTemplate", "dependsOn"}, name) {
			spec[name] = value
		}
	}
	for _, dependency := range data.List(set.spec(), "dependsOn") {
		if name := set.refers(dependency, ""); slices.Contains([]string{"Kustomization", "ResourceSet", "HelmRelease"}, name.kind) {
			spec["dependsOn"] = append(data.List(spec, "dependsOn"), dependency)
		} else {
			r.note(importer.Review, set, "dependsOn", name.kind+" "+name.name, "A ResourceSet waits for an object, and an instance cannot.",
				"Put the instance that has the object in dependsOn.")
		}
	}
	// What the set's own Kustomization has substituted from Secrets has to be substituted again.
	if found := wholeMark().FindAllString(text, -1); found != nil {
		for _, mark := range found {
			data.Ensure(spec, "postBuild", "substitute")[r.marks.of(mark).name] = mark
		}
		text = r.marks.plain(strings.ReplaceAll(text, "$", "$$"))
	}
	asKustomization := *set
	asKustomization.body = importer.Merge(set.body, nil)
	asKustomization.body["spec"] = spec
	u.object, u.folder = &asKustomization, path.Join("resourcesets", importer.Label(r.marks.plain(set.id().namespace+"-"+set.id().name)))
	file, from := path.Join(u.folder, "resources.yaml"), set.owner.artifact
	u.artifact = &artifact{
		repository: from.repository, place: ".",
		origins: map[string]string{file: from.origins[set.file]}, edits: map[string][]byte{file: []byte(text)},
	}
	return true
}

// inputsOf returns a set's own inputs, and those of its static providers. They lack the id, which only the cluster can give.
func (r *reader) inputsOf(set *object) (inputs []map[string]any, _ error) {
	if name := data.String(set.spec(), "inputStrategy", "name"); name != "" && name != "Flatten" {
		return nil, fmt.Errorf("it combines its inputs by %s", name)
	}
	add := func(provider *object, input any) {
		name := provider.id()
		inputs = append(inputs, importer.Merge(data.Map(input), map[string]any{"provider": map[string]any{
			"apiVersion": provider.body["apiVersion"], "kind": name.kind, "name": name.name, "namespace": name.namespace,
		}}))
	}
	for _, input := range data.List(set.spec(), "inputs") {
		add(set, input)
	}
	for _, reference := range data.List(set.spec(), "inputsFrom") {
		provider := r.objects[set.refers(reference, "ResourceSetInputProvider")]
		if provider == nil || data.String(provider.spec(), "type") != "Static" {
			return nil, errors.New("it takes inputs from a selector, or from a provider that is not static")
		}
		add(provider, provider.spec()["defaultValues"])
	}
	if inputs == nil {
		inputs = append(inputs, nil)
	}
	return inputs, nil
}

// resourcesOf returns a set's objects as YAML. Of two with one name, the first counts.
func (r *reader) resourcesOf(set *object) (string, error) {
	inputs, err := r.inputsOf(set)
	if err != nil || set.spec()["steps"] != nil {
		return "", cmp.Or(err, errors.New("it has steps"))
	}
	var templates, rendered []string
	for _, resource := range data.List(set.spec(), "resources") {
		templates = append(templates, asYAML(resource))
	}
	seen := map[id]bool{}
	for _, text := range append(templates, data.String(set.spec(), "resourcesTemplate")) {
		for _, input := range inputs {
			objects, err := execute(text, input)
			if err != nil {
				return "", err
			}
			for _, made := range objects {
				o := &object{body: made.Body}
				asks := func(name string) string { return data.String(o.body, "metadata", "annotations", operatorPrefix+name) }
				if seen[o.id()] || asks("reconcile") == "disabled" {
					continue
				}
				seen[o.id()] = true
				written := asYAML(o.body)
				if fills := filledByOperator().FindString(written); fills != "" {
					r.note(importer.Differs, set, "", o.id().String()+", "+fills, "The Flux Operator fills in a part of an object, so that was left out.",
						"Write it in the tree. A secretRef copies a key of a Secret, and podc restarts the pods that read a changed one.")
					continue
				}
				rendered = append(rendered, written)
			}
		}
	}
	return strings.Join(rendered, "---\n"), nil
}

var (
	filledByOperator = lazy.Regexp(regexp.QuoteMeta(operatorPrefix) + `(copyFrom|checksumFrom|convertKubeConfigFrom)`)
	simpleText       = lazy.Regexp(`^[a-zA-Z0-9 ./-]{1,63}$`)
	dashes           = lazy.Regexp(`-+`)
)

func asYAML(value any) string {
	text, _ := yaml.Marshal(value) // Plain data always encodes.
	return string(text)
}

func execute(text string, input map[string]any) ([]manifest.Object, error) {
	// The operator decodes its inputs as plain JSON, so templates see no json.Number.
	var plain map[string]any
	if err := yaml.Unmarshal([]byte(asYAML(input)), &plain); err != nil {
		return nil, err
	}
	parsed, err := template.New("resources").Delims("<<", ">>").Option("missingkey=error").
		Funcs(sprig.HermeticTxtFuncMap()).Funcs(template.FuncMap{
		"inputs": func() map[string]any { return plain }, "toYaml": asYAML, "mustToYaml": asYAML,
		"slugify": func(text string) (string, error) {
			if !simpleText().MatchString(text) {
				return "", errors.New("podc makes slugs only of short, plain names")
			}
			return dashes().ReplaceAllString(importer.Label(text), "-"), nil
		},
	}).Parse(text)
	var out strings.Builder
	if err == nil {
		err = parsed.Execute(&out, nil)
	}
	if err != nil {
		return nil, err
	}
	objects, problems := manifest.Read("", []byte(out.String()))
	if problems.HasErrors() {
		return nil, errors.New("what it renders is not a list of objects")
	}
	return objects, nil
}
