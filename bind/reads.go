package bind

import (
	"slices"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/base/suggest"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang"
)

// refuse reports a read of what is not declared. Whatever evaluation says about the same text is dropped.
func (r *resolver) refuse(read lang.Read, d diag.Diagnostic) {
	r.problems = append(r.problems, d)
	r.silence(read.At, d.Message)
}

// silence drops the diagnostics that start in a range, but for those with a message.
func (r *resolver) silence(at diag.Range, but string) {
	r.refused.Add(at, diag.Diagnostic{Range: at, Message: but})
}

// checkClusterReads checks the literal names in cluster files, whether or not they are ever evaluated.
func (r *resolver) checkClusterReads() {
	scopes := map[*lang.Tree]ir.Scope{}
	var speller ir.Speller
	for _, read := range r.Tree.Reads() {
		switch read.Path[0] {
		case "apps", "impl":
			r.checkReference(read)
		case "vars":
			tree := r.Tree.At(read.At)
			if scopes[tree] == nil {
				scopes[tree] = ir.Scope{"vars": fieldsOf(tree.Value("vars"))}
			}
			vars := scopes[tree]
			if _, found := ir.Lookup(vars, read.Path...); !found && !read.Guarded {
				d := speller.Undefined(read, vars)
				if d.Help == "" {
					d.Help = "declare it in vars"
				}
				r.refuse(read, r.adviseOnHiddenVar(read, d))
			}
		default:
			r.checkFixedNames(read)
		}
	}
}

func (r *resolver) checkFixedNames(read lang.Read) {
	var known []string
	switch read.Path[0] {
	case "app":
		known = ir.AppFields()
	case "consumer":
		known = []string{"name", "namespace", "key", "id", "objectName"}
	case "cluster":
		known = slices.DeleteFunc(clusterFields(), func(name string) bool { return name == "include" })
	default:
		return
	}
	r.checkStep(read, 1, known, read.Path[0]+" has no field", "it has")
}

// checkStep reports a step of a read that is none of the known names.
func (r *resolver) checkStep(read lang.Read, step int, known []string, lacks, intro string) {
	if d, unknown := ir.UnknownStep(read, step, known, lacks, intro); unknown {
		r.refuse(read, d)
	}
}

func (r *resolver) checkReference(read lang.Read) {
	if len(read.Path) < 3 {
		if len(read.Path) == 2 && read.Path[0] == "apps" && !read.Guarded && !r.Tree.LacksTeam() &&
			!slices.Contains(r.directory().modules(), read.Path[1]) {
			d := diag.Errorf(diag.UnknownReference, read.At, "%s is not declared", dotted.Field(read.Path...)).WithHelp("declare an instance of it")
			r.refuse(read, ir.Suggest(d, read.Steps[1], read.Path[1], r.directory().modules(), "there are instances of"))
		}
		return
	}
	whole := read
	whole.Path = read.Path[:3]
	switch reference, _ := ir.ReferenceOf(whole); {
	case !r.exists(reference):
		d := r.unknownReference(reference)
		d.Range = read.At
		if strings.HasPrefix(d.Help, "declare it") {
			d.Help = "declare it: " + ir.Declaration(read.At, whole.Path...)
		}
		r.undeclared[reference] = true
		if d.Fixes != nil && len(read.Path) == 3 {
			d.Fixes[0].Range = read.At
		} else {
			d.Fixes = nil
		}
		// The instance that was meant may be the one whose module is misspelt.
		nearest, near := r.directory().nearest(reference)
		if near && nearest.Contract == "" && !slices.Contains(r.Tree.Modules(), nearest.Instance.Module) {
			r.silence(read.At, "")
			return
		}
		r.refuse(read, d)
	case len(read.Path) > 3:
		r.refuse(read, diag.Errorf(diag.UnknownReference, read.At, "%s is a reference, which cannot be read into", reference).
			WithHelp("share the value through vars, or ask for it with a need, as in needs: service: <name>: provider: %s", ir.Spell(reference)))
	}
}

// readsUndeclared reports whether a read names a field that a contract lacks. The field is at a step of its path.
func readsUndeclared(read lang.Read, step int, contract *lang.Contract) bool {
	return step < len(read.Path) && !contract.Facts.Allows(read.Path[step]) && !contract.Options.Allows(read.Path[step])
}

// refuseReads makes pending what a read names and its contract does not declare, so that no other mistake follows.
func (g *group) refuseReads(all [][]lang.Read, inFulfilment bool) {
	for _, reads := range all {
		for i := range reads {
			read := &reads[i]
			if read.Path[0] != "needs" || read.InFulfilment != inFulfilment || read.InChild {
				continue
			}
			if _, found := ir.Lookup(g.view, read.Path[1:]...); found {
				continue
			}
			for _, n := range g.needs {
				step := 1 + len(n.key)
				if len(read.Path) > step && slices.Equal(read.Path[1:step], n.key) && readsUndeclared(*read, step, n.contract) {
					g.view = ir.With(g.view, read.Path[1:step+1], lang.Pending{})
				}
			}
		}
	}
}

// checkNeedReads checks each path under needs against the contracts, wherever it stands.
func (r *resolver) checkNeedReads() {
	seconds := map[string][]*lang.Contract{}
	var modules []*lang.Module
	names := map[[2]string]bool{}
	for _, in := range r.all {
		if in.module != nil && !slices.Contains(modules, in.module) {
			modules = append(modules, in.module)
		}
		in.eachNeed(func(n *need) {
			names[[2]string{n.key[0], n.key[len(n.key)-1]}] = true
			key := n.key[0]
			if len(n.key) == 1 && n.given["contract"] != nil && !slices.Contains(seconds[key], n.contract) {
				seconds[key] = append(seconds[key], n.contract)
			}
		})
	}
	for _, read := range r.Tree.Reads() {
		if read.Path[0] == "needs" {
			r.checkNeedRead(read, seconds)
			r.checkNameIsRead(read, names)
		}
	}
	for _, module := range modules {
		if module.At.Builtin() {
			continue
		}
		r.checkOptionNames(module)
		for _, read := range module.Reads() {
			r.checkModuleRead(module, read, seconds)
			r.checkNameIsRead(read, names)
		}
	}
}

