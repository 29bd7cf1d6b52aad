package cue

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/token"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/object"
)

// An instance that a loop makes, or that a pattern or a shared struct reaches, need not be a part of one
// large evaluation. Its expressions are cut out (unroll.go, excerpt.go) and make a small program, whose inputs
// are the loop's variables. Instances with the same expressions share that program, which like a module is
// evaluated once for each shape of input.
//
// Such a program only ever gives a value. Where anything in it fails, the files are evaluated as they are written.

// A program is evaluated anew for each shape, with all that it may read. Past these sizes, one evaluation for all costs less.
const (
	maxHelperBytes  = 16 << 10
	maxSharedValues = 256
)

// templates makes the programs of one tree's instances.
type templates struct {
	*Cluster
	// scope has vars, cluster, apps and impl.
	scope ir.Scope
	// helpers holds the hidden fields and definitions at the top of the files.
	helpers map[string]*outline
	jobs    lazyMap[*job]
}

// template is the expressions that make one instance.
type template struct {
	*templates
	conjuncts []conjunct
	// isStruct says that one of them is known to be a struct.
	isStruct bool
}

// templatedInstances is Instances by this shortcut. It fails if the files have a mistake, or syntax that it does not know.
func (c *Cluster) templatedInstances(scope ir.Scope, inHCL []object.Instance) (map[object.Instance]*Value, bool) {
	if len(c.refused) > 0 || c.named("apps") || slices.ContainsFunc(c.files, func(f *File) bool { return f.entangled }) {
		return nil, false
	}
	u := &unroller{
		templates: &templates{Cluster: c, scope: scope, helpers: c.helpers()},
		declared:  map[object.Instance][]declaration{}, excerpts: map[ast.Expr]*excerpt{},
	}
	for _, f := range c.files {
		if !u.decls(f, f.tree.Decls, nil, nil) {
			return nil, false
		}
	}
	for _, address := range inHCL {
		u.declared[address] = append(u.declared[address], declaration{})
	}
	instances, floating := make(map[object.Instance]*Value, len(u.declared)), c.floatingReads()
	shared := sync.OnceValues(func() (map[object.Instance]*Value, diag.List) { return c.evaluateInstances(scope, inHCL) })
	var holders []*File
	for address, own := range u.declared {
		patterns, v := u.matching(address), c.valueOf(address)
		if len(patterns) == 0 && c.readDirect(v, own) {
			instances[address] = v
			continue
		}
		t := &template{templates: u.templates}
		v.origins = &origins{helpers: u.helpers}
		for i, d := range slices.Concat(own, patterns) {
			if t.isStruct = t.isStruct || d.value == nil || u.isStruct(d, d.value); d.value == nil {
				continue
			}
			v.origins.declarations = append(v.origins.declarations, d)
			t.conjuncts = append(t.conjuncts, u.conjunct(d, i < len(own) && d.around == nil))
			if !slices.Contains(holders, d.file) {
				holders = append(holders, d.file)
			}
		}
		if len(t.conjuncts) > 0 {
			v.template, v.shared, v.Floating = t, shared, floating
			instances[address] = v
		}
	}
	return instances, c.soundWithoutInstances(scope, holders)
}

// readDirect reads an instance off the syntax, if it is only data and all its declarations are spelled out.
func (c *Cluster) readDirect(v *Value, own []declaration) bool {
	own = slices.DeleteFunc(slices.Clone(own), func(d declaration) bool { return d.value == nil })
	exact := c.outline.exact(v.path...)
	if exact == nil || !slices.EqualFunc(own, exact.sites, func(d declaration, s site) bool { return d.value == s.value && d.around == nil }) {
		return false
	}
	v.direct, v.isDirect = c.directOnce(exact)
	return v.isDirect
}

func (c *Cluster) helpers() map[string]*outline {
	helpers := &outline{}
	for _, f := range c.files {
		for _, decl := range f.tree.Decls {
			if field, ok := decl.(*ast.Field); ok && !regular(field.Label) {
				name, _ := labelOf(field.Label)
				helper := helpers.child(name)
				helper.add(site{file: f, label: field.Label, value: field.Value})
				// An excerpt would lose the ? or the alias.
				if _, plain := field.Label.(*ast.Ident); !plain || field.Constraint != token.ILLEGAL || field.Alias != nil {
					helper.add(site{file: f, value: ast.NewIdent("_")})
				}
			}
		}
	}
	return helpers.fields
}

// isStruct reports whether an expression is sure to be a struct, or else an error.
func (u *unroller) isStruct(d declaration, expr ast.Expr) bool {
	return slices.ContainsFunc(operands(expr, token.AND), func(operand ast.Expr) bool {
		if body, ok := operand.(*ast.StructLit); ok {
			return len(body.Elts) == 0 || slices.ContainsFunc(body.Elts, func(decl ast.Decl) bool {
				field, ok := decl.(*ast.Field)
				return ok && regular(field.Label) && field.Constraint == token.ILLEGAL && !isPattern(field.Label)
			})
		}
		root, _ := chain(operand)
		if root == nil || d.around.find(root.Node) == nil {
			return false
		}
		value, _ := u.data(d.file, operand, d.around)
		return ir.Kind(value) == "a struct"
	})
}

func isPattern(label ast.Label) bool {
	_, ok := label.(*ast.ListLit)
	return ok
}

