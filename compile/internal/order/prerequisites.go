package order

import (
	"slices"
	"strings"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/internal/rules/link"
	"podc.dev/podc/internal/rules/recipe"
	"podc.dev/podc/object"
)

// addPrerequisites puts first what Kubernetes looks up when an object or its pods are
// created, and not again. Nobody asked for these edges, so they yield where they close a cycle.
func (g *graph) addPrerequisites() error {
	policies := findPolicies(g.objects)
	type lookups struct {
		of              *object.Object
		policies, reads []object.Ref
	}
	found := make([]*lookups, len(g.objects))
	for i, o := range g.objects {
		found[i] = &lookups{of: o}
	}
	if err := parallel.Compute(found, func(l *lookups) error {
		l.policies, l.reads = policies.affecting(l.of), slices.Concat(link.Reads(l.of), l.of.Watches)
		return nil
	}); err != nil {
		return err
	}
	waitsForOperator := map[int]bool{}
	for i, o := range g.objects {
		if o.Ref.Kind == "Secret" && o.Ref.Group == "" && data.String(o.Body, "type") == "kubernetes.io/service-account-token" {
			// Kubernetes deletes a token whose account does not exist.
			name := data.String(o.Body, "metadata", "annotations", "kubernetes.io/service-account.name")
			g.waitWritten(i, WhyAccount, object.Ref{Kind: "ServiceAccount", Namespace: o.Ref.Namespace, Name: name})
		}
		g.waitWritten(i, WhyPolicy, found[i].policies...)
		for _, ref := range found[i].reads {
			// The operator may be waiting for this very workload, or for a later wave.
			if j, ok := g.index[ref]; ok && !g.waitsForOperator(j, waitsForOperator) {
				g.waitUntil(object.UntilWritten, i, WhyConfig, j)
			}
		}
	}
	g.breakCycles(func(e edge) bool { return e.why == WhyAccount || e.why == WhyPolicy || e.why == WhyConfig })
	return nil
}

// waitWritten makes an object wait until those of some others that are in the set are written.
func (g *graph) waitWritten(i int, why string, on ...object.Ref) {
	for _, ref := range on {
		if j, ok := g.index[ref]; ok {
			g.waitUntil(object.UntilWritten, i, why, j)
		}
	}
}

// waitsForOperator reports whether a Secret copies, directly or through others, from one that podc does not write.
func (g *graph) waitsForOperator(secret int, known map[int]bool) bool {
	if waits, ok := known[secret]; ok {
		return waits
	}
	known[secret] = false
	for _, value := range g.objects[secret].Late {
		for _, source := range recipe.Sources(value) {
			if j, inSet := g.index[source.Secret()]; !inSet || g.waitsForOperator(j, known) {
				known[secret] = true
			}
		}
	}
	return known[secret]
}

// policies are the objects by which admission limits others, or gives them defaults.
type policies struct {
	// limits holds the LimitRanges and ResourceQuotas by namespace, and defaults the default classes by kind.
	limits   map[string][]object.Ref
	defaults map[object.Ref][]object.Ref
}

func findPolicies(objects []*object.Object) policies {
	p := policies{limits: map[string][]object.Ref{}, defaults: map[object.Ref][]object.Ref{}}
	for _, o := range objects {
		switch {
		case o.Ref.Group == "" && (o.Ref.Kind == "LimitRange" || o.Ref.Kind == "ResourceQuota"):
			p.limits[o.Ref.Namespace] = append(p.limits[o.Ref.Namespace], o.Ref)
		case strings.HasSuffix(o.Ref.Kind, "Class") && isDefaultClass(o.Body):
			p.defaults[kindOf(o.Ref)] = append(p.defaults[kindOf(o.Ref)], o.Ref)
		}
	}
	return p
}

func isDefaultClass(body map[string]any) bool {
	annotations := data.Map(body, "metadata", "annotations")
	return body["globalDefault"] == true ||
		annotations["storageclass.kubernetes.io/is-default-class"] == "true" ||
		annotations["ingressclass.kubernetes.io/is-default-class"] == "true"
}

// affecting lists the policies and classes that apply to an object. A class that it names may be outside the set.
func (p policies) affecting(o *object.Object) (found []object.Ref) {
	class := func(group, kind string, name any) {
		if name == nil {
			found = append(found, p.defaults[object.Ref{Group: group, Kind: kind}]...)
		} else {
			found = append(found, object.Ref{Group: group, Kind: kind, Name: data.String(name)})
		}
	}
	claim := func(spec map[string]any) { class("storage.k8s.io", "StorageClass", spec["storageClassName"]) }
	pod := func(spec map[string]any) {
		class("scheduling.k8s.io", "PriorityClass", spec["priorityClassName"])
		class("node.k8s.io", "RuntimeClass", spec["runtimeClassName"])
	}
	spec := data.Map(o.Body, "spec")
	path, isWorkload := link.PodPath(o.Ref)
	switch {
	case isWorkload:
		pod(data.Map(data.Map(o.Body, path...), "spec"))
		for _, template := range data.List(spec, "volumeClaimTemplates") {
			claim(data.Map(template, "spec"))
		}
	case o.Ref.Group == "" && o.Ref.Kind == "PersistentVolumeClaim":
		claim(spec)
	case o.Ref.Group == "networking.k8s.io" && o.Ref.Kind == "Ingress":
		class(o.Ref.Group, "IngressClass", spec["ingressClassName"])
		return found
	case isCustom(o.Ref):
		// Its operator may make pods for it.
		pod(spec)
	default:
		return nil
	}
	return slices.Concat(found, p.limits[o.Ref.Namespace])
}

func isCustom(ref object.Ref) bool {
	return strings.Contains(ref.Group, ".") && !strings.HasSuffix(ref.Group, ".k8s.io")
}

// breakCycles removes each edge that yields and lies on a cycle.
func (g *graph) breakCycles(yields func(edge) bool) {
	component := g.components()
	for i := range g.waits {
		gives := func(e edge) bool { return component[e.on] == component[i] && yields(e) }
		if slices.ContainsFunc(g.waits[i], gives) {
			g.waits[i] = slices.DeleteFunc(slices.Clone(g.waits[i]), gives)
		}
	}
}

// components numbers the strongly connected components, by Tarjan's algorithm.
func (g *graph) components() []int {
	component, low := make([]int, len(g.objects)), make([]int, len(g.objects))
	var stack []int
	visited := 0
	var visit func(i int)
	visit = func(i int) {
		visited++
		number, start := visited, len(stack)
		low[i], stack = number, append(stack, i)
		for _, e := range g.waits[i] {
			if low[e.on] == 0 {
				visit(e.on)
			}
			if component[e.on] == 0 {
				low[i] = min(low[i], low[e.on])
			}
		}
		if low[i] == number {
			for _, j := range stack[start:] {
				component[j] = number
			}
			stack = stack[:start]
		}
	}
	for i := range g.objects {
		if low[i] == 0 {
			visit(i)
		}
	}
	return component
}
