package compile_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"podc.dev/podc/compile"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/test/testenv"
	"podc.dev/podc/object"
)

// expectEdges compares every edge but those to Namespaces, as "Kind/name why Kind/name [until]".
func expectEdges(t *testing.T, set *object.Set, want string) {
	t.Helper()
	expectSortsAgain(t, set)
	var got []string
	for _, o := range set.Objects {
		for _, e := range o.After {
			if e.Why != "namespace" {
				line := fmt.Sprintf("%s/%s %s %s/%s %s", o.Ref.Kind, o.Ref.Name, e.Why, e.On.Kind, e.On.Name, e.Until)
				got = append(got, strings.TrimSpace(line))
			}
		}
	}
	slices.Sort(got)
	if text := strings.Join(got, "\n"); text != strings.TrimSpace(want) {
		t.Errorf("got\n%s\nwant%s", text, want)
	}
}

const providers = `
-- contracts/store/contract.cue --
blocking: true
-- contracts/route/contract.cue --
blocking: false
-- modules/db/module.cue --
needs: runtime: image: "db:1"
provides: store: objects: x: {apiVersion: "v1", kind: "Secret"}
-- modules/bare/module.cue --
needs: runtime: image: "db:1"
provides: store: {}
-- modules/proxy/module.cue --
needs: runtime: image: "proxy:1"
provides: route: objects: x: {apiVersion: "v1", kind: "ConfigMap"}
`

func TestProvidersAndBlockingNeeds(t *testing.T) {
	expectEdges(t, build(t, compile.Options{Dir: tree(t, `
providers: {store: apps.db.main, route: apps.proxy.main}
apps: db: main: needs: route: {}
apps: proxy: main: needs: {store: {}, route: {}}
apps: bare: main: {}
apps: workload: web: {image: "web:1", ports: http: 80, needs: store: provider: apps.bare.main}
`+providers)}), `
ConfigMap/db provider Deployment/proxy
ConfigMap/db provider Secret/proxy
ConfigMap/proxy provider Deployment/proxy
Deployment/proxy blocking Secret/proxy
Deployment/web blocking Deployment/bare
Secret/proxy provider Deployment/db
`)
}

func TestDependsOn(t *testing.T) {
	expectEdges(t, build(t, compile.Options{Dir: tree(t, `
apps: workload: a: {image: "a:1", namespace: "shared", dependsOn: [apps.manifests.empty]}
apps: manifests: empty: dependsOn: [apps.workload.b]
apps: workload: b: {image: "b:1", namespace: "shared", needs: route: provider: apps.proxy.main}
apps: proxy: main: dependsOn: [apps.workload.b]
`+providers)}), `
ConfigMap/b provider Deployment/proxy
Deployment/a dependsOn ConfigMap/b
Deployment/a dependsOn Deployment/b
Deployment/proxy dependsOn Deployment/b
`)
}

func TestWebhooksAndCRDs(t *testing.T) {
	expectEdges(t, build(t, compile.Options{Dir: tree(t, `
apps: workload: hook: {
	image: "hook:1"
	ports: https: 443
	objects: settings: {apiVersion: "v1", kind: "ConfigMap"}
	objects: webhook: {
		apiVersion: "admissionregistration.k8s.io/v1"
		kind:       "ValidatingWebhookConfiguration"
		webhooks: [{
			name: "all.example.com", sideEffects: "None", admissionReviewVersions: ["v1"]
			clientConfig: service: {name: "hook", namespace: "hook"}
			namespaceSelector: matchExpressions: [{key: "kubernetes.io/metadata.name", operator: "NotIn", values: ["exempt"]}]
			rules: [{operations: ["CREATE"], apiGroups: ["", "example.com"], apiVersions: ["*"], resources: ["pods", "configmaps", "gizmos"]}]
		}]
	}
}
apps: workload: web: {image: "web:1", ports: http: 80, objects: g: {apiVersion: "example.com/v1", kind: "Gadget"}}
apps: workload: exempt: image: "web:1"
apps: manifests: crd: objects: x: {
	apiVersion: "apiextensions.k8s.io/v1"
	kind:       "CustomResourceDefinition"
	metadata: name: "gizmos.example.com"
	spec: {group: "example.com", scope: "Namespaced", names: {kind: "Gadget", plural: "gizmos"}}
	spec: versions: [{name: "v1", served: true, storage: true, schema: openAPIV3Schema: type: "object"}]
}`)}), `
Deployment/web webhook Deployment/hook
Deployment/web webhook Service/hook
Deployment/web webhook ValidatingWebhookConfiguration/hook
Gadget/web crd CustomResourceDefinition/gizmos.example.com
Gadget/web webhook Deployment/hook
Gadget/web webhook Service/hook
Gadget/web webhook ValidatingWebhookConfiguration/hook
ValidatingWebhookConfiguration/hook webhook ConfigMap/hook written
ValidatingWebhookConfiguration/hook webhook Deployment/hook started
ValidatingWebhookConfiguration/hook webhook Service/hook written
`)
}

