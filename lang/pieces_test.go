package lang

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var edits = flag.Int("edits", 60, "how many random edits each large file gets")

// largeFile says how to write a file of many apps, and what to type into it.
type largeFile struct {
	name, app string
	// inner are lines for an app, outer for the top of the file, and slips are typed anywhere.
	inner, outer, slips []string
}

func largeFiles() []largeFile {
	return []largeFile{{
		name: "apps.cue", app: "apps: site: a%d: {\n\tn: %[1]d\n\turl: \"é \\(needs.http.url)\"\n}\n",
		inner: []string{
			"sum: 1 + 1", "n: -1", "x: naem", "x: vars.word", "x: vars.wrod", "x: providers", "x: _shared", "x: apps.site.a-b", "x: n",
			"x: int & \"a\"", "x: string", "let unused = 1", "let cluster = 1, x: cluster", "cluster=x: 1", "x: apps.site.a3", `x: "${vars.word}"`,
			"x: \"\"\"\n\t\tapps\n\t\t\"\"\"", "x: [for i in [1, 2] {i}]", "x: X", `x: _ @embed(file="note.txt", type=text)`,
			"x: strings.ToLower(\"A\")",
		},
		outer: []string{
			"", "// é", "apps: site: a3: n: 4", "apps: site: [string]: n: <150", "apps: site: a9: m: *1 | int", `cluster: name: "b"`,
			`cluster: include: ["other"]`, "cluster: include: []", "providers: http: apps.site.a1", "providers: dns: [apps.site.a1][0]",
			"_shared: 1", "vars: word: string", "vars: other: vars.word", "let x = 1", "X=vars: {}",
			"package a", `import "strings"`, "@extern(embed)",
			"for i in [1] {apps: site: \"b\\(i)\": {}}", "string: 1", "apps: 1", "overrides: apps: site: a5: n: 6",
		},
		slips: []string{"{", "}", `"`, `"""`, ":", "\n", ",", "(", "a", "<<<<<<< ", "\\(", "="},
	}, {
		name: "apps.hcl", app: "apps \"site\" \"a%d\" {\n  n = %[1]d\n  url = \"é ${needs.http.url}\"\n}\n",
		inner: []string{
			"sum = 1 + 1", "n = -1", "x = naem", "x = vars.word", "x = local.a", `x = 1 + "a"`, `x = upper([])`, `x = file("note.txt")`,
			`x = file("${vars.word}.txt")`, `x = templatefile("note.txt", {})`, "x = <<EOT\napps\nEOT", "x = [1][2]", "x = vars.list[5]", "x =", "x",
			`x = "%{ if true }a"`, "x = f(1 2)", "x = { a = 1 b = 2 }", "x = [for a in]", "x: 1", "a { b {} }", "x = a ? b", "x = (1 2)",
			"x = a[1 2]", `x = vars.list[1 + "a"]`,
		},
		outer: []string{
			"", "# é", `apps "site" "a3" { n = 4 }`, `cluster { name = "b" }`, `cluster { include = ["other"] }`, "cluster { include = [] }",
			"locals { a = 1 }", "vars = { b = 1 }", "vars = { c = 1 }", "/*", "*/", "apps", `overrides "apps" "site" "a5" { n = 6 }`,
		},
		slips: []string{"{", "}", `"`, "<<EOT\n", "=", "\n", ",", "(", "a", "/*", "${", "'", "[", ".", "()", "{}", "[]", `""`, "?"},
	}}
}

func (l largeFile) lines() (lines []string) {
	for i := range 160 {
		lines = append(lines, "// "+strings.Repeat("-", 100)+"\n")
		lines = slices.AppendSeq(lines, strings.Lines(fmt.Sprintf(l.app, i)))
	}
	return lines
}

func (l largeFile) edit(r *rand.Rand, lines []string) []string {
	lines, at := slices.Clone(lines), r.IntN(len(lines))
	pick := func(texts []string) string { return texts[r.IntN(len(texts))] }
	start := max(slices.IndexFunc(lines[at:], func(line string) bool { return strings.HasPrefix(line, "apps") }), 0) + at
	switch r.IntN(8) {
	case 0:
		column := r.IntN(len(lines[at]))
		lines[at] = lines[at][:column] + pick(l.slips) + lines[at][column:]
	case 1:
		return slices.Delete(lines, at, at+1)
	case 2:
		return slices.Insert(lines, start, lines[start:min(start+200, len(lines))]...)
	case 3, 4:
		return slices.Insert(lines, start*min(r.IntN(4), 1), pick(l.outer)+"\n")
	default:
		return slices.Insert(lines, start+1, "\t"+pick(l.inner)+"\n")
	}
	return lines
}

func (l largeFile) tree(t *testing.T) Options {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"cluster.cue": "cluster: name: string | *\"a\"\nvars: {word: \"note\", list: [1]}\n", "note.txt": "a ${b}",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Options{Dir: dir, Cache: &Cache{}}
}

