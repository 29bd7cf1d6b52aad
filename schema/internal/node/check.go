package node

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/suggest"
)

// Step is a key, or an index if Index is not negative.
type Step struct {
	Key   string
	Index int
}

// Finding is a value that breaks its schema. Its words never repeat the value.
type Finding struct {
	Path []Step
	// Predicate follows the field's name to make a sentence.
	Predicate, Help string
}

type walk struct {
	// findings have the paths from the value that is being checked. Leaving a value adds the step to it.
	findings []Finding
}

// CheckObject returns what is wrong with a whole object, in no order. Its
// metadata is checked with the given node, and its status, which the server
// drops, not at all.
func (n *Node) CheckObject(body map[string]any, metadata *Node) []Finding {
	var w walk
	w.field(metadata, "metadata", body["metadata"])
	w.mapping(n, body, func(key string) bool {
		return key == "apiVersion" || key == "kind" || key == "metadata" || key == "status"
	})
	return w.findings
}

func (w *walk) report(predicate, help string, path ...Step) {
	w.findings = append(w.findings, Finding{path, predicate, help})
}

func (w *walk) field(n *Node, key string, value any) { w.enter(n, Step{key, -1}, value) }

func (w *walk) enter(n *Node, step Step, value any) {
	if value == nil {
		return
	}
	before := len(w.findings)
	n = n.resolve()
	if n.shape != anything && !w.value(n, value) {
		w.report(fmt.Sprintf("must be %s, not %s", n.shape, describe(value)), n.typeHelp(value))
	}
	for i := before; i < len(w.findings); i++ {
		w.findings[i].Path = slices.Insert(w.findings[i].Path, 0, step)
	}
}

// value checks a value, and reports whether it has the node's type.
func (w *walk) value(n *Node, value any) bool {
	switch value := value.(type) {
	case map[string]any:
		if n.shape == mapping {
			w.mapping(n, value, nil)
			return true
		}
	case []any:
		if n.shape == list {
			w.list(n, value)
			return true
		}
	case string:
		return w.text(n, value)
	case json.Number:
		return w.number(n, value)
	case bool:
		return n.shape == boolean
	}
	return false
}

func (w *walk) mapping(n *Node, fields map[string]any, skip func(string) bool) {
	var meant []string
	for key, value := range fields {
		if skip != nil && skip(key) {
			continue
		}
		if child := n.child(key); child != nil {
			w.field(child, key, value)
		} else if n.closed {
			name, help := n.misplaced(key)
			meant = append(meant, name)
			w.report("is not a known field", help, Step{key, -1})
		}
	}
	for _, key := range n.required {
		value, present := fields[key]
		if value != nil || present && n.fields[key] != nil && n.fields[key].nullable || skip != nil && skip(key) {
			continue
		}
		// A misspelt field is one mistake, not two.
		if !slices.Contains(meant, key) {
			w.report("is required", "", Step{key, -1})
		}
	}
}

// misplaced guesses what an unknown key was meant to be: the field of n that it
// misspells, or that it should be indented under.
func (n *Node) misplaced(key string) (field, help string) {
	names := slices.Sorted(maps.Keys(n.fields))
	if near, ok := suggest.Nearest(key, names); ok {
		return near, fmt.Sprintf("did you mean %s?", near)
	}
	var homes []string
	for _, name := range names {
		child := n.fields[name].resolve()
		if child.shape == list {
			child = child.items.resolve()
		}
		if name != "status" && child.fields[key] != nil {
			homes = append(homes, name)
		}
	}
	switch {
	case len(homes) == 1:
		return homes[0], fmt.Sprintf("%s belongs under %s", key, homes[0])
	case slices.Contains(homes, "containers"):
		return "containers", key + " belongs under containers"
	case len(names) <= 10:
		return "", "the fields here are " + strings.Join(names, ", ")
	}
	return "", ""
}

func (w *walk) list(n *Node, items []any) {
	w.bounds(n, float64(len(items)), "have", " items")
	for i, item := range items {
		w.enter(n.items, Step{Index: i}, item)
	}
	if !n.unique || len(items) < 2 {
		return
	}
	first := make(map[string]int, len(items))
	for i, item := range items {
		identity, ok := n.identify(item)
		if earlier, seen := first[identity]; ok && seen && len(n.keys) == 0 {
			w.report(fmt.Sprintf("repeats item %d", earlier), "remove one of the two", Step{Index: i})
		} else if ok && seen {
			w.report(fmt.Sprintf("has the same %s as item %d", strings.Join(n.keys, " and "), earlier),
				"remove or change one of the two", Step{Index: i})
		} else if ok {
			first[identity] = i
		}
	}
}

