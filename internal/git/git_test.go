package git

import (
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// remote is a repository with two commits, the first tagged v1, served over HTTP.
type remote struct {
	Repository
	url, first, second string
}

func newRemote(t *testing.T) remote {
	program, err := exec.LookPath("git")
	if err != nil {
		t.Skip("git is not installed")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	r := remote{Repository: Repository{Dir: t.TempDir()}}
	r.must(t, "init", "-q", "-b", "main")
	r.first = r.commit(t, map[string]string{"a.txt": "one\n", ".gitattributes": "*.txt text eol=crlf export-ignore\n"})
	r.must(t, "tag", "-a", "-m", "v1", "v1")
	r.second = r.commit(t, map[string]string{"a.txt": "two\n", "with space/é.txt": ""})
	server := httptest.NewServer(&cgi.Handler{
		Path: program, Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + r.Dir, "GIT_HTTP_EXPORT_ALL=1"},
	})
	t.Cleanup(server.Close)
	r.url = server.URL + "/.git"
	return r
}

func (r remote) must(t *testing.T, args ...string) string {
	t.Helper()
	out, err := r.Run(t.Context(), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func (r remote) commit(t *testing.T, files map[string]string) string {
	for name, text := range files {
		name = filepath.Join(r.Dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	r.must(t, "add", ".")
	r.must(t, "commit", "-qm", "change")
	return r.must(t, "rev-parse", "HEAD")
}

func empty(t *testing.T) Repository {
	repo, err := Init(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return repo
}

func TestFetchGivesTheCommit(t *testing.T) {
	r := newRemote(t)
	for ref, want := range map[string]string{"main": r.second, "v1": r.first, r.first: r.first, r.first[:9]: r.first} {
		if got, err := empty(t).Fetch(t.Context(), r.url, ref); got != want || err != nil {
			t.Errorf("Fetch(%q) = %q, %v; want %q", ref, got, err, want)
		}
	}
}

func TestFetchSaysWhatIsWrong(t *testing.T) {
	r := newRemote(t)
	withLogin := strings.Replace(r.url, "://", "://user:canary@", 1) + "/absent"
	for _, c := range []struct{ remote, ref, want string }{
		{r.url, "absent", "couldn't find remote ref absent"},
		{r.url, "abcdef0", "the remote has no commit abcdef0"},
		{r.url, "--all", "is not a branch, tag or commit"},
		{r.url, "main:other", "is not a branch, tag or commit"},
		{"ext::true", "main", "not allowed"},
		{withLogin, "main", "not found"},
	} {
		_, err := empty(t).Fetch(t.Context(), c.remote, c.ref)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "canary") {
			t.Errorf("Fetch(%q, %q) = %v; want %q", c.remote, c.ref, err, c.want)
		}
	}
}

func TestExportWritesFilesAsStored(t *testing.T) {
	r := newRemote(t)
	dest := t.TempDir()
	if err := r.Export(t.Context(), r.second, dest); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"a.txt": "two\n", "with space/é.txt": ""} {
		if got, err := os.ReadFile(filepath.Join(dest, name)); string(got) != want || err != nil {
			t.Errorf("%s holds %q, %v; want %q", name, got, err, want)
		}
	}
}
