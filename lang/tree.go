// Package lang reads CUE and HCL into one model of a cluster, its modules and its contracts.
//
// Loading evaluates what cannot depend on a need: vars, the settings, and which
// instances exist. The body of an instance, and a module, are functions from
// plain data to plain data, which package bind calls until the facts settle.
//
// Invariants:
//   - The order of files, and the language of each, never changes a value.
//   - A mistake leaves a Pending, from which no other mistake follows.
//   - No read leaves the repository, or a fetched source.
package lang

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang/internal/cue"
	"podc.dev/podc/lang/internal/hcl"
	"podc.dev/podc/object"
)

// Tree is a loaded tree. It is safe for concurrent use.
type Tree struct {
	// Dirs holds the tree's folder and then the included ones, all absolute.
	Dirs  []string
	Files *Files
	// Instances are the declared ones, enabled or not, by address.
	Instances []*Instance
	// Diagnostics are those of the cluster files. A module or a contract has its own.
	Diagnostics diag.List
	// ProviderLayers is nil unless providers are overridden.
	ProviderLayers *Layers
	// Partial says that a mistake has kept files or instances out, so that a name which is missing proves nothing.
	Partial bool
	// Several is set if the folder is no tree, but holds these. They are absolute.
	Several []string
	// StandIns holds the encrypted vars, by their placeholders.
	StandIns map[string]object.StandIn
	// Teams are the confined folders. Their instances are among Instances, and their mistakes among Diagnostics,
	// but for those of the teams that are left out, which are in LeftOut. Holdings are what Options.Holdings gave.
	Teams    []*Team
	LeftOut  diag.List
	Holdings []object.Holding

	// platform is set in a team's own tree.
	platform *Tree
	// confined holds the folders that are known to be teams', and skippedLink is for the search for them.
	confined    []string
	skippedLink bool
	// flagged holds the names in Options.Vars that have found their var.
	flagged map[string]bool

	options Options
	memory  *memory
	layers  []*layer
	// reading has each folder of Dirs, with its links resolved. It is true until all that the folder includes is read.
	reading map[string]bool
	// imported holds the files that the cluster files import.
	imported []*file
	// listed holds the items of cluster.include and cluster.varFiles, as they are written.
	listed map[string][]any
	cue    *cue.Cluster
	// hcl has an entry for each layer.
	hcl []ir.Cluster
	// reads are the tree's own, and allReads has its teams' too.
	reads, allReads []Read
	sections        map[string]*ir.Node
	// scope has vars, cluster, apps and impl.
	scope ir.Scope
	impls []object.Provider

	lineage
	// providers is set if they are overridden.
	providers *overridden

	modules, contracts map[string]string
	fetched            []Fetched
	loaded             sync.Map
}

// sectionNames are in the order in which they may read each other.
func sectionNames() []string {
	return []string{"vars", "cluster", "apps", "overrides", "providers", "patches", "sources", "gates", "rollout", "autonomy", "notify"}
}

// Load reads a tree, without evaluating its modules. Impls are the impl.*
// providers that the caller adds to those of package modules. Mistakes come back
// as the tree's diagnostics; an error means that it could not be read, or ctx ended.
func Load(ctx context.Context, options Options, impls ...object.Provider) (*Tree, error) {
	files, err := newFiles(options)
	if err != nil {
		return nil, err
	}
	if err := files.checkFolder(files.dir); err != nil {
		return nil, fmt.Errorf("reading the tree %s: %w", options.Dir, err)
	}
	t := &Tree{
		Files: files, options: options, memory: options.Cache.begin(files.dir), impls: slices.Clone(impls),
		sections: map[string]*ir.Node{}, scope: ir.Scope{}, listed: map[string][]any{}, StandIns: map[string]object.StandIn{},
		flagged: map[string]bool{}, reading: map[string]bool{},
	}
	fatal, err := ir.Watched(ctx, t.load)
	if err != nil {
		return nil, err
	}
	var several []string
	if fatal == nil {
		several, fatal = t.findSeveral()
	}
	if fatal != nil {
		empty := &Tree{Dirs: []string{files.dir}, Files: files, Diagnostics: fatal, Partial: true, options: options, scope: ir.Scope{}}
		empty.Several = several
		empty.findModules()
		return empty, nil
	}
	for _, team := range t.Teams {
		t.report(team.Tree.Diagnostics...)
	}
	t.Diagnostics = t.Diagnostics.Sorted()
	return t, nil
}

func (t *Tree) load(ctx context.Context, watch *ir.Watch) (err error) {
	if err := t.include(ctx, t.Files.dir); err != nil {
		return err
	}
	t.findModules()
	t.separate()
	t.checkTeams()
	t.reportSkipped()
	if !t.Partial && !slices.ContainsFunc(t.layers, func(l *layer) bool { return len(l.files) > 0 }) {
		return fmt.Errorf("%s has no .cue or .hcl file: name a tree's folder, or start one with `podc init`", t.Files.dir)
	}
	t.join()
	if err := t.readTeams(); err != nil {
		return err
	}
	for _, name := range t.options.Case.sections() {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		watch.Run(ir.Step{Describe: func() (string, diag.Range) { return t.suspect(name) }}, func() {
			switch name {
			case "vars":
				err = t.evaluateVars()
			case "cluster":
				t.evaluateCluster()
			case "apps":
				t.findInstances()
			case "overrides":
				t.readOverrides()
			case "providers":
				var problems diag.List
				t.sections[name], problems = t.evaluateProviders()
				t.report(problems...)
			default:
				var problems diag.List
				t.sections[name], problems = t.section(name)
				t.report(problems...)
			}
		})
		if name == "apps" {
			err = t.evaluateTeams(ctx, watch)
		}
	}
	t.addSources(ctx)
	return ctx.Err()
}

