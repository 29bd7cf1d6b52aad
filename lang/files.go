package lang

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"podc.dev/podc/diag"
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
	// roots have their links resolved.
	roots []string
	inGit bool
	texts sync.Map
}

func newFiles(options Options) (*Files, error) {
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, err
	}
	f := &Files{dir: dir, overlay: options.Overlay}
	root := resolveLinks(dir)
	for up := root; !f.inGit; up = filepath.Dir(up) {
		if _, err := os.Lstat(filepath.Join(up, ".git")); err == nil {
			root, f.inGit = up, true
		}
		if up == filepath.Dir(up) {
			break
		}
	}
	f.allow(root)
	return f, nil
}

func (f *Files) allow(dir string) { f.roots = append(f.roots, resolveLinks(dir)) }

// resolveLinks resolves the part of a path that exists.
func resolveLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolveLinks(parent), filepath.Base(path))
	}
	return path
}

func within(dir, path string) bool {
	rest, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rest)
}

// Confine returns ErrOutside unless the tree may read an absolute path, links resolved.
func (f *Files) Confine(path string) error {
	path = resolveLinks(path)
	if !slices.ContainsFunc(f.roots, func(root string) bool { return within(root, path) }) {
		return ErrOutside
	}
	return nil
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
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > limit:
		return nil, tooLarge
	}
	return os.ReadFile(path)
}

// Text returns a built-in file, or one that was read, by the name that a
// diag.Range gives it. It has no byte order mark, and its lines end in LF.
func (f *Files) Text(name string) ([]byte, bool) {
	if strings.HasPrefix(name, diag.BuiltinPrefix) {
		text, err := f.read(name, 0)
		return clean(text), err == nil
	}
	text, ok := f.texts.Load(name)
	if !ok {
		return nil, false
	}
	return clean(text.([]byte)), true
}

func clean(text []byte) []byte {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}

// entry is a file or folder. A link has the kind of its target.
type entry struct {
	name, path string
	folder     bool
}

// list returns what a folder holds, on disk and in the overlay, in order, but
// for names that start with . or _. A folder that does not exist is empty.
func (f *Files) list(dir string) ([]entry, error) {
	var found []fs.DirEntry
	var err error
	name, builtin := strings.CutPrefix(dir, diag.BuiltinPrefix)
	if builtin {
		found, err = fs.ReadDir(modules.FS(), name)
	} else {
		found, err = os.ReadDir(dir)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var entries []entry
	for _, item := range found {
		e := entry{item.Name(), filepath.Join(dir, item.Name()), item.IsDir()}
		if builtin {
			e.path = diag.BuiltinPrefix + strings.TrimPrefix(name+"/"+e.name, "./")
		} else if item.Type()&fs.ModeSymlink != 0 {
			target, err := os.Stat(e.path)
			e.folder = err == nil && target.IsDir()
		}
		entries = append(entries, e)
	}
	for path := range f.overlay {
		if rest, ok := strings.CutPrefix(path, dir+string(filepath.Separator)); ok {
			first, _, deeper := strings.Cut(rest, string(filepath.Separator))
			entries = append(entries, entry{first, filepath.Join(dir, first), deeper})
		}
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool { return e.name[0] == '.' || e.name[0] == '_' })
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return slices.CompactFunc(entries, func(a, b entry) bool { return a.name == b.name }), nil
}

func (f *Files) exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil || f.overlay[path] != nil
}
