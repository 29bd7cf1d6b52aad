package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"podc.dev/podc/internal/rules/selection"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

// passFlags are the flags that plan and apply share.
type passFlags struct {
	options    runtime.Options
	apps       []string
	regenerate []string
	wait       *waitFlags
	prune      *pruneFlags
}

func addPassFlags(cmd *cobra.Command) *passFlags {
	f := &passFlags{wait: addWaitFlags(cmd, "to be ready"), prune: addPruneFlags(cmd)}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.apps, "app", nil, "only the instance or glob `REF`, such as 'apps.workload.*'; never prunes (repeatable)")
	flags.BoolVar(&f.options.Adopt, "adopt", false, "take objects over from kubectl, Helm, Flux or Argo CD, in place")
	flags.StringVar(&f.options.AdoptFrom, "adopt-from", "", "take objects over from the podc cluster `NAME`")
	flags.BoolVar(&f.options.Replace, "replace", false, "delete and recreate objects whose immutable fields change")
	flags.BoolVar(&f.options.IncludeRetained, "include-retained", false, "let prune and replace delete claims and other retained objects")
	flags.BoolVar(&f.options.AllowRebind, "allow-rebind", false, "let a stateful need leave its data behind")
	flags.BoolVar(&f.options.MoveData, "move-data", false, "take a stateful need's data along to its new home; the app pauses meanwhile")
	flags.BoolVar(&f.options.OverwriteData, "overwrite-data", false, "let a move replace data that the new home holds already")
	flags.StringArrayVar(&f.regenerate, "regenerate", nil, "make the lost generated values of the Secret `REF` anew (repeatable)")
	flags.StringArrayVar(&f.options.OverrideGates, "override-gate", nil, "go on although the soft gate `NAME` fails (repeatable)")
	return f
}

// resolve checks the flags against a set.
func (f *passFlags) resolve(set *object.Set) (options runtime.Options, err error) {
	options = f.options
	if options.Apps, err = declaredInstances(f.apps, set); err != nil {
		return options, err
	}
	if options.Regenerate, err = parseRefs("--regenerate", f.regenerate); err != nil {
		return options, err
	}
	if options.NoWait, options.Timeout, err = f.wait.resolve(); err != nil {
		return options, err
	}
	options.Prune, err = f.prune.resolve(set.Policy.Prune)
	return options, err
}

// declaredInstances reads the values of --app, each of which one of the sets must have.
func declaredInstances(texts []string, sets ...*object.Set) (selection.Apps, error) {
	apps, err := selection.Parse(texts, sets...)
	if err != nil {
		return nil, fmt.Errorf("--app: %w", err)
	}
	return apps, nil
}

// expandInstances reads the values of --app. A glob chooses among some instances, and an address may be any.
func expandInstances(texts []string, among []object.Instance) (selection.Apps, error) {
	apps, err := selection.Expand(texts, among)
	if err != nil {
		return nil, fmt.Errorf("--app: %w", err)
	}
	return apps, nil
}

func parseRefs(flag string, texts []string) (refs []object.Ref, err error) {
	for _, text := range texts {
		ref, err := object.ParseRef(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		refs = append(refs, ref)
	}
	return refs, nil
}

type waitFlags struct {
	wait    bool
	timeout time.Duration
	given   func(flag string) bool
}

func addWaitFlags(cmd *cobra.Command, what string) *waitFlags {
	f := &waitFlags{given: cmd.Flags().Changed}
	cmd.Flags().BoolVar(&f.wait, "wait", true, "wait for objects "+what)
	cmd.Flags().DurationVar(&f.timeout, "timeout", runtime.DefaultTimeout, "how long to wait for one object")
	return f
}

// resolve leaves a timeout that was not given to the engine, which allows for slow startup probes.
func (f *waitFlags) resolve() (noWait bool, timeout time.Duration, err error) {
	if !f.given("timeout") {
		return !f.wait, 0, nil
	}
	if f.timeout <= 0 {
		err = errors.New("--timeout must be more than 0; --wait=false does not wait at all")
	}
	return !f.wait, f.timeout, err
}

// pruneFlags replace the fields of cluster.prune, one by one.
type pruneFlags struct {
	given func(flag string) bool
	mode  string
	set   object.Prune
}

func addPruneFlags(cmd *cobra.Command) *pruneFlags {
	flags := cmd.Flags()
	f := &pruneFlags{given: flags.Changed}
	flags.StringVar(&f.mode, "prune", "", "prune in `MODE` off, dry-run or on, whatever cluster.prune.mode says")
	flags.DurationVar(&f.set.Grace, "prune-grace", 0, "how long an object must be out of the tree before it is pruned")
	flags.Float64Var(&f.set.Floor, "prune-floor", 0, "the largest `SHARE` of the inventory that one pass may delete; 0 is no limit")
	flags.BoolVar(&f.set.AllowEmpty, "allow-empty-prune", false, "let a tree with no objects prune")
	completeWith(cmd, "prune", "off", "dry-run", "on")
	return f
}

// resolve gives nil when no flag is set.
func (f *pruneFlags) resolve(policy object.Prune) (*object.Prune, error) {
	if !slices.ContainsFunc([]string{"prune", "prune-grace", "prune-floor", "allow-empty-prune"}, f.given) {
		return nil, nil
	}
	if f.given("prune") {
		policy.Mode = object.PruneMode(f.mode)
		on, err := strconv.ParseBool(f.mode)
		if err == nil && on {
			policy.Mode = object.PruneOn
		} else if err == nil {
			policy.Mode = object.PruneOff
		}
		if !slices.Contains([]object.PruneMode{object.PruneOff, object.PruneDryRun, object.PruneOn}, policy.Mode) {
			return nil, fmt.Errorf("--prune: %q is not a mode: use off, dry-run or on", f.mode)
		}
	}
	if f.given("prune-grace") {
		policy.Grace = f.set.Grace
		if policy.Grace < 0 {
			return nil, errors.New("--prune-grace cannot be negative")
		}
	}
	if f.given("prune-floor") {
		policy.Floor = f.set.Floor
		if !(policy.Floor >= 0 && policy.Floor <= 1) {
			return nil, errors.New("--prune-floor is a share, from 0 to 1")
		}
	}
	if f.given("allow-empty-prune") {
		policy.AllowEmpty = f.set.AllowEmpty
	}
	return &policy, nil
}
