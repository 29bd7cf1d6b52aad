package lang

import (
	"cmp"
	"slices"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/model/ir"
)

// settle evaluates a top-level field that may read itself, until it no longer changes.
func (t *Tree) settle(name string, evaluate func() (*ir.Node, diag.List)) {
	waiting := Pending{On: name}
	t.scope[name] = waiting
	var node *ir.Node
	var problems, earlier diag.List
	var changing []string
	for meter := (ir.Meter{}); ; {
		last := node
		if node, problems = evaluate(); problems != nil {
			earlier = problems
		}
		if node != nil && node == last {
			break
		}
		value, before := cmp.Or(node.Data(), any(map[string]any{})), t.scope[name]
		if _, isStruct := value.(map[string]any); !isStruct && value != any(waiting) {
			value = Pending{}
		}
		t.scope[name] = value
		if ir.Equal(before, value) {
			break
		}
		if meter.Stalled(value) {
			changing = append([]string{name}, ir.Difference(before, value)...)
			break
		}
	}
	t.sections[name] = node
	stuck := changing
	ir.Walk(t.scope[name], func(path []string, leaf any) bool {
		if leaf == any(waiting) {
			stuck = slices.DeleteFunc(append([]string{name}, path...), func(step string) bool { return step == More })
		}
		return stuck == nil
	})
	switch {
	case stuck != nil && problems == nil:
		problems = diag.List{diag.Errorf(diag.Cycle, t.Locate(stuck...).Value, "%s depends on itself", dotted.Field(stuck...)).
			WithHelp("give it, or one of the values that it reads, a value of its own")}
	case problems == nil && !ir.Known(t.scope[name]):
		problems = earlier
	}
	t.report(problems...)
	t.scope[name] = ir.Relabel(t.scope[name], func([]string, Pending) Pending { return Pending{} })
}

func (t *Tree) evaluateCluster() {
	evaluate := func() (*ir.Node, diag.List) { return t.section("cluster") }
	// The settings may be made from the list of instances, which may read others of them.
	if slices.ContainsFunc(t.reads, iteratesApps) {
		problems, partial := t.Diagnostics, t.Partial
		t.settle("cluster", evaluate)
		t.findInstances()
		t.Diagnostics, t.Partial = problems, partial
	}
	t.settle("cluster", evaluate)
}

// place reports problems in values outside apps.
func (t *Tree) place(problems []Problem) {
	for _, p := range problems {
		t.report(p.At(t.Locate(p.Path...)))
	}
}
