package worker

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"podc.dev/podc/bind"
	"podc.dev/podc/compile"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/kube/openapi"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang"
	"podc.dev/podc/object"
)

// sentState remembers what the parent has been sent.
type sentState struct {
	modules   sent[string, lang.Module, Module]
	contracts sent[string, lang.Contract, Contract]
	instances sent[object.Instance, bind.Instance, Instance]
	documents sentDocuments
}

func (t *sentState) diff(result *compile.Result, rendered *charts) update {
	tree := result.Bound.Tree
	modules, contracts, instances := map[string]*lang.Module{}, map[string]*lang.Contract{}, map[object.Instance]*bind.Instance{}
	// Of two with one name, the platform's is described.
	trees := []*lang.Tree{tree}
	for _, team := range tree.Teams {
		trees = append(trees, team.Tree)
	}
	for _, tree := range slices.Backward(trees) {
		for _, name := range tree.Modules() {
			modules[name], _ = tree.Module(name)
		}
		for _, name := range tree.Contracts() {
			contracts[name], _ = tree.Contract(name)
		}
	}
	for _, instance := range result.Bound.Instances {
		instances[instance.Instance] = instance
	}
	if !slices.Equal(ir.Keys(contracts), ir.Keys(t.contracts.subjects)) {
		// What a module provides is found among the contracts.
		t.modules.subjects = nil
	}
	partial := tree.Partial || tree.LacksTeam() ||
		slices.ContainsFunc(result.Diagnostics, func(d diag.Diagnostic) bool { return d.Code == diag.Syntax })
	documents, ranked := t.documents.diff(result, rendered)
	return update{
		Documents: documents,
		Ranked:    ranked,
		Modules:   t.modules.diff(modules, func(m *lang.Module) *Module { return describeModule(m, ir.Keys(contracts)) }),
		Contracts: t.contracts.diff(contracts, describeContract),
		Instances: t.diffInstances(instances, rendered, partial),
		Impls:     tree.Impls(),
		Named:     tree.Files.Named(),
		Included:  tree.FetchedFiles(),
		Partial:   partial,
	}
}

func (t *sentState) diffInstances(
	instances map[object.Instance]*bind.Instance, rendered *charts, partial bool,
) changes[object.Instance, Instance] {
	sent := &t.instances
	sent.alike = func(a, b *bind.Instance) bool { return a.Origin == b.Origin && describedAlike(a, b) }
	describe := func(i *bind.Instance) *Instance {
		if old := sent.subjects[i.Instance]; old != nil && describedAlike(old, i) {
			moved := new(*sent.descriptions[i.Instance])
			moved.Origin = i.Origin
			return moved
		}
		return describeInstance(i, rendered.names[i.Instance])
	}
	if !partial {
		return sent.diff(instances, describe)
	}
	// A half-typed file breaks every instance, and Knowledge.After goes by what was known of each.
	maps.DeleteFunc(instances, func(address object.Instance, i *bind.Instance) bool {
		return i.Broken && sent.descriptions[address] != nil
	})
	return sent.add(instances, describe)
}

// sent holds the last description of each subject, and what it was made from.
type sent[K comparable, S, D any] struct {
	// alike, if set, spares describing a subject that is not the very same one.
	alike        func(old, subject *S) bool
	subjects     map[K]*S
	descriptions map[K]*D
}

func (t *sent[K, S, D]) diff(subjects map[K]*S, describe func(*S) *D) changes[K, D] {
	delta := changes[K, D]{Set: t.changed(subjects, describe), Gone: absent(t.descriptions, subjects)}
	t.subjects, t.descriptions = subjects, delta.apply(t.descriptions)
	return delta
}

// add is diff for only some of the subjects. It does not hold on to them, since each would keep its run alive beside the others'.
func (t *sent[K, S, D]) add(subjects map[K]*S, describe func(*S) *D) changes[K, D] {
	delta := changes[K, D]{Set: t.changed(subjects, describe)}
	for key := range delta.Set {
		delete(t.subjects, key)
	}
	t.descriptions = delta.apply(t.descriptions)
	return delta
}