func TestLateSourcesAndWaves(t *testing.T) {
	set := build(t, compile.Options{Dir: tree(t, `
apps: manifests: a: objects: {
	copy: {apiVersion: "v1", kind: "Secret", metadata: name: "copy", stringData: k: secretRef: {name: "tls", key: "tls.key"}}
	cert: {apiVersion: "cert-manager.io/v1", kind: "Certificate", spec: secretName: "tls"}
	first: {apiVersion: "v1", kind: "ConfigMap", metadata: annotations: "podc.dev/wave": "-1"}
}`)})
	expectEdges(t, set, "\nSecret/copy late Certificate/a")
	var kinds []string
	for _, o := range set.Objects {
		kinds = append(kinds, o.Ref.Kind)
	}
	if got := strings.Join(kinds, " "); got != "Namespace ConfigMap Certificate Secret" {
		t.Error(got)
	}
}

func TestHooks(t *testing.T) {
	render := func(_ context.Context, request compile.ChartRequest) (objects []compile.ChartObject, _ diag.List, _ error) {
		for name, hook := range map[string]*object.Hook{
			"early":  {Events: []string{"pre-install"}, Weight: -1},
			"last":   {Events: []string{"post-install", "pre-delete"}},
			"aside":  {Events: []string{"pre-delete", "post-rollback"}},
			"plain":  nil,
			"either": {Events: []string{"post-install", "pre-upgrade"}},
		} {
			body := testenv.Parse(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+"}}")[0]
			objects = append(objects, compile.ChartObject{Body: body, Hook: hook, Random: []string{"/data/" + request.Release}})
		}
		return objects, nil, nil
	}
	set := build(t, compile.Options{RenderChart: render, Dir: tree(t, `
apps: helm: a: {chart: path: "chart", objects: own: {apiVersion: "v1", kind: "Secret"}}
-- chart/Chart.yaml --
`)})
	expectEdges(t, set, `
ConfigMap/either hook ConfigMap/early
ConfigMap/last hook ConfigMap/early
ConfigMap/last hook ConfigMap/either
ConfigMap/last hook ConfigMap/plain written
ConfigMap/last hook Secret/a written
ConfigMap/plain hook ConfigMap/early
ConfigMap/plain hook ConfigMap/either
`)
	if len(set.Hooks) != 1 || set.Hooks[0].Ref.String() != "ConfigMap/a/aside" {
		t.Errorf("set aside are %v", set.Hooks)
	}
	if got := find(t, set, "ConfigMap/a/plain"); got.Source != object.FromChart || !slices.Equal(got.Random, []string{"/data/a"}) {
		t.Errorf("%+v", got)
	}
}

const webhookTree = `
#Webhook: {
	_rules: [...], _policy: *"Fail" | string
	apiVersion: "admissionregistration.k8s.io/v1"
	kind:       "MutatingWebhookConfiguration"
	metadata: {...}
	webhooks: [{
		name: "a.example.com", sideEffects: "None", admissionReviewVersions: ["v1"], failurePolicy: _policy
		clientConfig: service: {name: "hook", namespace: "hook"}
		rules: [{operations: ["CREATE"], apiGroups: ["*"], apiVersions: ["*"], resources: _rules}]
	}]
}
apps: workload: hook: {image: "hook:1", ports: https: 443}
`

