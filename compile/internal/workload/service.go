package workload

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"podc.dev/podc/compile/internal/shape"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
)

const maxPort = 65535

// ports adds a container's ports to it and, unless it is an init container, to the Service.
func (b *builder) ports(c container) {
	ports := c.options.Field("ports")
	if _, ok := ports.Raw.([]any); ok {
		ports.Mismatch("a struct").Help = "name each port: http: 8080"
		return
	}
	for name, option := range ports.Entries() {
		if len(validation.IsValidPortName(name)) > 0 {
			option.FailKey(diag.Conflict, "is not a valid name for a port").
				Help = "use at most 15 lower-case letters, digits and dashes, such as http"
		}
		port, target, protocol := readPort(option)
		if port == 0 {
			continue
		}
		exposed := map[string]any{"name": name, "containerPort": data.Number(target)}
		served := map[string]any{"name": name, "port": data.Number(port), "targetPort": data.Number(target)}
		if protocol != "" {
			exposed["protocol"], served["protocol"] = protocol, protocol
		}
		setText(served, "appProtocol", option.Field("appProtocol").Text())
		if findPort(data.List(c.body, "ports"), exposed, "containerPort") < 0 {
			c.push("ports", option, exposed)
		}
		if c.role == initRole {
			continue
		}
		i := findPort(b.servicePorts, served, "port")
		if i >= 0 {
			option.Fail(diag.Conflict, "has the same number as the port %s", data.String(b.servicePorts[i], "name"))
		} else if slices.ContainsFunc(b.servicePorts, func(other any) bool { return data.String(other, "name") == name }) {
			option.Fail(diag.Conflict, "has the name of another container's port").Help = "rename it: they share one Service"
		}
		b.servicePorts = append(b.servicePorts, served)
		b.trail.servicePorts = append(b.trail.servicePorts, option)
	}
}

func readPort(option *shape.Value) (port, target int, protocol string) {
	switch option.Raw.(type) {
	case json.Number:
		port, _ = option.Int(1, maxPort)
	case map[string]any:
		if option.Struct("port", "targetPort", "protocol", "appProtocol") {
			port, _ = option.Field("port").Required().Int(1, maxPort)
			target, _ = option.Field("targetPort").Int(1, maxPort)
			protocol = option.Field("protocol").OneOf("TCP", "UDP", "SCTP")
		}
	default:
		option.Mismatch("a number or {port, targetPort, protocol}")
	}
	return port, cmp.Or(target, port), protocol
}

func findPort(ports []any, port map[string]any, number string) int {
	return slices.IndexFunc(ports, func(other any) bool {
		return data.Map(other)[number] == port[number] &&
			cmp.Or(data.String(other, "protocol"), "TCP") == cmp.Or(data.String(port, "protocol"), "TCP")
	})
}

// services adds the Service that has every port, and those that have some.
func (b *builder) services(selector map[string]any) {
	options := b.options
	b.service(b.Name, selector, b.servicePorts, options.Field("serviceType"), options.Field("serviceAnnotations"), options)
	for key, option := range options.Field("services").Entries() {
		if !option.Struct("ports", "type", "annotations", "externalTrafficPolicy") {
			continue
		}
		name := b.Name + "-" + key
		if len(validation.IsDNS1035Label(name)) > 0 {
			option.FailKey(diag.Conflict, "does not give a valid name for a Service").
				Help = fmt.Sprintf("%s must be at most 63 lower-case letters, digits and dashes", name)
		}
		b.service(name, selector, b.portsNamed(option.Field("ports").Required()), option.Field("type"), option.Field("annotations"), option)
	}
}

// portsNamed returns those of the main Service's ports that a list names.
func (b *builder) portsNamed(list *shape.Value) (ports []any) {
	var names []string
	for _, port := range b.servicePorts {
		names = append(names, data.String(port, "name"))
	}
	items := list.Items()
	if list.Set() && (len(items) == 0 || len(names) == 0) {
		list.Fail(diag.Conflict, "must name at least one port of the workload").Help = `declare one, as in ports: dns: 53, and list it: ["dns"]`
		return nil
	}
	chosen := map[string]bool{}
	for _, item := range items {
		chosen[item.OneOf(names...)] = true
	}
	for i, port := range b.servicePorts {
		if chosen[names[i]] {
			ports = append(ports, data.Clone(port))
		}
	}
	return ports
}

