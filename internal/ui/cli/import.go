package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"podc.dev/podc/internal/author/importer"
)

func newImportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Write a tree for what Flux, Argo CD or Helm runs",
		Args:  cobra.NoArgs,
		RunE:  showHelp,
	}
	cmd.AddCommand(newImportFlux(), newImportArgoCD(), newImportHelm())
	return cmd
}

// importing makes cmd a subcommand of import, which writes and reports the tree that read finds.
func importing(cmd *cobra.Command, read func(cmd *cobra.Command, args []string) (*importer.Tree, error)) *cobra.Command {
	var out, name string
	var hcl, all bool
	cmd.Flags().StringVar(&out, "out", "", "the folder to write the tree to, which must be new or empty")
	cmd.Flags().StringVar(&name, "name", "", "the cluster's name (default: from what is read)")
	cmd.Flags().BoolVar(&hcl, "hcl", false, "write HCL instead of CUE")
	cmd.Flags().BoolVar(&all, "all", false, "cut no list in the report short")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if out == "" {
			return fmt.Errorf("%s needs --out DIR, the folder to write the tree to", cmd.CommandPath())
		}
		if name != "" && name != importer.Label(name) {
			return fmt.Errorf("%q cannot name a cluster: use lower-case letters, digits and dashes, such as %q", name, importer.Label(name))
		}
		if err := importer.Vacant(out); err != nil {
			return err
		}
		postponeCollection(1)
		tree, err := read(cmd, args)
		if err != nil {
			return err
		}
		if name != "" {
			tree.Name = name
		}
		language := importer.CUE
		if hcl {
			language = importer.HCL
		}
		if err := tree.Write(cmd.Context(), out, language); err != nil {
			return err
		}
		fmt.Fprint(cmd.OutOrStdout(), tree.Report(out, all))
		if tree.Differs() {
			return exitStatus(1)
		}
		return nil
	}
	return cmd
}
