package bind_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"podc.dev/podc/bind"
	"podc.dev/podc/compile"
	"podc.dev/podc/lang"
	"podc.dev/podc/object"
)

// editor holds a tree's unsaved files, and the cache that it is compiled with.
type editor struct {
	compile.Options
	// cold holds what each state of the files gives without a cache.
	cold map[string]string
}

func newEditor(dir string) editor {
	return editor{compile.Options{Dir: dir, Overlay: map[string][]byte{}, Cache: &lang.Cache{}}, map[string]string{}}
}

func (e editor) set(file, text string) { e.Overlay[filepath.Join(e.Dir, file)] = []byte(text) }

func TestAnEditEvaluatesOnlyWhatItTouches(t *testing.T) {
	e := newEditor(write(t, "providers: echo: apps.echo.main"))
	app := func(name, say string) string {
		return fmt.Sprintf("apps: keep: %s: {needs: volume: %[1]s: size: %[1]q, needs: echo: say: %q, v: needs.echo.said}\n", name, say)
	}
	e.set("echo.cue", "apps: echo: main: {}")
	e.set("ab.cue", app("a", "1")+app("b", "1"))
	e.set("c.hcl", "apps \"keep\" \"c\" {\n  needs \"volume\" \"c\" { size = \"c\" }\n  v = needs.volume.c.claim\n}\n")

	// Each instance has a volume, whose provider notes who asks.
	var asked sync.Map
	provider := object.Provider{Contract: "volume", Impl: "counting"}
	builtins := bind.Builtins{
		Providers: map[object.Provider]bind.Provider{provider: func(r bind.Request) (map[string]any, []string) {
			asked.Store(r.Consumer.Name, true)
			return map[string]any{"claim": r.Consumer.Name}, nil
		}},
		Defaults: map[string][]object.Provider{"volume": {provider}},
		Checks:   map[string]bind.Check{"volume": func(options map[string]any) (map[string]any, []lang.Problem) { return options, nil }},
	}
	for _, step := range []struct {
		what, file, text, want string
		mistakes               int
	}{
		{"the first run", "empty.cue", "", "a b c", 0},
		{"no edit", "empty.cue", "", "", 0},
		{"an option", "ab.cue", app("a", "2") + app("b", "1"), "a", 0},
		{"moved text", "ab.cue", "\n\n" + app("b", "1") + app("a", "2"), "", 0},
		{"a new instance", "d.cue", app("d", "1"), "d", 0},
		{"a provider", "echo.cue", `apps: echo: main: prefix: "p"`, "a b d", 0},
		{"a half-typed file", "ab.cue", "apps: {", "", 1},
		{"its repair", "ab.cue", app("a", "2") + app("b", "3"), "b", 0},
		{"a setting", "empty.cue", `cluster: context: "other"`, "a b c d", 0},
	} {
		asked.Clear()
		e.set(step.file, step.text)
		result, err := bind.Resolve(t.Context(), lang.Options{Dir: e.Dir, Overlay: e.Overlay, Cache: e.Cache}, builtins)
		if err != nil || len(result.Diagnostics) != step.mistakes {
			t.Fatal(step.what, err, result.Diagnostics)
		}
		var names []string
		for name := range asked.Range {
			names = append(names, name.(string))
		}
		if got := strings.Join(slices.Sorted(slices.Values(names)), " "); got != step.want {
			t.Errorf("after %s, %q were bound, want %q", step.what, got, step.want)
		}
	}
}

