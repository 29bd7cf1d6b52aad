package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"podc.dev/podc/internal/load/git"
	"podc.dev/podc/lang"
)

const (
	fetchTimeout = 2 * time.Minute
	// After this many fetches the repository is made anew, so that it never needs collecting.
	maxFetches = 50
)

// remote is a git repository at a branch, tag or commit.
type remote struct {
	address, ref string
	credentials  Credentials
	// work is the scratch folder. All that it holds can be fetched again.
	work string

	// listed is what the remote said of the ref when last was fetched.
	listed  string
	last    Snapshot
	fetches int
	// exported is the version of last's files, as they were written.
	exported string
}

func newRemote(address, ref string, credentials Credentials) (r *remote, err error) {
	if !remoteForm().MatchString(address) {
		address, err = filepath.Abs(address)
	}
	return &remote{address: address, ref: cmp.Or(ref, "HEAD"), credentials: credentials}, err
}

func (r *remote) Latest(ctx context.Context) (Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	repo, err := r.open(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	listed, err := repo.List(ctx, r.address, r.ref)
	switch {
	case err != nil:
		return Snapshot{}, err
	case listed == "" && r.ref == "HEAD":
		return Snapshot{}, errors.New("the repository is empty, or has no default branch")
	case listed == "" && !git.IsHash(r.ref):
		return Snapshot{}, fmt.Errorf("the repository has no branch or tag %q", r.ref)
	case listed == r.listed && r.last.Dir != "":
		return r.last, nil
	}
	r.fetches++
	commit, err := repo.Fetch(ctx, r.address, r.ref)
	if err == nil && commit != r.last.Commit {
		err = r.export(ctx, repo, commit)
		// A commit with a date that cannot be read is still one to apply.
		about, _ := repo.Describe(ctx, commit)
		r.last.Author, r.last.CommittedAt = about.Author, about.Time
	}
	if err != nil {
		// The repository itself may be damaged.
		_ = r.Close()
		return Snapshot{}, err
	}
	// If the ref moved between the two requests, the next call fetches again.
	r.listed = listed
	return r.last, nil
}

// Cover has nothing to add: a tree reads only its repository.
func (*remote) Cover(*lang.Tree) {}

// Confirm notices a cleaner of temporary files, after which the commit is fetched again.
func (r *remote) Confirm(_ context.Context, snapshot Snapshot, _ func() bool) bool {
	files, err := list(snapshot.Dir, nil)
	if err != nil || files.version() != r.exported || !exists(filepath.Join(snapshot.Dir, ".git")) {
		_ = r.Close()
		return false
	}
	return true
}

func (r *remote) open(ctx context.Context) (git.Repository, error) {
	if r.work == "" || r.fetches >= maxFetches || !r.repositoryExists() {
		if err := r.startAnew(ctx); err != nil {
			return git.Repository{}, err
		}
	}
	repo := git.Repository{Dir: filepath.Join(r.work, "git"), Origin: r.address}
	err := r.credentials.grant(ctx, &repo)
	return repo, err
}

func (r *remote) repositoryExists() bool {
	return exists(filepath.Join(r.work, "git", "HEAD")) && exists(filepath.Join(r.work, "git", "objects")) &&
		exists(filepath.Join(r.work, "git", "refs"))
}

// startAnew takes a new name, since anyone may have made a folder of the old one meanwhile.
func (r *remote) startAnew(ctx context.Context) (err error) {
	_ = r.Close()
	if err := os.MkdirAll(os.TempDir(), 0o700); err != nil {
		return err
	}
	if r.work, err = os.MkdirTemp("", "podc-source-"); err != nil {
		return err
	}
	repo, err := git.Init(ctx, filepath.Join(r.work, "git"))
	if err != nil {
		return err
	}
	for key, value := range map[string]string{"gc.auto": "0", "maintenance.auto": "false"} {
		if _, err := repo.Run(ctx, "config", key, value); err != nil {
			return err
		}
	}
	return nil
}

func (r *remote) export(ctx context.Context, repo git.Repository, commit string) error {
	// With a ref to offer, the next fetch brings only what is new.
	if _, err := repo.Run(ctx, "update-ref", "refs/heads/last", commit); err != nil {
		return err
	}
	dir := filepath.Join(r.work, "files")
	r.last = Snapshot{}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := repo.Export(ctx, commit, dir); err != nil {
		return err
	}
	// This marks the repository's root, beyond which a tree may not read.
	if err := os.Mkdir(filepath.Join(dir, ".git"), 0o755); err != nil {
		return err
	}
	files, err := list(dir, nil)
	if err != nil {
		return err
	}
	r.last, r.exported = Snapshot{Dir: dir, Version: commit, Commit: commit}, files.version()
	return nil
}

// Watch has nothing to follow: a remote is polled, and sends webhooks.
func (*remote) Watch(context.Context, func()) error { return nil }

// Close removes the scratch folder. The next call of Latest makes another.
func (r *remote) Close() error {
	work := r.work
	r.work, r.listed, r.last, r.fetches = "", "", Snapshot{}, 0
	return os.RemoveAll(work)
}
