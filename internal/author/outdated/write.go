package outdated

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/load/project"
	"podc.dev/podc/internal/load/source"
	"podc.dev/podc/object"
)

// move takes one dependency to a release.
type move struct {
	*dependency
	to    release
	edits []edit
}

// write saves each update with which the tree still compiles, and notes why the others are left.
func (t *tree) write(ctx context.Context) error {
	var updates [][]move
	for _, group := range t.groups() {
		if !slices.ContainsFunc(group, func(d *dependency) bool { return len(d.newer) > 0 }) {
			continue
		}
		moves, err := t.plan(ctx, group)
		if err != nil {
			refuse(group, err)
			continue
		}
		updates = append(updates, moves)
	}
	var accepted []move
	var last project.Tried
	err := bisect(updates, func(some [][]move) (bool, error) {
		moves := slices.Concat(accepted, slices.Concat(some...))
		tried, err := t.try(ctx, moves)
		switch {
		case err == nil:
			accepted, last = moves, tried
		case len(some) == 1:
			for _, m := range some[0] {
				refuse([]*dependency{m.dependency}, err)
			}
		}
		return err == nil, ctx.Err()
	})
	if err != nil || len(accepted) == 0 {
		return err
	}
	for _, m := range accepted {
		m.written = &m.to
	}
	return t.Save(last)
}

func refuse(group []*dependency, cause error) {
	for _, d := range group {
		if len(d.newer) > 0 {
			d.err = fmt.Errorf("not written: %w", cause)
		}
	}
}

// groups gathers the dependencies that can only move together, since they share a site or a pin.
func (t *tree) groups() [][]*dependency {
	type pin struct {
		chart  source.Chart
		module source.Module
	}
	// One dependency whose version is in the lock ties all others of its pin to it.
	locked := map[pin]bool{}
	for _, d := range t.dependencies {
		locked[pin{d.chart, d.module}] = locked[pin{d.chart, d.module}] || d.inLock()
	}
	// A group has the place of its last dependency. Those that it has taken in are nil, and lead to it.
	groups, next := make([][]*dependency, len(t.dependencies)), make([]int, len(t.dependencies))
	bySite, byPin := map[site]int{}, map[pin]int{}
	for i, d := range t.dependencies {
		var tied []int
		for _, s := range d.sites {
			if other, ok := bySite[s]; ok {
				tied = append(tied, other)
			}
			bySite[s] = i
		}
		if p := (pin{d.chart, d.module}); locked[p] {
			if other, ok := byPin[p]; ok {
				tied = append(tied, other)
			}
			byPin[p] = i
		}
		for n := range tied {
			for tied[n] != i && groups[tied[n]] == nil {
				tied[n] = next[tied[n]]
			}
		}
		slices.Sort(tied)
		for _, other := range slices.Compact(tied) {
			switch {
			case other == i:
			case groups[i] == nil:
				groups[i], groups[other], next[other] = groups[other], nil, i
			default:
				groups[i], groups[other], next[other] = append(groups[i], groups[other]...), nil, i
			}
		}
		groups[i] = append(groups[i], d)
	}
	return slices.DeleteFunc(groups, func(group []*dependency) bool { return group == nil })
}

// plan moves a group to the newest version that all of it has.
func (t *tree) plan(ctx context.Context, group []*dependency) (moves []move, err error) {
	for _, d := range group {
		if !t.apps.Has(d.app) {
			return nil, fmt.Errorf("%s would change with it: select that too", d.owner())
		}
	}
	candidates := group[0].newer
	// A module is written for one major version of its image, and a database cannot read the data of another.
	if current, versioned := group[0].tag(); versioned && group[0].isDefault() {
		otherMajor := func(r release) bool { return number().FindString(r.core) != current.numbers()[0] }
		candidates = slices.DeleteFunc(slices.Clone(candidates), otherMajor)
		if len(candidates) == 0 {
			return nil, fmt.Errorf("the module may not work with another major version: set the option %s by hand", group[0].option)
		}
	}
	for _, candidate := range candidates {
		for _, d := range group {
			if i := slices.IndexFunc(d.newer, func(r release) bool { return r.core == candidate.core }); i >= 0 {
				moves = append(moves, move{dependency: d, to: d.newer[i]})
			}
		}
		if len(moves) == len(group) {
			break
		}
		moves = nil
	}
	if moves == nil {
		return nil, errors.New("its version is also that of something else, and no newer one is known for both")
	}
	for i := range moves {
		if err := t.prepare(ctx, &moves[i]); err != nil {
			return nil, err
		}
	}
	return moves, nil
}

