package lang

import (
	"maps"
	"slices"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang/internal/cue"
	"podc.dev/podc/object"
)

// Instance is all that the cluster files say about one instance, in both languages.
type Instance struct {
	Address object.Instance
	// Module and Key cover its two names, where it is first declared.
	Module, Key diag.Range
	// Reads lists the reads of app and needs on which its body may depend.
	Reads []Read
	// Team is nil for the platform's own. Absent marks one that only stands in for what its team cannot declare for now.
	Team   *Team
	Absent bool
	// Nested is set for an instance that a module declares, of which the cluster files say nothing.
	Nested *Nested

	// inner is a team's instance in the team's own tree.
	inner  *Instance
	tree   *Tree
	cue    *cue.Value
	blocks []ir.Block

	// overridden is set if an override reaches the instance.
	overridden *overridden
}

// Body is one evaluation of an instance.
type Body struct {
	Fields map[string]any
	// Layers is nil unless the instance is overridden.
	Layers *Layers
	// Problems are those of a nested instance, which are its parent's to place.
	Problems []Problem

	instance *Instance
	given    *ir.Node
}

// Eval evaluates the instance, with values for the names app and needs.
func (i *Instance) Eval(app, needs any) (Body, diag.List) {
	if i.Nested != nil {
		fields, problems := i.Nested.Eval(needs)
		return Body{Fields: fields, Problems: problems, instance: i}, nil
	}
	path := []string{"apps", i.Address.Module, i.Address.Key}
	body := Body{instance: i}
	var all diag.List
	var value any
	if i.overridden != nil {
		value, body.given, body.Layers, all = i.overridden.eval(i.scope(app, needs))
	} else {
		value, body.given, all = i.merge(app, needs, path)
	}
	switch value := value.(type) {
	case map[string]any:
		body.Fields = value
	case Pending:
		body.Fields = map[string]any{More: value}
	default:
		body.Fields, all = map[string]any{More: Pending{}}, append(all, ir.NotInstances(path, i.Key))
	}
	return body, all
}

func (i *Instance) scope(app, needs any) ir.Scope {
	return ir.Scope{"vars": i.tree.scope["vars"], "cluster": i.tree.scope["cluster"], "app": app, "needs": needs}
}

// merge unifies the declarations. Given holds those that are in HCL.
func (i *Instance) merge(app, needs any, path []string) (value any, given *ir.Node, all diag.List) {
	for _, block := range i.blocks {
		node, problems := block.Eval(app, needs)
		merged, conflicts := ir.Merge(given, node, path...)
		given, all = merged, slices.Concat(all, problems, conflicts)
	}
	if i.cue == nil {
		return given.Data(), given, all
	}
	value, problems := i.cue.Eval(i.scope(app, needs), given)
	return value, given, append(all, problems...)
}

// SameScope reports whether instances may read the same in two runs, but for app and needs.
func (t *Tree) SameScope(other *Tree) bool {
	return ir.Equal(t.scope["vars"], other.scope["vars"]) && ir.Equal(t.scope["cluster"], other.scope["cluster"])
}

// SameSyntax reports whether an instance of another run is made of the very same parsed
// text, and of nothing else. In the same scope, each then gives what the other does.
func (i *Instance) SameSyntax(other *Instance) bool {
	plain := func(i *Instance) bool { return i.Nested == nil && i.overridden == nil && i.inner == nil && !i.Absent }
	return plain(i) && plain(other) && i.cue.SameSyntax(other.cue) &&
		slices.EqualFunc(i.blocks, other.blocks, func(a, b ir.Block) bool { return a.Syntax != nil && a.Syntax == b.Syntax })
}

// Of returns the body as that of an instance with the same syntax.
func (b Body) Of(i *Instance) Body {
	b.instance = i
	return b
}

// Blocked reports whether Eval or Locate is waiting for that of another instance. CUE takes them in turn.
func (i *Instance) Blocked() bool {
	return i.cue != nil && i.cue.Blocked() || i.inner != nil && i.inner.Blocked()
}

// SetsOnly reports whether the instance's own declarations set no field but one. A pattern may add others.
func (b Body) SetsOnly(field string) bool {
	inHCL := b.given == nil || len(b.given.Fields) == 1 && b.given.Fields[field] != nil
	return inHCL && b.Layers == nil && (b.instance.cue == nil || b.instance.cue.SetsOnly(field))
}

