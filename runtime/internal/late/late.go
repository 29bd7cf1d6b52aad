// Package late fills in the values of Secrets that are only known at apply.
//
// Pods must restart when such a value changes, and the usual way, a hash of the
// value on the pod, lets anyone who can read pods test guesses at it. So values
// are only ever compared with the live ones. A key that changes gets a new
// token, made from the Secret's resourceVersion, in an annotation that is
// written together with the value; the pods that read the key carry a hash of
// the tokens. Until a first change there is no token, so taking a workload
// over, or losing the inventory, restarts nothing.
//
// Invariants:
//   - A generated value that is live is never replaced or removed unasked, and a new one is only
//     written on condition that the Secret is still as it was read.
//   - A generated value that is recorded and not live is an error, unless the
//     user asked for a new one.
//   - No value, and nothing computed from one, leaves a Secret's data, but where the tree has a placeholder for it.
package late

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/internal/rules/recipe"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/state"
)

// Filler follows the recipes of one pass. It is safe for concurrent use.
type Filler struct {
	client  *kube.Client
	objects map[object.Ref]*object.Object
	allow   Allow
	// read holds the Secrets that the pods of the pass read, and awaited those that its objects wait for.
	read, awaited map[object.Ref]bool
	decrypted     decrypter

	observe  sync.Once
	observed kube.Snapshot

	mu sync.Mutex
	// filled holds what the Secrets of the pass have, or are about to.
	filled map[object.Ref]outcome
	// plain holds their other keys.
	plain map[object.Ref]map[string]string
}

type outcome struct {
	values, tokens map[string]string
}

// Allow says what the user has allowed to happen to generated values.
type Allow struct {
	// Regenerate lists the Secrets in which lost ones may be made anew.
	Regenerate []object.Ref
	// Drop removes those whose keys have left the tree.
	Drop bool
}

// New returns a filler for the objects of a pass.
func New(client *kube.Client, objects []*object.Object, allow Allow) *Filler {
	f := &Filler{
		client: client, allow: allow, objects: map[object.Ref]*object.Object{},
		read: map[object.Ref]bool{}, awaited: map[object.Ref]bool{}, filled: map[object.Ref]outcome{},
		plain: map[object.Ref]map[string]string{},
	}
	seen := map[edges.List]bool{}
	for _, o := range objects {
		if o.Ref.GroupKind() == "Secret" {
			f.objects[o.Ref] = o
		}
		for _, ref := range Reads(o) {
			f.read[ref] = true
		}
		if seen[edges.ListOf(o.After)] {
			continue
		}
		seen[edges.ListOf(o.After)] = true
		for _, edge := range o.After {
			if edge.On.Kind == "Secret" {
				f.awaited[edge.On] = true
			}
		}
	}
	return f
}

// Filled says what Fill did.
type Filled struct {
	// Changed says that some late value differs from the live one.
	Changed bool
	// Fresh says that the Secret has a generated value that its record does not list yet.
	Fresh bool
}

// WaitingError says that a value's source does not exist yet.
type WaitingError struct {
	Source object.SecretKey
}

func (e *WaitingError) Error() string {
	return fmt.Sprintf("waiting for key %q of %s", e.Source.Key, e.Source.Secret())
}

// LostError says that generated values are recorded, and no longer there.
type LostError struct {
	Secret object.Ref
	Keys   []string
}

func (e *LostError) Error() string {
	return fmt.Sprintf("the value generated for %s is gone, and a new one would not match what was set up with it: "+
		"restore the Secret from a backup, or pass --regenerate %s", strings.Join(e.Keys, ", "), e.Secret)
}

// Fill puts a Secret's late values in body's data. Live is nil only if the
// Secret is known to be absent. A Secret of the pass must be filled before
// those that copy from it. With a WaitingError, body has all the other values.
func (f *Filler) Fill(ctx context.Context, o *object.Object, body, live map[string]any, record state.Record) (Filled, error) {
	f.Expect(o.Ref, body)
	s := filling{
		Filler: f, secret: o, record: record, live: valuesOf(live), values: map[string]string{},
		settled: live != nil && record.Filled == filledAt(o, live),
	}
	err := s.fill(ctx)
	tokens, changed := retoken(o, s.values, live, record)
	if err != nil && s.waiting == nil {
		// Nothing will be written, so nothing changes for the pods.
		s.values, tokens = s.live, tokensOf(live)
	}
	f.mu.Lock()
	f.filled[o.Ref] = outcome{s.values, tokens}
	f.mu.Unlock()
	if err != nil && s.waiting == nil {
		return Filled{}, err
	}

	for key, value := range s.values {
		data.Ensure(body, "data")[key] = encode(value)
	}
	setTokens(body, tokens)
	left := leftovers(o, live, record)
	if f.allow.Drop {
		changed = changed || len(left) > 0
	} else {
		keep(left, body, live)
	}
	if len(GeneratedKeys(o))+len(left) > 0 {
		// An apply ignores the resourceVersion when it creates, so one that no
		// Secret can have makes it a create and nothing else.
		version := "1"
		if live != nil {
			version = kube.ResourceVersion(live)
		}
		data.Ensure(body, "metadata")["resourceVersion"] = version
	}
	return Filled{Changed: changed || s.waiting != nil, Fresh: !slices.Equal(record.Generated, GeneratedKeys(o))}, err
}

// NoteRelabelled records that a write by podc has changed only a Secret's metadata.
func NoteRelabelled(record *state.Record, o *object.Object, before, after map[string]any) {
	if record.Filled == filledAt(o, before) {
		record.Filled = filledAt(o, after)
	}
}

// Note records that a Secret now stands as its recipes say.
func Note(record *state.Record, o *object.Object, stored map[string]any) {
	record.Generated, record.Filled = nil, ""
	if len(o.Late) > 0 {
		record.Generated, record.Filled = GeneratedKeys(o), filledAt(o, stored)
	}
}

// NoteRest records the generated values that a partial pass is about to use,
// and that a pass which was killed left in Secrets outside it, unrecorded.
func (f *Filler) NoteRest(ctx context.Context, set *object.Set, inventory *state.Inventory) error {
	for _, o := range set.Objects {
		if len(o.Late) == 0 || !f.read[o.Ref] && !f.awaited[o.Ref] || f.objects[o.Ref] != nil {
			continue
		}
		record, recorded := inventory.Get(o.Ref)
		keys := slices.DeleteFunc(GeneratedKeys(o), func(key string) bool { return slices.Contains(record.Generated, key) })
		if !recorded || len(keys) == 0 {
			continue
		}
		live, err := f.client.Get(ctx, o.Ref)
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", o.Ref, err)
		}
		keys = slices.DeleteFunc(keys, func(key string) bool { return data.String(live, "data", key) == "" })
		if len(keys) > 0 && kube.Owner(live) == set.Cluster.Name {
			inventory.Update(o.Ref, func(r *state.Record) {
				r.Generated = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Generated, keys))))
			})
		}
	}
	return nil
}

// GeneratedKeys lists the keys of a Secret that have a generated part.
func GeneratedKeys(o *object.Object) (keys []string) {
	for _, key := range slices.Sorted(maps.Keys(o.Late)) {
		if recipe.Generates(o.Late[key]) {
			keys = append(keys, key)
		}
	}
	return keys
}
