package helm

// Without a cluster, a render is a function of its request unless it calls on chance or the clock. One that
// has called on neither is kept on disk, sealed, under all that it could see.

import (
	"maps"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"text/template"

	"podc.dev/podc/compile"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/kube/stored"
	"podc.dev/podc/internal/load/sealed"
)

// trace notes what renders have read beyond their request. A nil one notes nothing.
type trace struct {
	// unrepeatable says that they have called on chance, the clock, or the machine's time zones.
	unrepeatable atomic.Bool
	// mu is for a render that goes on past its time.
	mu      sync.Mutex
	schemas fetchedSchemas
	// asked has a key for each API version that they have looked for.
	asked map[string]any
}

// unrepeatable reports whether a template function may give another result for the same operands.
// Those for dates take the present time for an operand that is no time.
func unrepeatable(function string) bool {
	switch function {
	case "date", "dateInZone", "date_in_zone", "htmlDate", "htmlDateInZone", "toDate", "mustToDate", "durationRound":
		return true
	}
	return family(function) != ""
}

// watch wraps the functions that are unrepeatable.
func (t *trace) watch(funcs template.FuncMap) {
	if t == nil {
		return
	}
	for name := range standardFuncs() {
		if unrepeatable(name) {
			before(funcs, name, func([]reflect.Value) { t.spoil() })
		}
	}
}

func (t *trace) spoil() {
	if t != nil {
		t.unrepeatable.Store(true)
	}
}

func (t *trace) noteAsked(apiVersion string) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.asked[apiVersion] = nil
}

func (t *trace) noteSchemas(schemas fetchedSchemas) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.Copy(t.schemas, schemas)
}

// fetchedSchemas holds the checksum of each schema that was fetched, by address.
type fetchedSchemas map[string]any

func (f fetchedSchemas) noting(fetch schemaLoader) schemaLoader {
	if fetch == nil {
		return nil
	}
	return func(address string) ([]byte, error) {
		content, err := fetch(address)
		f[address] = stored.Checksum(content)
		return content, err
	}
}

// unchanged fetches them again, which is also how the caller of Render learns that they are used.
func (f fetchedSchemas) unchanged(fetch schemaLoader) bool {
	for address, sum := range f {
		if fetch == nil {
			return false
		}
		if content, err := fetch(address); err != nil || stored.Checksum(content) != sum {
			return false
		}
	}
	return true
}

// inputs is all that a render without a cluster can see, as plain data.
func (r release) inputs() []any {
	return []any{r.chart.sum, r.values, r.request.Release, r.request.Namespace, r.kubernetes, strings.Join(r.request.APIVersions, "\x00")}
}

// cached returns what render gives for a release, and does not call it if the cache has the objects.
// Purpose tells apart the ways in which one release is rendered.
func (r release) cached(purpose string, render func(release) (rendering, error)) (rendering, error) {
	entry, usable := entryFor(r.cache, purpose, r.inputs())
	if !usable {
		return render(r)
	}
	if kept := recall(entry); kept != nil && fetchedSchemas(data.Map(kept, "schemas")).unchanged(r.request.FetchSchema) {
		for apiVersion := range data.Map(kept, "asked") {
			r.ask(apiVersion)
		}
		out := rendering{by: r, drawer: &drawer{given: draws{}}, lookups: &lookups{}}
		for _, o := range data.List(kept, "objects") {
			out.objects = append(out.objects, compile.ChartObject{Template: data.String(o, "template"), Body: data.Map(o, "body")})
		}
		return out, nil
	}
	r.trace = &trace{schemas: fetchedSchemas{}, asked: map[string]any{}}
	out, err := render(r)
	if err == nil && !r.trace.unrepeatable.Load() {
		var objects []any
		for _, o := range out.objects {
			objects = append(objects, map[string]any{"template": o.Template, "body": o.Body})
		}
		keep(entry, map[string]any{"objects": objects, "schemas": map[string]any(r.trace.schemas), "asked": r.trace.asked})
	}
	return out, err
}

// cachedSummary spares unpacking and parsing a chart whose renders are all in the cache.
func (c *sharedChart) cachedSummary(cache *sealed.Store) (summary, error) {
	entry, usable := entryFor(cache, "summary", c.sum)
	if !usable {
		return c.summarize()
	}
	if kept := recall(entry); kept != nil {
		return summary{
			name: data.String(kept, "name"), version: data.String(kept, "version"), checksums: data.Map(kept, "checksums"),
			complete: kept["complete"] == true, asksOpenly: kept["asksOpenly"] == true,
		}, nil
	}
	s, err := c.summarize()
	if err == nil {
		keep(entry, map[string]any{
			"name": s.name, "version": s.version, "checksums": s.checksums, "complete": s.complete, "asksOpenly": s.asksOpenly,
		})
	}
	return s, err
}

func entryFor(cache *sealed.Store, inputs ...any) (sealed.Entry, bool) {
	if cache != nil {
		if packed, plain := data.Pack(inputs); plain {
			return cache.Entry(packed)
		}
	}
	return sealed.Entry{}, false
}

// recall returns nil if there is nothing to be had.
func recall(entry sealed.Entry) map[string]any {
	packed, _ := entry.Read()
	if fields, ok := data.Unpack(packed); ok {
		return data.Map(fields)
	}
	return nil
}

func keep(entry sealed.Entry, fields map[string]any) {
	if packed, plain := data.Pack(fields); plain {
		entry.Write(packed)
	}
}
