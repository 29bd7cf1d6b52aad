package workload

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"podc.dev/podc/compile/internal/shape"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/model/ir"
)

// largeClaim is the size past which changing the group of each file may take minutes.
const largeClaim = 10 << 30

// linkVariable matches the name of a variable that only a Service's links set.
var linkVariable = lazy.Regexp(`\w+_(SERVICE_HOST|SERVICE_PORT|PORT_\d+_(TCP|UDP))`)

// Neighbours is what the tree puts in a pod's namespace.
type Neighbours struct {
	// linkPrefixes has the start of the variables that each Service sets, and largeClaims is by name.
	linkPrefixes, largeClaims map[string]bool
}

// AddService notes a Service that has a cluster IP.
func (n *Neighbours) AddService(name string) {
	if n.linkPrefixes == nil {
		n.linkPrefixes = map[string]bool{}
	}
	n.linkPrefixes[linkPrefix(name)] = true
}

// IsLarge reports whether a claim of some size, as a quantity, is large.
func IsLarge(size string) bool {
	quantity, err := resource.ParseQuantity(size)
	return err == nil && quantity.CmpInt64(largeClaim) > 0
}

// AddLargeClaim notes a claim that is large.
func (n *Neighbours) AddLargeClaim(name string) {
	if n.largeClaims == nil {
		n.largeClaims = map[string]bool{}
	}
	n.largeClaims[name] = true
}

func linkPrefix(service string) string {
	return strings.ToUpper(strings.ReplaceAll(service, "-", "_")) + "_"
}

// WithPodDefaults returns the options with defaults under pod, where Kubernetes'
// own would keep the pod from starting. Each rule is narrow, since a pod
// restarts when one begins to apply. Whatever the options set wins.
func WithPodDefaults(name string, options map[string]any, neighbours *Neighbours) map[string]any {
	// Expand reports the mistakes.
	root := shape.Root(options, new([]shape.Problem))
	pod := map[string]any{}
	if neighbours.linksClash(name, root) && !readsLinks(root) {
		pod["enableServiceLinks"] = false
	}
	if neighbours.chownsLargeClaim(root) {
		pod["securityContext"] = map[string]any{"fsGroupChangePolicy": "OnRootMismatch"}
	}
	if len(pod) == 0 {
		return options
	}
	options = maps.Clone(options)
	if options["pod"] == nil {
		options["pod"] = pod
	} else {
		options["pod"] = ir.Override(pod, options["pod"])
	}
	return options
}

// containers lists the options of the main container, and then of the others.
func containers(root *shape.Value) []*shape.Value {
	all := []*shape.Value{root}
	for _, field := range []string{"init", "sidecars", "before"} {
		for _, options := range root.Field(field).Entries() {
			all = append(all, options)
		}
	}
	return all
}

// linksClash reports whether a container is likely to take a Service's <NAME>_PORT=tcp://… for a setting of its own:
// its settings start with the name of its own Service, or it is given another's <NAME>_HOST and no port.
func (n *Neighbours) linksClash(name string, root *shape.Value) bool {
	own := linkPrefix(name)
	for _, c := range containers(root) {
		env := c.Field("env")
		for variable := range env.Entries() {
			prefix, isHost := strings.CutSuffix(strings.TrimSuffix(variable, "NAME"), "HOST")
			lacksPort := isHost && n.linkPrefixes[prefix] && !env.Field(prefix+"PORT").Set()
			if lacksPort || n.linkPrefixes[own] && strings.HasPrefix(variable, own) {
				return true
			}
		}
	}
	return false
}

// readsLinks reports whether any text of the options names a link's variable. The API server's are set in any case.
func readsLinks(root *shape.Value) (found bool) {
	ir.Walk(root.Raw, func(_ []string, leaf any) bool {
		text, _ := leaf.(string)
		found = slices.ContainsFunc(linkVariable().FindAllString(text, -1), func(name string) bool {
			return !strings.HasPrefix(name, "KUBERNETES_")
		})
		return !found
	})
	return found
}

// chownsLargeClaim reports whether the kubelet would visit each file of a large volume at every start. A Job starts once.
func (n *Neighbours) chownsLargeClaim(root *shape.Value) bool {
	hasGroup := root.Field("user").Set() || root.Field("pod").Field("securityContext").Field("fsGroup").Set()
	if !hasGroup || root.Field("kind").Raw == "Job" && !root.Field("schedule").Set() {
		return false
	}
	for _, c := range containers(root) {
		for _, mount := range c.Field("mounts").Entries() {
			if n.largeClaims[data.String(mount.Raw, "persistentVolumeClaim", "claimName")] {
				return true
			}
		}
	}
	return false
}