// identify returns what tells an item from the others in its list, if that is known.
func (n *Node) identify(item any) (string, bool) {
	if len(n.keys) == 0 {
		return scalar(item)
	}
	var identity string
	for _, key := range n.keys {
		value := data.Map(item)[key]
		if field := n.items.resolve().fields[key]; value == nil && field != nil {
			value = field.fallback
		}
		part, ok := scalar(value)
		if !ok || part == "" {
			return "", false
		}
		identity += part + "\x00"
	}
	return identity, true
}

func scalar(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case json.Number:
		return "\x01" + string(value), true
	}
	return "", false
}

func (w *walk) text(n *Node, value string) bool {
	switch n.shape {
	case intOrText:
	case quantity:
		if !isQuantity(value) {
			w.report("is not a quantity", "write a number and a unit such as m, k, M, G, Ki, Mi or Gi, as in 500m or 2Gi")
		}
	case base64Text:
		if _, err := base64.StdEncoding.DecodeString(value); err != nil {
			w.report("is not base64", "encode it; in a Secret, plain text goes under stringData")
		}
	case text:
		if len(n.enum) > 0 && !slices.Contains(n.enum, any(value)) && (value != "" || !n.emptyIsUnset) {
			w.notAmong(n, value)
		} else if n.pattern != nil && n.pattern() != nil && !n.pattern().MatchString(value) {
			w.report("must match "+n.pattern().String(), "")
		} else if n.least != "" || n.most != "" {
			w.bounds(n, float64(utf8.RuneCountInString(value)), "have", " characters")
		}
	default:
		return false
	}
	return true
}

func (w *walk) notAmong(n *Node, value string) {
	names := make([]string, len(n.enum))
	for i, allowed := range n.enum {
		names[i] = fmt.Sprint(allowed)
	}
	var help string
	if near, ok := suggest.Nearest(value, names); ok {
		help = fmt.Sprintf("did you mean %s?", near)
	}
	if i := slices.Index(names, ""); i >= 0 {
		names[i] = `""`
	}
	w.report("must be one of "+strings.Join(names, ", "), help)
}

func (w *walk) number(n *Node, value json.Number) bool {
	whole := isWhole(value)
	if n.shape != number && n.shape != quantity && (!whole || n.shape != integer && n.shape != intOrText) {
		return false
	}
	if n.least != "" || n.most != "" {
		amount, _ := value.Float64()
		w.bounds(n, amount, "be", "")
	}
	return true
}

func (w *walk) bounds(n *Node, amount float64, verb, unit string) {
	check := func(bound json.Number, which string, sign float64) {
		if bound == "" {
			return
		}
		if limit, err := bound.Float64(); err == nil && sign*amount > sign*limit {
			if bound == "1" {
				unit = strings.TrimSuffix(unit, "s")
			}
			w.report(fmt.Sprintf("must %s at %s %s%s", verb, which, bound, unit), "")
		}
	}
	check(n.least, "least", -1)
	check(n.most, "most", 1)
}

func isWhole(value json.Number) bool {
	if !strings.ContainsAny(string(value), ".eE") {
		return true
	}
	exact, _ := data.Decimal(string(value))
	return !strings.Contains(string(exact), ".")
}

// isQuantity accepts all that Kubernetes does, which includes a unit with no number.
// Kubernetes' own parser would work out the value, which a large exponent makes slow.
func isQuantity(value string) bool {
	value = strings.TrimSpace(value)
	unit := strings.TrimLeft(value, "+-.0123456789")
	number := value[:len(value)-len(unit)]
	if strings.LastIndexAny(number, "+-") > 0 || strings.Count(number, ".") > 1 {
		return false
	}
	switch unit {
	case "", "n", "u", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei":
		return value != ""
	default:
		_, err := strconv.Atoi(unit[1:])
		return err == nil && (unit[0] == 'e' || unit[0] == 'E')
	}
}
