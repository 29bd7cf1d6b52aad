package lang

import (
	"maps"
	"slices"
	"sync"

	"podc.dev/podc/internal/base/kept"
)

// keptRuns is for how many runs of its tree an entry stays without being used.
const keptRuns = 8

// Cache keeps work from one run for the next: parsed files, compiled modules
// with what they have evaluated, and what packages bind and compile made of each
// instance. The zero value is ready for use, and it is safe for concurrent use.
type Cache kept.Store

// memory is what a cache holds for one tree. An entry is replaced when what it
// was made from changes, so edits do not make it grow.
type memory struct {
	lock    sync.Mutex
	run     int
	entries map[string]*memo
}

type memo struct {
	from  []any
	value any
	used  int
}

// begin starts a run. Without a cache it gives nil, which remembers nothing.
func (c *Cache) begin(dir string) *memory {
	if c == nil {
		return nil
	}
	m := kept.Of[memory]((*kept.Store)(c), dir)
	m.lock.Lock()
	defer m.lock.Unlock()
	m.run++
	if m.entries == nil {
		m.entries = map[string]*memo{}
	}
	maps.DeleteFunc(m.entries, func(_ string, e *memo) bool { return m.run-e.used > keptRuns })
	return m
}

// epoch changes every few runs.
func (m *memory) epoch() int {
	if m == nil {
		return 0
	}
	m.lock.Lock()
	defer m.lock.Unlock()
	return m.run / keptRuns
}

func (m *memory) forget(key string) {
	m.lock.Lock()
	defer m.lock.Unlock()
	delete(m.entries, key)
}

// recall returns the last value for a key, whatever it was made from.
func recall[T any](m *memory, key string) (value T, found bool) {
	if m == nil {
		return value, false
	}
	m.lock.Lock()
	defer m.lock.Unlock()
	if e := m.entries[key]; e != nil {
		return e.value.(T), true
	}
	return value, false
}

// remember returns what create gave for a key, if that was made from the same comparable values.
func remember[T any](m *memory, key string, from []any, create func() T) T {
	if m == nil {
		return create()
	}
	m.lock.Lock()
	e := m.entries[key]
	if e != nil && slices.Equal(e.from, from) {
		e.used = m.run
		m.lock.Unlock()
		return e.value.(T)
	}
	m.lock.Unlock()
	value := create()
	m.lock.Lock()
	defer m.lock.Unlock()
	m.entries[key] = &memo{from, value, m.run}
	return value
}
