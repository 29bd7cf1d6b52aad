package workload

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"podc.dev/podc/compile/internal/shape"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/internal/rules/recipe"
)

// filesAnnotation holds a digest of the files, so that a change rolls the pods.
const filesAnnotation = "podc.dev/files"

// maxFilesSize is what a ConfigMap or a Secret holds.
const maxFilesSize = 1 << 20

var fileMode = lazy.Regexp(`^0?[0-7]{3}$`)

// WithContents returns options in which each entry of files that names a file has what read gives as its content.
func WithContents(options map[string]any, read func(path string, option []string) string) map[string]any {
	// Expand reports whatever has the wrong shape.
	for _, c := range containers(shape.Root(options, new([]shape.Problem))) {
		for _, entry := range c.Field("files").Entries() {
			if written := entry.Field("file").Text(); written != "" && !entry.Field("content").Set() {
				fields := maps.Clone(entry.Map())
				delete(fields, "file")
				fields["content"] = read(written, entry.Field("file").Path())
				options = ir.With(options, entry.Path(), fields)
			}
		}
	}
	return options
}

func (b *builder) mountFiles(c container) {
	files := c.options.Field("files")
	for at, option := range files.Entries() {
		checkPath(option)
		content, ok := readContent(option)
		if !ok {
			continue
		}
		if c.options.Field("mounts").Field(at).Set() {
			option.Fail(diag.Conflict, "is at the same path as a mount")
		}
		b.countFile(option, content.Raw)
		// Files of one source and mode share a volume.
		kind, source, key := "configMap", map[string]any{"name": b.Name}, ""
		if _, isText := content.Raw.(string); isText {
			if b.files == nil {
				b.files = map[string]any{}
			}
			key = b.store(b.files, path.Base(at), content)
		} else {
			kind = "secret"
			source, key = b.secretFile(c, at, content)
		}
		if option.Field("mode").Set() {
			source["defaultMode"] = data.Number(readMode(option.Field("mode")))
		}
		name := b.volume(files, "files", map[string]any{kind: source})
		c.push("volumeMounts", option, map[string]any{"name": name, "mountPath": at, "subPath": key, "readOnly": true})
	}
}

// secretFile gives the volume and the key of a file whose content is a late value. As for env, a Secret of the namespace is not copied.
func (b *builder) secretFile(c container, at string, content *shape.Value) (source map[string]any, key string) {
	ref := content.Field("secretRef")
	if namespace := ref.Field("namespace").Raw; ref.Set() && len(content.Map()) == 1 && (namespace == nil || namespace == b.Namespace) {
		if !ref.Struct("namespace", "name", "key") {
			return map[string]any{}, ""
		}
		// With items, a missing key stops the pod. Without, it would be mounted as an empty folder.
		key = ref.Field("key").Required().Text()
		items := []any{map[string]any{"key": key, "path": key}}
		return map[string]any{"secretName": ref.Field("name").Required().Text(), "items": items}, key
	}
	// A generated value stays with its key, so that must not depend on the other files.
	key = strings.TrimPrefix(at, "/")
	if c.role != mainRole {
		key = c.name + "." + key
	}
	if b.secretFiles == nil {
		b.secretFiles = map[string]any{}
	}
	return map[string]any{"secretName": b.filesSecretName()}, b.store(b.secretFiles, key, content)
}

func (b *builder) filesSecretName() string { return b.Name + "-files" }

func (b *builder) countFile(option *shape.Value, content any) {
	before := b.filesSize
	b.filesSize += len(data.String(content))
	for _, part := range data.List(content, "concat") {
		b.filesSize += len(data.String(part))
	}
	if before <= maxFilesSize && b.filesSize > maxFilesSize {
		option.Fail(diag.Limit, "takes the files past the 1 MiB that a ConfigMap holds").Help = "put it in the image or on a volume"
	}
}

// contentOf returns the content of an entry of files, which is that alone or a struct with content.
func contentOf(file *shape.Value) *shape.Value {
	if content := file.Field("content"); content.Set() {
		return content
	}
	return file
}

func isLate(value *shape.Value) bool {
	return slices.ContainsFunc(recipe.Kinds(), func(kind string) bool { return value.Field(kind).Set() })
}

// readContent gives the content of an entry with its variables replaced: a string, or a late value.
func readContent(entry *shape.Value) (content *shape.Value, ok bool) {
	content = contentOf(entry)
	switch file := entry.Field("file"); {
	case file.Set() && content != entry:
		file.Fail(diag.Conflict, "cannot stand beside content").Help = "remove one of the two; an override does so with null"
		return nil, false
	case file.Set():
		file.Fail(diag.Conflict, "must be the path of a file").Help = `write it in quotes, as in "nginx.conf"`
		return nil, false
	case content != entry && !entry.Struct("content", "file", "mode", "substitute"):
		return nil, false
	case isLate(content) && entry.Field("substitute").Set():
		entry.Field("substitute").Fail(diag.Conflict, "applies only to text").Help = "remove it, or write the late value as a variable"
		return nil, false
	case isLate(content):
		return content, true
	case data.Map(content.Raw) != nil:
		content.Mismatch("a string or a late value").Help = `encode data as text, or name a file with {file: "…"}`
		return nil, false
	}
	replaced := *content
	replaced.Raw = substitute(content.Text(), entry.Field("substitute"))
	return &replaced, true
}

// readMode takes text only, since the number 755 is not the mode that its author meant.
func readMode(option *shape.Value) int {
	text, _ := option.Raw.(string)
	if !fileMode().MatchString(text) {
		option.Fail(diag.Conflict, "must be three octal digits, in quotes").Help = `write it as for chmod, such as "755"`
		return 0
	}
	mode, _ := strconv.ParseInt(text, 8, 32)
	return int(mode)
}

func (b *builder) filesDigest() string {
	text, _ := json.Marshal(b.files)
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:16])
}
