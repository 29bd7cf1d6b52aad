package bind

import (
	"slices"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang"
	"podc.dev/podc/object"
)

// maxRecursion is how often one provider may serve one contract in a chain of needs.
const maxRecursion = 3

// answer is one provider's fulfilment of one need.
type answer struct {
	provider object.Provider
	// instance is nil for an impl, and module for a provider that is written in Go.
	instance *instance
	module   *lang.Module
	// with holds the need's settings, once the module has checked them.
	with map[string]any
	// output has facts, objects, needs and requires.
	output map[string]any
	unmet  []string
	// settings are the problems with the need's `with`.
	settings []lang.Problem
	// read says that its form is right, and that the need has its objects. A later run takes both over.
	read bool
	group
}

func (n *need) ask(provider object.Provider) *answer {
	r := n.pass.r
	a := &answer{provider: provider, instance: r.declared[provider.Instance]}
	request := Request{Options: n.Options, Consumer: n.Consumer}
	builtin := r.builtins.Providers[provider]
	switch {
	case builtin != nil:
	case a.instance == nil:
		a.module = r.Tree.Impl(provider)
	case a.instance.offer.provides[n.Contract] == nil:
		builtin, request.Runtime = r.builtins.Service, a.instance.offer.runtime
	default:
		a.module = a.instance.module
	}
	if a.module != nil {
		n.fulfil(a)
		return a
	}
	var facts any = lang.Pending{}
	if a.instance == nil || request.Runtime != nil {
		facts, a.unmet = builtin(request)
	}
	a.output = map[string]any{"facts": facts}
	if n.given["with"] != nil {
		d := diag.Errorf(diag.UnknownField, diag.Range{}, "%s takes no settings", provider).WithHelp("remove with")
		a.settings = []lang.Problem{{Diagnostic: d, Path: []string{"with"}, OnKey: true}}
	}
	return a
}

func (n *need) fulfil(a *answer) {
	p, repeats := n.pass, 0
	for outer := n.owner; outer != nil; outer = outer.owner {
		if outer.Provider == a.provider && outer.Contract == n.Contract {
			repeats++
		}
	}
	if repeats == maxRecursion {
		a.output, a.mistakes = fieldsOf(lang.Pending{}), []mistake{func() diag.Diagnostic { return n.needsItself(a) }}
		return
	}
	// The needs of the fulfilment look here for who is being asked.
	n.Provider = a.provider
	defer func() { n.Provider = object.Provider{} }()

	scope := n.scope(a)
	a.with = n.settings(a, scope)
	scope["need"] = n.asked(a)
	a.group = p.settle(n, [][]lang.Read{a.module.Reads()}, func(view any) (any, []mistake) {
		scope["needs"] = view
		var problems []lang.Problem
		var mistakes []mistake
		a.output, problems = a.module.Fulfil(n.Contract, scope)
		a.output = a.instance.anchored(a.output)
		for _, problem := range problems {
			mistakes = append(mistakes, func() diag.Diagnostic { return n.inFulfilment(a, problem) })
		}
		needs, _ := ir.Lookup(a.output, "needs")
		return needs, mistakes
	})
	for condition, holds := range fieldsOf(a.output["requires"]) {
		if holds == false {
			a.unmet = append(a.unmet, condition)
		}
	}
	slices.Sort(a.unmet)
}

// scope is what a fulfilment is evaluated with, but for need and needs.
func (n *need) scope(a *answer) ir.Scope {
	scope := ir.Scope{"app": n.pass.app, "cluster": n.pass.r.cluster, "consumer": n.consumer()}
	if a.instance == nil {
		scope["options"], scope["own"] = map[string]any{}, map[string]any{}
	} else {
		scope["options"], scope["own"], scope["app"] = a.instance.offer.options, a.instance.offer.own, a.instance.app
		scope["apps"] = a.instance.references()
	}
	return scope
}

// asked is the need as its provider reads it.
func (n *need) asked(a *answer) map[string]any {
	options := n.pass.label(n.Options, n.Path, asOption).(map[string]any)
	if a.with == nil {
		return options
	}
	return ir.With(options, []string{"with"}, a.with)
}

func (n *need) consumer() map[string]any {
	c := n.Consumer
	consumer := map[string]any{"name": n.pass.app["name"], "namespace": n.pass.app["namespace"], "key": c.Key, "id": c.ID,
		"objectName": c.ObjectName}
	if pending, waits := n.given["objectName"].(lang.Pending); waits {
		consumer["objectName"] = pending
	}
	return consumer
}

