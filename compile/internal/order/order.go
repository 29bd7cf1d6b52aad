// Package order finds what each object waits for, and puts a set in apply order.
//
// An edge makes one object wait until another is written, started or healthy, so a needless
// edge can stall a cluster, and a missing one can fail an apply. There are three strengths:
//
//   - Firm edges follow from the tree: a Namespace or CRD before what needs it,
//     dependsOn, providers, blocking needs and hooks. A cycle among them is the
//     user's to break.
//   - Inferred edges follow from how Kubernetes works: a workload after its configuration
//     and the policies that affect it, and a webhook between its backend and what
//     it admits. They are added last, and only where they close no cycle.
//   - Waves are no edges at all. They break ties, and hold an object back until
//     its instance's lower waves are out, unless those wait for it.
//
// Invariants:
//   - Each object comes after all that it waits for.
//   - The order in which objects are given changes nothing.
package order

import (
	"cmp"
	"errors"
	"slices"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
)

// MaxEdges is the most edges that a set may have.
const MaxEdges = 5_000_000

// ErrTooManyEdges is the error for a set past MaxEdges.
var ErrTooManyEdges = errors.New("too many edges")

// The values of Edge.Why.
const (
	WhyNamespace  = "namespace"
	WhyCRD        = "crd"
	WhyDependsOn  = "dependsOn"
	WhyAnnotation = "annotation"
	WhyProvider   = "provider"
	WhyBlocking   = "blocking"
	WhyLate       = "late"
	WhyHook       = edges.WhyHook
	WhyBefore     = "before"
	WhyRecord     = "record"
	WhyWebhook    = "webhook"
	WhyAccount    = "account"
	WhyPolicy     = "policy"
	WhyConfig     = "config"
)

// workloadWave is the wave of Services and workloads.
const workloadWave = 60

// Step is one link of a cycle: Object waits for that of the next step.
type Step struct {
	Object *object.Object
	Why    string
}

// graph names objects by their index in objects, where a lower one goes first in a tie.
type graph struct {
	objects []*object.Object
	index   map[object.Ref]int
	// members lists each instance's objects, in rising order.
	members map[object.Instance][]int
	// waits holds the edges of each object. Several may share a list, which then has no spare capacity.
	waits   [][]edge
	edges   int
	reasons map[reason]*reason
	// crds finds a CRD by the kind that it defines, and shared lists the CRDs that an instance brings and another one has.
	crds   map[object.Ref]int
	shared map[object.Instance][]int
	// supplied remembers the answer of suppliers.
	supplied       map[object.Ref][]int
	stateNamespace string
}

// edge is kept small, since dependsOn makes one for each pair of two instances' objects.
type edge struct {
	on int
	*reason
}

type reason struct {
	why   string
	until object.Milestone
}

// reason gives the same pointer for the same values, so that edges can be compared.
func (g *graph) reason(why string, until object.Milestone) *reason {
	key := reason{why, until}
	if g.reasons[key] == nil {
		g.reasons[key] = &reason{why, until}
	}
	return g.reasons[key]
}

// strength orders edges by how long they wait.
func (e edge) strength() int {
	return slices.Index([]object.Milestone{object.UntilWritten, object.UntilStarted, object.UntilHealthy}, e.until)
}

// Sort completes each object's After and reorders the set's objects. They must
// have distinct refs and their waves, and edges only to each other. If there
// are cycles it returns them, and the set is of no use.
func Sort(set *object.Set) ([][]Step, error) {
	advanceRegistrations(set.Objects)
	g := newGraph(set)
	g.addContainers()
	g.addRecords()
	g.addNeeds(set)
	if g.edges <= MaxEdges {
		if err := g.addPrerequisites(); err != nil {
			return nil, err
		}
		g.addWebhooks()
	}
	if g.edges > MaxEdges {
		return nil, ErrTooManyEdges
	}
	g.waits = perList(g.waits, strongest)
	sorted, done := g.sort()
	if len(sorted) < len(g.objects) {
		return g.cycles(done), nil
	}
	for i, after := range perList(g.waits, g.export) {
		g.objects[i].After = after
	}
	for place, i := range sorted {
		set.Objects[place] = g.objects[i]
	}
	return nil, nil
}

// perList converts each object's edges, and a list that several objects share only once.
func perList[T any](waits [][]edge, convert func([]edge) []T) [][]T {
	converted, byStart := make([][]T, len(waits)), map[*edge][]T{}
	for i, list := range waits {
		if len(list) == 0 {
			continue
		}
		if byStart[&list[0]] == nil {
			byStart[&list[0]] = slices.Clip(convert(list))
		}
		converted[i] = byStart[&list[0]]
	}
	return converted
}

