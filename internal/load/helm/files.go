package helm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/ignore"

	"podc.dev/podc/compile"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/base/submodule"
	"podc.dev/podc/internal/base/text"
	"podc.dev/podc/internal/kube/manifest"
	"podc.dev/podc/internal/load/sealed"
)

// The most that one chart may hold, unpacked.
const (
	maxBytes = 100 << 20
	maxFiles = 20_000
	maxDepth = 30
)

var errTooLarge = Mistake{
	Code:  diag.Limit,
	Cause: fmt.Sprintf("holds more than %d MiB or %d files", maxBytes>>20, maxFiles),
	Help:  "list what the chart does not need in its .helmignore",
}

type files []*archive.BufferedFile

func budget() *archive.BudgetedReader { return archive.NewBudgetedReader(maxBytes, maxFiles) }

// reader reads charts from folders and archives, and fetches the others.
type reader struct {
	resolve func(string) (string, error)
	fetch   Fetch
	memory  *Memory
	cache   *sealed.Store
}

// read returns a chart, with its dependencies.
func (r reader) read(ctx context.Context, chart compile.Chart, depth int) (*sharedChart, error) {
	if chart.Path == "" {
		packed, err := r.fetch(ctx, chart)
		if err != nil {
			return nil, err
		}
		return r.unpack(packed)
	}
	place, err := r.resolve(chart.Path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(place)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		packed, err := budget().ReadFileWithBudget(place, info.Size())
		if err != nil {
			return nil, asLimit(err)
		}
		if text.IsLFSPointer(packed) {
			return nil, unusable(filepath.Base(place), text.ErrLFSPointer)
		}
		return r.unpack(packed)
	}
	own, err := r.readFolderOnce(place)
	if err != nil {
		return nil, err
	}
	return r.addDependencies(ctx, own, place, depth)
}

func (r reader) unpack(packed []byte) (*sharedChart, error) {
	return r.share(sumOfArchive(packed), func() (files, error) {
		unpacked, err := archive.LoadArchiveFilesWithBudget(bytes.NewReader(packed), budget())
		if err != nil {
			return nil, asLimit(fmt.Errorf("its archive is damaged: %w", err))
		}
		return unpacked, files(unpacked).decode()
	})
}

// ownFile matches the files that Helm itself reads, as against those that a template may read as bytes.
var ownFile = lazy.Regexp(`^(charts/[^/_.][^/]*/)*` +
	`((Chart|requirements)\.(yaml|lock)|values\.yaml|values\.schema\.json|templates/.*|crds/.*\.(?i:ya?ml|json)|charts/[^/_.][^/]*\.tgz)$`)

// decode turns the chart's own files into UTF-8, and refuses those that only stand in for their contents.
func (f files) decode() error {
	for _, file := range f {
		if !ownFile().MatchString(file.Name) {
			continue
		}
		decoded, err := text.Decode(file.Data)
		if errors.Is(err, text.ErrLFSPointer) {
			return unusable(file.Name, err)
		}
		// Helm takes any bytes in a template's comments, and what it prints is checked later.
		if err == nil {
			file.Data = decoded
		}
		if isValues(file.Name) {
			if err != nil {
				_, err := parseValues(file.Data)
				return unusable(file.Name, err)
			}
			file.Data, _ = manifest.Text(file.Data)
		}
	}
	return nil
}

func isValues(name string) bool {
	if path.Base(name) != "values.yaml" {
		return false
	}
	match := ownFile().FindStringSubmatch(name)
	return match != nil && match[2] == "values.yaml"
}

// asLimit tells Helm's size errors, which have no type, from its others.
func asLimit(err error) error {
	if strings.Contains(err.Error(), "exceeds maximum decompressed size") || strings.Contains(err.Error(), "tar entries") {
		return errTooLarge
	}
	return err
}

// readFolderOnce shares a folder among releases, unless it has a link, which some of them may not follow.
func (r reader) readFolderOnce(dir string) (*sharedChart, error) {
	linkless := r
	linkless.resolve = func(path string) (string, error) {
		if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
			return "", errors.ErrUnsupported
		}
		return path, nil
	}
	if own, err := r.memory.folders.get(dir, func() (*sharedChart, error) { return linkless.readFolder(dir) }); err == nil {
		return own, nil
	}
	return r.readFolder(dir)
}

// readFolder reads a chart as Helm would, except that a link may not lead
// where the tree may not read.
func (r reader) readFolder(dir string) (*sharedChart, error) {
	if _, err := os.Lstat(filepath.Join(dir, "Chart.yaml")); err != nil {
		return nil, Mistake{
			Code:  diag.MissingField,
			Cause: "has no Chart.yaml",
			Help:  "give the folder that holds Chart.yaml, or a packaged .tgz",
		}
	}
	rules, err := r.ignoreRules(dir)
	if err != nil {
		return nil, err
	}
	w := walk{resolve: r.resolve, rules: rules}
	if err := w.folder([]string{dir}, ""); err != nil {
		return nil, err
	}
	return r.share(sumOf("folder", w.files), func() (files, error) { return w.files, w.files.decode() })
}

func (r reader) ignoreRules(dir string) (*ignore.Rules, error) {
	rules := ignore.Empty()
	name := filepath.Join(dir, ignore.HelmIgnore)
	_, err := os.Lstat(name)
	if !errors.Is(err, fs.ErrNotExist) {
		name, err = r.resolve(name)
		if err != nil {
			return nil, err
		}
		rules, err = parseIgnore(name)
		if err != nil {
			return nil, unusable(ignore.HelmIgnore, err)
		}
	}
	rules.AddDefaults()
	return rules, nil
}

func parseIgnore(name string) (*ignore.Rules, error) {
	content, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	// Helm takes any bytes in a comment.
	decoded, err := text.Decode(content)
	if err == nil {
		content = decoded
	}
	return ignore.Parse(bytes.NewReader(text.UnixLines(content)))
}

type walk struct {
	resolve func(string) (string, error)
	rules   *ignore.Rules
	files   files
	entries int
	size    int64
}

// folder reads the last of a trail of folders, whose name in the chart is prefix.
func (w *walk) folder(trail []string, prefix string) error {
	dir := trail[len(trail)-1]
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if len(entries) <= 1 {
		if err := submodule.Check(dir); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		w.entries++
		if w.entries > maxFiles {
			return errTooLarge
		}
		if err := w.entry(trail, path.Join(prefix, entry.Name()), filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) entry(trail []string, name, place string) error {
	info, err := os.Lstat(place)
	if err != nil || w.rules.Ignore(name, info) {
		return err
	}
	if info.Mode().Type() == fs.ModeSymlink {
		place, err = w.resolve(place)
		if err != nil {
			return fmt.Errorf("the link %s: %w", name, err)
		}
		info, err = os.Stat(place)
		if err != nil || w.rules.Ignore(name, info) {
			return err
		}
	}
	switch {
	case info.IsDir() && slices.Contains(trail, place):
		return fmt.Errorf("the link %s leads back to a folder that holds it", name)
	case info.IsDir():
		return w.folder(append(trail, place), name)
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", name)
	}
	if w.size += info.Size(); w.size > maxBytes {
		return errTooLarge
	}
	contents, err := os.ReadFile(place)
	if err != nil {
		return err
	}
	w.files = append(w.files, &archive.BufferedFile{Name: name, Data: bytes.TrimPrefix(contents, []byte("\uFEFF"))})
	return nil
}
