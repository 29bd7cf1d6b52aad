package compile

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/object"
)

// nameHooks names each hook that has only a generateName. The name is the same
// at every render, so that each run takes the place of the last.
func (a *app) nameHooks() {
	// The server, too, keeps five characters of a label's 63 for the suffix.
	const longestPrefix = 58
	seen := map[string]int{}
	for _, d := range a.drafts {
		if d.Hook == nil {
			continue
		}
		metadata := data.Map(d.Body, "metadata")
		prefix := data.String(metadata, "generateName")
		if prefix == "" || data.String(metadata, "name") != "" {
			continue
		}
		place := fmt.Sprintln(d.App, d.Release, d.template, prefix)
		seen[place]++
		sum := sha256.Sum256(fmt.Append(nil, place, seen[place]))
		metadata["name"] = fmt.Sprintf("%.*s%.5s", longestPrefix, prefix, fmt.Sprintf("%x", sum))
	}
}

// setHooksAside takes out of an app's objects the hooks that no install or upgrade
// makes, and those that share their name with an earlier hook of their release.
func (c *compiler) setHooksAside(a *app) {
	type name struct {
		release string
		ref     object.Ref
	}
	taken := map[name]bool{}
	a.drafts = slices.DeleteFunc(a.drafts, func(d *draft) bool {
		if d.Hook == nil {
			return false
		}
		if d.Hook.Applies() && !taken[name{d.Release, d.Ref}] {
			taken[name{d.Release, d.Ref}] = true
			return false
		}
		a.hooks = append(a.hooks, d)
		return true
	})
}

// checkHooks holds the hooks that were set aside to their annotations and the gates.
func (c *compiler) checkHooks(a *app) {
	for _, d := range a.hooks {
		c.readAnnotations(d)
		if !d.invalid {
			c.checkGates(d)
		}
	}
}
