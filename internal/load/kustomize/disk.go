package kustomize

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/kube/manifest"
)

// maxFiles ends a build whose bases multiply each other.
const maxFiles = 100_000

var (
	errLeavesBase = errors.New("it lies outside the remote base that names it")
	errReported   = errors.New("a mistake has been reported")
)

// disk is the file system that Kustomize sees. A build calls only the methods that are here.
type disk struct {
	filesys.FileSystem
	*build
}

func (d disk) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if d.made[path] == nil {
		resolved, err := d.resolve(path)
		if err != nil {
			return "", "", err
		}
		if path = resolved; isDir(path) {
			return filesys.ConfirmedDir(path), "", nil
		}
	}
	return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
}

func (d disk) ReadFile(path string) ([]byte, error) {
	if len(d.order) > maxFiles && !d.problems.HasErrors() {
		d.fail(diag.Limit, d.request.Origin, "the kustomization reads more than %d files", maxFiles)
	}
	if d.problems.HasErrors() || d.ctx.Err() != nil {
		return nil, errReported
	}
	content, err := d.read(path)
	if err != nil {
		return nil, err
	}
	f := d.files[path]
	if f == nil {
		f = &file{path: path, name: d.name(path)}
		d.files[path] = f
	}
	f.content, d.order = content, append(d.order, f)
	switch {
	case isKustomization(path):
		content = d.rewrite(f)
	case strings.Contains(string(content), konfig.BuiltinPluginApiVersion):
		d.checkPlugins(f.documents(), filepath.Dir(path))
	}
	if d.problems.HasErrors() {
		return nil, errReported
	}
	if d.resources[path] {
		content = d.withTags(f)
	}
	return content, nil
}

func (s *build) read(path string) ([]byte, error) {
	if content := s.made[path]; content != nil {
		return content, nil
	}
	resolved, err := s.resolve(path)
	if err != nil {
		return nil, err
	}
	if s.sourceOf(path) == "" {
		return s.request.Read(s.asNamed(path))
	}
	if info, err := os.Stat(resolved); err != nil || info.Size() > manifest.MaxFileSize {
		return nil, cmp.Or(err, errors.New("it is too large"))
	}
	return os.ReadFile(resolved)
}

// resolve follows the links in a path, and refuses one that leads out of the tree's reach, or out of a remote base.
// The library asks for each path several times.
func (s *build) resolve(path string) (resolved string, err error) {
	if resolved = s.resolved[path]; resolved == "" {
		if resolved, err = s.follow(path); err == nil {
			s.resolved[path] = resolved
		}
	}
	return resolved, err
}

func (s *build) follow(path string) (string, error) {
	source := s.sourceOf(path)
	if source == "" {
		return s.request.Resolve(path)
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil && !layout.Within(source, resolved) {
		return "", errLeavesBase
	}
	return resolved, err
}

// sourceOf returns the root of the remote base that holds a path, or "".
func (s *build) sourceOf(path string) string {
	for root := range s.sources {
		if layout.Within(root, path) {
			return root
		}
	}
	return ""
}

// asNamed undoes the resolving of links above the first folder, such as one in the tree's own path.
func (s *build) asNamed(path string) string {
	if s.root == s.request.Dir {
		return path
	}
	relative, _ := filepath.Rel(s.root, path)
	named := filepath.Join(s.request.Dir, relative)
	if dir, err := filepath.EvalSymlinks(filepath.Dir(named)); err == nil && dir == filepath.Dir(path) {
		return named
	}
	return path
}

// name gives a path as diagnostics have it.
func (s *build) name(path string) string {
	if root := s.sourceOf(path); root != "" {
		relative, _ := filepath.Rel(root, path)
		return s.sources[root] + "//" + filepath.ToSlash(relative)
	}
	return s.request.Name(s.asNamed(path))
}

// generate makes a kustomization file for a folder that has none. As under Flux, it lists
// the YAML files at any depth, and takes a folder that has a kustomization file as a whole.
func (s *build) generate() {
	if !isDir(s.root) {
		s.fail(diag.Conflict, s.request.Origin, "%s is not a folder", s.name(s.root)).Help = "name the folder that holds it"
		return
	}
	if kustomizationIn(s.root) != "" {
		return
	}
	resources := []string{}
	err := filepath.WalkDir(s.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == s.root {
			return err
		}
		hidden, isBase := entry.Name()[0] == '.', entry.IsDir() && kustomizationIn(path) != ""
		isYAML := !entry.IsDir() && slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(path))
		if !hidden && (isBase || isYAML) {
			resources = append(resources, "."+filepath.ToSlash(strings.TrimPrefix(path, s.root)))
		}
		if entry.IsDir() && (hidden || isBase) {
			return fs.SkipDir
		}
		return nil
	})
	switch {
	case err != nil:
		s.fail(diag.UnknownReference, s.request.Origin, "cannot read %s: %v", s.name(s.root), cause(err))
	case len(resources) == 0 && len(s.request.Kustomization) == 0:
		s.fail(diag.UnknownReference, s.request.Origin, "%s has no kustomization file, and no YAML file", s.name(s.root)).
			Help = "if it is meant to hold no object, give it a kustomization.yaml with resources: []"
	}
	s.add(filepath.Join(s.root, konfig.DefaultKustomizationFileName()), asJSON(map[string][]string{"resources": resources}), s.request.Origin)
}

// add makes a file that is not on disk. Its mistakes are reported at what it stands for.
func (s *build) add(path string, content []byte, standsFor diag.Range) {
	s.made[path], s.files[path] = content, &file{path: path, name: standsFor.File, standsFor: standsFor}
}

// kustomizationIn returns the path of a folder's kustomization file, or "".
func kustomizationIn(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// cause leaves the machine's own path out of an error.
func cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}
