package flux

// A variable is secret, whatever its name, if it is a password, or a key of a Secret that no other object reads.

import (
	"podc.dev/podc/internal/author/importer"
	"podc.dev/podc/internal/base/lazy"
)

// uses says where objects have a variable. The first two are for one that is a whole value.
type uses struct{ asPassword, asKey, outsideSecrets bool }

var plainVariable = lazy.Regexp(`\$\{(\w+)[^{}]*\}`)

// noteUses looks at an object before its variables are replaced.
func (r *reader) noteUses(o *object) {
	importer.Replace(o.body, func(v importer.Scalar) any {
		inSecret := o.id().kind == "Secret" && (v.Path[0] == "data" || v.Path[0] == "stringData")
		for _, match := range plainVariable().FindAllStringSubmatch(v.Text, -1) {
			name, isWhole := match[1], match[0] == v.Text
			if known := o.owner.variables.known[name]; known != nil && !wholeMark().MatchString(known.text) {
				was := r.uses[name]
				r.uses[name] = uses{
					asPassword:     was.asPassword || isWhole && importer.TakesPassword(v.Name),
					asKey:          was.asKey || isWhole && inSecret,
					outsideSecrets: was.outsideSecrets || !inSecret,
				}
			}
		}
		return nil
	})
}

func (r *reader) usedAsSecrets() map[string]bool {
	names := map[string]bool{}
	for name, used := range r.uses {
		if used.asPassword || used.asKey && !used.outsideSecrets {
			names[name] = true
		}
	}
	return names
}
