package controller

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"k8s.io/client-go/rest"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/load/feed"
	"podc.dev/podc/internal/load/helm"
	"podc.dev/podc/internal/load/project"
	"podc.dev/podc/internal/rules/gate"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

// loader fetches and compiles the source, once for each version, and again when its charts may render otherwise.
type loader struct {
	feed feed.Feed
	// name is the source with its ref and path.
	name, path string
	vars       map[string]string
	program    string
	// context is the kubeconfig's, or empty where there is none.
	context string
	// cluster is what charts are rendered for.
	cluster *helm.Cluster
	// holdings says what the cluster has, for a tree with teams.
	holdings func(context.Context, object.Cluster) ([]object.Holding, error)

	version string
	tree    *tree
	err     error
	// renders counts the compilations that gave a tree.
	renders int
}

// permanentError is the error of a version that will never compile.
type permanentError struct{ error }

// brokenVersion is the error of a version that was fetched. A folder's has no commit.
type brokenVersion struct {
	error
	commit string
}

func (e brokenVersion) Unwrap() error { return e.error }

func isPermanent(err error) bool {
	_, permanent := errors.AsType[permanentError](err)
	return permanent
}

func newLoader(options Options, credentials feed.Credentials) (loader, error) {
	l := loader{
		name: options.Source, path: filepath.Clean(options.Path),
		vars: options.Vars, program: options.Program, context: options.Cluster.Context,
	}
	l.cluster = helm.NewCluster(func() (*rest.Config, string, error) { return options.Cluster.REST, l.context, nil }, options.Cluster.Clock)
	if !filepath.IsLocal(l.path) {
		return l, fmt.Errorf("the path %q leads out of the source", options.Path)
	}
	if options.Ref != "" {
		l.name += " at " + options.Ref
	}
	if l.path != "." {
		l.name += " in " + filepath.ToSlash(l.path)
	}
	var err error
	l.feed, err = feed.Open(options.Source, options.Ref, credentials)
	return l, err
}

// maxReads bounds how often a source that changes while it is compiled is read again at once.
const maxReads = 3

// load returns the same tree for as long as the source, and what its charts
// render, stay the same. Prunes says whether a set would delete objects that the cluster has.
func (l *loader) load(ctx context.Context, prunes func(context.Context, *object.Set) bool) (*tree, error) {
	for range maxReads {
		snapshot, err := l.feed.Latest(ctx)
		if err != nil {
			return nil, fmt.Errorf("the source cannot be fetched: %w", err)
		}
		final := isPermanent(l.err) || l.tree != nil && l.tree.retryErr() == nil
		if snapshot.Version == l.version && final && !l.cluster.Changed(ctx) {
			return l.tree, l.err
		}
		compiled, err := l.compile(ctx, snapshot)
		if !l.feed.Confirm(ctx, snapshot, func() bool { return compiled != nil && prunes(ctx, compiled.Set) }) {
			continue
		}
		if err != nil {
			err = brokenVersion{fmt.Errorf("%s does not compile: %w", describe(snapshot.Commit), err), snapshot.Commit}
		}
		if snapshot.Version == l.version && l.tree != nil && compiled != nil && onlyRecorded(l.tree.Set, compiled.Set) {
			compiled = l.tree
		}
		if compiled != nil {
			compiled.seen.Store(new(l.cluster.Seen()))
			l.renders++
		}
		l.version, l.tree, l.err = snapshot.Version, compiled, err
		return l.tree, l.err
	}
	return nil, errors.New("the source's files keep changing while they are read")
}

func (l *loader) compile(ctx context.Context, snapshot feed.Snapshot) (*tree, error) {
	dir := filepath.Join(snapshot.Dir, l.path)
	compiled, err := project.Load(ctx, project.Options{
		Dir: dir, Vars: l.vars, Trial: l.program, Cluster: l.cluster, Isolate: true, Holdings: l.holdings, ReadOnly: true,
	})
	if err != nil {
		return nil, err
	}
	if compiled.Bound != nil {
		l.feed.Cover(compiled.Bound.Tree)
	}
	hard := func(v object.Violation) bool { return gate.Judge(v, nil) == gate.Denied }
	if compiled.Set != nil && !slices.ContainsFunc(compiled.Set.Policy.Violations, hard) {
		// The engine refuses this too, but by then the set would be stored in the wrong cluster.
		want := compiled.Set.Cluster.Context
		if want != "" && l.context != "" && want != l.context {
			err := fmt.Errorf("cluster.context says that it is only for the context %q, and the current one is %q", want, l.context)
			return nil, permanentError{err}
		}
		origin := runtime.Origin{Author: snapshot.Author, CommittedAt: snapshot.CommittedAt}
		return &tree{Result: compiled, commit: snapshot.Commit, origin: origin}, nil
	}
	err = errors.New(project.Mistakes(compiled.Diagnostics))
	// A busy machine may pass a limit of time that it keeps to at the next try.
	limit := func(d diag.Diagnostic) bool { return d.Severity == diag.Error && d.Code == diag.Limit }
	if project.Unfetched(compiled.Diagnostics) || slices.ContainsFunc(compiled.Diagnostics, limit) {
		return nil, err
	}
	return nil, permanentError{err}
}

func describe(commit string) string {
	if commit == "" {
		return "the tree"
	}
	return fmt.Sprintf("commit %.12s", commit)
}
