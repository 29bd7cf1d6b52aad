// Package parallel runs a function over a list on several goroutines.
//
// Invariants:
//   - A panic in the function becomes an error, and never ends the program.
//   - Every item is tried, whatever happens to the others.
package parallel

import (
	"fmt"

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
