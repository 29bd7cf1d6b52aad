package bind

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/base/prose"
	"podc.dev/podc/internal/base/suggest"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/lang"
	"podc.dev/podc/object"
)

// The contracts that the compiler's own providers serve.
const runtimeContract, serviceContract = "runtime", "service"

// need is the working state of a Need. It does not change once it is bound.
type need struct {
	Need
	pass  *pass
	owner *need
	// key is its path in the view, and given its fields as they are declared.
	key      []string
	given    map[string]any
	contract *lang.Contract
	// view has its options and its facts.
	view map[string]any
	// answer is the chosen provider's.
	answer   *answer
	mistakes []mistake
	// unbound says that nothing names a provider for it.
	unbound bool
	// described says that it has its Takes, and placed its Origin. A later run takes the one over, and the other if the body is unedited.
	described, placed bool
}

func (n *need) path() []string {
	if n == nil {
		return nil
	}
	return n.Path
}

func (n *need) name() string { return dotted.Field(n.Path...) }

func isNeedField(name string) bool {
	return name == "provider" || name == "objectName" || name == "with" || name == "contract" || name == "podc"
}

// bind binds the needs that are declared. One that has not changed since the last round stays as it is.
func (g *group) bind(p *pass, owner *need, declared any, mistakes []mistake) {
	b := binder{pass: p, owner: owner, before: g.needs, group: g}
	g.needs, g.view, g.mistakes = nil, map[string]any{}, mistakes
	fields := fieldsOf(declared)
	if fields == nil && declared != nil {
		b.notStruct(declared)
		fields = fieldsOf(lang.Pending{})
	}
	for _, key := range ir.Keys(fields) {
		view := b.entry(key, fields[key])
		if _, pending := view.(lang.Pending); pending {
			view = p.label(view, b.pathTo(key), asOption)
		}
		if view != nil {
			g.view[key] = view
		}
	}
}

// binder reads one round's declarations of a group.
type binder struct {
	*pass
	owner  *need
	before []*need
	group  *group
}

func (b *binder) pathTo(key ...string) []string {
	return slices.Concat(b.owner.path(), []string{"needs"}, key)
}

func (b *binder) refuse(d diag.Diagnostic, onKey bool, key ...string) lang.Pending {
	in, problem := b.instance, lang.Problem{Diagnostic: d, Path: b.pathTo(key...), OnKey: onKey}
	b.group.mistakes = append(b.group.mistakes, func() diag.Diagnostic { return in.placed(problem) })
	return lang.Pending{}
}

func (b *binder) notStruct(value any, key ...string) lang.Pending {
	d := ir.Mismatch(b.pathTo(key...), value, "a struct", nil).WithHelp("a need holds its options, and is {} when it has none")
	if reference, ok := value.(object.Provider); ok {
		d.Help = "to choose its provider, write {provider: " + ir.Spell(reference) + "}"
	}
	return b.refuse(d, false, key...)
}

// entry binds what stands under one key of needs, and returns its view.
func (b *binder) entry(key string, value any) any {
	fields, ok := value.(map[string]any)
	if _, pending := value.(lang.Pending); pending || value == nil {
		return value
	}
	if !ok {
		return b.notStruct(value, key)
	}
	name, nameAt := key, []string{key}
	switch other := fields["contract"].(type) {
	case lang.Pending:
		return other
	case string:
		name, nameAt = other, []string{key, "contract"}
	}
	contract, problems := b.declarer().Contract(name)
	b.basis.noteContract(contract)
	switch {
	case problems != nil && contract == nil:
		for _, d := range problems {
			b.group.mistakes = append(b.group.mistakes, func() diag.Diagnostic { return d })
		}
		return lang.Pending{}
	case contract == nil && fields[ir.More] != nil:
		return fields[ir.More]
	case contract == nil:
		d := unknownContract(b.declarer(), name)
		if len(nameAt) > 1 && d.Fixes != nil {
			d.Fixes[0].Text = `"` + d.Fixes[0].Text + `"`
		} else if provided := b.r.providedBy(name); d.Fixes == nil && provided != nil {
			d.Help = name + " is a provider, and a need names what it provides: " + prose.Join(provided, "or")
		} else if d.Fixes == nil && len(nameAt) == 1 {
			d.Help += "; for a second need of one of them, keep this key and set contract in it"
		}
		// It may have been meant for any need that is read.
		b.group.view[ir.More] = lang.Pending{}
		return b.refuse(d, len(nameAt) == 1, nameAt...)
	case !contract.Named || len(nameAt) > 1:
		return b.need(contract, fields, key)
	}
	return b.named(contract, fields)
}

