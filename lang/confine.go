package lang

// Which folders are teams' must be known before any file is believed, since a team's folder may lie inside the tree.

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/internal/rules/marks"
	"podc.dev/podc/lang/internal/cue"
	"podc.dev/podc/object"
)

// ErrConfined is the error for a path that a team may not read.
var ErrConfined = errors.New("it lies outside the team's folder")

// readLayer finds and parses the cluster files of one tree, less those in teams' folders.
func (t *Tree) readLayer(dir string) (*layer, error) {
	parsed := map[string]*file{}
	read := func(links bool) (*layer, error) {
		l := &layer{dir: dir, found: t.clusterFiles(dir, links)}
		unread := slices.DeleteFunc(slices.Clone(l.found.Sources), func(path string) bool { return parsed[path] != nil })
		files, err := t.parseAll(unread, cue.InCluster)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			parsed[f.path] = f
		}
		for _, path := range l.found.Sources {
			l.files = append(l.files, parsed[path])
		}
		return l, nil
	}
	// A folder is found by one name only, so a team's link to one of the platform's is not followed until the team is known.
	for links := t.platform != nil; ; links = true {
		known := len(t.confined)
		t.skippedLink = false
		l, err := read(links)
		if err != nil || t.platform != nil {
			return l, err
		}
		if t.findConfined(l.files); len(t.confined) == known && !t.skippedLink {
			return l, nil
		}
	}
}

// findConfined notes the folders that some files confine. An entry counts once no other file's may confine its own file.
func (t *Tree) findConfined(files []*file) {
	type entry struct {
		file, dir string
		at        diag.Range
	}
	var entries []entry
	for _, f := range files {
		quiet := &Tree{listed: map[string][]any{}}
		for _, e := range quiet.includesIn(f) {
			if dir := relativeTo(f.path, e.path); e.namespaces != nil && e.path != "" && !layout.Within(dir, f.path) {
				entries = append(entries, entry{f.path, dir, e.at("path")})
			}
		}
	}
	for len(entries) > 0 {
		i := slices.IndexFunc(entries, func(e entry) bool {
			return !slices.ContainsFunc(entries, func(other entry) bool { return layout.Within(other.dir, e.file) })
		})
		if i < 0 {
			t.reportPartial(diag.Errorf(diag.Cycle, entries[0].at, "this entry is in a folder that it confines, by way of another").
				WithRelated(entries[1].at, "the other entry").WithHelp("only the platform's files list teams"))
			i = 0
		}
		dir := entries[i].dir
		if !slices.Contains(t.confined, dir) {
			t.confined = append(t.confined, dir)
		}
		entries = slices.DeleteFunc(entries, func(e entry) bool { return e.dir == dir || layout.Within(dir, e.file) })
	}
}

// skips reports whether the search for a tree's cluster files passes over an entry for the sake of teams.
func (t *Tree) skips(e layout.Entry, links bool) bool {
	if e.Folder && e.Link && !links {
		t.skippedLink = true
		return true
	}
	return slices.Contains(t.confined, e.Path)
}

// addTeam takes in an entry of cluster.include that has namespaces. A folder that cannot be had is the team's mistake.
func (t *Tree) addTeam(ctx context.Context, f *file, entry includeEntry) {
	own := &Tree{
		Files: t.Files, options: t.options, memory: t.memory, platform: t, modules: map[string]string{}, contracts: map[string]string{},
		sections: map[string]*ir.Node{}, scope: ir.Scope{}, listed: map[string][]any{}, flagged: map[string]bool{},
	}
	dir, written, at := own.folderOf(ctx, f, entry)
	team := &Team{Team: object.Team{Path: written, Namespaces: entry.namespaces}, Tree: own, At: at, dir: dir, node: entry.node}
	if entry.path != "" {
		team.Path = t.Files.Name(dir)
	} else {
		team.Path, team.At = entry.source.Git+entry.source.OCI, entry.source.At
		if entry.source.Dir != "" {
			team.Path += "//" + entry.source.Dir
		}
	}
	own.Files = &Files{dir: t.Files.dir, overlay: t.Files.overlay, inGit: true, confined: true, texts: t.Files.texts, named: t.Files.named}
	if dir != "" {
		own.Dirs = []string{dir}
		own.Files.allow(dir)
		if err := t.Files.checkFolder(dir); err != nil {
			own.reportPartial(unreadable(at, "the tree "+written, err))
			own.Files.roots = nil
		}
	}
	if dir != "" && layout.Within(dir, f.path) {
		t.reportPartial(diag.Errorf(diag.Conflict, at, "%s holds the file that confines it", written).
			WithHelp("give the team a folder of its own"))
		return
	}
	t.Teams = append(t.Teams, team)
}

// checkTeams refuses teams that overlap, with each other or with the platform.
func (t *Tree) checkTeams() {
	refuse := func(at, other diag.Range, help, format string, args ...any) {
		d := diag.Errorf(diag.Conflict, at, format, args...).WithHelp("%s", help)
		if other.File != "" {
			d = d.WithRelated(other, "the other one")
		}
		t.reportPartial(d)
	}
	const apart = "give each team a folder of its own, and include it once"
	const own = "whoever has a namespace has its Secrets: give it to one team"
	isName := regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	for i, team := range t.Teams {
		if len(team.Namespaces) == 0 {
			refuse(team.node.Fields["namespaces"].Value, diag.Range{}, "list at least one", "%s has no namespace", team.Path)
		}
		for j, name := range team.Namespaces {
			at := team.node.Fields["namespaces"].Items[j].Value
			if first := t.TeamOf(name); !isName.MatchString(name) {
				refuse(at, diag.Range{}, "use at most 63 lower-case letters, digits and dashes", "%q is no name for a namespace", name)
			} else if first != team {
				refuse(at, first.At, own, "the namespace %s is already that of %s", name, first.Path)
			}
		}
		if team.dir == "" {
			continue
		}
		dir := layout.ResolveLinks(team.dir)
		for _, other := range t.Teams[:i] {
			if other.dir != "" && (layout.Within(dir, layout.ResolveLinks(other.dir)) || layout.Within(layout.ResolveLinks(other.dir), dir)) {
				refuse(team.At, other.At, apart, "%s overlaps %s", team.Path, other.Path)
			}
		}
		for _, l := range t.layers {
			// Such a file was read before the team was known. It is dropped, but what it has included cannot be.
			inside := func(f *file) bool { return layout.Within(team.dir, f.path) }
			lists := func(f *file) bool { return inside(f) && f.sets("cluster") }
			if layout.Within(dir, layout.ResolveLinks(l.dir)) || slices.ContainsFunc(l.files, lists) {
				refuse(team.At, diag.Range{}, apart, "%s is confined, and also read as a part of the platform", team.Path)
			}
			l.files = slices.DeleteFunc(l.files, inside)
		}
	}
}

// checkStateNamespace keeps the inventory, and the history of everyone's Secrets, out of a team's hands.
func (t *Tree) checkStateNamespace() {
	if team := t.TeamOf(t.stateNamespace()); team != nil {
		t.report(diag.Errorf(diag.Conflict, team.At, "%s has podc's own state, so it cannot be a team's", t.stateNamespace()).
			WithHelp("take it out of namespaces, or set cluster.stateNamespace"))
	}
}

func (t *Tree) stateNamespace() string {
	return cmp.Or(data.String(t.Value("cluster"), "stateNamespace"), marks.StateNamespace)
}
