package compile

import (
	"slices"

	"podc.dev/podc/compile/internal/workload"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/object"
)

// neighbour is a Service that has a cluster IP, or a claim, which the pods of its namespace meet.
type neighbour struct {
	object.Ref
	// exclusive says that one node at a time can mount the claim.
	large, exclusive bool
}

// listNeighbours notes those that an app puts in any namespace.
func (a *app) listNeighbours() {
	addClaim := func(ref object.Ref, size string, modes ...any) {
		exclusive := slices.Contains(modes, any("ReadWriteOnce")) || slices.Contains(modes, any("ReadWriteOncePod"))
		if large := workload.IsLarge(size); large || exclusive {
			a.neighbours = append(a.neighbours, neighbour{ref, large, exclusive})
		}
	}
	for _, d := range a.drafts {
		switch {
		case d.Ref == claim(d.Ref.Namespace, d.Ref.Name):
			spec := data.Map(d.Body, "spec")
			addClaim(d.Ref, data.String(spec, "resources", "requests", "storage"), data.List(spec, "accessModes")...)
		case d.Ref == service(d.Ref.Namespace, d.Ref.Name) && data.String(d.Body, "spec", "clusterIP") != "None":
			a.neighbours = append(a.neighbours, neighbour{Ref: d.Ref})
		}
	}
	for _, need := range a.Needs {
		switch {
		case need.Contract == "volume":
			addClaim(claim(a.Namespace, data.String(need.Facts, "claim")), data.String(need.Options, "size"), need.Options["access"])
		case need.Provider.Contract == runtimeContract && workload.HasService(need.Options):
			a.neighbours = append(a.neighbours, neighbour{Ref: service(a.Namespace, need.Consumer.ObjectName)})
		}
	}
}

// joinNeighbours sorts those of all apps by namespace.
func (c *compiler) joinNeighbours() {
	c.exclusive, c.neighbours = map[object.Ref]bool{}, make(map[string]*workload.Neighbours, len(c.apps))
	in := func(namespace string) *workload.Neighbours {
		if c.neighbours[namespace] == nil {
			c.neighbours[namespace] = &workload.Neighbours{}
		}
		return c.neighbours[namespace]
	}
	for _, a := range c.apps {
		in(a.Namespace)
		for _, n := range a.neighbours {
			if n.Kind == "Service" {
				in(n.Namespace).AddService(n.Name)
			}
			if n.large {
				in(n.Namespace).AddLargeClaim(n.Name)
			}
			if n.exclusive {
				c.exclusive[n.Ref] = true
			}
		}
	}
}

func service(namespace, name string) object.Ref {
	return object.Ref{Kind: "Service", Namespace: namespace, Name: name}
}

func claim(namespace, name string) object.Ref {
	return object.Ref{Kind: "PersistentVolumeClaim", Namespace: namespace, Name: name}
}
