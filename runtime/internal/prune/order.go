package prune

import (
	"cmp"
	"slices"

	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
)

// queue hands out eligible candidates in the reverse of the order of applying.
type queue struct {
	// pending holds, with its place in the order, what has been neither handed out nor kept.
	pending map[*Candidate]int
	// order and ofApp may still have what is no longer pending.
	order []*Candidate
	ofApp map[object.Instance][]*Candidate
	// needs lists the eligible objects that must outlive each, and needed counts the reverse.
	needs  map[*Candidate][]*Candidate
	needed map[*Candidate]int
	// groups holds, by ID, those that the candidates name. One counts as a single need of each member.
	groups map[string]*group
}

type group struct {
	// members are the eligible ones, and users counts the candidates that need them and are not released.
	members []*Candidate
	users   int
}

func newQueue(eligible []*Candidate) *queue {
	q := &queue{
		pending: make(map[*Candidate]int, len(eligible)), order: slices.Clone(eligible), ofApp: map[object.Instance][]*Candidate{},
		needs: map[*Candidate][]*Candidate{}, needed: map[*Candidate]int{}, groups: map[string]*group{},
	}
	slices.SortStableFunc(q.order, func(a, b *Candidate) int {
		if order := cmp.Compare(deleteRank(b), deleteRank(a)); order != 0 {
			return order
		}
		return b.Record.Ref.Compare(a.Record.Ref)
	})
	for place, c := range q.order {
		q.pending[c], q.ofApp[c.Record.App] = place, append(q.ofApp[c.Record.App], c)
	}
	byRef := map[object.Ref]*Candidate{}
	for _, c := range eligible {
		byRef[c.Record.Ref] = c
		if isContainer(c) {
			byRef[scopeOf(c)] = c
		}
	}
	for _, c := range eligible {
		scopes := scopesOf(c.Record.Ref)
		for _, ref := range slices.Concat(c.Record.After, c.uses, scopes[:]) {
			on := byRef[ref]
			if on != nil && on != c {
				q.needs[c] = append(q.needs[c], on)
				q.needed[on]++
			}
		}
		for _, g := range c.Record.Groups {
			q.use(g, byRef)
		}
	}
	return q
}

func (q *queue) use(of edges.Group, byRef map[object.Ref]*Candidate) {
	if q.groups[of.ID] == nil {
		g := &group{}
		for _, ref := range of.Refs {
			if on := byRef[ref]; on != nil {
				g.members = append(g.members, on)
				q.needed[on]++
			}
		}
		q.groups[of.ID] = g
	}
	q.groups[of.ID].users++
}

// deleteRank puts containers last, whatever wave they were given.
func deleteRank(c *Candidate) int {
	const least = -1 << 30
	switch c.Record.Ref.GroupKind() {
	case kindNamespace:
		return least
	case kindCRD:
		return least + 1
	}
	return max(c.Record.Wave, least+2)
}

// next takes the highest wave of those whose turn it is: nothing needs them any
// more, and their instance has nothing of a higher wave left.
//
// If idle, nothing is on its way out, so waiting would free none. An edge then
// wins over the waves, and a cycle, which records of different revisions can
// make, is broken.
func (q *queue) next(idle bool) []*Candidate {
	q.order = slices.DeleteFunc(q.order, q.taken)
	highest := map[object.Instance]int{}
	for _, c := range slices.Backward(q.order) {
		highest[c.Record.App] = deleteRank(c)
	}
	batch := q.take(func(c *Candidate) bool { return q.needed[c] == 0 && deleteRank(c) == highest[c.Record.App] })
	if idle && len(batch) == 0 {
		batch = q.take(func(c *Candidate) bool { return q.needed[c] == 0 })
	}
	if idle && len(batch) == 0 {
		batch = q.take(func(*Candidate) bool { return true })
	}
	return batch
}

func (q *queue) take(ready func(*Candidate) bool) (batch []*Candidate) {
	for _, c := range q.order {
		if ready(c) && (len(batch) == 0 || deleteRank(c) == deleteRank(batch[0])) {
			batch = append(batch, c)
			delete(q.pending, c)
		}
	}
	return batch
}

func (q *queue) taken(c *Candidate) bool {
	_, pending := q.pending[c]
	return !pending
}

// release frees what c needed.
func (q *queue) release(c *Candidate) {
	for _, on := range q.needs[c] {
		q.needed[on]--
	}
	for _, of := range c.Record.Groups {
		g := q.groups[of.ID]
		if g.users--; g.users == 0 {
			for _, on := range g.members {
				q.needed[on]--
			}
		}
	}
}

// keep spares all that c needs, and returns it. What is needed has to go on
// working, so it keeps the lower waves of its instance, such as its accounts.
func (q *queue) keep(c *Candidate) []*Candidate {
	kept := []*Candidate{c}
	for i := 0; i < len(kept); i++ {
		by := kept[i]
		needed := slices.DeleteFunc(slices.Clone(q.needs[by]), q.taken)
		for _, of := range by.Record.Groups {
			// All that are pending are kept now, so none is left to free or to keep.
			g := q.groups[of.ID]
			needed, g.members = append(needed, slices.DeleteFunc(g.members, q.taken)...), nil
		}
		if app := by.Record.App; i > 0 {
			q.ofApp[app] = slices.DeleteFunc(q.ofApp[app], q.taken)
			for _, on := range q.ofApp[app] {
				if !isContainer(on) && deleteRank(on) < deleteRank(by) {
					needed = append(needed, on)
				}
			}
		}
		slices.SortFunc(needed, func(a, b *Candidate) int { return cmp.Compare(q.pending[a], q.pending[b]) })
		for _, on := range slices.Compact(needed) {
			if on.State == Eligible {
				on.set(Spared, "%s, which needs it, is still there", by.Record.Ref)
			}
			kept = append(kept, on)
			delete(q.pending, on)
		}
	}
	return kept[1:]
}

// Order returns the candidates whose objects are to be deleted, in the order of deleting.
func (p *Pass) Order() (order []*Candidate) {
	for q := newQueue(p.inState(Eligible)); len(q.pending) > 0; {
		batch := q.next(true)
		for _, c := range batch {
			q.release(c)
		}
		order = append(order, batch...)
	}
	return order
}
