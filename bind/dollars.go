package bind

import (
	"maps"
	"slices"
	"strings"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/model/ir"
)

// Kubernetes expands $(NAME) and $$ in a container's variables and command. An
// author who writes one means that. A fact that holds one is data, so its
// dollars must be doubled there, and nowhere else.
//
// By then the fact may have been joined with the author's text. To tell the two
// apart, an instance with such a fact is evaluated once more, with a marker in
// place of each dollar of a fact. Where a string comes out the same but for
// markers, those are the dollars to double. Any other string was computed from
// the dollars, say by an author who doubles them, and stays as it is. No value
// is ever taken from the second evaluation, so no function's result changes.

// factDollar is the marker. It is printable and has no case, so it passes through quoting and the string functions.
const factDollar = '＄'

// escapeFacts doubles the dollars of facts where Kubernetes would expand them.
func (in *instance) escapeFacts() {
	if in.Broken || in.solved.noDollar && in.parent == nil && in.main == nil {
		return
	}
	if !in.meetsDollar() {
		in.solved.noDollar = true
		return
	}
	m := in.evaluateMarked()
	in.marked = m
	in.Objects = escapeObjects(escapeObjects(in.Objects, m.output["objects"]), m.body["objects"])
	for i, patch := range in.Patches {
		in.Patches[i] = escapePatch(patch, data.Map(m.body, "patches", patch.Key))
	}
	in.escapeNeeds(in.solved.needs, m.view, m.output["needs"])
}

// meetsDollar reports whether a fact that may reach the instance has a dollar.
func (in *instance) meetsDollar() bool {
	found := hasDollar(in.consumers()) || in.parent != nil && in.parent.module != nil && in.parent.meetsDollar()
	eachNeed(in.visibleNeeds(), func(n *need) {
		found = found || factsHaveDollar(n) || n.answer != nil && slices.ContainsFunc(n.answer.own().needs, factsHaveDollar)
	})
	return found
}

// markedInstance is an instance as it evaluates with markers.
type markedInstance struct{ view, body, options, output, passed map[string]any }

func (in *instance) evaluateMarked() (m markedInstance) {
	body := func(view any) map[string]any {
		evaluated, _ := in.declaration.Eval(in.app, view)
		return evaluated.Fields
	}
	if parent := in.parent; parent != nil && parent.module != nil {
		outer := parent.evaluateMarked()
		frame := parent.frame(outer.options, outer.view, outer.passed)
		frame["consumers"] = parent.markedConsumers()
		body = func(view any) map[string]any {
			fields, _ := in.evaluateIn(frame, view)
			return fields
		}
	}
	m.view = markedView(in.solved.group, func(view map[string]any) any {
		m.body = body(in.markedBodyView(view))
		given := maps.Clone(m.body)
		maps.DeleteFunc(given, func(name string, _ any) bool { return isInstanceField(name) })
		m.options, _ = in.module.Options().Check(given, ir.Scope{"app": in.app, "cluster": in.r.cluster})
		scope := in.scope(m.options, view)
		scope["consumers"] = in.markedConsumers()
		var own map[string]any
		own, m.passed = in.splitNeeds(scope, fieldsOf(m.body["needs"]))
		m.output, _ = in.module.Eval(scope, own)
		return m.output["needs"]
	})
	return m
}

// markedConsumers marks every dollar, since what consumers ask for is data too.
func (in *instance) markedConsumers() any {
	return data.Rewrite(in.consumers(), func(_ []string, text string) string { return strings.ReplaceAll(text, "$", string(factDollar)) })
}

// escapeNeeds replaces needs in the result, since a later run may take over the ones of the pass.
func (in *instance) escapeNeeds(needs []*need, view map[string]any, declared any) {
	for _, n := range needs {
		escaped, marked := n.Need, data.Map(view, n.key...)
		if n.Contract == runtimeContract && n.contract.At.Builtin() {
			escaped.Options = fieldsOf(escapeAt(n.Options, marked, expandsInRuntime))
		}
		a := n.answer
		if a.module != nil {
			scope := n.scope(a)
			settings := data.Map(data.Map(declared, n.key...), "with")
			scope["need"] = withMarkers(n.asked(a), ir.With(marked, []string{"with"}, settings))
			if slices.ContainsFunc(a.own().needs, factsHaveDollar) {
				provider := a.instance.evaluateMarked()
				scope["own"], scope["options"] = provider.view, withMarkers(scope["options"], provider.options)
			}
			var output map[string]any
			inner := markedView(a.group, func(view map[string]any) any {
				scope["needs"] = view
				output, _ = a.module.Fulfil(n.Contract, scope)
				return output["needs"]
			})
			escaped.Objects = escapeObjects(n.Objects, output["objects"])
			in.escapeNeeds(a.needs, inner, output["needs"])
		}
		in.Needs[slices.Index(in.Needs, &n.Need)] = &escaped
	}
}

// own gives the provider's own needs. An impl has none.
func (a *answer) own() group {
	if a.instance == nil || a.instance.solved == nil {
		return group{view: map[string]any{}}
	}
	return a.instance.solved.group
}

func factsHaveDollar(n *need) bool { return hasDollar(n.Facts) }

func hasDollar(value any) bool {
	for _, field := range data.Map(value) {
		if hasDollar(field) {
			return true
		}
	}
	text, _ := value.(string)
	return strings.Contains(text, "$") || slices.ContainsFunc(data.List(value), hasDollar)
}

