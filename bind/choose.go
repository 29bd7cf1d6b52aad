package bind

import (
	"slices"
	"strconv"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/prose"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang"
	"podc.dev/podc/object"
)

// choice is a reference, or a list of them in order of preference.
type choice struct {
	by      object.Chooser
	at      diag.Range
	entries []entry
	// pending is set when an entry is not known, or is wrong.
	pending *lang.Pending
}

type entry struct {
	provider object.Provider
	// path leads to it from the top of the tree, or from the need.
	path []string
}

func (r *resolver) readChoice(form ir.Form, by object.Chooser) *choice {
	c := &choice{by: by}
	for _, item := range form.Listed() {
		if reference, ok := r.referenceAt(item); ok {
			c.entries = append(c.entries, entry{reference, item.Path()})
		} else if pending, _ := item.Value.(lang.Pending); c.pending == nil || pending.On == "" {
			c.pending = &pending
		}
	}
	return c
}

func (r *resolver) readBindings() {
	var problems []lang.Problem
	form := ir.NewForm(r.Tree.Value("providers"), &problems, "providers")
	r.bindings = map[string]*choice{}
	keys := form.Keys()
	r.anyBinding = problems != nil || fieldsOf(form.Value)[ir.More] != nil
	for _, name := range keys {
		if !form.Field(name).IsSet() {
			continue
		}
		c := r.readChoice(form.Field(name), object.ByCluster)
		c.at = r.Tree.Locate("providers", name).Value
		if slices.Contains(r.Tree.Contracts(), name) {
			r.bindings[name] = c
			continue
		}
		d := unknownContract(r.Tree, name)
		if form.Field(name).Refuse(d); d.Fixes == nil {
			r.anyBinding = true
		} else if meant := d.Fixes[0].Text; !slices.Contains(keys, meant) {
			r.bindings[meant] = &choice{by: object.ByCluster, pending: &lang.Pending{}}
		}
	}
	r.place(problems)
}

// choice returns the list from which the need's provider comes, or nil.
func (n *need) choice() *choice {
	r := n.pass.r
	if given := n.given["provider"]; given != nil {
		var problems []lang.Problem
		c := r.readChoice(ir.NewForm(given, &problems, "provider"), object.ByNeed)
		n.refuse(problems...)
		return c
	}
	if c := r.bindings[n.Contract]; c != nil {
		return c
	}
	if defaults := r.builtins.Defaults[n.Contract]; defaults != nil && n.contract.At.Builtin() {
		c := &choice{by: object.ByContract, entries: make([]entry, len(defaults))}
		for i, provider := range defaults {
			c.entries[i].provider = provider
		}
		return c
	}
	return nil
}

// choose takes the first provider whose conditions hold, or may yet.
func (n *need) choose() {
	n.Facts = fieldsOf(lang.Pending{})
	c := n.choice()
	if c == nil {
		if more, waits := n.given[ir.More].(lang.Pending); waits {
			n.Facts = fieldsOf(more)
		} else if n.pass.r.Tree.IsCase() && !n.pass.r.anyBinding {
			n.takeSample()
		} else {
			n.unbound = !n.pass.r.anyBinding
		}
		return
	}
	n.pass.basis.noteChoice(n.pass.r, c)
	n.ChosenBy, n.ChosenAt = c.by, c.at
	pending := c.pending
	n.Candidates = make([]object.Candidate, 0, len(c.entries))
	for _, e := range c.entries {
		if in := n.pass.r.declared[e.provider.Instance]; in != nil && in.disabled {
			continue
		}
		server, count, waits := n.pass.r.servers(e.provider, n.contract, n.pass.consult)
		n.Candidates = append(n.Candidates, object.Candidate{Provider: server})
		switch {
		case waits != nil && n.answer == nil && pending == nil:
			pending = waits
		case waits == nil && count != 1:
			// The cluster's lists are checked once, and not for each need.
			pending = (&lang.Pending{})
			if c.by == object.ByNeed {
				n.mistakes = append(n.mistakes, func() diag.Diagnostic {
					return n.pass.placed(lang.Problem{Diagnostic: n.pass.r.wrongContract(e.provider, n.Contract), Path: slices.Concat(n.Path, e.path)})
				})
			}
		case n.answer == nil && pending == nil:
			a := n.ask(server)
			if n.Candidates[len(n.Candidates)-1].Unmet = a.unmet; a.unmet == nil {
				n.answer = a
			}
		}
	}
	switch {
	case pending != nil:
		n.answer, n.Facts = nil, fieldsOf(*pending)
	case n.answer != nil:
		n.accept()
	case len(n.Candidates) == 0:
		n.mistakes = append(n.mistakes, func() diag.Diagnostic { return n.noneEnabled(c) })
	default:
		n.mistakes = append(n.mistakes, n.unsupported)
	}
}

