package lang

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang/internal/cue"
	"podc.dev/podc/lang/internal/hcl"
)

// layer is the tree itself or one that it includes.
type layer struct {
	dir   string
	files []*file
	found layout.Found
	// vars are those of its cluster.varFiles.
	vars *ir.Node
}

// include reads a tree. Layers end up with each tree after those that it includes.
func (t *Tree) include(ctx context.Context, dir string) error {
	t.Dirs = append(t.Dirs, dir)
	l, err := t.readLayer(dir)
	if err != nil {
		return err
	}
	resolved := layout.ResolveLinks(dir)
	t.reading[resolved] = true
	defer func() { t.reading[resolved] = false }()
	for _, f := range l.files {
		for _, entry := range t.includesIn(f) {
			if entry.namespaces != nil {
				t.addTeam(ctx, f, entry)
				continue
			}
			other, written, at := t.folderOf(ctx, f, entry)
			if other == "" {
				continue
			}
			t.noteInclude(dir, other)
			leadsBack, seen := t.reading[layout.ResolveLinks(other)]
			switch err := t.Files.checkFolder(other); {
			case err != nil:
				t.reportPartial(unreadable(at, "the tree "+written, err))
			case leadsBack:
				t.report(diag.Errorf(diag.Cycle, at, "including %s leads back to this tree", written).
					WithHelp("remove this include: an environment includes its base, and not the other way round"))
			case !seen:
				if err := t.include(ctx, other); err != nil {
					return err
				}
			}
		}
	}
	l.vars = t.readVarFiles(l.files)
	t.layers = append(t.layers, l)
	return nil
}

// relativeTo resolves a path that is written in a file.
func relativeTo(file, written string) string {
	if path := filepath.FromSlash(written); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(file), written)
}

// literalLists names the fields of cluster that are read before anything is evaluated.
func literalLists() []string { return []string{"include", "varFiles"} }

// listedIn returns the items that a file has in one of those, if they are all strings.
func (t *Tree) listedIn(f *file, field string) (items []*ir.Node) {
	t.eachListed(f, field, func(item ir.Form, node *ir.Node) {
		if item.Text() != "" {
			items = append(items, node)
		}
	})
	return items
}

// eachListed hands each item of such a list to read, and reports what that refuses.
func (t *Tree) eachListed(f *file, field string, read func(ir.Form, *ir.Node)) {
	var list *ir.Node
	var problems diag.List
	if f.cue != nil {
		list, problems = cue.Listed(f.cue, field)
	} else if f.hcl != nil {
		list, problems = hcl.Listed(f.hcl, field)
	}
	var found []Problem
	for i, item := range ir.NewForm(list.Data(), &found, "cluster", field).Items() {
		t.listed[field] = append(t.listed[field], item.Value)
		read(item, list.Items[i])
	}
	for _, p := range found {
		at, _ := list.Find(p.Path[2:]...)
		problems = append(problems, p.At(at.Place))
	}
	t.reportPartial(problems...)
}

// checkListed refuses such a list that shows only on evaluation, as through a template, and so was not read.
func (t *Tree) checkListed(field string, list *ir.Node) diag.List {
	for _, item := range list.Items {
		if !slices.ContainsFunc(t.listed[field], func(read any) bool { return ir.Equal(read, item.Data()) }) {
			return diag.List{ir.ComputedList(field, list.Value)}
		}
	}
	return nil
}

// clusterFiles finds the cluster files of one tree. Links says whether to follow those to folders.
func (t *Tree) clusterFiles(root string, links bool) layout.Found {
	found := layout.Find(root, func(dir string) ([]layout.Entry, error) {
		entries, err := t.Files.list(dir)
		return slices.DeleteFunc(entries, func(e layout.Entry) bool {
			reserved := dir == root && slices.Contains([]string{"modules", "contracts", "schemas"}, e.Name)
			return reserved || slices.Contains(t.Dirs, e.Path) || t.skips(e, links)
		}), err
	})
	if t.fetchedAt(root).Root != "" {
		// What a source holds does not depend on the rules of a repository that its copy lies in.
		found.Sources, found.Ignored = slices.Concat(found.Sources, found.Ignored), nil
	}
	return found
}

// reportSkipped names what may hold a part of the cluster and is not read, unless it is read as an included tree.
func (t *Tree) reportSkipped() {
	for _, l := range t.layers {
		included := func(path string) bool {
			return t.TeamAt(diag.Range{File: t.Files.Name(path)}) != nil ||
				slices.ContainsFunc(t.Dirs, func(dir string) bool { return !layout.Within(dir, l.dir) && layout.Within(dir, path) })
		}
		for _, folder := range l.found.Unreadable {
			if !included(folder.Path) {
				t.reportPartial(t.unreadableFolder(folder.Path, folder.Err))
			}
		}
		for _, path := range l.found.Ignored {
			if !included(path) && t.parse(path, cue.InCluster).setsSection() {
				t.report(diag.Warningf(diag.Dangling, startOf(t.Files.Name(path)), "this file is not read, because git ignores its folder").
					WithHelp("to read it, add the folder to cluster.include; otherwise start the folder's name with _"))
				break
			}
		}
	}
}

// setsSection tells a cluster file from another program's.
func (f *file) setsSection() bool {
	return slices.ContainsFunc(sectionNames(), f.sets)
}

func (t *Tree) unreadableFolder(dir string, err error) diag.Diagnostic {
	d := unreadable(diag.Range{File: t.Files.Name(dir)}, "this folder", err)
	if errors.Is(err, ErrOutside) {
		d.Help += ", or start the link's name with _ if it holds no part of the tree"
	}
	return d
}

// separate leaves a tree that lies inside another to its own layer.
func (t *Tree) separate() {
	layerAt := map[string]*layer{}
	for _, l := range t.layers {
		layerAt[l.dir] = l
	}
	for _, l := range t.layers {
		l.files = slices.DeleteFunc(l.files, func(f *file) bool {
			dirs := ancestry(f.path)
			inside := dirs[:max(slices.Index(dirs, l.dir), 0)]
			return slices.ContainsFunc(inside, func(dir string) bool { return layerAt[dir] != nil })
		})
	}
}

// checkFolder says why a path is no folder that the tree may read.
func (f *Files) checkFolder(dir string) error {
	entries, err := f.list(dir)
	if err == nil && len(entries) == 0 && !f.exists(dir) {
		return fs.ErrNotExist
	}
	return err
}
