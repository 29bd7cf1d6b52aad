package workload

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"podc.dev/podc/compile/internal/shape"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/base/suggest"
)

var (
	// quotedRead matches a read of a fact that was left in quotes.
	quotedRead = lazy.Regexp(`^needs\.\w+\.[\w.]+$`)
	// flagWithValue matches a flag and its value that were written as one word.
	flagWithValue = lazy.Regexp(`^--[\w-]+ [^-\s]\S*$`)
	// shellVariable matches a variable as a shell would read it, and an escaped dollar so as to pass over it.
	shellVariable = lazy.Regexp(`\$\$|\$\{(\w+)\}|\$(\w+)`)
)

// Advise finds options that make valid objects, but are unlikely to do what their author meant.
// isFile reports whether an option's text is the path of a file in the tree.
func Advise(options map[string]any, isFile func(text string, option []string) bool) (warnings []shape.Problem) {
	root := shape.Root(options, &warnings)
	if root.Field("replicas").Set() && root.Field("autoscale").Set() {
		root.Field("replicas").Fail(diag.Conflict, "has no effect beside autoscale").Help = "remove it: autoscale.min is the fewest pods"
	}
	for _, name := range []string{"serviceType", "serviceAnnotations", "externalTrafficPolicy"} {
		option := root.Field(name)
		if (data.String(option.Raw) != "" || len(data.Map(option.Raw)) > 0) && !HasService(options) {
			option.Fail(diag.Conflict, "has no effect, since a workload with no ports has no Service").
				Help = "add a port, as in ports: http: 8080"
		}
	}
	for _, c := range containers(root) {
		adviseCommand(c)
		adviseEnv(c)
		for at, mount := range c.Field("mounts").Entries() {
			if strings.Contains(at, ":") {
				mount.FailKey(diag.Conflict, "has a colon, which becomes part of the path").
					Help = "write the path alone; for :ro, set readOnly"
			}
		}
		for _, file := range c.Field("files").Entries() {
			adviseFile(file, isFile)
		}
	}
	adviseListeners(root)
	adviseRules(root.Field("rbac").Field("rules"))
	adviseRules(root.Field("rbac").Field("clusterRules"))
	return warnings
}

// adviseListeners finds two containers on one port. Those of a pod share its network.
func adviseListeners(root *shape.Value) {
	listeners := map[string]*shape.Value{}
	for _, c := range containers(root) {
		if len(c.Path()) > 0 && c.Path()[0] != "sidecars" {
			continue
		}
		for _, option := range c.Field("ports").Entries() {
			_, target, protocol := readPort(option)
			address := fmt.Sprintf("%d/%s", target, cmp.Or(protocol, "TCP"))
			if listeners[address] != nil && listeners[address] != c {
				option.Fail(diag.Conflict, "is %s, on which another container of the pod listens", address).
					Help = "give one of them another port"
			}
			listeners[address] = c
		}
	}
}

// adviseRules finds rules that the API server accepts, and that match no request.
func adviseRules(rules *shape.Value) {
	for _, rule := range listed(rules) {
		for _, group := range listed(rule.Field("apiGroups")) {
			name := data.String(group.Raw)
			if name == "v1" || name == "core" || strings.Contains(name, "/") {
				group.Fail(diag.Conflict, "names no API group, so the rule allows nothing").
					Help = `write the group with no version, such as "apps", or "" for the core group`
			}
		}
		for _, resource := range listed(rule.Field("resources")) {
			name := data.String(resource.Raw)
			if name != strings.ToLower(name) {
				resource.Fail(diag.Conflict, "names no resource, so the rule allows nothing").
					Help = `write it in lower case and plural, such as "pods"`
			}
		}
	}
}

// listed gives the items of a list that Expand passes on unchecked. The schema check reports any other value.
func listed(option *shape.Value) []*shape.Value {
	if data.List(option.Raw) == nil {
		return nil
	}
	return option.Items()
}

func adviseFile(file *shape.Value, isFile func(text string, option []string) bool) {
	content := contentOf(file)
	text := data.String(content.Raw)
	if text != "" && !strings.Contains(text, "\n") && isFile(text, content.Path()) {
		content.Fail(diag.Conflict, "is the path of a file, and the container gets that path as the content").
			Help = fmt.Sprintf("to mount that file, write {file: %q}", text)
	}
	if strings.HasSuffix(file.Key(), "/") {
		file.FailKey(diag.Conflict, "names a folder, and a file is mounted in its place").Help = "add the name of the file"
	}
}

func adviseCommand(c *shape.Value) {
	command := c.Field("command").Items()
	words := append(command, c.Field("args").Items()...)
	if len(command) > 0 && strings.Contains(command[0].Text(), " ") && !strings.HasPrefix(command[0].Text(), "$(") {
		command[0].Fail(diag.Conflict, "is taken whole as the name of a program, spaces included").
			Help = `write each word by itself, or ["sh", "-c", "…"] for a shell`
	}
	// Any word may start a shell, as may an image's own entrypoint.
	direct := len(command) > 0 && !slices.ContainsFunc(words, func(word *shape.Value) bool {
		return strings.HasSuffix(word.Text(), "sh") || strings.HasPrefix(word.Text(), "-") && strings.HasSuffix(word.Text(), "c")
	})
	if len(words) > 3 && strings.HasSuffix(words[0].Text(), "sh") && words[1].Raw == "-c" && !strings.ContainsAny(words[2].Text(), " \n$") {
		words[3].Fail(diag.Conflict, "is not passed on, since -c takes the whole script as one word").Help = "join the words of the script"
	}
	for _, word := range words {
		if flagWithValue().MatchString(word.Text()) {
			word.Fail(diag.Conflict, "is passed as one argument, space included").Help = "write the flag and its value as two words"
		}
		adviseText(c, word, direct)
	}
}

func adviseEnv(c *shape.Value) {
	env := c.Field("env")
	for _, variable := range env.Entries() {
		adviseText(c, variable, true)
		for _, part := range data.List(variable.Raw, "concat") {
			names := references(data.String(part))
			i := slices.IndexFunc(names, func(name string) bool { return env.Field(name).Set() })
			if i >= 0 {
				variable.Fail(diag.Conflict, "is kept in a Secret, where Kubernetes does not expand $(%s)", names[i]).
					Help = "make the value of " + names[i] + " a part of the concat"
			}
		}
	}
}

// adviseText looks for references that nothing will expand. direct says that no shell reads the text.
func adviseText(c, option *shape.Value, direct bool) {
	text, env := data.String(option.Raw), c.Field("env")
	if quotedRead().MatchString(text) {
		option.Fail(diag.Conflict, "is the text %s, and not that value", text).Help = "remove the quotes"
	}
	if !strings.Contains(text, "$") {
		return
	}
	// A variable may come from envFrom or a Service, so only a near miss is a mistake.
	for _, name := range references(text) {
		if env.Field(name).Set() || name != strings.ToUpper(name) || c.Field("container").Set() {
			continue
		}
		if near, found := suggest.Nearest(name, slices.Collect(maps.Keys(env.Map()))); found && near != option.Key() {
			option.Fail(diag.UnknownReference, "reads $(%s), which is no variable of this container", name).
				Help = "did you mean " + near + "?"
		}
	}
	for _, match := range shellVariable().FindAllStringSubmatch(text, -1) {
		name := match[1] + match[2]
		if direct && env.Field(name).Set() && name != option.Key() {
			option.Fail(diag.Conflict, "has %s, which only a shell expands", match[0]).
				Help = fmt.Sprintf("write $(%s), which Kubernetes expands", name)
		}
	}
}
