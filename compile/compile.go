// Package compile turns a tree of CUE and HCL files into a set of Kubernetes objects.
//
// Invariants:
//   - Compiling reads the tree and nothing else: no cluster, no network.
//   - The same tree gives the same set on any machine and core count, a
//     chart's random fields apart.
//   - A run yields a set or errors, never both, and reports all independent mistakes.
package compile

import (
	"context"
	"errors"
)

// Options say what to compile.
type Options struct {
	// Dir is the tree's folder.
	Dir string
	// Vars replace declared vars, by dotted name. Each is read as its var's type.
	Vars map[string]string
	// Overlay holds text to use in place of what is on disk, by absolute path.
	Overlay map[string][]byte
	// Sources gives the folder of each fetched module, by its name in `sources`.
	Sources map[string]string
	// RenderChart renders Helm charts. Without it a chart is an error.
	RenderChart ChartRenderer
}

// Compile compiles a tree. Mistakes in the tree come back as the result's
// diagnostics; an error means that the tree could not be read, or ctx ended.
func Compile(ctx context.Context, options Options) (*Result, error) {
	return nil, errors.New("compiling is not available yet")
}
