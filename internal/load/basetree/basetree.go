// Package basetree finds the tree that a change is compared with.
//
// Invariants:
//   - A git ref is read from the repository's objects. The work tree and the
//     index are left as they are, and no hook or filter runs. A submodule's commit
//     that is not on disk is fetched, from the address that the base gives.
//   - A name that is neither a folder nor a ref is an error, unless it can only
//     be a path: a mistyped ref must not pass for an empty tree.
package basetree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/base/submodule"
	"podc.dev/podc/internal/load/git"
)

// Open returns the base's folder, which may not exist, and a function that
// removes what was made for it. A name that is no folder is a git ref, at which
// the base has the path that head has now.
func Open(ctx context.Context, name, head string) (dir string, remove func(), err error) {
	if name == "" {
		return "", nil, errors.New("name a folder or a git ref")
	}
	root, within, err := place(head)
	if err != nil {
		return "", nil, err
	}
	if isFolder(name) {
		return name, func() {}, nil
	}
	failure := fmt.Errorf("%s is not in a git repository", head)
	if root != "" {
		repo := git.Repository{Dir: root}
		var commit string
		commit, failure = repo.Commit(ctx, name)
		if failure == nil {
			repo.Origin = repo.DefaultRemote(ctx)
			return export(ctx, repo, commit, within)
		}
	}
	_, err = os.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) && onlyAPath(name) {
		return name, func() {}, nil
	}
	return "", nil, fmt.Errorf("%q is neither a folder nor a git ref (%w); in a shallow clone, fetch it first", name, failure)
}

// Names gives what to Open for each of several trees. A folder that has one of them at its own path, as another
// checkout does, stands for the same path in it. Any other name is the base of them all.
func Names(name string, trees []string) []string {
	mirrors := isFolder(name) && slices.ContainsFunc(trees, func(tree string) bool {
		return tree != "." && filepath.IsLocal(tree) && isFolder(filepath.Join(name, tree))
	})
	names := slices.Repeat([]string{name}, len(trees))
	for i, tree := range trees {
		if mirrors {
			names[i] = filepath.Join(name, tree)
		}
		// A missing folder is an empty base only if it is plainly a path.
		if mirrors && !isFolder(names[i]) {
			names[i], _ = filepath.Abs(names[i])
		}
	}
	return names
}

func export(ctx context.Context, repo git.Repository, commit, within string) (dir string, remove func(), err error) {
	temp, err := os.MkdirTemp("", "podc-base-")
	if err != nil {
		return "", nil, err
	}
	remove = func() { _ = os.RemoveAll(temp) }
	// The marker lets the base read as far as it could in its repository, and no further.
	err = errors.Join(affecting(within, repo.Export(ctx, commit, temp)), os.Mkdir(filepath.Join(temp, ".git"), 0o755))
	if err != nil {
		remove()
		return "", nil, err
	}
	return filepath.Join(temp, within), remove, nil
}

// affecting drops the errors of submodules that lie beside a tree. They stay
// empty, which is an error of its own if the tree reaches into one.
func affecting(tree string, err error) error {
	failed, ok := errors.AsType[git.SubmoduleErrors](err)
	if !ok {
		return err
	}
	for _, failure := range failed {
		if layout.Within(tree, failure.Path) || layout.Within(failure.Path, tree) {
			return failure
		}
	}
	return nil
}

// place finds the repository that holds a tree, if any, and the tree's path in
// it. It starts from the current repository, and follows no link to get there,
// since a change may have turned the tree's folder into one.
func place(tree string) (root, within string, err error) {
	dir, err := filepath.Abs(tree)
	if err != nil {
		return "", "", err
	}
	here, err := os.Getwd()
	if err != nil {
		return "", "", err
	}
	root = repositoryOf(here)
	if root == "" || !layout.Within(root, dir) || isCheckoutIn(root, dir) {
		root = repositoryOf(dir)
	}
	if root == "" {
		return "", "", nil
	}
	if !staysIn(root, dir) {
		return "", "", fmt.Errorf("%s is a link that leads out of its repository", tree)
	}
	within, err = filepath.Rel(root, dir)
	return root, within, err
}

// isCheckoutIn reports whether dir belongs to a repository that lies within root's folder.
func isCheckoutIn(root, dir string) bool { return repositoryOf(dir) != root && staysIn(root, dir) }

func staysIn(root, dir string) bool {
	realRoot, _ := filepath.EvalSymlinks(root)
	realDir, err := filepath.EvalSymlinks(dir)
	return errors.Is(err, fs.ErrNotExist) || layout.Within(realRoot, realDir)
}

func repositoryOf(dir string) string {
	root, _ := layout.Repository(dir)
	return root
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func onlyAPath(name string) bool {
	first, _, nested := strings.Cut(filepath.ToSlash(name), "/")
	return filepath.IsAbs(name) || nested && isFolder(first)
}

// Present reports whether a folder holds a CUE or HCL file. One that cannot be
// read, or lacks a submodule, counts as present, for the compiler to say why.
func Present(dir string) bool {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return true
	}
	_, err = os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return submodule.Check(dir) != nil
	}
	found := layout.Find(dir, layout.List)
	return len(found.Sources) > 0 || len(found.Unreadable) > 0
}
