// Package bind decides which provider serves each need, and resolves the facts.
//
// Needs come from apps and choices from the cluster. Joining the two here lets
// an app move between clusters unchanged.
//
// Invariants:
//   - Every need ends with exactly one provider, or its instance is Broken and a diagnostic says why.
//   - The result is what it would be had every fact been known from the start.
//   - Neither the order of declarations nor the number of cores changes it.
package bind

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang"
	"podc.dev/podc/object"
)

// resolver holds the state of one run. A step that runs for all instances at
// once writes only to its own, and reads only what earlier steps wrote.
type resolver struct {
	*Result
	builtins Builtins
	watch    *ir.Watch
	// cluster is the value of that name in a module.
	cluster map[string]any
	// bindings holds providers.<contract>.
	bindings map[string]*choice
	// anyBinding says that a mistake hides which contracts the cluster binds.
	anyBinding bool
	// all holds the instances that are not enabled too.
	all      []*instance
	declared map[object.Instance]*instance
	// directory is made for the first wrong reference.
	directory func() directory
	// nested counts those that modules declare.
	nested atomic.Int64
	// refused holds the reads that have a diagnostic, and undeclared the references among them.
	refused    ir.ByLine[diag.Diagnostic]
	undeclared map[object.Provider]bool
	// tracing makes each pending value name what it waits for.
	tracing  bool
	problems diag.List
	varReads func() map[diag.Range][][]string

	// memory is where a cache holds the last run, and last has that run's instances if their passes may serve.
	memory *atomic.Pointer[resolver]
	last   map[object.Instance]*instance
	// written has that run's instances if their bodies may serve.
	written map[object.Instance]*instance
}

// Resolve loads a tree and binds its needs. Mistakes in the tree come back as the
// result's diagnostics; an error means that it could not be read, or ctx ended.
//
// It returns as soon as ctx ends, or evaluation is past its limit of time or
// memory. CUE cannot be interrupted, so that evaluation may go on in the
// background: a program that must outlive any input calls this in a child process.
//
// Calls that share a cache must be given builtins that answer alike.
func Resolve(ctx context.Context, options lang.Options, builtins Builtins) (*Result, error) {
	// A probe may change a source's address, and must fetch nothing.
	type sourceAt struct {
		module string
		at     diag.Range
	}
	var roots sync.Map
	again := options
	if options.Fetch != nil {
		fetch := options.Fetch
		options.Fetch = func(ctx context.Context, source lang.Source) (string, diag.List) {
			root, problems := fetch(ctx, source)
			roots.Store(sourceAt{source.Module, source.At}, root)
			return root, problems
		}
		again.Fetch = func(_ context.Context, source lang.Source) (string, diag.List) {
			root, _ := roots.Load(sourceAt{source.Module, source.At})
			return data.String(root), nil
		}
	}
	result, err := resolve(ctx, options, builtins)
	if err != nil || len(result.Tree.StandIns) == 0 || result.Diagnostics.HasErrors() {
		return result, err
	}
	problems, err := result.checkHidden(ctx, again, builtins)
	if err != nil {
		return nil, err
	}
	result.Diagnostics = slices.Concat(result.Diagnostics, problems).Sorted()
	return result, nil
}

func resolve(ctx context.Context, options lang.Options, builtins Builtins) (*Result, error) {
	tree, err := lang.Load(ctx, options, slices.Collect(maps.Keys(builtins.Providers))...)
	if err != nil {
		return nil, err
	}
	r := &resolver{
		Result:   &Result{Tree: tree, byAddress: make(map[object.Instance]*Instance, len(tree.Instances))},
		builtins: builtins, declared: make(map[object.Instance]*instance, len(tree.Instances)), undeclared: map[object.Provider]bool{},
		refused: ir.ByLine[diag.Diagnostic]{}, memory: lastRun(options, tree),
		varReads:  sync.OnceValue(func() map[diag.Range][][]string { return varReadsOf(tree) }),
		directory: sync.OnceValue(func() directory { return newDirectory(tree) }),
	}
	for _, declaration := range tree.Instances {
		in := &instance{r: r, declaration: declaration}
		in.Instance = &Instance{App: object.App{Instance: declaration.Address, Origin: declaration.Key}, state: in}
		if in.Confined = declaration.Team; in.Confined != nil {
			in.Team = in.Confined.Path
		}
		r.all, r.declared[declaration.Address] = append(r.all, in), in
	}
	switch runaway, err := ir.Watched(ctx, r.run); {
	case err != nil:
		return nil, err
	case runaway != nil:
		all := slices.Concat(tree.Diagnostics, runaway).Sorted()
		return &Result{Tree: tree, Policy: object.DefaultPolicy(), Diagnostics: all, Runaway: true}, nil
	}
	r.keep()
	return r.Result, nil
}

func (r *resolver) run(ctx context.Context, watch *ir.Watch) error {
	r.watch = watch
	r.checkClusterReads()
	r.readCluster()
	r.findLastBodies()
	if err := r.introduceAll(ctx); err != nil {
		return err
	}
	r.markTwins()
	r.readBindings()
	r.readPolicy()
	r.findLastRun()
	if err := r.settle(ctx); err != nil {
		return err
	}
	if err := r.traceCycles(ctx); err != nil {
		return err
	}
	if err := r.each(ctx, r.enabled(), (*instance).finish); err != nil {
		return err
	}
	describe := func() (string, diag.Range) { return "the modules and contracts", r.Tree.Locate().Key }
	watch.Run(ir.Step{Describe: describe}, func() {
		r.readModuleRules()
		r.inherit()
		r.readTeamPatches()
		r.readTreePatches()
		r.checkDisabled()
		r.checkBindings()
		r.checkNeedReads()
		r.checkSharedData()
		r.checkOwnedProviders()
		r.checkDependsOn()
		r.spreadDependsOn()
		r.Diagnostics = r.diagnostics()
	})
	r.leaveToOwners()
	for _, in := range r.enabled() {
		r.Instances, r.byAddress[in.address()] = append(r.Instances, in.Instance), in.Instance
	}
	return nil
}

func (r *resolver) each(ctx context.Context, instances []*instance, step func(*instance)) error {
	return parallel.Compute(instances, func(in *instance) error {
		if ctx.Err() == nil {
			describe := func() (string, diag.Range) { return in.address().String(), in.declaration.Key }
			r.watch.Run(ir.Step{Describe: describe, Blocked: in.declaration.Blocked}, func() { step(in) })
		}
		return ctx.Err()
	})
}

func (r *resolver) enabled() []*instance {
	return slices.DeleteFunc(slices.Clone(r.all), func(in *instance) bool { return in.disabled })
}

// place reports problems in values outside apps.
func (r *resolver) place(problems []lang.Problem) {
	for _, p := range problems {
		r.problems = append(r.problems, p.At(r.Tree.Locate(p.Path...)))
	}
}

// waiting is the value of whatever is not known yet. While tracing, it gives way to one that says what it waits for.
func waiting() lang.Pending { return lang.Pending{On: "?"} }

func fieldsOf(value any) map[string]any {
	if pending, ok := value.(lang.Pending); ok {
		return map[string]any{ir.More: pending}
	}
	fields, _ := value.(map[string]any)
	return fields
}
