package server

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"podc.dev/podc/internal/insight"
	"podc.dev/podc/internal/live"
	"podc.dev/podc/internal/ops"
)

// view is a snapshot as some callers see it. Each of its replies is encoded
// once, when it is first asked for, however many requests and streams want it.
type view struct {
	*live.Snapshot
	// namespaces are those that it has anything in, in order.
	namespaces                func() []string
	summary, needs, providers func() []byte
	apps, objects             func() *table
	// operations gives nil while they cannot be read.
	operations func() *table
	// graph has the objects, and outline has not.
	graph, outline func() *drawing

	mu       sync.Mutex
	narrowed map[string]func() *view
}

func newView(s *live.Snapshot, seed maphash.Seed) *view {
	graph := sync.OnceValue(s.Graph)
	return &view{
		Snapshot: s,
		namespaces: sync.OnceValue(func() []string {
			all := append([]string{}, s.Namespaces()...)
			operations, _ := s.Operations("", true)
			for _, o := range operations {
				if o.Namespace != "" {
					all = append(all, o.Namespace)
				}
			}
			slices.Sort(all)
			return slices.Clip(slices.Compact(all))
		}),
		summary:   sync.OnceValue(func() []byte { return encode(s.Summary()) }),
		needs:     sync.OnceValue(func() []byte { return encode(s.Needs()) }),
		providers: sync.OnceValue(func() []byte { return encode(s.Providers()) }),
		apps:      sync.OnceValue(func() *table { return newTable(seed, s.Apps(), func(a insight.App) string { return a.ID }) }),
		objects:   sync.OnceValue(func() *table { return newTable(seed, s.Objects(), func(o insight.Object) string { return o.ID }) }),
		operations: sync.OnceValue(func() *table {
			operations, err := s.Operations("", true)
			if err != nil {
				return nil
			}
			return newTable(seed, operations, func(o ops.Operation) string { return o.ID })
		}),
		graph:    sync.OnceValue(func() *drawing { return newDrawing(seed, graph()) }),
		outline:  sync.OnceValue(func() *drawing { return newDrawing(seed, graph().WithoutObjects()) }),
		narrowed: map[string]func() *view{},
	}
}

func (v *view) drawing(objects bool) *drawing {
	if objects {
		return v.graph()
	}
	return v.outline()
}

// views keeps the view of the board's current snapshot.
type views struct {
	board *live.Board
	seed  maphash.Seed

	mu   sync.Mutex
	last *view
}

func (vs *views) current() *view {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if s := vs.board.Current(); vs.last == nil || vs.last.Snapshot != s {
		vs.last = newView(s, vs.seed)
	}
	return vs.last
}

// A view keeps this many narrower ones. More are made for each request.
const mostNarrowed = 64

func (vs *views) confine(v *view, namespaces []string) *view {
	return vs.narrow(v, "confine", v.Confine, namespaces)
}

func (vs *views) focus(v *view, namespaces []string) *view {
	return vs.narrow(v, "focus", v.Focus, namespaces)
}

func (vs *views) narrow(v *view, how string, narrow func(...string) *live.Snapshot, namespaces []string) *view {
	key := how + " " + strings.Join(namespaces, " ")
	v.mu.Lock()
	narrowed := v.narrowed[key]
	if narrowed == nil {
		if narrowed = sync.OnceValue(func() *view { return newView(narrow(namespaces...), vs.seed) }); len(v.narrowed) < mostNarrowed {
			v.narrowed[key] = narrowed
		}
	}
	v.mu.Unlock()
	return narrowed()
}

// table is a list in JSON, whose rows can be sent one by one.
type table struct {
	body []byte
	// rows are parts of body.
	rows [][]byte
	marks
}

// marks are what a stream keeps of a table: enough to tell which rows have changed since.
type marks struct {
	ids  []string
	sums []uint64
}

func newTable[T any](seed maphash.Seed, items []T, id func(T) string) *table {
	t := &table{rows: make([][]byte, len(items)), marks: marks{make([]string, len(items)), make([]uint64, len(items))}}
	for i := range items {
		t.rows[i] = encode(&items[i])
		t.ids[i], t.sums[i] = id(items[i]), maphash.Bytes(seed, t.rows[i])
	}
	t.body = slices.Concat(array("", t.rows, "")...)
	rest := t.body
	for i, row := range t.rows {
		t.rows[i], rest = rest[1:1+len(row)], rest[1+len(row):]
	}
	return t
}

// array gives the pieces of a JSON array of rows, between two texts.
func array(before string, rows [][]byte, after string) [][]byte {
	pieces, comma := append(make([][]byte, 0, 2*len(rows)+2), []byte(before+"[")), []byte(",")
	for i, row := range rows {
		if i > 0 {
			pieces = append(pieces, comma)
		}
		pieces = append(pieces, row)
	}
	return append(pieces, []byte("]"+after))
}

// since gives the rows that are new or changed, and the ids of those that have gone.
func (t *table) since(old marks) (changed [][]byte, removed []string) {
	removed = []string{}
	if slices.Equal(t.ids, old.ids) {
		for i, sum := range t.sums {
			if sum != old.sums[i] {
				changed = append(changed, t.rows[i])
			}
		}
		return changed, removed
	}
	sums := make(map[string]uint64, len(old.ids))
	for i, id := range old.ids {
		sums[id] = old.sums[i]
	}
	for i, id := range t.ids {
		if sum, had := sums[id]; !had || sum != t.sums[i] {
			changed = append(changed, t.rows[i])
		}
		delete(sums, id)
	}
	for _, id := range old.ids {
		if _, gone := sums[id]; gone {
			removed = append(removed, id)
		}
	}
	return changed, removed
}

// drawing is a graph in JSON.
type drawing struct {
	nodes *table
	body  func() []byte
}

func newDrawing(seed maphash.Seed, graph insight.Graph) *drawing {
	nodes := newTable(seed, graph.Nodes, func(n insight.Node) string { return n.ID })
	return &drawing{nodes, sync.OnceValue(func() []byte {
		return slices.Concat([]byte(`{"nodes":`), nodes.body, []byte(`,"edges":`), encode(graph.Edges), []byte("}"))
	})}
}