// provides reports whether a provider that is declared provides a contract, or what keeps that from being known.
func (r *resolver) provides(provider object.Provider, contract *lang.Contract, consult func(*instance) *offer) (bool, *lang.Pending) {
	if provider.Contract != "" {
		return provider.Contract == contract.Name && contract.At.Builtin(), nil
	}
	in := r.declared[provider.Instance]
	o := consult(in)
	switch {
	case in.module == nil:
		return false, &lang.Pending{}
	case o == nil:
		return false, new(waiting())
	}
	more, found := ir.Lookup(o.provides, contract.Name)
	if !found && contract.Name == serviceContract && contract.At.Builtin() && r.builtins.Service != nil {
		more, found = ir.Lookup(o.own, runtimeContract, "ports")
		if len(fieldsOf(more)) == 0 {
			found = false
		}
	}
	if pending, waits := more.(lang.Pending); waits {
		return false, &pending
	}
	if !found && in.mistypes(o) {
		return false, &lang.Pending{}
	}
	return found, nil
}

// mistypes reports whether a mistake in a module, which has its own diagnostic, hides what it provides.
func (in *instance) mistypes(o *offer) bool {
	module := in.module
	return !module.At.Builtin() && (module.Trace("provide").Steps > module.Trace("no such field").Steps ||
		slices.ContainsFunc(ir.Keys(o.provides), func(name string) bool { return !slices.Contains(in.tree().Contracts(), name) }))
}

func currentOffer(in *instance) *offer { return in.offer }

// providersOf lists the enabled instances, and the impls, that provide a contract.
func (r *resolver) providersOf(name string) (found []string) {
	contract, _ := r.Tree.Contract(name)
	if contract == nil {
		// It is a team's own.
		contract = &lang.Contract{Name: name}
	}
	all := slices.Clone(r.Tree.Impls())
	for _, in := range r.enabled() {
		if in.parent == nil {
			all = append(all, object.Provider{Instance: in.address()})
		}
	}
	for _, provider := range all {
		if _, count, _ := r.servers(provider, contract, currentOffer); count == 1 {
			found = append(found, ir.Spell(provider))
			if len(found) == 5 {
				break
			}
		}
	}
	return found
}

// advice says what a contract could be bound to.
func (r *resolver) advice(contract string) string {
	if providers := r.providersOf(contract); providers != nil {
		return "bind " + prose.Join(providers, "or")
	}
	var modules []string
	for _, name := range r.Tree.Modules() {
		if module, _ := r.Tree.Module(name); module != nil {
			if origin := module.Trace("provides", contract); origin.Steps == 2 && name != "external" {
				modules = append(modules, name)
			}
		}
	}
	if modules == nil {
		return "add an instance of external, or of a module of your own with provides." + contract + ", and bind it"
	}
	return "add an instance of " + prose.Join(modules, "or") + ", and bind it"
}

func (r *resolver) wrongContract(provider object.Provider, contract string) diag.Diagnostic {
	if d, is := r.ambiguous(provider, contract); is {
		return d
	}
	d := diag.Errorf(diag.WrongContract, diag.Range{}, "%s does not provide %s", provider, contract).WithHelp("%s", r.advice(contract))
	in := r.declared[provider.Instance]
	switch {
	case in == nil && provider.Contract == contract:
		d.Message = provider.String() + " provides the built-in " + contract + ", which this tree's own contract shadows"
	case in == nil:
		d.Message += ", but " + provider.Contract
	case contract == serviceContract:
		d = d.WithRelated(in.Origin, "it has no ports").WithHelp("give it ports, such as http for 8080: only then does it have a Service")
	case len(in.offer.provides) > 0:
		d = d.WithRelated(in.Origin, "it provides %s", prose.Join(ir.Keys(in.offer.provides), "and"))
	}
	return d
}

