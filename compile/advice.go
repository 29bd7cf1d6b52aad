package compile

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"podc.dev/podc/bind"
	"podc.dev/podc/compile/internal/shape"
	"podc.dev/podc/compile/internal/workload"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/base/suggest"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/internal/rules/link"
)

// advise warns of options of the built-in contracts and modules that are valid, but unlikely to do what was meant.
func (c *compiler) advise(a *app) {
	if a.partial {
		return
	}
	for _, need := range a.Needs {
		switch {
		case need.Provider.Contract == runtimeContract:
			c.adviseRuntime(a, need)
		case need.Contract == "http" || need.Contract == "metrics":
			c.advisePort(a, need)
		}
		c.adviseExternal(a, need)
	}
}

// advice says that some options gave no warning while none of some texts was the path of a file.
type advice struct {
	options map[string]any
	texts   []optionText
}

type optionText struct {
	text   string
	option []string
}

// runtimeWarnings is workload.Advise, but for options that the last run has passed.
func (c *compiler) runtimeWarnings(a *app, need *bind.Need) []shape.Problem {
	isFile := func(t optionText) bool {
		if filepath.IsAbs(t.text) || !c.mayExist()(t.text) {
			return false
		}
		file := a.Path(t.text, slices.Concat(need.Path, t.option)...).Abs
		info, err := os.Stat(file)
		return err == nil && !info.IsDir() && c.files.Confine(file) == nil
	}
	if a.last != nil {
		for _, old := range a.last.advised {
			if ir.Equal(old.options, need.Options) && !slices.ContainsFunc(old.texts, isFile) {
				a.advised = append(a.advised, advice{need.Options, old.texts})
				return nil
			}
		}
	}
	passed := advice{options: need.Options}
	warnings := workload.Advise(need.Options, func(text string, option []string) bool {
		passed.texts = append(passed.texts, optionText{text, slices.Clone(option)})
		return isFile(optionText{text, option})
	})
	if warnings == nil && c.memory != nil {
		a.advised = append(a.advised, passed)
	}
	return warnings
}

func (c *compiler) adviseRuntime(a *app, need *bind.Need) {
	for _, p := range c.runtimeWarnings(a, need) {
		find := a.Locate
		if p.OnKey {
			find = a.LocateKey
		}
		at := find(slices.Concat(need.Path, p.Path)...)
		if p.Path[0] == "replicas" && (at == a.Locate(need.Path...) || at == a.Origin) {
			// A built-in module sets it, so the user cannot remove it.
			continue
		}
		warning := p.Diagnostic(at, optionName(a, need, p.Path))
		warning.Severity = diag.Warning
		a.report(warning)
	}
}

// advisePort warns of a route or a monitor that leads to a port which the app's own workload lacks.
// It is no error, since someone else may make the Service.
func (c *compiler) advisePort(a *app, need *bind.Need) {
	name := data.String(need.Options, "service")
	if need.Contract == "metrics" {
		name = a.Name
	}
	isTarget := func(n *bind.Need) bool {
		return n.Provider.Contract == runtimeContract && n.Consumer.ObjectName == name
	}
	if c.partial || len(need.Objects) == 0 || !slices.ContainsFunc(a.Needs, isTarget) {
		return
	}
	monitored := data.String(need.Objects["monitor"], "spec", "selector", "matchLabels", "app.kubernetes.io/name")
	if need.Contract == "metrics" && monitored != name {
		return
	}
	subject, port := dotted.Field(need.Path...), data.String(need.Options, "port")
	target := c.index[service(a.Namespace, name)]
	switch {
	case target == nil:
		a.report(diag.Warningf(diag.Dangling, need.Origin, "%s leads to no Service, since %s has no ports", subject, a.Instance.Instance).
			WithHelp("add the port that it listens on, as in ports: %s: 8080", cmp.Or(port, "http")))
	case need.Contract == "metrics" && !link.Has(target.Object, port):
		a.report(diag.Warningf(diag.Dangling, need.Origin, "%s collects nothing, since %s has no port %s", subject, target.Ref, port).
			WithHelp("add that port, or name another in %s.port", subject))
	}
}

// adviseExternal warns of an entry of consumers that narrowly misses this app, which then gets everyone's facts.
func (c *compiler) adviseExternal(a *app, need *bind.Need) {
	if need.Provider.Instance.Module != "external" {
		return
	}
	provider := c.bound.Instance(need.Provider.Instance)
	if provider == nil || data.Map(provider.Options, "consumers", a.Name) != nil {
		return
	}
	for name := range data.Map(provider.Options, "consumers") {
		_, near := suggest.Nearest(name, []string{a.Name})
		if near && !slices.ContainsFunc(c.apps, func(other *app) bool { return other.Name == name }) {
			at := provider.LocateKey("consumers", name)
			a.report(diag.Warningf(diag.UnknownReference, at, "%s names no app", dotted.Field("consumers", name)).
				WithHelp("did you mean %s?", a.Name))
		}
	}
}
