package argocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/strvals"
	kubeyaml "sigs.k8s.io/yaml"

	"podc.dev/podc/compile"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/load/git"
	"podc.dev/podc/internal/load/helm"
)

// kubernetes is the version that charts see while they are searched for Applications, waves and hooks.
const kubernetes = "1.34.0"

func (s *source) release() string {
	return cmp.Or(data.String(s.spec, "helm", "releaseName"), s.application.ref().Name)
}

func (s *source) remoteChart() error {
	address, name := strings.TrimSuffix(data.String(s.spec, "repoURL"), "/"), data.String(s.spec, "chart")
	if git.HoldsCredential(address) {
		return fmt.Errorf("the address of %s holds a credential", normal(address))
	}
	chart := importer.Struct{{Name: "repo", Value: address}, {Name: "name", Value: name}}
	if !strings.HasPrefix(address, "http://") && !strings.HasPrefix(address, "https://") {
		chart = importer.Struct{{Name: "oci", Value: "oci://" + path.Join(strings.TrimPrefix(address, "oci://"), name)}}
	}
	chart.Set("version", fmt.Sprint(cmp.Or(s.spec["targetRevision"], "*")))
	if _, _, err := s.chartFields(chart); err != nil {
		return err
	}
	return errRemote
}

func (s *source) localChart(ctx context.Context) error {
	if err := s.keepChart(s.folder); err != nil {
		return err
	}
	s.given.Chart = s.folder
	valuesFiles, values, err := s.chartFields(importer.Struct{{Name: "path", Value: importer.Path(s.folder)}})
	if err != nil {
		return err
	}
	objects, problems, err := s.renderChart(ctx, compile.ChartRequest{
		Chart: compile.Chart{Path: s.abs(s.folder)}, ValuesFiles: valuesFiles, Values: values, Release: s.release(), Namespace: s.namespace,
		Kubernetes: kubernetes, APIVersions: s.schemas.APIVersions(), Resolve: s.resolve,
	})
	switch {
	case s.unseen:
		return errRemote
	case err != nil:
		return err
	}
	for _, o := range objects {
		// podc runs a chart's own hooks as Helm does.
		if o.Hook == nil && o.Record == nil {
			_, template, _ := strings.Cut(o.Template, "/")
			s.objects = append(s.objects, resource{o.Body, diag.Range{File: s.show(path.Join(s.folder, template))}})
		}
	}
	return firstError(problems)
}

// renderChart renders offline. What would take the network makes the source unseen.
func (s *source) renderChart(ctx context.Context, request compile.ChartRequest) ([]compile.ChartObject, diag.List, error) {
	request.FetchSchema = func(string) ([]byte, error) { return []byte("{}"), nil }
	return helm.Renderer{}.Render(ctx, request, func(context.Context, compile.Chart) ([]byte, error) {
		s.unseen = true
		return nil, errRemote
	})
}

var localDependency = lazy.Regexp(`repository"?:\s*["']?file://([^\s"',}]+)`)

// keepChart keeps a chart's folder, and those of the charts that it names by their path.
func (s *source) keepChart(folder string) error {
	if s.files[path.Join(folder, "Chart.yaml")] != nil {
		return nil
	}
	if err := s.keepAll(folder); err != nil {
		return err
	}
	for _, match := range localDependency().FindAllSubmatch(s.files[path.Join(folder, "Chart.yaml")], -1) {
		if err := s.keepChart(path.Join(folder, string(match[1]))); err != nil {
			return err
		}
	}
	return nil
}

// chartFields sets the app's fields, and returns the values to render with.
func (s *source) chartFields(chart importer.Struct) (valuesFiles []string, values map[string]any, err error) {
	s.module, s.fields = "helm", importer.Struct{{Name: "release", Value: s.release()}, {Name: "chart", Value: chart}}
	var listed importer.List
	for _, entry := range data.List(s.spec, "helm", "valueFiles") {
		name, ok := s.valuesFile(data.String(entry))
		if !ok || !s.has(name) && data.At(s.spec, "helm", "ignoreMissingValueFiles") == true {
			continue
		}
		if _, err := s.keep(name); err != nil {
			return nil, nil, fmt.Errorf("there is no values file %s", name)
		}
		s.given.ValuesFiles = append(s.given.ValuesFiles, name)
		listed, valuesFiles = append(listed, importer.Field{Value: importer.Path(name)}), append(valuesFiles, s.abs(name))
	}
	if len(listed) > 0 {
		s.fields.Set("valuesFiles", listed)
	}
	values, guide, err := s.values()
	s.given.Values, s.guide = values, guide
	return valuesFiles, values, err
}

