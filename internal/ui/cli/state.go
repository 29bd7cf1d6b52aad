package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"podc.dev/podc/internal/rules/marks"
	"podc.dev/podc/object"
)

// stateFlags find a cluster name's state, for commands that need no more of the tree than that.
type stateFlags struct {
	tree    *treeFlags
	cluster *clusterFlags
	named   object.Cluster
}

func addStateFlags(cmd *cobra.Command) *stateFlags {
	f := &stateFlags{tree: addTreeFlags(cmd), cluster: addClusterFlags(cmd)}
	f.addNames(cmd)
	return f
}

// addNames gives a command --cluster and --state-namespace.
func (f *stateFlags) addNames(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.named.Name, "cluster", "",
		"the `NAME` in cluster.name, for when the tree is not at hand or does not compile")
	cmd.Flags().StringVar(&f.named.StateNamespace, "state-namespace", "",
		"with --cluster, the `NAMESPACE` in cluster.stateNamespace (default "+marks.StateNamespace+")")
}

// given returns the cluster that the flags name. Its name is empty if the tree is to say.
func (f *stateFlags) given(args []string, own int) (object.Cluster, error) {
	cluster := f.named
	switch {
	case cluster.Name != "" && len(args) > own:
		return cluster, errors.New("--cluster stands in for the tree: give one or the other")
	case cluster.Name != "":
		cluster.StateNamespace = cmp.Or(cluster.StateNamespace, marks.StateNamespace)
	case cluster.StateNamespace != "":
		return cluster, errors.New("--state-namespace goes with --cluster")
	}
	return cluster, nil
}

// resolve takes the [DIR] that follows a command's own arguments.
func (f *stateFlags) resolve(cmd *cobra.Command, args []string, own int) (*rest.Config, object.Cluster, error) {
	cluster, err := f.given(args, own)
	if err != nil {
		return nil, cluster, err
	}
	if cluster.Name == "" {
		tree, err := f.tree.compileFor(cmd, f.cluster, treeDir(args, own))
		if err != nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "help: with --cluster NAME, this command needs no tree")
			return nil, cluster, err
		}
		cluster = tree.Set.Cluster
	}
	config, err := f.cluster.config(cmd)
	if err == nil && wrongContext(cluster, config) {
		err = fmt.Errorf("cluster.context is %q, and the kubeconfig's context is %q: pass --context", cluster.Context, config.Context)
	}
	return config.REST, cluster, err
}
