// Package bind decides which provider serves each need, and resolves the facts.
package bind

import (
	"context"
	"errors"

	"podc.dev/podc/diag"
	"podc.dev/podc/lang"
)

type instance struct{}

// Resolve loads a tree and binds its needs. Mistakes in the tree come back as the
// result's diagnostics; an error means that it could not be read, or ctx ended.
func Resolve(ctx context.Context, options lang.Options, builtins Builtins) (*Result, error) {
	return nil, errors.New("binding is not available yet")
}

// Locate finds the line that set a value.
func (i *Instance) Locate(path ...string) diag.Range { return i.Origin }

// LocateKey is Locate for a mistake in a field's name.
func (i *Instance) LocateKey(path ...string) diag.Range { return i.Origin }

// Path resolves a relative path that stands at `at`, against the file that wrote it.
func (i *Instance) Path(written string, at ...string) Path { return Path{} }

// Mentions reports whether a cluster file gives this text to the instance or to one of its providers.
func (i *Instance) Mentions(text string) bool { return false }