// valuesFile finds an entry of valueFiles in the repository, or notes why it is not there.
func (s *source) valuesFile(entry string) (string, bool) {
	entry = s.expand(entry)
	first, rest, _ := strings.Cut(entry, "/")
	i := slices.IndexFunc(s.siblings, func(other any) bool { return "$"+data.String(other, "ref") == first })
	switch {
	case i >= 0:
		return path.Clean(rest), s.isHere(s.application, data.Map(s.siblings[i]), path.Clean(rest))
	case s.spec["chart"] != nil && entry == "values.yaml":
		return "", false
	case s.spec["chart"] != nil || strings.Contains(entry, "://"):
		s.differs(path.Base(entry), "A values file is not in this repository.", "Copy it into the tree, and add it to valuesFiles.")
		return "", false
	case first == "":
		return path.Clean(rest), true
	}
	return path.Join(s.folder, entry), true
}

// values merges the inline values and the parameters. The guide has their order and comments.
func (s *source) values() (values map[string]any, guide *yaml.Node, err error) {
	values = data.CloneMap(data.Map(s.spec, "helm", "valuesObject"))
	if text := []byte(data.String(s.spec, "helm", "values")); len(values) == 0 && len(text) > 0 {
		var document yaml.Node
		if yaml.Unmarshal(text, &document) != nil || decodeYAML(text, &values) != nil {
			return nil, nil, errors.New("helm.values is not a YAML map")
		}
		if len(document.Content) > 0 {
			guide = document.Content[0]
		}
	}
	if values == nil {
		values = map[string]any{}
	}
	for _, parameter := range data.List(s.spec, "helm", "parameters") {
		name, value := data.String(parameter, "name"), s.expand(fmt.Sprint(cmp.Or(data.At(parameter, "value"), "")))
		if !strings.HasPrefix(value, "{") {
			value = strings.ReplaceAll(strings.ReplaceAll(value, `\,`, ","), ",", `\,`)
		}
		parse := strvals.ParseInto
		if data.At(parameter, "forceString") == true {
			parse = strvals.ParseIntoString
		}
		if parse(name+"="+value, values) != nil {
			return nil, nil, fmt.Errorf("helm cannot set the parameter %s", name)
		}
	}
	for _, parameter := range data.List(s.spec, "helm", "fileParameters") {
		name, ok := s.valuesFile(data.String(parameter, "path"))
		read := func([]rune) (any, error) {
			content, err := s.root.ReadFile(name)
			return string(content), err
		}
		if ok && strvals.ParseIntoFile(data.String(parameter, "name")+"=file", values, read) != nil {
			return nil, nil, fmt.Errorf("cannot read the file parameter %s", name)
		}
	}
	return values, guide, nil
}

func decodeYAML(text []byte, into any) error {
	converted, err := kubeyaml.YAMLToJSON(text)
	if err != nil {
		return err
	}
	return data.Decode(strings.NewReader(string(converted)), into)
}

var buildVariable = lazy.Regexp(`\$(ARGOCD_\w+|\{ARGOCD_\w+\})`)

// expand fills in the variables of Argo CD's build environment.
func (s *source) expand(text string) string {
	known := map[string]string{
		"NAME": s.application.ref().Name, "NAMESPACE": s.namespace, "PROJECT_NAME": data.String(s.application.body, "spec", "project"),
		"SOURCE_PATH": data.String(s.spec, "path"), "SOURCE_REPO_URL": data.String(s.spec, "repoURL"),
		"SOURCE_TARGET_REVISION": data.String(s.spec, "targetRevision"),
	}
	return buildVariable().ReplaceAllStringFunc(text, func(variable string) string {
		value, ok := known[strings.TrimPrefix(strings.Trim(variable, "${}"), "ARGOCD_APP_")]
		if !ok {
			s.differs(variable, "Only Argo CD knows this variable.", "Use a var in its place.")
			return variable
		}
		return value
	})
}
