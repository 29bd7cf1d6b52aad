package lang

import (
	"slices"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/model/ir"
)

// lineage says which trees include which.
type lineage struct {
	// includes holds the folders that each folder includes, all with their links resolved.
	includes map[string][]string
	// layerOf numbers each cluster file, by its name, and under has for each layer all those that it includes, at any depth.
	layerOf map[string]int
	under   [][]bool
}

func (l *lineage) noteInclude(dir, other string) {
	if l.includes == nil {
		l.includes = map[string][]string{}
	}
	l.includes[layout.ResolveLinks(dir)] = append(l.includes[layout.ResolveLinks(dir)], layout.ResolveLinks(other))
}

// traceLineage runs once all layers are read.
func (t *Tree) traceLineage() {
	t.layerOf, t.under = map[string]int{}, make([][]bool, len(t.layers))
	index := map[string]int{}
	for i, l := range t.layers {
		for _, f := range l.files {
			t.layerOf[t.Files.Name(f.path)] = i
		}
		dir := layout.ResolveLinks(l.dir)
		t.under[i] = make([]bool, len(t.layers))
		for _, other := range t.includes[dir] {
			// One that leads back to this tree has no number yet.
			if j, earlier := index[other]; earlier {
				t.under[i][j] = true
				for k, deeper := range t.under[j] {
					t.under[i][k] = t.under[i][k] || deeper
				}
			}
		}
		index[dir] = i
	}
}

// Layer numbers the tree that a place in a cluster file belongs to. A tree has a higher number than
// all that it includes. It is -1 for any other place.
func (t *Tree) Layer(at diag.Range) int {
	if layer, found := t.layerOf[at.File]; found {
		return layer
	}
	return -1
}

// isUnder reports whether a layer includes the tree of a place. What is of no layer, such as an imported package, is under all.
func (t *Tree) isUnder(layer int, at diag.Range) bool {
	other := t.Layer(at)
	return other < 0 || t.under[layer][other]
}

// AdviseOverride points to overrides, if a diagnostic is a conflict between a tree and one that it includes.
func (t *Tree) AdviseOverride(d diag.Diagnostic) diag.Diagnostic {
	section, _, _ := strings.Cut(d.Message, ".")
	if section == "overrides" && d.Help == ir.NoOverride {
		return d.WithHelp("the overrides of one tree merge: remove one of the two; " +
			"to make an exception to a pattern, give the pattern a default, as in *1 | int")
	}
	if len(d.Related) == 0 || !slices.Contains([]string{ir.NoOverride, ir.ListsDoNotAppend}, d.Help) ||
		section != "apps" && section != "providers" {
		return d
	}
	switch a, b := t.Layer(d.Range), t.Layer(d.Related[0].Range); {
	case a < 0 || b < 0 || a == b:
	case t.under[max(a, b)][min(a, b)]:
		d.Help = "to replace what an included tree says, write the new value under overrides." + section
	default:
		d.Help = "neither tree includes the other: remove one of the two, or decide under overrides." + section + " in a tree that includes both"
	}
	return d
}
