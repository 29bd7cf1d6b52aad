package lint

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/object"
)

const gatewayGroup = "gateway.networking.k8s.io"

// routeKey is the requests that a route claims. Only one route with each key gets any.
type routeKey struct {
	// entry is the Ingress class or the Gateway's listener, and conditions whatever else a request must match.
	entry, host, path, conditions string
}

type route struct {
	key   routeKey
	owner object.Ref
	// backend is the field that says where its requests go.
	backend any
	// at is the field that has the host.
	at field
}

// routing holds the routes of a tree.
type routing struct {
	routers map[object.Ref]router
	// first holds the first route with each key.
	first     map[routeKey]*route
	contested []object.Ref
}

// router is an object that has routes.
type router struct {
	body   map[string]any
	routes []route
}

func (r *routing) findRoutes(objects []*object.Object, last routing) {
	r.routers, r.first = make(map[object.Ref]router, len(last.routers)), make(map[routeKey]*route, len(last.first))
	for _, o := range objects {
		if o.Ref.Kind != "Ingress" && o.Ref.Kind != "HTTPRoute" {
			continue
		}
		own, known := last.routers[o.Ref]
		if !known || !ir.Equal(own.body, o.Body) {
			own.routes = routesOf(o)
		}
		r.routers[o.Ref] = router{o.Body, own.routes}
		for i := range own.routes {
			if route := &own.routes[i]; r.first[route.key] == nil {
				r.first[route.key] = route
			} else if route.losesTo(r.first[route.key]) {
				r.contested = append(r.contested, o.Ref)
			}
		}
	}
}

// Contested lists the objects that have a route whose requests go elsewhere.
func (r *routing) Contested() []object.Ref { return r.contested }

func (r *route) losesTo(first *route) bool {
	return first.owner != r.owner && (first.owner.Namespace != r.owner.Namespace || !ir.Equal(first.backend, r.backend))
}

func routesOf(o *object.Object) []route {
	switch {
	case o.Ref.Kind == "Ingress" && o.Ref.Group == "networking.k8s.io":
		return ingressRoutes(o)
	case o.Ref.Kind == "HTTPRoute" && o.Ref.Group == gatewayGroup:
		return httpRoutes(o)
	}
	return nil
}

func ingressRoutes(o *object.Object) (routes []route) {
	root := field{value: o.Body}
	annotation := func(key string) string { return root.text("metadata", "annotations", key) }
	if annotation("nginx.ingress.kubernetes.io/canary") == "true" {
		return nil
	}
	class := cmp.Or(root.text("spec", "ingressClassName"), annotation("kubernetes.io/ingress.class"))
	entry := class + " " + annotation("traefik.ingress.kubernetes.io/router.entrypoints")
	for rule := range root.at("spec").items("rules") {
		for path := range rule.at("http").items("paths") {
			key := routeKey{entry, rule.text("host"), cleanPath(path.text("path"), path.text("pathType")), path.text("pathType")}
			routes = append(routes, route{key, o.Ref, path.at("backend").value, rule.at("host")})
		}
	}
	return routes
}

func httpRoutes(o *object.Object) (routes []route) {
	spec := field{value: o.Body}.at("spec")
	var unplaced []route
	for rule := range spec.items("rules") {
		matches := data.List(rule.value, "matches")
		if len(matches) == 0 {
			matches = []any{nil}
		}
		for _, match := range matches {
			kind, others := cmp.Or(data.String(match, "path", "type"), "PathPrefix"), maps.Clone(data.Map(match))
			delete(others, "path")
			key := routeKey{path: cleanPath(data.String(match, "path", "value"), kind), conditions: fmt.Sprint(kind, others)}
			unplaced = append(unplaced, route{key: key, owner: o.Ref, backend: rule.at("backendRefs").value})
		}
	}
	for parent := range spec.items("parentRefs") {
		entry := fmt.Sprint([]string{
			cmp.Or(parent.text("kind"), "Gateway"), cmp.Or(parent.text("namespace"), o.Ref.Namespace),
			parent.text("name"), parent.text("sectionName"), parent.text("port"),
		})
		for host := range spec.items("hostnames") {
			for _, r := range unplaced {
				r.key.entry, r.key.host, r.at = entry, host.text(), host
				routes = append(routes, r)
			}
		}
	}
	return routes
}

// cleanPath drops the last slash of a prefix, which makes no difference.
func cleanPath(path, kind string) string {
	if strings.HasSuffix(kind, "Prefix") {
		path = strings.TrimSuffix(path, "/")
	}
	return cmp.Or(path, "/")
}

func (c *checker) checkRoutes() {
	for _, r := range c.linter.routers[c.Ref].routes {
		first := c.linter.first[r.key]
		if !r.losesTo(first) {
			continue
		}
		c.findings = append(c.findings, Finding{
			Severity: diag.Warning, Code: diag.Conflict, Path: r.at.path, Other: first.owner, OtherPath: first.at.path,
			Message: fmt.Sprintf("%s%s is also routed by %s, and only one of the two gets its requests", r.key.host, r.key.path, first.owner),
			Help:    "give one of them another host or path",
		})
	}
}
