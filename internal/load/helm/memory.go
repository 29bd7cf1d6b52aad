package helm

import (
	"bytes"
	"context"
	"sync"

	"podc.dev/podc/internal/base/data"
)

// Memory lets renders of one release share what no cluster has recorded, and releases their chart.
// It serves one run, in which no file changes. Its zero value is ready for use.
type Memory struct {
	mu       sync.Mutex
	releases map[[2]string]memo
	// charts are by their sums, and folders by their paths.
	charts, folders once[string, *sharedChart]
	parsed          parsedCharts
}

// memo is what is remembered of one release.
type memo struct {
	// draws know where they land. Until a second render needs that, there is only the render that made them, less its objects.
	draws    []*draw
	unplaced *rendering
	// last is its last render, less the objects.
	last *rendering
}

func (m *Memory) of(r release) memo {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.releases[[2]string{r.request.Namespace, r.id}]
}

func (m *Memory) change(r release, change func(*memo)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.releases == nil {
		m.releases = map[[2]string]memo{}
	}
	key := [2]string{r.request.Namespace, r.id}
	changed := m.releases[key]
	change(&changed)
	m.releases[key] = changed
}

// unplacedFor returns the draws of a release's first render if another has the same inputs and no past, and else none.
func (m *Memory) unplacedFor(r release, p past) (_ draws, same bool) {
	if first := m.of(r).unplaced; first != nil && p.former == nil {
		ours, plain := data.Pack(r.inputs())
		theirs, _ := data.Pack(first.by.inputs())
		if plain && bytes.Equal(ours, theirs) {
			return first.given.clone(), true
		}
	}
	return draws{}, false
}

// placedDraws returns a release's draws, each with the places at which it lands.
func (m *Memory) placedDraws(ctx context.Context, r release) ([]*draw, error) {
	known := m.of(r)
	if known.unplaced == nil {
		return known.draws, nil
	}
	by := known.unplaced.by
	out, err := by.render(ctx, &drawer{given: known.unplaced.given.clone()}, nil)
	if err != nil {
		return nil, err
	}
	if out.twins, err = by.varied(ctx, out, everyDraw); err != nil {
		return nil, err
	}
	layout, err := by.locate(ctx, out)
	for _, d := range out.used {
		d.Lands = layout.lands[d]
	}
	return out.used, err
}

func (ds draws) clone() draws {
	cloned := draws{}
	for call, d := range ds {
		cloned[call] = new(*d)
	}
	return cloned
}

// again repeats a render with other values. A hash or a certificate that no longer answers them is made anew.
func (out rendering) again(ctx context.Context, values map[string]any, in *inspector) (rendering, error) {
	r := out.by
	r.values, r.sight.probing, r.inspector = values, true, in
	return r.render(ctx, &drawer{given: out.given.clone()}, out.pins)
}
