package project

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"runtime/debug"
	"slices"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/diagprint"
)

// tryUntilWithin returns the limits that the tree is past. If teams can be left out, it adds those that are theirs to Runaways.
func (o *Options) tryUntilWithin(ctx context.Context) (diag.List, error) {
	for {
		limits, compiled, err := o.try(ctx)
		switch known := func(d diag.Diagnostic) bool { return len(limits) > 0 && d.Range.File == limits[0].Range.File }; {
		case err != nil || o.Holdings == nil:
			return limits, err
		case !compiled || slices.ContainsFunc(o.Runaways, known):
			// The last one was no team's.
			return append(limits, o.Runaways...).Sorted(), nil
		case len(limits) == 0:
			return nil, nil
		}
		o.Runaways = append(slices.Clip(o.Runaways), limits[0])
	}
}

// try compiles the tree in another process, and returns the limits that it is past, and whether it got as far as compiling.
// CUE and Helm's templates cannot be interrupted, so only the end of a process ends a runaway.
func (o Options) try(ctx context.Context) (limits diag.List, compiled bool, err error) {
	args := []string{"eval", "--diagnostics=json", "--trial"}
	for name, value := range o.Vars {
		args = append(args, "--var="+name+"="+value)
	}
	for _, d := range o.Runaways {
		args = append(args, "--leave-out="+d.Range.File)
	}
	// The two processes share one memory limit.
	debug.FreeOSMemory()
	var stderr bytes.Buffer
	trial := exec.CommandContext(ctx, o.Trial, append(args, "--", o.Dir)...)
	trial.Stderr = &stderr
	err = trial.Run()
	exit, ended := errors.AsType[*exec.ExitError](err)
	if err != nil && (!ended || exit.ExitCode() != 1) {
		return nil, false, fmt.Errorf("compiling the tree in a process of its own: %w", err)
	}
	// Any other failure comes again, with its own words, when the tree is loaded.
	var entries []diagprint.Entry
	compiled = json.Unmarshal(stderr.Bytes(), &entries) == nil || err == nil
	for _, e := range entries {
		if e.Code == diag.Limit && e.Severity == diag.Error {
			at := diag.Range{File: e.File, Start: diag.Position{Line: e.Line, Column: e.Column}}
			limits = append(limits, diag.Errorf(e.Code, at, "%s", e.Message).WithHelp("%s", e.Help))
		}
	}
	return limits, compiled, nil
}