// providedBy lists the contracts that a module's text provides.
func (r *resolver) providedBy(name string) (contracts []string) {
	if module, _ := r.Tree.Module(name); module != nil && name != "external" {
		contracts = slices.DeleteFunc(r.Tree.Contracts(), func(contract string) bool { return module.Trace("provides", contract).Steps < 2 })
	}
	if len(contracts) == 0 {
		return nil
	}
	return contracts
}

func unknownContract(tree *lang.Tree, name string) diag.Diagnostic {
	d := diag.Errorf(diag.UnknownContract, diag.Range{}, "there is no contract %s", name)
	return ir.Suggest(d, diag.Range{}, name, tree.Contracts(), "the contracts are")
}

func (b *binder) named(contract *lang.Contract, fields map[string]any) any {
	view := make(map[string]any, len(fields))
	names := ir.Keys(fields)
	for _, name := range names {
		_, isStruct := fields[name].(map[string]any)
		if !isStruct && fields[name] != nil && (isNeedField(name) || declares(contract.Options, name)) {
			d := diag.Errorf(diag.Conflict, diag.Range{}, "a need of %s has a name, before its option %s", contract.Name, name).
				WithHelp("write needs.%s.<name>.%s, with a name of your choice", contract.Name, name)
			return b.refuse(d, true, contract.Name, name)
		}
	}
	for _, name := range names {
		switch value := fields[name].(type) {
		case nil:
		case lang.Pending:
			view[name] = b.label(value, b.pathTo(contract.Name, name), asOption)
		case map[string]any:
			view[name] = b.need(contract, value, contract.Name, name)
		default:
			view[name] = b.notStruct(value, contract.Name, name)
		}
	}
	return view
}

func declares(schema lang.Schema, name string) bool {
	return slices.ContainsFunc(schema.Fields(), func(f lang.Field) bool { return f.Name == name })
}

func (b *binder) need(contract *lang.Contract, given map[string]any, key ...string) map[string]any {
	for _, n := range b.before {
		if slices.Equal(n.key, key) && ir.Equal(n.given, given) {
			b.group.needs = append(b.group.needs, n)
			return n.view
		}
	}
	n := &need{pass: b.pass, owner: b.owner, key: key, given: given, contract: contract}
	n.Path, n.Contract, n.Blocking, n.Stateful = b.pathTo(key...), contract.Name, contract.Blocking, contract.Stateful
	n.Binding.Need = b.address().Need(key...)
	if b.owner != nil {
		n.Parent, n.Binding.Need = b.owner.Binding.Need, b.owner.Binding.Need.Need(key...)
	}
	n.introduce()
	n.checkOptions()
	n.Transfer = contract.TransferFor(n.Options)
	n.choose()
	n.view = make(map[string]any, len(n.Options)+len(n.Facts))
	maps.Copy(n.view, b.label(n.Options, n.Path, asOption).(map[string]any))
	for name, fact := range b.label(n.Facts, n.Path, asFact).(map[string]any) {
		// What the consumer has set is known before the provider agrees.
		if _, set := n.view[name]; !set || given[name] == nil && name != ir.More {
			n.view[name] = fact
		}
	}
	b.group.needs = append(b.group.needs, n)
	return n.view
}

// refuse notes problems whose paths start at the need.
func (n *need) refuse(problems ...lang.Problem) {
	for _, problem := range problems {
		problem.Path = slices.Concat(n.Path, problem.Path)
		n.mistakes = append(n.mistakes, func() diag.Diagnostic { return n.pass.placed(problem) })
	}
}

// introduce says whom the need is fulfilled for.
func (n *need) introduce() {
	in, key := n.pass.instance, n.key[len(n.key)-1]
	base := in.Name
	if n.owner != nil {
		base = n.owner.ObjectName
	}
	if len(n.key) > 1 || key != n.Contract {
		base += "-" + kebab(key)
	}
	n.ObjectName = base
	if n.given["objectName"] != nil || n.given["podc"] != nil {
		var problems []lang.Problem
		form := ir.NewForm(n.given, &problems)
		if name := form.Field("objectName").Text(); isName(name, maxName, true) {
			n.ObjectName = name
		} else if n.given["objectName"] == any(name) {
			form.Field("objectName").Refuse(badName("objectName", name, maxName))
		}
		refuseReserved(form)
		n.refuse(problems...)
	}
	n.Consumer = Consumer{Name: in.Name, Namespace: in.Namespace, Key: key, ID: n.id(), ObjectName: n.ObjectName}
}

