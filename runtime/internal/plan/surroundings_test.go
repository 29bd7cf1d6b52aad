package plan

import (
	"fmt"
	"testing"

	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/desired"
)

func TestSurroundings(t *testing.T) {
	set, steps := &object.Set{}, []Step{}
	add := func(kind, namespace, name string, spec map[string]any, after ...object.Ref) object.Ref {
		o := &object.Object{Ref: object.Ref{Kind: kind, Namespace: namespace, Name: name}, App: object.Instance{Module: "m", Key: name}}
		o.Body = map[string]any{"spec": spec}
		for _, on := range after {
			o.After = append(o.After, object.Edge{On: on})
		}
		set.Objects = append(set.Objects, o)
		prepared := &desired.Object{Object: o, Manifest: o.Body, Waits: edges.Waits{Edges: o.After}}
		steps = append(steps, Step{Object: prepared, Decision: Decision{Action: Create}})
		return o.Ref
	}
	web := add("Pod", "shop", "web", map[string]any{"env": "redis://cache.data:6379 https://login.example.com/oidc"})
	add("Pod", "shop", "neighbour", nil, add("Pod", "operators", "operator", nil))
	add("Pod", "shop", "follower", nil, web)
	add("Pod", "elsewhere", "stranger", nil)
	add("Service", "data", "cache", nil)
	add("HTTPRoute", "auth", "login", map[string]any{"hostnames": []any{"login.example.com"}})
	add("Pod", "queue", "provider", nil)
	add("Pod", "kube-system", "dns", nil)
	add("Pod", "shop", "unchanged", nil)
	steps[len(steps)-1].Action = Keep
	set.Bindings = []object.Binding{
		{Need: steps[0].App.Need("queue"), Provider: object.Provider{Instance: object.Instance{Module: "m", Key: "provider"}}},
	}

	found := New(steps, nil).Surroundings(0, set)
	var names []string
	for _, i := range found.Steps {
		names = append(names, steps[i].Ref.Name)
	}
	if got := fmt.Sprint(names, found.Namespaces); got != "[operator neighbour cache login provider dns] [auth data queue shop]" {
		t.Error(got)
	}
}
