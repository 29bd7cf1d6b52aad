package repeats

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

const repeated = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      imagePullSecrets: [{name: pull}, {name: pull}]
      hostAliases: [{ip: 10.0.0.1, hostnames: [a]}, {ip: 10.0.0.1, hostnames: [b]}]
      containers:
      - name: web
        image: web:1
        env: [{name: A, value: "1"}, {name: B, value: b}, {name: A, value: "2"}, {name: A, value: "3"}]
        ports:
        - {name: http, containerPort: 80, hostPort: 8080}
        - {name: metrics, containerPort: 80, protocol: TCP}
        - {name: quic, containerPort: 80, protocol: UDP}
        readinessProbe: {httpGet: {port: http}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: http}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: other}, spec: {selector: {app: other}, ports: [{port: 80, targetPort: http}]}}
`

func TestWhatKubernetesCreatesPassesAServerSideApply(t *testing.T) {
	bodies := testenv.Parse(t, repeated)
	merged := Merge(bodies)
	want := testenv.Parse(t, strings.NewReplacer(
		"{name: pull}, ", "",
		"hostnames: [a]}, {ip: 10.0.0.1, hostnames: [b]", "hostnames: [a, b]",
		`{name: A, value: "1"}, `, "", `{name: A, value: "2"}, `, "",
		"http, containerPort: 80, hostPort: 8080}\n        - {name: metrics,", "metrics, hostPort: 8080,",
		"{port: http}", "{port: 80}",
		"web}, ports: [{port: 80, targetPort: http", "web}, ports: [{port: 80, targetPort: 80",
	).Replace(repeated))
	if diff := cmp.Diff(want, bodies); diff != "" || len(merged) != 5 {
		t.Fatal(diff, merged)
	}
	const env = "/spec/template/spec/containers/0/env"
	moved := Move([]string{env + "/0/value", env + "/1/value", env + "/3/value", env, "/spec"}, 0, merged)
	if !slices.Equal(moved, []string{env + "/0/value", env + "/1/value", env, "/spec"}) {
		t.Errorf("the fields have moved to %v", moved)
	}

	cluster := testenv.Shared(t)
	list, _ := json.Marshal(item{"apiVersion": "v1", "kind": "List", "items": bodies})
	cluster.Kubectl(t, repeated, "create", "--dry-run=server", "--validate=false", "-n", "default", "-f", "-")
	cluster.Kubectl(t, string(list), "apply", "--server-side", "--dry-run=server", "-n", "default", "-f", "-")
}

// environment gives what the kubelet makes of a list of variables.
func environment(list []any) map[string]string {
	values := map[string]string{}
	for _, variable := range list {
		values[data.String(variable, "name")] = reference().ReplaceAllStringFunc(data.String(variable, "value"), func(found string) string {
			if value, defined := values[strings.Trim(found, "$()")]; defined {
				return value
			}
			return strings.Replace(found, "$$", "$", 1)
		})
	}
	maps.DeleteFunc(values, func(name, _ string) bool { return strings.HasPrefix(name, "PODC_EARLIER_") })
	return values
}

func TestVariablesKeepTheirValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var written []any
		for range rapid.IntRange(2, 8).Draw(t, "count") {
			written = append(written, item{
				"name":  rapid.StringMatching(`[ABC]`).Draw(t, "name"),
				"value": rapid.StringMatching(`([0-9]|\$?\$\([ABC]\)){0,3}`).Draw(t, "value"),
			})
		}
		container := item{"env": data.Clone(written)}
		Merge([]item{{"apiVersion": "v1", "kind": "Pod", "spec": item{"containers": []any{container}}}})
		merged, names := data.List(container, "env"), map[string]bool{}
		for _, variable := range merged {
			names[data.String(variable, "name")] = true
		}
		if len(names) != len(merged) || !maps.Equal(environment(merged), environment(written)) {
			t.Fatalf("%v becomes %v", written, merged)
		}
	})
}
