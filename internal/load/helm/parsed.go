package helm

// Helm's engine parses a chart's templates for each render, which takes as long as running them, and it never hands
// them out. So one call of the engine is kept from returning: a template of ours waits in it, and includes whichever
// file it is asked for. A render is a second call, with a stub in the place of each file. That one still makes each
// file's scope and picks their order, and its stubs pass the scopes to the first.

import (
	"context"
	"crypto/rand"
	"errors"
	"iter"
	"maps"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"text/template"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/engine"
)

// parsedPerCore bounds the charts that are kept parsed. A large one takes some megabytes, which each garbage collection must walk.
const parsedPerCore = 2

// parsedCharts holds the parsed charts that no render is using, the last used last. Its zero value is ready for use.
type parsedCharts struct {
	mu   sync.Mutex
	idle []*parsedChart
}

// parsedChart is a call of the engine that waits for files to run. It ends once it is unreachable, or a file fails.
type parsedChart struct {
	files map[string]*common.File
	types map[string]reflect.Type
	*exchange
	resume func() (string, bool)
}

// exchange is all that the waiting call can reach.
type exchange struct {
	// funcs are those of the render that is under way.
	funcs template.FuncMap
	file  string
	scope common.Values
	// failure is why the call has returned.
	failure error
}

// render gives what Helm's engine does. A file must be the same pointer in each render that is to share its parsing.
// The words and the place of an error differ, and each file counts as included once.
func (all *parsedCharts) render(ctx context.Context, c *chart.Chart, in common.Values, funcs template.FuncMap) (map[string]string, error) {
	files := map[string]*common.File{}
	for c := range withDependencies(c) {
		for _, file := range c.Templates {
			files[path.Join(c.ChartFullPath(), file.Name)] = file
		}
	}
	p := all.take(files, funcs)
	if p == nil {
		p = parse(copyChart(c), files, funcs)
	}
	if p.failure != nil {
		return nil, p.failure
	}
	stub := []byte("{{podcRun .Template.Name .}}")
	for c := range withDependencies(c) {
		written := c.Templates
		// The caller may read them afterwards.
		defer func() { c.Templates = written }()
		c.Templates = slices.Clone(written)
		for i, file := range c.Templates {
			c.Templates[i] = &common.File{Name: file.Name, Data: stub}
		}
	}
	p.funcs = funcs
	texts, err := engine.Engine{CustomTemplateFuncs: template.FuncMap{"podcRun": p.run}}.RenderWithContext(ctx, c, in)
	if p.failure != nil {
		return nil, p.failure
	}
	*p.exchange = exchange{}
	all.put(p)
	return texts, err
}

func withDependencies(c *chart.Chart) iter.Seq[*chart.Chart] {
	all := []*chart.Chart{c}
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].Dependencies()...)
	}
	return slices.Values(all)
}

func (all *parsedCharts) take(files map[string]*common.File, funcs template.FuncMap) *parsedChart {
	all.mu.Lock()
	defer all.mu.Unlock()
	hasType := func(function any, t reflect.Type) bool { return reflect.TypeOf(function) == t }
	for i, p := range all.idle {
		if maps.Equal(files, p.files) && maps.EqualFunc(funcs, p.types, hasType) {
			all.idle = slices.Delete(all.idle, i, i+1)
			return p
		}
	}
	return nil
}

func (all *parsedCharts) put(p *parsedChart) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.idle = append(all.idle, p)
	all.idle = slices.Delete(all.idle, 0, max(0, len(all.idle)-parsedPerCore*runtime.GOMAXPROCS(0)))
}

const waiting = `{{podcYield ""}}{{range podcForever}}{{include podcFile podcScope | podcYield}}{{end}}`

var errUnwanted = errors.New("no more files are wanted")

// parse starts a call of the engine, and returns when that has parsed the chart.
func parse(c *chart.Chart, files map[string]*common.File, funcs template.FuncMap) *parsedChart {
	x := &exchange{}
	p := &parsedChart{files: files, types: map[string]reflect.Type{}, exchange: x}
	forwarded := template.FuncMap{
		"podcFile": func() string { return x.file }, "podcScope": func() common.Values { return x.scope },
		"podcForever": func() int { return 1<<31 - 1 },
	}
	for name, function := range funcs {
		p.types[name], forwarded[name] = reflect.TypeOf(function), x.forward(name, function)
	}
	// The engine starts with the deepest file. Its name is random, so that no other can include it or define it.
	depth := 0
	for name := range files {
		depth = max(depth, strings.Count(name, "/"))
	}
	ours := &common.File{Name: strings.Repeat("podc/", depth) + rand.Text(), Data: []byte(waiting)}
	c.Templates = append(slices.Clip(c.Templates), ours)

	var stop func()
	p.resume, stop = iter.Pull(func(yield func(string) bool) {
		forwarded["podcYield"] = func(text string) (string, error) {
			if !yield(text) {
				return "", errUnwanted
			}
			return "", nil
		}
		_, err := engine.Engine{CustomTemplateFuncs: forwarded}.RenderWithContext(context.Background(), c, nil)
		x.failure = errors.New(strings.ReplaceAll(err.Error(), path.Join(c.ChartFullPath(), ours.Name), x.file))
	})
	runtime.AddCleanup(p, func(stop func()) { stop() }, stop)
	p.resume()
	return p
}

func (p *parsedChart) run(file string, scope common.Values) (string, error) {
	p.file, p.scope = file, scope
	text, _ := p.resume()
	return text, p.failure
}

// forward returns a function of the same type as another, which calls the one that has its name at the time.
func (x *exchange) forward(name string, like any) any {
	// Most calls are of the meter's, and reflection would double their cost.
	switch like.(type) {
	case func(int, int) string:
		return func(a, b int) string { return x.funcs[name].(func(int, int) string)(a, b) }
	case func(reflect.Value) reflect.Value:
		return func(v reflect.Value) reflect.Value { return x.funcs[name].(func(reflect.Value) reflect.Value)(v) }
	}
	return reflect.MakeFunc(reflect.TypeOf(like), func(args []reflect.Value) []reflect.Value {
		return callWith(reflect.ValueOf(x.funcs[name]), args)
	}).Interface()
}
