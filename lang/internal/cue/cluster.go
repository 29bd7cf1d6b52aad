package cue

import (
	"fmt"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/object"
)

// Cluster is the CUE cluster files of a tree and its includes. What HCL says
// about the same values is handed in, so that constraints and defaults reach it.
type Cluster struct {
	*unit
	trees    [][]*File
	sections lazyMap[*program]
	// directVars holds the vars of each tree that are read off the syntax, and so serve in every round.
	directVars []*Value
}

// NewCluster takes the files of each tree.
func NewCluster(trees [][]*File, env Env) (*Cluster, diag.List) {
	u, problems := newUnit(slices.Concat(trees...), env)
	return &Cluster{unit: u, trees: trees, directVars: make([]*Value, len(trees))}, problems
}

// Names is as in ir.Cluster.
func (c *Cluster) Names() map[string]diag.Range {
	names := map[string]diag.Range{}
	for name, field := range c.outline.fields {
		names[name] = field.sites[0].place().Key
	}
	return names
}

// Reads is as in ir.Cluster.
func (c *Cluster) Reads() []ir.Read { return c.reads(InCluster.predeclared()...) }

// hasHelpers reports whether a file has more at its top than plain fields.
func (f *File) hasHelpers() bool {
	return slices.ContainsFunc(f.tree.Decls, func(decl ast.Decl) bool {
		switch decl := decl.(type) {
		case *ast.Package, *ast.Attribute:
			return false
		case *ast.Field:
			_, static := labelOf(decl.Label)
			return !static || !regular(decl.Label)
		}
		return true
	})
}

// recipe makes a program for the top-level fields that are not unused.
func (c *Cluster) recipe(holders []*File, unused func(*File, []string) bool) recipe {
	r := recipe{inputs: []string{"vars", "cluster", "apps", "impl"}, unused: unused, skipLoops: true}
	var extra strings.Builder
	needed := func(f *File) bool {
		return f.hasHelpers() || slices.Contains(holders, f) || slices.ContainsFunc(f.tree.Decls, func(decl ast.Decl) bool {
			field, ok := decl.(*ast.Field)
			if !ok {
				return false
			}
			name, _ := labelOf(field.Label)
			return name != "apps" && c.named(name)
		})
	}
	for _, f := range withOtherPieces(c.files, needed) {
		r.files = append(r.files, f)
		for _, read := range f.uses {
			if reference, ok := ir.ReferenceOf(read.Read); ok {
				fmt.Fprintf(&extra, "%s: %q: %q: %s\n", references(read), read.Path[1], read.Path[2], referenceText(reference))
			}
		}
	}
	r.extra = extra.String()
	r.rename = func(read use) string {
		switch _, literal := ir.ReferenceOf(read.Read); {
		case literal:
			return references(read)
		case references(read) != "" && len(read.Path) > 3:
			return "_podcRefused"
		case (read.Path[0] == "app" || read.Path[0] == "needs") && read.anchor != nil:
			anchor(read.anchor)
			return inputPrefix + read.Path[0]
		}
		return ""
	}
	return r
}

// references names the field that holds the literal references, so that they need no list of instances.
func references(read use) string {
	return map[string]string{"apps": "_podcApps", "impl": "_podcImpl"}[read.Path[0]]
}

// anchor gives a struct the hidden fields that are filled on each instance that it becomes part of.
func anchor(body *ast.StructLit) {
	if last, ok := body.Elts[len(body.Elts)-1].(*ast.Field); ok {
		if name, _ := labelOf(last.Label); name == inputPrefix+"needs" {
			return
		}
	}
	for _, name := range []string{"app", "needs"} {
		body.Elts = append(body.Elts, &ast.Field{Label: ast.NewIdent(inputPrefix + name), Value: ast.NewIdent("_")})
	}
}

func filesOf(o *outline) (files []*File) {
	if o != nil {
		for i, s := range o.sites {
			if (i == 0 || s.file != o.sites[i-1].file) && !slices.Contains(files, s.file) {
				files = append(files, s.file)
			}
		}
	}
	return files
}

// Section evaluates a top-level field other than apps and vars, with what HCL gives for it.
func (c *Cluster) Section(name string, scope ir.Scope, given *ir.Node) (*ir.Node, diag.List) {
	own := c.outline.fields[name]
	if own == nil {
		own = &outline{}
	}
	value, problems := c.section(name, own, scope, name, func(string) *program {
		return c.compile(c.recipe(filesOf(own), func(_ *File, path []string) bool {
			return path[0] != name || name == "cluster" && len(path) == 2 && (path[1] == "include" || path[1] == "varFiles")
		}))
	})
	return value.node(scope, given, problems)
}