// strongest sorts edges, and keeps of those to one object the one that waits longest.
func strongest(waits []edge) []edge {
	slices.SortStableFunc(waits, func(a, b edge) int {
		if a.on != b.on {
			return a.on - b.on
		}
		return b.strength() - a.strength()
	})
	return slices.CompactFunc(waits, func(a, b edge) bool { return a.on == b.on })
}

func (g *graph) export(waits []edge) []object.Edge {
	after := make([]object.Edge, len(waits))
	for i, e := range waits {
		after[i] = object.Edge{On: g.objects[e.on].Ref, Why: e.why, Until: e.until}
	}
	return after
}

func newGraph(set *object.Set) *graph {
	objects := set.Objects
	g := &graph{
		objects:        slices.Clone(objects),
		index:          make(map[object.Ref]int, len(objects)),
		members:        map[object.Instance][]int{},
		waits:          make([][]edge, len(objects)),
		reasons:        map[reason]*reason{},
		crds:           map[object.Ref]int{},
		shared:         map[object.Instance][]int{},
		stateNamespace: set.Cluster.StateNamespace,
	}
	slices.SortFunc(g.objects, func(a, b *object.Object) int {
		if a.Wave != b.Wave {
			return cmp.Compare(a.Wave, b.Wave)
		}
		return a.Ref.Compare(b.Ref)
	})
	for i, o := range g.objects {
		g.index[o.Ref] = i
		g.members[o.App] = append(g.members[o.App], i)
		if IsCRD(o.Ref) {
			g.crds[object.Ref{Group: data.String(o.Body, "spec", "group"), Kind: data.String(o.Body, "spec", "names", "kind")}] = i
		}
		for _, app := range o.SharedWith {
			g.shared[app] = append(g.shared[app], i)
		}
	}
	for i, o := range g.objects {
		for _, e := range o.After {
			g.waits[i] = append(g.waits[i], edge{g.index[e.On], g.reason(e.Why, e.Until)})
		}
	}
	return g
}

// wait makes an object wait until others are healthy.
func (g *graph) wait(i int, why string, on ...int) { g.waitUntil(object.UntilHealthy, i, why, on...) }

// waitUntil adds edges. A Namespace, or a CRD that several instances bring, is shared
// whichever instance it is counted to, so it waits only where an annotation says so.
func (g *graph) waitUntil(until object.Milestone, i int, why string, on ...int) {
	g.edges += len(on)
	if g.edges > MaxEdges || isShared(g.objects[i]) {
		return
	}
	g.waits[i] = slices.Grow(g.waits[i], len(on))
	because := g.reason(why, until)
	for _, j := range on {
		if j != i {
			g.waits[i] = append(g.waits[i], edge{j, because})
		}
	}
}

// waitAll makes many objects wait for the same others. A run of those that had the same edges then shares one list.
func (g *graph) waitAll(objects []int, why string, on []int) {
	var before, after []edge
	for _, i := range objects {
		switch {
		case isShared(g.objects[i]) || slices.Contains(on, i):
			g.wait(i, why, on...)
		case after != nil && slices.Equal(g.waits[i], before):
			g.waits[i], g.edges = after, g.edges+len(on)
		default:
			before = g.waits[i]
			g.wait(i, why, on...)
			after = slices.Clip(g.waits[i])
			g.waits[i] = after
		}
	}
}

func isShared(o *object.Object) bool { return isNamespace(o.Ref) || o.SharedWith != nil }

func isNamespace(ref object.Ref) bool { return ref.Kind == "Namespace" && ref.Group == "" }

// IsCRD reports whether a ref names a CustomResourceDefinition.
func IsCRD(ref object.Ref) bool {
	return ref.Kind == "CustomResourceDefinition" && ref.Group == "apiextensions.k8s.io"
}

// Wave gives the wave of a kind.
func Wave(ref object.Ref) int {
	switch ref.GroupKind() {
	case "Namespace":
		return 0
	case "CustomResourceDefinition.apiextensions.k8s.io":
		return 10
	case "ServiceAccount", "Secret", "LimitRange", "PriorityClass.scheduling.k8s.io", "RuntimeClass.node.k8s.io":
		return 20
	case "ConfigMap":
		return 25
	case "PersistentVolume", "PersistentVolumeClaim":
		return 30
	case "NetworkPolicy.networking.k8s.io":
		return 40
	case "Service", "Pod", "ReplicationController":
		return workloadWave
	case "Ingress.networking.k8s.io", "IngressRoute.traefik.io", "Route.route.openshift.io":
		return 70
	}
	switch ref.Group {
	case "rbac.authorization.k8s.io":
		return 20
	case "storage.k8s.io":
		return 30
	case "externaldns.k8s.io":
		return 50
	case "apps", "batch":
		return workloadWave
	case "gateway.networking.k8s.io":
		return 70
	}
	return 100
}
