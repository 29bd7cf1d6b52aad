package argocd

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gobwas/glob"

	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
)

// An applicationSet makes Applications from a template.
type applicationSet struct {
	*reader
	resource
	spec map[string]any
}

// parameters are what a generator gives for one Application.
type parameters = map[string]any

// errNoted is for a generator whose trouble is already a finding.
var errNoted = errors.New("noted")

// generate returns the Applications of an ApplicationSet.
func (r *reader) generate(o resource) (applications []resource) {
	set := applicationSet{r, o, data.Map(o.body, "spec")}
	if data.At(set.spec, "strategy", "rollingSync") != nil {
		r.note(importer.Review, o, "", "The steps of a progressive sync are not carried over.", "Use the controller's stages.")
	}
	for _, generator := range data.List(set.spec, "generators") {
		made, err := set.applicationsOf(data.Map(generator))
		if err != nil && !errors.Is(err, errNoted) {
			r.note(importer.Differs, o, err.Error(), "An ApplicationSet's generator cannot be followed.",
				"Save what `argocd appset generate -o yaml` prints in this repository, and import that.")
		}
		applications = append(applications, made...)
	}
	return applications
}

func (s applicationSet) applicationsOf(generator map[string]any) (applications []resource, err error) {
	all, err := s.parametersOf(generator)
	if err != nil {
		return nil, err
	}
	template := data.Map(s.spec, "template")
	for _, kind := range []string{"list", "git", "matrix"} {
		template = merged(template, data.Map(generator, kind, "template"))
	}
	for _, given := range all {
		body, err := s.fillAll(template, given)
		if err != nil {
			return nil, err
		}
		text, err := s.fill(data.String(s.spec, "templatePatch"), given)
		if err != nil {
			return nil, err
		}
		var patch map[string]any
		if decodeYAML([]byte(text), &patch) != nil {
			return nil, errors.New("templatePatch does not give a YAML map")
		}
		body = merged(body, patch)
		body["apiVersion"], body["kind"] = "argoproj.io/v1alpha1", "Application"
		data.Ensure(body, "metadata")["namespace"] = s.ref().Namespace
		// Argo CD does not order the Applications of one set by their waves.
		delete(data.Map(body, "metadata", "annotations"), annotation+"sync-wave")
		applications = append(applications, resource{body, s.at})
	}
	return applications, nil
}

// merged lays one map over a copy of another. An empty text leaves what is below it.
func merged(below, above map[string]any) map[string]any {
	all := map[string]any{}
	maps.Copy(all, below)
	for key, value := range above {
		if inner, isMap := value.(map[string]any); isMap {
			all[key] = merged(data.Map(all[key]), inner)
		} else if text, isText := value.(string); !isText || text != "" || all[key] == nil {
			all[key] = value
		}
	}
	return all
}

func (s applicationSet) parametersOf(generator map[string]any) (all []parameters, err error) {
	switch {
	case generator["list"] != nil:
		elements := data.List(generator, "list", "elements")
		var more []any
		if decodeYAML([]byte(data.String(generator, "list", "elementsYaml")), &more) != nil {
			return nil, errors.New("elementsYaml is not a YAML list")
		}
		for _, element := range slices.Concat(elements, more) {
			all = append(all, data.Map(element))
		}
	case generator["git"] != nil:
		all, err = s.fromGit(data.Map(generator, "git"))
	case len(data.List(generator, "matrix", "generators")) == 2:
		all, err = s.product(data.List(generator, "matrix", "generators"))
	default:
		return nil, fmt.Errorf("podc reads list, git and matrix, not %s", strings.Join(slices.Sorted(maps.Keys(generator)), ", "))
	}
	if err != nil {
		return nil, err
	}
	return selected(all, data.Map(generator, "selector"))
}

// product joins each result of one generator with each of the next, which may read it.
func (s applicationSet) product(generators []any) (all []parameters, err error) {
	firsts, err := s.parametersOf(data.Map(generators[0]))
	if err != nil {
		return nil, err
	}
	for _, first := range firsts {
		generator, err := s.fillAll(data.Map(generators[1]), first)
		if err != nil {
			return nil, err
		}
		seconds, err := s.parametersOf(generator)
		if err != nil {
			return nil, err
		}
		for _, second := range seconds {
			all = append(all, merged(second, first))
		}
	}
	return all, nil
}

var wildcard = lazy.Regexp(`[*?[{].*`)

func (s applicationSet) fromGit(generator map[string]any) (all []parameters, err error) {
	folders, rules := true, data.List(generator, "directories")
	if len(rules) == 0 {
		folders, rules = false, data.List(generator, "files")
	}
	if len(rules) == 0 {
		return nil, errors.New("git needs directories or files")
	}
	if !s.isHere(s.resource, generator, path.Dir(wildcard().ReplaceAllString(data.String(rules[0], "path"), "x"))) {
		return nil, errNoted
	}
	names, err := s.matching(rules, folders)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		contents, folder := []any{nil}, name
		if !folders {
			if contents, err = s.documentsIn(name); err != nil {
				return nil, err
			}
			folder = path.Dir(name)
		}
		for _, content := range contents {
			given := merged(data.Map(content), s.pathParameters(generator, folder, strings.TrimPrefix(name, folder+"/"), folders))
			if generator["values"] != nil {
				if given["values"], err = s.fillAll(data.Map(generator, "values"), given); err != nil {
					return nil, err
				}
			}
			all = append(all, given)
		}
	}
	return all, nil
}

// matching lists what some rule includes and none excludes. For files a star also matches a slash, as it does for git.
func (s applicationSet) matching(rules []any, folders bool) ([]string, error) {
	names, err := s.below(".", folders)
	if err != nil {
		return nil, err
	}
	included, excluded := map[string]bool{}, map[string]bool{}
	for _, rule := range rules {
		var separators []rune
		if folders {
			separators = []rune{'/'}
		}
		pattern, err := glob.Compile(data.String(rule, "path"), separators...)
		if err != nil {
			return nil, fmt.Errorf("the path %s: %w", data.String(rule, "path"), err)
		}
		for _, name := range names {
			if pattern.Match(name) && (!folders || !strings.Contains("/"+name, "/.")) {
				included[name], excluded[name] = true, excluded[name] || data.At(rule, "exclude") == true
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !included[name] || excluded[name] }), nil
}

func (s applicationSet) documentsIn(name string) ([]any, error) {
	text, err := s.root.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var content any
	if decodeYAML(text, &content) != nil {
		return nil, fmt.Errorf("%s is neither YAML nor JSON", name)
	}
	if list, isList := content.([]any); isList {
		return list, nil
	}
	return []any{content}, nil
}

func (s applicationSet) pathParameters(generator map[string]any, folder, file string, folders bool) parameters {
	fields := map[string]any{"basename": path.Base(folder), "basenameNormalized": normalize(path.Base(folder))}
	if !folders {
		fields["filename"], fields["filenameNormalized"] = file, normalize(file)
	}
	given, segments := parameters{}, strings.Split(folder, "/")
	if s.spec["goTemplate"] == true {
		fields["path"], fields["segments"], given["path"] = folder, segments, fields
	} else {
		given["path"] = folder
		for key, value := range fields {
			given["path."+key] = value
		}
		for i, segment := range segments {
			given["path["+strconv.Itoa(i)+"]"] = segment
		}
	}
	if prefix := data.String(generator, "pathParamPrefix"); prefix != "" {
		return parameters{prefix: given}
	}
	return given
}
