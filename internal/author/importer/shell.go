package importer

import (
	"strings"

	"podc.dev/podc/internal/base/lazy"
)

var plainWord = lazy.Regexp(`^[\w./=:@-]+$`)

// Word quotes a text for a shell, if it needs that.
func Word(text string) string {
	if plainWord().MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
