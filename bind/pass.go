package bind

import (
	"maps"
	"slices"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang"
)

// pass is one working-out of an instance.
type pass struct {
	*instance
	body lang.Body
	// options are checked, and output is the module's.
	options, output map[string]any
	// passed holds the needs that the instance declares for its main child.
	passed map[string]any
	// visible is the view with the needs of that child, if the parent reads it.
	visible map[string]any
	group
	consulted []*instance
	// links says, while tracing, what each pending value waits for.
	links map[string]link
	// basis is set if the pass may be kept for the next run.
	basis *basis
	// surveyed and vetted spare that run a search of the same values. Vetted says that no reference or encoded secret was refused.
	surveyed *survey
	vetted   bool
	// noDollar says that meetsDollar has found none. That holds in the next run, unless facts reach it from a parent or a child.
	noDollar bool
}

// group is the needs of an instance or of a fulfilment, once they have settled.
type group struct {
	needs []*need
	// view is the value of the name needs.
	view map[string]any
	// mistakes are those of the last evaluation, and earlier the last that any evaluation had.
	mistakes, earlier []mistake
}

// mistake words a diagnostic. That waits until the rounds are over, when all can be located and few are left.
type mistake func() diag.Diagnostic

func (in *instance) solve() {
	if in.module == nil {
		return
	}
	in.catchUp()
	in.solved = in.reuse()
	if in.solved == nil {
		in.solved = in.runPass()
	}
	in.solved.keep()
}

func (in *instance) runPass() *pass {
	p := &pass{instance: in, body: in.first}
	if in.r.memory != nil && !in.r.tracing {
		p.basis = &basis{module: in.module, consumers: in.consumers(), first: in.first.Fields}
	}
	bodyProblems, bodyView := in.firstProblems, any(waiting())
	var declared map[string]any
	var optionMistakes []mistake
	p.group = p.settle(nil, [][]lang.Read{in.declaration.Reads, in.module.Reads()}, func(view any) (any, []mistake) {
		visible := p.bodyView(view)
		changed := !sameAt(in.declaration.Reads, false, bodyView, visible)
		if changed {
			p.body, bodyProblems = in.declaration.Eval(in.app, visible)
			bodyView = visible
			p.basis.noteBody(visible, p.body)
		}
		if changed || p.options == nil {
			declared, optionMistakes = p.readBody()
		}
		scope := in.scope(p.options, view)
		own, passed := in.splitNeeds(scope, declared)
		output, problems := in.module.Eval(scope, own)
		p.output, p.passed = in.anchored(output), passed
		mistakes := slices.Clone(optionMistakes)
		for _, d := range bodyProblems {
			mistakes = append(mistakes, func() diag.Diagnostic { return d })
		}
		for _, problem := range problems {
			mistakes = append(mistakes, func() diag.Diagnostic { return in.inModule(problem) })
		}
		needs, _ := ir.Lookup(p.output, "needs")
		return needs, mistakes
	})
	if in.role().isRead {
		p.visible = fieldsOf(p.bodyView(p.view))
	}
	return p
}

// scope is what the instance's module is evaluated with.
func (in *instance) scope(options map[string]any, view any) ir.Scope {
	return ir.Scope{
		"options": options, "needs": view, "app": in.app, "cluster": in.r.cluster, "consumers": in.consumers(), "apps": in.references(),
	}
}

// readBody checks the options, and returns the needs that the instance declares.
func (p *pass) readBody() (declared map[string]any, mistakes []mistake) {
	given := maps.Clone(p.body.Fields)
	maps.DeleteFunc(given, func(name string, _ any) bool { return isInstanceField(name) })
	var problems []lang.Problem
	p.options, problems = p.module.Options().Check(given, ir.Scope{"app": p.app, "cluster": p.r.cluster})
	more := p.body.Fields[ir.More]
	var misplaced []string
	for i, problem := range problems {
		if problem.Code == diag.UnknownField && len(problem.Path) == 1 && problem.Fixes == nil {
			if d := ir.Suggest(problem.Diagnostic, diag.Range{}, problem.Path[0], instanceFields(), ""); d.Fixes != nil {
				problems[i].Diagnostic, more = d, lang.Pending{}
			} else if slices.Contains(p.r.Tree.Contracts(), problem.Path[0]) {
				problems[i].Help = problem.Path[0] + " is a contract: declare a need of it, as " + ir.Declaration(p.Origin, "needs", problem.Path[0])
				more = lang.Pending{}
			} else if inner := fieldsOf(given[problem.Path[0]]); p.allOptions(inner) {
				problems[i].Help = "an instance sets its options directly: take them out of " + problem.Path[0]
				more, misplaced = lang.Pending{}, append(misplaced, ir.Keys(inner)...)
			} else if problem.Path[0] == "apps" && p.nest != nil {
				problems[i].Help = "only its module can set the fields of a nested instance: " +
					"set this one's options or needs, or change the objects with its patches"
			} else if help := borrowedFields()[problem.Path[0]]; help != "" {
				problems[i].Help = help
			}
		}
	}
	for _, name := range slices.DeleteFunc(misplaced, isInstanceField) {
		p.options = ir.With(p.options, []string{name}, lang.Pending{})
		problems = slices.DeleteFunc(problems,
			func(p lang.Problem) bool { return p.Code == diag.MissingField && slices.Equal(p.Path, []string{name}) })
	}
	p.options, problems = assumeSuggested(p.options, problems)

	needs := p.body.Fields["needs"]
	declared = fieldsOf(needs)
	if declared == nil && needs != nil {
		ir.NewForm(needs, &problems, "needs").Struct()
		problems[len(problems)-1].Help, more = "name each need as a field, as in needs: http: {}", lang.Pending{}
	}
	if more != nil {
		declared = ir.With(declared, []string{ir.More}, more)
	}
	for _, problem := range problems {
		mistakes = append(mistakes, func() diag.Diagnostic { return p.placed(problem) })
	}
	return declared, mistakes
}

