package helm

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/base/prose"
	"podc.dev/podc/internal/base/redact"
)

const hidden = redact.Hidden

var (
	quoted        = lazy.Regexp(`"(\\.|[^"\\])*"`)
	tplText       = lazy.Regexp(`(tpl function execution for )` + quoted().String())
	templatePlace = lazy.Regexp(`\S*templates/[^\s:]+(:\d+){0,2}`)
)

// hideValues takes the chart's values out of a template's error. Any of them may be
// a secret, whatever its key, unless the chart's templates spell it out themselves.
func hideValues(message string, c *chart.Chart, values []string) string {
	// Helm quotes all that tpl was given, and Go's parser pieces of it.
	message = tplText().ReplaceAllString(message, "$1"+hidden)
	before, after, found := strings.Cut(message, "cannot parse template ")
	if found {
		message = before + "cannot parse template " + quoted().ReplaceAllString(after, hidden)
	}
	var forms, short []string
	for _, value := range slices.Compact(slices.Sorted(slices.Values(values))) {
		escaped := strconv.Quote(value)
		for _, form := range []string{value, escaped[1 : len(escaped)-1], base64.StdEncoding.EncodeToString([]byte(value))} {
			// Messages are put on one line.
			form = prose.OneLine(form)
			switch {
			case form == "" || !strings.Contains(message, form):
			case len(form) > 3 && !spellsOut(c, form, strings.Contains):
				forms = append(forms, form)
			case len(form) <= 3 && !spellsOut(c, form, hasWord):
				short = append(short, form)
			}
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return len(b) - len(a) })
	for _, form := range forms {
		message = strings.ReplaceAll(message, form, hidden)
	}
	return hideWords(message, redact.New(short...))
}

// hideWords hides short values where they stand alone, and leaves the names and lines of templates as they are.
func hideWords(message string, values redact.Values) string {
	var out strings.Builder
	from := 0
	for _, at := range templatePlace().FindAllStringIndex(message, -1) {
		out.WriteString(values.Hide(message[from:at[0]]) + message[at[0]:at[1]])
		from = at[1]
	}
	return out.String() + values.Hide(message[from:])
}

func spellsOut(c *chart.Chart, text string, in func(source, text string) bool) bool {
	inTemplate := func(file *common.File) bool {
		return in(string(file.Data), text) || in(c.ChartFullPath()+"/"+file.Name, text)
	}
	return slices.ContainsFunc(c.Templates, inTemplate) ||
		slices.ContainsFunc(c.Dependencies(), func(dependency *chart.Chart) bool { return spellsOut(dependency, text, in) })
}

func hasWord(source, word string) bool {
	return strings.Contains(source, word) && redact.New(word).Hide(source) != source
}

func stringsIn(value any) (found []string) {
	switch value := value.(type) {
	case common.Values:
		return stringsIn(map[string]any(value))
	case map[string]any:
		for _, field := range value {
			found = append(found, stringsIn(field)...)
		}
	case []any:
		for _, item := range value {
			found = append(found, stringsIn(item)...)
		}
	case string:
		return []string{value}
	case float64:
		return []string{fmt.Sprint(value), strconv.FormatFloat(value, 'f', -1, 64)}
	case int, int64, json.Number:
		return []string{fmt.Sprint(value)}
	}
	return found
}
