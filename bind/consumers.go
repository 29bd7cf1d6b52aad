package bind

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang"
	"podc.dev/podc/object"
)

// A module that reads consumers adds a loop around the rounds. The name is at
// first pending. Whenever the rounds come to rest it is given the needs that
// are then bound to the instance, and if that changes it, the rounds go on.

// audience is the state of an instance whose module reads consumers.
type audience struct {
	// value is that of the name. It changes only between rounds.
	value any
	// needs are those that value tells of.
	needs []*need
	// recalled are those that it tells of as the cluster has them.
	recalled []object.Need
	meter    ir.Meter
}

func readsConsumers(read lang.Read) bool { return read.Path[0] == "consumers" }

// consumers is the value of that name, which is nil for a module that does not read it.
func (in *instance) consumers() any {
	if in.audience == nil {
		return nil
	}
	return in.audience.value
}

// converge runs rounds until neither an offer nor anyone's consumers change.
func (r *resolver) converge(ctx context.Context, due, all []*instance) error {
	for {
		if err := r.rounds(ctx, due, all); err != nil {
			return err
		}
		due = slices.DeleteFunc(slices.Clone(all), func(in *instance) bool {
			return in.audience == nil || in.module == nil || !in.findConsumers()
		})
		if len(due) == 0 {
			return nil
		}
	}
}

// findConsumers reports whether the instance's consumers have changed.
func (in *instance) findConsumers() bool {
	a, value := in.audience, map[string]any{}
	a.needs, a.recalled = nil, nil
	for _, contract := range in.contractsRead() {
		entries, hidden := map[string]any{}, false
		for _, other := range in.r.enabled() {
			hides := other != in && other.mayHideNeed(contract)
			if hides && len(in.r.Tree.LeftOut) > 0 {
				hidden = !in.recall(other, contract, entries) || hidden
				continue
			}
			hidden = hidden || hides
			other.eachNeed(func(n *need) {
				if n.Contract == contract && n.answer != nil && n.answer.instance == in {
					entries[n.Consumer.ID], a.needs = n.asConsumer(), append(a.needs, n)
				}
			})
		}
		// Leaving a consumer out would take away what it has.
		if value[contract] = entries; hidden {
			value[contract] = lang.Pending{}
		}
	}
	if ir.Equal(a.value, value) {
		return false
	}
	if a.meter.Stalled(value) {
		at := in.module.Reads()[slices.IndexFunc(in.module.Reads(), readsConsumers)].At
		d := diag.Errorf(diag.Cycle, at, "consumers never settles: each value that it takes leads to another").
			WithHelp("what is answered to a need may not decide whether that need is bound here, nor be computed from consumers")
		in.problems, in.module = append(in.problems, in.inModule(lang.Problem{Diagnostic: d})), nil
	}
	a.value = value
	return true
}

