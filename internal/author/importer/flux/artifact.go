package flux

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/data"
)

// An artifact is the files that a Flux source gives to a build.
type artifact struct {
	repository *os.Root
	// origins holds each file's path in the repository, and edits the text that stands in for some.
	origins map[string]string
	edits   map[string][]byte
	// place is the artifact's folder in the new tree.
	place string

	// sorted holds the names of origins, once they have been asked for. Whoever changes those clears it.
	sorted []string
	// parts holds what without has given, by its rules.
	parts map[string]*artifact
}

// checkout lists a repository without the files that Flux ignores.
func checkout(repository *os.Root) (*artifact, error) {
	patterns, err := sourceignore.LoadIgnorePatterns(repository.Name(), nil)
	if err != nil {
		return nil, err
	}
	// Pictures and archives stay: no scan reads them, and a build that names one needs it.
	always := strings.ReplaceAll(sourceignore.ExcludeVCS+","+sourceignore.ExcludeCI+","+sourceignore.ExcludeExtra, ",", "\n")
	all := &artifact{repository: repository, origins: map[string]string{}, place: "."}
	err = fs.WalkDir(repository.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			all.origins[name] = name
		case entry.Name() == ".git":
			return fs.SkipDir
		}
		return nil
	})
	return all.ignoring(always, patterns...), err
}

func inMemory(files map[string][]byte) *artifact {
	a := &artifact{origins: map[string]string{}, edits: files}
	for name := range files {
		a.origins[name] = name
	}
	return a
}

func (a *artifact) ignoring(rules string, more ...gitignore.Pattern) *artifact {
	matcher := sourceignore.NewMatcher(append(sourceignore.ReadPatterns(strings.NewReader(rules), nil), more...))
	return a.only(func(name string) bool { return !matcher.Match(strings.Split(name, "/"), false) })
}

// only returns a copy with some of the files.
func (a *artifact) only(keep func(name string) bool) *artifact {
	part := &artifact{repository: a.repository, origins: maps.Clone(a.origins), edits: map[string][]byte{}, place: a.place}
	maps.Copy(part.edits, a.edits)
	maps.DeleteFunc(part.origins, func(name, _ string) bool { return !keep(name) })
	return part
}

// without is ignoring for the many Kustomizations of one source, which share the answer.
func (a *artifact) without(rules string) *artifact {
	if a.parts == nil {
		a.parts = map[string]*artifact{}
	}
	if a.parts[rules] == nil {
		a.parts[rules] = a.ignoring(rules)
	}
	return a.parts[rules]
}

// with is only for a few files among many.
func (a *artifact) with(names map[string]bool) *artifact {
	part := &artifact{repository: a.repository, origins: map[string]string{}, edits: map[string][]byte{}, place: a.place}
	maps.Copy(part.edits, a.edits)
	for name := range names {
		if origin, ok := a.origins[name]; ok {
			part.origins[name] = origin
		}
	}
	return part
}

// add lists a file that the artifact lacks.
func (a *artifact) add(name string) {
	a.origins[name] = name
	if a.sorted != nil {
		i, _ := slices.BinarySearch(a.sorted, name)
		a.sorted = slices.Insert(a.sorted, i, name)
	}
}

func (a *artifact) has(name string) bool { return a.origins[name] != "" }

func (a *artifact) read(name string) ([]byte, error) {
	if !a.has(name) {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	if content, edited := a.edits[name]; edited {
		return content, nil
	}
	return a.repository.ReadFile(a.origins[name])
}

func (a *artifact) inTree(name string) importer.Path { return importer.Path(path.Join(a.place, name)) }

// readInto reads some files, by their paths in the tree.
func (a *artifact) readInto(files importer.Files, names ...string) error {
	for _, name := range names {
		content, err := a.read(name)
		if err != nil {
			return err
		}
		files[string(a.inTree(name))] = content
	}
	return nil
}

// below returns the files of a folder, at any depth.
func (a *artifact) below(folder string) []string {
	return slices.Clone(a.namesBelow(folder))
}

func (a *artifact) isFolder(name string) bool { return name == "." || len(a.namesBelow(name)) > 0 }

func (a *artifact) namesBelow(folder string) []string {
	if a.sorted == nil {
		a.sorted = slices.Sorted(maps.Keys(a.origins))
	}
	if folder == "." {
		return a.sorted
	}
	// The character after a slash is 0.
	first, _ := slices.BinarySearch(a.sorted, folder+"/")
	end, _ := slices.BinarySearch(a.sorted, folder+"0")
	return a.sorted[first:end]
}

// inside turns a path of a Flux object into one of an artifact, which it cannot leave.
func inside(name string) string { return path.Join(".", path.Clean("/"+name)) }

// generate makes one artifact of an ArtifactGenerator, from its sources by alias.
func generate(name string, copies []any, sources map[string]*artifact) (*artifact, error) {
	made := &artifact{origins: map[string]string{}}
	for _, step := range copies {
		alias, pattern, _ := strings.Cut(strings.TrimPrefix(data.String(step, "from"), "@"), "/")
		source := sources[alias]
		if source == nil {
			return nil, fmt.Errorf("@%s is not this repository", alias)
		}
		if strategy := data.String(step, "strategy"); strategy != "" && strategy != "Overwrite" {
			return nil, fmt.Errorf("it copies with the strategy %s", strategy)
		}
		var excluded []string
		for _, rule := range data.List(step, "exclude") {
			excluded = append(excluded, fmt.Sprint(rule))
		}
		source = source.ignoring(strings.Join(excluded, "\n"))
		made.repository = source.repository
		for from, to := range source.copied(pattern, strings.TrimPrefix(data.String(step, "to"), "@artifact")) {
			made.origins[to] = source.origins[from]
		}
	}
	// An artifact that is a part of one folder keeps that folder's place.
	places := map[string]bool{}
	for file, origin := range made.origins {
		folder, isPart := strings.CutSuffix("/"+origin, "/"+file)
		made.place = inside(folder)
		places[made.place], places[""] = true, places[""] || !isPart
	}
	if len(places) != 2 || places[""] {
		made.place = inside("artifacts/" + name)
	}
	return made, nil
}

// copied returns where each file that a pattern matches goes. As with cp, a folder goes into the destination, and what a
// glob matches goes there without the folders before the glob.
func (a *artifact) copied(pattern, destination string) map[string]string {
	source, moves := inside(pattern), map[string]string{}
	glob := strings.IndexAny(source, "*?[")
	switch {
	case a.has(source) && strings.HasSuffix(destination, "/"):
		moves[source] = inside(destination + path.Base(source))
	case a.has(source):
		moves[source] = inside(destination)
	case glob < 0:
		for _, name := range a.below(source) {
			moves[name] = inside(destination + "/" + strings.TrimPrefix(name, path.Dir(source)+"/"))
		}
	default:
		folder := path.Dir(source[:glob] + "x")
		matcher := gitignore.ParsePattern("/"+source, nil)
		for _, name := range a.below(folder) {
			if matcher.Match(strings.Split(name, "/"), false) == gitignore.Exclude {
				moves[name] = inside(destination + "/" + strings.TrimPrefix(name, folder+"/"))
			}
		}
	}
	return moves
}
