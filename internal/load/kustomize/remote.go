package kustomize

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/lazy"
)

// repository is a remote base: a folder of a git repository.
type repository struct{ git, ref, dir string }

// origin matches the scheme, user and host of each form of address that Kustomize clones.
var origin = lazy.Regexp(`(?i)^(?:git::)?(file://|(?:https?|ssh)://[^/]+/|(?:[a-z][a-z0-9-]*@[^/:]+|github\.com)[/:])(.+)`)

func isURL(entry string) bool {
	address, err := url.Parse(entry)
	return err == nil && (address.Scheme == "http" || address.Scheme == "https")
}

// parseRepository reads the address of a remote base. Kustomize tells it from that
// of a file by trying both; here its form decides, so that a pinned tree needs no network.
func parseRepository(entry string) (r repository, ok bool) {
	address, query, _ := strings.Cut(entry, "?")
	match := origin().FindStringSubmatch(address)
	if match == nil {
		return r, false
	}
	host, rest := match[1], match[2]
	if strings.HasPrefix(strings.ToLower(host), "github.com") {
		host = "https://github.com/"
	}
	// An entry that does not parse has no ref.
	options, _ := url.ParseQuery(query)
	r.ref = cmp.Or(options.Get("ref"), options.Get("version"))
	steps := strings.Split(rest, "/")
	end := slices.IndexFunc(steps, func(step string) bool { return strings.HasSuffix(step, ".git") }) + 1
	if i := slices.Index(steps, "_git"); i >= 0 {
		end = min(i+2, len(steps))
	} else if i := slices.Index(steps[1:], ""); i >= 0 && i+2 < len(steps) {
		end = i + 1
	}
	onForge := slices.Contains([]string{"https://github.com/", "https://gitlab.com/", "https://bitbucket.org/"}, host)
	isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(rest))
	if isURL(entry) && (isManifest || end == 0 && r.ref == "" && !onForge) {
		return r, false
	}
	end = cmp.Or(end, min(2, len(steps)))
	r.git, r.dir, r.ref = host+strings.Join(steps[:end], "/"), path.Join(steps[end:]...), cmp.Or(r.ref, "HEAD")
	return r, true
}

// fetchBase returns the way from the kustomization to the pinned copy of a remote base.
func (k *kustomization) fetchBase(r repository, at diag.Range) string {
	if strings.HasPrefix(strings.ToLower(r.git), "file:") || r.dir != "" && !filepath.IsLocal(r.dir) {
		k.fail(diag.Unsupported, at, "this base lies outside its repository").Help = "name a folder by its relative path, or a git server"
		return ""
	}
	root, problems := k.Repository(k.ctx, r.git, r.ref, at)
	if k.problems = append(k.problems, problems...); root == "" {
		return ""
	}
	root, err := filepath.EvalSymlinks(root)
	if err == nil {
		k.sources[root] = r.git
		_, err = k.resolve(filepath.Join(root, r.dir))
	}
	if err != nil {
		k.fail(diag.UnknownReference, at, "cannot read %s of %s at %s: %v", r.dir, r.git, r.ref, cause(err))
		return ""
	}
	relative, err := filepath.Rel(k.dir, filepath.Join(root, r.dir))
	if err != nil {
		k.fail(diag.Unsupported, at, "the cache is on another drive than the tree").Help = "set PODC_CACHE_DIR, or run `podc mod vendor`"
	}
	return "./" + filepath.ToSlash(relative)
}

// fetchFile returns the name under which the kustomization finds the pinned copy of a remote file.
func (k *kustomization) fetchFile(address string, at diag.Range) string {
	content, problems := k.File(k.ctx, address, at)
	k.problems = append(k.problems, problems...)
	name := fmt.Sprintf(".remote-%.8x", sha256.Sum256([]byte(address)))
	k.add(k.abs(name), append([]byte{}, content...), at)
	return name
}