func TestAnEditRemakesOnlyTheObjectsThatItTouches(t *testing.T) {
	e := newEditor(write(t, ""))
	bodies := map[object.Ref]map[string]any{}
	remade := func(image, size string) (refs []string) {
		const app = "apps: workload: %s: {image: %q, ports: http: 80, needs: volume: data: size: %q, " +
			"mounts: \"/data\": needs.volume.data.mount}\n"
		e.set("apps.cue", fmt.Sprintf(app+app, "a", image, size, "b", "web:1", "1Gi"))
		result, err := compile.Compile(t.Context(), e.Options)
		if err != nil || result.Set == nil {
			t.Fatal(err, result)
		}
		for _, o := range result.Set.Objects {
			if o.Source != object.Implied && reflect.ValueOf(o.Body).Pointer() != reflect.ValueOf(bodies[o.Ref]).Pointer() {
				refs = append(refs, o.Ref.String())
			}
			bodies[o.Ref] = o.Body
		}
		return refs
	}
	if first := remade("web:1", "1Gi"); len(first) != 6 {
		t.Fatal(first)
	}
	if got, want := remade("web:2", "1Gi"), []string{"Deployment.apps/a/a", "Service/a/a"}; !slices.Equal(got, want) {
		t.Errorf("another image remade %q, want %q", got, want)
	}
	if got, want := remade("web:2", "2Gi"), []string{"PersistentVolumeClaim/a/a-data"}; !slices.Equal(got, want) {
		t.Errorf("another size remade %q, want %q", got, want)
	}
}

// makesAndUndoesEachEdit goes from each file's first text to every other one and back, and returns the last result.
func (e editor) makesAndUndoesEachEdit(t *testing.T, all map[string][]string, result *compile.Result) *compile.Result {
	t.Helper()
	for _, file := range slices.Sorted(maps.Keys(all)) {
		for _, text := range all[file][1:] {
			e.set(file, text)
			result = e.compilesAsCold(t, file+": "+text, result)
			e.set(file, all[file][0])
			result = e.compilesAsCold(t, "undoing "+file+": "+text, result)
		}
	}
	return result
}

// compilesAsCold compares a run through the cache with one without, and checks that it left the run before alone.
func (e editor) compilesAsCold(t *testing.T, edit string, before *compile.Result) *compile.Result {
	t.Helper()
	was, _ := json.Marshal(before.Set)
	state := fmt.Sprintf("%q", e.Overlay)
	if e.cold[state] == "" {
		_, e.cold[state] = compileToText(t, compile.Options{Dir: e.Dir, Overlay: e.Overlay})
	}
	result, text := compileToText(t, e.Options)
	if text != e.cold[state] {
		t.Fatalf("after %s (-cold +cached):\n%s", edit, cmp.Diff(strings.Split(e.cold[state], ","), strings.Split(text, ",")))
	}
	if is, _ := json.Marshal(before.Set); !slices.Equal(was, is) {
		t.Fatalf("%s changed the set of the run before", edit)
	}
	return result
}

