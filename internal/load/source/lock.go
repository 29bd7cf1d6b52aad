package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"podc.dev/podc/internal/base/atomicfile"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/base/text"
)

// LockFile is the name of the file that pins a tree's sources.
const LockFile = "podc.lock"

// lockVersion 2 has added Schemas and Files, and artifacts and ranges among Modules.
// A lock with none of these is written as version 1, which older programs read too.
const lockVersion = 2

// Module names the files of modules and trees: a git repository at a branch, tag or commit, or an OCI artifact at
// a tag or digest. Ref and Version may also be a range of versions.
type Module struct {
	Git     string `json:"git,omitempty"`
	Ref     string `json:"ref,omitempty"`
	OCI     string `json:"oci,omitempty"`
	Version string `json:"version,omitempty"`
}

// Address returns Git or OCI.
func (m Module) Address() string { return m.Git + m.OCI }

// Wanted returns Ref or Version.
func (m Module) Wanted() string { return m.Ref + m.Version }

func (m Module) String() string { return m.Address() + " at " + m.Wanted() }

// Chart names a chart in a chart repository (Repo and Name) or an OCI registry.
type Chart struct {
	Repo string `json:"repo,omitempty"`
	Name string `json:"name,omitempty"`
	OCI  string `json:"oci,omitempty"`
	// Version is one version, or a range of them.
	Version string `json:"version"`
}

func (c Chart) String() string {
	if c.OCI != "" {
		return c.OCI + " " + c.Version
	}
	return c.Name + " " + c.Version + " from " + c.Repo
}

// ModulePin fixes a commit or an artifact's manifest, and the digest of its files.
type ModulePin struct {
	Module
	// Resolved is an artifact's version, or the git tag that a range has picked.
	Resolved string `json:"resolved,omitempty"`
	Commit   string `json:"commit,omitempty"`
	Manifest string `json:"manifest,omitempty"`
	Digest   string `json:"digest"`
}

// Short gives the start of the commit's hash, or of the manifest's digest.
func (p ModulePin) Short() string { return fmt.Sprintf("%.12s%.19s", p.Commit, p.Manifest) }

// ChartPin fixes a chart's version, and the digest of its archive.
type ChartPin struct {
	Chart
	Resolved string `json:"resolved"`
	// URL is where a chart repository keeps the archive.
	URL    string `json:"url,omitempty"`
	Digest string `json:"digest"`
}

// Lock is the contents of podc.lock.
type Lock struct {
	Version int         `json:"version"`
	Modules []ModulePin `json:"modules,omitempty"`
	Charts  []ChartPin  `json:"charts,omitempty"`
	Schemas []SchemaPin `json:"schemas,omitempty"`
	Files   []FilePin   `json:"files,omitempty"`
}

var (
	digestForm = lazy.Regexp(`^sha256:[0-9a-f]{64}$`)
	commitForm = lazy.Regexp(`^[0-9a-f]{40,64}$`)
)

// ReadLock reads a tree's lock. A tree without one has an empty lock.
func ReadLock(tree string) (Lock, error) {
	raw, err := readIn(tree, LockFile)
	if errors.Is(err, fs.ErrNotExist) {
		return Lock{Version: 1}, nil
	}
	if err != nil {
		return Lock{}, err
	}
	raw, err = text.Decode(raw)
	if err != nil {
		return Lock{}, fmt.Errorf("cannot read %s: %w", LockFile, err)
	}
	// The version is read first, since a newer format may have another shape.
	var head struct{ Version int }
	if err := json.Unmarshal(raw, &head); err != nil {
		return Lock{}, damaged(err)
	}
	if head.Version > lockVersion {
		return Lock{}, fmt.Errorf("%s has format version %d, and this podc reads up to %d: upgrade podc",
			LockFile, head.Version, lockVersion)
	}
	var lock Lock
	if err := json.Unmarshal(raw, &lock); err != nil {
		return Lock{}, damaged(err)
	}
	if err := lock.check(); err != nil {
		return Lock{}, damaged(err)
	}
	return lock, nil
}

func damaged(cause error) error {
	return fmt.Errorf("%s is damaged (%w): restore it from git, or delete it and run `podc mod get`", LockFile, cause)
}