// section returns a top-level field, or nil if the files do not set it. Its program is compiled once for each key.
func (c *Cluster) section(name string, own *outline, scope ir.Scope, key string, compile func(string) *program) (*Value, diag.List) {
	spelledOut := c.spelledOut(name)
	if len(own.sites) == 0 && spelledOut {
		return nil, nil
	}
	v := &Value{unit: c.unit, path: []string{name}, outline: own, Floating: c.reads("vars", "cluster")}
	if !c.env.Plain && spelledOut {
		v.direct, v.isDirect = c.direct(own)
	}
	if v.isDirect {
		return v, nil
	}
	root, problems := c.evaluate(c.sections.get(key, compile), scope, &v.in)
	if !root.Exists() {
		return v, problems
	}
	v.value = root.LookupPath(cue.MakePath(cue.Str(name)))
	if !v.value.Exists() {
		return nil, problems
	}
	return v, problems
}

// spelledOut reports whether only plain fields at the top of the files can declare a name.
func (c *Cluster) spelledOut(name string) bool {
	mayDeclare := func(decl ast.Decl) bool {
		switch decl := decl.(type) {
		case *ast.Field:
			_, static := labelOf(decl.Label)
			return regular(decl.Label) && (!static || decl.Constraint != token.ILLEGAL)
		case *ast.Comprehension:
			names, plain := declares(decl)
			return !plain || slices.Contains(names, name)
		}
		_, embedded := decl.(*ast.EmbedDecl)
		return embedded
	}
	return !c.outline.open || !slices.ContainsFunc(c.files, func(f *File) bool { return slices.ContainsFunc(f.tree.Decls, mayDeclare) })
}

// evaluate fills a program, and reports what is wrong at its top and in its hidden fields.
func (c *Cluster) evaluate(p *program, scope ir.Scope, in *encoder) (cue.Value, diag.List) {
	if p.broken != nil {
		return cue.Value{}, p.broken
	}
	inputs := ir.Scope{}
	for _, read := range c.reads("vars", "cluster", "apps", "impl") {
		if _, literal := ir.ReferenceOf(read); !literal {
			inputs[read.Path[0]] = scope[read.Path[0]]
		}
	}
	inputs["vars"] = scope["vars"]
	root := p.fill(in, inputs)
	return root, c.frame(root, nil, scope, in, func(string, cue.Value) {})
}

// frame visits the fields of a struct whose fields are exported one by one, and reports the rest of its errors.
func (c *Cluster) frame(v cue.Value, path []string, scope ir.Scope, in *encoder, visit func(string, cue.Value)) (problems diag.List) {
	if kind := v.IncompleteKind(); kind != cue.BottomKind && kind&cue.StructKind == 0 {
		return diag.List{ir.NotInstances(path, c.Trace(path...).Value)}
	}
	x := exporter{in: in}
	x.fields(v, func(string) bool { return true })
	for _, f := range x.failures {
		problems = append(problems, explainer{c.unit, scope, path}.explain(f))
	}
	for it, _ := v.Fields(cue.Hidden(true), cue.Optional(true)); it.Next(); {
		if step := it.Selector(); step.Type() == cue.StringLabel {
			visit(step.Unquoted(), it.Value())
		}
	}
	return problems
}

// Instances finds the instances that CUE declares or constrains, among them those that HCL declares.
func (c *Cluster) Instances(scope ir.Scope, inHCL []object.Instance) (map[object.Instance]*Value, diag.List) {
	instances, rest, whole := c.directInstances()
	if !whole && len(rest) == 0 && !slices.ContainsFunc(c.files, (*File).hasHelpers) {
		return instances, nil
	}
	templated, ok := c.templatedInstances(scope, inHCL)
	if ok && !c.env.Plain {
		return templated, nil
	}
	instances, problems := c.evaluateInstances(scope, inHCL)
	for address, v := range instances {
		if ok && templated[address] != nil {
			v.origins = templated[address].origins
		}
	}
	return instances, problems
}

