package lang

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang/internal/cue"
)

// importer reads the packages that some files import from their own CUE module.
type importer struct {
	tree     *Tree
	packages map[string][]*cue.File
	// files holds every imported file.
	files    []*file
	problems diag.List
}

func (t *Tree) imports(files []*file) *importer {
	im := &importer{tree: t, packages: map[string][]*cue.File{}}
	im.follow(files, nil)
	return im
}

func (im *importer) env() cue.Env {
	return cue.Env{Packages: im.packages, Plain: im.tree.options.Plain, Epoch: im.tree.memory.epoch}
}

func (im *importer) follow(files []*file, chain []string) {
	for _, f := range files {
		if f.cue == nil {
			continue
		}
		// A file that has imports is never in pieces.
		imports := f.cue[0].Imports()
		for _, name := range ir.Keys(imports) {
			if slices.Contains(chain, name) {
				im.problems = append(im.problems, diag.Errorf(diag.Cycle, imports[name], "the package %s imports itself", name).
					WithHelp("move what these packages share to another one"))
			} else if im.packages[name] == nil {
				im.follow(im.read(f, name, imports[name]), append(slices.Clip(chain), name))
			}
		}
	}
}

func (im *importer) read(from *file, name string, at diag.Range) (found []*file) {
	root, module := im.tree.cueModule(filepath.Dir(from.path))
	d := diag.Errorf(diag.UnknownReference, at, "there is no package %s", name)
	if root == "" {
		im.problems = append(im.problems,
			d.WithHelp("a file imports only the standard library and its own CUE module, which cue.mod/module.cue names"))
		return nil
	}
	location, qualifier, qualified := strings.Cut(name, ":")
	location, _, _ = strings.Cut(location, "@")
	if !qualified {
		qualifier = path.Base(location)
	}
	var dirs []string
	if rest, own := strings.CutPrefix(location+"/", module+"/"); own {
		dirs = append(dirs, filepath.Join(root, rest))
	}
	for _, vendored := range []string{"gen", "pkg", "usr"} {
		dirs = append(dirs, filepath.Join(root, "cue.mod", vendored, location))
	}
	before := len(im.problems)
	for _, dir := range dirs {
		entries, err := im.tree.Files.list(dir)
		if err != nil {
			im.problems = append(im.problems, unreadable(at, "the package "+name, err))
		}
		for _, e := range entries {
			if e.Folder || !layout.IsCUE(e.Name) {
				continue
			}
			f := im.tree.parse(e.Path, cue.Imported)
			im.problems = append(im.problems, f.problems...)
			if f.cue != nil && f.cue[0].Package() == qualifier {
				found, im.packages[name] = append(found, f), append(im.packages[name], f.cue...)
			}
		}
	}
	if found == nil && len(im.problems) == before {
		const help = "the CUE module is %s, and a package is a folder of it whose files start with `package %s`; podc fetches none"
		im.problems = append(im.problems, d.WithHelp(help, module, qualifier))
	}
	im.files = append(im.files, found...)
	return found
}

// cueModule finds the folder and the path of the CUE module that holds a folder.
func (t *Tree) cueModule(dir string) (root, module string) {
	source := t.Files.SourceRoot(dir)
	for ; t.Files.Confine(dir) == nil && t.Files.SourceRoot(dir) == source && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if manifest := filepath.Join(dir, "cue.mod", "module.cue"); t.Files.exists(manifest) {
			if f := t.parse(manifest, cue.Imported); f.cue != nil {
				module, _, _ = strings.Cut(f.cue[0].Literal("module"), "@")
			}
			return dir, module
		}
	}
	return "", ""
}
