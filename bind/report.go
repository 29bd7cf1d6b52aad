package bind

import (
	"slices"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang"
)

// diagnostics gathers the mistakes, without those that follow from another.
func (r *resolver) diagnostics() diag.List {
	all := slices.Concat(r.Tree.Diagnostics, r.problems, r.unboundNeeds())
	for _, in := range r.all {
		for i := 0; in.parent != nil && i < len(in.problems); i++ {
			in.problems[i] = in.inContext(in.problems[i])
		}
		all = append(all, in.problems...)
	}
	all = slices.DeleteFunc(all.Sorted(), r.follows)
	all = slices.CompactFunc(all, sameForEach)
	for i, d := range all {
		all[i] = r.Tree.AdviseOverride(r.advise(d))
	}
	// What needs a team that is left out is broken, with no mistake of its own.
	if all.HasErrors() || len(r.Tree.LeftOut) > 0 {
		return all
	}
	// No instance is left broken without a word.
	for _, in := range r.all {
		if !in.Broken {
			continue
		}
		for _, m := range in.earlier {
			all = append(all, m())
		}
	}
	if i := slices.IndexFunc(r.all, func(in *instance) bool { return in.Broken }); i >= 0 && !all.HasErrors() {
		all = append(all, r.all[i].neverKnown())
	}
	return all.Sorted()
}

// sameForEach reports whether two diagnostics are one mistake, in text that several instances share.
func sameForEach(a, b diag.Diagnostic) bool {
	first, second := strings.SplitN(a.Message, ".", 4), strings.SplitN(b.Message, ".", 4)
	return a.Range == b.Range && a.Code == b.Code && len(first) == 4 && len(second) == 4 && first[0] == "apps" && second[0] == "apps" &&
		!strings.Contains(first[2]+second[2], " ") && first[3] == second[3]
}

// advise adds what only the whole tree can tell.
func (r *resolver) advise(d diag.Diagnostic) diag.Diagnostic {
	name, ok := strings.CutSuffix(d.Message, " is not declared")
	if ok && strings.HasPrefix(d.Help, "if it is text") && slices.Contains(r.directory().modules(), name) {
		d.Fixes = nil
		return d.WithHelp("a reference starts with apps, as in %s; text goes in double quotes", spell(r.directory().byWord[name], 4)[0])
	}
	if d.Code != diag.Conflict {
		return d
	}
	for _, read := range r.Tree.Reads() {
		if read.At == d.Range && read.Path[0] == "vars" {
			return d.WithRelated(r.Tree.At(read.At).Locate(read.Path...).Value, "%s is set here", dotted.Field(read.Path...))
		}
	}
	return d
}

func (r *resolver) follows(d diag.Diagnostic) bool {
	if (r.Tree.Partial || r.Tree.At(d.Range).Partial) && d.Code != diag.Syntax &&
		!slices.ContainsFunc(r.Tree.Diagnostics, func(own diag.Diagnostic) bool { return own.Range == d.Range }) {
		switch d.Code {
		case diag.UnknownReference, diag.UnknownModule, diag.UnknownContract, diag.MissingField, diag.MissingFact, diag.UnboundNeed,
			diag.Unsupported, diag.WrongContract:
			return true
		}
	}
	return slices.ContainsFunc(r.refused.On(d.Range), func(refused diag.Diagnostic) bool {
		at := refused.Range
		return !ir.Before(d.Range, at) && ir.Before(d.Range, diag.Range{File: at.File, Start: at.End}) &&
			(d.Message != refused.Message && d.Code != diag.UnknownModule)
	})
}

func (in *instance) neverKnown() diag.Diagnostic {
	var stuck []string
	if in.solved != nil {
		in.results(func(path []string, value any) {
			ir.Walk(value, func(rest []string, leaf any) bool {
				if _, pending := leaf.(lang.Pending); pending && stuck == nil {
					stuck = slices.DeleteFunc(slices.Concat(path, rest), func(step string) bool { return step == ir.More })
				}
				return stuck == nil
			})
		})
	}
	name := dotted.Field(slices.Concat(dotted.Split("."+in.address().String()), stuck)...)
	return diag.Errorf(diag.Cycle, in.Locate(stuck...), "%s never becomes known", name).
		WithHelp("it, or a condition around it, depends on itself: write it out, or compute it from vars")
}

// checkSharedData reports two stateful needs that get the same facts from a provider
// whose option shared is false, or from a built-in one that has no such option.
func (r *resolver) checkSharedData() {
	seen := map[*instance][]*need{}
	for _, in := range r.all {
		in.eachNeed(func(n *need) {
			help, exclusive := n.exclusive()
			if !exclusive {
				return
			}
			provider := n.answer.instance
			if i := slices.IndexFunc(seen[provider], n.sameData); i >= 0 {
				other := seen[provider][i]
				r.problems = append(r.problems,
					diag.Errorf(diag.Conflict, n.origin(), "%s would share its data with %s", n.Binding.Need, other.Binding.Need).
						WithRelated(other.origin(), "the other need").WithRelated(provider.Origin, "%s gives both the same facts", n.Provider).
						WithHelp("%s", help))
			}
			seen[provider] = append(seen[provider], n)
		})
	}
}

// exclusive reports whether no other need may get the need's facts, and if so says how to avoid that.
func (n *need) exclusive() (help string, is bool) {
	if !n.Stateful || n.answer == nil || n.answer.instance == nil || !ir.Known(n.Facts) {
		return "", false
	}
	provider := n.answer.instance
	shared, set := provider.offer.options["shared"]
	if !set && provider.module != nil && provider.module.At.Builtin() {
		return "ask for another name in one of the two needs", true
	}
	return "give one of them other facts, in the provider's consumers, or set shared: true there", shared == false
}

// sameData leaves secrets out of the comparison, since each consumer gets its own copy.
func (n *need) sameData(other *need) bool {
	compared := 0
	for name, fact := range n.Facts {
		if _, secret := ir.Lookup(fact, "secretRef"); !secret {
			compared++
			if !ir.Equal(fact, other.Facts[name]) {
				return false
			}
		}
	}
	// Between teams it matters who had it first, which the compiler settles.
	return compared > 0 && n.Contract == other.Contract && n.pass.Confined == other.pass.Confined
}
