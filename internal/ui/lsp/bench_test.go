package lsp_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"podc.dev/podc/internal/load/project"
	"podc.dev/podc/internal/test/testenv"
)

// heapFile names a file in which the child keeps the size of its live heap.
const heapFile = "PODC_TEST_HEAP_FILE"

// liveHeap collects twice, since what a sync.Pool holds outlives one collection.
func liveHeap() float64 {
	runtime.GC()
	runtime.GC()
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64()) / (1 << 20)
}

// serveHeap measures the child's heap whenever the file is absent.
func serveHeap(path string) {
	for range time.Tick(50 * time.Millisecond) {
		if _, err := os.Stat(path); err != nil {
			_ = os.WriteFile(path, fmt.Append(nil, liveHeap()), 0o644)
		}
	}
}

// heaps gives the live heap of the server and its child together, in MiB.
func heaps(b *testing.B) float64 {
	var child float64
	must(b, os.Remove(os.Getenv(heapFile)))
	testenv.Eventually(b, "the child's heap", func() bool {
		text, _ := os.ReadFile(os.Getenv(heapFile))
		child, _ = strconv.ParseFloat(string(text), 64)
		return child > 0
	})
	return child + liveHeap()
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2].Microseconds()) / 1000
}

// BenchmarkEdit edits one app of 1,000 at a time, making a mistake or fixing it,
// and asks for a completion while that is compiled. A whole compilation, as eval
// does it, is the peer. With -benchtime 1000x it shows whether memory stays flat.
func BenchmarkEdit(b *testing.B) {
	for _, language := range []string{"cue", "hcl"} {
		b.Run(language+"/100-files", func(b *testing.B) { benchmarkEdit(b, "."+language, 100, misspell) })
		b.Run(language+"/1-file", func(b *testing.B) { benchmarkEdit(b, "."+language, 1, misspell) })
		b.Run(language+"/1-file-syntax", func(b *testing.B) { benchmarkEdit(b, "."+language, 1, halfType) })
		b.Run(language+"/1-file-new-line", func(b *testing.B) { benchmarkEdit(b, "."+language, 1, addLine) })
	}
}

// These give the line of the first app's image, from a right one, for an edit that is to make a mistake or none.

func misspell(line string, wrong bool) string {
	if wrong {
		return strings.Replace(line, "image", "imagee", 1)
	}
	return line
}

func halfType(line string, wrong bool) string {
	if wrong {
		return line + " 1"
	}
	return line
}

// addLine moves all the other apps down.
func addLine(line string, wrong bool) string { return misspell(line, wrong) + "\n" }

// thousandApps writes a tree in which each app has a route, a volume and six objects.
func thousandApps(b *testing.B, extension string, files int) (dir string) {
	app := map[string]string{".cue": `apps: workload: app%[1]d: {
	image: "registry.example/app%[1]d:1.0"
	replicas: %[2]d
	ports: http: 8080
	needs: http: {}
	needs: volume: data: {size: "%[2]dGi", access: "ReadWriteMany"}
	env: URL: needs.http.publicUrl
	files: "/etc/title": "Site %[1]d"
	mounts: "/data": needs.volume.data.mount
}
`, ".hcl": `apps "workload" "app%[1]d" {
  image = "registry.example/app%[1]d:1.0"
  replicas = %[2]d
  ports = { http = 8080 }
  needs "http" {}
  needs "volume" "data" {
    size   = "%[2]dGi"
    access = "ReadWriteMany"
  }
  env = { URL = needs.http.publicUrl }
  files = { "/etc/title" = "Site %[1]d" }
  mounts = { "/data" = needs.volume.data.mount }
}
`}[extension]
	archive := []byte(`-- cluster.cue --
cluster: name: "bench"
providers: {dns: apps.zone.main, http: apps.traefik.main}
apps: zone: main: zone: "bench.example"
apps: traefik: main: {}
`)
	for i := range 1000 {
		if i%(1000/files) == 0 {
			archive = fmt.Appendf(archive, "-- apps/%d%s --\n", i, extension)
		}
		archive = fmt.Appendf(archive, app, i, 1+i%3)
	}
	return tree(b, string(archive))
}

func benchmarkEdit(b *testing.B, extension string, files int, change func(line string, wrong bool) string) {
	dir, file := thousandApps(b, extension, files), "apps/0"+extension
	begin := time.Now()
	result, err := project.Load(b.Context(), project.Options{Dir: dir})
	if err != nil || len(result.Diagnostics) > 0 {
		b.Fatal(err, result.Diagnostics)
	}
	whole := time.Since(begin)

	b.Setenv(heapFile, filepath.Join(b.TempDir(), "heap"))
	c := start(b, dir)
	c.know(file)
	var toDiagnostics, toCompletion []time.Duration
	edit := func() {
		// Each edit gives a text that was never seen, and every other one has a mistake.
		n := len(toDiagnostics)
		old := c.text(file)
		at := c.find(file, "image")
		line := change(fmt.Sprintf("image%s \"registry.example/app:%d\"", map[string]string{".cue": ":", ".hcl": " ="}[extension], n), n%2 == 0)
		begin := time.Now()
		c.splice(file, at, at+strings.IndexByte(old[at:], '\n'), line)
		items := c.complete(c.at(file, "needs.http.‸"))
		toCompletion = append(toCompletion, time.Since(begin))
		mistakes := c.settle(file)
		toDiagnostics = append(toDiagnostics, time.Since(begin))
		if len(items) == 0 || (len(mistakes) == 0) != (n%2 == 1) {
			b.Fatalf("edit %d gave %d items and %+v", n, len(items), mistakes)
		}
	}
	for range 4 {
		edit()
	}
	c.know(file)
	before := heaps(b)
	for b.Loop() {
		edit()
	}
	c.know(file)
	// A mistake spares some steps, so the edits that make one are timed apart.
	var byKind [2][]time.Duration
	for n, took := range toDiagnostics {
		byKind[n%2] = append(byKind[n%2], took)
	}
	b.ReportMetric(median(byKind[0]), "ms-to-mistake")
	b.ReportMetric(median(byKind[1]), "ms-to-diagnostics")
	b.ReportMetric(median(toCompletion), "ms-to-completion")
	b.ReportMetric(float64(whole.Milliseconds()), "ms-whole-compile")
	b.ReportMetric(before, "MiB-before")
	b.ReportMetric(heaps(b), "MiB-after")
}
