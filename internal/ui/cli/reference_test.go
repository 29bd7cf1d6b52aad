package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// expectFile compares generated text with a file of the repository. With PODC_UPDATE=1 it rewrites the file.
func expectFile(t *testing.T, name, got, advice string) {
	t.Helper()
	path := filepath.Join("..", "..", "..", name)
	if os.Getenv("PODC_UPDATE") != "" {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	diff := udiff.Unified(name, "now", string(want), got)
	if diff != "" {
		t.Fatalf("%s\n%s", diff, advice)
	}
}

// commands lists what a user can run, each before its subcommands.
func commands() []*cobra.Command {
	var walk func(*cobra.Command) []*cobra.Command
	walk = func(parent *cobra.Command) (all []*cobra.Command) {
		for _, cmd := range parent.Commands() {
			if cmd.IsAvailableCommand() {
				all = append(append(all, cmd), walk(cmd)...)
			}
		}
		return all
	}
	return walk(newRoot())
}

// sharedFlags are those that the reference describes only once.
func sharedFlags(t *testing.T) *pflag.FlagSet {
	status, _, err := newRoot().Find([]string{"status"})
	if err != nil {
		t.Fatal(err)
	}
	shared := pflag.NewFlagSet("", pflag.ContinueOnError)
	for _, name := range []string{"cluster", "context", "diagnostics", "kubeconfig", "sandbox", "state-namespace", "var"} {
		shared.AddFlag(status.Flags().Lookup(name))
	}
	return shared
}

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Commands\n\n" +
		"To look up a command or a flag, use this page, or run `podc help COMMAND`, from which it is generated:\n\n" +
		"```sh\npodc help apply\n```\n\n" +
		"`[DIR]` is the tree, by default the current folder. Results go to stdout,\n" +
		"and progress and diagnostics to stderr. The exit status is 0 when done, 1 when failed or refused, and 2 only under\n" +
		"`--exit-code`, of `plan` or `status`. `podc completion bash|zsh|fish|powershell` prints a completion script.\n\n" +
		"| Command | Does |\n|---|---|\n")
	all := commands()
	for _, cmd := range all {
		if !cmd.Parent().HasParent() {
			fmt.Fprintf(&page, "| [`%s`](#podc-%[1]s) | %s |\n", cmd.Name(), cmd.Short)
		}
	}
	shared := sharedFlags(t)
	page.WriteString("\n## Shared flags\n\nA command that takes any of these names them in its last line.\n\n" +
		"```text\n" + shared.FlagUsages() + "```\n")
	for _, cmd := range all {
		own, also := pflag.NewFlagSet("", pflag.ContinueOnError), ""
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if other := shared.Lookup(flag.Name); other != nil && other.Usage == flag.Usage {
				also = cmp.Or(also, "Shared flags:") + " --" + flag.Name
			} else {
				own.AddFlag(flag)
			}
		})
		fmt.Fprintf(&page, "\n## %s\n\n```text\n%s\n\n%s\n", cmd.CommandPath(), cmd.UseLine(), strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short)))
		for _, part := range []string{cmd.Example, own.FlagUsages(), also} {
			if part != "" {
				fmt.Fprintf(&page, "\n%s\n", strings.TrimRight(part, "\n"))
			}
		}
		page.WriteString("```\n")
	}
	expectFile(t, "docs/commands.md", page.String(), "Run `just update ./internal/ui/cli`.")
}