// contractsRead lists the contracts that the module names under consumers, and if it computes a name, all that it provides.
func (in *instance) contractsRead() (names []string) {
	for _, read := range in.module.Reads() {
		if readsConsumers(read) && len(read.Path) > 1 {
			names = append(names, read.Path[1])
		} else if readsConsumers(read) {
			names = append(names, in.contracts()...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// mayHideNeed reports whether a mistake keeps it from being known who serves the instance a contract.
func (in *instance) mayHideNeed(contract string) bool {
	if in.solved == nil || in.module == nil || in.nest != nil && in.nest.unsure {
		return true
	}
	hides := func(g group) bool {
		named := fieldsOf(g.view[contract])
		return slices.ContainsFunc(slices.Collect(maps.Values(g.view)), leftByMistake) ||
			!slices.ContainsFunc(g.needs, func(n *need) bool { return len(n.key) == 1 && n.key[0] == contract }) &&
				slices.ContainsFunc(slices.Collect(maps.Values(named)), leftByMistake)
	}
	hidden := hides(in.solved.group)
	in.eachNeed(func(n *need) {
		// The fulfilment that a need lacks might have had one of this contract.
		hidden = hidden || n.answer == nil && leftByMistake(n.Facts[ir.More]) || n.answer != nil && hides(n.answer.group)
	})
	return hidden
}

func leftByMistake(value any) bool {
	pending, is := value.(lang.Pending)
	return is && pending.On == ""
}

// asConsumer is the need's entry in its provider's consumers.
func (n *need) asConsumer() map[string]any {
	entry := n.consumer()
	entry["address"] = n.Binding.Need.String()
	entry["need"] = inNamespace(n.asked(n.answer), entry["namespace"])
	entry["facts"] = inNamespace(n.pass.label(n.Facts, n.Path, asFact), entry["namespace"])
	written, _ := ir.Lookup(n.answer.output, "objects")
	objects := map[string]any{}
	for key, body := range fieldsOf(written) {
		objects[key] = asMade(body, entry["objectName"], entry["namespace"])
	}
	if entry["objects"] = objects; objects[ir.More] != nil {
		entry["objects"] = objects[ir.More]
	}
	return entry
}

// inNamespace names the namespace in each secretRef that leaves it out, so that it means the same anywhere.
func inNamespace(value, namespace any) any {
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = inNamespace(item, namespace)
		}
		return items
	case map[string]any:
		if reference := fieldsOf(value["secretRef"]); reference["key"] != nil && reference["namespace"] == nil {
			return ir.With(value, []string{"secretRef", "namespace"}, namespace)
		}
		fields := make(map[string]any, len(value))
		for name, field := range value {
			fields[name] = inNamespace(field, namespace)
		}
		return fields
	}
	return value
}

// asMade gives an object of a fulfilment its default names. In a Secret, each late value
// gives way to a copy of its key: a second generate would come out differently.
func asMade(value, name, namespace any) any {
	body, ok := value.(map[string]any)
	if !ok {
		return value
	}
	written := func(field string) any {
		found, _ := ir.Lookup(body, "metadata", field)
		return found
	}
	name, namespace = cmp.Or(scalar(written("name")), name), cmp.Or(scalar(written("namespace")), namespace)
	body = ir.With(ir.With(body, []string{"metadata", "name"}, name), []string{"metadata", "namespace"}, namespace)
	for key, value := range fieldsOf(body["stringData"]) {
		if _, late := value.(map[string]any); late && body["kind"] == "Secret" {
			copied := map[string]any{"secretRef": map[string]any{"namespace": namespace, "name": name, "key": key}}
			body = ir.With(body, []string{"stringData", key}, copied)
		}
	}
	return body
}

// scalar is nil for what can be no name.
func scalar(value any) any {
	switch value.(type) {
	case string, lang.Pending:
		return value
	}
	return nil
}

// consumersRead lists the needs that the instance has read.
func (in *instance) consumersRead() (addresses []object.Need) {
	if in.audience != nil {
		addresses = slices.Clone(in.audience.recalled)
		for _, n := range in.audience.needs {
			addresses = append(addresses, n.Binding.Need)
		}
	}
	slices.SortFunc(addresses, object.Need.Compare)
	return addresses
}

// checkConsumersRead reports a contract that the module does not provide, whose consumers would always be none.
func (r *resolver) checkConsumersRead(module *lang.Module, read lang.Read) {
	provided := module.Keys("provides")
	for _, in := range r.all {
		if in.module == module && in.offer != nil {
			provided = append(provided, in.contracts()...)
		}
	}
	if len(read.Path) < 2 || read.Path[1] == serviceContract || slices.Contains(provided, read.Path[1]) {
		return
	}
	name, at := read.Path[1], read.Steps[1]
	d := diag.Errorf(diag.UnknownReference, at, "this module does not provide %s, so it has no consumers of it", name).
		WithHelp("declare %s", ir.Declaration(at, "provides", name))
	r.refuse(read, ir.Suggest(d, at, name, provided, "it provides"))
}
