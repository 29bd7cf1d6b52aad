// Package late reads the recipes that stand in for a Secret's values until apply.
//
// Invariants:
//   - A recipe that is read has every default filled in.
//   - Nothing is generated, copied or decrypted here.
package late

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"podc.dev/podc/compile/internal/shape"
	"podc.dev/podc/diag"
	"podc.dev/podc/object"
)

const (
	defaultLength   = 32
	defaultAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	maxLength       = 4096
)

// Kinds lists the fields of which a late value has one.
func Kinds() []string { return []string{"generate", "secretRef", "sops", "concat"} }

// Reader reads the late values of one Secret.
type Reader struct {
	// Namespace is the Secret's.
	Namespace string
	// CheckCopy is called for each secretRef, and LoadSops for each sops, with where it stands.
	CheckCopy func(at *shape.Value, source object.SecretKey)
	LoadSops  func(at *shape.Value, sops *object.Sops)
}

// Read reads one late value.
func (r Reader) Read(v *shape.Value) object.Late { return r.read(v, Kinds()) }

func (r Reader) read(v *shape.Value, known []string) (late object.Late) {
	if !v.Struct(known...) {
		return late
	}
	kinds := slices.DeleteFunc(Kinds(), func(kind string) bool { return !v.Field(kind).Set() })
	if len(kinds) != 1 {
		v.Fail(diag.Conflict, "must have exactly one of %s", strings.Join(Kinds(), ", "))
		return late
	}
	switch recipe := v.Field(kinds[0]); kinds[0] {
	case "generate":
		late.Generate = generate(recipe)
	case "secretRef":
		if recipe.Struct("namespace", "name", "key") {
			late.SecretRef = &object.SecretKey{
				Namespace: cmp.Or(recipe.Field("namespace").Text(), r.Namespace),
				Name:      word(recipe.Field("name")),
				Key:       word(recipe.Field("key")),
			}
			r.CheckCopy(recipe, *late.SecretRef)
		}
	case "sops":
		if recipe.Struct("file", "key") {
			late.Sops = &object.Sops{File: word(recipe.Field("file")), Key: word(recipe.Field("key"))}
			if late.Sops.File != "" && late.Sops.Key != "" {
				r.LoadSops(recipe, late.Sops)
			}
		}
	case "concat":
		late.Concat = r.concat(recipe)
	}
	late.Escape = v.Field("escape").OneOf("url")
	return late
}

func (r Reader) concat(recipe *shape.Value) (parts []object.Late) {
	for _, part := range recipe.Items() {
		switch raw := part.Raw.(type) {
		case string:
			parts = append(parts, object.Late{Text: raw})
		case json.Number:
			parts = append(parts, object.Late{Text: string(raw)})
		case map[string]any:
			parts = append(parts, r.read(part, append(Kinds(), "escape")))
		default:
			part.Mismatch("a string or a late value")
		}
	}
	if list, ok := recipe.Raw.([]any); ok && len(list) == 0 {
		recipe.Fail(diag.Conflict, "must have at least one part")
	}
	return parts
}

func generate(recipe *shape.Value) *object.Generate {
	recipe.Struct("length", "alphabet", "prefix")
	length, _ := recipe.Field("length").Int(1, maxLength)
	alphabet := recipe.Field("alphabet")
	if text, ok := alphabet.Raw.(string); ok && len(slices.Compact([]rune(text))) < 2 {
		alphabet.Fail(diag.Conflict, "must hold at least two different characters")
	}
	return &object.Generate{
		Length:   cmp.Or(length, defaultLength),
		Alphabet: cmp.Or(alphabet.Text(), defaultAlphabet),
		Prefix:   recipe.Field("prefix").Text(),
	}
}

func word(v *shape.Value) string {
	if v.Raw == "" {
		v.Fail(diag.Conflict, "must not be empty")
	}
	return v.Required().Text()
}

// Annotation gives recipes as the JSON of podc.dev/late: as they would be
// written, and without ciphertext.
func Annotation(recipes map[string]object.Late) string {
	written := make(map[string]any, len(recipes))
	for key, late := range recipes {
		written[key] = asWritten(late)
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(written)
	return strings.TrimSpace(out.String())
}

func asWritten(late object.Late) any {
	written := map[string]any{}
	switch {
	case late.Generate != nil:
		recipe := map[string]any{"length": late.Generate.Length}
		if late.Generate.Alphabet != defaultAlphabet {
			recipe["alphabet"] = late.Generate.Alphabet
		}
		if late.Generate.Prefix != "" {
			recipe["prefix"] = late.Generate.Prefix
		}
		written["generate"] = recipe
	case late.SecretRef != nil:
		written["secretRef"] = late.SecretRef
	case late.Sops != nil:
		written["sops"] = object.Sops{File: late.Sops.File, Key: late.Sops.Key}
	case late.Concat != nil:
		var parts []any
		for _, part := range late.Concat {
			parts = append(parts, asWritten(part))
		}
		written["concat"] = parts
	default:
		return late.Text
	}
	if late.Escape != "" {
		written["escape"] = late.Escape
	}
	return written
}
