package compile

// What a team has made is held to its namespaces. What a provider of the platform has made for a team's
// need is not, for as long as the team has not changed it.

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"podc.dev/podc/bind"
	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/layout"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/internal/rules/backup"
	"podc.dev/podc/internal/rules/recipe"
	"podc.dev/podc/internal/rules/standin"
	"podc.dev/podc/lang"
	"podc.dev/podc/object"
)

// maker returns the team that answers for an object, or nil if the platform does.
func (c *compiler) maker(d *draft) *lang.Team {
	need := d.need
	if d.runtime != nil {
		// A runtime makes what it is asked for, so whoever asks answers for that.
		need = d.app.need(need.Parent)
	}
	switch {
	case d.Source == object.Implied:
		return nil
	case need == nil || d.taken:
		return d.app.Confined
	case need.Provider.Contract != "":
		return nil
	}
	return c.bound.Instance(need.Provider.Instance).Confined
}

// beyondTeam reports whether an object is counted to a team's instance, and yet is out of the team's hands.
func (c *compiler) beyondTeam(d *draft) bool {
	team := d.app.Confined
	return team != nil && c.maker(d) != team && !team.Has(d.Ref.Namespace)
}

// notePatched takes an object for the team's own once its patch has changed which object it is, or what that is filled with.
func (p appliedPatch) notePatched() {
	if p.draft.app.Confined != nil && !p.ByPlatform() {
		moved := object.RefOf(p.before) != object.RefOf(p.after)
		p.draft.taken = p.draft.taken || moved || !ir.Equal(p.before["stringData"], p.after["stringData"])
	}
}

func (d *draft) breach(team *lang.Team, at diag.Range, help, format string, args ...any) {
	d.invalid = true
	d.report(bind.Confinement(diag.Errorf(diag.Confined, at, format, args...).WithHelp("%s", help), team))
}

// confineObjects drops the objects that leave their team's namespaces, or that would pass for podc's own.
func (c *compiler) confineObjects(a *app) {
	if len(c.bound.Tree.Teams) == 0 {
		return
	}
	a.drafts = slices.DeleteFunc(a.drafts, func(d *draft) bool {
		before, team := len(a.faults), c.maker(d)
		switch d.Confined = team != nil; {
		case team == nil || team.Has(d.Ref.Namespace) || team != a.Confined && d.Ref.Namespace == a.Namespace:
		case d.Ref == namespace(d.Ref.Name):
			d.breach(team, d.locate(false, "kind"), "remove it: podc makes a team's namespaces, and the platform labels them in cluster.namespaces",
				"a team cannot make a Namespace")
		case d.Ref.Namespace == "":
			help := "leave it out, or ask for it to be made in the platform's files"
			if d.runtime != nil {
				help = "use rbac.rules, which hold in the app's namespace"
			}
			d.breach(team, d.locate(false, "kind"), help, "a team cannot make a cluster-scoped object")
		default:
			d.breach(team, d.locate(false, "metadata", "namespace"), "", "a team cannot make an object in the namespace %s", d.Ref.Namespace)
		}
		if team == nil {
			team = a.Confined
		}
		if team != nil && d.Record == nil && !c.beyondTeam(d) {
			if !d.finished {
				d.checkMarks(team)
			}
			d.checkStores(team)
		}
		a.partial = a.partial || len(a.faults) > before
		return len(a.faults) > before
	})
}

