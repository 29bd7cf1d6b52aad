package view

import "podc.dev/podc/object"

// Index finds the parts of a set by address. Its lists keep the set's order, and must not be changed.
type Index struct {
	apps       map[object.Instance]*object.App
	needs      map[object.Need]*object.Binding
	objects    map[object.Ref]*object.Object
	needsOf    map[object.Instance][]*object.Binding
	children   map[object.Need][]*object.Binding
	servedBy   map[object.Provider][]*object.Binding
	objectsOf  map[object.Instance][]*object.Object
	objectsFor map[object.Need][]*object.Object
	nested     map[object.Instance][]object.Instance
	// providersOf lists the instances that provide each contract.
	providersOf map[string][]object.Instance
}

// NewIndex indexes a set.
func NewIndex(set *object.Set) *Index {
	in := &Index{
		apps:        make(map[object.Instance]*object.App, len(set.Apps)),
		needs:       make(map[object.Need]*object.Binding, len(set.Bindings)),
		objects:     make(map[object.Ref]*object.Object, len(set.Objects)),
		needsOf:     make(map[object.Instance][]*object.Binding, len(set.Apps)),
		children:    map[object.Need][]*object.Binding{},
		servedBy:    map[object.Provider][]*object.Binding{},
		objectsOf:   make(map[object.Instance][]*object.Object, len(set.Apps)),
		objectsFor:  make(map[object.Need][]*object.Object, len(set.Bindings)),
		nested:      map[object.Instance][]object.Instance{},
		providersOf: map[string][]object.Instance{},
	}
	for i, app := range set.Apps {
		in.apps[app.Instance] = &set.Apps[i]
		if app.Instance.Parent != "" {
			in.nested[app.Instance.Outer()] = append(in.nested[app.Instance.Outer()], app.Instance)
		}
		for _, contract := range app.Provides {
			in.providersOf[contract] = append(in.providersOf[contract], app.Instance)
		}
	}
	for i := range set.Bindings {
		b := &set.Bindings[i]
		in.needs[b.Need] = b
		in.needsOf[b.Need.Instance] = append(in.needsOf[b.Need.Instance], b)
		in.servedBy[b.Provider] = append(in.servedBy[b.Provider], b)
		if b.Parent != (object.Need{}) {
			in.children[b.Parent] = append(in.children[b.Parent], b)
		}
	}
	for _, o := range set.Objects {
		in.objects[o.Ref] = o
		in.objectsOf[o.App] = append(in.objectsOf[o.App], o)
		if o.Need != (object.Need{}) {
			in.objectsFor[o.Need] = append(in.objectsFor[o.Need], o)
		}
	}
	return in
}

// App returns an instance, or nil.
func (in *Index) App(instance object.Instance) *object.App { return in.apps[instance] }

// Binding returns a need's binding, or nil.
func (in *Index) Binding(need object.Need) *object.Binding { return in.needs[need] }

// Object returns a desired object, or nil.
func (in *Index) Object(ref object.Ref) *object.Object { return in.objects[ref] }

// NeedsOf lists an instance's needs, those of their fulfilments included.
func (in *Index) NeedsOf(instance object.Instance) []*object.Binding { return in.needsOf[instance] }

// ChildrenOf lists the needs of a need's fulfilment.
func (in *Index) ChildrenOf(need object.Need) []*object.Binding { return in.children[need] }

// ServedBy lists the needs that a provider serves.
func (in *Index) ServedBy(provider object.Provider) []*object.Binding { return in.servedBy[provider] }

// ObjectsOf lists an instance's objects, those made for its needs included.
func (in *Index) ObjectsOf(instance object.Instance) []*object.Object { return in.objectsOf[instance] }

// ObjectsFor lists the objects made for a need.
func (in *Index) ObjectsFor(need object.Need) []*object.Object { return in.objectsFor[need] }
