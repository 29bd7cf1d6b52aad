package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/sandbox"
	"podc.dev/podc/internal/test/node/rig"
	"podc.dev/podc/internal/test/testenv"
	"podc.dev/podc/object"
)

const followedApps = 200

// follower keeps 200 apps in step with a git repository, which it reads over HTTP.
type follower struct {
	daemons []*daemon
	// prefix starts the name of each of its apps.
	prefix string
	// retitle commits a new title for an app, and announce tells of the commit.
	retitle  func(app, title string)
	announce func()
	// mend asks for the correction of an app's drift.
	mend func(app string)
	// settle waits until all that was asked for is done.
	settle func()
}

func serve(b *testing.B, repo repository) string {
	server := httptest.NewServer(testenv.GitServer(b, string(repo)))
	b.Cleanup(server.Close)
	return server.URL + "/.git"
}

// followWithPodc is told of a commit by a webhook, and finds drift by itself.
func followWithPodc(b *testing.B, c *testenv.Cluster) follower {
	repo, hooks, revisions := readyTree(b, followedApps), freeAddress(b), 1
	c.Apply(b, "{apiVersion: v1, kind: Secret, metadata: {name: webhook, namespace: default}, stringData: {token: bench}}")
	controller := startDaemon(b, podc(b).on(c), "controller", "--source", serve(b, repo), "--ref", "main", "--poll", "1h",
		"--hooks-listen", hooks, "--namespace", "default", "--webhook-secret", "webhook")
	return follower{
		daemons: []*daemon{controller}, prefix: "app",
		retitle: func(app, title string) {
			text, err := os.ReadFile(filepath.Join(string(repo), "apps.cue"))
			must(b, err)
			repo.commit(b, "apps.cue", strings.Replace(string(text), `"Site `+strings.TrimPrefix(app, "app")+`"`, `"`+title+`"`, 1))
			revisions++
		},
		announce: func() {
			request, err := http.NewRequestWithContext(b.Context(), http.MethodPost, "http://"+hooks+"/webhook", nil)
			must(b, err)
			request.Header.Set("X-Gitlab-Token", "bench")
			response, err := http.DefaultClient.Do(request)
			must(b, err)
			must(b, response.Body.Close())
		},
		mend:   func(string) {},
		settle: func() { controller.awaitApplied(b, revisions) },
	}
}

// fluxRepository has a folder for each app, with the objects that podc makes of it.
func fluxRepository(b *testing.B, prefix string) repository {
	text, err := os.ReadFile(rendered(b, generate(b, "cue", followedApps, 0)))
	must(b, err)
	files := map[string][]byte{}
	for _, body := range testenv.Parse(b, string(text)) {
		ref := object.RefOf(body)
		if ref.Namespace == "" {
			ref.Namespace = ref.Name
		}
		delete(data.Map(body, "metadata", "labels"), object.LabelCluster)
		line, err := json.Marshal(body)
		must(b, err)
		// Both follow the same apps in one cluster, so these go by other names.
		app := prefix + strings.TrimPrefix(ref.Namespace, "app")
		files[app] = fmt.Appendf(files[app], "---\n%s\n", strings.ReplaceAll(string(line), ref.Namespace, app))
	}
	dir, folders := b.TempDir(), []string{}
	for app, objects := range files {
		must(b, os.Mkdir(filepath.Join(dir, app), 0o755))
		must(b, os.WriteFile(filepath.Join(dir, app, "objects.yaml"), objects, 0o644))
		must(b, os.WriteFile(filepath.Join(dir, app, "kustomization.yaml"), []byte("resources: [objects.yaml]\n"), 0o644))
		folders = append(folders, app)
	}
	slices.Sort(folders)
	repo := newRepository(b, dir)
	repo.commit(b, "kustomization.yaml", "resources: ["+strings.Join(folders, ", ")+"]\n")
	return repo
}