// check matters for safety too: digests become file names in the cache.
func (l Lock) check() error {
	if l.Version < 1 {
		return errors.New("it has no version")
	}
	for _, pin := range l.Modules {
		switch valid := digestForm().MatchString(pin.Digest); {
		case pin.OCI != "" && (!valid || !digestForm().MatchString(pin.Manifest)):
			return fmt.Errorf("%s has no valid manifest and digest", pin.Module)
		case pin.OCI == "" && (!valid || !commitForm().MatchString(pin.Commit) || pin.Manifest != ""):
			return fmt.Errorf("%s has no valid commit and digest", pin.Module)
		}
	}
	for _, pin := range l.Charts {
		if !digestForm().MatchString(pin.Digest) {
			return fmt.Errorf("%s has no valid digest", pin.Chart)
		}
	}
	for _, pin := range l.Schemas {
		if !digestForm().MatchString(pin.Digest) {
			return fmt.Errorf("%s has no valid digest", pin)
		}
	}
	for _, pin := range l.Files {
		if !digestForm().MatchString(pin.Digest) {
			return fmt.Errorf("%s has no valid digest", pin)
		}
	}
	return nil
}

// Write saves the lock in a tree, in an order that keeps its diffs small.
func (l Lock) Write(tree string) error {
	l.Version = 1
	if len(l.Schemas)+len(l.Files) > 0 || slices.ContainsFunc(l.Modules, func(pin ModulePin) bool { return pin.Resolved+pin.OCI != "" }) {
		l.Version = lockVersion
	}
	l.Schemas = slices.SortedFunc(slices.Values(l.Schemas), func(a, b SchemaPin) int { return cmp.Compare(a.URL, b.URL) })
	l.Files = slices.SortedFunc(slices.Values(l.Files), func(a, b FilePin) int { return cmp.Compare(a.URL, b.URL) })
	l.Modules = slices.SortedFunc(slices.Values(l.Modules), func(a, b ModulePin) int { return cmp.Compare(a.String(), b.String()) })
	l.Charts = slices.SortedFunc(slices.Values(l.Charts), func(a, b ChartPin) int { return cmp.Compare(a.String(), b.String()) })
	var content strings.Builder
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(l); err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(tree, LockFile), []byte(content.String()), 0o644)
}

// With returns the lock with the pins of another, which replace its own.
func (l Lock) With(other Lock) Lock {
	for _, pin := range l.Modules {
		_, replaced := other.Module(pin.Module)
		if !replaced {
			other.Modules = append(slices.Clip(other.Modules), pin)
		}
	}
	for _, pin := range l.Charts {
		_, replaced := other.chart(pin.Chart)
		if !replaced {
			other.Charts = append(slices.Clip(other.Charts), pin)
		}
	}
	for _, pin := range l.Schemas {
		_, replaced := other.schema(pin.URL)
		if !replaced {
			other.Schemas = append(slices.Clip(other.Schemas), pin)
		}
	}
	for _, pin := range l.Files {
		_, replaced := other.file(pin.URL)
		if !replaced {
			other.Files = append(slices.Clip(other.Files), pin)
		}
	}
	return other
}

// Pins describes what each source is pinned to, by the source's name.
func (l Lock) Pins() map[string]string {
	pins := map[string]string{}
	for _, pin := range l.Modules {
		pins[pin.String()] = pin.Short()
		if pin.Resolved != "" && pin.Resolved != pin.Wanted() {
			pins[pin.String()] = pin.Resolved + " (" + pin.Short() + ")"
		}
	}
	for _, pin := range l.Charts {
		pins[pin.String()] = pin.Resolved + " (" + pin.Digest[:len("sha256:")+12] + ")"
	}
	for _, pin := range l.Schemas {
		pins[pin.String()] = pin.Digest[:len("sha256:")+12]
	}
	for _, pin := range l.Files {
		pins[pin.String()] = pin.Digest[:len("sha256:")+12]
	}
	return pins
}

// Module returns the pin of a git repository or an artifact.
func (l Lock) Module(m Module) (ModulePin, bool) {
	return find(l.Modules, func(pin ModulePin) bool { return pin.Module == m })
}

func (l Lock) chart(c Chart) (ChartPin, bool) {
	return find(l.Charts, func(pin ChartPin) bool { return pin.Chart == c })
}

func find[T any](items []T, match func(T) bool) (found T, ok bool) {
	i := slices.IndexFunc(items, match)
	if i >= 0 {
		return items[i], true
	}
	return found, false
}

// readIn reads a file without following a link out of dir.
func readIn(dir, name string) ([]byte, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.ReadFile(name)
}
