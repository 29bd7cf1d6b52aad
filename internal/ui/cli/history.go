package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"podc.dev/podc/internal/inspect/preview"
	"podc.dev/podc/internal/load/project"
	"podc.dev/podc/internal/ui/print/report"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

func newHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [DIR]",
		Short: "List what has changed in the cluster, newest first, or show an entry's diff",
		Example: `  podc history --app apps.workload.shop
  podc history --diff 12
  podc history --diff 9..12 --cluster home`,
		Args: cobra.MaximumNArgs(1),
	}
	state, format := addStateFlags(cmd), addReportFormat(cmd)
	addresses := cmd.Flags().StringArray("app", nil, "only the instance or glob `REF`, such as apps.workload.shop (repeatable)")
	diff := cmd.Flags().String("diff", "", "show what changed in `N|N..M`: one entry, or the step from entry N to M")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var span entrySpan
		if cmd.Flags().Changed("diff") {
			if span, err = parseEntrySpan(*diff); err != nil {
				return err
			}
		}
		_, history, err := state.history(cmd, args)
		if err != nil {
			return err
		}
		apps, err := expandInstances(*addresses, slices.Concat(history.Instances()))
		if err != nil {
			return err
		}
		if err := history.Check(apps...); err != nil && (history.Latest() > 0 || span.named != nil) {
			return err
		}
		if span.named == nil {
			entries := history.Entries(apps...)
			return format.write(cmd, entries, func(out report.Printer) error { return out.History(entries) })
		}
		for _, number := range span.named {
			if err := history.CheckEntry(number); err != nil {
				return err
			}
		}
		plan, err := preview.Entries(cmd.Context(), history, span.from, span.to, apps)
		if err != nil {
			return engineFailure(cmd, err)
		}
		return format.write(cmd, plan, func(out report.Printer) error { return out.EntryDiff(plan, span.from, span.to) })
	}
	return cmd
}

// history reads that of the cluster name which the flags, or the tree in [DIR], give.
func (f *stateFlags) history(cmd *cobra.Command, args []string) (*runtime.Engine, *runtime.History, error) {
	if f.named == (object.Cluster{}) {
		// A way back is needed most when the tree is broken, or its sources are down.
		if cluster, plain := project.Cluster(cmd.Context(), f.tree.options(treeDir(args, 0))); plain {
			f.named, args = cluster, nil
		}
	}
	config, cluster, err := f.resolve(cmd, args, 0)
	if err != nil {
		return nil, nil, err
	}
	engine, err := runtime.New(runtime.Config{REST: config})
	if err != nil {
		return nil, nil, err
	}
	history, err := engine.History(cmd.Context(), cluster)
	return engine, history, engineFailure(cmd, err)
}

// entrySpan is the value of --diff. Named holds the numbers that were written.
type entrySpan struct {
	from, to int
	named    []int
}

func parseEntrySpan(text string) (span entrySpan, err error) {
	for _, part := range strings.SplitN(text, "..", 2) {
		number, err := strconv.Atoi(part)
		if err != nil || number < 1 {
			return span, fmt.Errorf("--diff: %q is not an entry's number, such as 12, nor two of them, such as 9..12", text)
		}
		span.named = append(span.named, number)
	}
	span.from, span.to = span.named[0], span.named[len(span.named)-1]
	if len(span.named) == 1 {
		span.from--
	}
	return span, nil
}
