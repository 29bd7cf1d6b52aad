package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"podc.dev/podc/internal/base/lazy"
)

// SubmoduleError says why a submodule could not be fetched.
type SubmoduleError struct {
	Path string
	Err  error
}

func (e SubmoduleError) Error() string { return fmt.Sprintf("the submodule %s: %v", e.Path, e.Err) }
func (e SubmoduleError) Unwrap() error { return e.Err }

// SubmoduleErrors lists the submodules that an export has left empty.
type SubmoduleErrors []SubmoduleError

func (e SubmoduleErrors) Error() string {
	return e[0].Error() + " (if it is not needed, give it `update = none` in .gitmodules)"
}

// submodule is an entry of .gitmodules.
type submodule struct{ name, path, url, update string }

// submodules writes the submodules of a commit that was written into dir. Like
// git, it passes over those with `update = none`, and has no address for an unlisted one.
func (e *export) submodules(ctx context.Context, parent Repository, commit, dir string, gitlinks []entry) error {
	listed, err := parent.gitmodules(ctx, commit)
	if err != nil {
		return err
	}
	for _, gitlink := range gitlinks {
		i := slices.IndexFunc(listed, func(s submodule) bool { return path.Clean(s.path) == gitlink.name })
		if i < 0 || listed[i].update == "none" {
			continue
		}
		place := path.Join(dir, gitlink.name)
		repo, err := e.find(ctx, parent, listed[i], gitlink.hash)
		switch {
		case err == nil:
			if err := e.commit(ctx, repo, gitlink.hash, place); err != nil {
				return err
			}
		case ctx.Err() != nil:
			return SubmoduleError{place, err}
		default:
			e.failures = append(e.failures, SubmoduleError{place, err})
		}
	}
	return nil
}

func (r Repository) gitmodules(ctx context.Context, commit string) ([]submodule, error) {
	settings, err := r.Run(ctx, "config", "--null", "--no-includes", "--list", "--blob", commit+":.gitmodules")
	if err != nil {
		return nil, err
	}
	var listed []submodule
	for setting := range strings.SplitSeq(settings, "\x00") {
		key, value, _ := strings.Cut(setting, "\n")
		name, ok := strings.CutPrefix(strings.TrimSuffix(key, path.Ext(key)), "submodule.")
		if !ok {
			continue
		}
		i := slices.IndexFunc(listed, func(s submodule) bool { return s.name == name })
		if i < 0 {
			i, listed = len(listed), append(listed, submodule{name: name})
		}
		switch path.Ext(key) {
		case ".path":
			listed[i].path = value
		case ".url":
			listed[i].url = value
		case ".update":
			listed[i].update = value
		}
	}
	return listed, nil
}

// find returns a repository that has a submodule's commit: the parent's own clone of it, or else the fetcher.
func (e *export) find(ctx context.Context, parent Repository, s submodule, commit string) (Repository, error) {
	address := e.fetcher.address(parent.Origin, s.url)
	clone, ok := parent.clone(ctx, s, commit)
	if ok {
		clone.Origin = address
		return clone, nil
	}
	if s.url == "" {
		return Repository{}, errors.New(".gitmodules gives it no url")
	}
	if Host(address) == "" && Host(parent.Origin) != "" {
		return Repository{}, errors.New("its address is a folder on this machine, which a remote repository may not name")
	}
	if e.fetcher.Permit != nil {
		if err := e.fetcher.Permit(address); err != nil {
			return Repository{}, err
		}
	}
	err := e.fetch(ctx, address, commit)
	return Repository{Dir: e.fetcher.Dir, Origin: address}, err
}

// clone finds where `git submodule update` has put a submodule, if that has the commit.
func (r Repository) clone(ctx context.Context, s submodule, commit string) (Repository, bool) {
	gitDir, err := r.Run(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil || !filepath.IsLocal(s.name) {
		return Repository{}, false
	}
	for _, dir := range []string{filepath.Join(gitDir, "modules", s.name), filepath.Join(r.Dir, s.path, ".git")} {
		// The clone's own setting for its work tree may name a folder that is gone.
		clone := Repository{Dir: gitDir, Env: []string{"GIT_DIR=" + dir, "GIT_WORK_TREE=."}}
		if _, err := clone.Commit(ctx, commit); err == nil {
			return clone, true
		}
	}
	return Repository{}, false
}

// fetch brings a commit into the fetcher, unless an earlier export has. A user's work tree is never fetched into.
func (e *export) fetch(ctx context.Context, address, commit string) error {
	if _, err := os.Lstat(filepath.Join(e.fetcher.Dir, ".git")); err == nil {
		e.scratch, err = os.MkdirTemp("", "podc-submodules-")
		if err != nil {
			return err
		}
		e.fetcher.Dir = e.scratch
		if _, err := Init(ctx, e.scratch); err != nil {
			return err
		}
	}
	ref := "refs/submodules/" + commit
	if _, err := e.fetcher.Commit(ctx, ref); err == nil {
		return nil
	}
	if _, err := e.fetcher.Fetch(ctx, address, commit); err != nil {
		return err
	}
	_, err := e.fetcher.Run(ctx, "update-ref", ref, commit)
	return err
}

// address resolves a submodule's url against its parent's address, as git does.
func (r Repository) address(parent, url string) string {
	if !strings.HasPrefix(url, "./") && !strings.HasPrefix(url, "../") {
		// People clone over SSH, where a token is of no use.
		theirs, ours := parse(url), parse(r.Origin)
		if r.Login != (Login{}) && theirs.Scheme == "ssh" && strings.EqualFold(theirs.Hostname(), ours.Hostname()) {
			return ours.Scheme + "://" + ours.Host + path.Join("/", theirs.Path)
		}
		return url
	}
	// Only the path may change, however far the url climbs.
	start := len(pathStart().FindString(parent))
	if strings.Contains(parent[:start], "://") {
		return parent[:start] + path.Join("/", parent[start:], url)
	}
	return parent[:start] + path.Join(parent[start:], url)
}

var pathStart = lazy.Regexp(`^\w[\w+]*://[^/]*|^[^/:]{2,}:`)
