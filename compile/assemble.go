package compile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"podc.dev/podc/compile/internal/order"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/object"
)

// assemble puts the set together, in apply order.
func (c *compiler) assemble() error {
	set := c.set
	needs := 0
	for _, a := range c.apps {
		needs += len(a.Needs)
	}
	set.Objects, set.Apps = make([]*object.Object, 0, len(c.index)), make([]object.App, 0, len(c.apps))
	set.Bindings = make([]object.Binding, 0, needs)
	for _, a := range c.apps {
		set.Apps = append(set.Apps, a.App)
		for _, need := range a.Needs {
			set.Bindings = append(set.Bindings, need.Binding)
		}
		for _, d := range a.drafts {
			set.Objects = append(set.Objects, d.Object)
		}
		set.Releases = append(set.Releases, a.releases...)
		for _, d := range a.hooks {
			set.Hooks = append(set.Hooks, d.Object)
		}
		set.Links = append(set.Links, a.links...)
		set.Policy.Violations = append(set.Policy.Violations, a.violations...)
	}
	c.markReadByProviders()
	c.isolate()
	c.addTeams()
	if c.bound.Diagnostics.HasErrors() && !c.isolated {
		return nil
	}
	cycles, err := c.sort()
	if errors.Is(err, order.ErrTooManyEdges) {
		d := diag.Errorf(diag.Limit, c.locate("cluster"), "the objects wait for each other in more than %d ways", order.MaxEdges).
			WithHelp("dependsOn makes every object of one instance wait for every object of another: split the largest ones")
		c.problems = append(c.problems, d)
		return nil
	}
	for _, cycle := range cycles {
		c.problems = append(c.problems, c.describeCycle(cycle))
	}
	return err
}

// describeCycle starts at the step that is easiest to undo, and shows each link.
func (c *compiler) describeCycle(cycle []order.Step) diag.Diagnostic {
	preferred := []string{order.WhyAnnotation, order.WhyDependsOn, order.WhyLate, order.WhyProvider}
	for _, why := range slices.Backward(preferred) {
		if i := slices.IndexFunc(cycle, func(s order.Step) bool { return s.Why == why }); i >= 0 {
			cycle = slices.Concat(cycle[i:], cycle[:i])
		}
	}
	var d diag.Diagnostic
	var members []string
	for i, step := range cycle {
		from, to := c.index[step.Object.Ref], c.index[cycle[(i+1)%len(cycle)].Object.Ref]
		at, reason := explainWait(from, to, step.Why)
		d = d.WithRelated(at, "%s waits for %s: %s", from.Ref, to.Ref, reason)
		members = append(members, from.Ref.String())
	}
	d.Severity, d.Code, d.Range = diag.Error, diag.Cycle, d.Related[0].Range
	d.Related[0].Range = diag.Range{}
	d.Message = "these objects wait for each other: " + strings.Join(members, ", ")
	return d.WithHelp("remove one of these waits")
}

func explainWait(from, to *draft, why string) (at diag.Range, reason string) {
	switch why {
	case order.WhyAnnotation:
		return from.locate(false, "metadata", "annotations", object.AnnotationDependsOn), "its " + object.AnnotationDependsOn + " says so"
	case order.WhyDependsOn:
		return from.app.Locate("dependsOn"), fmt.Sprintf("%s depends on %s", from.App, to.App)
	case order.WhyProvider:
		return from.Origin, fmt.Sprintf("%s provides %s", from.need.Provider, dotted.Field(from.need.Path...))
	case order.WhyBlocking:
		return from.Origin, "a workload waits for its blocking needs"
	case order.WhyLate:
		return from.locate(false, "stringData"), "it copies a value from there"
	case order.WhyHook:
		return from.Origin, "a chart's hooks keep their place"
	case order.WhyBefore:
		return to.Origin, "that runs before each rollout"
	case order.WhyRecord:
		return from.Origin, "a release is recorded first"
	case order.WhyWebhook:
		return from.Origin, "a webhook is on the way"
	case order.WhyCRD:
		return from.Origin, "that defines its kind"
	}
	return from.Origin, "it lives there"
}
