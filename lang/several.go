package lang

import (
	"path/filepath"
	"slices"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/base/prose"
)

// findSeveral recognises a folder that only holds trees, as a repository of environments does.
// Read as one, those disagree on cluster.name, and all their other mistakes follow from that.
func (t *Tree) findSeveral() (dirs []string, mistake diag.List) {
	i := slices.IndexFunc(t.Diagnostics, func(d diag.Diagnostic) bool {
		return d.Code == diag.Conflict && strings.HasPrefix(d.Message, "cluster.name ")
	})
	if i < 0 {
		return nil, nil
	}
	root := t.layers[len(t.layers)-1]
	for _, f := range root.files {
		if f.sets("cluster") {
			dirs = append(dirs, filepath.Dir(f.path))
		}
	}
	slices.Sort(dirs)
	dirs = slices.Compact(dirs)
	all := slices.Clone(dirs)
	dirs = slices.DeleteFunc(dirs, func(dir string) bool {
		return slices.ContainsFunc(all, func(other string) bool { return other != dir && layout.Within(other, dir) })
	})
	if len(dirs) < 2 {
		return nil, nil
	}
	var names []string
	for _, dir := range dirs {
		names = append(names, t.Files.Name(dir))
	}
	return dirs, diag.List{diag.Errorf(diag.Conflict, t.Diagnostics[i].Range, "this folder holds several trees: %s", prose.Few(names, 6)).
		WithHelp("name the folder of the one that you mean; a tree has one cluster.name")}
}
