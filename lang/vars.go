package lang

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/data"
	"podc.dev/podc/internal/dotted"
	"podc.dev/podc/internal/model"
	"podc.dev/podc/internal/suggest"
)

// settle evaluates a top-level field that may read itself, until it no longer changes.
func (t *Tree) settle(name string, evaluate func() (*model.Node, diag.List)) {
	waiting := Pending{On: name}
	t.scope[name] = waiting
	var node *model.Node
	var problems, earlier diag.List
	var changing []string
	for meter := (model.Meter{}); ; {
		if node, problems = evaluate(); problems != nil {
			earlier = problems
		}
		value, before := cmp.Or(node.Data(), any(map[string]any{})), t.scope[name]
		if _, isStruct := value.(map[string]any); !isStruct && value != any(waiting) {
			value = Pending{}
		}
		if t.scope[name] = value; model.Equal(before, value) {
			break
		}
		if meter.Stalled(value) {
			changing = append([]string{name}, model.Difference(before, value)...)
			break
		}
	}
	t.sections[name] = node
	stuck := changing
	model.Walk(t.scope[name], func(path []string, leaf any) bool {
		if leaf == any(waiting) {
			stuck = slices.DeleteFunc(append([]string{name}, path...), func(step string) bool { return step == More })
		}
		return stuck == nil
	})
	switch {
	case stuck != nil && problems == nil:
		problems = diag.List{diag.Errorf(diag.Cycle, t.Locate(stuck...).Value, "%s depends on itself", dotted.Field(stuck...)).
			WithHelp("give it, or one of the values that it reads, a value of its own")}
	case problems == nil && !model.Known(t.scope[name]):
		problems = earlier
	}
	t.report(problems...)
	t.scope[name] = model.Relabel(t.scope[name], func([]string, Pending) Pending { return Pending{} })
}

func (t *Tree) evaluateCluster() {
	evaluate := func() (*model.Node, diag.List) { return t.section("cluster") }
	// The settings may be made from the list of instances, which may read others of them.
	if slices.ContainsFunc(t.reads, iteratesApps) {
		problems, partial := t.Diagnostics, t.Partial
		t.settle("cluster", evaluate)
		t.findInstances()
		t.Diagnostics, t.Partial = problems, partial
	}
	t.settle("cluster", evaluate)
}

func (t *Tree) evaluateVars() (err error) {
	t.scope["cluster"], t.scope["apps"] = Pending{On: "cluster"}, t.noInstances()
	t.settle("vars", func() (vars *model.Node, all diag.List) {
		for i, cluster := range t.hcl {
			given, problems := cluster.Section("vars", t.scope)
			own, more := t.cue.Vars(i, t.scope, given)
			vars, all = replace(vars, own), slices.Concat(all, problems, more)
		}
		err = nil
		for _, name := range model.Keys(t.options.Vars) {
			var failed error
			vars, failed = setVar(vars, name, t.options.Vars[name])
			err = cmp.Or(err, failed)
		}
		return vars, all
	})
	var problems []Problem
	model.NewForm(t.Value("vars"), &problems, "vars").Struct()
	t.place(problems)
	if t.Diagnostics.HasErrors() {
		return nil
	}
	return err
}

// place reports problems in values outside apps.
func (t *Tree) place(problems []Problem) {
	for _, p := range problems {
		t.report(p.At(t.Locate(p.Path...)))
	}
}

// replace lays vars over those of an included tree, leaf by leaf.
func replace(under, over *model.Node) *model.Node {
	if over == nil {
		return under
	}
	if under == nil || under.Fields == nil || over.Fields == nil {
		return over
	}
	merged := &model.Node{Place: over.Place, Fields: maps.Clone(under.Fields)}
	for key, field := range over.Fields {
		merged.Fields[key] = replace(under.Fields[key], field)
	}
	return merged
}

// setVar replaces a declared var. On an error it returns vars as they are.
func setVar(vars *model.Node, name, text string) (*model.Node, error) {
	path := strings.Split(name, ".")
	declared, steps := vars.Find(path...)
	if declared == nil || steps < len(path) {
		var known []string
		model.Walk(vars.Data(), func(path []string, _ any) bool {
			known = append(known, strings.Join(path, "."))
			return true
		})
		if near, ok := suggest.Nearest(name, known); ok {
			return vars, fmt.Errorf("--var %s: the tree declares no such var; did you mean %s?", name, near) //nolint:staticcheck // It ends in a question.
		}
		return vars, fmt.Errorf("--var %s: the tree declares no such var; give it a value in vars first", name)
	}
	value, err := readAs(declared.Data(), text)
	if err != nil {
		return vars, fmt.Errorf("--var %s: %w", name, err)
	}
	return with(vars, path, model.NodeOf(value, declared.Place)), nil
}

func with(node *model.Node, path []string, value *model.Node) *model.Node {
	if len(path) == 0 {
		return value
	}
	changed := &model.Node{Place: node.Place, Fields: maps.Clone(node.Fields), Items: slices.Clone(node.Items)}
	old, _ := node.Find(path[0])
	if i := slices.Index(node.Items, old); i >= 0 {
		changed.Items[i] = with(old, path[1:], value)
	} else {
		changed.Fields[path[0]] = with(old, path[1:], value)
	}
	return changed
}

// readAs reads text as a value of the same kind as another. It never repeats the text, which may be a secret.
func readAs(like any, text string) (any, error) {
	switch like.(type) {
	case string, nil:
		return text, nil
	case Pending:
		return like, nil
	case bool:
		if text != "true" && text != "false" {
			return nil, fmt.Errorf("the var is %s, so write true or false", model.Kind(like))
		}
		return text == "true", nil
	case json.Number:
		if number, ok := data.Decimal(text); ok {
			return number, nil
		}
		return nil, fmt.Errorf("the var is %s, and this is not one", model.Kind(like))
	}
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil || model.Kind(value) != model.Kind(like) {
		return nil, fmt.Errorf("the var is %s, so write one in JSON", model.Kind(like))
	}
	return value, nil
}