// allOptions reports whether a struct has fields, all of which the instance itself could have.
func (p *pass) allOptions(fields map[string]any) bool {
	return len(fields) > 0 && !slices.ContainsFunc(ir.Keys(fields), func(name string) bool {
		return !isInstanceField(name) && !p.module.Options().Allows(name)
	})
}

// borrowedFields gives advice on the fields that people know from Terraform.
func borrowedFields() map[string]string {
	return map[string]string{
		"count":     "for several instances write for_each, and for several pods replicas; to leave one out, set enabled",
		"dynamic":   "build the value with a for expression, or give a block for_each",
		"provider":  "a need has a provider, and an instance does not: set needs.<contract>.provider",
		"providers": "providers stands at the top of a file; for this instance alone, set needs.<contract>.provider",
	}
}

// assumeSuggested takes a misspelt field for the one that was meant, so that this one is not also missed.
func assumeSuggested(values map[string]any, problems []lang.Problem) (map[string]any, []lang.Problem) {
	for _, typo := range slices.Clone(problems) {
		if typo.Code != diag.UnknownField || len(typo.Fixes) == 0 || len(typo.Path) == 0 {
			continue
		}
		meant := append(slices.Clone(typo.Path[:len(typo.Path)-1]), typo.Fixes[0].Text)
		if !isInstanceField(meant[0]) || len(meant) > 1 {
			values = ir.With(values, meant, lang.Pending{})
		}
		problems = slices.DeleteFunc(problems, func(p lang.Problem) bool {
			return p.Code == diag.MissingField && len(p.Path) >= len(meant) && slices.Equal(p.Path[:len(meant)], meant)
		})
	}
	return values, problems
}

// settle evaluates what declares and reads some needs, until what it reads no
// longer changes. Owner is the need whose fulfilment that is, if any.
func (p *pass) settle(owner *need, reads [][]lang.Read, evaluate func(view any) (declared any, mistakes []mistake)) (g group) {
	view := any(waiting())
	var before any
	for meter := (ir.Meter{}); ; view = g.view {
		declared, mistakes := evaluate(view)
		g.bind(p, owner, declared, mistakes)
		if g.mistakes != nil {
			g.earlier = g.mistakes
		}
		g.refuseReads(reads, owner != nil)
		if !slices.ContainsFunc(reads, func(reads []lang.Read) bool { return !sameAt(reads, owner != nil, view, g.view) }) {
			return g
		}
		if meter.Stalled(g.view) {
			path := slices.Concat(owner.path(), []string{"needs"}, ir.Difference(before, declared))
			g.mistakes, g.view = []mistake{func() diag.Diagnostic { return p.placed(neverSettles(path)) }}, fieldsOf(lang.Pending{})
			return g
		}
		before = declared
	}
}

// sameAt reports whether two views give the same to each read of needs.
func sameAt(reads []lang.Read, inFulfilment bool, a, b any) bool {
	for i := range reads {
		if read := &reads[i]; read.Path[0] == "needs" && read.InFulfilment == inFulfilment && !read.InChild {
			first, inA := ir.Lookup(a, read.Path[1:]...)
			second, inB := ir.Lookup(b, read.Path[1:]...)
			if inA != inB || !ir.Equal(first, second) {
				return false
			}
		}
	}
	return true
}

func (p *pass) offer() *offer {
	provides, _ := ir.Lookup(p.output, "provides")
	o := &offer{options: p.label(p.options, nil, asOption).(map[string]any), own: p.view, provides: fieldsOf(provides)}
	o.visible = p.visible
	for _, n := range p.needs {
		if n.Contract == runtimeContract && len(n.key) == 1 && n.key[0] == runtimeContract && n.contract.At.Builtin() {
			o.runtime = &Request{Options: n.view, Consumer: n.Consumer}
		}
	}
	return o
}

// consult returns a provider's offer, which is nil until it has had a pass.
func (p *pass) consult(provider *instance) *offer {
	if !slices.Contains(p.consulted, provider) {
		p.consulted = append(p.consulted, provider)
	}
	return provider.offer
}
