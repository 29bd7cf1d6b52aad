package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"podc.dev/podc/compile"
	"podc.dev/podc/internal/inspect/preview"
	"podc.dev/podc/internal/ui/print/report"
	"podc.dev/podc/runtime"
)

// planner holds the flags of plan, most of which apply has too.
type planner struct {
	tree    *treeFlags
	cluster *clusterFlags
	pass    *passFlags
	format  *reportFormat

	out, against string
	exitCode     bool
	allowOlder   bool
	// older is the warning about a checkout that lacks a commit which the cluster runs, if there has been one.
	older string
}

func newPlanner(cmd *cobra.Command) *planner {
	p := &planner{
		tree: addTreeFlags(cmd).withLocked(cmd), cluster: addClusterFlags(cmd), pass: addPassFlags(cmd),
		format: addReportFormat(cmd, "markdown"),
	}
	cmd.Flags().BoolVar(&p.allowOlder, "allow-older", false,
		"prune, and do not ask, although the checkout lacks a commit that the cluster runs")
	return p
}

func newPlanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [DIR...]",
		Short: "Show what apply would do, and why",
		Long: `Show what apply would do, and why. Nothing is written to the cluster.

The exit status is 1 if apply would be refused, unless all that it lacks is
your consent to a change that the plan shows (--move-data, --allow-rebind, --replace).

With --against it takes several trees, and shows once what is the same in them.`,
		Example: `  podc plan
  podc plan --out plan.json && podc apply --plan plan.json
  podc plan --against origin/main -o markdown
  podc plan --against origin/main clusters/*`,
	}
	p := newPlanner(cmd)
	cmd.Flags().StringVar(&p.out, "out", "", "save the plan to `FILE`, for apply --plan")
	cmd.Flags().StringVar(&p.against, "against", "", "compare with the tree at `DIR|GITREF`, with no cluster")
	cmd.Flags().BoolVar(&p.exitCode, "exit-code", false, "exit with status 2 if there are changes")
	cmd.MarkFlagsMutuallyExclusive("out", "against")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch against := cmd.Flags().Changed("against"); {
		case against && len(args) > 1:
			return p.compareSeveral(cmd, treeDirs(args))
		case against:
			return p.compare(cmd, treeDir(args, 0))
		case len(args) > 1:
			return errors.New("a plan for a cluster takes one tree: plan each by itself, or compare them all with --against")
		}
		tree, options, err := p.prepare(cmd, treeDir(args, 0))
		if err != nil {
			return err
		}
		return p.plan(cmd, treeDir(args, 0), tree, options)
	}
	return cmd
}

// prepare finds every mistake in the tree and the flags, and writes nothing to the cluster.
func (p *planner) prepare(cmd *cobra.Command, dir string) (tree *compile.Result, options runtime.Options, err error) {
	tree, err = p.tree.compileFor(cmd, p.cluster, dir)
	if err != nil {
		return nil, options, err
	}
	options, err = p.pass.resolve(tree.Set)
	return tree, options, err
}

func connect(cmd *cobra.Command, cluster *clusterFlags) (*runtime.Engine, error) {
	config, err := cluster.config(cmd)
	if err != nil {
		return nil, err
	}
	return runtime.New(config)
}

func (p *planner) plan(cmd *cobra.Command, dir string, tree *compile.Result, options runtime.Options) error {
	engine, err := connect(cmd, p.cluster)
	if err != nil {
		return err
	}
	if err := p.checkCheckout(cmd, engine, dir, tree.Set, &options); err != nil {
		return err
	}
	plan, err := engine.Plan(cmd.Context(), tree.Set, options)
	if err != nil {
		return engineFailure(cmd, err)
	}
	if p.older != "" && p.format.name != "text" {
		plan.Warnings = append([]string{p.older}, plan.Warnings...)
	}
	explained := preview.Of(tree, plan)
	if err := p.show(cmd, explained); err != nil {
		return err
	}
	if p.out != "" {
		if err := savePlan(plan, p.out); err != nil {
			return fmt.Errorf("the plan is not saved: %w", err)
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Saved. To do just this, run podc apply --plan %s\n", p.out)
	}
	return cmp.Or(leftOutStatus(tree.Set, options.Apps), p.status(explained))
}

func savePlan(plan *runtime.Plan, file string) error {
	if len(plan.Refusals) > 0 {
		return errors.New("apply would refuse it, and a saved plan takes no further flags")
	}
	text, err := plan.Save()
	if err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o644)
}

func (p *planner) show(cmd *cobra.Command, plan preview.Preview) error {
	if p.format.name == "markdown" {
		return report.Markdown(cmd.OutOrStdout(), plan)
	}
	return p.format.write(cmd, plan, func(out report.Printer) error { return out.Plan(plan) })
}

func (p *planner) status(plan preview.Preview) error {
	for _, refusal := range plan.Refusals {
		// These two only await consent to a change that the plan shows.
		if refusal.Kind != runtime.RefusedRebind && refusal.Kind != runtime.RefusedReplace {
			return exitStatus(1)
		}
	}
	if err := brokenStatus(plan.Frozen); err != nil {
		return err
	}
	if p.exitCode && plan.HasChanges() {
		return exitStatus(2)
	}
	return nil
}
