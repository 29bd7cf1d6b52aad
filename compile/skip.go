package compile

import (
	"slices"
	"strings"

	"podc.dev/podc/bind"
	"podc.dev/podc/internal/base/lazy"
)

// inCRDFolder matches the files in the crds/ of a chart, or of one of its subcharts.
var inCRDFolder = lazy.Regexp(`^[^/]+(/charts/[^/]+)*/crds/`)

// skip takes the events that a chart is to skip out of an object's hook. It reports whether the whole object is skipped.
func skip(chart bind.Chart, o *ChartObject) bool {
	if o.Hook == nil || len(chart.SkipHooks) == 0 {
		return chart.SkipCRDs && inCRDFolder().MatchString(o.Template)
	}
	hook := *o.Hook
	hook.Events = slices.DeleteFunc(slices.Clone(hook.Events), func(event string) bool {
		_, action, _ := strings.Cut(event, "-")
		return slices.Contains(chart.SkipHooks, action)
	})
	o.Hook = &hook
	return len(hook.Events) == 0
}
