package prune

import (
	"fmt"

	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/state"
)

// Hold moves each eligible candidate for which reason gives one to a state that keeps it, and spares all that it needs.
func (p *Pass) Hold(to State, reason func(*Candidate) string) {
	q := newQueue(p.inState(Eligible))
	var held []*Candidate
	for _, c := range p.Order() {
		why := reason(c)
		if why != "" {
			c.set(to, "%s", why)
			held = append(held, c)
		}
	}
	for _, c := range held {
		q.keep(c)
	}
	p.spareAliases()
}

// HeldBy returns the records that a failure holds back, each with its reason:
// those of the unfinished objects' instances, and all that they or the
// unfinished objects depend on. The old may be all that still works.
func HeldBy(unfinished []*object.Object, records []state.Record, desired map[object.Ref]bool) map[object.Ref]string {
	byRef := make(map[object.Ref]state.Record, len(records))
	for _, record := range records {
		byRef[record.Ref] = record
	}
	held, seen := map[object.Ref]string{}, edges.Seen{}
	var hold func(ref object.Ref, reason string)
	hold = func(ref object.Ref, reason string) {
		if held[ref] == "" {
			held[ref] = reason
			for _, on := range byRef[ref].Dependencies(seen) {
				hold(on, reason)
			}
		}
	}
	reasons := map[object.Instance]string{}
	for _, o := range unfinished {
		if reasons[o.App] == "" {
			reasons[o.App] = fmt.Sprintf(
				"held back, since %s of %s failed or is blocked; `podc prune --confirm` goes on regardless", o.Ref, o.App)
		}
		hold(o.Ref, reasons[o.App])
	}
	for _, record := range records {
		reason := reasons[record.App]
		if reason != "" && !desired[record.Ref] {
			hold(record.Ref, reason)
		}
	}
	return held
}
