package bind

import (
	"cmp"
	"context"
	"slices"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang"
	"podc.dev/podc/object"
)

// Naming each pending value costs time, and is of use only for those that stay
// pending. So the instances that have such values are resolved once more, and
// each pending option and fact then takes its own name and notes the one that
// it had, which is that of the value that it waits for.

// link is a value that waits for another.
type link struct {
	instance *instance
	path     []string
	role     string
	waitsFor string
	// open says that the value is a struct which may gain fields.
	open bool
}

// An option and a fact may have the same path.
const asOption, asFact = "option", "fact"

// label names the pending values inside one that stands at a path of the instance.
func (p *pass) label(value any, path []string, role string) any {
	if !p.r.tracing {
		return value
	}
	if p.links == nil {
		p.links = map[string]link{}
	}
	return ir.Relabel(value, func(rest []string, pending lang.Pending) lang.Pending {
		whole := slices.Concat(path, rest)
		name := role + " " + p.address().String() + "." + dotted.Field(whole...)
		open := slices.Contains(whole, ir.More)
		p.links[name] = link{p.instance, slices.DeleteFunc(whole, func(step string) bool { return step == ir.More }), role, pending.On, open}
		return lang.Pending{On: name}
	})
}

// findPending sets known and stuck.
func (in *instance) findPending() {
	if in.solved == nil || in.module == nil {
		return
	}
	in.known = ir.Known(in.app)
	if !in.survey().pending {
		return
	}
	in.results(func(_ []string, value any) {
		if !in.stuck && !ir.Known(value) {
			in.known = false
			ir.Walk(value, func(_ []string, leaf any) bool {
				pending, _ := leaf.(lang.Pending)
				in.stuck = pending.On != ""
				return !in.stuck
			})
		}
	})
}

func (r *resolver) traceCycles(ctx context.Context) error {
	if err := r.each(ctx, r.all, (*instance).findPending); err != nil {
		return err
	}
	stuck := slices.DeleteFunc(slices.Clone(r.all), func(in *instance) bool { return !in.stuck })
	for _, in := range stuck {
		in.meter, r.tracing = ir.Meter{}, true
		if in.audience != nil {
			in.audience.meter = ir.Meter{}
		}
	}
	if err := r.converge(ctx, stuck, stuck); err != nil {
		return err
	}
	links := map[string]link{}
	for _, in := range stuck {
		for name, l := range in.solved.links {
			links[name] = l
		}
	}
	visited := map[string]bool{}
	for _, name := range ir.Keys(links) {
		var chain []string
		for ; !visited[name] && links[name].instance != nil; name = links[name].waitsFor {
			chain, visited[name] = append(chain, name), true
		}
		if start := slices.Index(chain, name); start >= 0 {
			var cycle []link
			for _, name := range chain[start:] {
				cycle = append(cycle, links[name])
			}
			r.problems = append(r.problems, describeCycle(cycle))
		}
	}
	return nil
}

// describeCycle starts at an option that a cluster file sets, if there is one, and shows each link.
func describeCycle(cycle []link) diag.Diagnostic {
	start := slices.IndexFunc(cycle, func(l link) bool {
		_, set := ir.Lookup(l.instance.body().Fields, l.path...)
		return l.role == asOption && set
	})
	if start < 0 {
		start = max(0, slices.IndexFunc(cycle, func(l link) bool { return l.role == asOption }))
	}
	cycle = slices.Concat(cycle[start:], cycle[:start])
	first := cycle[0]
	name := func(l link) string {
		if l.instance == first.instance {
			return dotted.Field(l.path...)
		}
		return l.instance.address().String() + "." + dotted.Field(l.path...)
	}
	cycle = slices.CompactFunc(cycle, func(a, b link) bool { return name(a) == name(b) })
	d := diag.Errorf(diag.Cycle, first.instance.Locate(first.path...), "%s depends on itself", name(first))
	help := "break the circle: write one of these options out, or compute it from vars"
	if first.open {
		d.Message = "a condition adds fields to " + cmp.Or(name(first), "this instance") + ", and itself depends on them"
		help = "declare what the condition reads outside of it, or test vars instead"
	}
	for i, l := range cycle {
		next := cycle[(i+1)%len(cycle)]
		switch {
		case len(cycle) == 1:
		case l.role == asFact:
			d = d.WithRelated(diag.Range{}, "the provider computes %s from %s", name(l), name(next))
		case i == 0:
			d = d.WithRelated(diag.Range{}, "%s reads %s", name(l), name(next))
		default:
			d = d.WithRelated(l.instance.Locate(l.path...), "%s reads %s", name(l), name(next))
		}
	}
	return d.WithHelp("%s", help)
}

// checkDependsOn reports instances that wait for each other.
func (r *resolver) checkDependsOn() {
	done, open := map[*instance]bool{}, map[*instance]int{}
	var chain []*instance
	var visit func(*instance)
	visit = func(in *instance) {
		if start, again := open[in]; again {
			r.problems = append(r.problems, dependencyCycle(chain[start:]))
		}
		if done[in] {
			return
		}
		done[in], open[in], chain = true, len(chain), append(chain, in)
		for _, address := range in.DependsOn {
			visit(r.declared[address])
		}
		chain = chain[:len(chain)-1]
		delete(open, in)
	}
	for _, in := range r.all {
		if in.DependsOn != nil {
			visit(in)
		}
	}
}

func dependencyCycle(cycle []*instance) diag.Diagnostic {
	var d diag.Diagnostic
	for i, in := range cycle {
		next := cycle[(i+1)%len(cycle)].address()
		var at diag.Range
		for _, item := range ir.NewForm(in.body().Fields["dependsOn"], new([]lang.Problem), "dependsOn").Listed() {
			if item.Value == any(object.Provider{Instance: next}) {
				at = in.Locate(item.Path()...)
			}
		}
		switch {
		case i > 0:
			d = d.WithRelated(at, "%s depends on %s", in.address(), next)
		case len(cycle) == 1:
			d = diag.Errorf(diag.Cycle, at, "%s depends on itself", in.address())
		default:
			d = diag.Errorf(diag.Cycle, at, "%s depends on itself, through %s", in.address(), next)
		}
	}
	return d.WithHelp("remove one of these entries of dependsOn; apps that only call each other need none")
}
