package kustomize

// The library goes through all objects for each object, so a large build waits on memory for most of its time. A command
// that puts off garbage collection leaves each base's few lasting nodes amid its garbage, on pages of their own, and
// those passes then take a quarter longer. Collecting as the files are read lets later nodes fill the gaps.

import (
	"runtime"
	"runtime/metrics"
	"sync/atomic"
)

// manyFiles is about where the passes come to cost more than the collections.
const manyFiles = 100

// compactor keeps the heap dense while one build reads its files.
type compactor struct {
	files      int
	collecting atomic.Bool
}

// read starts a collection only if Go's own pace would have, so a process with a large heap pays nothing.
func (c *compactor) read() {
	if c.files++; c.files < manyFiles {
		return
	}
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap)
	if heap[0].Value.Uint64() > 2*heap[1].Value.Uint64() && !c.collecting.Swap(true) {
		go func() {
			runtime.GC()
			c.collecting.Store(false)
		}()
	}
}