// checkNameIsRead reports a fact that is read straight from a named contract, as in needs.volume.mount.
func (r *resolver) checkNameIsRead(read lang.Read, names map[[2]string]bool) {
	if read.Path[0] != "needs" && read.Path[0] != "own" || len(read.Path) < 3 || names[[2]string(read.Path[1:3])] {
		return
	}
	contract, problems := r.Tree.At(read.At).Contract(read.Path[1])
	if contract == nil && problems == nil && !names[[2]string{read.Path[1], read.Path[1]}] {
		r.checkMistypedContract(read)
	} else if contract != nil && contract.Named && len(read.Path) == 3 && declares(contract.Facts, read.Path[2]) {
		r.refuse(read, diag.Errorf(diag.UnknownReference, read.At, "a need of %s has a name, before its fact %s", contract.Name, read.Path[2]).
			WithHelp("write %s.%s.<name>.%s, with the name that the need is declared under", read.Path[0], contract.Name, read.Path[2]))
	}
}

// checkMistypedContract reports a key that no need has, even where the read is only
// tested, unless it may be that of a second need which a condition has left out.
func (r *resolver) checkMistypedContract(read lang.Read) {
	key := read.Path[1]
	near, _ := suggest.Nearest(key, r.Tree.Contracts())
	meant, _ := r.Tree.Contract(near)
	if meant != nil && !strings.HasPrefix(key, near) && declares(meant.Facts, read.Path[len(read.Path)-1]) {
		d := diag.Errorf(diag.UnknownReference, read.At, "%s is read, but there is no such need", dotted.Field(read.Path[:2]...))
		r.refuse(read, ir.Suggest(d, read.Steps[1], key, []string{near}, ""))
	}
}

// checkInside checks the steps of a read that lead into an option or a fact, as far as its type is closed.
func (r *resolver) checkInside(read lang.Read, step int, contract *lang.Contract) {
	if step+1 >= len(read.Path) {
		return
	}
	for fields := slices.Concat(contract.Facts.Fields(), contract.Options.Fields()); step+1 < len(read.Path); step++ {
		var inner []lang.Field
		for _, f := range fields {
			if f.Name == read.Path[step] && len(f.Fields) == 0 {
				return
			} else if f.Name == read.Path[step] {
				inner = append(inner, f.Fields...)
			}
		}
		fields = inner
		if fields == nil || ir.ListAround(read.Path[:step+2]) != nil {
			return
		}
		r.checkStep(read, step+1, namesOf(fields), dotted.Field(read.Path[:step+1]...)+" has no field", "it has")
	}
}

// checkOptionNames reports an option that no instance could set.
func (r *resolver) checkOptionNames(module *lang.Module) {
	for _, name := range instanceFields() {
		if origin := module.Trace("options", name); origin.Steps == 2 && declares(module.Options(), name) {
			d := diag.Errorf(diag.Conflict, origin.Key, "an option cannot be called %s, which is a field of every instance", name).
				WithHelp("give it another name")
			if name == "name" || name == "namespace" {
				d.Help += ", or remove it and read app." + name
			}
			r.problems = append(r.problems, d)
		}
	}
}

func (r *resolver) checkModuleRead(module *lang.Module, read lang.Read, seconds map[string][]*lang.Contract) {
	switch read.Path[0] {
	case "needs", "own":
		r.checkNeedRead(read, seconds)
	case "apps":
		r.checkChildRead(module, read)
	case "consumers":
		r.checkConsumersRead(module, read)
	case "options":
		if len(read.Path) > 1 && !module.Options().Allows(read.Path[1]) {
			r.checkStep(read, 1, namesOf(module.Options().Fields()), "this module has no option", "the options are")
		}
	case "need":
		contract, _ := r.Tree.At(read.At).Contract(read.Provides)
		switch {
		case contract == nil || len(read.Path) < 2:
		case read.Path[1] != "with" && !contract.Options.Allows(read.Path[1]):
			r.checkStep(read, 1, namesOf(contract.Options.Fields()), "the contract "+contract.Name+" has no option", "its options are")
		case read.Path[1] == "with" && len(read.Path) > 2 && !module.With(read.Provides).Allows(read.Path[2]):
			r.checkStep(read, 2, namesOf(module.With(read.Provides).Fields()), "this provider has no setting", "its settings are")
		}
	default:
		r.checkFixedNames(read)
	}
}

// checkNeedRead leaves a key that is no contract to evaluation, since it may be that of a second need.
func (r *resolver) checkNeedRead(read lang.Read, seconds map[string][]*lang.Contract) {
	if len(read.Path) < 3 {
		return
	}
	contract, _ := r.Tree.At(read.At).Contract(read.Path[1])
	step := 2
	if contract != nil && contract.Named {
		step++
	}
	if contract != nil && !readsUndeclared(read, step, contract) {
		if seconds[read.Path[1]] == nil {
			r.checkInside(read, step, contract)
		}
		return
	}
	for _, second := range seconds[read.Path[1]] {
		contract, step = second, 2
		if !readsUndeclared(read, step, contract) {
			return
		}
	}
	if contract != nil {
		known := slices.Concat(namesOf(contract.Facts.Fields()), namesOf(contract.Options.Fields()))
		r.checkStep(read, step, known, "the contract "+contract.Name+" has no fact or option", "it has")
	}
}
