// Package patch changes objects by strategic merge and by JSON Patch.
//
// Invariants:
//   - A result shares nothing with the patch, so one patch serves many objects.
//   - A merged list keeps its order, and new items go at its end.
package patch

import (
	"reflect"
	"slices"

	"podc.dev/podc/compile/internal/shape"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/data"
)

const directive = "$patch"

// Merge applies a strategic merge patch to target, which it takes over, and
// returns the result. kind is the target's Kind[.group], or PodSpec or
// Container; it is empty for a custom resource, whose lists are replaced.
func Merge(target map[string]any, patch *shape.Value, kind string) map[string]any {
	return merger{kind}.fields(target, patch, "")
}

type merger struct{ kind string }

// fields merges a map. within is the field that holds it, or holds its list.
func (m merger) fields(target map[string]any, patch *shape.Value, within string) map[string]any {
	switch patch.Field(directive).OneOf("merge", "replace", "delete") {
	case "delete":
		return map[string]any{}
	case "replace":
		target = nil
	}
	if target == nil {
		target = map[string]any{}
	}
	for name, raw := range patch.Map() {
		if name == directive {
			continue
		}
		switch raw := raw.(type) {
		case nil:
			delete(target, name)
		case map[string]any:
			target[name] = m.fields(data.Map(target, name), patch.Field(name), name)
			if raw[directive] == "delete" {
				delete(target, name)
			}
		case []any:
			target[name] = m.list(data.List(target, name), patch.Field(name), within)
		default:
			target[name] = raw
		}
	}
	return target
}

func (m merger) list(target []any, patch *shape.Value, within string) []any {
	key := m.mergeKey(within, patch.Key())
	if within == "metadata" && patch.Key() == "finalizers" {
		return union(target, patch.List())
	}
	if key == "" {
		return data.Clone(patch.Raw).([]any)
	}
	items := slices.DeleteFunc(patch.Items(), func(item *shape.Value) bool {
		return item.Field(directive).Raw == "replace" && !item.Field(key).Set()
	})
	if target == nil || len(items) < len(patch.List()) {
		target = []any{}
	}
	for _, item := range items {
		if !item.Field(key).Set() {
			item.Fail(diag.MissingField, "has no %s, by which the items of %s are matched", key, patch.Key()).
				Help = "add it, or use a json patch to change an item by its index"
			continue
		}
		i := slices.IndexFunc(target, func(old any) bool { return sameItem(old, item.Raw, key) })
		switch {
		case item.Field(directive).Raw == "delete" && i >= 0:
			target = slices.Delete(target, i, i+1)
		case item.Field(directive).Raw == "delete":
		case i >= 0:
			target[i] = m.fields(data.Map(target[i]), item, patch.Key())
		default:
			target = append(target, m.fields(nil, item, patch.Key()))
		}
	}
	return target
}

// sameItem also tells ports apart by protocol, where the patch gives one.
func sameItem(old, patch any, key string) bool {
	protocol, oldProtocol := data.String(patch, "protocol"), data.String(old, "protocol")
	return reflect.DeepEqual(data.Map(old)[key], data.Map(patch)[key]) &&
		(protocol == "" || protocol == oldProtocol || protocol == "TCP" && oldProtocol == "")
}

func union(target, more []any) []any {
	target = append([]any{}, target...)
	for _, item := range more {
		if !slices.ContainsFunc(target, func(old any) bool { return reflect.DeepEqual(old, item) }) {
			target = append(target, data.Clone(item))
		}
	}
	return target
}

// mergeKey names the field that identifies the items of a list, as Kubernetes'
// own types declare it. A list with none is replaced whole.
func (m merger) mergeKey(within, field string) string {
	if m.kind == "" {
		return ""
	}
	switch field {
	case "containers", "initContainers", "ephemeralContainers", "env", "volumes", "imagePullSecrets",
		"resourceClaims", "schedulingGates", "secrets", "webhooks", "matchConditions", "variables":
		return "name"
	case "volumeMounts":
		return "mountPath"
	case "volumeDevices":
		return "devicePath"
	case "hostAliases":
		return "ip"
	case "topologySpreadConstraints":
		return "topologyKey"
	case "ownerReferences":
		return "uid"
	case "ports":
		if m.kind == "Service" {
			return "port"
		}
		if m.kind == "Container" || within == "containers" || within == "initContainers" || within == "ephemeralContainers" {
			return "containerPort"
		}
	}
	return ""
}