// checkBindings checks each entry of providers, whether or not anything uses it.
func (r *resolver) checkBindings() {
	for _, name := range ir.Keys(r.bindings) {
		contract, problems := r.Tree.Contract(name)
		r.problems = append(r.problems, problems...)
		if contract == nil {
			continue
		}
		for _, e := range r.bindings[name].entries {
			if in := r.declared[e.provider.Instance]; in != nil && in.disabled {
				continue
			}
			if _, count, waits := r.servers(e.provider, contract, currentOffer); count != 1 && waits == nil {
				r.place([]lang.Problem{{Diagnostic: r.wrongContract(e.provider, name), Path: e.path}})
			}
		}
	}
}

func (n *need) noneEnabled(c *choice) diag.Diagnostic {
	at, subject := c.at, "providers."+n.Contract
	if c.by == object.ByNeed {
		at, subject = n.pass.Locate(append(slices.Clone(n.Path), "provider")...), n.name()+".provider"
	}
	if len(c.entries) == 0 {
		return diag.Errorf(diag.UnboundNeed, at, "%s is an empty list", subject).WithHelp("%s", n.pass.r.advice(n.Contract))
	}
	var names []string
	d := diag.Errorf(diag.UnboundNeed, at, "").WithRelated(n.origin(), "%s needs %s", n.pass.address(), n.Contract)
	for _, e := range c.entries {
		names = append(names, e.provider.String())
		d = d.WithRelated(n.pass.r.declared[e.provider.Instance].Locate("enabled"), "%s is turned off here", e.provider)
	}
	d.Message = subject + " is " + prose.Join(names, "or") + ", which is not enabled"
	return d.WithHelp("enable it, or bind another provider")
}

func (n *need) unsupported() diag.Diagnostic {
	var reasons []string
	for _, c := range n.Candidates {
		reasons = append(reasons, c.Provider.String()+" requires "+prose.Join(c.Unmet, "and"))
	}
	subject := n.name() + " of " + n.pass.address().String()
	d := diag.Errorf(diag.Unsupported, n.origin(), "%s cannot be served: %s", subject, reasons[0])
	if len(reasons) > 1 {
		d.Message = "none of " + strconv.Itoa(len(reasons)) + " providers can serve " + subject + ": " + strings.Join(reasons, "; ")
	}
	if at := n.chosenAt(); at.File != "" {
		d = d.WithRelated(at, "it is bound here")
	}
	if option, ok := strings.CutPrefix(n.Candidates[0].Unmet[0], "the option "); ok {
		return d.WithHelp("set %s, or bind another provider", option)
	}
	return d.WithHelp("change the need so that this holds, or bind another provider")
}

func (n *need) chosenAt() diag.Range {
	if n.ChosenBy == object.ByNeed {
		return n.pass.Locate(append(slices.Clone(n.Path), "provider")...)
	}
	return n.ChosenAt
}

// unboundNeeds gives one diagnostic for each contract, since one line binds all its needs.
func (r *resolver) unboundNeeds() (all diag.List) {
	const shown = 4
	byContract := map[string][]*need{}
	for _, in := range r.enabled() {
		in.eachNeed(func(n *need) {
			if n.unbound {
				byContract[n.Contract] = append(byContract[n.Contract], n)
			}
		})
	}
	for contract, needs := range byContract {
		n := needs[0]
		d := diag.Errorf(diag.UnboundNeed, n.origin(), "%s needs %s, and no provider is bound", n.pass.address(), contract)
		if n.owner != nil {
			d.Message = n.owner.answer.provider.String() + " needs " + contract + " to serve " + n.owner.Binding.Need.String() +
				", and no provider is bound"
		}
		for _, other := range needs[1:min(len(needs), shown)] {
			d = d.WithRelated(other.origin(), "so does %s", other.pass.address())
		}
		if len(needs) > shown {
			d = d.WithRelated(diag.Range{}, "and %d more", len(needs)-shown)
		}
		where := " in providers." + contract
		if contract == serviceContract {
			where = " with the need's own field provider"
		}
		all = append(all, d.WithHelp("%s%s", r.advice(contract), where))
	}
	return all
}
