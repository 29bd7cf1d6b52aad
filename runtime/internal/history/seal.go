package history

// Taking the secret values out of an object, and putting them back.

import (
	"crypto/rand"
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/rules/recipe"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/desired"
	"podc.dev/podc/runtime/internal/fields"
)

// placeholder stands for a value. It is not base64, so a Secret that has it is never written.
const placeholder = "(hidden)"

// sealID is a namespace, a slash and random text.
type sealID string

func newSealID(namespace string) sealID { return sealID(namespace + "/" + rand.Text()[:10]) }

func (id sealID) namespace() string {
	namespace, _, _ := strings.Cut(string(id), "/")
	return namespace
}

var checksum = lazy.Regexp(`[0-9a-f]{32}`)

// secretFields lists what may be secret in an object. With checksums, its instance
// has a Secret, of which it may carry one. With recipes, some of its own are secret.
func secretFields(o *desired.Object, checksums, recipes bool) (pointers []string) {
	add := func(path ...string) { pointers = append(pointers, data.Pointer(path...)) }
	for _, p := range o.RandomIn(o.Manifest) {
		add(p...)
	}
	if recipes {
		add("metadata", "annotations", object.AnnotationLate)
	}
	if o.IsSecret() {
		add("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
		for field, value := range o.Manifest {
			switch {
			case slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable"}, field):
			case field == "data" && data.Map(value) != nil:
				for key := range data.Map(value) {
					add(field, key)
				}
			default:
				// A mistyped field, such as stringdata, holds values all the same.
				add(field)
			}
		}
	}
	if checksums {
		for _, at := range [][]string{nil, {"spec", "template"}, {"spec", "jobTemplate", "spec", "template"}} {
			for _, field := range []string{"annotations", "labels"} {
				path := slices.Concat(at, []string{"metadata", field})
				for key, value := range data.Map(o.Manifest, path...) {
					if checksum().MatchString(data.String(value)) {
						add(append(path, key)...)
					}
				}
			}
		}
	}
	pointers = slices.DeleteFunc(pointers, func(p string) bool { return pointer(p).Get(o.Manifest) == nil })
	return slices.Compact(slices.Sorted(slices.Values(pointers)))
}

func pointer(text string) fields.Pointer { return data.Steps(text) }

// secretRecipes lists the keys whose recipes hold a SOPS file, or text that may be secret. Text
// that a provider puts around a generated value, such as a database's address, is not.
func secretRecipes(o *desired.Object, byProvider bool) (keys []string) {
	for key, late := range o.Late {
		secret := func(leaf object.Late) bool { return leaf.Sops != nil || leaf.Text != "" && !byProvider }
		if slices.ContainsFunc(recipe.Leaves(late), secret) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// split parts an object into what anyone may know, and the rest, which is nil if nothing is secret.
func split(o *desired.Object, hidden, hiddenLate []string) (item, *sealed) {
	public := *o.Object
	public.Body, public.After = o.Manifest, o.Waits.Edges
	if public.Record != nil {
		public.Record = &object.Record{}
	}
	it := item{Object: &public, Groups: o.Waits.Groups, Hidden: hidden, HiddenLate: hiddenLate}
	if len(hidden)+len(hiddenLate) == 0 {
		return it, nil
	}
	secret := &sealed{Ref: o.Ref, Values: valuesAt(o.Manifest, hidden)}
	public.Body, public.Late = data.CloneMap(o.Manifest), maps.Clone(o.Late)
	for _, p := range hidden {
		pointer(p).Set(public.Body, placeholder)
	}
	for _, key := range hiddenLate {
		if secret.Late == nil {
			secret.Late = map[string]object.Late{}
		}
		secret.Late[key], public.Late[key] = o.Late[key], withoutSecrets(o.Late[key])
	}
	return it, secret
}

func valuesAt(body map[string]any, pointers []string) map[string]any {
	values := make(map[string]any, len(pointers))
	for _, p := range pointers {
		values[p] = pointer(p).Get(body)
	}
	return values
}

func withoutSecrets(late object.Late) object.Late {
	if late.Text != "" {
		late.Text = placeholder
	}
	if late.Sops != nil {
		late.Sops = &object.Sops{File: late.Sops.File, Key: late.Sops.Key}
	}
	late.Concat = slices.Clone(late.Concat)
	for i, part := range late.Concat {
		late.Concat[i] = withoutSecrets(part)
	}
	return late
}

// same reports whether two seals were made from the same declaration.
func (s sealed) same(other sealed) bool {
	s.Decrypted, other.Decrypted = nil, nil
	return fields.Hash(s) == fields.Hash(other)
}

// readableLive reports whether all that was taken out of an item can be read from the live object.
func (it item) readableLive() bool {
	inList := func(p string) bool {
		return slices.ContainsFunc(pointer(p), func(step string) bool {
			_, err := strconv.Atoi(step)
			return err == nil
		})
	}
	return it.Object.Hook == nil && it.HiddenLate == nil && !slices.ContainsFunc(it.Hidden, inList)
}

// fromLive reads an item's secret values from its live object. They count only if they are those that were last applied.
func (it item) fromLive(live map[string]any, cluster object.Cluster, fingerprint string) (sealed, bool) {
	secret := sealed{Ref: it.Object.Ref, Values: valuesAt(live, it.Hidden)}
	set, err := desired.NewSet(&object.Set{Cluster: cluster, Objects: []*object.Object{it.unsealed(secret)}})
	return secret, err == nil && live != nil && strings.HasPrefix(fingerprint, set.Objects[0].Hash)
}

// unsealed gives the object as it was declared.
func (it item) unsealed(secret sealed) *object.Object {
	o := *it.Object
	o.Body, o.Late = data.CloneMap(o.Body), maps.Clone(o.Late)
	for _, p := range it.Hidden {
		pointer(p).Set(o.Body, data.Clone(secret.Values[p]))
	}
	for key, late := range secret.Late {
		if plain, err := base64.StdEncoding.DecodeString(secret.Decrypted[key]); err == nil && len(plain) > 0 && late.Sops != nil {
			sops := *late.Sops
			sops.Decrypted = string(plain)
			late.Sops = &sops
		}
		o.Late[key] = late
	}
	return &o
}

// masked gives the object with placeholders, which differ where its seal does.
func (it item) masked() *object.Object {
	o := *it.Object
	o.Body = data.CloneMap(o.Body)
	for _, p := range it.Hidden {
		pointer(p).Set(o.Body, placeholder+" "+string(it.Seal))
	}
	return &o
}
