package explain

import (
	"slices"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/internal/model/values"
	"podc.dev/podc/internal/model/view"
	"podc.dev/podc/lang"
	"podc.dev/podc/object"
)

// source is the tree as it was written. A confined viewer has none, since vars belong to no namespace.
func (e explainer) source() *lang.Tree {
	if e.Confined() || e.Tree().Bound == nil {
		return nil
	}
	return e.Tree().Bound.Tree
}

func (e explainer) vars() []values.Leaf {
	if e.source() == nil {
		return nil
	}
	vars, _ := e.source().Value("vars").(map[string]any)
	return values.Leaves(vars, "vars")
}

// varsIn names the vars that are read where a value is set. A hidden value leads to none.
func (e explainer) varsIn(value any, at diag.Range) (all []Explanation) {
	if e.source() == nil || value == values.Hidden {
		return nil
	}
	reads := slices.DeleteFunc(slices.Clone(e.source().Reads()), func(read lang.Read) bool { return !within(read.At, at) })
	for _, v := range e.vars() {
		readsIt := func(read lang.Read) bool { return values.HasPrefix(v.Path, read.Path) }
		if slices.ContainsFunc(reads, readsIt) && values.Shows(value, v.Value) {
			name, set := values.Name(v.Path), e.source().Locate(v.Path...).Value
			all = append(all, Explanation{Text: "reads " + name + " = " + values.Format(v.Value), Target: name, At: set})
		}
	}
	return all
}

func within(inner, outer diag.Range) bool {
	before := func(a, b diag.Position) bool { return a.Line < b.Line || a.Line == b.Line && a.Column <= b.Column }
	return inner.File == outer.File && before(outer.Start, inner.Start) && before(inner.End, outer.End)
}

// variable says where a var is declared and read. It gives the value only if
// an option shows it anyway, for a var with any name may hold a password.
func (e explainer) variable(path []string) (Explanation, bool) {
	vars := e.vars()
	i := slices.IndexFunc(vars, func(v values.Leaf) bool { return slices.Equal(v.Path, path) })
	if i < 0 {
		return Explanation{}, false
	}
	v := vars[i]
	x := Explanation{Subject: values.Name(path), Text: "is declared here", Target: values.Name(path), At: e.source().Locate(path...).Value}
	var places []diag.Range
	byLine := ir.ByLine[diag.Range]{}
	for _, read := range e.source().Reads() {
		if values.HasPrefix(v.Path, read.Path) {
			places = append(places, read.At)
			byLine.Add(read.At, read.At)
		}
	}
	shown := map[diag.Range]bool{}
	var users []Explanation
	for i := range e.Set().Apps {
		app := &e.Set().Apps[i]
		for _, option := range e.valuesOf(app) {
			if option.fact || option.Value == values.Hidden || !values.Shows(option.Value, v.Value) {
				continue
			}
			use := e.value(app, option, false)
			reads := slices.DeleteFunc(byLine.On(use.At), func(at diag.Range) bool { return !within(at, use.At) })
			if len(reads) > 0 {
				use.Subject, x.Text = use.Target, "= "+values.Format(v.Value)
				users = append(users, use)
			}
			for _, at := range reads {
				shown[at] = true
			}
		}
	}
	x.section("goes into", listed(users, func(use Explanation) Explanation { return use }))
	places = slices.DeleteFunc(places, func(at diag.Range) bool { return shown[at] })
	x.add(listed(places, func(at diag.Range) Explanation { return Explanation{Text: "is read at", At: at} })...)
	return x, true
}

// binding says which needs providers.<contract> decides, and which go their own way.
func (e explainer) binding(contract string) (Explanation, bool) {
	x := Explanation{Subject: "providers" + dotted.Join(contract), Text: "is not set, so the contract's default applies"}
	x.Target = x.Subject
	var decided, own []*object.Binding
	for i := range e.Set().Bindings {
		b := &e.Set().Bindings[i]
		switch {
		case b.Contract != contract:
		case b.ChosenBy == object.ByNeed:
			own = append(own, b)
		default:
			decided = append(decided, b)
			if b.ChosenBy == object.ByCluster {
				x.Text, x.At, x.Quote = "is bound by the cluster", b.ChosenAt, e.quote(b.Need.Instance, b.ChosenAt)
			}
		}
	}
	if len(decided) == 0 {
		x.Text = "decides no need"
	}
	served := func(b *object.Binding) Explanation {
		return Explanation{
			Subject: b.Need.String(), Text: "→ " + view.ProviderName(b.Provider), Target: b.Need.String(), Tone: toneOf(e.NeedHealth(b)),
		}
	}
	layers := e.providerLayers(contract)
	x.add(layers...)
	x.section("it decides", listed(decided, served))
	x.section("these name their own provider", listed(own, served))
	return x, len(decided)+len(own)+len(layers) > 0
}