// followWithFlux runs Flux with its defaults, and with one Kustomization for all apps or one for each. It is told of a
// commit as its webhook receiver tells it, by an annotation. It looks for drift only at its interval, which
// is minutes in most clusters. Here it is asked to, by the same annotation, at the moment of the drift.
func followWithFlux(b *testing.B, c *testenv.Cluster, prefix string, perApp bool) follower {
	repo, namespace, storage := fluxRepository(b, prefix), c.Namespace(b), freeAddress(b)
	start := func(name string, args ...string) *daemon {
		crds := "--filename=" + filepath.Join(rig.Flux(name).Source(b), "config", "crd", "bases")
		c.Kubectl(b, "", "apply", "--server-side", crds)
		c.Kubectl(b, "", "wait", "--for=condition=Established", crds)
		p := program{path: rig.Flux(name).Path(b), env: []string{"RUNTIME_NAMESPACE=" + namespace, "TMPDIR=" + b.TempDir()}}
		// Flux throttles itself only on a server without priority and fairness, which clusters have and this one has not.
		args = append(args, "--kube-api-qps=-1")
		return startDaemon(b, p.on(c), append(args, "--watch-all-namespaces=false", "--metrics-addr=0", "--health-addr=0")...)
	}
	daemons := []*daemon{
		start("source-controller", "--storage-path="+b.TempDir(), "--storage-addr="+storage, "--storage-adv-addr="+storage),
		start("kustomize-controller"),
	}
	c.Apply(b, fmt.Sprintf(`{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: apps, namespace: %s},
  spec: {interval: 1h, url: %q, ref: {branch: main}}}`, namespace, serve(b, repo)))
	paths := map[string]string{"apps": "."}
	if perApp {
		clear(paths)
		for i := range followedApps {
			paths[fmt.Sprint(prefix, i)] = fmt.Sprint(prefix, i)
		}
	}
	for name, path := range paths {
		c.Apply(b, fmt.Sprintf(`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: %s, namespace: %s},
  spec: {interval: 1h, path: %q, prune: true, sourceRef: {kind: GitRepository, name: apps}}}`, name, namespace, path))
	}
	request := func(kind, name string) {
		c.Patch(b, kind+"/"+namespace+"/"+name,
			fmt.Sprintf("metadata: {annotations: {reconcile.fluxcd.io/requestedAt: %q}}", time.Now().Format(time.RFC3339Nano)))
	}
	return follower{
		daemons: daemons, prefix: prefix,
		retitle: func(app, title string) {
			file := filepath.Join(app, "objects.yaml")
			text, err := os.ReadFile(filepath.Join(string(repo), file))
			must(b, err)
			repo.commit(b, file, strings.Replace(string(text), `"Site `+strings.TrimPrefix(app, prefix)+`"`, `"`+title+`"`, 1))
		},
		announce: func() { request("GitRepository.source.toolkit.fluxcd.io", "apps") },
		mend: func(app string) {
			if !perApp {
				app = "apps"
			}
			request("Kustomization.kustomize.toolkit.fluxcd.io", app)
		},
		settle: func() {
			head := testenv.Git(b, string(repo), "rev-parse", "HEAD")
			for name := range paths {
				until(b, "Flux to apply "+name, 100*time.Millisecond, func() bool {
					live := c.Get(b, "Kustomization.kustomize.toolkit.fluxcd.io/"+namespace+"/"+name)
					return strings.HasSuffix(data.String(live, "status", "lastAppliedRevision"), head) &&
						data.String(live, "status", "lastHandledReconcileAt") ==
							data.String(live, "metadata", "annotations", "reconcile.fluxcd.io/requestedAt")
				})
			}
		},
	}
}

// BenchmarkFlux has podc's controller and Flux's follow 200 apps in turn, on one API server. Each iteration is a commit
// to one app and drift in another, timed until the object is right. The memory is that of all of a tool's processes together.
// With a Kustomization for each app, every one unpacks the whole repository at each commit, so a round takes long.
func BenchmarkFlux(b *testing.B) {
	c := testenv.Private(b, sandbox.Options{Bare: true})
	for _, tool := range []struct {
		name  string
		start func(*testing.B) follower
	}{
		{"podc", func(b *testing.B) follower { return followWithPodc(b, c) }},
		{"flux-whole", func(b *testing.B) follower { return followWithFlux(b, c, "whole", false) }},
		{"flux-per-app", func(b *testing.B) follower { return followWithFlux(b, c, "each", true) }},
	} {
		b.Run(tool.name, func(b *testing.B) { measureFollower(b, c, tool.start(b)) })
	}
}

func measureFollower(b *testing.B, c *testenv.Cluster, f follower) {
	memory := sampleMemory(b, f.daemons...)
	settings := func(app string) string { return "ConfigMap/" + app + "/" + app }
	reaction := func(app, title string, cause func()) time.Duration {
		defer f.settle()
		// What follows the last change is not this one's to wait for.
		time.Sleep(time.Second)
		began := time.Now()
		cause()
		until(b, app+" to be "+title, 5*time.Millisecond, func() bool { return data.String(c.Get(b, settings(app)), "data", "TITLE") == title })
		return time.Since(began)
	}
	cpu := func() (sum float64) {
		for _, d := range f.daemons {
			sum += d.cpu(b)
		}
		return sum
	}
	f.settle()
	before := cpu()
	var commits, drifts []time.Duration
	for round := 1; b.Loop(); round++ {
		// The apps are spread over the order in which a tool goes through them.
		n := round * 74 % followedApps
		changed, drifted := fmt.Sprint(f.prefix, n), fmt.Sprint(f.prefix, n+1)
		f.retitle(changed, "retitled")
		commits = append(commits, reaction(changed, "retitled", f.announce))
		drifts = append(drifts, reaction(drifted, fmt.Sprint("Site ", n+1), func() {
			c.Patch(b, settings(drifted), "data: {TITLE: meddled}")
			f.mend(drifted)
		}))
	}
	median := func(times []time.Duration) float64 {
		return slices.Sorted(slices.Values(times))[len(times)/2].Seconds()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(commits), "commit-s")
	b.ReportMetric(median(drifts), "drift-s")
	b.ReportMetric((cpu()-before)/float64(b.N), "round-cpu-s")
	b.ReportMetric(float64(memory()>>20), "MiB")
}