func TestWhatAWebhookWaitsFor(t *testing.T) {
	for name, c := range map[string]struct{ tree, want string }{
		"it fails open": {`apps: workload: hook: objects: w: #Webhook & {_rules: ["pods", "secrets"], _policy: "Ignore"}`, `
MutatingWebhookConfiguration/hook webhook Deployment/hook written
MutatingWebhookConfiguration/hook webhook Service/hook written`},
		"it would lock podc out": {`apps: workload: hook: objects: w: #Webhook & {_rules: ["secrets"]}`, `
MutatingWebhookConfiguration/hook webhook Deployment/hook
MutatingWebhookConfiguration/hook webhook Service/hook`},
		"it admits what its backend needs": {`
apps: workload: hook: objects: w: #Webhook & {_rules: ["certificates", "rolebindings"]}
apps: workload: hook: {mounts: "/tls": secret: {secretName: "tls", optional: true}, pod: serviceAccountName: "hook"}
apps: manifests: pki: namespace: "hook"
apps: manifests: pki: objects: {
	for name in ["tls", "other"] {
		(name): {apiVersion: "cert-manager.io/v1", kind: "Certificate", metadata: "name": name, spec: secretName: name}
	}
	binding: {apiVersion: "rbac.authorization.k8s.io/v1", kind: "RoleBinding", subjects: [{kind: "ServiceAccount", name: "hook"}]}
	binding: roleRef: {apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "view"}
}`, `
Certificate/other webhook Deployment/hook
Certificate/other webhook MutatingWebhookConfiguration/hook
Certificate/other webhook Service/hook
MutatingWebhookConfiguration/hook webhook Certificate/tls written
MutatingWebhookConfiguration/hook webhook Deployment/hook written
MutatingWebhookConfiguration/hook webhook RoleBinding/pki written
MutatingWebhookConfiguration/hook webhook Service/hook written`},
		"it admits the pods of a sibling": {`
apps: workload: hook: objects: w: #Webhook & {_rules: ["pods"]}
apps: workload: hook: objects: p: {apiVersion: "batch/v1", kind: "Job", spec: template: spec: restartPolicy: "Never"}
apps: workload: hook: objects: p: spec: template: spec: containers: [{name: "c", image: "c:1"}]`, `
MutatingWebhookConfiguration/hook webhook Deployment/hook started
MutatingWebhookConfiguration/hook webhook Job/hook started
MutatingWebhookConfiguration/hook webhook Service/hook written`},
		"it is an APIService": {`
apps: workload: hook: objects: api: {
	apiVersion: "apiregistration.k8s.io/v1", kind: "APIService", metadata: name: "v1.example.com"
	spec: {group: "example.com", version: "v1", groupPriorityMinimum: 1, versionPriority: 1, service: {name: "hook", namespace: "hook"}}
}
apps: manifests: user: objects: g: {apiVersion: "example.com/v1", kind: "Gadget"}`, `
APIService/v1.example.com webhook Deployment/hook written
APIService/v1.example.com webhook Service/hook written
Gadget/user webhook APIService/v1.example.com
Gadget/user webhook Deployment/hook
Gadget/user webhook Service/hook`},
	} {
		t.Run(name, func(t *testing.T) {
			expectEdges(t, build(t, compile.Options{Dir: tree(t, webhookTree+c.tree)}), c.want)
		})
	}
}

// The engine writes an object after the lower waves that come before it, and the backend may need both configurations.
func TestNoWebhookFollowsWhatWaitsForItsBackend(t *testing.T) {
	set := build(t, compile.Options{Dir: tree(t, webhookTree+`
apps: workload: hook: objects: {
	a: #Webhook & {_rules: ["ingresses"]}
	b: #Webhook & {_rules: ["gadgets"]}
	route: {apiVersion: "networking.k8s.io/v1", kind: "Ingress", spec: defaultBackend: service: {name: "hook", port: number: 443}}
}
apps: workload: hook: objects: {a: metadata: name: "a", b: metadata: name: "b"}`)})
	if last := set.Objects[len(set.Objects)-1].Ref; last.Kind != "Ingress" {
		t.Errorf("%s is last", last)
	}
}

