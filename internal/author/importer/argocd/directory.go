package argocd

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/kube/manifest"
)

var hasKind = lazy.Regexp(`\bkind"?\s*:`)

// directory reads plain manifests.
func (s *source) directory() error {
	selects, err := s.selector()
	if err != nil {
		return err
	}
	names, err := s.below(s.folder, false)
	if err != nil {
		return err
	}
	var files importer.List
	whole := true
	for _, name := range names {
		extension := path.Ext(name)
		if extension == ".jsonnet" && selects(name) {
			s.differs(name, "podc does not evaluate Jsonnet.", "Commit what it prints, as an instance of manifests, or write it as a module.")
		}
		if !slices.Contains([]string{".yaml", ".yml", ".json"}, extension) {
			continue
		}
		kept := false
		if selects(name) {
			if kept, err = s.readManifest(name); err != nil {
				return err
			}
		}
		whole = whole && kept && !strings.Contains("/"+name, "/.")
		if kept {
			files = append(files, importer.Field{Value: importer.Path(name)})
		}
	}
	// In the top folder, the tree's own files would be among them.
	if whole && s.folder != "." {
		files = importer.List{{Value: importer.Path(s.folder)}}
	}
	s.module, s.fields = "manifests", importer.Struct{{Name: "files", Value: files}}
	return nil
}

func (s *source) selector() (func(name string) bool, error) {
	var patterns [2]glob.Glob
	for i, field := range []string{"include", "exclude"} {
		pattern := data.String(s.spec, "directory", field)
		if pattern == "" {
			continue
		}
		var err error
		if patterns[i], err = glob.Compile(pattern); err != nil {
			return nil, fmt.Errorf("directory.%s: %w", field, err)
		}
	}
	return func(name string) bool {
		relative := strings.TrimPrefix(name, s.folder+"/")
		return (data.At(s.spec, "directory", "recurse") == true || !strings.Contains(relative, "/")) &&
			(patterns[0] == nil || patterns[0].Match(relative)) && (patterns[1] == nil || !patterns[1].Match(relative))
	}, nil
}

// readManifest reads a file's objects, and keeps the file if any of them is not Argo CD's.
func (s *source) readManifest(name string) (kept bool, err error) {
	content, err := s.root.ReadFile(name)
	if err != nil {
		return false, err
	}
	text, err := manifest.Text(content)
	if err != nil {
		return false, fmt.Errorf("%s: %w", name, err)
	}
	// Like Argo CD, pass over what is no manifest, such as a values file.
	if !hasKind().Match(text) || !bytes.Contains(text, []byte("apiVersion")) || bytes.Contains(text, []byte("+argocd:skip-file-rendering")) {
		return false, nil
	}
	objects, problems := manifest.Read(s.show(name), text)
	if err := firstError(problems); err != nil {
		return false, err
	}
	lines := strings.SplitAfter(string(text), "\n")
	for _, o := range objects {
		found := resource{o.Body, o.Range}
		kept, s.objects = kept || !found.isArgos(), append(s.objects, found)
		// podc knows an object by its name, so a hook's stays the same from run to run.
		prefix := data.String(o.Body, "metadata", "generateName")
		line := o.Locate("metadata", "generateName").Start.Line - 1
		if prefix != "" && found.ref().Name == "" && line >= 0 && line < len(lines) && generateName().MatchString(lines[line]) {
			data.Map(o.Body, "metadata")["name"] = strings.TrimRight(prefix, "-.")
			lines[line] = generateName().ReplaceAllString(lines[line], "name${1}${2}")
			content = []byte(strings.Join(lines, ""))
		}
	}
	if kept {
		s.files[name] = content
	}
	return kept, nil
}

var generateName = lazy.Regexp(`generateName("?:\s*["']?)([\w.-]*\w)[.-]*`)
