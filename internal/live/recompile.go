package live

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"podc.dev/podc/compile"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/project"
)

const (
	// settling lets an editor or a checkout finish writing.
	settling = 100 * time.Millisecond
	// Some file systems tell of no change, and a source that could not be fetched may be back.
	filePoll = 10 * time.Second
)

// recompile sends each tree that the folder comes to hold, and puts on the board why it holds none.
// It fails on CUE that runs away, which only the end of the process stops.
func (b *Board) recompile(ctx context.Context, options project.Options, first *compile.Result, trees chan<- *compile.Result) error {
	watched := newFolders()
	defer watched.close()
	watched.add(ctx, first)
	for compiled := ""; ; first = nil {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(filePoll):
		case <-watched.touched:
			time.Sleep(settling)
		}
		version := watched.version(ctx)
		if version == compiled {
			continue
		}
		tree, err := project.Load(ctx, options)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			compiled = ""
			b.complain(err.Error())
			continue
		}
		if slices.ContainsFunc(tree.Diagnostics, runaway) {
			return fmt.Errorf("the tree's evaluation cannot be stopped, so podc must:\n%s", mistakes(tree.Diagnostics))
		}
		watched.add(ctx, tree)
		switch compiled = version; {
		case tree.Set == nil:
			text := mistakes(tree.Diagnostics)
			if b.complain(text); strings.Contains(text, project.Unfetchable) {
				compiled = ""
			}
		case first != nil && reflect.DeepEqual(first.Set, tree.Set):
		default:
			select {
			case trees <- tree:
				b.complain("")
			case <-ctx.Done():
			}
		}
	}
}

func runaway(d diag.Diagnostic) bool {
	return d.Code == diag.Limit && strings.HasPrefix(d.Message, "evaluating ")
}

func (b *Board) complain(text string) {
	b.change(func(next *Snapshot) (changed bool) {
		changed, next.TreeError = next.TreeError != text, text
		return changed
	})
}

// mistakes gives the first line of each of the first few errors.
func mistakes(list diag.List) string {
	const shown = 5
	var lines []string
	for _, d := range list {
		if d.Severity == diag.Error {
			lines = append(lines, d.String())
		}
	}
	if len(lines) > shown {
		lines = append(lines[:shown], fmt.Sprintf("and %d more", len(lines)-shown))
	}
	return strings.Join(lines, "\n")
}
