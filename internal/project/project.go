// Package project loads a tree: it fetches what the tree names, then compiles it.
package project

import (
	"context"

	"podc.dev/podc/compile"
)

// Options say what to load.
type Options struct {
	// Dir is the tree's folder.
	Dir string
	// Vars replace declared vars, by dotted name.
	Vars map[string]string
	// Overlay holds text to use in place of what is on disk, by absolute path.
	Overlay map[string][]byte
}

// Load compiles a tree. Mistakes in it come back as the result's diagnostics.
func Load(ctx context.Context, options Options) (*compile.Result, error) {
	return compile.Compile(ctx, compile.Options{Dir: options.Dir, Vars: options.Vars, Overlay: options.Overlay})
}
