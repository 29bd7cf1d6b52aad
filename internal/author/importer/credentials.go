package importer

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
)

var (
	credentialName = lazy.Regexp(`(?i)((^|[^a-z]|admin|db|root|user)(pass|pwd?)|password|passwd|passphrase|secret|token|cookie|` +
		`(api|app|access|secret|private|encryption|license|licence|signing|master|account)[_.-]?key(_?base)?|credentials)$`)
	// reference matches the names under which charts take the name of a Secret, or of a key in one.
	reference      = lazy.Regexp(`(?i)^(existing|imagePull|pullSecret)|fromSecret$`)
	credentialText = lazy.Regexp(`PRIVATE KEY-----\s+[\w+/]{20}|://[^\s/:@]*:[^\s/@${%<]+@|hooks\.slack\.com/services/T|` + tokenForm +
		`|(?i)(password|passwd|token|secret|api_?key)"?(=|: | = )["']?[\w!#+/-]{6}`)
	noCredential = lazy.Regexp(`^(?i:|true|false|none|null|/(etc|var|run|mnt|opt|secrets?)/.*|\$\{\w+\}|\$\(\w+\))$|\{\{.*\}\}|` +
		// What the program that reads a setting replaces, from its environment or from a store.
		`^(\{[A-Z]+_\w+\}|\$[A-Z]+_[A-Z0-9_]+|\$__\w+\{.*\}|<path:.*>|(op|ref\+\w+)://.*|os\.environ/\w+)$`)
	token = lazy.Regexp(tokenForm)
)

// tokenForm matches the tokens that say by their start what they are, and a private key in base64. It has no group.
const tokenForm = `\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AGE-SECRET-KEY-1|[sr]k_live_|hvs\.|tskey-)[\w-]{20,}|` +
	`\bLS0tLS1CRUdJTiB(?:QUklWQVRF|SU0EgUFJJVkFURS|FQyBQUklWQVRF|PUEVOU1NIIFBSSVZBVEU)[\w+/=]+`

// NamesCredential reports whether a value's name says that it is a password, a token or a key.
func NamesCredential(name, text string) bool {
	return credentialName().MatchString(name) && !reference().MatchString(name) && !noCredential().MatchString(text)
}

// HoldsCredential reports whether a text has a private key, an address with a password, or a setting that gives one.
func HoldsCredential(text string) bool { return credentialText().MatchString(text) }

var random = lazy.Regexp(`(?i)client|[0-9a-f]{8}`)

// looksSecret is NamesCredential for readers that do not see the Secrets. It takes a field such as tlsSecret for the name of one.
func looksSecret(name, text string) bool {
	isName := strings.HasSuffix(strings.ToLower(name), "secret") && text == Label(text) && strings.Contains(text, "-")
	return NamesCredential(name, text) && (!isName || random().MatchString(name+" "+text))
}

// IsCredential reports whether a value looks secret. IsSafe, if set, tells the texts that are known to be none.
func IsCredential(v Scalar, isSafe func(text string) bool) bool {
	isOpen := func(text string) bool { return text != "" && (isSafe == nil || !isSafe(text)) }
	holds := false
	replaceCredentials(v.Text, func(_, value string, _ int) string {
		holds = holds || isOpen(value)
		return value
	})
	return holds || isOpen(v.Text) && (HoldsCredential(v.Text) || looksSecret(v.Name, v.Text) || v.inSecret && !filledIn().MatchString(v.Text))
}

var (
	// credentialPart has a group for the secret part of a text. Only a setting has another, for its name.
	credentialPart = lazy.Regexp(`(-----BEGIN [A-Z ]*PRIVATE KEY-----\s+[\w+/]{20}[\w+/=\s]*-----END [A-Z ]*PRIVATE KEY-----)|` +
		`://[^\s/:@]*:((?:[^\s/@${%<]|%[0-9A-F]{2})+)@|hooks\.slack\.com/services/(T[\w/]+)|` +
		`(` + tokenForm + `)|(?:discord(?:app)?\.com/api/webhooks/\d+/|\bBearer )([\w.~+/=-]{20,})|` +
		`(?i:([\w.-]*(?:pass|pwd|password|passwd|passphrase|secret|token|key)))["']?[ \t]*[=:][ \t]*` +
		`(?:"([^"\n]{6,})"|'([^'\n]{6,})'|([^\s"',;&]{6,}))`)
	// code matches what is more likely an expression, a tag, a path or an address than a password.
	code = lazy.Regexp(`^[!/*.=<%$\\]|[(){}\[\]` + "`" + `]|://|^[a-z_]+(\.[a-z_]+)+$`)
)

