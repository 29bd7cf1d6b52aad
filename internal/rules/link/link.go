// Package link finds the fields by which one object names another.
//
// Invariants:
//   - A link to what Kubernetes makes in every namespace is left out.
//   - A field of the wrong type is no link: the schema check reports it.
package link

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/object"
)

// Link is a field that names an object, and perhaps a key or port of it.
type Link struct {
	To object.Ref
	// Key is a key of a Secret or ConfigMap, or a Service's port by name or number.
	Key string
	// Path leads to the key, or else to the name, and NamePath to the name.
	Path, NamePath []string
	// Optional says that the pod starts without the target.
	Optional bool
}

// PodPath gives the path to the struct that holds a kind's pod metadata and spec.
func PodPath(ref object.Ref) (path []string, isWorkload bool) {
	switch (object.Ref{Group: ref.Group, Kind: ref.Kind}) {
	case object.Ref{Kind: "Pod"}:
		return nil, true
	case object.Ref{Group: "batch", Kind: "CronJob"}:
		return []string{"spec", "jobTemplate", "spec", "template"}, true
	case object.Ref{Group: "apps", Kind: "Deployment"}, object.Ref{Group: "apps", Kind: "StatefulSet"},
		object.Ref{Group: "apps", Kind: "DaemonSet"}, object.Ref{Group: "apps", Kind: "ReplicaSet"},
		object.Ref{Group: "batch", Kind: "Job"}, object.Ref{Kind: "ReplicationController"}:
		return []string{"spec", "template"}, true
	}
	return nil, false
}

// Of lists an object's links, but for the optional ones.
func Of(o *object.Object) []Link {
	if links := ofPod(o.Ref, o.Body); links != nil {
		return slices.DeleteFunc(links, func(l Link) bool { return l.Optional })
	}
	f := finder{namespace: o.Ref.Namespace}
	switch o.Ref.Group {
	case "networking.k8s.io":
		f.each(o.Body, "spec.defaultBackend.service", f.ingressBackend)
		f.each(o.Body, "spec.rules.*.http.paths.*.backend.service", f.ingressBackend)
	case "gateway.networking.k8s.io":
		f.each(o.Body, "spec.rules.*.backendRefs.*", func(backend map[string]any) {
			if data.String(backend, "group") == "" && cmp.Or(data.String(backend, "kind"), "Service") == "Service" {
				f.service(backend)
			}
		})
	case "admissionregistration.k8s.io":
		f.each(o.Body, "webhooks.*.clientConfig.service", f.service)
	case "apiregistration.k8s.io":
		f.each(o.Body, "spec.service", f.service)
	case "apiextensions.k8s.io":
		f.each(o.Body, "spec.conversion.webhook.clientConfig.service", f.service)
	case "rbac.authorization.k8s.io":
		f.each(o.Body, "subjects.*", func(subject map[string]any) {
			if subject["kind"] == "ServiceAccount" {
				f.add("ServiceAccount", subject, "name", "", "name")
			}
		})
	}
	return f.links
}

// OfPod lists the links of a pod or of a workload's pod template, desired or live, optional ones included. Other kinds have none.
func OfPod(body map[string]any) []Link { return ofPod(object.RefOf(body), body) }

func ofPod(ref object.Ref, body map[string]any) []Link {
	path, isWorkload := PodPath(ref)
	if !isWorkload {
		return nil
	}
	f := finder{namespace: ref.Namespace, path: append(append(make([]string, 0, len(path)+deepest), path...), "spec")}
	f.pod(data.Map(body, f.path...))
	return f.links
}

// Reads lists the ConfigMaps and Secrets that a workload's pods read, optional ones included.
func Reads(o *object.Object) (refs []object.Ref) {
	for _, l := range ofPod(o.Ref, o.Body) {
		if (l.To.Kind == "ConfigMap" || l.To.Kind == "Secret") && !slices.Contains(refs, l.To) {
			refs = append(refs, l.To)
		}
	}
	return refs
}

// deepest is the length of the longest path in a pod to a struct that names an object.
const deepest = 8

