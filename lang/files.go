package lang

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/base/submodule"
	"podc.dev/podc/modules"
)

// ErrOutside is the error for a path that a tree may not read.
var ErrOutside = errors.New("it lies outside the repository")

// ErrTooLarge is the error for a file that is past its limit.
var ErrTooLarge = errors.New("it is too large")

// Files reads what a tree may read: its git repository or, without one, the
// tree and its includes, and its fetched sources. It is safe for concurrent use.
type Files struct {
	dir     string
	overlay map[string][]byte
	// roots have their links resolved. The first is the repository, or the tree's folder.
	roots []string
	// sources holds the roots of the fetched sources, as they were given.
	sources []string
	inGit   bool
	// confined marks a team's, whose only root is its folder. It shares texts and named with the platform's.
	confined bool
	texts    *sync.Map
	// named holds the paths that Named lists.
	named *sync.Map
}

func newFiles(options Options) (*Files, error) {
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, err
	}
	f := &Files{dir: dir, overlay: options.Overlay, texts: new(sync.Map), named: new(sync.Map)}
	root := layout.ResolveLinks(dir)
	top, inGit := layout.Repository(root)
	f.inGit = inGit
	f.allow(cmp.Or(top, root))
	options.Case.lend(f)
	return f, nil
}

func (f *Files) allow(dir string) { f.roots = append(f.roots, layout.ResolveLinks(dir)) }

// ancestry lists a clean path, and each folder above it.
func ancestry(path string) []string {
	all := []string{path}
	for ; filepath.Dir(path) != path; path = filepath.Dir(path) {
		all = append(all, filepath.Dir(path))
	}
	return all
}

// Confine returns ErrOutside unless the tree may read an absolute path, links
// resolved. A path in a fetched source may not lead out of that source.
func (f *Files) Confine(path string) error {
	roots := f.roots
	if source := f.SourceRoot(path); source != "" {
		roots = []string{layout.ResolveLinks(source)}
	}
	path = layout.ResolveLinks(path)
	if !slices.ContainsFunc(ancestry(filepath.Clean(path)), func(dir string) bool { return slices.Contains(roots, dir) }) {
		if f.confined {
			return ErrConfined
		}
		return ErrOutside
	}
	return nil
}

// SourceRoot returns the root of the fetched or vendored source that holds an
// absolute path, or "". It goes by the path's names, and resolves no link.
func (f *Files) SourceRoot(path string) string {
	for _, root := range f.sources {
		if layout.Within(root, path) {
			return root
		}
	}
	return ""
}

// Name returns the name that diagnostics give to an absolute path.
func (f *Files) Name(path string) string {
	if strings.HasPrefix(path, diag.BuiltinPrefix) {
		return path
	}
	if name, err := filepath.Rel(f.dir, path); err == nil {
		path = name
	}
	return filepath.ToSlash(path)
}

// Abs is the reverse of Name.
func (f *Files) Abs(name string) string {
	if path := filepath.FromSlash(name); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.dir, name)
}

// Read returns the bytes of a file of at most limit bytes, from the overlay if
// it is there. They must not be changed.
func (f *Files) Read(path string, limit int64) ([]byte, error) {
	text, err := f.read(path, limit)
	if err == nil {
		f.texts.Store(f.Name(path), text)
	}
	return text, err
}

func (f *Files) read(path string, limit int64) ([]byte, error) {
	if name, ok := strings.CutPrefix(path, diag.BuiltinPrefix); ok {
		return fs.ReadFile(modules.FS(), name)
	}
	if err := f.Confine(path); err != nil {
		return nil, err
	}
	tooLarge := fmt.Errorf("%w: the limit is %d MiB", ErrTooLarge, limit>>20)
	if text, ok := f.overlay[path]; ok {
		if int64(len(text)) > limit {
			return nil, tooLarge
		}
		return text, nil
	}
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, cmp.Or(submodule.Check(path), err)
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > limit:
		return nil, tooLarge
	}
	return os.ReadFile(path)
}

// Text returns a built-in file, or one that was read, by the name that a
// diag.Range gives it. It is UTF-8 with no byte order mark, and its lines end
// in LF. Of a file that is not text, it is the part before the first bad byte.
func (f *Files) Text(name string) ([]byte, bool) {
	if strings.HasPrefix(name, diag.BuiltinPrefix) {
		content, err := f.read(name, 0)
		source, _ := decode(name, content)
		return source, err == nil
	}
	content, ok := f.texts.Load(name)
	if !ok {
		return nil, false
	}
	source, _ := decode(name, content.([]byte))
	return source, true
}

// Beside returns a test of whether a relative path may lead to something from the folder of any file that has been read.
// It spares finding out where a text is written, when that is sure to name no file.
func (f *Files) Beside() func(relative string) bool {
	names, listed, sure := map[string]bool{"..": true}, map[string]bool{}, true
	for name := range f.texts.Range {
		dir := filepath.Dir(f.Abs(name.(string)))
		if listed[dir] || strings.HasPrefix(name.(string), diag.BuiltinPrefix) {
			continue
		}
		entries, err := os.ReadDir(dir)
		listed[dir], sure = true, sure && (err == nil || errors.Is(err, fs.ErrNotExist))
		for _, e := range entries {
			names[strings.ToLower(e.Name())] = true
		}
	}
	return func(relative string) bool {
		first, _, _ := strings.Cut(filepath.Clean(filepath.FromSlash(relative)), string(filepath.Separator))
		// A file system may take one name for another: in another case, or with its accents composed.
		return !sure || names[strings.ToLower(first)] || len(first) != utf8.RuneCountInString(first)
	}
}

// list is layout.List for what the tree may read, with the overlay and the built-in folders.
func (f *Files) list(dir string) ([]layout.Entry, error) {
	if name, builtin := strings.CutPrefix(dir, diag.BuiltinPrefix); builtin {
		return listBuiltin(name), nil
	}
	if err := f.Confine(dir); err != nil {
		return nil, err
	}
	entries, err := layout.List(dir)
	if err != nil {
		return nil, err
	}
	for path := range f.overlay {
		rest, inside := strings.CutPrefix(path, dir+string(filepath.Separator))
		first, _, deeper := strings.Cut(rest, string(filepath.Separator))
		if inside && !layout.Hidden(first) {
			entries = append(entries, layout.Entry{Name: first, Path: filepath.Join(dir, first), Folder: deeper})
		}
	}
	slices.SortStableFunc(entries, func(a, b layout.Entry) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(entries, func(a, b layout.Entry) bool { return a.Name == b.Name }), nil
}

func listBuiltin(dir string) (entries []layout.Entry) {
	// The only error of an embedded folder is that it does not exist.
	found, _ := fs.ReadDir(modules.FS(), dir)
	for _, item := range found {
		path := diag.BuiltinPrefix + strings.TrimPrefix(dir+"/"+item.Name(), "./")
		entries = append(entries, layout.Entry{Name: item.Name(), Path: path, Folder: item.IsDir()})
	}
	return entries
}

func (f *Files) exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil || f.overlay[path] != nil
}
