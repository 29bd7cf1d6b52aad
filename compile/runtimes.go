package compile

import (
	"maps"
	"slices"

	"podc.dev/podc/bind"
	"podc.dev/podc/compile/internal/workload"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/object"
)

// expandRuntimes makes the objects of the needs that impl.runtime serves. In a
// broken instance it only checks the options that are known.
func (c *compiler) expandRuntimes(a *app) {
	for _, need := range a.Needs {
		if need.Provider.Contract != runtimeContract || a.Broken && c.expandedBefore(a, need) {
			continue
		}
		request, readable := c.requestOf(a, need)
		if !readable {
			continue
		}
		expanded, refs, reused := c.expand(a, need, request)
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
		for i, body := range expanded.Objects {
			d := a.add(body, object.FromRuntime, need)
			d.Ref, d.runtime, d.named = refs[i], request, true
			d.finished = reused && !a.finishedAnew(d.Ref)
		}
	}
}

// requestOf completes the options of a runtime need. It fails if a file that they name cannot be read.
func (c *compiler) requestOf(a *app, need *bind.Need) (request *workload.Request, readable bool) {
	request = &workload.Request{
		Provider: workload.Provider(need.Provider.Impl), Name: need.Consumer.ObjectName, Namespace: a.Namespace,
		Exclusive: func(name string) bool { return c.exclusive[claim(a.Namespace, name)] },
		PodKeys:   func(path []string) (string, bool) { return c.schemas.MergeKey("v1", "Pod", path) },
	}
	if request.Options, readable = c.completedBefore(a, need); readable {
		return request, true
	}
	if !a.Broken {
		request.Options = workload.WithPodDefaults(request.Name, need.Options, c.neighbours[a.Namespace])
	} else {
		request.Provider, request.Options = "", maps.Clone(need.Options)
		// The binder has already refused a reference.
		maps.DeleteFunc(request.Options, func(_ string, value any) bool { return !ir.Known(value) || ir.HasReference(value) })
	}
	request.Options, readable = c.withMountedFiles(a, need, request.Options)
	return request, readable
}

// optionName names a runtime option as the instance would write it.
func optionName(a *app, need *bind.Need, path []string) string {
	if a.Instance.Instance.Module == "workload" && slices.Equal(need.Path, []string{"needs", runtimeContract}) {
		return dotted.Field(path...)
	}
	return dotted.Field(slices.Concat(need.Path, path)...)
}
