package lang

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/base/text"
)

// The limits on one file that a CUE or HCL file reads, and on all of them.
const maxNamedFile, maxNamedFiles = 4 << 20, 64 << 20

var (
	errOutsideSource = errors.New("it lies outside the fetched source that names it")
	errOutsideModule = errors.New("the path is computed, and leads out of its module's folder")
	errGitFolder     = errors.New("it is one of git's own files, which may hold credentials")
)

// ConfineFrom is Confine for a path that the file `from` names. Both are absolute.
func (f *Files) ConfineFrom(from, path string) error {
	resolved := layout.ResolveLinks(path)
	if source := f.SourceRoot(from); source != "" && !layout.Within(layout.ResolveLinks(source), resolved) {
		return errOutsideSource
	}
	way, _ := filepath.Rel(layout.ResolveLinks(filepath.Dir(from)), resolved)
	if slices.Contains(strings.Split(strings.ToLower(filepath.ToSlash(way)), "/"), ".git") {
		return errGitFolder
	}
	return f.Confine(path)
}

func (f *Files) readNamed(from, path string) ([]byte, error) {
	if err := f.ConfineFrom(from, path); err != nil {
		return nil, err
	}
	f.named.Store(path, true)
	content, err := f.Read(path, maxNamedFile)
	if text.IsLFSPointer(content) {
		return nil, text.ErrLFSPointer
	}
	return content, err
}

// ReadText returns the text of a file that the file `from` names. It has no byte order mark, and its lines end in LF.
func (f *Files) ReadText(from, path string) (string, error) {
	content, err := f.readNamed(from, path)
	if err != nil {
		return "", err
	}
	return asText(content)
}

func asText(content []byte) (string, error) {
	decoded, err := text.Decode(content)
	return string(text.UnixLines(decoded)), err
}

// glob lists the files beside `from` that match a pattern. As in a shell, a name that starts with a dot needs one in the pattern.
func (f *Files) glob(from, pattern string) (matches []string) {
	dir, steps := filepath.Dir(from), strings.Split(pattern, "/")
	// A new file may appear in any folder on the way.
	for i := range steps {
		folders, _ := fs.Glob(os.DirFS(dir), path.Join(".", path.Join(steps[:i]...)))
		for _, folder := range folders {
			if folder = filepath.Join(dir, folder); f.ConfineFrom(from, folder) == nil {
				f.named.Store(filepath.Join(folder, AnyFile), true)
			}
		}
	}
	found, _ := fs.Glob(os.DirFS(dir), pattern)
	return slices.DeleteFunc(found, func(match string) bool {
		for i, name := range strings.Split(match, "/") {
			if strings.HasPrefix(name, ".") && !strings.HasPrefix(steps[i], ".") {
				return true
			}
		}
		info, err := os.Stat(filepath.Join(dir, match))
		return err == nil && info.IsDir()
	})
}

// inputs is what one CUE or HCL file has read of other files. Each is read once, so all its evaluations agree.
type inputs struct {
	from string
	// files is nil once the file can ask for nothing new.
	files *Files
	// folder, when set, is all that a new path may lead to.
	folder string

	lock sync.Mutex
	// read is by the path as it is written, and globs by the pattern.
	read  map[string]input
	globs map[string][]string
	size  int
}

type input struct {
	name    string
	content []byte
	err     error
}

func (in *inputs) get(written string) input {
	in.lock.Lock()
	defer in.lock.Unlock()
	got, known := in.read[written]
	if known {
		return got
	}
	path := relativeTo(in.from, written)
	got.name = in.files.Name(path)
	switch {
	case in.folder != "" && !layout.Within(layout.ResolveLinks(in.folder), layout.ResolveLinks(path)):
		got.err = errOutsideModule
	case in.size > maxNamedFiles:
		got.err = fmt.Errorf("%w: one file reads at most %d MiB in all", ErrTooLarge, maxNamedFiles>>20)
	default:
		got.content, got.err = in.files.readNamed(in.from, path)
	}
	if in.read == nil {
		in.read = map[string]input{}
	}
	in.read[written], in.size = got, in.size+len(got.content)
	return got
}

// text is an hcl.Reader.
func (in *inputs) text(written string, at diag.Range) (name, content string, problems diag.List) {
	got := in.get(written)
	err := got.err
	if err == nil {
		content, err = asText(got.content)
	}
	if err != nil {
		return "", "", diag.List{unreadable(at, "the file "+written, err)}
	}
	return got.name, content, nil
}

func (in *inputs) glob(pattern string) []string {
	if in.globs == nil {
		in.globs = map[string][]string{}
	}
	in.globs[pattern] = in.files.glob(in.from, pattern)
	return in.globs[pattern]
}

// none reports whether the file neither has read another, nor may yet.
func (in *inputs) none() bool { return in.files == nil && in.read == nil && in.globs == nil }

// servesFor reports whether a file that an earlier run parsed would read the same now. One that computes its paths serves one run.
func (in *inputs) servesFor(files *Files) bool {
	if in.files != nil {
		return in.files == files
	}
	for written, was := range in.read {
		content, err := files.readNamed(in.from, relativeTo(in.from, written))
		if !slices.Equal(content, was.content) || fmt.Sprint(err) != fmt.Sprint(was.err) {
			return false
		}
	}
	for pattern, was := range in.globs {
		if !slices.Equal(files.glob(in.from, pattern), was) {
			return false
		}
	}
	return true
}

// names lists the files that were read, by the names that Files.Text takes.
func (in *inputs) names() (names []string) {
	if in == nil {
		return nil
	}
	in.lock.Lock()
	defer in.lock.Unlock()
	for _, got := range in.read {
		if got.err == nil {
			names = append(names, got.name)
		}
	}
	slices.Sort(names)
	return names
}