// Locate finds the deepest field on a path that a cluster file sets, and says how many steps lead to it.
func (b Body) Locate(path ...string) (place Place, steps int) {
	if _, set := ir.Lookup(b.Fields, path...); b.Layers != nil && !set {
		if place, steps, removed := b.Layers.removal(path); removed {
			return place, steps
		}
	}
	if b.instance.Nested != nil {
		return b.instance.Nested.Locate(path...)
	}
	if b.instance.cue != nil {
		place, steps = b.instance.cue.Locate(b.given, path...)
	} else if node, taken := b.given.Find(path...); node != nil {
		place, steps = node.Place, taken
	}
	if steps == 0 || place.Key.File == "" {
		return Place{Key: b.instance.Key, Value: b.instance.Key}, 0
	}
	return place, steps
}

func iteratesApps(read Read) bool { return read.Path[0] == "apps" && len(read.Path) < 3 }

// noInstances is the value of apps before any is found. It is not a Pending,
// because CUE adds no computed field to a struct that a loop may yet add to.
func (t *Tree) noInstances() map[string]any {
	apps := map[string]any{}
	for _, read := range t.reads {
		if iteratesApps(read) && len(read.Path) == 2 && !read.Guarded {
			apps[read.Path[1]] = map[string]any{}
		}
	}
	return apps
}

// references is the value of apps, for the instances that are found so far.
func (t *Tree) references() map[string]any {
	apps := t.noInstances()
	for _, i := range t.Instances {
		if apps[i.Address.Module] == nil {
			apps[i.Address.Module] = map[string]any{}
		}
		apps[i.Address.Module].(map[string]any)[i.Address.Key] = object.Provider{Instance: i.Address}
	}
	return apps
}

// findInstances goes round until no more appear, since a file may declare instances by iterating over apps.
func (t *Tree) findInstances() {
	iterates := slices.ContainsFunc(t.reads, iteratesApps)
	t.scope["apps"] = t.noInstances()
	for meter := (ir.Meter{}); ; {
		problems, before := t.declare(), t.scope["apps"]
		references := t.references()
		// The blocks keep the scope that they were found with.
		t.scope = ir.With(t.scope, []string{"apps"}, references)
		if iterates && !ir.Equal(before, references) {
			if !meter.Stalled(references) {
				continue
			}
			read := t.reads[slices.IndexFunc(t.reads, iteratesApps)]
			problems = diag.List{diag.Errorf(diag.Cycle, read.At, "the instances that are made from %s keep adding to it",
				dotted.Field(read.Path...)).
				WithHelp("iterate over the instances of another module, or over vars")}
			t.Instances = nil
		}
		t.reportPartial(problems...)
		return
	}
}

func (t *Tree) declare() (all diag.List) {
	found := map[object.Instance]*Instance{}
	for _, cluster := range t.hcl {
		blocks, problems := cluster.Blocks(t.scope)
		all = append(all, problems...)
		for _, block := range blocks {
			i := found[block.Instance]
			if i == nil {
				i = &Instance{Address: block.Instance, Module: block.Module, Key: block.Key, tree: t}
				found[block.Instance] = i
			}
			i.blocks, i.Reads = append(i.blocks, block), append(i.Reads, block.Reads...)
		}
	}
	values, problems := t.cue.Instances(t.scope, slices.SortedFunc(maps.Keys(found), object.Instance.Compare))
	// Options that stand where an instance's key belongs are one mistake for each module.
	keyless := map[string]bool{}
	var misfits []object.Instance
	for address, value := range values {
		if value.NoStruct() {
			misfits = append(misfits, address)
		}
	}
	slices.SortFunc(misfits, object.Instance.Compare)
	for _, address := range misfits {
		if !keyless[address.Module] {
			_, key, _ := t.cue.Declaration(address)
			keyless[address.Module], all = true, append(all, ir.NotInstances([]string{"apps", address.Module, address.Key}, key))
		}
	}
	for address, value := range values {
		if keyless[address.Module] {
			continue
		}
		i := found[address]
		if i == nil {
			i = &Instance{Address: address, tree: t}
			found[address] = i
		}
		if module, key, written := t.cue.Declaration(address); i.Key.File == "" || written && ir.Before(key, i.Key) {
			i.Module, i.Key = module, key
		}
		i.cue, i.Reads = value, slices.Concat(i.Reads, value.Reads, value.Floating)
	}
	t.Instances = slices.SortedFunc(maps.Values(found), func(a, b *Instance) int { return a.Address.Compare(b.Address) })
	return append(all, problems...)
}