// checkMarks refuses the labels, annotations and types by which podc knows its own state.
func (d *draft) checkMarks(team *lang.Team) {
	const prefix, help = "podc.dev/", "remove it"
	// The first two are written over.
	allowed := []string{
		object.LabelCluster, object.AnnotationApp, object.AnnotationWave, object.AnnotationDependsOn, object.AnnotationIgnore,
		object.AnnotationReplace, object.AnnotationRetain, object.AnnotationRestart, object.AnnotationReady, object.AnnotationFailed,
		object.AnnotationValidate,
	}
	for _, field := range []string{"labels", "annotations"} {
		for key := range data.Map(d.Body, "metadata", field) {
			path := []string{"metadata", field, key}
			_, added := d.addedAt(path)
			isBackup := key == backup.Annotation && d.need != nil && d.key == "" && d.runtime == nil && !added
			if strings.HasPrefix(key, prefix) && !slices.Contains(allowed, key) && !isBackup {
				d.breach(team, d.locate(true, path...), help, "%s is not among the annotations that a team may set", key)
			}
		}
	}
	if kind := data.String(d.Body, "type"); d.Ref.GroupKind() == "Secret" && strings.HasPrefix(kind, prefix) {
		d.breach(team, d.locate(false, "type"), help, "the type %s is podc's own", kind)
	}
}

// checkStores holds a team to its own part of a secret store that the whole cluster shares.
func (d *draft) checkStores(team *lang.Team) {
	if d.Ref.GroupKind() != "ExternalSecret.external-secrets.io" {
		return
	}
	const shared = "ClusterSecretStore"
	spec := data.Map(d.Body, "spec")
	check := func(item any, path ...string) {
		key := data.String(item, path[2:]...)
		first, _, _ := strings.Cut(strings.TrimPrefix(key, "/"), "/")
		inShared := data.String(spec, "secretStoreRef", "kind") == shared || data.String(item, "sourceRef", "storeRef", "kind") == shared
		own := team.Has(first) && strings.Contains(key, first+"/") && !strings.Contains(key, "..")
		if inShared && !own && (key == "" || !slices.Contains(d.app.Granted(d.patches...), key)) {
			help := fmt.Sprintf("start the key with %s/, or use a SecretStore of the team's own", d.Ref.Namespace)
			d.breach(team, d.locate(false, append([]string{"spec"}, path...)...), help, "a team cannot read %q from a %s", key, shared)
		}
	}
	for i, item := range data.List(spec, "data") {
		check(item, "data", strconv.Itoa(i), "remoteRef", "key")
	}
	for i, item := range data.List(spec, "dataFrom") {
		for way, field := range map[string]string{"extract": "key", "find": "path"} {
			if data.At(item, way) != nil {
				check(item, "dataFrom", strconv.Itoa(i), way, field)
			}
		}
	}
}

// confineValues refuses the late values that a team has no right to. It looks at the recipes,
// since a placeholder, which anyone can spell out, stands for one too.
func (c *compiler) confineValues(a *app) {
	if len(c.bound.Tree.Teams) == 0 {
		return
	}
	var given []object.Late
	if a.Confined != nil && c.hasStandIns.Load() {
		given = c.givenValues(a)
		written := []any{a.Written()}
		for _, need := range a.Needs {
			if need.Parent == (object.Need{}) {
				written = append(written, a.Given(need.Need))
			}
		}
		for _, late := range c.hiddenIn(written) {
			if what := c.foreign(a, a.Confined, a.Namespace, late, given); what != "" {
				a.refuse(bind.Confinement(diag.Errorf(diag.Confined, a.Origin, "%s cannot %s", a.Instance.Instance, what), a.Confined))
			}
		}
	}
	for _, d := range a.drafts {
		team := c.maker(d)
		if team == nil || d.invalid {
			continue
		}
		for key, late := range d.Late {
			if what := c.foreign(a, team, d.Ref.Namespace, late, given); what != "" {
				d.breach(team, d.locate(false, "stringData", key), "", "a team cannot %s", what)
			}
		}
		for _, of := range d.StandIns {
			if what := c.foreign(a, team, d.Ref.Namespace, of.Late, given); what != "" {
				d.breach(team, d.locate(true), "", "a team cannot %s", what)
			}
		}
	}
}

