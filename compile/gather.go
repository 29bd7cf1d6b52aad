package compile

import (
	"cmp"
	"maps"
	"slices"

	"podc.dev/podc/bind"
	"podc.dev/podc/compile/internal/order"
	"podc.dev/podc/compile/internal/shape"
	"podc.dev/podc/compile/internal/workload"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/data"
	"podc.dev/podc/internal/dotted"
	"podc.dev/podc/internal/model"
	"podc.dev/podc/object"
)

// maxObjects is the most objects that a tree may have.
const maxObjects = 200_000

// gather collects the objects that an instance, its manifests and its providers have written.
func (c *compiler) gather(a *app) {
	if a.partial = a.Broken; a.Broken {
		return
	}
	collect := func(objects map[string]map[string]any, need *bind.Need) {
		if c.count.Add(int64(len(objects))) > maxObjects || len(objects) == 0 {
			return
		}
		for _, key := range slices.Sorted(maps.Keys(objects)) {
			d := a.add(objects[key], object.FromModule, need)
			d.key, d.written = key, objects[key]
		}
	}
	collect(a.Objects, nil)
	for _, need := range a.Needs {
		collect(need.Objects, need)
	}
	c.readManifests(a)
}

// refuseSize reports a tree with too many objects. How far each app got depends
// on timing, so nothing else that was found on the way is reported.
func (c *compiler) refuseSize() {
	c.apps = nil
	c.problems = append(c.problems, diag.Errorf(diag.Limit, c.locate("cluster"), "the tree has more than %d objects", maxObjects).
		WithHelp("split it into several trees, each with its own cluster.name"))
}

// locate finds a value outside apps.
func (c *compiler) locate(path ...string) diag.Range { return c.bound.Tree.Locate(path...).Value }

func (c *compiler) addCRDs() {
	for _, a := range c.apps {
		for _, d := range a.drafts {
			if order.IsCRD(object.Ref{Group: "apiextensions.k8s.io", Kind: data.String(d.Body, "kind")}) {
				c.addCRD(d.Body)
			}
		}
	}
}

func (c *compiler) addCRD(body map[string]any) {
	c.schemas.AddCRD(body)
	c.noteSchema(body)
}

// place gives objects their default names and namespaces, and drops those that are no objects.
func (c *compiler) place(a *app) {
	c.takeBodies(a)
	a.drafts = slices.DeleteFunc(a.drafts, func(d *draft) bool { return !d.finished && !c.identify(d) })
}

// identify completes an object's name and namespace, and reports whether it then has a ref.
func (c *compiler) identify(d *draft) bool {
	var problems []shape.Problem
	body := shape.Root(d.Body, &problems)
	apiVersion, kind := body.Field("apiVersion").Required().Text(), body.Field("kind").Required().Text()
	metadata := body.Field("metadata")
	metadata.Map()
	metadata.Field("labels").Map()
	metadata.Field("annotations").Map()
	name, namespace := metadata.Field("name").Text(), metadata.Field("namespace").Text()
	for _, field := range []string{"apiVersion", "kind"} {
		if d.Body[field] == "" {
			body.Field(field).Fail(diag.InvalidObject, "is empty")
		}
	}
	for _, p := range problems {
		p.Code, d.app.partial = diag.InvalidObject, true
		d.fail(p)
	}
	if problems != nil {
		return false
	}

	fields := data.Ensure(d.Body, "metadata")
	if name == "" {
		fields["name"], d.named = d.defaultName(), true
	}
	namespaced, known := c.schemas.Namespaced(apiVersion, kind)
	if !known {
		// With no schema to say so, an empty namespace marks a kind that has none.
		namespaced = fields["namespace"] != "" && (d.Ref == object.Ref{} || d.Ref.Namespace != "")
	}
	if namespaced {
		fields["namespace"] = cmp.Or(namespace, d.app.Namespace)
	} else {
		delete(fields, "namespace")
	}
	d.Ref = object.RefOf(d.Body)
	return true
}

func (c *compiler) findExclusiveClaims() {
	c.exclusive = map[object.Ref]bool{}
	note := func(namespace, name string, modes ...any) {
		if slices.Contains(modes, any("ReadWriteOnce")) || slices.Contains(modes, any("ReadWriteOncePod")) {
			c.exclusive[claim(namespace, name)] = true
		}
	}
	for _, a := range c.apps {
		for _, d := range a.drafts {
			if d.Ref == claim(d.Ref.Namespace, d.Ref.Name) {
				note(d.Ref.Namespace, d.Ref.Name, data.List(d.Body, "spec", "accessModes")...)
			}
		}
		for _, need := range a.Needs {
			if need.Contract == "volume" {
				note(a.Namespace, data.String(need.Facts, "claim"), need.Options["access"])
			}
		}
	}
}

func claim(namespace, name string) object.Ref {
	return object.Ref{Kind: "PersistentVolumeClaim", Namespace: namespace, Name: name}
}

// expandRuntimes makes the objects of the needs that impl.runtime serves. In a
// broken instance it only checks the options that are known.
func (c *compiler) expandRuntimes(a *app) {
	for _, need := range a.Needs {
		if need.Provider.Contract != runtimeContract {
			continue
		}
		request := &workload.Request{
			Provider: workload.Provider(need.Provider.Impl), Name: need.Consumer.ObjectName, Namespace: a.Namespace, Options: need.Options,
			Exclusive: func(name string) bool { return c.exclusive[claim(a.Namespace, name)] },
			PodKeys:   func(path []string) (string, bool) { return c.schemas.MergeKey("v1", "Pod", path) },
		}
		if a.Broken {
			request.Provider, request.Options = "", maps.Clone(need.Options)
			maps.DeleteFunc(request.Options, func(_ string, value any) bool {
				_, waits := pending(value)
				return waits || holdsReference(value)
			})
		}
		expanded, reused := c.expand(a, request)
		for _, p := range expanded.Problems {
			if a.Broken && p.Code == diag.MissingField {
				continue
			}
			a.partial = true
			a.reportProblem(p, need.Path, optionName(a, need, p.Path))
		}
		if a.Broken || expanded.Problems != nil {
			continue
		}
		c.count.Add(int64(len(expanded.Objects)))
		for _, body := range expanded.Objects {
			d := a.add(body, object.FromRuntime, need)
			d.Ref, d.runtime, d.named = object.RefOf(body), request, true
			d.finished = reused && !finishedAnew(d.Ref)
		}
	}
}

// holdsReference finds what the binder has already refused.
func holdsReference(value any) (found bool) {
	model.Walk(value, func(_ []string, leaf any) bool {
		_, found = leaf.(object.Provider)
		return !found
	})
	return found
}

// optionName names a runtime option as the instance would write it.
func optionName(a *app, need *bind.Need, path []string) string {
	if a.Instance.Instance.Module == "workload" && slices.Equal(need.Path, []string{"needs", runtimeContract}) {
		return dotted.Field(path...)
	}
	return dotted.Field(slices.Concat(need.Path, path)...)
}

// reportProblem notes a problem with what the instance has at a path.
func (a *app) reportProblem(p shape.Problem, within []string, subject string) {
	find := a.Locate
	if p.OnKey {
		find = a.LocateKey
	}
	a.report(p.Diagnostic(find(slices.Concat(within, p.Path)...), subject))
}