type finder struct {
	namespace string
	// path leads to the struct that is being visited.
	path  []string
	links []Link
}

// each visits the structs at a dotted path, in which * is every item of a list.
func (f *finder) each(value any, path string, visit func(map[string]any)) {
	if value == nil {
		return
	}
	if path == "" {
		if fields, ok := value.(map[string]any); ok {
			visit(fields)
		}
		return
	}
	step, rest, _ := strings.Cut(path, ".")
	last := len(f.path)
	f.path = append(f.path, step)
	if step == "*" {
		for i, item := range data.List(value) {
			f.path[last] = strconv.Itoa(i)
			f.each(item, rest, visit)
		}
	} else {
		f.each(data.Map(value)[step], rest, visit)
	}
	f.path = f.path[:last]
}

// add notes a link from the struct being visited, which has the target's name in a field.
func (f *finder) add(kind string, from map[string]any, nameField, key string, path ...string) {
	to := object.Ref{Kind: kind, Namespace: cmp.Or(data.String(from, "namespace"), f.namespace), Name: data.String(from, nameField)}
	given := kind == "ServiceAccount" && to.Name == "default" || kind == "ConfigMap" && to.Name == "kube-root-ca.crt"
	if to.Name == "" || to.Namespace == "" || given {
		return
	}
	l := Link{To: to, Key: key, Path: slices.Concat(f.path, path), Optional: from["optional"] == true}
	if l.NamePath = l.Path; path[0] != nameField {
		l.NamePath = slices.Concat(f.path, []string{nameField})
	}
	f.links = append(f.links, l)
}

func (f *finder) pod(spec map[string]any) {
	f.add("ServiceAccount", spec, "serviceAccountName", "", "serviceAccountName")
	f.each(spec, "imagePullSecrets.*", f.whole("Secret", "name"))
	f.each(spec, "initContainers.*", f.container)
	f.each(spec, "containers.*", f.container)
	f.each(spec, "volumes.*", func(volume map[string]any) {
		f.each(volume, "persistentVolumeClaim", f.whole("PersistentVolumeClaim", "claimName"))
		f.each(volume, "configMap", f.whole("ConfigMap", "name"))
		f.each(volume, "secret", f.whole("Secret", "secretName"))
		f.each(volume, "projected.sources.*.configMap", f.whole("ConfigMap", "name"))
		f.each(volume, "projected.sources.*.secret", f.whole("Secret", "name"))
	})
}

func (f *finder) container(container map[string]any) {
	f.each(container, "env.*.valueFrom.secretKeyRef", f.oneKey("Secret"))
	f.each(container, "env.*.valueFrom.configMapKeyRef", f.oneKey("ConfigMap"))
	f.each(container, "envFrom.*.secretRef", f.whole("Secret", "name"))
	f.each(container, "envFrom.*.configMapRef", f.whole("ConfigMap", "name"))
}

func (f *finder) oneKey(kind string) func(map[string]any) {
	return func(from map[string]any) { f.add(kind, from, "name", data.String(from, "key"), "key") }
}

// whole reads a use of a whole object, or of the keys in its items.
func (f *finder) whole(kind, nameField string) func(map[string]any) {
	return func(from map[string]any) {
		if len(data.List(from, "items")) == 0 {
			f.add(kind, from, nameField, "", nameField)
		}
		for i, item := range data.List(from, "items") {
			f.add(kind, from, nameField, data.String(item, "key"), "items", strconv.Itoa(i), "key")
		}
	}
}

func (f *finder) ingressBackend(service map[string]any) {
	port := data.Map(service, "port")
	if port["number"] != nil {
		f.add("Service", service, "name", text(port["number"]), "port", "number")
	} else {
		f.add("Service", service, "name", text(port["name"]), "port", "name")
	}
}

func (f *finder) service(service map[string]any) {
	if port := text(service["port"]); port != "" {
		f.add("Service", service, "name", port, "port")
	} else {
		f.add("Service", service, "name", "", "name")
	}
}

func text(value any) string {
	if number, ok := value.(json.Number); ok {
		return string(number)
	}
	return data.String(value)
}
