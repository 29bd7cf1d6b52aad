package helm

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/object"
)

// secrets tells which of a release's values are secret, by their names and by where the chart has put them.
type secrets struct {
	of *release
	// held lists the keys of the release's Secrets, and open the strings of all else, with the chart's templates.
	held []importer.Scalar
	open string
	// names holds the names of Secrets, and of their keys, which charts take under names such as tlsSecret.
	names map[string]bool
	// lifted holds the keys of the values that were the chart's own defaults.
	lifted map[string]bool
	// referred says that some value has become a reference, and isOutside that an object other than a Secret has such a one.
	referred, isOutside bool
	// exposed maps each string outside Secrets to its object.
	exposed map[string]object.Ref
}

// shortest is the length below which a text is not looked for in another, where it might stand by chance.
const shortest = 6

var namesSecret = lazy.Regexp(`(?i)(secret(Key)?Ref\.(name|key)|secretName|secret\.name|secrets\.\d+\.name|items\.\d+\.(key|path))$`)

func secretsOf(of *release) *secrets {
	s := &secrets{of: of, names: map[string]bool{}, lifted: map[string]bool{}, exposed: map[string]object.Ref{}}
	var open strings.Builder
	for _, o := range slices.Concat(of.objects, of.hooks) {
		ref := object.RefOf(o)
		isSecret := ref.GroupKind() == "Secret"
		importer.Replace(o, func(v importer.Scalar) any {
			switch {
			case isSecret && (v.Path[0] == "data" || v.Path[0] == "stringData"):
				if decoded, err := base64.StdEncoding.DecodeString(v.Text); err == nil && v.Path[0] == "data" {
					v.Text = string(decoded)
				}
				s.held, s.names[v.Name], s.names[ref.Name] = append(s.held, v), true, true
			case namesSecret().MatchString(v.Key()):
				s.names[v.Text] = true
				fallthrough
			default:
				s.exposed[v.Text] = ref
				open.WriteString(v.Text + "\n")
			}
			return nil
		})
	}
	for _, template := range of.Chart.Templates {
		if template != nil {
			open.Write(template.Data)
		}
	}
	s.open = open.String()
	return s
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// isKey reports whether a text is all of a key of one of the release's Secrets.
func (s *secrets) isKey(text string) bool {
	return text != "" && slices.ContainsFunc(s.held, func(key importer.Scalar) bool { return key.Text == text || encoded(key.Text) == text })
}

func (s *secrets) inSecret(text string) bool {
	return s.isKey(text) || len(text) >= shortest && slices.ContainsFunc(s.held, func(key importer.Scalar) bool {
		return strings.Contains(key.Text, text) || strings.Contains(key.Text, encoded(text))
	})
}

// named reports whether a value is called a credential, and is not just the name of one.
func (s *secrets) named(v importer.Scalar) bool {
	return importer.NamesCredential(v.Name, v.Text) && (s.isKey(v.Text) || !s.names[v.Text])
}

func (s *secrets) is(v importer.Scalar) bool {
	return s.named(v) || importer.HoldsCredential(v.Text) || s.inSecret(v.Text) && !strings.Contains(s.open, v.Text)
}

// liftDefaults blanks the credentials among the chart's own values, and gives those that are in use to the release instead.
func (s *secrets) liftDefaults() { s.lift(s.of.Chart.Values, s.of.Config, nil) }

func (s *secrets) lift(defaults, given map[string]any, path []any) {
	for key, value := range defaults {
		override, overridden := given[key]
		if inner, isMap := value.(map[string]any); isMap {
			below := data.Map(override)
			if below == nil {
				below = map[string]any{}
			}
			s.lift(inner, below, append(slices.Clip(path), key))
			if !overridden && len(below) > 0 {
				given[key] = below
			}
			continue
		}
		inUse := false
		defaults[key] = importer.Replace(map[string]any{key: value}, func(v importer.Scalar) any {
			v.Path = slices.Concat(path, v.Path)
			if v.Name == "value" && len(path) > 0 {
				v.Name = fmt.Sprint(path[len(path)-1])
			}
			if !s.named(v) && !importer.HoldsCredential(v.Text) && (!s.isKey(v.Text) || !s.is(v)) {
				return nil
			}
			if !overridden && (s.inSecret(v.Text) || s.landing(v.Text) != object.Ref{}) {
				inUse, s.lifted[v.Key()] = true, true
			}
			return ""
		})[key]
		if inUse {
			given[key] = value
		}
	}
}

// landing returns an object other than a Secret that has a text, if there is one.
func (s *secrets) landing(text string) object.Ref {
	for _, other := range slices.Sorted(maps.Keys(s.exposed)) {
		if other == text || len(text) >= shortest && strings.Contains(other, text) {
			return s.exposed[other]
		}
	}
	return object.Ref{}
}

// writtenIn reports whether a file of the chart spells out a credential that one of the release's Secrets has.
func (s *secrets) writtenIn(name, content string) bool {
	if name == "values.yaml" || name == "Chart.yaml" {
		return false
	}
	return slices.ContainsFunc(s.held, func(key importer.Scalar) bool {
		isCredential := importer.NamesCredential(key.Name, key.Text) || importer.HoldsCredential(key.Text)
		// A password such as "postgres" is in the chart by chance.
		isWord := s.names[key.Text] || s.landing(key.Text) != object.Ref{}
		return isCredential && !isWord && len(key.Text) >= shortest &&
			(strings.Contains(content, key.Text) || strings.Contains(content, encoded(key.Text)))
	})
}

// referToSecrets returns the release's values with a reference for each secret one, and notes how to fill the Secret referred to.
func (r *reader) referToSecrets(of *release, found *secrets) map[string]any {
	name, keys := of.Name+"-imported-values", map[string]string{}
	values := importer.Replace(of.Config, func(v importer.Scalar) any {
		if !found.lifted[v.Key()] && !found.is(v) {
			return nil
		}
		key, source := v.Key(), ".Release.Config"
		if found.lifted[key] {
			source = ".Release.Chart.Values"
		}
		for keys[key] != "" {
			key += "_"
		}
		for _, step := range v.Path {
			source += fmt.Sprintf(" %#v", step)
		}
		keys[key], found.referred = fmt.Sprintf(`{{ index %s | printf "%%q" }}`, source), true
		if _, isText := valueAt(of.Config, v.Path).(string); !isText {
			keys[key] = fmt.Sprintf(`"{{ index %s | printf "%%.f" }}"`, source)
		}
		found.isOutside = found.isOutside || found.landing(v.Text) != object.Ref{}
		return importer.SecretRef(name, key)
	})
	if len(keys) == 0 {
		return values
	}
	template := fmt.Sprintf("\napiVersion: v1\nkind: Secret\nmetadata: {name: %q, namespace: %q}\nstringData:\n", name, of.Namespace)
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		template += fmt.Sprintf("  %s: %s\n", strconv.Quote(key), keys[key])
	}
	const command = "helm get all %s --namespace %s --revision %d%s --template %s | kubectl apply%s --server-side -f -\n"
	r.copies = append(r.copies, fmt.Sprintf(command,
		importer.Word(of.Name), importer.Word(of.Namespace), of.Version, r.contextFlag("--kube-context"), importer.Word(template),
		r.contextFlag("--context")))
	r.note(importer.Review, of, strings.Join(slices.Sorted(maps.Keys(keys)), ", "),
		"These values look secret, so the tree refers to the Secret <release>-imported-values for them.",
		script+" makes that Secret. Read the other values before you commit them: nothing marks a value as secret.")
	return values
}

func valueAt(value any, path []any) any {
	for _, step := range path {
		switch step := step.(type) {
		case string:
			value = data.Map(value)[step]
		case int:
			value = data.List(value)[step]
		}
	}
	return value
}

func (r *reader) script() []byte {
	const head = "#!/bin/sh\n# Copies secret values from Helm's records into Secrets, and prints none. Run it once.\nset -e\n\n"
	return []byte(head + strings.Join(r.copies, "\n"))
}
