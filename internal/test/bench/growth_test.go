package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"podc.dev/podc/internal/sandbox"
	"podc.dev/podc/internal/test/testenv"
)

// lines repeats a format, which takes a number and the one before it.
func lines(n int, format string) string {
	var text strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&text, format+"\n", i, i-1)
	}
	return text.String()
}

const cluster = "-- cluster.cue --\ncluster: name: \"bench\"\n"

// writeTree unpacks an archive, whose files may lie beside the tree.
func writeTree(b *testing.B, name, text string) string {
	archive, root := txtar.Parse([]byte(text)), benchDir(b, name)
	for i, f := range archive.Files {
		archive.Files[i].Name = filepath.Join("tree", f.Name)
	}
	must(b, txtar.Write(archive, root))
	return filepath.Join(root, "tree")
}

// dependsOnTree has two instances of n objects, of which one depends on the other. Each has one object with a text.
func dependsOnTree(n int, text string) string {
	tree := cluster + `apps: manifests: {a: files: ["a.yaml"], b: {files: ["b.yaml"], dependsOn: [apps.manifests.a]}}` + "\n"
	for _, name := range []string{"a", "b"} {
		tree += fmt.Sprintf("-- %s.yaml --\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c0}, data: {text: %q}}\n", name, text) +
			lines(n-1, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%[1]d}}")
	}
	return tree
}

// benchmarkDependsOnCluster takes the instances of dependsOnTree from their first apply to their deletion. It gives
// podc's own processor time, since most of the wait is for the server.
func benchmarkDependsOnCluster(b *testing.B) {
	const size = 2000
	costs := map[string]map[int]*cost{}
	for b.Loop() {
		for _, n := range []int{size / 10, size} {
			c := testenv.Private(b, sandbox.Options{Bare: true})
			first, second := writeTree(b, "first", dependsOnTree(n, "1")), writeTree(b, "second", dependsOnTree(n, "2"))
			saved := filepath.Join(b.TempDir(), "plan")
			for _, step := range [][]string{
				{"apply", "apply", first}, {"plan", "plan", "--out", saved, second}, {"saved", "apply", "--plan", saved, second},
				{"rollback", "rollback", "--confirm", second}, {"delete", "delete", "--all", "--confirm", "--wait=false", second},
			} {
				if costs[step[0]] == nil {
					costs[step[0]] = map[int]*cost{size / 10: {}, size: {}}
				}
				costs[step[0]][n].add(podc(b).on(c).run(b, 0, step[1:]...))
			}
			c.Stop()
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, bySize := range costs {
		b.ReportMetric(bySize[size].cpu.Seconds()/float64(b.N), name+"-cpu-s")
		b.ReportMetric(float64(bySize[size].peakBytes>>20), name+"-MiB")
		b.ReportMetric(float64(bySize[size].cpu)/float64(bySize[size/10].cpu), name+"-ratio")
	}
}

// BenchmarkScale runs jobs that could grow faster than their input, at a size and at a tenth of it.
func BenchmarkScale(b *testing.B) {
	b.Run("dependsOn-applied", benchmarkDependsOnCluster)
	for _, job := range []struct {
		name, command string
		size, status  int
		tree          func(n int) string
	}{
		{"vars", "explain vars.v1", 2000, 0, func(n int) string {
			return cluster + lines(n, `vars: v%[1]d: "web:%[1]d"`+"\napps: workload: a%[1]d: image: vars.v%[1]d")
		}},
		{"chain", "explain vars.v0", 400, 0, func(n int) string {
			return cluster + "vars: v0: \"web:1\"\n" + lines(n, "vars: v%[1]d: vars.v%[2]d\napps: workload: a%[1]d: image: vars.v%[1]d")
		}},
		{"references", "eval", 2000, 1, func(n int) string {
			return cluster + lines(n, `apps: workload: app%[1]d: {image: "web:1", dependsOn: [apps.workload.ap%[1]d]}`)
		}},
		{"undeclared-vars", "eval", 2000, 1, func(n int) string {
			return cluster + lines(n, `vars: image%[1]d: "web:1"`+"\napps: workload: a%[1]d: image: vars.imag%[1]d")
		}},
		{"includes", "eval", 500, 0, func(n int) string {
			return fmt.Sprintf("%scluster: include: [\"../t%d\"]\n-- ../t0/t.cue --\n", cluster, n) +
				lines(n, "-- ../t%[1]d/t.hcl --\ncluster { include = [\"../t%[2]d\"] }\napps \"workload\" \"a%[1]d\" { image = \"web:1\" }")
		}},
		{"dependsOn", "eval", 2000, 0, func(n int) string { return dependsOnTree(n, "1") }},
		{"env", "eval", 10000, 0, func(n int) string {
			return cluster + fmt.Sprintf("apps: workload: a: {image: \"web:1\", env: {A%d: \"x\"\n", n) + lines(n, `A%[2]d: "$(A%[1]d)"`) + "}}\n"
		}},
	} {
		b.Run(job.name, func(b *testing.B) {
			podc := podc(b)
			runner := func(n int) func() cost {
				tree := writeTree(b, fmt.Sprint(job.name, "-", n), job.tree(n))
				return func() cost { return podc.run(b, job.status, append(strings.Fields(job.command), tree)...) }
			}
			tenth, whole := runner(job.size/10), runner(job.size)
			var few, many cost
			for b.Loop() {
				few.add(tenth())
				many.add(whole())
			}
			few.report(b, "tenth")
			many.report(b, "whole")
			b.ReportMetric(float64(many.wall)/float64(few.wall), "ratio")
		})
	}
}
