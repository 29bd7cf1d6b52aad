// Package lazy puts off work that every command would otherwise do as the program starts.
package lazy

import (
	"regexp"
	"sync"
	"testing"
)

// Regexp compiles a pattern when it is first used. A test compiles it at once, so that a wrong one cannot go unseen.
func Regexp(pattern string) func() *regexp.Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	if testing.Testing() {
		compiled()
	}
	return compiled
}
