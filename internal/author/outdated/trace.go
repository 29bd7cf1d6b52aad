package outdated

// A version may reach an object through vars, locals, interpolation, a module's
// option, a manifest or a values file, in either language. Rather than follow each
// of these ways, trace asks the compiler. It finds every place where the tree's own
// files spell a version that is in use, adds a number of its own to each, compiles
// once, and looks where those numbers come out. A comment, or an equal version of
// something else, does not come out there. A mark that breaks the tree is found by
// bisection, and its place is left alone.

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/base/text"
	"podc.dev/podc/internal/load/project"
)

// site is a place where a file spells a version's core, or the digits of a digest.
type site struct {
	file, path   string
	line, offset int
	text         string
}

const markLength = 7

// mark returns a site's text with a number that no other site has, and the text that this number replaces.
func (s site) mark(n int) (marked, mark, replaced string) {
	mark = fmt.Sprintf("9%0*d", markLength-1, 731_000+n)
	// A digest has a fixed length.
	if len(s.text) == 64 {
		replaced = s.text[64-markLength:]
	}
	return strings.TrimSuffix(s.text, replaced) + mark, mark, replaced
}

// spellings returns what the tree's text may hold of a dependency.
func (d *dependency) spellings() (parts []tag) {
	if version, ok := d.tag(); ok {
		parts = append(parts, version)
	}
	if d.digest != "" {
		parts = append(parts, tag{core: digits(d.digest)})
	}
	return parts
}

func digits(digest string) string { return strings.TrimPrefix(digest, "sha256:") }

// trace finds each dependency's sites.
func (t *tree) trace(ctx context.Context) error {
	if err := t.readFiles(); err != nil {
		return err
	}
	byUse := map[use]*dependency{}
	for _, d := range t.dependencies {
		byUse[d.use] = d
	}
	return bisect(t.candidates(), func(sites []site) (bool, error) {
		var edits []edit
		var pairs []string
		byMark := make(map[string]int, len(sites))
		for n, s := range sites {
			marked, mark, replaced := s.mark(n)
			edits, pairs, byMark[mark] = append(edits, edit{site: s, text: marked}), append(pairs, mark, replaced), n
		}
		restore := strings.NewReplacer(pairs...).Replace
		files, _ := t.apply(edits)
		result, err := t.Probe(ctx, files, restore)
		if err != nil {
			return false, err
		}
		breaks := func(d diag.Diagnostic) bool { return d.Code != diag.Gate && !project.Unfetched(diag.List{d}) }
		if _, broken := t.firstNewError(result, breaks); broken {
			return false, nil
		}
		found, seen := map[*dependency][]site{}, map[use]bool{}
		for _, marked := range dependenciesOf(result) {
			d := byUse[use{marked.app, marked.kind, marked.name, restore(marked.version), restore(marked.digest)}]
			if d == nil {
				continue
			}
			seen[d.use] = true
			for _, n := range marksIn(marked.version+" "+marked.digest, byMark) {
				if d.spells(sites[n]) {
					found[d] = append(found[d], sites[n])
				}
			}
		}
		// A mark in a name or a condition hides the dependency, and with it what the other marks would show.
		if len(seen) < len(byUse) && len(sites) > 1 {
			return false, nil
		}
		for d, sites := range found {
			d.sites = append(d.sites, sites...)
		}
		return true, nil
	})
}

// marksIn lists the numbers of the sites whose marks a text has, in order.
func marksIn(text string, byMark map[string]int) (numbers []int) {
	for ; len(text) >= markLength; text = text[1:] {
		if n, ok := byMark[text[:markLength]]; ok {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

func (d *dependency) spells(s site) bool {
	return slices.ContainsFunc(d.spellings(), func(part tag) bool { return part.core == s.text })
}

// readFiles reads the files that the tree is compiled from, but for those of built-in and fetched modules.
func (t *tree) readFiles() error {
	files := t.Result.Bound.Tree.Files
	var paths []string
	for _, name := range files.Names() {
		if !strings.HasPrefix(name, diag.BuiltinPrefix) {
			paths = append(paths, files.Abs(name))
		}
	}
	for _, instance := range t.Result.Bound.Instances {
		for _, chart := range instance.Charts {
			for _, values := range chart.ValuesFiles {
				paths = append(paths, values.Abs)
			}
		}
	}
	t.files = map[string][]byte{}
	for _, path := range paths {
		if files.SourceRoot(path) != "" || files.Confine(path) != nil {
			continue
		}
		contents, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		t.files[path] = contents
	}
	return nil
}

// candidates lists, in reading order, the places that spell something in use.
func (t *tree) candidates() []site {
	parts := map[tag]bool{}
	for _, d := range t.dependencies {
		for _, part := range d.spellings() {
			parts[part] = true
		}
	}
	found := map[site]bool{}
	for path, contents := range t.files {
		cores := map[int][]string{}
		for part := range parts {
			for _, offset := range occurrences(contents, part) {
				cores[offset] = append(cores[offset], part.core)
			}
		}
		name, line, counted := t.Result.Bound.Tree.Files.Name(path), 1, 0
		for _, offset := range slices.Sorted(maps.Keys(cores)) {
			line, counted = line+bytes.Count(text.UnixLines(contents[counted:offset]), []byte("\n")), offset
			for _, core := range cores[offset] {
				found[site{name, path, line, offset, core}] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), func(a, b site) int {
		return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.offset, b.offset), cmp.Compare(a.text, b.text))
	})
}

var (
	continuesBefore = lazy.Regexp(`([A-Za-z0-9./]|apiVersion\W+)$`)
	continuesAfter  = lazy.Regexp(`^([A-Za-z0-9]|\.\d)`)
)

// occurrences finds a tag's core where it is not part of a longer word or number, other than the tag.
func occurrences(contents []byte, part tag) (offsets []int) {
	for end := 0; ; {
		i := bytes.Index(contents[end:], []byte(part.core))
		if i < 0 {
			return offsets
		}
		start := end + i
		end = start + len(part.core)
		before, after := contents[:start], bytes.TrimPrefix(contents[end:], []byte(part.suffix))
		// The text may have the whole prefix, or only its end, as the v of wiki/v1.2.
		for i := range part.prefix {
			if rest, found := bytes.CutSuffix(before, []byte(part.prefix[i:])); found {
				before = rest
				break
			}
		}
		if !continuesBefore().Match(before[max(0, len(before)-20):]) && !continuesAfter().Match(after[:min(2, len(after))]) {
			offsets = append(offsets, start)
		}
	}
}
