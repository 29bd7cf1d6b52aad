package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/kube/manifest"
)

// Files holds the content of files, by their paths in the tree.
type Files map[string][]byte

// A Source tells where a file comes from: its name as the user would write it, and its content before a reader edited it.
type Source func(name string) (shown string, content []byte)

// copying is the state of one copy of files that belong together.
type copying struct {
	files  Files
	source Source
	// isSafe tells the texts that the reader knows to be no secrets.
	isSafe func(text string) bool
	// credentials holds the values that are such in the built objects. A JSON patch may set one by its index, with no name beside it.
	credentials func() map[string]bool
	kustomized  bool
	secretKeys  map[string]bool

	uses map[string]use
	// followed holds the nodes that are not to be walked again.
	followed map[*yaml.Node]bool
	secrets  []secret
	// hashes says that a Secret which is left in the cluster has a hash in its name, and hasCharts that Kustomize renders a chart.
	hashes, hasCharts bool
}

func newCopying(files Files, source Source, isSafe func(string) bool, objects func() []map[string]any) *copying {
	c := &copying{files: files, source: source, isSafe: isSafe, uses: map[string]use{}, followed: map[*yaml.Node]bool{}}
	if isSafe == nil {
		c.isSafe = func(string) bool { return false }
	}
	c.credentials = sync.OnceValue(func() map[string]bool {
		texts := map[string]bool{}
		for _, body := range objects() {
			Replace(body, func(v Scalar) any {
				texts[v.Text] = texts[v.Text] || v.Path[len(v.Path)-1] == "value" && looksSecret(v.Name, v.Text)
				return nil
			})
		}
		return texts
	})
	return c
}

// scrub returns the files with variables in place of their secret values.
func (c *copying) scrub() Files {
	// These say what the others are for.
	rank := func(name string) int {
		return slices.Index([]bool{isKustomization(name), bytes.Contains(c.files[name], []byte("builtin")), true}, true)
	}
	names := slices.Sorted(maps.Keys(c.files))
	slices.SortStableFunc(names, func(a, b string) int { return rank(a) - rank(b) })
	scrubbed := Files{}
	for _, name := range names {
		shown, original := c.source(name)
		s := &scrubber{copying: c, file: name, at: diag.Range{File: shown}}
		scrubbed[name] = s.content(c.files[name])
		for _, found := range s.found {
			if !bytes.Equal(original, c.files[name]) {
				found.at.Start.Line = lineWith(string(original), found.text, found.at.Start.Line)
			}
			c.secrets = append(c.secrets, found)
		}
	}
	return scrubbed
}

func (s *scrubber) content(content []byte) []byte {
	as := s.uses[s.file]
	if as.all && as.isKey {
		return []byte(s.take(string(content), 1, as.position))
	}
	decoded, err := manifest.Text(content)
	if err != nil || !isText(decoded) {
		return content
	}
	text, isYAML := string(decoded), slices.Contains([]string{".yaml", ".yml"}, path.Ext(s.file))
	switch within := s.withinChart(); {
	case as.isEnv:
		text = s.settings(text, 1, as.position)
	case strings.Contains(text, "mac") && strings.Contains(text, manifest.CiphertextPrefix) && !strings.Contains(text, "apiVersion"):
	case strings.HasPrefix(within, "templates/"):
		text = s.template(text)
	case as.isKey && !isYAML:
		text = s.value(text, 1, as.position)
	case within != "" && !isYAML:
		text = s.text(text, 1, position{})
	default:
		text = s.documents(text, as.position)
	}
	if s.edits == 0 {
		return content
	}
	return []byte(text)
}

// withinChart returns the file's path in the nearest chart that has it, or "".
func (s *scrubber) withinChart() string {
	for folder := path.Dir(s.file); ; folder = path.Dir(folder) {
		if s.files[path.Join(folder, "Chart.yaml")] != nil {
			return strings.TrimPrefix(s.file, folder+"/")
		}
		if folder == "." {
			return ""
		}
	}
}

// lineWith finds a value in a file from which lines have been taken since.
func lineWith(content, value string, least int) int {
	first, _, _ := strings.Cut(value, "\n")
	found := least
	for i, line := range strings.Split(content, "\n") {
		if strings.Contains(line, first) {
			if found = i + 1; found >= least {
				break
			}
		}
	}
	return found
}

