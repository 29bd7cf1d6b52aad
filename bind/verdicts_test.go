package bind_test

import (
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"podc.dev/podc/compile"
)

// neighbours gives texts that change what a check finds in an instance which is itself left alone. The first ones have no mistake.
func neighbours() map[string][]string {
	beside := func(key, body string) string {
		return "apps: keep: " + key + ": {namespace: \"web\", objects: o: {" + body + "}}"
	}
	claim := func(mode string) string {
		return beside("disk", `apiVersion: "v1", kind: "PersistentVolumeClaim"
			spec: {accessModes: ["`+mode+`"], resources: requests: storage: "1Gi"}`)
	}
	config := func(name, key string) string {
		return beside("config", `apiVersion: "v1", kind: "ConfigMap", metadata: name: "`+name+`", data: `+key+`: "1"`)
	}
	secret := func(key string) string {
		return beside("login", `apiVersion: "v1", kind: "Secret", stringData: `+key+`: generate: {}`)
	}
	ingress := func(key, host, port string) string {
		return beside(key, `apiVersion: "networking.k8s.io/v1", kind: "Ingress", spec: rules: [{host: "`+host+
			`", http: paths: [{path: "/", pathType: "Prefix", backend: service: {name: "web", port: number: `+port+`}}]}]`)
	}
	inHCL := func(image string) string { return "apps \"workload\" \"other\" {\n  image = " + image + "\n}\n" }
	const issued = `apiVersion: "cert-manager.io/v1", kind: "Certificate", spec: secretName: "login"`
	return map[string][]string{
		"web.cue": {`apps: workload: web: {
			image: "web:1", user: 1000, replicas: 2, ports: {http: 80, other: 81}, files: "/etc/a": "notes.txt"
			mounts: "/data": persistentVolumeClaim: claimName: "disk"
			env: DB_HOST: "db"
			env: A: valueFrom: configMapKeyRef: {name: "config", key: "a"}
			env: B: valueFrom: secretKeyRef: {name: "login", key: "a"}
		}`, `apps: workload: web: {image: "web:1", ports: other: 81}`, `apps: workload: web: {image: "web:\(vars.tag)", imagee: 1}`, ""},
		"claim.cue": {claim("ReadWriteMany"), strings.Replace(claim("ReadWriteMany"), "1Gi", "1Ti", 1),
			claim("ReadWriteOnce"), claim("ReadWriteOncePod"), ""},
		"config.cue": {config("config", "a"), config("config", "b"), config("confik", "a"), ""},
		"secret.cue": {secret("a"), secret("b"), ""},
		"issued.cue": {"", beside("issued", issued)},
		"first.cue":  {ingress("first", "a.example", "81"), ingress("first", "b.example", "81"), ingress("first", "b.example", "80"), ""},
		"second.cue": {ingress("second", "b.example", "80"), "\n\n" + ingress("second", "b.example", "80")},
		"scaler.cue": {"", beside("scaler", `apiVersion: "autoscaling/v2", kind: "HorizontalPodAutoscaler", spec: {maxReplicas: 3
			scaleTargetRef: {apiVersion: "apps/v1", kind: "Deployment", name: "web"}}`)},
		"waits.cue": {"",
			beside("waits", `apiVersion: "v1", kind: "ConfigMap", metadata: annotations: "podc.dev/depends-on": "ConfigMap/config"`),
			beside("waits", `apiVersion: "v1", kind: "ConfigMap", metadata: annotations: "podc.dev/wave": "70"`)},
		"service.cue": {"", beside("db", `apiVersion: "v1", kind: "Service", spec: ports: [{port: 1}]`),
			beside("db", `apiVersion: "v1", kind: "Service", spec: {clusterIP: "None", ports: [{port: 1}]}`)},
		"spaces.cue": {"", `cluster: namespaces: web: labels: a: "b"`, `cluster: namespaces: web: annotations: a: "b"`,
			`apps: keep: disk: labels: a: "b"`, `apps: workload: web: dependsOn: [apps.workload.reader]`},
		"gates.cue": {"", `gates: g: {match: kind: "Deployment", require: "true"}`, `gates: g: {match: kind: "Deployment", require: "false"}`,
			`gates: g: {match: kind: "Job", require: "false"}`},
		"vars.cue":    {`vars: tag: "1"`, `vars: tag: "2"`, `vars: tag: "a b"`},
		"reader.cue":  {`apps: workload: reader: image: "r:\(vars.tag)"`, `apps: workload: reader: image: "\(app.name):\(cluster.name)"`},
		"pattern.cue": {"", `apps: workload: [string]: user: 1000`, `apps: workload: reader: name: "renamed"`, "x: nothing"},
		"other.hcl":   {inHCL(`"o:${local.tag}"`), inHCL(`"o:${vars.tag}"`), "\n" + inHCL(`"o:${vars.tag}"`), inHCL(`"o:${needs.runtime.host}"`)},
		"locals.hcl":  {`locals { tag = "1" }`, `locals { tag = "2" }`, ""},
	}
}

func TestChecksThroughACacheFindWhatColdOnesDo(t *testing.T) {
	e, all := newEditor(write(t, "")), neighbours()
	files := slices.Sorted(maps.Keys(all))
	for _, file := range files {
		e.set(file, all[file][0])
	}
	result := e.compilesAsCold(t, "no edit", &compile.Result{})
	if len(result.Diagnostics) > 0 {
		t.Fatal(result.Diagnostics)
	}
	result = e.makesAndUndoesEachEdit(t, all, result)
	r := rand.New(rand.NewPCG(1, 5))
	for range *seeds {
		// Most edits are undone soon, since an instance with a warning is always checked.
		file := files[r.IntN(len(files))]
		e.set(file, all[file][r.IntN(len(all[file]))])
		for range 3 {
			file := files[r.IntN(len(files))]
			e.set(file, all[file][0])
		}
		result = e.compilesAsCold(t, "an edit of "+file, result)
	}

	e.set("web.cue", all["web.cue"][0])
	result = e.compilesAsCold(t, "the last edit", result)
	if err := os.WriteFile(filepath.Join(e.Dir, "notes.txt"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	clear(e.cold)
	e.compilesAsCold(t, "a new file", result)
}
