package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"podc.dev/podc/compile"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/internal/base/prose"
	"podc.dev/podc/internal/kube/manifest"
	"podc.dev/podc/internal/load/sealed"
)

// release is a chart with its values.
type release struct {
	request compile.ChartRequest
	chart   *sharedChart
	values  map[string]any
	// stamped is the version that the chart sees in place of its own, if any.
	stamped string
	// id tells it from the other releases of its namespace.
	id     string
	memory *Memory
	// cache is set only where there is no cluster, and trace while it waits for a render.
	cache *sealed.Store
	trace *trace

	// number is the revision to render, and sight what lookup sees.
	number int
	sight  sight
	// inspector is set in a render with probes.
	inspector *inspector
	// parsesAnew keeps a render from sharing a parsed chart.
	parsesAnew bool
	// kubernetes is the version that the chart sees. Served is nil unless the
	// capabilities are a cluster's, of which the chart is not to see those in unserved.
	kubernetes       string
	served, unserved []string
}

// run renders once, under a meter.
func (r release) run(ctx context.Context, w *drawer, l *lookups) ([]compile.ChartObject, error) {
	ctx, cancel := context.WithTimeout(ctx, renderTimeout)
	defer cancel()
	given := maps.Clone(w.given)
	w.hashing = hashing{allowed: r.sight.cluster == nil && w.varies == nil}
	objects, err := r.runMetered(ctx, w, l, true)
	if ctx.Err() == nil && (w.hashing.escaped || w.hashing.drawn && err != nil) {
		clear(w.given)
		maps.Copy(w.given, given)
		w.hashing = hashing{}
		objects, err = r.runMetered(ctx, w, l, true)
	}
	_, inTemplate := errors.AsType[templateError](err)
	switch {
	case !inTemplate:
		return objects, err
	case isForbidden(l.failure):
		cause := "calls lookup, and " + l.failure.Error()
		return nil, Mistake{Code: diag.Unsupported, Cause: cause, Help: "lookup has the rights of whoever runs podc"}
	case l.failure != nil:
		return nil, l.failure
	case w.varies != nil || r.parsesAnew:
		return nil, err
	}
	// The error quotes rewritten templates. Having failed within the limits, the chart can be run as it was written.
	_, again := r.runMetered(ctx, &drawer{given: draws{}}, l, false)
	if again != nil {
		return nil, again
	}
	// It fails only with these draws, or only as a shared parsing runs it, whose errors have no place in the chart.
	r.parsesAnew = true
	return r.run(ctx, w, l)
}

// runMetered renders in a goroutine that the meter may end. It does not wait for one that is slow to stop.
func (r release) runMetered(ctx context.Context, w *drawer, l *lookups, rewrite bool) ([]compile.ChartObject, error) {
	var objects []compile.ChartObject
	var err error
	m, done := &meter{ctx: ctx, inspected: r.inspector != nil, asks: r.ask}, make(chan struct{})
	go func() {
		defer close(done)
		err = parallel.Guard(func() (err error) {
			objects, err = r.execute(ctx, m, w, l, rewrite)
			return err
		})
	}()
	select {
	case <-done:
		if ctx.Err() == nil {
			return objects, cmp.Or(m.stopped, err)
		}
	case <-ctx.Done():
	}
	r.trace.spoil()
	return nil, Mistake{Code: diag.Limit, Cause: "takes more than a minute to render"}
}

// templateError is a mistake that Helm's engine has reported.
type templateError struct{ Mistake }

func (e templateError) Unwrap() error { return e.Mistake }

func (r release) execute(ctx context.Context, m *meter, w *drawer, l *lookups, rewrite bool) ([]compile.ChartObject, error) {
	loaded, err := r.chart.load()
	if err != nil {
		return nil, err
	}
	loaded.Metadata.Version = cmp.Or(r.stamped, loaded.Metadata.Version)
	input, err := r.prepare(loaded)
	if err != nil {
		return nil, err
	}
	if rewrite {
		m.attach(loaded, &r.chart.templates)
	}
	all := sortedFuncs()
	maps.Copy(all, dateFuncs())
	maps.Copy(all, w.funcs(m.file))
	all["lookup"] = l.lookup
	m.addFuncs(all)
	r.trace.watch(all)
	if r.inspector != nil {
		r.inspector.watch(all, m.near)
	}
	// Templates may change their values, and an error must not show what they were.
	values := stringsIn(input["Values"])
	if !rewrite {
		maps.DeleteFunc(all, func(name string, _ any) bool { return strings.HasPrefix(name, ownPrefix) })
	}
	var texts map[string]string
	if rewrite && !r.parsesAnew {
		texts, err = r.memory.parsed.render(ctx, loaded, input, all)
	} else {
		texts, err = engine.Engine{CustomTemplateFuncs: all}.RenderWithContext(ctx, loaded, input)
	}
	if err != nil {
		mistake := templateMistake(err)
		for _, d := range w.used {
			values = append(values, d.Text, d.Key)
		}
		mistake.Cause = hideValues(mistake.Cause, loaded, slices.Concat(values, l.secretValues()))
		return nil, templateError{mistake}
	}
	for _, crd := range loaded.CRDObjects() {
		texts[crd.Filename] = string(crd.File.Data)
	}
	return readObjects(texts)
}

