// Package submodule finds the git submodules whose files are not on disk.
//
// Git leaves an empty folder for a submodule that is not checked out. Whatever
// lists folders must refuse that one, or its objects would be pruned.
package submodule

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/base/text"
)

// MissingError says that a submodule is not checked out.
type MissingError struct {
	// Path is the submodule's, in the repository that holds it.
	Path string
}

func (e MissingError) Error() string {
	return fmt.Sprintf("the git submodule %s is not checked out: run `git submodule update --init --recursive`", e.Path)
}

// Check returns a MissingError if an absolute path is, or would lie in, a submodule that is not checked out.
func Check(path string) error {
	if info, err := os.Stat(path); err == nil && (!info.IsDir() || holdsMuch(path)) {
		return nil
	}
	dir, err := filepath.EvalSymlinks(path)
	if os.IsNotExist(err) && path != filepath.Dir(path) {
		return Check(filepath.Dir(path))
	}
	// A checkout that was interrupted leaves only .git.
	entries, err := os.ReadDir(dir)
	if err != nil || slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() != ".git" }) {
		return nil //nolint:nilerr // What is no folder is no submodule, and its reader reports the rest.
	}
	for root := dir; root != filepath.Dir(root); {
		root = filepath.Dir(root)
		for _, listed := range Paths(root) {
			if filepath.Join(root, listed) == dir {
				return MissingError{listed}
			}
		}
	}
	return nil
}

// holdsMuch reports whether a folder has more than one entry, without listing it all.
func holdsMuch(dir string) bool {
	f, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer f.Close()
	names, _ := f.Readdirnames(2)
	return len(names) == 2
}

var pathSetting = lazy.Regexp(`(?im)^\s*path\s*=\s*("[^"\n]*"|[^#;\n]*)`)

// Paths returns the paths that a folder's .gitmodules lists, if it has one.
func Paths(root string) []string {
	name := filepath.Join(root, ".gitmodules")
	info, err := os.Lstat(name)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, _ := os.ReadFile(name)
	content, _ = text.Decode(content)
	var paths []string
	for _, match := range pathSetting().FindAllStringSubmatch(string(content), -1) {
		paths = append(paths, strings.Trim(strings.TrimSpace(match[1]), `"`))
	}
	return paths
}
