package plan

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/rules/link"
	"podc.dev/podc/object"
)

// Surroundings is what a workload's pods may rely on, whether or not the tree says so.
type Surroundings struct {
	// Steps are the places of the other steps that change something there, less those that wait for the workload.
	Steps []int
	// Namespaces are its own, its providers', and those that it has an address in.
	Namespaces []string
}

// Surroundings errs on the wide side: too much delays the news of a failure, but too little fails a sound rollout.
func (p *Plan) Surroundings(i int, set *object.Set) Surroundings {
	apps := reliedOn(p.Steps[i].App, set)
	namespaces := map[string]bool{p.Steps[i].Ref.Namespace: true}
	hosts := p.hostsKnownTo(p.Steps[i])
	for _, o := range set.Objects {
		if apps[o.App] || slices.ContainsFunc(hostsOf(o), func(host string) bool { return hosts[host] }) {
			namespaces[o.Ref.Namespace] = true
		}
	}
	for host := range hosts {
		if labels := strings.Split(host, "."); len(labels) > 2 && labels[2] == "svc" {
			namespaces[labels[1]] = true
		}
	}
	delete(namespaces, "")

	near, waits := make([]bool, len(p.Steps)), make([]bool, len(p.Steps))
	follows, markNear := p.WaitsFor(func(d Dependency) bool { return waits[d.On] }), p.Marker(func(d Dependency) { near[d.On] = true })
	for j, s := range p.Steps {
		// The cluster's DNS and network live in kube-system.
		near[j] = apps[s.App] || namespaces[s.Ref.Namespace] || s.Ref.Namespace == "kube-system"
		waits[j] = j == i || follows(j)
	}
	found := Surroundings{Namespaces: slices.Sorted(maps.Keys(namespaces))}
	for j, s := range slices.Backward(p.Steps) {
		if !near[j] || waits[j] {
			continue
		}
		markNear(j)
		if s.Changes() {
			found.Steps = append(found.Steps, j)
		}
	}
	slices.Reverse(found.Steps)
	return found
}

// reliedOn returns an instance, with its providers and those that it depends on, and theirs in turn.
func reliedOn(app object.Instance, set *object.Set) map[object.Instance]bool {
	direct := map[object.Instance][]object.Instance{}
	for _, b := range set.Bindings {
		direct[b.Need.Instance] = append(direct[b.Need.Instance], b.Provider.Instance)
	}
	for _, a := range set.Apps {
		direct[a.Instance] = append(direct[a.Instance], a.DependsOn...)
	}
	found := map[object.Instance]bool{}
	for next := []object.Instance{app}; len(next) > 0; next = next[1:] {
		if !found[next[0]] {
			found[next[0]], next = true, append(next, direct[next[0]]...)
		}
	}
	return found
}

var hostName = lazy.Regexp(`[a-z0-9-]+(\.[a-z0-9-]+)+`)

// hostsKnownTo finds what looks like a host in a workload and in what it reads. It adds each two labels
// in a row, which may be a Service and its namespace.
func (p *Plan) hostsKnownTo(s Step) map[string]bool {
	text := []string{fmt.Sprint(s.Manifest["spec"])}
	for _, ref := range link.Reads(s.Object.Object) {
		source, planned := p.Find(ref)
		if !planned {
			continue
		}
		for _, value := range data.Map(source.Body(), "data") {
			decoded, _ := base64.StdEncoding.DecodeString(data.String(value))
			text = append(text, data.String(value), string(decoded))
		}
	}
	hosts := map[string]bool{}
	for _, host := range hostName().FindAllString(strings.Join(text, " "), -1) {
		hosts[host] = true
		for labels := strings.Split(host, "."); len(labels) > 1; labels = labels[1:] {
			hosts[labels[0]+"."+labels[1]] = true
		}
	}
	return hosts
}

// hostsOf lists the names by which a Service, an Ingress or a route is reached from another namespace.
func hostsOf(o *object.Object) (hosts []string) {
	if o.Ref.GroupKind() == "Service" {
		return []string{o.Ref.Name + "." + o.Ref.Namespace}
	}
	for _, host := range data.List(o.Body, "spec", "hostnames") {
		hosts = append(hosts, data.String(host))
	}
	for _, rule := range data.List(o.Body, "spec", "rules") {
		hosts = append(hosts, data.String(rule, "host"))
	}
	return hosts
}