func TestPoliciesAndTokens(t *testing.T) {
	expectEdges(t, build(t, compile.Options{Dir: tree(t, `
apps: manifests: base: namespace: "shop"
apps: manifests: base: objects: {
	limits: {apiVersion: "v1", kind: "LimitRange"}
	quota: {apiVersion: "v1", kind: "ResourceQuota"}
	for name, isDefault in {usual: true, high: false} {
		(name): {apiVersion: "scheduling.k8s.io/v1", kind: "PriorityClass", metadata: "name": name, value: 1, globalDefault: isDefault}
	}
	sandbox: {apiVersion: "node.k8s.io/v1", kind: "RuntimeClass", handler: "runsc"}
	disks: {apiVersion: "storage.k8s.io/v1", kind: "StorageClass", provisioner: "x"}
	disks: metadata: annotations: "storageclass.kubernetes.io/is-default-class": "true"
	account: {apiVersion: "v1", kind: "ServiceAccount"}
	token: {apiVersion: "v1", kind: "Secret", type: "kubernetes.io/service-account-token"}
	token: metadata: annotations: "kubernetes.io/service-account.name": "base"
}
apps: workload: web: {image: "web:1", namespace: "shop", needs: volume: data: size: "1Gi", mounts: "/data": needs.volume.data.mount}
apps: manifests: far: objects: pod: {apiVersion: "v1", kind: "Pod"}
apps: manifests: far: objects: pod: spec: {priorityClassName: "high", runtimeClassName: "base", containers: [{name: "c", image: "c:1"}]}
`)}), `
Deployment/web policy LimitRange/base written
Deployment/web policy PriorityClass/usual written
Deployment/web policy ResourceQuota/base written
PersistentVolumeClaim/web-data policy LimitRange/base written
PersistentVolumeClaim/web-data policy ResourceQuota/base written
PersistentVolumeClaim/web-data policy StorageClass/base written
Pod/far policy PriorityClass/high written
Pod/far policy RuntimeClass/base written
Secret/base account ServiceAccount/base written
`)
}

func TestWorkloadsFollowWhatTheyRead(t *testing.T) {
	expectEdges(t, build(t, compile.Options{Dir: tree(t, `
apps: [string]: [string]: namespace: "shop"
apps: manifests: base: objects: {
	settings: {apiVersion: "v1", kind: "ConfigMap", data: k: "v"}
	for name, value in {made: generate: {}, copy: secretRef: {name: "outside", key: "k"}, second: secretRef: {name: "copy", key: "k"}} {
		(name): {apiVersion: "v1", kind: "Secret", metadata: "name": name, stringData: k: value}
	}
}
apps: manifests: later: {dependsOn: [apps.workload.web], objects: c: {apiVersion: "v1", kind: "ConfigMap"}}
apps: workload: web: {
	image: "web:1"
	env: A: valueFrom: configMapKeyRef: {name: "base", key: "k", optional: true}
	mounts: {for name in ["made", "copy", "second"] {"/\(name)": secret: secretName: name}}
	mounts: "/later": configMap: {name: "later", optional: true}
}`)}), `
ConfigMap/later dependsOn Deployment/web
Deployment/web config ConfigMap/base written
Deployment/web config Secret/made written
Secret/second late Secret/copy
`)
}

const sharedCRD = `
#CRD: {
	apiVersion: "apiextensions.k8s.io/v1"
	kind:       "CustomResourceDefinition"
	metadata: {name: "gadgets.example.com", ...}
	spec: {group: "example.com", scope: *"Namespaced" | string, names: {kind: "Gadget", plural: "gadgets"}}
	spec: versions: [{name: "v1", served: true, storage: true, schema: openAPIV3Schema: type: "object"}]
}
apps: manifests: a: {dependsOn: [apps.workload.b], labels: release: "a", objects: {crd: #CRD, again: #CRD}}
apps: workload: b: {image: "b:1", labels: {release: "b", team: "b"}, annotations: "podc.dev/retain": "true", objects: crd: #CRD}
`

func TestTheSameCRDCountsOnce(t *testing.T) {
	set := build(t, compile.Options{Dir: tree(t, sharedCRD)})
	expectEdges(t, set, "\nDeployment/b crd CustomResourceDefinition/gadgets.example.com")
	crd := find(t, set, "CustomResourceDefinition.apiextensions.k8s.io/gadgets.example.com")
	want := "[apps.workload.b] map[annotations:map[podc.dev/app:apps.manifests.a podc.dev/retain:true] " +
		"labels:map[podc.dev/cluster:test release:a team:b] name:gadgets.example.com]"
	if got := fmt.Sprint(crd.SharedWith, crd.Body["metadata"]); got != want {
		t.Error(got)
	}
	result := run(t, compile.Options{Dir: tree(t, sharedCRD+`apps: workload: b: objects: crd: spec: scope: "Cluster"`)})
	if len(result.Diagnostics) != 1 || result.Diagnostics[0].Code != diag.DuplicateObject {
		t.Error(result.Diagnostics)
	}
}
