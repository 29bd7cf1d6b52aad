package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"podc.dev/podc/compile"
	"podc.dev/podc/diag"
	"podc.dev/podc/emit"
	"podc.dev/podc/internal/base/prose"
	"podc.dev/podc/internal/load/project"
	"podc.dev/podc/internal/model/diagprint"
	"podc.dev/podc/internal/rules/gate"
	"podc.dev/podc/internal/rules/selection"
	"podc.dev/podc/internal/ui/print/report"
	"podc.dev/podc/object"
)

type evalFlags struct {
	*treeFlags
	output, out     string
	apps, overrides []string
	trial           bool
}

func newEvalCommand() *cobra.Command {
	var flags evalFlags
	cmd := &cobra.Command{
		Use:   "eval [DIR...]",
		Short: "Compile a tree and print its objects",
		Long: `Compile a tree and print its Kubernetes objects, in the order in which they are applied.

It needs no cluster. Mistakes go to stderr, and nothing is then printed or written.
Several trees are printed one after the other; under --out, each gets a folder.`,
		Example: `  podc eval | kubectl diff --server-side -f -
  podc eval clusters/production --app apps.workload.shop
  podc eval --var domain=test.example -o json
  podc eval --out rendered clusters/*`,
		RunE: flags.run,
	}
	flags.treeFlags = addTreeFlags(cmd).withLocked(cmd)
	cmd.Flags().StringVarP(&flags.output, "output", "o", "yaml", "print a stream of documents or a v1 List: `yaml|json`")
	cmd.Flags().StringVar(&flags.out, "out", "", "write a YAML file for each object under `DIR`, and remove those of earlier runs")
	cmd.Flags().StringArrayVar(&flags.apps, "app", nil,
		"only the objects of this `INSTANCE` or glob, such as apps.workload.shop or 'apps.helm.*' (repeatable)")
	cmd.Flags().StringArrayVar(&flags.overrides, "override-gate", nil, "let objects fail the soft gate `NAME` (repeatable)")
	completeWith(cmd, "output", "yaml", "json")
	_ = cmd.MarkFlagDirname("out")
	flags.addLeaveOut(cmd)
	cmd.Flags().BoolVar(&flags.trial, "trial", false, "print no objects, and spare memory for the process that waits for this one")
	_ = cmd.Flags().MarkHidden("trial")
	return cmd
}

// evaluated is one tree, and the objects of it that are asked for.
type evaluated struct {
	dir string
	*compile.Result
	objects []*object.Object
}

func (f *evalFlags) run(cmd *cobra.Command, args []string) error {
	if f.output != "yaml" && f.output != "json" {
		return fmt.Errorf("-o %s is not a format: use yaml or json", f.output)
	}
	if f.out != "" && f.output != "yaml" {
		return errors.New("--out writes YAML files: leave -o out")
	}
	several := len(args) > 1
	dirs, flush := []string{treeDir(args, 0)}, func() error { return nil }
	switch {
	case several:
		dirs = treeDirs(args)
		flush = f.gather(cmd, dirs)
	case f.trial:
		collectNearPeak()
	default:
		postponeCollection(1)
	}
	trees, only, err := f.evaluate(cmd, dirs)
	if err := cmp.Or(flush(), err); err != nil || f.trial {
		return err
	}

	notes := cmd.ErrOrStderr()
	if f.diagnostics == diagprint.JSON {
		// Programs read stderr as one array.
		notes = io.Discard
	}
	var objects []*object.Object
	for _, tree := range trees {
		objects = append(objects, tree.objects...)
	}
	noteLateValues(notes, objects)
	notePlaceholders(notes, objects)
	noteRandomValues(notes, objects)
	switch {
	case f.out != "":
		return f.writeFolders(notes, trees, only, several)
	case f.output == "json":
		return emit.JSON(cmd.OutOrStdout(), objects)
	case several:
		return writeStreams(cmd.OutOrStdout(), trees)
	}
	return emit.YAML(cmd.OutOrStdout(), objects)
}