// service adds a Service, if it has ports. Owner is the struct that may set its traffic policy.
func (b *builder) service(name string, selector map[string]any, ports []any, typeOption, annotationsOption, owner *shape.Value) {
	serviceType := typeOption.OneOf("ClusterIP", "NodePort", "LoadBalancer")
	policy := owner.Field("externalTrafficPolicy").OneOf("Cluster", "Local")
	annotations := annotationsOption.Strings()
	if ports == nil {
		return
	}
	if policy != "" && cmp.Or(serviceType, "ClusterIP") == "ClusterIP" {
		owner.Field("externalTrafficPolicy").Fail(diag.Conflict, "does not apply to a ClusterIP Service").
			Help = fmt.Sprintf(`remove it, or set %s to "LoadBalancer" or "NodePort"`, typeOption.Key())
	}
	spec := map[string]any{"selector": maps.Clone(selector), "ports": ports}
	setText(spec, "type", serviceType)
	setText(spec, "externalTrafficPolicy", policy)
	metadata := b.add("v1", "Service", map[string]any{"spec": spec})
	// Monitors find the main Service by this label, whatever the selector is.
	labels := maps.Clone(selector)
	labels[nameLabel] = name
	metadata["name"], metadata["labels"] = name, labels
	if len(annotations) > 0 {
		metadata["annotations"] = annotations
	}
}

// HasService reports whether the options make a Service.
func HasService(options map[string]any) bool {
	hasPort := func(container any) bool {
		for _, port := range data.Map(container, "ports") {
			if port != nil {
				return true
			}
		}
		return false
	}
	return hasPort(options) || slices.ContainsFunc(slices.Collect(maps.Values(data.Map(options, "sidecars"))), hasPort)
}

// Host is the name of a workload's Service inside the cluster.
func Host(name, namespace string) string { return name + "." + namespace + ".svc" }

// Facts gives the facts of the runtime contract. Of the options they depend only on selector.
func Facts(name, namespace string, selector any) map[string]any {
	if selector == nil {
		selector = map[string]any{nameLabel: name}
	}
	return map[string]any{"host": Host(name, namespace), "selector": selector}
}

// ServicePort picks the port that a service need means, from the runtime
// options of its provider. With no port to pick, it says what would be needed.
func ServicePort(options map[string]any, portName string) (name string, port json.Number, unmet string) {
	ports := maps.Clone(data.Map(options, "ports"))
	if portName != "" || len(ports) == 0 {
		all := map[string]any{}
		for _, sidecar := range data.Map(options, "sidecars") {
			maps.Copy(all, data.Map(sidecar, "ports"))
		}
		maps.Copy(all, ports)
		ports = all
	}
	maps.DeleteFunc(ports, func(_ string, port any) bool { return port == nil })
	names := slices.Sorted(maps.Keys(ports))
	switch {
	case len(names) == 0:
		return "", "", "a runtime with ports"
	case portName == "" && len(names) == 1:
		portName = names[0]
	case ports[portName] == nil:
		return "", "", fmt.Sprintf("a portName that is one of %s", strings.Join(names, ", "))
	}
	port, ok := ports[portName].(json.Number)
	if !ok {
		port, _ = data.Get[json.Number](ports, portName, "port")
	}
	return portName, cmp.Or(port, "0"), ""
}

// ServiceFacts gives the facts of the service contract.
func ServiceFacts(host, portName string, port json.Number) map[string]any {
	scheme := "http"
	if portName == "https" {
		scheme = "https"
	}
	address := host + ":" + string(port)
	return map[string]any{"host": host, "port": port, "address": address, "url": scheme + "://" + address}
}
