package lang

import (
	"slices"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/layout"
)

// AnyFile ends a path that stands for whatever files its folder has.
const AnyFile = "*"

// Paths lists the files that have been read from the tree's repository, or from its folder if it is in none,
// and those of Named. They are absolute, and in order.
func (f *Files) Paths() (paths []string) {
	for name := range f.texts.Range {
		name := name.(string)
		path := layout.ResolveLinks(f.Abs(name))
		if !strings.HasPrefix(name, diag.BuiltinPrefix) && layout.Within(f.roots[0], path) {
			paths = append(paths, path)
		}
	}
	for _, path := range f.Named() {
		if f.SourceRoot(path) == "" {
			paths = append(paths, layout.ResolveLinks(path))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Named lists the files whose content the tree has asked for, as with @embed, whether or not they exist.
// They are absolute, and in order. For a glob, a path ends in AnyFile.
func (f *Files) Named() (paths []string) {
	for path := range f.named.Range {
		paths = append(paths, path.(string))
	}
	slices.Sort(paths)
	return paths
}
