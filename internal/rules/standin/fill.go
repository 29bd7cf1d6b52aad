package standin

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/internal/rules/link"
	"podc.dev/podc/object"
)

var (
	errMisplaced = errors.New("would hold a late value, which may stand only in a Secret's data")
	errUnencoded = errors.New("takes a late value to be base64 already")
	errUnrolled  = errors.New("is a checksum over a late value, and podc cannot restart the pods of this kind when the value changes")
)

// Objection is a field in which a late value cannot be filled in.
type Objection struct {
	Path []string
	// Cause goes on from the field's name.
	Cause error
	// Value is the late value, if the field shows which.
	Value *Value
}

// Filled says what Fill has found in an object.
type Filled struct {
	// Whole holds the keys of a Secret that are one late value, and nothing more.
	Whole map[string]*Value
	// Checksum says that a workload has a checksum over a late value. It is left as
	// the stand-ins make it, so it follows all but the late values.
	Checksum   bool
	Objections []Objection
}

// Misplaced lists the fields of an object, other than a Secret's values, that show a stand-in.
func (t Table) Misplaced(body map[string]any) (objections []Objection) {
	secret := isSecret(body)
	var search func(path []string, value any)
	search = func(path []string, value any) {
		for key, field := range children(value) {
			at := append(slices.Clip(path), key)
			text, _ := field.(string)
			if p, found := t.first(key); found {
				objections = append(objections, Objection{path, errMisplaced, p.value})
			} else if p, found := t.first(text); found && (!secret || !isValue(at)) {
				objections = append(objections, Objection{at, errMisplaced, p.value})
			} else {
				search(at, field)
			}
		}
	}
	search(nil, body)
	slices.SortFunc(objections, func(a, b Objection) int { return slices.Compare(a.Path, b.Path) })
	return objections
}

// Fill compares an object that was made with the stand-ins with the one that was made with the
// probes. Each key of a Secret that holds late values gets, in stringData, the recipe for it.
func (t Table) Fill(body, probed map[string]any) Filled {
	filled := Filled{Whole: map[string]*Value{}, Objections: t.Misplaced(body)}
	if filled.Objections != nil {
		return filled
	}
	for _, path := range differences(nil, body, probed) {
		text, other := data.String(data.At(body, path...)), data.String(data.At(probed, path...))
		var err error
		switch {
		case isSecret(body) && isValue(path):
			filled.Whole[path[1]], err = t.fillKey(body, path[0], path[1], text, other)
		case isChecksum(path, text, other):
			_, filled.Checksum = link.PodPath(object.RefOf(body))
			if !filled.Checksum && len(path) > 3 {
				err = errUnrolled
			}
		default:
			err = errComputed
		}
		if err != nil {
			shown, _ := t.first(text)
			filled.Objections = append(filled.Objections, Objection{path, err, shown.value})
		}
	}
	// A key that a probe leaves as it was has been cut short.
	for _, field := range []string{"data", "stringData"} {
		for key, value := range data.Map(body, field) {
			if shown, found := t.first(data.String(value)); found && filled.Objections == nil {
				filled.Objections = append(filled.Objections, Objection{[]string{field, key}, errComputed, shown.value})
			}
		}
	}
	maps.DeleteFunc(filled.Whole, func(_ string, v *Value) bool { return v == nil })
	return filled
}

func (t Table) fillKey(secret map[string]any, field, key, text, probed string) (*Value, error) {
	if field == "data" {
		if pattern().MatchString(text) {
			return nil, errUnencoded
		}
		text, _ = decode(text)
		probed, _ = decode(probed)
	}
	if _, found := t.first(text); !found {
		return nil, errComputed
	}
	parts, err := t.trace(text, probed)
	if err != nil {
		return nil, err
	}
	// As in the API server, stringData wins over data.
	if field == "stringData" || data.Map(secret, "stringData")[key] == nil {
		data.Ensure(secret, "stringData")[key] = written(parts)
	}
	delete(data.Map(secret, "data"), key)
	return whole(parts), nil
}

func isSecret(body map[string]any) bool { return object.RefOf(body).GroupKind() == "Secret" }

func isValue(path []string) bool {
	return len(path) == 2 && (path[0] == "data" || path[0] == "stringData")
}

var digest = lazy.Regexp(`^[0-9a-f]{7,128}$`)

// isChecksum reports whether a field is an annotation or a label that holds a digest.
func isChecksum(path []string, text, probed string) bool {
	marks := len(path) >= 3 && slices.Contains([]string{"annotations", "labels"}, path[len(path)-2])
	return marks && digest().MatchString(text) && digest().MatchString(probed)
}

// differences lists the deepest paths at which two values differ.
func differences(path []string, a, b any) (found [][]string) {
	if reflect.DeepEqual(a, b) {
		return nil
	}
	mine, theirs := children(a), children(b)
	keys := slices.Sorted(maps.Keys(mine))
	if len(keys) == 0 || !slices.Equal(keys, slices.Sorted(maps.Keys(theirs))) {
		return [][]string{path}
	}
	for _, key := range keys {
		found = append(found, differences(append(slices.Clip(path), key), mine[key], theirs[key])...)
	}
	return found
}

// children gives the fields of a map, or the items of a list by index.
func children(value any) map[string]any {
	list, isList := value.([]any)
	if !isList {
		return data.Map(value)
	}
	items := make(map[string]any, len(list))
	for i, item := range list {
		items[strconv.Itoa(i)] = item
	}
	return items
}
