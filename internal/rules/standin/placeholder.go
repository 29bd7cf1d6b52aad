package standin

// A placeholder is a stand-in that may stay in any field of a compiled object, for the engine to replace.
// It has the form of a host name, which most fields accept. Its dot and its dash show if it has been tampered with.

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/lazy"
	"podc.dev/podc/object"
)

const (
	// Pattern is a regular expression for a placeholder.
	Pattern = `hidden-[0-9a-f]{16}\.podc`
	// BesideNumber is one for the JSON of a placeholder and that of a number, with a space between.
	BesideNumber = `^"` + Pattern + `" -?\d|^-?\d\S* "` + Pattern + `"$`
)

var (
	placeholder = lazy.Regexp(Pattern)
	// remains matches what is left of a placeholder whose case or punctuation was changed, or whose end was cut.
	remains = lazy.Regexp(`(?i)hidden.?([0-9a-f]{16})|([0-9a-f]{16}).?podc`)
)

// Placeholder returns the text that stands for a late value. It changes with the recipe, and says nothing of the value.
func Placeholder(of object.StandIn) string {
	text, _ := json.Marshal(of) // A recipe always encodes.
	return PlaceholderFor(string(text))
}

// PlaceholderFor returns the placeholder for something that identifies a value, such as its ciphertext.
func PlaceholderFor(identity string) string {
	return fmt.Sprintf("hidden-%.8x.podc", sha256.Sum256([]byte(identity)))
}

// Placeholders lists those in a text, as they are or at any depth of base64.
func Placeholders(text string) (found []string) {
	Replace(text, func(name string) string {
		found = append(found, name)
		return name
	})
	return found
}

// Replace puts other texts in the place of the placeholders, as they are or at any depth of base64.
func Replace(text string, with func(placeholder string) string) string {
	text = base64Run().ReplaceAllStringFunc(text, func(run string) string {
		decoded, _ := decode(run)
		if replaced := Replace(decoded, with); replaced != decoded {
			return base64.StdEncoding.EncodeToString([]byte(replaced))
		}
		return run
	})
	return placeholder().ReplaceAllStringFunc(text, with)
}

// ReplaceIn is Replace for a copy of plain data.
func ReplaceIn(value any, with func(placeholder string) string) any {
	return data.Rewrite(value, func(_ []string, text string) string { return Replace(text, with) })
}

// Split cuts a text into literal parts, which have the even indexes, and placeholders.
func Split(text string) (parts []string) {
	end := 0
	for _, at := range placeholder().FindAllStringIndex(text, -1) {
		parts, end = append(parts, text[end:at[0]], text[at[0]:at[1]]), at[1]
	}
	return append(parts, text[end:])
}

// Damaged lists the placeholders of which a text has only remains.
func Damaged(text string) (found []string) {
	for _, match := range remains().FindAllStringSubmatch(placeholder().ReplaceAllString(text, " "), -1) {
		found = append(found, "hidden-"+strings.ToLower(match[1]+match[2])+".podc")
	}
	return found
}

// Longer returns a probe for a placeholder.
func Longer(placeholder string) string { return "probe-of-another-length." + placeholder }

// Computed lists the fields, other than checksums, in which an object that was made with
// Longer placeholders differs by more than those from the one that was made with the usual ones.
func Computed(body, probed map[string]any) [][]string {
	expected := data.Map(ReplaceIn(body, Longer))
	return slices.DeleteFunc(differences(nil, expected, probed), func(path []string) bool {
		return isChecksum(path, data.String(data.At(expected, path...)), data.String(data.At(probed, path...)))
	})
}
