// Package parallel runs a function over a list on several goroutines.
//
// Invariants:
//   - A panic in the function becomes an error, and never ends the program.
//   - Every item is tried, whatever happens to the others.
package parallel

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Each calls do for each item, at most limit at once, and returns the first error.
func Each[T any](limit int, items []T, do func(T) error) error {
	var group errgroup.Group
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error { return Guard(func() error { return do(item) }) })
	}
	return group.Wait()
}

// Guard calls do, and turns its panic into an error.
func Guard(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return do()
}

// Compute is Each for many small jobs that only use the processor: a goroutine
// for each core takes them in turn. The error is that of the earliest item.
func Compute[T any](items []T, do func(T) error) error {
	errs := make([]error, len(items))
	var next atomic.Int64
	var workers sync.WaitGroup
	// Neighbours tend to lie side by side in memory, so a long list is taken in short runs.
	cores := runtime.GOMAXPROCS(0)
	run := max(1, len(items)/cores/64)
	for range min(cores, len(items)) {
		workers.Go(func() {
			for end := 0; end < len(items); {
				end = int(next.Add(int64(run)))
				for i := end - run; i < min(end, len(items)); i++ {
					errs[i] = Guard(func() error { return do(items[i]) })
				}
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}

// Sleep pauses, and reports false if ctx ended first.
func Sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}