func (t *sent[K, S, D]) changed(subjects map[K]*S, describe func(*S) *D) map[K]*D {
	set := map[K]*D{}
	for key, subject := range subjects {
		if old, known := t.subjects[key]; known && (old == subject || t.alike != nil && t.alike(old, subject)) {
			continue
		}
		if description := describe(subject); !reflect.DeepEqual(description, t.descriptions[key]) {
			set[key] = description
		}
	}
	return set
}

func describeModule(m *lang.Module, contracts []string) *Module {
	if m == nil {
		return &Module{Broken: true}
	}
	module := &Module{Description: m.Description(), Options: m.Options().Fields(), With: map[string][]lang.Field{}, At: m.At}
	for _, contract := range contracts {
		if m.Trace("provides", contract).Steps == 2 {
			module.Provides, module.With[contract] = append(module.Provides, contract), m.With(contract).Fields()
		}
	}
	return module
}

func describeContract(c *lang.Contract) *Contract {
	if c == nil {
		return &Contract{Broken: true}
	}
	return &Contract{
		Description: c.Description, Options: c.Options.Fields(), Facts: c.Facts.Fields(),
		Named: c.Named, Blocking: c.Blocking, Stateful: c.Stateful, At: c.At,
	}
}

func describeInstance(i *bind.Instance, charts map[string]string) *Instance {
	instance := &Instance{Broken: i.Broken, Name: i.Name, Namespace: i.Namespace, Provides: i.Serves(), Origin: i.Origin, Charts: charts}
	if len(i.Objects) > 0 {
		instance.Kinds = make(map[string]openapi.Kind, len(i.Objects))
	}
	for key, body := range i.Objects {
		instance.Kinds[key] = openapi.Kind{APIVersion: data.String(body, "apiVersion"), Kind: data.String(body, "kind")}
	}
	for _, n := range i.Needs {
		if n.Parent != (object.Need{}) || len(n.Path) < 2 {
			continue
		}
		need := Need{
			Key: n.Path[1:], Contract: n.Contract, Provider: n.Provider,
			ChosenBy: n.ChosenBy, ChosenAt: n.ChosenAt, Candidates: n.Candidates, Facts: make(map[string]string, len(n.Facts)),
		}
		for name, value := range n.Facts {
			if ir.Known(value) {
				need.Facts[name] = show(name, value)
			}
		}
		instance.Needs = append(instance.Needs, need)
	}
	return instance
}

// describedAlike compares all that describeInstance reads but Origin. Most values are shared between runs, so that is quick.
func describedAlike(a, b *bind.Instance) bool {
	sameCandidate := func(a, b object.Candidate) bool { return a.Provider == b.Provider && slices.Equal(a.Unmet, b.Unmet) }
	sameNeed := func(a, b *bind.Need) bool {
		return a.Parent == b.Parent && slices.Equal(a.Path, b.Path) && a.Contract == b.Contract && a.Provider == b.Provider &&
			a.ChosenBy == b.ChosenBy && a.ChosenAt == b.ChosenAt && slices.EqualFunc(a.Candidates, b.Candidates, sameCandidate) &&
			ir.Equal(a.Facts, b.Facts)
	}
	sameBody := func(a, b map[string]any) bool { return ir.Equal(a, b) }
	return a.Charts == nil && b.Charts == nil && a.Broken == b.Broken && a.Name == b.Name && a.Namespace == b.Namespace &&
		slices.Equal(a.Serves(), b.Serves()) && maps.EqualFunc(a.Objects, b.Objects, sameBody) &&
		slices.EqualFunc(a.Needs, b.Needs, sameNeed)
}

// show prints a fact, unless a part of it is named like a secret.
func show(name string, value any) string {
	secret := data.Map(map[string]any{name: value}, name, "secretRef")
	if secret != nil {
		return fmt.Sprintf("key %s of Secret %s", data.String(secret, "key"), data.String(secret, "name"))
	}
	hidden := false
	ir.Walk(value, func(path []string, _ any) bool {
		hidden = hidden || ir.Sensitive(append([]string{name}, path...))
		return !hidden
	})
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if hidden || encoder.Encode(value) != nil {
		return "(hidden)"
	}
	return strings.TrimSpace(text.String())
}