// evaluateInstances makes one evaluation of all the instances that are not only data.
func (c *Cluster) evaluateInstances(scope ir.Scope, inHCL []object.Instance) (map[object.Instance]*Value, diag.List) {
	instances, rest, whole := c.directInstances()
	r := c.recipe(rest, func(_ *File, path []string) bool {
		return path[0] != "apps" || len(path) == 3 && instances[object.Instance{Module: path[1], Key: path[2]}] != nil
	})
	var declared strings.Builder
	for _, address := range inHCL {
		if whole {
			fmt.Fprintf(&declared, "apps: %q: %q: {}\n", address.Module, address.Key)
		}
	}
	r.extra += declared.String()
	var in encoder
	root, problems := c.evaluate(c.compile(r), scope, &in)
	if !root.Exists() {
		return nil, problems
	}
	apps := root.LookupPath(cue.MakePath(cue.Str("apps")))
	if !apps.Exists() {
		return instances, problems
	}
	floating := c.floatingReads()
	frameProblems := c.frame(apps, []string{"apps"}, scope, &in, func(module string, v cue.Value) {
		problems = append(problems, c.frame(v, []string{"apps", module}, scope, &in, func(key string, v cue.Value) {
			if address := (object.Instance{Module: module, Key: key}); instances[address] == nil {
				instance := c.valueOf(address)
				instance.value, instance.in, instance.Floating = v, in, floating
				instances[address] = instance
			}
		})...)
	})
	return instances, append(problems, frameProblems...)
}

// directInstances reads the instances that are only data. It returns the files
// that hold the others, and whether something may reach any instance at all.
func (c *Cluster) directInstances() (instances map[object.Instance]*Value, rest []*File, whole bool) {
	instances = map[object.Instance]*Value{}
	apps := c.outline.fields["apps"]
	whole = c.outline.open || slices.ContainsFunc(c.files, func(f *File) bool { return f.entangled })
	if apps == nil {
		return instances, nil, whole
	}
	whole = whole || c.env.Plain || !apps.onlyFields()
	for _, module := range apps.fields {
		whole = whole || !module.onlyFields()
	}
	if whole {
		return instances, filesOf(apps), true
	}
	for name, module := range apps.fields {
		for key, own := range module.fields {
			address := object.Instance{Module: name, Key: key}
			if value, ok := c.directOnce(own); ok {
				v := c.valueAt(address, own)
				v.direct, v.isDirect, instances[address] = value, true, v
				continue
			}
			for _, f := range filesOf(own) {
				if !slices.Contains(rest, f) {
					rest = append(rest, f)
				}
			}
		}
	}
	return instances, rest, false
}

func (c *Cluster) valueOf(address object.Instance) *Value {
	path := []string{"apps", address.Module, address.Key}
	if exact := c.outline.exact(path...); exact != nil {
		return c.valueAt(address, exact)
	}
	if found, steps := c.outline.find(path...); steps == len(path) {
		return &Value{unit: c.unit, path: path, outline: found}
	}
	return &Value{unit: c.unit, path: path, outline: &outline{}}
}

// valueAt is valueOf for an instance that the files spell out.
func (c *Cluster) valueAt(address object.Instance, own *outline) *Value {
	return &Value{unit: c.unit, path: []string{"apps", address.Module, address.Key}, outline: own, Reads: own.digested().reads}
}

// floatingReads lists the reads of app and needs that may become part of any instance.
func (c *Cluster) floatingReads() (reads []ir.Read) {
	entangled := slices.ContainsFunc(c.files, func(f *File) bool { return f.entangled })
	for _, f := range c.files {
		for _, read := range f.uses {
			own := read.inInstance() && c.outline.exact(read.labels[:]...) != nil && !entangled || read.labels[0] == overridesField
			seen := slices.ContainsFunc(reads, func(r ir.Read) bool { return slices.Equal(r.Path, read.Path) })
			if (read.Path[0] == "needs" || read.Path[0] == "app") && !own && !seen {
				reads = append(reads, read.Read)
			}
		}
	}
	return reads
}

// Declaration returns the places of an instance's two names, and whether a file spells them out.
func (c *Cluster) Declaration(address object.Instance) (module, key diag.Range, written bool) {
	if own := c.outline.exact("apps", address.Module, address.Key); own != nil {
		return own.digested().module, own.digested().key, true
	}
	return c.Trace("apps", address.Module).Key, c.Trace("apps", address.Module, address.Key).Key, false
}
