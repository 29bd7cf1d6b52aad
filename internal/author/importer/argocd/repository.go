package argocd

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/base/lazy"
)

// A repository is the checkout that is read. Names in it have slashes, and start at its top.
type repository struct {
	root *os.Root
	// top is its absolute path, and shown the same as the user would write it.
	top, shown string
	// addresses are those at which Applications name it.
	addresses []string
	// named says that an Application has named one of those, so that no other is taken for it.
	named bool
}

var remoteLine = lazy.Regexp(`(?m)^\s*url\s*=\s*(\S+)`)

// open opens the git repository that holds a path or, without one, the working folder.
func open(start string) (r *repository, entry string, err error) {
	absolute, err := filepath.Abs(start)
	if err != nil {
		return nil, "", err
	}
	if absolute, err = filepath.EvalSymlinks(absolute); err != nil {
		return nil, "", fmt.Errorf("there is no %s: name the file or folder that has the first Applications", start)
	}
	working, err := os.Getwd()
	if err != nil {
		return nil, "", err
	}
	if working, err = filepath.EvalSymlinks(working); err != nil {
		return nil, "", err
	}
	top, found := layout.Repository(absolute)
	if !found {
		top = working
	}
	if entry, err = filepath.Rel(top, absolute); err != nil || !filepath.IsLocal(entry) {
		return nil, "", fmt.Errorf("%s is in no git repository: run this in the folder at which its Applications' paths start", start)
	}
	r = &repository{top: top, shown: top}
	if near, err := filepath.Rel(working, top); err == nil && !filepath.IsAbs(start) {
		r.shown = near
	}
	if r.root, err = os.OpenRoot(top); err != nil {
		return nil, "", err
	}
	// A copy with no remotes has no such file.
	config, _ := r.root.ReadFile(".git/config")
	for _, match := range remoteLine().FindAllSubmatch(config, -1) {
		r.addresses = append(r.addresses, normal(string(match[1])))
	}
	return r, filepath.ToSlash(entry), nil
}

var beforeHost = lazy.Regexp(`^([a-z+]+://)?([^/]*@)?`)

// normal gives the SSH and HTTPS addresses of a repository one spelling, which has no credential.
func normal(address string) string {
	bare := beforeHost().ReplaceAllString(strings.ToLower(address), "")
	return strings.Replace(strings.TrimSuffix(strings.TrimSuffix(bare, "/"), ".git"), ":", "/", 1)
}

func (r *repository) abs(name string) string { return filepath.Join(r.top, filepath.FromSlash(name)) }
func (r *repository) show(name string) string {
	return filepath.Join(r.shown, filepath.FromSlash(name))
}

// inside returns the name in the repository of a path that abs or show gave.
func (r *repository) inside(name string) string {
	from := r.shown
	if filepath.IsAbs(name) {
		from = r.top
	}
	relative, _ := filepath.Rel(from, name)
	return filepath.ToSlash(relative)
}

func (r *repository) has(name string) bool {
	_, err := r.root.Stat(name)
	return err == nil
}

func (r *repository) isFolder(name string) bool {
	info, err := r.root.Stat(name)
	return err == nil && info.IsDir()
}

// resolve follows the links in an absolute path, and refuses one that leaves the repository.
func (r *repository) resolve(name string) (string, error) {
	resolved, err := filepath.EvalSymlinks(name)
	if err == nil && !filepath.IsLocal(r.inside(resolved)) {
		return "", fmt.Errorf("%s is outside the repository", name)
	}
	return resolved, err
}

// below lists the files, or else the folders, at any depth in a folder.
func (r *repository) below(folder string, folders bool) (names []string, err error) {
	err = fs.WalkDir(r.root.FS(), folder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir() == folders && name != "." && entry.Name() != ".git":
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// kustomizationIn returns a folder's kustomization file, or "".
func (r *repository) kustomizationIn(folder string) string {
	names := []string{path.Join(folder, "kustomization.yaml"), path.Join(folder, "kustomization.yml"), path.Join(folder, "Kustomization")}
	if i := slices.IndexFunc(names, r.has); i >= 0 {
		return names[i]
	}
	return ""
}