func refuseReserved(form ir.Form) {
	if reserved := form.Field("podc"); reserved.IsSet() {
		reserved.Refuse(diag.Errorf(diag.UnknownField, diag.Range{}, "the field podc is reserved").WithHelp("remove it"))
	}
}

// id comes from the instance's names and not from its key, so that it outlasts a change of key.
func (n *need) id() string {
	const digestSize = 4
	in := n.pass.instance
	identity := in.Namespace + "/" + in.Name + n.Binding.Need.Path
	if in.twin {
		identity = n.Binding.Need.String()
	}
	digest := sha256.Sum256([]byte(identity))
	words := kebab(in.Name + "-" + n.key[len(n.key)-1])
	return strings.TrimRight(words[:min(len(words), maxLabel-1-2*digestSize)], "-") + "-" + hex.EncodeToString(digest[:digestSize])
}

func (n *need) checkOptions() {
	given := n.given
	for name := range n.given {
		if isNeedField(name) {
			given = maps.Clone(n.given)
			maps.DeleteFunc(given, func(name string, _ any) bool { return isNeedField(name) })
			break
		}
	}
	var problems []lang.Problem
	if check := n.pass.r.builtins.Checks[n.Contract]; check != nil && n.contract.At.Builtin() {
		n.Options, problems = checkKnown(check, given)
	} else {
		n.Options, problems = n.contract.Options.Check(given, ir.Scope{"app": n.pass.app})
	}
	for i, p := range problems {
		if p.Code != diag.UnknownField || len(p.Path) != 1 {
			continue
		}
		_, near := suggest.Nearest(p.Path[0], []string{"provider", "objectName", "with"})
		if declares(n.contract.Facts, p.Path[0]) {
			problems[i].Diagnostic = n.setsFact(p.Path[0])
		} else if near && p.Fixes == nil {
			problems[i].Diagnostic = ir.Suggest(p.Diagnostic, diag.Range{}, p.Path[0], []string{"provider", "objectName", "with"}, "")
			n.given = ir.With(n.given, []string{problems[i].Fixes[0].Text}, lang.Pending{})
		} else if _, isStruct := given[p.Path[0]].(map[string]any); isStruct && len(n.key) == 1 && !strings.HasPrefix(p.Help, "did you mean") {
			problems[i].Help += "; a need of " + n.Contract + " has no name, but a second one may be needs." + p.Path[0] +
				` with contract set to "` + n.Contract + `"`
		}
		if problems[i].Code == diag.UnknownField {
			problems[i].Message = "the contract " + n.Contract + " has no option " + p.Path[0]
		}
	}
	n.Options, problems = assumeSuggested(n.Options, problems)
	for i, p := range problems {
		if p.Code == diag.MissingField && p.Range.File == "" {
			problems[i].Message = dotted.Field(slices.Concat(n.Path, p.Path)...) + " is required"
		}
	}
	n.refuse(problems...)
}

func (n *need) setsFact(name string) diag.Diagnostic {
	d := diag.Errorf(diag.SetsFact, diag.Range{}, "%s is a fact of %s, which its provider decides", name, n.Contract)
	if options := namesOf(n.contract.Options.Fields()); len(options) > 0 {
		return d.WithHelp("remove it; a consumer may set %s", prose.Join(options, "and"))
	}
	return d.WithHelp("remove it")
}

func namesOf(fields []lang.Field) (names []string) {
	for _, f := range fields {
		names = append(names, f.Name)
	}
	return names
}

// checkKnown calls a Check as its doc says. What it refuses becomes pending.
func checkKnown(check Check, given map[string]any) (map[string]any, []lang.Problem) {
	known, holes := ir.KnownPart(given)
	options, problems := check(known)
	problems = slices.DeleteFunc(problems, func(p lang.Problem) bool { return ir.Touches(holes, p.Path) })
	for _, p := range problems {
		if len(p.Path) > 0 {
			options = ir.With(options, p.Path[:1], lang.Pending{})
		}
	}
	if holes != nil && problems == nil && ir.Equal(options, known) {
		return given, nil
	}
	return ir.WithHoles(options, holes), problems
}
