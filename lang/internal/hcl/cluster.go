package hcl

import (
	"maps"
	"slices"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/object"
)

// instanceDepth is the length of apps.<module>.<instance>.
const instanceDepth = 3

type cluster struct {
	*program
	sections map[string][]*field
	reads    []ir.Read
}

// NewCluster joins the cluster files of one tree. The result can be evaluated
// in spite of the mistakes.
func NewCluster(files []*File) (ir.Cluster, diag.List) {
	c := &cluster{program: newProgram(files, true), sections: map[string][]*field{}}
	for _, fields := range byName(c.fields) {
		c.sections[fields[0].names[0].text] = fields
	}
	for _, file := range files {
		c.reads = append(c.reads, c.readsOf(file)...)
	}
	c.reads = distinct(append(c.reads, c.localReads(clusterNames()...)...))
	return c, c.mistakes.Sorted()
}

// readsOf checks the names in a file, but for those in its locals, and lists its reads.
func (c *cluster) readsOf(file *File) (reads []ir.Read) {
	if known := file.alone.Load(); known != nil {
		return *known
	}
	_, fields := partition(file.fields, "locals")
	mistakes, alone := len(c.mistakes), true
	visit(fields, site{}, func(e *expression, at site) {
		alone = alone && !slices.ContainsFunc(e.reads, func(r *read) bool { return r.Path[0] == "local" })
		names := clusterNames()
		switch {
		case len(at.path) > 0 && at.path[0] == "vars":
			names = []string{"vars"}
		case len(at.path) >= instanceDepth && at.path[0] == "apps",
			len(at.path) > instanceDepth && at.path[0] == overridesField && at.path[1] == "apps":
			names = instanceNames()
		}
		reads = append(reads, c.check(e, at.repeated, names)...)
	})
	if alone && len(c.mistakes) == mistakes {
		file.alone.Store(&reads)
	}
	return reads
}

// distinct drops the repeats of a read in a local that is used more than once.
func distinct(reads []ir.Read) []ir.Read {
	type identity struct {
		at           diag.Range
		provides     string
		inFulfilment bool
		inChild      bool
	}
	seen := map[identity]bool{}
	return slices.DeleteFunc(reads, func(r ir.Read) bool {
		id := identity{r.At, r.Provides, r.InFulfilment, r.InChild}
		repeat := seen[id]
		seen[id] = true
		return repeat
	})
}

func (c *cluster) Names() map[string]diag.Range {
	names := make(map[string]diag.Range, len(c.sections))
	for name, fields := range c.sections {
		names[name] = fields[0].names[0].at
	}
	return names
}

func (c *cluster) Reads() []ir.Read { return c.reads }

func (c *cluster) Section(name string, scope ir.Scope) (*ir.Node, diag.List) {
	r := c.newRun(scope, nil)
	return r.structure(ir.Place{}, c.sections[name], nil).Fields[name], r.problems
}

func (c *cluster) Blocks(scope ir.Scope) ([]ir.Block, diag.List) {
	s := splitter{run: c.newRun(scope, nil), depth: instanceDepth, misfit: notAnInstance}
	s.share("app", "needs")
	s.fields(c.sections["apps"], nil)
	return c.blocks(&s, scope), s.problems
}

// blocks makes a block of each part, whose last two names are those of an instance.
func (c *cluster) blocks(s *splitter, scope ir.Scope) []ir.Block {
	shared, misfit := s.shared, s.misfit
	blocks := make([]ir.Block, len(s.parts))
	for i, p := range s.parts {
		module, key := p.names[s.depth-2], p.names[s.depth-1]
		blocks[i] = ir.Block{
			Instance: object.Instance{Module: module.text, Key: key.text},
			Module:   module.at,
			Key:      key.at,
			Repeated: p.each != nil,
			Eval: func(app, needs any) (*ir.Node, diag.List) {
				r := c.newRun(make(ir.Scope, len(scope)+2), shared)
				maps.Copy(r.scope, scope)
				r.scope["app"], r.scope["needs"] = app, needs
				return r.part(p, misfit), r.problems
			},
		}
		// The copies that for_each makes have the same text.
		if i > 0 && p.at == s.parts[i-1].at {
			blocks[i].Reads = blocks[i-1].Reads
			continue
		}
		var alone bool
		blocks[i].Reads, alone = c.instanceReads(p)
		if alone && p.block != nil && p.each == nil && c.mistakes == nil {
			blocks[i].Syntax = p.block
		}
	}
	return blocks
}

// instanceReads lists those of app and needs. A part that stands alone reads no others but vars, cluster and literal references.
func (c *cluster) instanceReads(p part) (found []ir.Read, alone bool) {
	isBlock := p.block != nil && p.block.alone != nil
	if isBlock && p.block.alone.Load() != nil {
		return *p.block.alone.Load(), true
	}
	alone = true
	var reads []*read
	if p.value != nil {
		reads = p.value.reads
	}
	visit(p.body, site{}, func(e *expression, _ site) { reads = append(reads, e.reads...) })
	for _, r := range c.reach(reads) {
		if r.Path[0] == "app" || r.Path[0] == "needs" {
			found = append(found, r.Read)
		} else if _, literal := ir.ReferenceOf(r.Read); !literal && r.Path[0] != "vars" && r.Path[0] != "cluster" {
			alone = false
		}
	}
	if found = slices.Clip(found); alone && isBlock {
		p.block.alone.Store(&found)
	}
	return found, alone
}

func notAnInstance(names []name, value *ir.Node) diag.Diagnostic {
	module := "<module>"
	if len(names) == instanceDepth {
		module = names[1].text
	}
	return diag.Errorf(diag.Conflict, names[len(names)-1].at, "%s is %s, but here an instance is expected",
		dotted.Field(texts(names)...), kind(value.Data())).
		WithHelp(`name the module and the instance before its options: apps %q "main" { … }`, module)
}
