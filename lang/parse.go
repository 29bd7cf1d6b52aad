package lang

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/internal/base/submodule"
	"podc.dev/podc/internal/base/text"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang/internal/cue"
	"podc.dev/podc/lang/internal/hcl"
)

// file is a parsed file. It has one of its two languages, or else problems.
type file struct {
	path string
	// It is one file of its language, or one for each of its pieces.
	cue      []*cue.File
	hcl      []*hcl.File
	problems diag.List
	// inputs is what it reads of other files, if anything.
	inputs *inputs
	// pieces are for the file's next version, whether or not this one is made of them.
	pieces []*piece
	// whole is set for CUE that is in pieces. It parses the file as one.
	whole func() *cue.File
}

// identity is the same for two files of a module or a contract, which are never in pieces, if they are one parse or both fail.
func (f *file) identity() any {
	switch {
	case f.cue != nil:
		return f.cue[0]
	case f.hcl != nil:
		return f.hcl[0]
	}
	return nil
}

// sets reports whether the file spells out a top-level field.
func (f *file) sets(name string) bool {
	return slices.ContainsFunc(f.cue, func(f *cue.File) bool { return f.Sets(name) }) ||
		slices.ContainsFunc(f.hcl, func(f *hcl.File) bool { return f.Sets(name) })
}

func (t *Tree) parseAll(paths []string, role cue.Role) ([]*file, error) {
	files, indexes := make([]*file, len(paths)), make([]int, len(paths))
	for i := range indexes {
		indexes[i] = i
	}
	return files, parallel.Compute(indexes, func(i int) error {
		files[i] = t.parse(paths[i], role)
		return nil
	})
}

func (t *Tree) parse(path string, role cue.Role) *file {
	name := t.Files.Name(path)
	content, err := t.Files.Read(path, ir.MaxFileSize)
	if err != nil {
		return &file{path: path, problems: diag.List{unreadable(startOf(name), "this file", err)}}
	}
	var from []any
	if t.memory != nil {
		from = []any{string(content)}
	}
	key, fresh := fmt.Sprint("file ", role, name), false
	var earlier []*piece
	if last, ok := recall[*file](t.memory, key); ok {
		earlier = last.pieces
	}
	create := func() *file {
		fresh = true
		return t.parseAnew(path, content, role, earlier)
	}
	f := remember(t.memory, key, from, create)
	if f.path != path && f.inputs.none() {
		// The tree has moved to another folder. Positions are relative to that.
		return &file{path: path, cue: f.cue, hcl: f.hcl, whole: f.whole, problems: f.problems, inputs: &inputs{from: path}}
	}
	if !fresh && (f.path != path || !f.inputs.servesFor(t.Files)) {
		t.memory.forget(key)
		f = remember(t.memory, key, from, create)
	}
	return f
}

func (t *Tree) parseAnew(path string, content []byte, role cue.Role, earlier []*piece) *file {
	name := t.Files.Name(path)
	source, problems := decode(name, content)
	f := &file{path: path, problems: problems, inputs: &inputs{from: path, files: t.Files}}
	switch {
	case problems != nil:
	case role == cue.InCluster && !t.options.Plain && !t.options.whole && f.parseInPieces(name, source, earlier):
	case layout.IsHCL(path):
		var whole *hcl.File
		if whole, f.problems = hcl.Parse(name, source, f.inputs.text); whole != nil {
			f.hcl = []*hcl.File{whole}
		}
	default:
		var whole *cue.File
		if whole, f.problems = cue.Parse(name, source, role); whole != nil {
			f.problems = whole.Embed(f.inputs.embedded)
		}
		if f.problems == nil {
			f.cue = []*cue.File{whole}
		}
	}
	if t.memory == nil {
		f.pieces = nil
	}
	if !slices.ContainsFunc(f.hcl, (*hcl.File).ComputesPaths) {
		f.inputs.files = nil
	} else if role != cue.InCluster {
		// The path may come from an instance, which must not get to read all that the module may.
		f.inputs.folder = filepath.Dir(path)
	}
	return f
}

// decode returns a file's text with LF for every line end. To both parsers a CR
// alone ends no comment, so the first one would swallow the rest of the file.
func decode(name string, content []byte) ([]byte, diag.List) {
	source, err := text.Decode(content)
	source = text.UnixLines(source)
	if err == nil {
		return source, nil
	}
	at := diag.Range{File: name, Start: ir.NewLines(source).Position(len(source))}
	if errors.Is(err, text.ErrNotText) {
		return source, diag.List{diag.Errorf(diag.Syntax, at, "this file is not UTF-8").WithHelp("save it with the encoding UTF-8")}
	}
	return source, diag.List{unreadable(at, "this file", err)}
}

func startOf(name string) diag.Range {
	return diag.Range{File: name, Start: diag.Position{Line: 1, Column: 1}}
}

func unreadable(at diag.Range, what string, err error) diag.Diagnostic {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	d := diag.Errorf(diag.Dangling, at, "%s cannot be read: %v", what, err)
	switch {
	case errors.Is(err, ErrTooLarge):
		d.Code, d.Help = diag.Limit, "split it into several files"
	case errors.Is(err, ErrConfined):
		d.Code, d.Help = diag.Confined, "a team reads only its own files, links resolved"
	case errors.Is(err, ErrOutside):
		d.Help = "podc reads only inside the git repository, links resolved: move it there"
	case errors.Is(err, errOutsideSource), errors.Is(err, errOutsideModule):
		d.Help = "read the file in the tree, and pass its text as an option"
	case errors.Is(err, text.ErrNotText), errors.Is(err, text.ErrLFSPointer), errors.As(err, new(submodule.MissingError)):
		// These errors end in their advice.
		cause, advice, _ := strings.Cut(err.Error(), ": ")
		d.Message, d.Help = what+" cannot be read: "+cause, advice
	case errors.Is(err, errLeavesSource):
		d.Help = "a fetched tree reads only its own files"
	case errors.Is(err, layout.ErrBrokenLink):
		d.Help = "point the link at a folder, or remove it"
	case errors.Is(err, fs.ErrNotExist):
		d.Message, d.Help = what+" does not exist", "a path is relative to the file that it is written in"
	}
	return d
}

// languages sorts files by language, and gathers the problems of those that do not parse.
func languages(files []*file) (inCUE []*cue.File, inHCL []*hcl.File, problems diag.List) {
	for _, f := range files {
		inCUE, inHCL, problems = append(inCUE, f.cue...), append(inHCL, f.hcl...), append(problems, f.problems...)
	}
	return inCUE, inHCL, problems
}