func (l largeFile) load(t *testing.T, options Options, text string) *Tree {
	t.Helper()
	options.Overlay = map[string][]byte{filepath.Join(options.Dir, l.name): []byte(text)}
	tree, err := Load(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

// told lists all that a tree tells of its files: values, mistakes and places.
func told(t *testing.T, tree *Tree) (lines []string) {
	tell := func(values ...any) {
		line, err := json.Marshal(values)
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, string(line))
	}
	tell(tree.Diagnostics, tree.Partial, tree.Files.Named())
	for _, name := range sectionNames() {
		tell(tree.Value(name), tree.Locate(name))
	}
	for _, read := range tree.Reads() {
		tell(read)
	}
	for _, i := range tree.Instances {
		body, problems := i.Eval(map[string]any{"name": "a"}, map[string]any{"http": map[string]any{"url": "u"}})
		tell(i.Address, i.Module, i.Key, i.Reads, body.Fields, problems)
		for _, field := range []string{"n", "url", "x"} {
			tell(body.Locate(field))
		}
	}
	return lines
}

func TestAFileInPiecesIsWhatItIsWhole(t *testing.T) {
	for _, l := range largeFiles() {
		t.Run(l.name, func(t *testing.T) {
			options, r, lines, inPieces := l.tree(t), rand.New(rand.NewPCG(uint64(*edits), 5)), l.lines(), 0
			for i := range *edits {
				edited := l.edit(r, lines)
				text := strings.Join(edited, "")
				want := told(t, l.load(t, Options{Dir: options.Dir, whole: true}, text))
				if r.IntN(4) == 0 && text == strings.ToValidUTF8(text, "") {
					text = "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")
				}
				tree := l.load(t, options, text)
				if diff := cmp.Diff(want, told(t, tree)); diff != "" {
					t.Fatalf("after edit %d (-whole +pieces):\n%s", i, diff)
				}
				if f := tree.layers[0].files[0]; len(f.cue)+len(f.hcl) > 1 {
					inPieces++
				}
				// A mistake hides much, so most are undone at once.
				if r.IntN(12) == 0 {
					lines = l.lines()
				} else if tree.Diagnostics == nil || r.IntN(6) == 0 {
					lines = edited
				}
			}
			if inPieces < *edits/4 {
				t.Errorf("the file was in pieces only %d times", inPieces)
			}
		})
	}
}

func TestALargeFileEmbedsFiles(t *testing.T) {
	l := largeFiles()[0]
	text := "@extern(embed)\napps: site: a0: x: _ @embed(file=\"note.txt\", type=text)\n" + strings.Join(l.lines(), "")
	if body, _ := l.load(t, l.tree(t), text).Instances[0].Eval(nil, nil); body.Fields["x"] != "a ${b}" {
		t.Errorf("got %v", body.Fields)
	}
}

func TestAnEditParsesOnlyItsPiece(t *testing.T) {
	for _, l := range largeFiles() {
		options, text := l.tree(t), strings.Join(l.lines(), "")
		before := l.load(t, options, text)
		// A half-typed version comes between the two.
		l.load(t, options, strings.Replace(text, "80\n", "80 +\n", 1))
		after, changed := l.load(t, options, strings.Replace(text, "80\n", "80 + 1\n", 1)), 0
		for i, instance := range after.Instances {
			if !instance.SameSyntax(before.Instances[i]) {
				changed++
			}
		}
		if changed == 0 || changed > 4*cutOdds {
			t.Errorf("%d instances of %s were parsed again", changed, l.name)
		}
	}
}

func TestShortcutsKeepTheOrderOfFields(t *testing.T) {
	l, r := largeFiles()[0], rand.New(rand.NewPCG(1, 7))
	fields := func() string {
		var text string
		for _, i := range r.Perm(6)[:1+r.IntN(3)] {
			text += fmt.Sprintf("%c: 1, ", 'a'+i)
		}
		return "{" + text + "}"
	}
	for _, use := range []string{
		"import \"encoding/json\"\napps: site: a0: X={x: json.Marshal(X.m)}",
		"import \"encoding/yaml\"\napps: site: a0: {m: {}, x: yaml.Marshal(m)}",
		"import \"encoding/toml\"\napps: site: [=~\"a0\"]: {m: _, x: toml.Marshal(m)}",
		"import \"a.example/text\"\napps: site: a0: {m: _, x: (text.#Of & {value: m}).out}",
		"apps: site: a0: X={x: [for k, _ in X.m {k}]}",
		"apps: site: a0: {m: {}, x: [for k, _ in m {k}]}",
		"apps: site: [=~\"a0\"]: {m: {f: 1, a: 1}, x: [for k, _ in m {k}]}",
	} {
		options := l.tree(t)
		others := map[string]string{"use.cue": use}
		if strings.Contains(use, "a.example") {
			others["cue.mod/module.cue"] = `module: "a.example"`
			others["text/text.cue"] = "package text\nimport \"encoding/json\"\n#Of: {value: _, out: json.Marshal(value)}"
		}
		for name, text := range others {
			path := filepath.Join(options.Dir, name)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		for range 4 {
			lines := l.lines()
			for _, app := range []int{150, 80, 1} {
				lines = slices.Insert(lines, 5*app, "apps: site: a0: m: "+fields()+"\n")
			}
			shown := func(options Options) any {
				tree := l.load(t, options, strings.Join(lines, ""))
				body, problems := tree.Instances[0].Eval(map[string]any{"name": "a"}, map[string]any{"http": map[string]any{"url": "u"}})
				if tree.Diagnostics != nil || problems != nil || body.Fields["x"] == nil {
					t.Fatal(use, tree.Diagnostics, problems)
				}
				return body.Fields["x"]
			}
			if want, got := shown(Options{Dir: options.Dir, Plain: true}), shown(options); !cmp.Equal(want, got) {
				t.Errorf("%s\n got %q\nwant %q", use, got, want)
			}
		}
	}
}