// prepare checks that the chart can be installed, drops its disabled
// dependencies, and returns what its templates see.
func (r release) prepare(c *chart.Chart) (common.Values, error) {
	if c.Metadata.Type == "library" {
		return nil, Mistake{Code: diag.Unsupported, Cause: "is a library chart, which has no objects"}
	}
	absent := missing(c)
	if len(absent) > 0 {
		return nil, missingDependency(absent[0])
	}
	if err := chartutil.ValidateReleaseName(r.request.Release); err != nil {
		return nil, Mistake{
			Code:  diag.Conflict,
			Cause: fmt.Sprintf("cannot have the release name %q", r.request.Release),
			Help:  "set release to at most 53 lower-case letters, digits, dots and dashes",
		}
	}
	version, err := common.ParseKubeVersion(r.kubernetes)
	if err != nil {
		return nil, err
	}
	wanted := c.Metadata.KubeVersion
	if wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		help := "pick another version of the chart"
		if r.served == nil {
			help = "set cluster.kubernetes to the cluster's version, or " + help
		}
		return nil, Mistake{Code: diag.Unsupported, Cause: fmt.Sprintf("needs Kubernetes %s, not %s", wanted, r.kubernetes), Help: help}
	}
	values := copyValues(r.values)
	if r.chart.asksOpenly {
		r.ask("")
	}
	if err := chartutil.ProcessDependencies(c, values); err != nil {
		return nil, refusedValues(err)
	}
	options := common.ReleaseOptions{
		Name: r.request.Release, Namespace: r.request.Namespace, Revision: r.number, IsInstall: r.number == 1, IsUpgrade: r.number > 1,
	}
	capabilities := &common.Capabilities{
		KubeVersion: *version, APIVersions: r.apiVersions(c), HelmVersion: common.DefaultCapabilities.HelmVersion,
	}
	const skipSchemas = true
	input, err := util.ToRenderValuesWithSchemaValidation(c, values, options, capabilities, skipSchemas)
	if err != nil {
		return nil, refusedValues(err)
	}
	coalesced, _ := input["Values"].(common.Values)
	return input, r.checkValues(c, coalesced)
}

// apiVersions lists what the chart sees served. Helm installs a chart's crds/ before it renders the rest.
func (r release) apiVersions(c *chart.Chart) []string {
	if r.served == nil {
		return r.request.APIVersions
	}
	versions := slices.DeleteFunc(slices.Clone(r.served), func(version string) bool { return slices.Contains(r.unserved, version) })
	for _, crd := range c.CRDObjects() {
		read, _ := manifest.Read(crd.Filename, crd.File.Data)
		for _, o := range read {
			versions = append(versions, definedBy(o.Body)...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(append(versions, r.request.Brought...))))
}

var notAMap = lazy.Regexp(`type mismatch on (\S+): .*`)

// refusedValues reports an error from merging values, without the value that Helm quotes.
func refusedValues(err error) Mistake {
	cause := notAMap().ReplaceAllString(prose.OneLine(err.Error()), "those of its dependency $1 must be a map")
	return Mistake{Code: diag.Conflict, Cause: "does not accept its values: " + cause}
}

var failedAt = lazy.Regexp(`(?s)^(parse|execution) error at \((.*?)\): (.*)`)

func templateMistake(err error) Mistake {
	text := strings.TrimPrefix(prose.OneLine(err.Error()), "template: ")
	match := failedAt().FindStringSubmatch(text)
	switch {
	case strings.Contains(text, "nested reference name"):
		return Mistake{Code: diag.Limit, Cause: tooDeep + ", from " + strings.TrimSuffix(strings.Fields(text)[0], ":")}
	case match == nil:
		return Mistake{Code: diag.InvalidObject, Cause: "fails at " + text}
	case match[1] == "parse":
		return Mistake{Code: diag.Syntax, Cause: fmt.Sprintf("does not parse at %s: %s", match[2], match[3])}
	}
	// Only `required` and `fail` give this form.
	return Mistake{Code: diag.MissingField, Cause: fmt.Sprintf("stops at %s: %s", match[2], match[3]), Help: "check the instance's values"}
}

func readObjects(texts map[string]string) ([]compile.ChartObject, error) {
	var objects []compile.ChartObject
	for _, name := range slices.Sorted(maps.Keys(texts)) {
		if strings.HasSuffix(path.Base(name), "NOTES.txt") {
			continue
		}
		// Warnings are about repeated keys, which charts rely on.
		read, problems := readDocuments(name, texts[name])
		for _, problem := range problems {
			if problem.Severity == diag.Error {
				return nil, Mistake{
					Code: problem.Code,
					Cause: fmt.Sprintf("renders bad YAML from %s, at line %d of its output: %s",
						name, problem.Range.Start.Line, problem.Message),
					Help: problem.Help,
				}
			}
		}
		for _, o := range read {
			objects = append(objects, compile.ChartObject{Body: o.Body, Template: name})
		}
	}
	return objects, nil
}
