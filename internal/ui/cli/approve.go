package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"podc.dev/podc/internal/model/control"
	"podc.dev/podc/internal/operate/approval"
	"podc.dev/podc/internal/ui/print/report"
	"podc.dev/podc/object"
)

// recordWrite changes the controller's record on behalf of the user, and returns a message for them.
type recordWrite func(to recordTarget, act control.Act, args []string) (string, error)

// recordTarget is the record of a cluster name, and the way to it.
type recordTarget struct {
	store   *approval.Store
	config  *rest.Config
	cluster object.Cluster
}

// recordCommand gives a command the flags that find the controller's record. It has own arguments before [DIR].
func recordCommand(cmd *cobra.Command, own int, write recordWrite) *cobra.Command {
	state := addStateFlags(cmd)
	cmd.Args = cobra.RangeArgs(own, own+1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, cluster, err := state.resolve(cmd, args, own)
		if err != nil {
			return err
		}
		config.Timeout = 10 * time.Second
		store, err := approval.Open(config, cluster)
		if err != nil {
			return err
		}
		message, err := write(recordTarget{store, config, cluster}, control.Act{By: whoami(), At: time.Now().UTC().Truncate(time.Second)}, args)
		if err != nil {
			return engineFailure(cmd, err)
		}
		for line := range strings.SplitSeq(message, "\n") {
			if _, err := fmt.Fprintln(cmd.OutOrStdout(), report.Printable(line)); err != nil {
				return err
			}
		}
		return nil
	}
	return cmd
}

func newApproveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approve PLAN-ID [DIR]",
		Short: "Let the controller carry out the plan that waits, and no other",
		Long: `Let the controller carry out the plan that waits, and no other.

podc status shows the plan and its id; podc plan shows its diffs.`,
	}
	return recordCommand(cmd, 1, func(to recordTarget, act control.Act, args []string) (string, error) {
		plan, err := to.store.Approve(cmd.Context(), approval.Approval{Act: act, Plan: args[0]})
		if err != nil {
			return "", err
		}
		return fmt.Sprintf("Approved plan %s. The controller carries it out unless it has changed by then.", plan.Plan), nil
	})
}

func newSuspendCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "suspend [DIR]", Short: "Stop the controller's writes, and allow your own, until podc resume"}
	reason := cmd.Flags().String("reason", "", "`TEXT` that says why, for podc status to show")
	apps := cmd.Flags().StringArray("app", nil, "leave only the instance or glob `REF` alone, and allow apply --app for it (repeatable)")
	return recordCommand(cmd, 0, func(to recordTarget, act control.Act, _ []string) (string, error) {
		act.Reason = *reason
		if len(*apps) > 0 {
			return suspendApps(cmd, to, act, *apps)
		}
		changed, err := to.store.Suspend(cmd.Context(), &act)
		if !changed {
			return fmt.Sprintf("The controller of %s was already suspended.", to.store.Owner), err
		}
		return fmt.Sprintf("The controller of %s is suspended. Run podc resume when you are done.", to.store.Owner), err
	})
}

func newResumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume [DIR]", Short: "Let a suspended controller go on, or an instance that is suspended or held"}
	apps := cmd.Flags().StringArray("app", nil, "let the instance or glob `REF` follow its source again (repeatable)")
	return recordCommand(cmd, 0, func(to recordTarget, _ control.Act, _ []string) (string, error) {
		if len(*apps) > 0 {
			return resumeApps(cmd, to, *apps)
		}
		changed, err := to.store.Suspend(cmd.Context(), nil)
		if err != nil {
			return "", err
		}
		message := fmt.Sprintf("The controller of %s goes on, and brings the cluster back to its source.", to.store.Owner)
		if !changed {
			message = fmt.Sprintf("The controller of %s was not suspended.", to.store.Owner)
		}
		record, err := to.store.Read(cmd.Context())
		for _, p := range record.Pauses {
			message += fmt.Sprintf("\n%s stays %s, until podc resume --app %[1]s.", p.App, p.Cause)
		}
		return message, err
	})
}
