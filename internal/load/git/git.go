// Package git runs the git program.
//
// Invariants:
//   - An address or ref from a tree is never read as an option or a command.
//   - Git never asks a question on the terminal.
//   - A login goes only to the scheme, host and port that it is for.
//   - Export writes only inside its destination, and the same bytes whatever
//     the user's git settings.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/base/lazy"
)

// Repository is a work tree or a bare repository on disk.
type Repository struct {
	Dir string
	// Env adds to git's environment.
	Env []string
	// Origin is the address that the repository was fetched from. A submodule's relative address starts there.
	Origin string
	// Login, when set, is sent over HTTP to Origin's scheme, host and port.
	Login Login
	// Permit, when set, may refuse the address of a submodule.
	Permit func(address string) error
}

// Init makes a bare repository in dir, or opens the one that is there.
func Init(ctx context.Context, dir string) (Repository, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Repository{}, err
	}
	repo := Repository{Dir: dir}
	_, err := repo.Run(ctx, "init", "--quiet", "--bare")
	return repo, err
}

// Run runs one git command and returns its output, without the last newline.
func (r Repository) Run(ctx context.Context, args ...string) (string, error) {
	command, stderr := r.command(ctx, args...)
	out, err := command.Output()
	if err != nil {
		return "", failure(ctx, err, stderr)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// Commit returns the hash of the commit that rev names, looking through a tag.
func (r Repository) Commit(ctx context.Context, rev string) (string, error) {
	return r.Run(ctx, "rev-parse", "--verify", "--end-of-options", rev+"^{commit}")
}

func (r Repository) command(ctx context.Context, args ...string) (*exec.Cmd, *bytes.Buffer) {
	command := exec.CommandContext(ctx, "git", args...)
	command.Dir = r.Dir
	command.Env = slices.Concat(
		// Git's HTTP helper outlives a git that is killed, so it needs a timeout of its own.
		[]string{"GIT_HTTP_LOW_SPEED_LIMIT=1", "GIT_HTTP_LOW_SPEED_TIME=300"},
		slices.DeleteFunc(os.Environ(), layout.NamesRepository),
		[]string{"GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=file:git:http:https:ssh", "LC_ALL=C"},
		r.Env,
	)
	command.WaitDelay = time.Second
	stderr := new(bytes.Buffer)
	command.Stderr = stderr
	return command, stderr
}

var (
	userinfo       = lazy.Regexp(`://[^/\s]*@`)
	redirectNotice = lazy.Regexp(`warning: redirecting to .*\n`)
)

// failure gives git's first complaint, without any credential in an address.
func failure(ctx context.Context, err error, stderr *bytes.Buffer) error {
	if ctx.Err() != nil {
		return fmt.Errorf("git: %w", context.Cause(ctx))
	}
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("the git program is not installed, or not on PATH")
	}
	said, _, _ := strings.Cut(strings.TrimSpace(redirectNotice().ReplaceAllString(stderr.String(), "")), "\n")
	// Git's is vague when ssh has failed, whose own last line says why.
	before, _, sshFailed := strings.Cut(stderr.String(), "\nfatal: Could not read from remote")
	if sshFailed {
		said = strings.TrimSpace(before[strings.LastIndex(strings.TrimSpace(before), "\n")+1:])
	}
	if said == "" {
		return fmt.Errorf("git: %w", err)
	}
	return errors.New("git: " + userinfo().ReplaceAllString(strings.TrimPrefix(said, "fatal: "), "://"))
}