// replaceCredentials replaces each private key, password of an address, and value of a setting such as password=… in a text.
func replaceCredentials(text string, with func(name, value string, linesBefore int) string) string {
	const nameGroup = 6
	var out strings.Builder
	done := 0
	for _, match := range credentialPart().FindAllStringSubmatchIndex(text, -1) {
		group := len(match)/2 - 1
		for match[2*group] < 0 {
			group--
		}
		start, end, name := match[2*group], match[2*group+1], ""
		if group > nameGroup {
			name = text[match[2*nameGroup]:match[2*nameGroup+1]]
			if !looksSecret(name, text[start:end]) || code().MatchString(text[start:end]) {
				continue
			}
		}
		out.WriteString(text[done:start] + with(name, text[start:end], strings.Count(text[:start], "\n")))
		done = end
	}
	return out.String() + text[done:]
}

// withoutCredentials is for text that only people read.
func withoutCredentials(text string) string {
	return replaceCredentials(text, func(string, string, int) string { return "(hidden)" })
}

// A Scalar is a string or a number among a chart's values.
type Scalar struct {
	// Path has a string for each field, and an int for each item.
	Path []any
	// Name is that of its field or list or, in a pair such as {name: TOKEN, value: …}, the pair's.
	Name, Text string
	// inSecret says that it is a key of a Secret, as among the extra objects that a chart takes.
	inSecret bool
	parent   string
}

var secretsField = lazy.Regexp(`^(extraS|s)ecrets?$`)

// holdsKeys reports whether a field among a chart's values, below two others, is one from which charts make the keys of a Secret.
func holdsKeys(grandparent, parent, name string) bool {
	return slices.Contains([]string{"stringData", "secureJsonData", "envRenderSecret"}, name) ||
		name == "data" && (secretsField().MatchString(parent) || secretsField().MatchString(grandparent))
}

// isFlagOf reports whether an item of a list of arguments is the flag whose value is the next.
func isFlagOf(item, next string) bool {
	return strings.HasPrefix(item, "--") && !strings.Contains(item, "=") && !strings.HasPrefix(next, "-")
}

// TakesPassword reports whether a field of any object takes one, and not the name of a Secret or of a key.
func TakesPassword(name string) bool {
	return passwordField().MatchString(name) && !reference().MatchString(name)
}

var notInKey = lazy.Regexp(`[^\w.-]`)

// Key spells the path as a key of a Secret.
func (s Scalar) Key() string {
	steps := make([]string, len(s.Path))
	for i, step := range s.Path {
		switch step := step.(type) {
		case string:
			steps[i] = notInKey().ReplaceAllString(step, "_")
		case int:
			steps[i] = strconv.Itoa(step)
		}
	}
	return strings.Join(steps, ".")
}

// Replace returns a copy of values in which each scalar for which with gives something has given way to that.
func Replace(values map[string]any, with func(Scalar) any) map[string]any {
	return data.Map(replace(values, Scalar{}, with))
}

func replace(value any, at Scalar, with func(Scalar) any) any {
	below := func(step any, name string) Scalar {
		return Scalar{Path: append(slices.Clip(at.Path), step), Name: name, parent: at.Name, inSecret: at.inSecret}
	}
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			name := key
			if key == "value" {
				name = at.Name
				if pair := data.String(value, "name"); pair != "" {
					name = pair
				}
			}
			inner := below(key, name)
			inner.inSecret = inner.inSecret || value["kind"] == "Secret" && key == "data" || holdsKeys(at.parent, at.Name, key)
			fields[key] = replace(value[key], inner, with)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			name := at.Name
			if i > 0 && isFlagOf(data.String(value[i-1]), data.String(item)) {
				name = data.String(value[i-1])
			}
			items[i] = replace(item, below(i, name), with)
		}
		return items
	case string:
		at.Text = value
	case json.Number:
		at.Text = value.String()
	default:
		return value
	}
	if other := with(at); other != nil {
		return other
	}
	return value
}

// SecretRef is the late value that copies a key of a Secret in the app's namespace.
func SecretRef(name, key string) Struct {
	return Struct{{Name: "secretRef", Value: Struct{{Name: "name", Value: name}, {Name: "key", Value: key}}}}
}
