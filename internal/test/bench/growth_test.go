package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// lines repeats a format, which takes a number and the one before it.
func lines(n int, format string) string {
	var text strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&text, format+"\n", i, i-1)
	}
	return text.String()
}

// BenchmarkScale runs jobs that could grow faster than their input, at a size and at a tenth of it.
func BenchmarkScale(b *testing.B) {
	const cluster = "-- cluster.cue --\ncluster: name: \"bench\"\n"
	configMaps := func(name string, n int) string {
		return "-- " + name + ".yaml --\n" + lines(n, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%[1]d}}")
	}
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
		{"dependsOn", "eval", 2000, 0, func(n int) string {
			return cluster + `apps: manifests: {a: files: ["a.yaml"], b: {files: ["b.yaml"], dependsOn: [apps.manifests.a]}}` + "\n" +
				configMaps("a", n) + configMaps("b", n)
		}},
		{"env", "eval", 10000, 0, func(n int) string {
			return cluster + fmt.Sprintf("apps: workload: a: {image: \"web:1\", env: {A%d: \"x\"\n", n) + lines(n, `A%[2]d: "$(A%[1]d)"`) + "}}\n"
		}},
	} {
		b.Run(job.name, func(b *testing.B) {
			podc := podc(b)
			runner := func(n int) func() cost {
				archive, root := txtar.Parse([]byte(job.tree(n))), benchDir(b, fmt.Sprint(job.name, "-", n))
				for i, f := range archive.Files {
					archive.Files[i].Name = filepath.Join("tree", f.Name)
				}
				must(b, txtar.Write(archive, root))
				return func() cost {
					return podc.run(b, job.status, append(strings.Fields(job.command), filepath.Join(root, "tree"))...)
				}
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
