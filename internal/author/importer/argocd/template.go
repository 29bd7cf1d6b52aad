package argocd

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
)

// fillAll returns a copy of some fields with the parameters filled into each string and key.
func (s applicationSet) fillAll(fields map[string]any, given parameters) (map[string]any, error) {
	var failure error
	var walk func(value any) any
	walk = func(value any) any {
		switch value := value.(type) {
		case string:
			text, err := s.fill(value, given)
			failure = errors.Join(failure, err)
			return text
		case map[string]any:
			filled := map[string]any{}
			for key, field := range value {
				filled[data.String(walk(key))] = walk(field)
			}
			return filled
		case []any:
			filled := make([]any, len(value))
			for i, item := range value {
				filled[i] = walk(item)
			}
			return filled
		}
		return value
	}
	filled := data.Map(walk(fields))
	return filled, failure
}

var placeholder = lazy.Regexp(`\{\{[^{}]*\}\}`)

func (s applicationSet) fill(text string, given parameters) (string, error) {
	if !strings.Contains(text, "{{") {
		return text, nil
	}
	if s.spec["goTemplate"] != true {
		flat := flatten(given)
		return placeholder().ReplaceAllStringFunc(text, func(whole string) string {
			if value, ok := flat[strings.Trim(whole, "{} ")]; ok {
				return value
			}
			return whole
		}), nil
	}
	t := template.New("template").Funcs(functions())
	if slices.Contains(data.List(s.spec, "goTemplateOptions"), "missingkey=error") {
		t.Option("missingkey=error")
	}
	if _, err := t.Parse(text); err != nil {
		return "", err
	}
	var out strings.Builder
	err := t.Execute(&out, given)
	return out.String(), err
}

// functions are Sprig's, less those that read the machine, and Argo CD's own.
func functions() template.FuncMap {
	all := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(all, name)
	}
	all["normalize"] = normalize
	all["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	all["fromYaml"] = func(text string) (fields map[string]any, err error) {
		err = decodeYAML([]byte(text), &fields)
		return fields, err
	}
	return all
}

var notInName = lazy.Regexp(`[^a-z0-9.-]`)

func normalize(name string) string {
	return strings.Trim(notInName().ReplaceAllString(strings.ToLower(name), "-"), "-.")
}

// flatten names each parameter by its dotted path.
func flatten(given parameters) labels.Set {
	flat := labels.Set{}
	for key, value := range given {
		switch value := value.(type) {
		case map[string]any:
			for inner, text := range flatten(value) {
				flat[key+"."+inner] = text
			}
		case []any:
			for i, item := range value {
				for inner, text := range flatten(parameters{fmt.Sprint(key, ".", i): item}) {
					flat[inner] = text
				}
			}
		default:
			flat[key] = fmt.Sprint(value)
		}
	}
	return flat
}

// selected keeps the parameters that a generator's selector matches.
func selected(all []parameters, fields map[string]any) ([]parameters, error) {
	text, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	var written metav1.LabelSelector
	if err := json.Unmarshal(text, &written); err != nil {
		return nil, fmt.Errorf("its selector: %w", err)
	}
	selector, err := metav1.LabelSelectorAsSelector(&written)
	if err != nil {
		return nil, fmt.Errorf("its selector: %w", err)
	}
	return slices.DeleteFunc(all, func(given parameters) bool { return !selector.Matches(flatten(given)) }), nil
}
