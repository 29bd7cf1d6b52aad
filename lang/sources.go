package lang

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/model/ir"
)

// Fetched is a source that a tree names, and where its files are.
type Fetched struct {
	Source
	// Root is empty if it could not be had.
	Root string
	// VersionAt is where its ref or version is written.
	VersionAt diag.Range
	// Team is the team that is, or names, the source. It is nil for the platform's.
	Team *Team
}

// Fetched lists the tree's includes and modules that come from a git repository or a registry.
func (t *Tree) Fetched() []Fetched {
	all := slices.Clip(t.fetched)
	for _, team := range t.Teams {
		for _, f := range team.Tree.fetched {
			f.Team = team
			all = append(all, f)
		}
	}
	return all
}

// FetchedFiles names the cluster files that the tree has from fetched includes, other than teams.
func (t *Tree) FetchedFiles() (names []string) {
	for _, l := range t.layers {
		if t.fetchedAt(l.dir).Root != "" {
			for _, f := range l.files {
				names = append(names, t.Files.Name(f.path))
			}
		}
	}
	return names
}

// fetchedAt returns the source that holds a file. It is zero for one of the tree's own.
func (t *Tree) fetchedAt(path string) Fetched {
	for _, f := range t.fetched {
		if f.Root != "" && layout.Within(f.Root, path) {
			return f
		}
	}
	if t.platform != nil {
		return t.platform.fetchedAt(path)
	}
	return Fetched{}
}

// A fetched tree may name more, so only a limit ends the search.
const mostFetched = 1000

const maxTrustFile = 1 << 20

var errLeavesSource = errors.New("it lies outside the fetched tree that names it")

// pathIn resolves a path that is written in a file. One in a fetched tree may not lead out of that.
func (t *Tree) pathIn(file, written string) (string, error) {
	path := relativeTo(file, written)
	if root := t.fetchedAt(file).Root; root != "" && !layout.Within(root, path) {
		return "", errLeavesSource
	}
	return path, nil
}

// readIn reads the file that another names.
func (t *Tree) readIn(file, written string, limit int64) (path string, content []byte, err error) {
	if path, err = t.pathIn(file, written); err == nil {
		content, err = t.Files.Read(path, limit)
	}
	return path, content, err
}

// addSources makes each source a module. One that cannot be had is a module with no folder.
func (t *Tree) addSources(ctx context.Context) {
	var problems []Problem
	sources := ir.NewForm(t.Value("sources"), &problems, "sources")
	for _, name := range sources.Keys() {
		t.modules[name] = ""
		at := func(path ...string) diag.Range { return t.Locate(append([]string{"sources", name}, path...)...).Value }
		switch from, ok := readOrigin(sources.Field(name), "a source"); {
		case !ok:
		case from.path != "":
			if dir, err := t.pathIn(t.Files.Abs(at("path").File), from.path); err != nil {
				t.report(unreadable(at("path"), "the module "+from.path, err))
			} else {
				t.addSource(name, dir, from.path, at("path"))
			}
		default:
			from.source.Module = name
			dir, mistakes := t.fetch(ctx, from.source, at)
			if t.report(mistakes...); dir != "" {
				t.addSource(name, dir, from.source.folder(), at("dir"))
			}
		}
	}
	t.place(problems)
}

func (t *Tree) addSource(name, dir, written string, at diag.Range) {
	if err := t.Files.checkFolder(dir); err != nil {
		t.report(unreadable(at, "the module "+written, err))
	} else if entries, _ := t.Files.list(dir); !slices.ContainsFunc(entries, layout.Entry.IsSource) {
		t.report(diag.Errorf(diag.UnknownModule, at, "the module %s has no .cue or .hcl file", written).
			WithHelp("name the folder that holds the module's files"))
	} else {
		t.modules[name] = dir
	}
}

// folderOf returns the folder of an included tree, or "" if it has reported why there is none, and how and where it is named.
func (t *Tree) folderOf(ctx context.Context, f *file, entry includeEntry) (dir, written string, at diag.Range) {
	if entry.path == "" {
		dir, problems := t.fetch(ctx, entry.source, entry.at)
		t.report(problems...)
		t.Partial = t.Partial || dir == ""
		return dir, entry.source.folder(), entry.at("dir")
	}
	dir, err := t.pathIn(f.path, entry.path)
	if err != nil {
		t.reportPartial(unreadable(entry.at("path"), "the tree "+entry.path, err))
	} else if !t.Files.inGit && t.Files.SourceRoot(dir) == "" {
		t.Files.allow(dir)
	}
	return dir, entry.path, entry.at("path")
}

// fetch returns the folder that a source names, or "" and why not. At places the source's fields.
func (t *Tree) fetch(ctx context.Context, source Source, at func(path ...string) diag.Range) (dir string, problems diag.List) {
	source.At = at(source.kind())
	source.Via = t.fetchedAt(t.Files.Abs(source.At.File)).Address()
	root, problems := t.rootOf(ctx, source, at)
	version := "ref"
	if source.OCI != "" {
		version = "version"
	}
	t.fetched = append(t.fetched, Fetched{Source: source, Root: root, VersionAt: at(version)})
	if root == "" {
		return "", problems
	}
	dir = filepath.Join(root, source.Dir)
	if !layout.Within(layout.ResolveLinks(root), layout.ResolveLinks(dir)) {
		return "", append(problems, diag.Errorf(diag.Dangling, at("dir"), "%s lies outside %s", source.Dir, source.Address()).
			WithHelp("dir starts at the top of what is fetched"))
	}
	t.Files.allow(root)
	t.Files.sources = append(t.Files.sources, root)
	return dir, problems
}

func (t *Tree) rootOf(ctx context.Context, source Source, at func(path ...string) diag.Range) (root string, problems diag.List) {
	// read puts a file's text in the place of its name.
	read := func(field string, value *string) {
		if *value == "" || strings.Contains(*value, "-----BEGIN") {
			return
		}
		place := at("verify", field)
		_, content, err := t.readIn(t.Files.Abs(place.File), *value, maxTrustFile)
		if err != nil {
			problems = append(problems, unreadable(place, *value, err))
		} else if len(content) == 0 {
			problems = append(problems, diag.Errorf(diag.MissingField, place, "%s is empty", *value).WithHelp("restore it"))
		}
		*value = string(content)
	}
	read("key", &source.Verify.Key)
	read("trustedRoot", &source.Verify.TrustedRoot)
	switch {
	case problems != nil:
		return "", problems
	case t.options.Fetch == nil:
		return "", diag.List{diag.Errorf(diag.Unsupported, source.At, "this program fetches no sources").WithHelp("use a path")}
	case len(t.fetched) >= mostFetched:
		return "", diag.List{diag.Errorf(diag.Limit, source.At, "a tree may fetch %d includes and modules", mostFetched).
			WithHelp("look for an include that includes ever more")}
	}
	if root, problems = t.options.Fetch(ctx, source); root != "" {
		abs, _ := filepath.Abs(root)
		root = cmp.Or(abs, root)
	}
	return root, problems
}