// settings checks the need's `with` against one provider.
func (n *need) settings(a *answer, scope ir.Scope) map[string]any {
	given := n.given["with"]
	ir.NewForm(given, &a.settings, "with").Struct()
	checked, problems := assumeSuggested(a.module.With(n.Contract).Check(fieldsOf(given), scope))
	for _, problem := range problems {
		if problem.Code == diag.UnknownField && len(problem.Path) == 1 {
			problem.Message = a.provider.String() + " has no setting " + problem.Path[0]
			if problem.Help == "" || len(a.module.With(n.Contract).Fields()) == 0 {
				problem.Help = "it takes none for " + n.Contract + ": remove with"
			}
		}
		problem.Path = append([]string{"with"}, problem.Path...)
		a.settings = append(a.settings, problem)
	}
	return checked
}

func (n *need) needsItself(a *answer) diag.Diagnostic {
	first := n
	for outer := n.owner; outer != nil; outer = outer.owner {
		if outer.Contract == n.Contract {
			first = outer
		}
	}
	at := first.chosenAt()
	if at.File == "" {
		at = first.origin()
	}
	return diag.Errorf(diag.Cycle, at, "to provide %s, %s needs %[1]s from itself, without end", n.Contract, a.provider).
		WithRelated(a.module.Trace("provides", n.Contract, "needs").Key, "the needs of its fulfilment").
		WithHelp("bind this provider in the need's own field provider, and another one in providers.%s", n.Contract)
}

// accept takes the facts of the chosen provider.
func (n *need) accept() {
	a := n.answer
	n.Provider = a.provider
	if a.instance != nil {
		n.ProviderNamespace = a.instance.Namespace
	}
	n.refuse(a.settings...)
	answered, _ := ir.Lookup(a.output, "facts")
	n.Facts = fieldsOf(answered)
	if a.module != nil {
		var problems []lang.Problem
		ir.NewForm(answered, &problems, "facts").Struct()
		if problems != nil {
			problems[0].Path, n.Facts = nil, fieldsOf(lang.Pending{})
		} else {
			n.Facts, problems = assumeSuggested(n.contract.Facts.Check(n.Facts, ir.Scope{"app": n.pass.app}))
		}
		// A misspelt field of the fulfilment may be its facts.
		for _, problem := range problems {
			if problem.Code != diag.MissingField || answered != nil || !a.hasUnknownField() {
				n.mistakes = append(n.mistakes, func() diag.Diagnostic { return n.badFact(problem) })
			}
		}
	}
	for name, fact := range n.Facts {
		asked, option := n.given[name], n.Options[name]
		if asked == nil || option == nil || name == ir.More || isNeedField(name) {
			continue
		}
		if ir.Known(option) && ir.Known(fact) && !ir.Equal(ir.TrimAll(option), ir.TrimAll(fact)) {
			path := []string{name}
			d := diag.Errorf(diag.Conflict, diag.Range{}, "%s.%s is %s, but %s answers %s", n.name(), name, ir.Show(path, asked), a.provider,
				ir.Show(path, fact))
			n.refuse(lang.Problem{Diagnostic: d.WithHelp("leave it to the provider, or bind one that can give this value"), Path: path})
		}
	}
}

func fulfilmentFields() []string { return []string{"requires", "with", "needs", "facts", "objects"} }

func (a *answer) hasUnknownField() bool {
	return slices.ContainsFunc(ir.Keys(a.output), func(name string) bool { return !slices.Contains(fulfilmentFields(), name) })
}

// badFact words a problem with the facts, for whoever wrote or configured the provider.
func (n *need) badFact(problem lang.Problem) diag.Diagnostic {
	a, name := n.answer, dotted.Field(problem.Path...)
	switch {
	case problem.Range.File != "":
	case problem.Code == diag.MissingField:
		problem.Code, problem.Message, problem.OnKey = diag.MissingFact, a.provider.String()+" leaves out the fact "+name+" of "+n.Contract, true
	case problem.Code == diag.UnknownField:
		problem.Message = "the contract " + n.Contract + " has no fact " + name
	case len(problem.Path) > 0:
		problem.Message = "the fact " + problem.Message
	}
	place, own := n.traceAnswer(append([]string{"facts"}, problem.Path...), problem.OnKey)
	if a.instance != nil && (!own || a.module.Name == "external") {
		place, _ = a.instance.body().Locate(append([]string{"facts"}, problem.Path...)...)
	}
	return problem.At(place)
}