// suspect says where to look when a top-level field takes too much to evaluate.
func (t *Tree) suspect(name string) (subject string, at diag.Range) {
	if at, found := t.cue.Costliest(); found {
		return "the cluster files", at
	}
	for _, cluster := range t.hcl {
		at = cmp.Or(cluster.Names()[name], at)
	}
	return name, cmp.Or(at, t.cue.Names()[name], t.start())
}

func (t *Tree) report(problems ...diag.Diagnostic) {
	t.Diagnostics = append(t.Diagnostics, problems...)
}

// reportPartial reports mistakes that keep a part of the tree out.
func (t *Tree) reportPartial(problems ...diag.Diagnostic) {
	t.Partial = t.Partial || len(problems) > 0
	t.report(problems...)
}

// join makes one cluster of the CUE files, and one for each layer of the HCL files, whose locals are the layer's own.
func (t *Tree) join() {
	var all []*file
	for _, l := range t.layers {
		all = append(all, l.files...)
	}
	imported := t.imports(all)
	t.imported = imported.files
	t.reportPartial(imported.problems...)
	t.keepFieldOrder(all, imported.env())
	var trees [][]*cue.File
	for _, l := range t.layers {
		l.files = slices.DeleteFunc(l.files, func(f *file) bool {
			return slices.ContainsFunc(imported.files, func(other *file) bool { return other.path == f.path })
		})
		inCUE, inHCL, problems := languages(l.files)
		t.reportPartial(problems...)
		if imported.problems != nil {
			inCUE = slices.DeleteFunc(inCUE, func(f *cue.File) bool { return len(f.Imports()) > 0 })
		}
		cluster, problems := hcl.NewCluster(inHCL)
		trees, t.hcl = append(trees, inCUE), append(t.hcl, cluster)
		t.checkNames(cluster.Names(), cluster.Reads(), problems)
	}
	t.traceLineage()
	var problems diag.List
	t.cue, problems = cue.NewCluster(trees, imported.env())
	t.checkNames(t.cue.Names(), t.cue.Reads(), problems)
}

func (t *Tree) checkNames(names map[string]diag.Range, reads []Read, problems diag.List) {
	t.report(problems...)
	t.reads = append(t.reads, reads...)
	for name, at := range names {
		if t.refusesSection(name, at) || slices.Contains(t.options.Case.sections(), name) {
			continue
		}
		d := diag.Errorf(diag.UnknownField, at, "a tree has no top-level field %s", name)
		d = ir.Suggest(d, at, name, t.options.Case.sections(), "it has")
		if name == "variable" || name == "variables" {
			t.reportPartial(d.WithHelp("a var is a field of vars with its value, and --var replaces it"))
		} else if d.Fixes != nil {
			t.reportPartial(d)
		} else {
			t.report(d.WithHelp("%s; put data of your own in vars", d.Help))
		}
	}
}

// section evaluates a top-level field other than apps and vars.
func (t *Tree) section(name string) (given *ir.Node, all diag.List) {
	withoutLists := func(node *ir.Node) *ir.Node {
		if name != "cluster" || node == nil || node.Fields["include"] == nil && node.Fields["varFiles"] == nil {
			return node
		}
		rest := &ir.Node{Place: node.Place, Fields: maps.Clone(node.Fields)}
		for _, field := range literalLists() {
			delete(rest.Fields, field)
		}
		return rest
	}
	for _, cluster := range t.hcl {
		node, problems := cluster.Section(name, t.scope)
		merged, conflicts := ir.Merge(given, withoutLists(node), name)
		given, all = merged, slices.Concat(all, problems, conflicts)
	}
	node, problems := t.cue.Section(name, t.scope, given)
	for _, field := range literalLists() {
		if list, steps := node.Find(field); name == "cluster" && steps == 1 && !t.Partial {
			problems = append(problems, t.checkListed(field, list)...)
		}
	}
	return withoutLists(node), append(all, problems...)
}

// Value returns a top-level field other than apps, or nil if it is unset.
func (t *Tree) Value(name string) any { return t.sections[name].Data() }

// Reads lists every read of a predeclared name in the cluster files, the teams' too.
func (t *Tree) Reads() []Read { return t.allReads }

// Locate finds the line that set a value outside apps. When none sets that very
// value it gives the nearest enclosing one, and at last the start of the tree.
func (t *Tree) Locate(path ...string) Place {
	if len(path) > 0 {
		if node, _ := t.sections[path[0]].Find(path[1:]...); node != nil && node.Key.File != "" {
			return node.Place
		}
	}
	return Place{Key: t.start(), Value: t.start()}
}

// start is the start of the tree's main file.
func (t *Tree) start() diag.Range {
	var first string
	for _, l := range t.layers {
		for i, f := range l.files {
			if name := t.Files.Name(f.path); i == 0 || name == "cluster.cue" || name == "cluster.hcl" {
				first = name
			}
		}
	}
	return startOf(first)
}
