package flux

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"

	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/prose"
	"podc.dev/podc/internal/kube/manifest"
)

// variables holds those of one Kustomization's postBuild.
type variables struct {
	known map[string]*variable
	// unseen holds the ConfigMaps and Secrets of substituteFrom whose keys the repository does not show.
	unseen []id
	// read holds the names that the objects which stay in the folder read. changes is set if substitution changes any of them.
	read    map[string]bool
	changes bool
}

// variablesOf returns nil if Flux would substitute nothing.
func (r *reader) variablesOf(u *unit) *variables {
	all := &variables{known: map[string]*variable{}, read: map[string]bool{}}
	for _, reference := range data.List(u.spec(), "postBuild", "substituteFrom") {
		name := u.refers(reference, "")
		holder := r.objects[name]
		switch {
		case holder != nil:
			for _, key := range keysOf(holder) {
				all.known[key] = r.variableOf(holder, key)
			}
		case isTrue(reference, "optional"):
			r.noteOptional(u.object, "postBuild", name)
		default:
			all.unseen = append(all.unseen, name)
		}
	}
	given := data.Map(u.spec(), "postBuild", "substitute")
	for _, name := range slices.Sorted(maps.Keys(given)) {
		v := &variable{name: name, text: strings.ReplaceAll(fmt.Sprint(given[name]), "\n", "")}
		all.known[name] = cmp.Or(r.withheld(v, u.object, "spec", "postBuild", "substitute"), v)
	}
	if len(all.known)+len(all.unseen) == 0 && data.String(u.spec(), "postBuild", "substituteStrategy") != "Always" {
		return nil
	}
	return all
}

// withheld returns a reference for a variable that looks secret, or else nil. An object spells it out, in a field.
func (r *reader) withheld(v *variable, o *object, field ...string) *variable {
	value := importer.Scalar{Name: v.name, Text: v.text}
	if r.secretNames[v.name] {
		value.Name = "password"
	}
	if !importer.IsCredential(value, wholeMark().MatchString) {
		return nil
	}
	secret := id{"Secret", o.id().namespace, o.id().name + "-imported-values"}
	r.tree.NoteReference(o.at(append(field, v.name)...), secret.namespace, secret.name, v.name)
	return r.marks.add(&variable{name: v.name, value: secretRef(secret, v.name)}, true)
}

func (r *reader) noteOptional(o *object, field string, name id) {
	r.note(importer.Review, o, field, name.String(), "An optional source of values is not in the repository, and was taken to be absent.",
		"If the cluster has it, add its values to the instance.")
}

func keysOf(holder *object) []string {
	return append(slices.Sorted(maps.Keys(data.Map(holder.body, "data"))), slices.Sorted(maps.Keys(data.Map(holder.body, "stringData")))...)
}

func (r *reader) variableOf(holder *object, key string) *variable {
	v := &variable{name: key}
	if holder.id().kind == "ConfigMap" {
		v.text = strings.ReplaceAll(fmt.Sprint(data.At(holder.body, "data", key)), "\n", "")
		if reference := r.withheld(v, holder, "data"); reference != nil {
			return reference
		}
		if wholeMark().MatchString(v.text) || !r.marks.isFree(key, v.text, "") {
			return v
		}
		v.value = importer.Ref{"vars", key}
		return r.marks.add(v, false)
	}
	file := holder.owner.artifact.inTree(holder.file)
	isTaken := func(key string) bool { return !r.marks.isFree(key, "", file) }
	v.value = secretRef(holder.id(), key)
	// A file of vars has one document, and gives the keys of stringData.
	if manifest.IsEncrypted(holder.body) && holder.isAlone && holder.body["data"] == nil && !slices.ContainsFunc(keysOf(holder), isTaken) {
		v.value, v.file = importer.Ref{"vars", key}, file
	}
	return r.marks.add(v, true)
}

