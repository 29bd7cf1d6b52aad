package compile

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"sigs.k8s.io/yaml"

	"podc.dev/podc/compile/internal/late"
	"podc.dev/podc/compile/internal/shape"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/base/suggest"
	"podc.dev/podc/internal/kube/manifest"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/internal/rules/recipe"
	"podc.dev/podc/internal/rules/standin"
	"podc.dev/podc/object"
)

// substituteSwitch is Flux's label or annotation by which an object is left as it is.
const substituteSwitch = "kustomize.toolkit.fluxcd.io/substitute"

var (
	variableName = lazy.Regexp(`^[_a-zA-Z]\w*$`)
	// expression matches an escaped dollar, or a variable with a function, such as ${NAME/./-}.
	expression = lazy.Regexp(`\$\$|\$\{(#?)(\w+)([^${}]*)\}`)
)

// substitution holds the variables of one `substitute`.
type substitution struct {
	*compiler
	values map[string]string
}

// substitute replaces variables in an app's drafts from the first on, as Flux's postBuild does. At leads to them in the instance.
func (c *compiler) substitute(a *app, first int, variables map[string]any, at ...string) {
	if variables == nil {
		return
	}
	s := substitution{compiler: c, values: map[string]string{}}
	var problems []shape.Problem
	root := shape.Root(variables, &problems)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if !variableName().MatchString(name) {
			root.Field(name).Fail(diag.Conflict, "is no name for a variable").Help = "use letters, digits and _, and start with no digit"
		}
		switch value := variables[name].(type) {
		case string, json.Number, bool:
			s.values[name] = strings.ReplaceAll(fmt.Sprint(value), "\n", "")
		case map[string]any:
			s.values[name] = c.addStandIn(object.StandIn{Late: c.readStandIn(a, root.Field(name), at), Typed: true})
		default:
			root.Field(name).Mismatch("a string, a number, a boolean or a late value")
		}
	}
	for _, p := range problems {
		a.refuse(p.Diagnostic(a.Locate(slices.Concat(at, p.Path)...), "substitute."+strings.Join(p.Path, ".")))
	}
	done := slices.DeleteFunc(a.drafts[first:], func(d *draft) bool { return problems != nil || !s.apply(d) })
	a.drafts = a.drafts[:first+len(done)]
}

// readStandIn reads a late value for which a placeholder is to stand.
func (c *compiler) readStandIn(a *app, value *shape.Value, within []string) object.Late {
	reader := late.Reader{
		Namespace: a.Namespace,
		CheckCopy: func(at *shape.Value, source object.SecretKey) {
			c.checkCopy(&draft{Object: &object.Object{App: a.Instance.Instance}, app: a}, at, source)
		},
		LoadSops: func(at *shape.Value, sops *object.Sops) {
			named := a.Path(sops.File, slices.Concat(within, at.Field("file").Path())...)
			_, err := c.reachOf(a, named).confine(named.Abs)
			if err == nil {
				sops.Ciphertext, err = c.readSops(named.Abs)
			}
			if err != nil {
				a.refuse(unreadable(named.At, sops.File, err))
			}
			sops.File = c.files.Name(named.Abs)
			a.noteEncrypted(sops.File)
		},
	}
	made := reader.Read(value)
	if recipe.Generates(made) {
		value.Fail(diag.Unsupported, "would be generated anew for each use").Help = "declare needs.secret.<name>, and give its value"
	}
	return c.withoutPlaceholders(made)
}

// apply reports whether the object is still one.
func (s substitution) apply(d *draft) bool {
	metadata := data.Map(d.Body, "metadata")
	disabledIn := func(field string) bool { return data.String(metadata, field, substituteSwitch) == "disabled" }
	if disabledIn("labels") || disabledIn("annotations") {
		return true
	}
	if _, found := fieldWith(d.Body, "$"); !found {
		return true
	}
	// Flux works on the object's YAML, so a variable that is a whole value may become a number or a list.
	text, err := yaml.Marshal(d.Body)
	var replaced, missing string
	if err == nil {
		replaced, err = envsubst.Eval(expression().ReplaceAllStringFunc(string(text), s.postpone), func(name string) (string, bool) {
			value, defined := s.values[name]
			missing = name
			return value, defined
		})
	}
	subject := data.String(d.Body, "kind") + " " + data.String(metadata, "name")
	if err != nil {
		d.app.refuse(s.explain(d, subject, missing, err))
		return false
	}
	objects, problems := manifest.Read(d.Origin.File, []byte(replaced))
	if problems.HasErrors() || len(objects) != 1 {
		path, _ := fieldWith(d.Body, "${")
		d.app.refuse(diag.Errorf(diag.Syntax, d.locate(false, path...), "%s is not valid YAML once its variables are replaced", subject).
			WithHelp("as under Flux, a value goes into the YAML as it is: put quotes into one that starts with * or has a colon and a space"))
		return false
	}
	d.Body = objects[0].Body
	return true
}

// postpone leaves a function of a late value to the engine, and gives its result a placeholder of its own.
func (s substitution) postpone(written string) string {
	match := expression().FindStringSubmatch(written)
	value := s.values[match[2]]
	if match[1]+match[3] == "" || len(standin.Placeholders(value)) == 0 {
		return written
	}
	whole := object.Late{Concat: []object.Late{s.withoutPlaceholders(object.Late{Text: value})}}
	whole.Expand = "${" + match[1] + "VALUE" + match[3] + "}"
	return s.addStandIn(object.StandIn{Late: whole, Typed: true})
}

func (s substitution) explain(d *draft, subject, name string, err error) diag.Diagnostic {
	const keep = "to keep the text, write $${…}, or annotate the object with " + substituteSwitch + ": disabled"
	if !strings.HasSuffix(err.Error(), strconv.Quote(name)) {
		path, _ := fieldWith(d.Body, "${")
		return diag.Errorf(diag.Syntax, d.locate(false, path...), "%s has a ${…} that cannot be read: %v", subject, err).WithHelp(keep)
	}
	help := fmt.Sprintf("add it to substitute, or give it a default with ${%s:=…}; %s", name, keep)
	if near, ok := suggest.Nearest(name, slices.Collect(maps.Keys(s.values))); ok {
		help = "did you mean " + near + "?"
	}
	path, _ := fieldWith(d.Body, "${"+name+"}")
	return diag.Errorf(diag.UnknownReference, d.locate(false, path...), "%s reads ${%s}, which is not defined", subject, name).
		WithHelp("%s", help)
}

// fieldWith finds the first field whose key or value has a text.
func fieldWith(body map[string]any, text string) (at []string, found bool) {
	has := func(s string) bool { return strings.Contains(s, text) }
	ir.Walk(body, func(path []string, leaf any) bool {
		if (has(data.String(leaf)) || slices.ContainsFunc(path, has)) && (!found || slices.Compare(path, at) < 0) {
			at, found = slices.Clone(path), true
		}
		return true
	})
	return at, found
}
