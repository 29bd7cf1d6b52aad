package lang

// A large cluster file is parsed in pieces, as if each were a file of its own. They share the
// processors, and the next run takes over those that an edit has left alone. That holds only if
// every piece parses alone and has no need of another: otherwise the file is parsed whole.

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"sync"
	"sync/atomic"

	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/lang/internal/cue"
	"podc.dev/podc/lang/internal/hcl"
)

const (
	// A file is cut if it has minCutSize bytes, before about one in cutOdds of its declarations.
	minCutSize = 16 << 10
	cutOdds    = 16
)

// piece is some whole lines of a file. If it is parsed, and has neither language, it cannot stand alone.
type piece struct {
	text []byte
	// above counts the lines before it.
	above  int
	parsed bool
	cue    *cue.File
	hcl    *hcl.Piece
}

// cut cuts before lines that look like the start of a declaration. Only a line's own text decides, so an edit moves no other cut.
func cut(source []byte) []*piece {
	if len(source) < minCutSize {
		return nil
	}
	pieces, start, end, above := []*piece{{}}, 0, 0, 0
	for line := range bytes.Lines(source) {
		declares := bytes.HasPrefix(line, []byte("apps")) || bytes.HasPrefix(line, []byte("vars"))
		if declares && end > 0 && sha256.Sum256(line)[0]%cutOdds == 0 {
			pieces, start = append(pieces, &piece{above: above}), end
		}
		end, above = end+len(line), above+1
		pieces[len(pieces)-1].text = source[start:end]
	}
	return pieces
}

// parseInPieces reports whether it has parsed the file, or found its mistake. Earlier holds the pieces of another version of it.
func (f *file) parseInPieces(name string, source []byte, earlier []*piece) bool {
	pieces := cut(source)
	if len(pieces) < 2 {
		return false
	}
	f.pieces = pieces
	known := make(map[string]*piece, len(earlier))
	for _, p := range earlier {
		if p.parsed {
			known[string(p.text)] = p
		}
	}
	for _, p := range pieces {
		if old := known[string(p.text)]; old != nil {
			p.text, p.parsed, p.cue, p.hcl = old.text, true, old.cue, old.hcl
			// Syntax is told apart by its address, so it serves only once in a file.
			delete(known, string(p.text))
		}
	}
	var whole atomic.Bool
	err := parallel.Compute(pieces, func(p *piece) error {
		if !whole.Load() && !p.parse(name) {
			whole.Store(true)
		}
		return nil
	})
	if err != nil || whole.Load() || !f.join(pieces) {
		return false
	}
	if f.cue != nil {
		f.whole = sync.OnceValue(func() *cue.File {
			parsed, _ := cue.Parse(name, source, cue.InCluster)
			return parsed
		})
	}
	return true
}

// keepFieldOrder has each CUE file whole, if the tree may show the order of fields, which pieces would change.
func (t *Tree) keepFieldOrder(all []*file, env cue.Env) {
	if inCUE, _, _ := languages(all); !cue.Encodes(inCUE, env) {
		return
	}
	for _, l := range t.layers {
		for i, f := range l.files {
			if f.whole != nil {
				l.files[i] = &file{path: f.path, cue: []*cue.File{f.whole()}, inputs: f.inputs}
			}
		}
	}
}

// parse brings a piece up to date, and reports whether it stands alone.
func (p *piece) parse(name string) bool {
	switch {
	case p.cue != nil:
		p.cue = p.cue.Below(p.above)
	case p.hcl != nil:
		p.hcl = p.hcl.Below(p.above)
	case p.parsed:
	case layout.IsHCL(name):
		// The copy lets go of the rest of this version.
		p.text = bytes.Clone(p.text)
		p.hcl = hcl.ParsePiece(name, p.text, p.above)
	default:
		p.text = bytes.Clone(p.text)
		p.cue = cue.ParsePiece(name, p.text, p.above)
	}
	p.parsed = true
	return p.cue != nil || p.hcl != nil
}

// join reports whether the pieces, each of which stands alone, mean what their file does.
func (f *file) join(pieces []*piece) (alike bool) {
	var inCUE []*cue.File
	var inHCL []*hcl.Piece
	for _, p := range pieces {
		inCUE, inHCL = append(inCUE, p.cue), append(inHCL, p.hcl)
	}
	if !slices.Contains(inHCL, nil) {
		f.hcl, f.problems, alike = hcl.Join(inHCL, f.inputs.text)
	} else if alike = cue.Independent(inCUE); alike {
		f.cue = inCUE
	}
	return alike
}
