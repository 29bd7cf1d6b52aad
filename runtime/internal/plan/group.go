package plan

// Steps that many others wait for together. Whatever follows edges looks at such a group once, and not once for each that waits.

import (
	"slices"
	"sync"

	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
)

// Group is some steps that all have to be healthy. They come before every step that waits for it.
type Group struct {
	// After is in apply order.
	After []Dependency
}

// groupIndex finds the steps of a group's objects, as far as the plan has come.
type groupIndex struct {
	known map[string]*Group
	// within lists the groups that were looked up with an object among their members.
	within map[object.Ref][]string
}

func (x groupIndex) find(of edges.Group, index map[object.Ref]int) *Group {
	if x.known[of.ID] != nil {
		return x.known[of.ID]
	}
	group := &Group{}
	for _, ref := range of.Refs {
		x.within[ref] = append(x.within[ref], of.ID)
		if on, earlier := index[ref]; earlier {
			group.After = append(group.After, Dependency{On: on})
		}
	}
	slices.SortFunc(group.After, func(a, b Dependency) int { return a.On - b.On })
	x.known[of.ID] = group
	return group
}

// note forgets the groups of an object that has a further step, since an edge means the last that comes before it.
func (x groupIndex) note(ref object.Ref) {
	for _, id := range x.within[ref] {
		delete(x.known, id)
	}
	delete(x.within, ref)
}

// WaitsFor returns a test of whether a step has a dependency that matches. It is safe for concurrent use.
// The answer for a group is kept, so match must by then have its last word on all earlier steps.
func (p *Plan) WaitsFor(match func(Dependency) bool) func(step int) bool {
	var answers sync.Map
	return func(step int) bool {
		return slices.ContainsFunc(p.Order[step].After, match) || slices.ContainsFunc(p.Order[step].Groups, func(g *Group) bool {
			answer, known := answers.Load(g)
			if !known {
				answer = slices.ContainsFunc(g.After, match)
				answers.Store(g, answer)
			}
			return answer.(bool)
		})
	}
}

// Marker returns a function that calls mark with each dependency of a step, but only once with those of a group.
func (p *Plan) Marker(mark func(Dependency)) func(step int) {
	marked := map[*Group]bool{}
	return func(step int) {
		for _, d := range p.Order[step].After {
			mark(d)
		}
		for _, g := range p.Order[step].Groups {
			if !marked[g] {
				marked[g] = true
				for _, d := range g.After {
					mark(d)
				}
			}
		}
	}
}
