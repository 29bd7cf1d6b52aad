package runtime_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"podc.dev/podc/internal/sandbox"
	"podc.dev/podc/internal/testenv"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

const benchApp = `
{apiVersion: v1, kind: Namespace, metadata: {name: $APP, labels: {podc.dev/cluster: $CLUSTER}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {$META}, data: {a: b}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {$META}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Service, metadata: {$META}, spec: {clusterIP: None, selector: {app: web}, ports: [{name: http, port: 80}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {$META}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},
  spec: {containers: [{name: main, image: web, ports: [{containerPort: 80}], env: [{name: A, value: a}, {name: B, value: b}]}]}}}}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {$META}, spec: {defaultBackend: {service: {name: web, port: {name: http}}}}}
---
`

func benchSet(b *testing.B, apps int) (set *object.Set, manifest []byte) {
	name := testenv.Name("bench")
	set = &object.Set{Cluster: object.Cluster{Name: name, StateNamespace: "podc-system"}, Policy: object.DefaultPolicy()}
	for i := range apps {
		app := fmt.Sprint(name, "-", i)
		text := strings.ReplaceAll(benchApp, "$META", "name: web, namespace: $APP, labels: {podc.dev/cluster: $CLUSTER}")
		for n, body := range testenv.Parse(b, strings.NewReplacer("$APP", app, "$CLUSTER", name).Replace(text)) {
			o := &object.Object{Ref: object.RefOf(body), Body: body, App: instance(app), Wave: []int{0, 25, 30, 60, 60, 70}[n]}
			if n > 0 {
				o.After = []object.Edge{{On: object.Ref{Kind: "Namespace", Name: app}}}
			}
			set.Objects, manifest = append(set.Objects, o), append(manifest, asJSON(body)+"\n"...)
		}
	}
	return set, manifest
}

// BenchmarkApply sets the engine beside `kubectl apply --server-side`, on an API
// server with no controllers. PODC_BENCH_APPS replaces the 200 apps of six objects.
func BenchmarkApply(b *testing.B) {
	apps, err := strconv.Atoi(os.Getenv("PODC_BENCH_APPS"))
	if err != nil {
		apps = 200
	}
	c := testenv.Private(b, sandbox.Options{Bare: true})
	seconds := map[string]float64{}
	for b.Loop() {
		set, _ := benchSet(b, apps)
		_, manifest := benchSet(b, apps)
		for _, round := range []string{"first", "again"} {
			start := time.Now()
			engine, _ := runtime.New(runtime.Config{REST: c.Config()})
			if _, err := engine.Apply(b.Context(), set, runtime.Options{NoWait: true}); err != nil {
				b.Fatal(err)
			}
			seconds["podc-"+round] += time.Since(start).Seconds()

			kubectl := exec.Command(testenv.Program(b, "kubectl"), "apply", "--server-side", "--cache-dir", b.TempDir(), "-f", "-")
			kubectl.Env, kubectl.Stdin, start = append(os.Environ(), c.Env()...), bytes.NewReader(manifest), time.Now()
			if output, err := kubectl.CombinedOutput(); err != nil {
				b.Fatalf("kubectl: %v\n%s", err, output)
			}
			seconds["kubectl-"+round] += time.Since(start).Seconds()
		}
	}
	for name, total := range seconds {
		b.ReportMetric(total/float64(b.N), "s/"+name)
	}
}
