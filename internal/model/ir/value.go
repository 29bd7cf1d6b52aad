// Package ir is what CUE and HCL have in common: values, positions, and the
// shape of a cluster file, a module and a contract.
//
// A value is plain data (nil, bool, string, json.Number, []any and
// map[string]any), in which two more things may stand: an object.Provider, which
// is a reference, and a Pending.
//
// Invariants:
//   - No value or node changes once it has been handed over, so parts are shared freely.
//   - Every method of a Cluster, Module or Schema is pure, and safe for concurrent use.
package ir

import (
	"maps"
	"reflect"
	"slices"
	"strconv"

	"podc.dev/podc/internal/rules/recipe"
	"podc.dev/podc/object"
)

// Pending stands for a value that is not known yet. What is computed from a
// Pending is that same Pending, which is how a cycle is traced.
type Pending struct {
	// On names what the value waits for. It is empty for a value that a
	// mistake, which has its own diagnostic, keeps from being known.
	On string
}

// More is the key under which a struct holds a Pending while it may still gain
// fields, as when a condition waits for a fact.
const More = "\x00more"

// Scope gives the value of each predeclared name. A field that it lacks is
// unset, unless its struct has More.
type Scope = map[string]any

// Waits returns the first Pending inside a value, in the order of its keys.
func Waits(value any) (first Pending, found bool) {
	if Known(value) {
		return Pending{}, false
	}
	Walk(value, func(_ []string, leaf any) bool {
		first, found = leaf.(Pending)
		return !found
	})
	return first, found
}

// Known reports whether a value has no Pending inside.
func Known(value any) bool { return !Any(value, is[Pending]) }

// HasReference reports whether a value is, or holds, a reference to a provider.
func HasReference(value any) bool { return Any(value, is[object.Provider]) }

func is[T any](leaf any) bool {
	_, ok := leaf.(T)
	return ok
}

// Any reports whether something that is not a struct or a list passes a test. It is much cheaper than Walk, and has no order.
func Any(value any, test func(leaf any) bool) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, field := range value {
			if Any(field, test) {
				return true
			}
		}
		return false
	case []any:
		for _, item := range value {
			if Any(item, test) {
				return true
			}
		}
		return false
	}
	return test(value)
}

// Walk visits whatever is not a struct or a list, in the order of the keys,
// until visit returns false. The path is valid only during the call.
func Walk(value any, visit func(path []string, leaf any) bool) {
	walk(value, make([]string, 0, 8), visit)
}

func walk(value any, path []string, visit func([]string, any) bool) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, key := range Keys(value) {
			if !walk(value[key], append(path, key), visit) {
				return false
			}
		}
		return true
	case []any:
		for i, item := range value {
			if !walk(item, append(path, strconv.Itoa(i)), visit) {
				return false
			}
		}
		return true
	}
	return visit(path, value)
}

// Keys returns a map's keys in order.
func Keys[V any](fields map[string]V) []string {
	keys := make([]string, 0, len(fields))
	for key := range fields {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	return keys
}

// Lookup follows a path, in which an item of a list is named by its index.
// Whatever lies inside a Pending, or may yet join a struct, is that Pending.
func Lookup(value any, path ...string) (any, bool) {
	for _, step := range path {
		switch parent := value.(type) {
		case Pending:
			return parent, true
		case map[string]any:
			var ok bool
			value, ok = parent[step]
			if !ok {
				value, ok = parent[More]
				return value, ok
			}
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(parent) {
				return nil, false
			}
			value = parent[i]
		default:
			return nil, false
		}
	}
	return value, true
}

// Equal reports whether two values are the same.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		// Parts are shared freely, so two structs are often one.
		return ok && (reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer() || maps.EqualFunc(a, b, Equal))
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	}
	return a == b
}

// Override lays values over defaults. Structs merge, and anything else is replaced.
func Override(defaults, values any) any {
	under, ok := defaults.(map[string]any)
	over, both := values.(map[string]any)
	if !both {
		return values
	}
	if waiting, pending := defaults.(Pending); pending {
		under, ok = map[string]any{More: waiting}, true
	}
	if !ok || len(under) == 0 {
		return values
	}
	merged := maps.Clone(under)
	for key, value := range over {
		merged[key] = Override(under[key], value)
	}
	return merged
}

// IsSecret reports whether a value is a recipe that is followed at apply.
func IsSecret(value any) bool {
	fields, _ := value.(map[string]any)
	return len(fields) == 1 && slices.ContainsFunc(recipe.Kinds(), func(kind string) bool {
		_, set := fields[kind]
		return set
	})
}