// markFacts gives a group's view, with a marker for each dollar of a fact.
func markFacts(g group) map[string]any {
	return fieldsOf(data.Rewrite(g.view, func(path []string, text string) string {
		for _, n := range g.needs {
			depth := len(n.key)
			if len(path) > depth && slices.Equal(path[:depth], n.key) && n.Facts[path[depth]] != nil {
				return strings.ReplaceAll(text, "$", string(factDollar))
			}
		}
		return text
	}))
}

// markedView also marks the dollars that facts have brought into the needs' options, which may be read in turn.
func markedView(g group, declare func(view map[string]any) (needs any)) map[string]any {
	view := markFacts(g)
	for {
		next := fieldsOf(withMarkers(view, declare(view)))
		if ir.Equal(next, view) {
			return view
		}
		view = next
	}
}

// withMarkers takes over the strings of marked that differ only by markers.
func withMarkers(value, marked any) any {
	return data.Rewrite(value, func(path []string, text string) string {
		found, _ := ir.Lookup(marked, path...)
		other, _ := found.(string)
		if differsByMarkers(text, other) {
			return other
		}
		return text
	})
}

func differsByMarkers(text, marked string) bool {
	return slices.EqualFunc([]rune(text), []rune(marked), func(a, b rune) bool { return a == b || a == '$' && b == factDollar })
}

func escapeObjects(objects map[string]map[string]any, marked any) map[string]map[string]any {
	escaped := maps.Clone(objects)
	for key, body := range objects {
		escaped[key] = fieldsOf(escapeAt(body, fieldsOf(marked)[key], expandsInObject))
	}
	return escaped
}

func escapePatch(patch Patch, marked map[string]any) Patch {
	operations := patch.JSON
	patch.Merge = fieldsOf(escapeAt(patch.Merge, marked["merge"], expandsInObject))
	patch.JSON = data.List(escapeAt(operations, marked["json"], func(path []string) bool { return expandsInOperation(operations, path) }))
	return patch
}

// escapePatches is escapePatch for the value of a `patches` field that has not been read yet.
func escapePatches(patches, marked any) any {
	if marked == nil {
		return patches
	}
	return escapeAt(patches, marked, func(path []string) bool {
		return len(path) > 2 && (path[1] == "merge" && expandsInObject(path[2:]) ||
			path[1] == "json" && expandsInOperation(data.List(patches, path[:2]...), path[2:]))
	})
}

func expandsInOperation(operations []any, path []string) bool {
	operation, _ := ir.Lookup(operations, path[0])
	target := data.Steps(data.String(operation, "path"))
	return len(path) > 1 && path[1] == "value" && expandsInObject(slices.Concat(target, path[2:]))
}

// escapeAt copies a value, with the dollars of facts doubled at the paths that Kubernetes expands.
func escapeAt(value, marked any, expands func(path []string) bool) any {
	return data.Rewrite(value, func(path []string, text string) string {
		found, _ := ir.Lookup(marked, path...)
		other, _ := found.(string)
		if expands(path) && differsByMarkers(text, other) {
			return escapeDollars([]rune(text), []rune(other))
		}
		return text
	})
}

// escapeDollars reads a text as the kubelet does. One that arrives whole as it
// is, such as "a$b", stays as it is, so that no pod restarts for nothing.
func escapeDollars(text, marked []rune) string {
	fromFact := func(i int) bool { return i < len(text) && text[i] != marked[i] }
	var escaped []rune
	needed := false
	for i := 0; i < len(text); i++ {
		escaped = append(escaped, text[i])
		if text[i] != '$' {
			continue
		}
		// taken is how much of what follows the kubelet reads with this dollar.
		rest, taken := text[i+1:], 0
		switch {
		case len(rest) > 0 && rest[0] == '$':
			taken = 1
		case len(rest) > 0 && rest[0] == '(':
			taken = slices.Index(rest, ')') + 1
		}
		if fromFact(i) || fromFact(i+1) {
			escaped, needed = append(escaped, '$'), needed || taken > 0
			continue
		}
		escaped = append(escaped, rest[:taken]...)
		i += taken
	}
	if !needed {
		return string(text)
	}
	return string(escaped)
}

func expandsInRuntime(path []string) bool {
	if len(path) > 2 && (path[0] == "init" || path[0] == "sidecars" || path[0] == "before") {
		path = path[2:]
	}
	switch path[0] {
	case "env", "command", "args":
		return len(path) == 2
	case "probes":
		return slices.Contains(path, "exec")
	case "container":
		return expandsInContainer(path[1:])
	}
	return path[0] == "pod" && expandsInObject(path)
}

func expandsInObject(path []string) bool {
	i := slices.IndexFunc(path, func(step string) bool { return step == "containers" || step == "initContainers" })
	return i >= 0 && len(path) > i+2 && expandsInContainer(path[i+2:])
}

func expandsInContainer(path []string) bool {
	if len(path) < 2 {
		return false
	}
	last := path[len(path)-1]
	switch path[0] {
	case "command", "args":
		return true
	case "env":
		return last == "value"
	case "volumeMounts":
		return last == "subPathExpr"
	}
	return strings.HasSuffix(path[0], "Probe") && path[1] == "exec"
}