// evaluate reports the mistakes of all the trees. An instance of --app need be in only one.
func (f *evalFlags) evaluate(cmd *cobra.Command, dirs []string) (trees []evaluated, only selection.Apps, err error) {
	var sets []*object.Set
	for _, dir := range dirs {
		options := f.options(dir)
		options.ReadOnly = true
		result, err := project.Load(cmd.Context(), options)
		if err != nil {
			return nil, nil, err
		}
		if trees = append(trees, evaluated{dir: dir, Result: result}); result.Set != nil {
			sets = append(sets, result.Set)
		}
	}
	if len(sets) == len(trees) {
		if only, err = declaredInstances(f.apps, sets...); err != nil {
			return nil, nil, err
		}
	}
	for i, tree := range trees {
		list := tree.Diagnostics
		if tree.Set != nil {
			trees[i].objects = only.Objects(tree.Set)
			list = f.judgeGates(list, tree.Set, trees[i].objects)
		}
		err = cmp.Or(err, f.report(cmd, tree.dir, tree.Result, list))
	}
	return trees, only, err
}

// writeStreams writes one YAML stream, with a comment where each tree begins.
func writeStreams(w io.Writer, trees []evaluated) error {
	for _, tree := range trees {
		if len(tree.objects) == 0 {
			continue
		}
		_, err := fmt.Fprintf(w, "---\n# Tree %s, cluster %s\n", report.Printable(tree.dir), tree.Set.Cluster.Name)
		if err := cmp.Or(err, emit.YAML(w, tree.objects)); err != nil {
			return err
		}
	}
	return nil
}

// writeFolders gives each of several trees a folder, named after its cluster.
func (f *evalFlags) writeFolders(notes io.Writer, trees []evaluated, only selection.Apps, several bool) error {
	taken := map[string]string{}
	for _, tree := range trees {
		name := tree.Set.Cluster.Name
		if taken[name] != "" {
			return fmt.Errorf("--out: %s and %s are both the cluster %s, and would share a folder", taken[name], tree.dir, name)
		}
		taken[name] = tree.dir
	}
	for _, tree := range trees {
		dir := f.out
		if several {
			dir = filepath.Join(dir, tree.Set.Cluster.Name)
		}
		changes, err := emit.FolderOfSet(dir, tree.Set, only...)
		if err != nil {
			return err
		}
		fmt.Fprintf(notes, "%s: %d written, %d unchanged, %d removed\n", dir, changes.Written, changes.Unchanged, changes.Removed)
	}
	return nil
}

// judgeGates drops the failures of objects that are not printed, and makes warnings of the overridden ones.
func (f *evalFlags) judgeGates(list diag.List, set *object.Set, objects []*object.Object) (judged diag.List) {
	if len(set.Policy.Violations) == 0 {
		return list
	}
	printed := map[object.Ref]bool{}
	for _, o := range objects {
		printed[o.Ref] = true
	}
	violations := map[string]object.Violation{}
	for _, v := range set.Policy.Violations {
		violations[v.String()] = v
	}
	for _, d := range list {
		v, isGate := violations[d.Message]
		if isGate && gate.Judge(v, f.overrides) == gate.Overridden {
			d.Severity, d.Help = diag.Warning, ""
		}
		if !isGate || printed[v.Ref] {
			judged = append(judged, d)
		}
	}
	return judged
}

func notePlaceholders(w io.Writer, objects []*object.Object) {
	var refs []object.Ref
	for _, o := range objects {
		if len(o.StandIns) > 0 {
			refs = append(refs, o.Ref)
		}
	}
	const why = "placeholders for hidden values, which only podc can replace"
	if len(refs) == 1 {
		fmt.Fprintf(w, "note: %s has %s\n", refs[0], why)
	} else if len(refs) > 1 {
		fmt.Fprintf(w, "note: %s and %d more have %s\n", refs[0], len(refs)-1, why)
	}
}

func noteLateValues(w io.Writer, objects []*object.Object) {
	var secrets []object.Ref
	for _, o := range objects {
		if len(o.Late) > 0 {
			secrets = append(secrets, o.Ref)
		}
	}
	const why = "late values, which only podc can fill: they are left out, and described in the annotation " + object.AnnotationLate
	if len(secrets) == 1 {
		fmt.Fprintf(w, "note: %s has %s\n", secrets[0], why)
	} else if len(secrets) > 1 {
		fmt.Fprintf(w, "note: %s and %d more have %s\n", secrets[0], len(secrets)-1, why)
	}
}

func noteRandomValues(w io.Writer, objects []*object.Object) {
	var refs []string
	for _, o := range objects {
		if len(o.Random) > 0 {
			refs = append(refs, o.Ref.String())
		}
	}
	if refs != nil {
		fmt.Fprintf(w, "note: charts draw random values for %s: eval draws them anew each time, and apply only once\n", prose.Few(refs, 3))
	}
}
