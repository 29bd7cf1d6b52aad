package helm

// A chart is rendered again if it has looked for an API that another chart turns out to bring. What it
// gives to APIVersions.Has is noted as it runs. If it uses the list in any other way, it may look for anything.

import (
	"bytes"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"podc.dev/podc/internal/base/lazy"
)

const hasAPI = ".APIVersions.Has"

// mentionsAPIs matches each mention of the list, and takes the start of the operand if it is a call of Has.
var mentionsAPIs = lazy.Regexp(`\.APIVersions(\.Has\s+[\w"$.(])?`)

func asksOpenly(source string) bool {
	return strings.Contains(source, ".APIVersions") &&
		slices.ContainsFunc(mentionsAPIs().FindAllStringSubmatch(source, -1), func(match []string) bool { return match[1] == "" })
}

func chartAsksOpenly(c *chart.Chart) bool {
	return slices.ContainsFunc(c.Templates, func(file *common.File) bool {
		return bytes.Contains(file.Data, []byte(".APIVersions")) && asksOpenly(string(file.Data))
	}) || slices.ContainsFunc(c.Dependencies(), chartAsksOpenly)
}

// ask notes that the chart looks for an API version, or for any if it is empty.
func (r release) ask(apiVersion string) {
	r.trace.noteAsked(apiVersion)
	if r.request.Asks != nil {
		r.request.Asks(apiVersion)
	}
}
