package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"podc.dev/podc/internal/control"
	"podc.dev/podc/internal/insight"
	"podc.dev/podc/internal/ops"
	"podc.dev/podc/internal/report"
	"podc.dev/podc/internal/suggest"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

// viewer holds the flags of the commands that show the model.
type viewer struct {
	tree       *treeFlags
	cluster    *clusterFlags
	format     *reportFormat
	live       bool
	namespaces []string
}

// newViewer reads the cluster, unless the command goes on to offer --live.
func newViewer(cmd *cobra.Command, formats ...string) *viewer {
	return &viewer{tree: addTreeFlags(cmd), cluster: addClusterFlags(cmd), format: addReportFormat(cmd, formats...), live: true}
}

func (v *viewer) withLive(cmd *cobra.Command, byDefault bool) *viewer {
	cmd.Flags().BoolVar(&v.live, "live", byDefault, "add each object's state in the cluster; naming a cluster implies it")
	return v
}

func (v *viewer) withNamespace(cmd *cobra.Command) *viewer {
	cmd.Flags().StringSliceVarP(&v.namespaces, "namespace", "n", nil, "only the apps and objects in `NAMESPACE` (repeatable)")
	return v
}

func (v *viewer) model(cmd *cobra.Command, dir string) (*insight.Model, error) {
	tree, err := v.tree.compile(cmd, dir)
	if err != nil {
		return nil, err
	}
	if !v.isLive(cmd) {
		return v.focus(insight.New(tree, nil))
	}
	config, err := v.cluster.config(cmd)
	if err != nil {
		return nil, err
	}
	engine, err := runtime.New(config)
	if err != nil {
		return nil, err
	}
	status, err := engine.Status(cmd.Context(), tree.Set)
	if err != nil {
		return nil, engineFailure(cmd, err)
	}
	activity, err := readActivity(cmd.Context(), config.REST, tree.Set.Cluster)
	if err != nil {
		return nil, err
	}
	return v.focus(insight.New(tree, status).WithActivity(activity))
}

func (v *viewer) isLive(cmd *cobra.Command) bool {
	return v.live || !cmd.Flags().Changed("live") && *v.cluster != (clusterFlags{})
}

// readActivity does not fail for a record that cannot be read: the model says what is unknown.
func readActivity(ctx context.Context, config *rest.Config, cluster object.Cluster) (activity insight.Activity, err error) {
	desk, err := control.Open(config, cluster)
	if err != nil {
		return activity, err
	}
	log, err := ops.Open(config, cluster, "", clock.RealClock{})
	if err != nil {
		return activity, err
	}
	if activity.Controller, activity.ControllerErr = desk.Overview(ctx); activity.ControllerErr != nil {
		activity.Controller = nil
	}
	activity.Operations, _ = log.Read(ctx)
	return activity, nil
}

func (v *viewer) focus(model *insight.Model) (*insight.Model, error) {
	if len(v.namespaces) == 0 {
		return model, nil
	}
	known := model.Namespaces()
	for _, name := range v.namespaces {
		if slices.Contains(known, name) {
			continue
		}
		if near, ok := suggest.Nearest(name, known); ok {
			return nil, fmt.Errorf("--namespace: the tree has nothing in %q; did you mean %s?", name, report.Printable(near))
		}
		return nil, fmt.Errorf("--namespace: the tree has nothing in %q", name)
	}
	return model.Focus(v.namespaces...), nil
}

// run makes the body of a command that has own arguments before [DIR].
func (v *viewer) run(own int, show func(model *insight.Model, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		model, err := v.model(cmd, treeDir(args, own))
		if err != nil {
			return err
		}
		return show(model, args)
	}
}

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status [DIR]", Short: "Show each app's health and drift, and the revision applied", Args: cobra.MaximumNArgs(1)}
	v := newViewer(cmd).withNamespace(cmd)
	cmd.RunE = v.run(0, func(model *insight.Model, _ []string) error {
		status := struct {
			Summary insight.Summary `json:"summary"`
			Apps    []insight.App   `json:"apps"`
		}{model.Summary(), model.Apps()}
		return v.format.write(cmd, status, func(out report.Printer) error { return out.Status(status.Summary, status.Apps) })
	})
	return cmd
}

func newDiscoverCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "discover [DIR]", Short: "List the providers, what they serve, and the objects that podc owns", Args: cobra.MaximumNArgs(1)}
	v := newViewer(cmd).withLive(cmd, true).withNamespace(cmd)
	cmd.RunE = v.run(0, func(model *insight.Model, _ []string) error {
		found := struct {
			Providers []insight.Provider `json:"providers"`
			Objects   []insight.Object   `json:"objects"`
		}{model.Providers(), model.Objects()}
		return v.format.write(cmd, found, func(out report.Printer) error { return out.Discover(found.Providers, found.Objects) })
	})
	return cmd
}

func newNeedsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "needs [DIR]", Short: "List each need with its provider, alternatives and facts", Args: cobra.MaximumNArgs(1)}
	v := newViewer(cmd).withLive(cmd, false).withNamespace(cmd)
	cmd.RunE = v.run(0, func(model *insight.Model, _ []string) error {
		needs := model.Needs()
		return v.format.write(cmd, needs, func(out report.Printer) error { return out.Needs(needs) })
	})
	return cmd
}

func newGraphCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "graph [DIR]",
		Short: "Draw the instances, needs, providers and objects",
		Example: `  podc graph -o dot | dot -Tsvg > graph.svg
  podc graph -o mermaid --objects=false`,
		Args: cobra.MaximumNArgs(1),
	}
	v := newViewer(cmd, "dot", "mermaid").withLive(cmd, false).withNamespace(cmd)
	objects := cmd.Flags().Bool("objects", true, "include the Kubernetes objects")
	cmd.RunE = v.run(0, func(model *insight.Model, _ []string) error {
		graph := model.Graph()
		if !*objects {
			graph = graph.WithoutObjects()
		}
		switch v.format.name {
		case "dot":
			return report.DOT(cmd.OutOrStdout(), graph)
		case "mermaid":
			return report.Mermaid(cmd.OutOrStdout(), graph)
		}
		return v.format.write(cmd, graph, func(out report.Printer) error { return out.Graph(graph) })
	})
	return cmd
}

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain TARGET [DIR]",
		Short: "Tell why this provider, which line set this value, and why it is not ready",
		Example: `  podc explain apps.workload.shop.needs.queue
  podc explain apps.workload.shop.env.PUBLIC_URL
  podc explain providers.queue
  podc explain vars.domain
  podc explain --live apps.workload.shop
  podc explain --live Deployment.apps/shop/shop`,
		Args: cobra.RangeArgs(1, 2),
	}
	v := newViewer(cmd).withLive(cmd, false)
	cmd.RunE = v.run(1, func(model *insight.Model, args []string) error {
		explanation, err := model.Explain(args[0])
		if err != nil {
			return engineFailure(cmd, err)
		}
		return v.format.write(cmd, explanation, func(out report.Printer) error { return out.Explanation(explanation) })
	})
	return cmd
}
