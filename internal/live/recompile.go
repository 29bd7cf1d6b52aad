package live

import (
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"podc.dev/podc/compile"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/controller/feed"
	"podc.dev/podc/internal/project"
	"podc.dev/podc/object"
)

const (
	// settling lets an editor or a checkout finish writing.
	settling = 100 * time.Millisecond
	// Some file systems tell of no change, and a source that could not be fetched may be back.
	filePoll = 10 * time.Second
)

// recompile sends each tree that the folder comes to hold, and puts on the board why it holds none.
func (b *Board) recompile(ctx context.Context, options project.Options, first *object.Set, trees chan<- *compile.Result) {
	dir, _ := filepath.Abs(options.Dir)
	folder, err := feed.Open(dir, "", nil)
	if err != nil {
		b.complain(err.Error())
		return
	}
	touched := make(chan struct{}, 1)
	touch := func() {
		select {
		case touched <- struct{}{}:
		default:
		}
	}
	defer start(ctx, func(ctx context.Context) { _ = folder.Watch(ctx, touch) })()

	// The files may have changed since the first tree was read.
	touch()
	for compiled := ""; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(filePoll):
		case <-touched:
			time.Sleep(settling)
		}
		files, err := folder.Latest(ctx)
		if err == nil && files.Version == compiled {
			continue
		}
		var tree *compile.Result
		if err == nil {
			tree, err = project.Load(ctx, options)
		}
		switch compiled = files.Version; {
		case ctx.Err() != nil:
			return
		case err != nil:
			compiled = ""
			b.complain(err.Error())
		case tree.Set == nil:
			text := mistakes(tree.Diagnostics)
			if b.complain(text); strings.Contains(text, project.Unfetchable) {
				compiled = ""
			}
		case first != nil && reflect.DeepEqual(first, tree.Set):
		default:
			select {
			case trees <- tree:
				b.complain("")
			case <-ctx.Done():
			}
		}
		first = nil
	}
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
