package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

const goldenRoot = "../../testdata/golden"

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"podc": main})
}

// TestGolden runs every txtar script under testdata/golden, as
// TestGolden/<folder>/<script>. With PODC_UPDATE=1 a failed `cmp` rewrites the
// expected text in its script.
func TestGolden(t *testing.T) {
	scripts := map[string][]string{}
	err := filepath.WalkDir(goldenRoot, func(path string, _ fs.DirEntry, err error) error {
		if filepath.Ext(path) == ".txtar" {
			scripts[filepath.Dir(path)] = append(scripts[filepath.Dir(path)], path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	repo, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	for dir, files := range scripts {
		name, _ := filepath.Rel(goldenRoot, dir)
		t.Run(filepath.ToSlash(name), func(t *testing.T) {
			t.Parallel()
			testscript.Run(t, testscript.Params{
				Files:               files,
				UpdateScripts:       os.Getenv("PODC_UPDATE") != "",
				RequireExplicitExec: true,
				Cmds:                map[string]func(*testscript.TestScript, bool, []string){"crlf": crlf, "bom": bom},
				Setup: func(env *testscript.Env) error {
					env.Setenv("REPO", repo)
					env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
					return nil
				},
			})
		})
	}
}

// crlf gives files Windows line endings.
func crlf(ts *testscript.TestScript, _ bool, files []string) {
	rewrite(ts, files, func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") })
}

// bom starts files with a byte order mark.
func bom(ts *testscript.TestScript, _ bool, files []string) {
	rewrite(ts, files, func(text string) string { return "\uFEFF" + text })
}

func rewrite(ts *testscript.TestScript, files []string, change func(string) string) {
	for _, file := range files {
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(change(ts.ReadFile(file))), 0o644))
	}
}
