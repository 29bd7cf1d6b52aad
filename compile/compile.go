// Package compile turns a tree of CUE and HCL files into a set of Kubernetes objects.
//
// Invariants:
//   - Compiling reads the tree and nothing else: no cluster, no network.
//   - The same tree gives the same set on any machine and core count, a
//     chart's random fields apart.
//   - A run reports all independent mistakes, and yields a set unless it has errors other than failed gates.
package compile

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"podc.dev/podc/bind"
	"podc.dev/podc/compile/internal/lint"
	"podc.dev/podc/compile/internal/workload"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/internal/kube/celexpr"
	"podc.dev/podc/lang"
	"podc.dev/podc/object"
	"podc.dev/podc/schema"
)

// Options say what to compile.
type Options struct {
	// Dir is the tree's folder.
	Dir string
	// Vars replace declared vars, by dotted name. Each is read as its var's type.
	Vars map[string]string
	// Overlay holds text to use in place of what is on disk, by absolute path.
	Overlay map[string][]byte
	// Fetch gives the folder of a git source's repository, or none if it
	// has reported why not. Without it a git source is an error.
	Fetch func(ctx context.Context, source lang.Source) (root string, problems diag.List)
	// RenderChart renders Helm charts. Without it a chart is an error.
	RenderChart ChartRenderer
	// Kustomize builds kustomizations. Without it one is an error.
	Kustomize Kustomizer
	// Cache, when set, keeps work from one run for the next. Their sets then share the bodies of objects.
	Cache *lang.Cache
	// ReadOnly says that the caller changes no body, so that objects may share their like parts. A Cache implies it.
	ReadOnly bool
	// Isolate, when set, says which errors stop only the instances that they leave unfinished. If it accepts
	// all that there are, they become warnings, and there is a set, in which those instances are frozen.
	Isolate func(diag.Diagnostic) bool
	// Holdings, when set, says what a cluster has, as runtime.Engine.Holdings does. A team with a mistake is then
	// left out: its errors become warnings, and its instances are frozen. It is called only for a tree with teams.
	Holdings func(ctx context.Context, cluster object.Cluster) ([]object.Holding, error)
	// Runaways are the limits that teams were past in a trial of the tree. Those teams are left out unread.
	Runaways diag.List
	// Plain turns off every shortcut of evaluation. The result is the same.
	Plain bool
	// Case, when set, makes the tree a test case.
	Case *lang.Case
}

// Compile compiles a tree. Mistakes in the tree come back as the result's
// diagnostics; an error means that the tree could not be read, or ctx ended.
func Compile(ctx context.Context, options Options) (*Result, error) {
	return withoutBrokenTeams(ctx, options)
}

func compileBound(ctx context.Context, options Options, bound *bind.Result) (*compiler, *Result, error) {
	c := &compiler{
		bound:       bound,
		files:       bound.Tree.Files,
		renderChart: options.RenderChart,
		kustomize:   options.Kustomize,
		isolates:    options.Isolate,
		readOnly:    (options.ReadOnly || options.Cache != nil) && !options.Plain,
		schemas:     schema.New(),
		set:         &object.Set{Cluster: bound.Cluster, Policy: bound.Policy},
	}
	c.set.Cluster.Kubernetes = cmp.Or(c.set.Cluster.Kubernetes, schema.KubernetesVersion)
	c.mayExist = sync.OnceValue(c.files.Beside)
	for _, instance := range bound.Instances {
		c.apps = append(c.apps, &app{Instance: instance})
	}
	c.findLastRun(options)
	if err := parallel.Guard(func() error { return c.run(ctx) }); err != nil {
		return nil, nil, err
	}
	c.keep()
	result := &Result{Diagnostics: c.diagnostics(), Bound: bound, secrets: c.secretValues(), provenance: c.provenance()}
	result.Schemas = c.schemas.Documents()
	c.demoteIsolated(result.Diagnostics)
	if !slices.ContainsFunc(result.Diagnostics, stopsSet) {
		result.Set = c.set
	}
	return c, result, nil
}

// compiler holds the state of one run. A step that runs for all apps at once
// writes only to its own app, and reads only what earlier steps wrote.
type compiler struct {
	bound       *bind.Result
	files       *lang.Files
	renderChart ChartRenderer
	kustomize   Kustomizer
	isolates    func(diag.Diagnostic) bool
	readOnly    bool
	schemas     *schema.Catalog
	apps        []*app
	set         *object.Set

	// mayExist gives what Files.Beside does.
	mayExist func() func(relative string) bool
	// count is the number of objects gathered so far.
	count atomic.Int64
	// exclusive holds the claims that one node at a time can mount.
	exclusive map[object.Ref]bool
	index     map[object.Ref]*draft
	// neighbours holds what a pod meets in each namespace.
	neighbours map[string]*workload.Neighbours
	// written holds, by Secret, the resource for which an operator writes it.
	written map[object.Ref]*draft
	// partial says that a mistake has kept objects out, so that one which is missing proves nothing.
	partial bool
	gates   []*gate
	linter  *lint.Linter
	// ciphertexts and conditions spare reading a file, or compiling a condition, for each object.
	ciphertexts sync.Map
	conditions  celexpr.Cache
	// standIns holds an object.StandIn for each placeholder, and hasStandIns says that there is one.
	standIns    sync.Map
	hasStandIns atomic.Bool
	// isolated says that every error so far has been confined to its instances.
	isolated bool
	// problems holds those of no one app.
	problems diag.List
	// refusedURLs may hold credentials, so no line that has one is quoted.
	refusedURLs []string

	history
}

func (c *compiler) run(ctx context.Context) error {
	// Steps that share a turn read nothing that any of them writes to another app.
	each := func(steps ...func(*app)) func() error {
		return func() error {
			return parallel.Compute(c.apps, func(a *app) error {
				for i := 0; i < len(steps) && ctx.Err() == nil; i++ {
					steps[i](a)
				}
				return nil
			})
		}
	}
	once := func(step func()) func() error {
		return func() error {
			step()
			return nil
		}
	}
	for _, step := range []func() error{
		c.readSchemas,
		once(c.compileGates),
		once(c.readReceivers),
		once(c.addEncryptedVars),
		each(c.gather),
		func() error { return c.buildKustomizations(ctx) },
		func() error { return c.renderCharts(ctx) },
		once(c.addCRDs),
		once(c.compareBeforePlacing),
		each(c.findLastApp, c.place, (*app).listNeighbours),
		once(c.findNeighbours),
		each(c.expandRuntimes),
		each(c.addBackups),
		once(c.addNamespaces),
		once(c.noteBrokenPatches),
		each(c.finish),
		once(c.checkScopes),
		once(c.addMovedNamespaces),
		each(c.confineValues),
		each(c.findClaims),
		once(c.settleClaims),
		each(c.setHooksAside),
		once(c.indexObjects),
		once(c.yieldReplicas),
		each(c.numberPorts),
		once(c.compareBeforeChecking),
		once(c.prepareLinter),
		each(c.compareObjects),
		once(c.dropVerdicts),
		each(c.check, c.checkHooks, c.checkBackupPassword, c.advise),
		once(c.checkUnknownKinds),
		once(c.warnOfUnusedNamespaces),
		c.assemble,
		once(c.reportGates),
	} {
		if err := cmp.Or(step(), ctx.Err()); err != nil {
			return err
		}
		if c.count.Load() > maxObjects {
			c.refuseSize()
			break
		}
	}
	return nil
}