// soundWithoutInstances reports whether the files compile, and their hidden fields have no mistake.
func (c *Cluster) soundWithoutInstances(scope ir.Scope, holders []*File) bool {
	// Data compiles, whatever pattern reaches it.
	holders = slices.DeleteFunc(holders, func(f *File) bool { return f.isData() })
	for _, f := range c.files {
		if f.deepestLoop != nil && !slices.Contains(holders, f) {
			holders = append(holders, f)
		}
	}
	paths := &reads{}
	for _, f := range c.files {
		for _, decl := range f.tree.Decls {
			if field, ok := decl.(*ast.Field); ok && regular(field.Label) && !c.named(f.quote(field.Label)) {
				continue
			}
			if _, loop := decl.(*ast.Comprehension); !loop && decl.Pos().IsValid() {
				for _, read := range f.usesIn(decl) {
					paths.add(read.Path)
				}
			}
		}
	}
	s := shaper{usage: &usage{}, build: true}
	needed := s.read(scope, paths, true).(map[string]any)
	_, problems := c.evaluate(c.compile(c.recipe(holders, func(*File, []string) bool { return true })), needed, &encoder{})
	return len(problems) == 0
}

// expression evaluates a condition or a name. It is nil if that fails.
func (t *templates) expression(c conjunct) any {
	c.excerpt = &excerpt{text: "value: " + c.text, prelude: c.prelude, helpers: c.helpers}
	fields, _ := (&template{templates: t, conjuncts: []conjunct{c}}).eval(nil, nil)
	return fields["value"]
}

// eval evaluates the instance, with the fields that HCL gives, if any.
func (t *template) eval(scope ir.Scope, given map[string]any) (map[string]any, bool) {
	conjuncts := t.conjuncts
	if given != nil {
		conjuncts = append(slices.Clip(conjuncts), conjunct{excerpt: &excerpt{text: itemMark}, item: given})
	}
	var key strings.Builder
	inputs := maps.Clone(t.scope)
	inputs["app"], inputs["needs"] = scope["app"], scope["needs"]
	for i, c := range conjuncts {
		key.WriteString(c.prelude + "\x01" + c.text + "\x01" + strconv.FormatBool(c.reordered))
		inputs[itemName(i)] = c.item
	}
	j := t.jobs.get(key.String(), func(string) *job { return t.compileTemplate(conjuncts) })
	if j == nil {
		return nil, false
	}
	return j.runByShape(inputs)
}

const itemPrefix = "item"

func itemName(i int) string { return itemPrefix + strconv.Itoa(i) }

// compileTemplate is nil if the program has a mistake, reads too much, or may show the order of fields.
func (t *templates) compileTemplate(conjuncts []conjunct) *job {
	var texts, wanted []string
	for i, c := range conjuncts {
		texts = append(texts, c.asFile("apps: podcModule: podcKey", itemName(i))+inputPrefix+itemName(i)+": _\n")
		wanted = append(wanted, c.helpers...)
	}
	for i, size := 0, 0; i < len(wanted); i++ {
		helper := t.helpers[wanted[i]]
		if helper == nil || slices.Index(wanted, wanted[i]) < i {
			continue
		}
		for _, s := range helper.sites {
			if size += s.value.End().Offset() - s.value.Pos().Offset(); s.label == nil || size > maxHelperBytes {
				return nil
			}
			e := cut(s.file, s.value, nil, false)
			texts, wanted = append(texts, e.asFile(wanted[i], "")), append(wanted, e.helpers...)
		}
	}
	files := make([]*File, len(texts))
	for i, text := range texts {
		if files[i], _ = Parse(fmt.Sprintf("excerpt%d.cue", i), []byte(text), InCluster); files[i] == nil {
			return nil
		}
	}
	if showsOrder(files, t.env, slices.ContainsFunc(conjuncts, func(c conjunct) bool { return c.reordered })) {
		return nil
	}
	small, problems := NewCluster([][]*File{files}, t.env)
	if len(problems) > 0 {
		return nil
	}
	j := small.job(small.recipe(files, func(*File, []string) bool { return false }), small.evaluateTemplate)
	shared, _ := j.abstract(t.scope, true, nil)
	values := 0
	ir.Walk(shared, func([]string, any) bool { values++; return values <= maxSharedValues })
	if j.program.broken != nil || values > maxSharedValues {
		return nil
	}
	return j
}

// evaluateTemplate evaluates the one instance of a small program, as that of any cluster is.
func (c *Cluster) evaluateTemplate(p *program, scope ir.Scope, _ *ir.Pending) outcome {
	v := c.valueOf(object.Instance{Module: "podcModule", Key: "podcKey"})
	v.Floating = c.floatingReads()
	inputs, own := maps.Clone(scope), ir.Scope{"app": map[string]any{}, "needs": scope["needs"]}
	if scope["app"] != nil {
		own["app"] = scope["app"]
	}
	delete(inputs, "app")
	delete(inputs, "needs")
	root := p.fill(&v.in, inputs)
	v.value = root.LookupPath(cue.MakePath(cue.Str("apps"), cue.Str(v.path[1]), cue.Str(v.path[2])))
	x, data := v.export(v.value, own, &v.in)
	fields, isStruct := data.(map[string]any)
	if !isStruct || len(x.failures) > 0 || x.errors > 0 {
		return outcome{problems: []ir.Problem{{}}}
	}
	return outcome{value: fields}
}
