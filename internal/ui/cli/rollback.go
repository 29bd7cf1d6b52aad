package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"podc.dev/podc/compile"
	"podc.dev/podc/internal/inspect/preview"
	"podc.dev/podc/internal/operate/approval"
	"podc.dev/podc/internal/ui/print/report"
	"podc.dev/podc/runtime"
)

// rollbacker holds the flags of rollback.
type rollbacker struct {
	state   *stateFlags
	pass    *passFlags
	format  *reportFormat
	to      int
	confirm bool
}

func newRollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback [DIR]",
		Short: "Show the plan that returns to an earlier entry of the history; with --confirm, carry it out",
		Long: `Show the plan that returns to an earlier entry of the history; with --confirm, carry it out.

Without --to, that is the last state before the present one that was healthy,
or was applied without waiting. Data is not rolled back.

Beside a controller, name instances with --app: it rolls them back, and holds
them until the source changes them or podc resume --app.`,
		Example: `  podc rollback
  podc rollback --app apps.workload.shop --confirm
  podc rollback --cluster home --to 11 --confirm`,
		Args:   cobra.MaximumNArgs(1),
		PreRun: outliveReaders,
	}
	r := &rollbacker{state: addStateFlags(cmd), pass: addPassFlags(cmd), format: addReportFormat(cmd)}
	cmd.Flags().IntVar(&r.to, "to", 0, "return to entry `N` of podc history")
	cmd.Flags().BoolVar(&r.confirm, "confirm", false, "roll back; without it, only show the plan")
	cmd.RunE = r.run
	return cmd
}

func (r *rollbacker) run(cmd *cobra.Command, args []string) error {
	if cmd.Flags().Changed("to") && r.to < 1 {
		return errors.New("--to takes the number of an entry, and these start at 1")
	}
	engine, history, err := r.state.history(cmd, args)
	if err != nil {
		return err
	}
	// A glob brings back no instance that has left the tree.
	present, _ := history.Instances()
	apps, err := expandInstances(r.pass.apps, present)
	if err != nil {
		return err
	}
	r.pass.apps = nil
	for _, app := range apps {
		r.pass.apps = append(r.pass.apps, app.String())
	}
	rollback, err := history.Rollback(cmd.Context(), r.to, apps...)
	if err != nil {
		return engineFailure(cmd, err)
	}
	options, err := r.pass.resolve(rollback.Set)
	if err != nil {
		return err
	}
	options.Origin.By = whoami()
	if r.confirm {
		return r.apply(cmd, rollback, rollback.Options(options))
	}
	return r.plan(cmd, engine, rollback, rollback.Options(options))
}

// rollbackPlan and rolledBack are the JSON of rollback, without and with --confirm.
type rollbackPlan struct {
	To int `json:"to"`
	preview.Preview
}

type rolledBack struct {
	To int `json:"to"`
	*runtime.Result
}

func (r *rollbacker) plan(cmd *cobra.Command, engine *runtime.Engine, rollback *runtime.Rollback, options runtime.Options) error {
	plan, err := engine.Plan(cmd.Context(), rollback.Set, options)
	if err != nil {
		return engineFailure(cmd, err)
	}
	plan.Warnings = slices.Concat(plan.Warnings, rollback.Notes)
	explained := preview.Of(&compile.Result{Set: rollback.Set}, plan)
	text := func(out report.Printer) error { return out.RollbackPlan(explained, rollback.To) }
	if err := r.format.write(cmd, rollbackPlan{rollback.To, explained}, text); err != nil {
		return err
	}
	if len(explained.Refusals) > 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "Nothing was written. To roll back, deal with what is refused above, and add --confirm.")
	} else if explained.HasChanges() {
		fmt.Fprintln(cmd.ErrOrStderr(), "Nothing was written. To roll back, run this again with --confirm.")
	}
	return (&planner{}).status(explained)
}

func (r *rollbacker) apply(cmd *cobra.Command, rollback *runtime.Rollback, options runtime.Options) error {
	engine, err := newWriter(cmd, r.state.cluster, rollback.Set, rollback.Apps...)
	if errors.Is(err, approval.ErrControlled) {
		return r.delegate(cmd, engine, rollback, options)
	}
	if err != nil {
		return err
	}
	_ = printerOn(cmd.ErrOrStderr()).Warnings(rollback.Notes)
	result, _, err := record(engine, func(progress func(runtime.Event)) (*runtime.Result, error) {
		options.Progress, options.ReadLogs = progress, r.format.name == "text"
		return engine.Apply(cmd.Context(), rollback.Set, options)
	})
	if result == nil {
		return engineFailure(cmd, err)
	}
	_ = printerOn(cmd.ErrOrStderr()).Warnings(result.Warnings)
	written := r.format.write(cmd, rolledBack{rollback.To, result}, func(out report.Printer) error {
		return out.RolledBack(rollback, result, err == nil)
	})
	written = errors.Join(written, holdAfter(cmd, engine, rollback))
	if written == nil && (r.format.name == "text" && saidByResult(err) || err == nil && len(rollback.Set.Frozen) > 0) {
		return exitStatus(1)
	}
	return errors.Join(engineFailure(cmd, err), written)
}