// fields scrubs fields of a kustomization that the tree itself is to hold, for a folder.
func (c *copying) fields(fields map[string]any, folder string, at diag.Range) map[string]any {
	at.Start.Line = cmp.Or(at.Start.Line, 1)
	// Several apps may lay fields over one folder.
	s := &scrubber{copying: c, file: path.Join(folder, "Kustomization"), at: at, salt: fmt.Sprint(path.Base(at.File), at.Start.Line)}
	// JSON is YAML, and plain data always encodes.
	text, _ := json.Marshal(fields)
	scrubbed, _ := manifest.ReadData("", []byte(s.documents(string(text), position{})))
	c.secrets = append(c.secrets, s.found...)
	switch {
	case s.edits == 0:
		return Merge(nil, fields)
	case len(scrubbed) == 0:
		return map[string]any{}
	}
	return scrubbed[0].Body
}

// keep adds scrubbed files to the tree.
func (t *Tree) keep(files Files, secrets []secret) {
	for _, found := range secrets {
		if found.holder != "" {
			t.Note(Finding{
				Effect: Differs, At: found.at, Subject: found.holder + ": " + found.name,
				Message: "A Secret is not encrypted, so its values were not written. The objects refer to the live one, which podc leaves as it is.",
				Help:    "To have it in the tree, encrypt its manifest or its generator's files with SOPS, and import again.",
			})
		}
	}
	t.secrets = append(t.secrets, secrets...)
	count := func(content []byte) int { return len(ownVariable().FindAll(content, -1)) }
	for _, name := range slices.Sorted(maps.Keys(files)) {
		before, has := t.Files[name]
		if has && !bytes.Equal(before, files[name]) && (t.escaped[name] || count(before) != count(files[name])) {
			t.Note(Finding{
				Effect: Differs, At: diag.Range{File: name}, Subject: "in the new tree",
				Message: "Two apps read a file, and withholding a secret value would change it for only one of them.",
				Help:    "Give each a copy of its own.",
			})
		}
		if !has || count(files[name]) >= count(before) {
			t.AddFile(name, files[name])
		}
	}
}

// NoteReference reports that a key of a Secret, which the user is to create, has taken the place of a value.
func (t *Tree) NoteReference(at diag.Range, namespace, name, key string) {
	if secret := namespace + "/" + name; !slices.Contains(t.toCreate, secret) {
		t.toCreate = append(t.toCreate, secret)
	}
	t.Note(Finding{
		Effect: Review, At: at, Subject: fmt.Sprintf("the key %s of the Secret %s/%s", key, namespace, name),
		Message: "A value looks secret, so the tree refers to a Secret for it.",
		Help: "Create that Secret with the values at these lines before you apply, or write a value in if it is no secret. " +
			"Adoption restarts a pod that has a chart's checksum over one, unless podc.dev/ignore lists that.",
	})
}

// noteStuck reports a value that no reference can stand for. Its app must be turned off, or it would apply the variable.
func (t *Tree) noteStuck(found secret) {
	t.Note(Finding{
		Effect: Differs, At: found.at, Subject: found.variable,
		Message: "A value looks secret, so it was not written, but no reference can go in its place. Its app is turned off.",
		Help:    "Have the object read it from a Secret, or write it in if it is no secret. Then remove `enabled`.",
	})
}

// noteUnread reports the values that were taken out of files, and that no finding names.
func (t *Tree) noteUnread() {
	for _, found := range t.secrets {
		if !slices.ContainsFunc(t.Findings, func(f Finding) bool { return f.At == found.at && f.Effect != LeftOut }) {
			t.Note(Finding{
				Effect: Review, At: found.at, Subject: found.variable,
				Message: "A value looks secret, so the copy of its file has a variable there. No object of the tree has that value.",
			})
		}
	}
}

// withholdFields takes credentials out of those fields of the apps in which no reference can stand, and turns such apps off.
func (t *Tree) withholdFields() {
	for _, app := range t.Apps {
		for _, field := range app.Fields {
			entries, _ := field.Value.(Struct)
			for i, entry := range entries {
				text, _ := entry.Value.(string)
				if kept := withoutCredentials(text); kept != text && slices.Contains([]string{"chart", "labels", "annotations"}, field.Name) {
					entries[i].Value = kept
					app.Fields.Set("enabled", false)
					t.noteStuck(secret{at: app.At, variable: fmt.Sprintf("%s.%s.%s", app.Address(), field.Name, entry.Name)})
				}
			}
		}
	}
}
