package desired

import (
	"cmp"
	"maps"
	"runtime"
	"slices"

	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/internal/base/redact"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/internal/kube/celexpr"
	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/internal/rules/restart"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/fields"
	"podc.dev/podc/runtime/internal/late"
)

// Set is a compiled set, ready for any number of passes.
type Set struct {
	Compiled *object.Set
	// Objects are in apply order.
	Objects []*Object
	// Hooks are those that are not among Objects.
	Hooks []*Object
	// Revision covers the objects, and the rules by which they are applied. It is never shown: see ShownRevision.
	Revision string
	// Sources tells which copies have been pointed elsewhere.
	Sources late.Sources
	// Revealed holds the values of the placeholders. They are never shown.
	Revealed late.Revealed

	// withoutValues is Revision less the values of Secrets.
	withoutValues string
	byRef         map[object.Ref]*Object
	read          map[object.Ref]bool
}

// NewSet prepares a compiled set.
func NewSet(compiled *object.Set) (*Set, error) { return NewRevealedSet(compiled, late.Revealed{}) }

// NewRevealedSet prepares a set that may have placeholders. Compiled keeps those, and only Objects and Hooks have the values.
func NewRevealedSet(compiled *object.Set, revealed late.Revealed) (*Set, error) {
	s := &Set{Compiled: compiled, Revealed: revealed, Objects: make([]*Object, len(compiled.Objects)), byRef: map[object.Ref]*Object{}}
	places := make([]int, len(s.Objects))
	for i := range places {
		places[i] = i
	}
	var conditions celexpr.Cache
	var hidden *redact.Values
	if len(revealed.Values) > 0 {
		hidden = new(redact.New(slices.Collect(maps.Values(revealed.Values))...))
	}
	prepare := func(written *object.Object) *Object {
		filled, err := revealed.Fill(written)
		o := newObject(filled, compiled.Cluster.Name, &conditions)
		o.Invalid, o.hidden = cmp.Or(err, o.Invalid), hidden
		return o
	}
	err := parallel.Each(runtime.GOMAXPROCS(0), slices.Collect(slices.Chunk(places, 64)), func(chunk []int) error {
		for _, i := range chunk {
			s.Objects[i] = prepare(compiled.Objects[i])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, hook := range compiled.Hooks {
		s.Hooks = append(s.Hooks, prepare(hook))
	}
	split := edges.Splitter(compiled)
	for _, o := range slices.Concat(s.Objects, s.Hooks) {
		o.Waits = split(o.After)
	}
	s.Sources = late.SourcesOf(compiled)
	for _, o := range s.Objects {
		s.byRef[o.Ref] = o
	}
	s.markSleepers()
	s.read = map[object.Ref]bool{}
	for _, o := range s.Objects {
		o.RestartsFor = slices.DeleteFunc(o.RestartsFor, func(read restart.Read) bool { return s.byRef[read.Source] == nil })
		for _, read := range o.RestartsFor {
			s.read[read.Source] = true
		}
	}
	// What is recalled only to be shown leaves the revision as it is.
	declared := slices.DeleteFunc(slices.Concat(s.Objects, s.Hooks), func(o *Object) bool { return o.Withheld })
	revision := hashAll(declared, ruleHashes(compiled))
	s.Revision, s.withoutValues = revision.whole, revision.withoutValues
	s.coverReleases()
	return s, nil
}

// Get returns an object of the set, or nil.
func (s *Set) Get(ref object.Ref) *Object { return s.byRef[ref] }

// IsRead reports whether a change of a ConfigMap or Secret may restart a workload of the set.
func (s *Set) IsRead(ref object.Ref) bool { return s.read[ref] }

// Targets says how to read objects.
func Targets(objects []*Object) []kube.Target {
	targets := make([]kube.Target, len(objects))
	for i, o := range objects {
		targets[i] = o.Target()
	}
	return targets
}

// ruleHashes has a hash for each thing that governs a set's objects and shows in none of them.
func ruleHashes(set *object.Set) []string {
	rules := []string{}
	add := func(rule ...any) { rules = append(rules, fields.Hash(rule)) }
	policy, usual := set.Policy, object.DefaultPolicy()
	if policy.Prune != usual.Prune || policy.Autonomy != usual.Autonomy {
		add("policy", policy.Prune, policy.Autonomy)
	}
	if policy.Retries > 0 || policy.OnFailure != "" || policy.Keep > 0 {
		add("history", policy.Retries, policy.OnFailure, policy.Keep)
	}
	for _, gate := range policy.Gates {
		add("gate", gate.Name, gate.Kind, gate.Namespace, gate.Require, gate.Level)
	}
	if len(policy.Stages) > 0 {
		add("stages", policy.Stages)
	}
	for _, app := range set.Apps {
		for _, on := range app.DependsOn {
			add("dependsOn", app.Instance, on)
		}
		if app.Timeout > 0 || app.NoWait {
			add("wait", app.Instance, app.Timeout, app.NoWait)
		}
		if app.OwnedBy != "" {
			add("ownedBy", app.Instance, app.OwnedBy)
		}
	}
	for _, o := range set.Objects {
		if o.Stateful {
			add("stateful", o.Ref)
		}
	}
	for _, frozen := range set.Frozen {
		add("frozen", frozen.App, frozen.Cause)
	}
	return rules
}

// StageName returns a stage's name, which is empty for the instances that no stage lists.
func (s *Set) StageName(stage int) string {
	if stages := s.Compiled.Policy.Stages; stage < len(stages) {
		return stages[stage].Name
	}
	return ""
}