// prepare fills in a move's digest and edits.
func (t *tree) prepare(ctx context.Context, m *move) (err error) {
	if m.inLock() {
		return nil
	}
	if m.digest != "" && m.to.digest == "" {
		if m.to.digest, err = t.upstream.ImageDigest(ctx, m.name, m.to.name); err != nil {
			return err
		}
	}
	if m.isDefault() {
		image := m.name + ":" + m.after().version
		if m.digest != "" {
			image += "@" + m.to.digest
		}
		m.edits = []edit{{site: t.declaration(m.app), option: m.option, text: image}}
		return nil
	}
	if len(m.sites) == 0 {
		return errors.New("no one place in the tree's own files sets it, so change it by hand")
	}
	for _, s := range m.sites {
		text := m.to.core
		if s.text == digits(m.digest) {
			text = digits(m.to.digest)
		}
		m.edits = append(m.edits, edit{site: s, text: text})
	}
	return nil
}

// after returns the use that a move is to leave.
func (m move) after() use {
	next := m.use
	if version, ok := m.tag(); ok && !m.inLock() {
		next.version = version.prefix + m.to.core + version.suffix
	}
	next.digest = m.to.digest
	return next
}

// try compiles the tree with some moves made. It is an error if that brings a new mistake, or other versions than were meant.
func (t *tree) try(ctx context.Context, moves []move) (tried project.Tried, err error) {
	change := project.Edit{Charts: map[source.Chart]string{}, Modules: map[source.Module]string{}}
	var edits []edit
	for _, m := range moves {
		switch {
		case !m.inLock():
			edits = append(edits, m.edits...)
		case m.kind == Chart:
			change.Charts[m.chart] = m.to.name
		case m.to.core == "":
			change.Modules[m.module] = ""
		default:
			change.Modules[m.module] = m.to.name
		}
	}
	if change.Files, err = t.apply(edits); err != nil {
		return tried, err
	}
	t.keepLayout(change.Files)
	if tried, err = t.Try(ctx, change); err != nil {
		return tried, err
	}
	if mistake, found := t.firstNewError(tried.Result, func(diag.Diagnostic) bool { return true }); found {
		return tried, fmt.Errorf("the tree would not compile: %s", mistake.Message)
	}
	return tried, t.compare(moves, dependenciesOf(tried.Result))
}

// compare checks that the moved dependencies, and no others, have changed. A new module or include may use whatever it likes.
func (t *tree) compare(moves []move, after []*dependency) error {
	has := map[use]bool{}
	for _, d := range after {
		has[d.use] = true
	}
	moved, newModules, newInclude := map[*dependency]use{}, map[object.Instance]bool{}, false
	for _, m := range moves {
		moved[m.dependency] = m.after()
		newModules[m.app], newInclude = newModules[m.app] || m.kind == Module, newInclude || m.kind == Include
	}
	for _, d := range t.dependencies {
		next, moves := moved[d]
		newModule := newModules[d.app] || newInclude && len(d.sites) == 0
		switch {
		case moves && !has[next]:
			return fmt.Errorf("the edit would not give %s the new version of %s, so change it by hand", d.owner(), d.name)
		case !moves && !has[d.use] && !newModule:
			return fmt.Errorf("%s of %s would change with it", d.name, d.owner())
		}
	}
	return nil
}
