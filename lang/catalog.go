package lang

import (
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang/internal/cue"
	"podc.dev/podc/lang/internal/hcl"
	"podc.dev/podc/object"
)

// Module is a module whose files have no mistake that shows without evaluating.
type Module struct {
	ir.Module
	Name string
	// At is the start of its first file.
	At diag.Range
}

// findModules notes the folder of each module and contract. A tree's own shadow included ones, and those the built-in ones.
func (t *Tree) findModules() {
	folders := func(dir string) []layout.Entry {
		entries, err := t.Files.list(dir)
		if err != nil {
			t.reportPartial(t.unreadableFolder(dir, err))
		}
		return slices.DeleteFunc(entries, func(e layout.Entry) bool { return !e.Folder })
	}
	add := func(into map[string]string, dir string) {
		for _, e := range folders(dir) {
			into[e.Name] = e.Path
		}
	}
	t.modules, t.contracts = map[string]string{}, map[string]string{}
	add(t.modules, diag.BuiltinPrefix+".")
	delete(t.modules, "contracts")
	delete(t.modules, "impl")
	add(t.contracts, diag.BuiltinPrefix+"contracts")
	t.options.Case.addTo(t)
	for _, l := range t.layers {
		add(t.modules, filepath.Join(l.dir, "modules"))
		add(t.contracts, filepath.Join(l.dir, "contracts"))
	}
	for _, contract := range folders(diag.BuiltinPrefix + "impl") {
		for _, e := range folders(contract.Path) {
			t.impls = append(t.impls, object.Provider{Contract: contract.Name, Impl: e.Name})
		}
	}
	slices.SortFunc(t.impls, func(a, b object.Provider) int { return strings.Compare(a.String(), b.String()) })
	impl := map[string]any{}
	for _, p := range t.impls {
		impl = ir.With(impl, []string{p.Contract, p.Impl}, p)
	}
	t.scope["impl"] = impl
}

// Modules lists the modules' names.
func (t *Tree) Modules() []string {
	if t.platform != nil {
		return union(t.platform.modules, t.modules)
	}
	return ir.Keys(t.modules)
}

// Contracts lists the contracts' names.
func (t *Tree) Contracts() []string {
	if t.platform != nil {
		return union(t.platform.contracts, t.contracts)
	}
	return ir.Keys(t.contracts)
}

func union(a, b map[string]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(ir.Keys(a), ir.Keys(b)))))
}

// Impls lists the impl.* providers.
func (t *Tree) Impls() []object.Provider { return t.impls }

// Module returns a module, or nil if it is unknown or has mistakes.
func (t *Tree) Module(name string) (*Module, diag.List) {
	home := t.HomeOf(name)
	return home.module(name, home.modules[name])
}

// HomeOf returns the tree that has a module: this one or, unless a team has its own, the platform's.
func (t *Tree) HomeOf(module string) *Tree {
	if _, own := t.modules[module]; !own && t.platform != nil {
		return t.platform
	}
	return t
}

// Impl returns the module of an impl.* provider, or nil if it has none.
func (t *Tree) Impl(provider object.Provider) *Module {
	module, _ := t.module(provider.String(), diag.BuiltinPrefix+"impl/"+provider.Contract+"/"+provider.Impl)
	return module
}

func (t *Tree) module(name, dir string) (*Module, diag.List) {
	return folder(t, name, dir, cue.InModule, func(inCUE []*cue.File, inHCL []*hcl.File, env cue.Env) (*Module, diag.List) {
		module := &Module{Name: name}
		var problems diag.List
		if inHCL != nil {
			module.Module, problems = hcl.NewModule(inHCL)
		} else {
			module.Module, problems = cue.NewModule(inCUE, env)
		}
		module.At = module.Trace().Key
		return module, problems
	})
}

// Contract returns a contract, or nil if it is unknown or has mistakes.
func (t *Tree) Contract(name string) (*Contract, diag.List) {
	if _, own := t.contracts[name]; !own && t.platform != nil {
		return t.platform.Contract(name)
	}
	create := func(inCUE []*cue.File, inHCL []*hcl.File, env cue.Env) (contract *Contract, problems diag.List) {
		if inHCL != nil {
			contract, problems = hcl.NewContract(inHCL)
		} else {
			contract, problems = cue.NewContract(inCUE, env)
		}
		contract.Name = name
		return contract, problems
	}
	return folder(t, name, t.contracts[name], cue.InContract, create)
}

type folderKey struct {
	name string
	role cue.Role
}

// folder reads a module or a contract, once.
func folder[T any](
	t *Tree, name, dir string, role cue.Role, create func([]*cue.File, []*hcl.File, cue.Env) (*T, diag.List),
) (*T, diag.List) {
	if dir == "" {
		return nil, nil
	}
	load, ok := t.loaded.Load(folderKey{name, role})
	if !ok {
		load, _ = t.loaded.LoadOrStore(folderKey{name, role}, sync.OnceValues(func() (*T, diag.List) {
			files, imported, problems := t.readFolder(dir, role)
			if problems != nil {
				return nil, problems
			}
			from := []any{t.options.Plain}
			for _, f := range slices.Concat(files, imported.files) {
				from = append(from, f.identity())
			}
			inCUE, inHCL, _ := languages(files)
			env := imported.env()
			value, problems := remember(t.memory, name+" in "+t.Files.Name(dir), from, func() func() (*T, diag.List) {
				value, problems := create(inCUE, inHCL, env)
				return func() (*T, diag.List) { return value, problems }
			})()
			if problems.HasErrors() {
				return nil, problems.Sorted()
			}
			return value, problems
		}))
	}
	return load.(func() (*T, diag.List))()
}

func (t *Tree) readFolder(dir string, role cue.Role) (files []*file, imported *importer, problems diag.List) {
	name := t.Files.Name(dir)
	entries, err := t.Files.list(dir)
	if err != nil {
		return nil, nil, diag.List{t.unreadableFolder(dir, err)}
	}
	for _, e := range entries {
		if e.IsSource() {
			files = append(files, t.parse(e.Path, role))
		}
	}
	inCUE, inHCL, problems := languages(files)
	switch {
	case len(files) == 0:
		problems = diag.List{diag.Errorf(diag.MissingField, diag.Range{File: name}, "this folder has no .cue or .hcl file").
			WithHelp("write one in it, or remove it")}
	case inCUE != nil && inHCL != nil:
		problems = append(problems, diag.Errorf(diag.Conflict, startOf(inCUE[0].Name()), "%s has both CUE and HCL files", name).
			WithHelp("a module or a contract is written in one of the two"))
	}
	imported = t.imports(files)
	return files, imported, append(problems, imported.problems...)
}
