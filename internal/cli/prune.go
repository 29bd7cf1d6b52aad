package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"podc.dev/podc/internal/report"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

// remover holds the flags that prune and delete share.
type remover struct {
	tree    *treeFlags
	cluster *clusterFlags
	wait    *waitFlags
	format  *reportFormat

	confirm, includeRetained bool
}

func newRemover(cmd *cobra.Command) *remover {
	r := &remover{tree: addTreeFlags(cmd), cluster: addClusterFlags(cmd), wait: addWaitFlags(cmd, "to be gone"), format: addReportFormat(cmd)}
	cmd.Flags().BoolVar(&r.confirm, "confirm", false, "delete; without it, only show what would go")
	cmd.Flags().BoolVar(&r.includeRetained, "include-retained", false, "delete claims and other retained objects too")
	return r
}

// run prints the report of a pass even when the pass fails.
func (r *remover) run(cmd *cobra.Command, command report.Removal, pass func(*runtime.Engine, func(runtime.Event)) (*runtime.PruneReport, error)) error {
	engine, err := connect(cmd, r.cluster)
	if err != nil {
		return err
	}
	removals, err := withProgress(cmd, func(progress func(runtime.Event)) (*runtime.PruneReport, error) { return pass(engine, progress) })
	if removals == nil {
		return engineFailure(cmd, err)
	}
	written := r.format.write(cmd, removals, func(out report.Printer) error { return out.Removals(command, removals, r.confirm) })
	return errors.Join(engineFailure(cmd, err), written)
}

func newPruneCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prune [DIR]",
		Short: "List what podc applied and the tree no longer has; with --confirm, delete it",
		Example: `  podc prune
  podc prune --confirm --only ConfigMap/shop/old`,
		Args: cobra.MaximumNArgs(1),
	}
	r, policy := newRemover(cmd), addPruneFlags(cmd)
	only := cmd.Flags().StringArray("only", nil, "only the object `REF` (repeatable)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		tree, err := r.tree.compile(cmd, treeDir(args, 0))
		if err != nil {
			return err
		}
		options := runtime.PruneOptions{Confirm: r.confirm, IncludeRetained: r.includeRetained}
		if options.Only, err = parseRefs("--only", *only); err != nil {
			return err
		}
		if options.Policy, err = policy.resolve(tree.Set.Policy.Prune); err != nil {
			return err
		}
		if options.NoWait, options.Timeout, err = r.wait.resolve(); err != nil {
			return err
		}
		return r.run(cmd, report.Pruning, func(engine *runtime.Engine, progress func(runtime.Event)) (*runtime.PruneReport, error) {
			options.Progress = progress
			return engine.Prune(cmd.Context(), tree.Set, options)
		})
	}
	return cmd
}

func newDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete REF [DIR]",
		Short: "With --confirm, delete an object or an instance, and its records",
		Long: `With --confirm, delete an object or an instance, and its records.

What the tree still has comes back at the next apply.`,
		Example: `  podc delete apps.workload.shop
  podc delete Deployment.apps/shop/shop --confirm`,
		Args: cobra.RangeArgs(1, 2),
	}
	r := newRemover(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		options := runtime.DeleteOptions{Confirm: r.confirm, IncludeRetained: r.includeRetained}
		if strings.HasPrefix(args[0], "apps") {
			options.App, err = object.ParseInstance(args[0])
		} else {
			options.Ref, err = object.ParseRef(args[0])
		}
		if err != nil {
			return err
		}
		if options.NoWait, options.Timeout, err = r.wait.resolve(); err != nil {
			return err
		}
		tree, err := r.tree.compile(cmd, treeDir(args, 1))
		if err != nil {
			return err
		}
		return r.run(cmd, report.Deleting, func(engine *runtime.Engine, progress func(runtime.Event)) (*runtime.PruneReport, error) {
			options.Progress = progress
			return engine.Delete(cmd.Context(), tree.Set, options)
		})
	}
	return cmd
}