// givenValues lists the hidden values that the platform hands to a team's instance, by itself or among a provider's facts.
func (c *compiler) givenValues(a *app) (given []object.Late) {
	var values []any
	_, texts := a.Texts()
	for _, text := range append(texts, a.Granted(c.ownPatches(a)...)...) {
		values = append(values, text)
	}
	for _, need := range a.Needs {
		asked := c.hiddenIn(a.Given(need.Need))
		// A fact may only repeat an option.
		given = append(given, slices.DeleteFunc(c.hiddenIn(need.Facts), func(late object.Late) bool {
			return need.Parent == object.Need{} && slices.ContainsFunc(asked, func(other object.Late) bool { return sameSource(late, other) })
		})...)
	}
	return append(given, c.hiddenIn(values)...)
}

// ownPatches lists the patches that have changed an object in the hands of an app's team.
func (c *compiler) ownPatches(a *app) (patches []*bind.Patch) {
	for _, applied := range a.applied {
		if !c.beyondTeam(applied.draft) {
			patches = append(patches, applied.Patch)
		}
	}
	return patches
}

// hiddenIn lists the parts of what the placeholders in a value stand for.
func (c *compiler) hiddenIn(value any) (parts []object.Late) {
	ir.Walk(value, func(_ []string, leaf any) bool {
		for _, name := range standin.Placeholders(data.String(leaf)) {
			if of, known := c.standIn(name); known {
				parts = append(parts, recipe.Leaves(of.Late)...)
			}
		}
		return true
	})
	return parts
}

func sameSource(a, b object.Late) bool {
	return a.Sops != nil && b.Sops != nil && a.Sops.File == b.Sops.File && a.Sops.Key == b.Sops.Key ||
		a.SecretRef != nil && b.SecretRef != nil && *a.SecretRef == *b.SecretRef
}

// foreign says what a recipe in a namespace does that a team may not, or nothing.
func (c *compiler) foreign(a *app, team *lang.Team, namespace string, late object.Late, given []object.Late) string {
	for _, part := range recipe.Leaves(late) {
		switch from, sops := part.SecretRef, part.Sops; {
		case slices.ContainsFunc(given, func(other object.Late) bool { return sameSource(part, other) }):
		case from != nil && from.Namespace != namespace && !team.Has(from.Namespace) && !a.MayCopy(*from, c.ownPatches(a)...):
			return "copy a Secret of the namespace " + from.Namespace
		// What an object brought along, encrypted, has passed with the object's own file.
		case sops != nil && sops.Format == "" && !a.encrypted[sops.File]:
			return "read " + sops.File + ", which lies outside its folder"
		}
	}
	return ""
}

// noteEncrypted records that an app may have the values of a file.
func (a *app) noteEncrypted(name string) {
	if a.encrypted == nil {
		a.encrypted = map[string]bool{}
	}
	a.encrypted[name] = true
}

// confined narrows a reach to a team's folder, unless it is the platform alone that names the path.
func (c *compiler) confined(r reach, a *app, named bind.Path) reach {
	tree := c.bound.Tree
	if r.team = tree.TeamAt(named.At); a.Confined == nil {
		return r
	}
	// Of the modules that the instance is nested in, it is the one that names the path, or else the innermost.
	for in := a.Instance; in != nil; in = in.Parent() {
		if module := in.Module(); module != nil && !module.At.Builtin() &&
			(r.module == "" || filepath.Dir(module.At.File) == filepath.Dir(named.At.File)) {
			r.module = filepath.Dir(c.files.Abs(module.At.File))
		}
	}
	texts, _ := a.Texts()
	steers := func(text string) bool {
		return strings.HasPrefix(named.Written, text) || strings.Contains(text, "..") && strings.Contains(named.Written, text)
	}
	if r.team == nil && (named.At.File == "" || slices.ContainsFunc(texts, steers)) {
		r.team = a.Confined
	}
	return r
}

// allows reports whether a path is within a team's reach, if the reach is a team's.
func (r reach) allows(path, resolved string) bool {
	if r.team == nil || r.team.Tree.Files.Confine(path) == nil {
		return true
	}
	return r.module != "" && layout.Within(r.module, path) && layout.Within(layout.ResolveLinks(r.module), resolved)
}