func secretRef(secret id, key string) importer.Struct {
	return importer.Struct{{Name: "secretRef", Value: importer.Struct{
		{Name: "namespace", Value: secret.namespace}, {Name: "name", Value: secret.name}, {Name: "key", Value: key},
	}}}
}

// substitute gives an object its body.
func (r *reader) substitute(o *object) error {
	content, err := o.AsYAML()
	if err != nil {
		return err
	}
	if o.body, err = decode(content); err != nil {
		return err
	}
	const switchKey = "kustomize.toolkit.fluxcd.io/substitute"
	all, text := o.owner.variables, string(content)
	if all == nil || o.GetLabels()[switchKey] == "disabled" || o.GetAnnotations()[switchKey] == "disabled" {
		return nil
	}
	r.noteUses(o)
	read := map[string]bool{}
	if _, err := envsubst.Eval(text, func(name string) (string, bool) { read[name] = true; return "", true }); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(read)) {
		if all.known[name] == nil {
			r.supply(o, text, name)
		}
	}
	with := func(pick func(*variable) string) (string, error) {
		return envsubst.Eval(text, func(name string) (string, bool) { return pick(cmp.Or(all.known[name], &variable{})), true })
	}
	substituted, err := with(func(v *variable) string { return v.text })
	if err != nil {
		return err
	}
	if !isOwn(o.body) {
		maps.Copy(all.read, read)
		all.changes = all.changes || substituted != text
	}
	if varied, err := with(func(v *variable) string { return cmp.Or(v.mark, v.text) }); err == nil {
		// If marks spoil the YAML, the values are written out.
		o.varied, _ = decode([]byte(varied))
	}
	o.body, err = decode([]byte(substituted))
	return err
}

// supply decides what a name stands for that the repository does not define.
func (r *reader) supply(o *object, text, name string) {
	all := o.owner.variables
	_, err := envsubst.Eval(text, func(other string) (string, bool) { return "", other != name })
	hasDefault := err == nil
	var places []string
	for _, holder := range all.unseen {
		places = append(places, holder.String())
	}
	detail := "${" + name + "}"
	switch {
	case hasDefault && len(places) == 0:
	case hasDefault:
		r.note(importer.Review, o, "", detail+", "+prose.Join(places, "or"), "A variable has its default, though the cluster may set it.",
			"If it does, set it in the instance.")
	case len(places) == 0:
		all.known[name] = &variable{name: name}
		r.note(importer.Review, o, "", detail, "A variable is defined nowhere, so it is empty, as under Flux.",
			"If it is meant for a shell, write $${NAME}.")
	case len(places) == 1 && all.unseen[0].kind == "Secret":
		all.known[name] = r.marks.add(&variable{name: name, value: secretRef(all.unseen[0], name)}, true)
	default:
		all.known[name] = r.marks.add(&variable{name: name, value: "${" + name + "}"}, true)
		r.note(importer.Differs, o, "", detail+", from "+prose.Join(places, "or"), "A variable's value is only in the cluster.",
			"Put it in vars, or read it with a secretRef, where the new tree has ${NAME}.")
	}
}

// substitutions returns the option substitute for a unit's instance, or nil if it needs none.
func (r *reader) substitutions(u *unit) importer.Struct {
	all := u.variables
	if all == nil || !all.changes && len(u.build.remote) == 0 {
		return nil
	}
	fields := importer.Struct{}
	for _, name := range slices.Sorted(maps.Keys(all.known)) {
		if v := all.known[name]; all.read[name] || len(u.build.remote) > 0 {
			fields.Set(name, cmp.Or(v.mark, v.text))
		}
	}
	return fields
}

// resolved returns the fields of an object's instance, with vars and late values in place of marks.
func (r *reader) resolved(o *object, fields importer.Struct) importer.Struct {
	return r.marks.resolveFields(fields, func() {
		r.note(importer.Differs, o, "", "", "A secret variable is used as a key, or changed as in ${NAME/a/b}.",
			"Give the result a variable of its own, and use that where the new tree has ${NAME} or podc-Mark.")
	})
}
