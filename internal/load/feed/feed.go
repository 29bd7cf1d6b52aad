// Package feed gives the controller the files of its source: a folder, or a git remote.
//
// Invariants:
//   - Asking a source that has not changed is cheap, and gives the same version.
//   - Files that changed while they were being read are never confirmed.
//   - No credential is in a name, an error or a command line.
package feed

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/load/git"
	"podc.dev/podc/lang"
)

// Snapshot is a source's files at one moment.
type Snapshot struct {
	Dir string
	// Version changes when the files do. Commit is empty for a folder.
	Version, Commit string
	// Author and CommittedAt are those of the commit.
	Author      string
	CommittedAt time.Time
}

// Feed is a source. Only Watch may run beside another call.
type Feed interface {
	// Latest returns what the source holds now. It may remove the snapshot before.
	Latest(ctx context.Context) (Snapshot, error)
	// Cover extends the source to the files outside it that a tree has read.
	Cover(tree *lang.Tree)
	// Confirm reports whether a snapshot was whole for all the time that it was being
	// read. Removes says whether what was read lacks objects that the cluster has.
	Confirm(ctx context.Context, snapshot Snapshot, removes func() bool) bool
	// Watch calls changed when the source says that it has changed, until ctx ends.
	Watch(ctx context.Context, changed func()) error
	Close() error
}

var remoteForm = lazy.Regexp(`^\w[\w+]*://|^[\w.-]+@[\w.-]+:`)

// Open returns a folder, or a git remote if the source is an address or has a ref. It contacts nothing.
func Open(source, ref string, credentials Credentials) (Feed, error) {
	if ref == "" && !remoteForm().MatchString(source) {
		info, err := os.Stat(source)
		if err == nil && !info.IsDir() {
			return nil, fmt.Errorf("%s is a file: give the folder of the tree", source)
		}
		return NewFolder(source)
	}
	if git.HoldsCredential(source) {
		return nil, errors.New("the source's address holds a credential: put it in a Secret, and name that with --git-secret")
	}
	_, err := url.Parse(source)
	if err != nil && strings.Contains(source, "://") {
		return nil, errors.New("the source is not a valid address")
	}
	return newRemote(source, ref, credentials)
}