func compileToText(t *testing.T, options compile.Options) (*compile.Result, string) {
	t.Helper()
	result, err := compile.Compile(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	text, err := json.Marshal([]any{result.Diagnostics, result.Set, result.Bound.Instances})
	if err != nil {
		t.Fatal(err)
	}
	return result, string(text)
}

// versions gives the texts that each file may have. The first ones make a tree with no mistake.
func versions() map[string][]string {
	crd := func(scope, kind string) string {
		return `apps: keep: crd: objects: crd: {apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition"
			metadata: name: "things.a.example"
			spec: {group: "a.example", scope: "` + scope + `", names: {kind: "Thing", plural: "things"}
			versions: [{name: "v1", served: true, storage: true
			schema: openAPIV3Schema: {type: "object", properties: size: type: "` + kind + `"}}]}}`
	}
	claim := func(mode string) string {
		return `apps: keep: disk: {namespace: "web", objects: c: {apiVersion: "v1", kind: "PersistentVolumeClaim", spec: accessModes: ["` +
			mode + `"]}}`
	}
	const echo = "options: {prefix: *\"\" | string, only?: string}\nprovides: echo: facts: said: "
	return map[string][]string{
		"name.cue": {`cluster: name: "home"`, `cluster: name: "away"`, `cluster: {name: "home", namespaces: web: labels: a: "b"}`,
			"cluster: {"},
		"vars.cue": {`vars: word: "a"`, `vars: word: "b"`, `vars: word: 1`, ""},
		"bindings.cue": {"providers: echo: apps.echo.main", "\n\nproviders: echo: apps.echo.main",
			"providers: echo: [apps.echo.other, apps.echo.main]", "", "providers: ecko: apps.echo.main"},
		"main.cue": {"apps: echo: main: {}", `apps: echo: main: prefix: "p"`, `apps: echo: main: prefix: "$(A)"`,
			`apps: echo: main: name: "loud"`, `apps: echo: main: namespace: "far"`, "apps: echo: main: prefix: 1"},
		"other.cue":   {"apps: echo: other: {}", "apps: echo: other: enabled: false", `apps: echo: other: only: "a"`, ""},
		"traefik.cue": {"apps: traefik: main: {}", `apps: traefik: main: namespace: "edge"`},
		"zone.cue":    {`apps: zone: main: zone: "a.example"`, `apps: zone: main: zone: "b.example"`},
		"crd.cue":     {crd("Namespaced", "string"), crd("Cluster", "string"), crd("Namespaced", "integer"), ""},
		"claim.cue":   {claim("ReadWriteMany"), claim("ReadWriteOnce"), ""},
		"ports.cue":   {"apps: workload: web: ports: http: 80", "apps: workload: web: ports: http: 81", "apps: workload: web: ports: other: 80"},
		"patches.cue": {
			"", `patches: p: {target: kind: "Deployment", merge: spec: paused: true}`,
			`patches: p: {target: kind: "Service", merge: "$patch": "delete"}`,
			`patches: p: {target: {kind: "Deployment", labels: a: "b"}, optional: true, merge: spec: paused: true}`,
			`patches: p: {target: namespace: "web", merge: metadata: labels: c: "d"}`,
		},
		"web.cue": {
			"", `apps: workload: web: labels: a: "b"`, `apps: workload: web: annotations: "podc.dev/wave": "3"`, `apps: workload: web: name: "site"`,
			`apps: workload: web: patches: p: {target: kind: "Deployment", merge: spec: replicas: 3}`, `apps: workload: web: resources: limit: 1`,
			`apps: workload: web: needs: secret: token: objectName: "other"`, `apps: workload: web: env: X: needs.echo.sad`,
			`apps: workload: twin: {name: "web", image: "a"}`,
			`apps: workload: web: needs: echo: provider: apps.echo.other`, `apps: workload: [string]: env: NAME: app.name`,
			`apps: workload: web: env: X: "\(needs.echo.loud)"`,
		},
		"user.hcl": {
			"apps \"keep\" \"user\" {\n  needs \"echo\" {}\n  v = needs.echo.said\n}",
			"\napps \"keep\" \"user\" {\n  v = needs.echo.said\n  needs \"echo\" {}\n}",
			"apps \"keep\" \"user\" {\n  needs \"echo\" {}\n  v = \"${needs.echo.said}!\"\n}",
			"apps \"keep\" \"user\" {\n  needs \"echo\" { say = needs.echo.said }\n}",
		},
		"modules/echo/module.cue": {echo + "options.prefix + need.say", echo + "app.name + consumer.id + cluster.name", echo + "1"},
		"contracts/echo/contract.cue": {"options: {say: *\"a\" | string, loud?: bool}\nfacts: said!: string",
			"options: {say: *\"b\" | string, loud: *true | bool}\nfacts: said!: string"},
	}
}

func TestEditsThroughACacheCompileAsCold(t *testing.T) {
	e := newEditor(write(t, `providers: {dns: apps.zone.main, http: apps.traefik.main}
apps: workload: web: {
	image: "web:1"
	needs: {http: {}, echo: say: vars.word, secret: token: {}}
	env: {URL: needs.http.publicUrl, SAID: needs.echo.said, TOKEN: needs.secret.token.value, JOINED: concat: ["a", needs.secret.token.value]}
	mounts: "/data": persistentVolumeClaim: claimName: "disk"
}
apps: workload: caller: {image: "caller:1", needs: service: web: provider: apps.workload.web, env: WEB: needs.service.web.url}
apps: keep: route: {namespace: "web", objects: r: {apiVersion: "gateway.networking.k8s.io/v1", kind: "HTTPRoute"
	spec: rules: [{backendRefs: [{name: "web", port: "http"}]}]}}
apps: keep: thing: objects: t: {apiVersion: "a.example/v1", kind: "Thing", size: "large"}
`))
	all := versions()
	for file, texts := range all {
		e.set(file, texts[0])
	}
	result := e.compilesAsCold(t, "no edit", &compile.Result{})
	if result.Set == nil {
		t.Fatal(result.Diagnostics)
	}
	files := slices.Sorted(maps.Keys(all))
	result = e.makesAndUndoesEachEdit(t, all, result)
	r := rand.New(rand.NewPCG(1, 3))
	for range *seeds {
		file := files[r.IntN(len(files))]
		text := all[file][r.IntN(len(all[file]))]
		e.set(file, text)
		// A mistake hides much, so most are soon corrected.
		result = e.compilesAsCold(t, file+": "+text, result)
		if result.Set == nil && r.IntN(4) > 0 {
			for _, file := range files {
				if r.IntN(2) == 0 {
					e.set(file, all[file][0])
				}
			}
		}
	}
}

func TestDeletingLinesThroughACacheCompilesAsCold(t *testing.T) {
	dir, err := filepath.Abs("../examples/homelab")
	if err != nil {
		t.Fatal(err)
	}
	top, _ := filepath.Glob(filepath.Join(dir, "*.[ch][uc][el]"))
	below, _ := filepath.Glob(filepath.Join(dir, "*", "*.[ch][uc][el]"))
	files, e, r := append(top, below...), newEditor(dir), rand.New(rand.NewPCG(1, 4))
	result := e.compilesAsCold(t, "no edit", &compile.Result{})
	for range *seeds / 4 {
		file := files[r.IntN(len(files))]
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		lines := strings.SplitAfter(string(text), "\n")
		line := r.IntN(len(lines))
		clear(e.Overlay)
		e.Overlay[file] = []byte(strings.Join(slices.Delete(lines, line, line+1), ""))
		result = e.compilesAsCold(t, fmt.Sprintf("deleting %s:%d", file, line+1), result)
	}
}

func TestEditsOfALargeFileCompileAsCold(t *testing.T) {
	for file, app := range map[string]string{
		"many.cue": "apps: workload: a%d: {\n\timage: \"a:1\"\n\tneeds: volume: data: size: \"1Gi\"\n" +
			"\tmounts: \"/a\": needs.volume.data.mount\n}\n",
		"many.hcl": "apps \"workload\" \"a%d\" {\n  image = \"a:1\"\n  needs \"volume\" \"data\" { size = \"1Gi\" }\n" +
			"  mounts = { \"/a\" = needs.volume.data.mount }\n}\n",
	} {
		var text string
		for i := range 40 {
			text += "// " + strings.Repeat("-", 400) + "\n" + fmt.Sprintf(app, i)
		}
		edits := [][2]string{
			{"a:1", "a:2"}, {"a:1", "a 1"}, {"image", "imagee"}, {"image", "image 1"}, {"{\n", "{\n\n"}, {"1Gi", "1Ti"},
			{"data.mount", "date.mount"}, {"/a", "a"}, {"}\n", "\n"}, {"a3", "b3"}, {"\n", "\r\n"},
		}
		e, r, result := newEditor(write(t, "")), rand.New(rand.NewPCG(1, 7)), &compile.Result{}
		for range *seeds / 4 {
			edit, at := edits[r.IntN(len(edits))], r.IntN(len(text))
			edited := text[:at] + strings.Replace(text[at:], edit[0], edit[1], 1)
			e.set("other.cue", []string{"", "", "", "apps: {"}[r.IntN(4)])
			e.set(file, []string{"", "\uFEFF"}[r.IntN(2)]+edited)
			if result = e.compilesAsCold(t, fmt.Sprint(file, ": ", edit, " after byte ", at), result); result.Set != nil {
				text = edited
			}
		}
	}
}
