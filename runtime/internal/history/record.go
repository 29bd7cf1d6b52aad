package history

// Recording a pass.

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/desired"
	"podc.dev/podc/runtime/internal/state"
)

// Pass is an apply that is about to write.
type Pass struct {
	Set   *desired.Set
	Scope desired.Scope
	// Records and Summary are the inventory's, as the pass found it. Failed says which instances it has as failed.
	Records map[object.Ref]state.Record
	Summary state.Summary
	Failed  map[object.Instance]bool
	// Filled holds the data of each Secret that has late values, as the pass is to write it.
	Filled map[object.Ref]map[string]any
	// Entry is the one to add, less its number and causes.
	Entry Entry
}

// Recording is one pass's part in the history. It is not safe for concurrent use.
type Recording struct {
	reader
	pass Pass
	// was is the stored index, and index the one that is to be.
	was, index Index
	// Number is that of the pass's entry, or 0 if it declares nothing new.
	Number int

	changedShards map[int]bool
	// unwritten holds the seals that are yet to reach their vaults, by namespace, and urgent the namespaces for which that cannot wait.
	unwritten map[string]map[sealID]sealed
	urgent    map[string]bool
	// dropped holds the seals that trimming has left with no step.
	dropped map[sealID]bool
}

// Prepare works out what a pass adds to the history. It writes nothing.
func (s Store) Prepare(ctx context.Context, pass Pass) (*Recording, error) {
	index, err := s.Read(ctx)
	if err != nil {
		return nil, err
	}
	r := &Recording{
		reader: reader{Store: s}, pass: pass, was: index, index: index.clone(), changedShards: map[int]bool{},
		unwritten: map[string]map[sealID]sealed{}, urgent: map[string]bool{}, dropped: map[sealID]bool{},
	}
	if index.Last == 0 {
		if err := r.addFound(ctx); err != nil {
			return nil, err
		}
	}
	_, hasSettings := r.index.Tracks[object.Instance{}]
	covers := func(app object.Instance) bool {
		return pass.Scope.Covers(app) || app == object.Instance{} && !hasSettings
	}
	drafts := draftsOf(pass.Set, covers)
	var gone []object.Instance
	for _, app := range r.index.Instances() {
		if pass.Scope.Whole() && covers(app) && drafts[app] == nil && r.index.Tracks[app].Present().Exists() {
			gone = append(gone, app)
		}
	}
	r.Number, err = r.add(ctx, pass.Entry, drafts, gone)
	return r, err
}

// Changes reports whether Begin has anything to write.
func (r *Recording) Changes() bool { return r.index.Last != r.was.Last }

// add makes an entry of the drafts that differ from the present, and of the instances that are gone, if there are any.
func (r *Recording) add(ctx context.Context, entry Entry, drafts map[object.Instance]*draft, gone []object.Instance) (int, error) {
	entry.Number = r.index.Last + 1
	var causes []Cause
	for _, app := range slices.SortedFunc(maps.Keys(drafts), object.Instance.Compare) {
		d, present := drafts[app], r.index.Tracks[app].Present()
		if d.digest == present.Digest && (present.Seals == nil || present.Good() && r.asApplied(d)) {
			continue
		}
		old, err := r.presentVersion(ctx, app)
		if err != nil {
			return 0, err
		}
		r.seal(ctx, d, old)
		step := Step{Entry: entry.Number, Outcome: Progressing, Digest: d.digest, Seals: d.seals()}
		if step.Same(present) {
			continue
		}
		if app == (object.Instance{}) {
			step.Outcome = Ready
		}
		if err := r.push(ctx, app, step, d.version); err != nil {
			return 0, err
		}
		r.rescue(ctx, old, step.Seals)
		causes = append(causes, causesOf(app, present.Exists(), old, d.version)...)
	}
	for _, app := range gone {
		old, err := r.presentVersion(ctx, app)
		if err != nil {
			return 0, err
		}
		r.rescue(ctx, old, nil)
		track := r.index.Tracks[app]
		track.Steps = append(slices.Clip(track.Steps), Step{Entry: entry.Number, Outcome: Removed})
		r.index.Tracks[app] = track
		causes = append(causes, Cause{Kind: causeRemoved, Subject: app.String(), Message: "was removed", Apps: []object.Instance{app}})
	}
	if causes == nil {
		return 0, nil
	}
	entry.Causes = append(entry.Causes, summarize(causes)...)
	r.index.Last, r.index.Entries = entry.Number, append(r.index.Entries, entry)
	return entry.Number, nil
}

// presentVersion is empty for an instance that is new. A version that has been lost must not stop the history for good.
func (r *Recording) presentVersion(ctx context.Context, app object.Instance) (version, error) {
	present := r.index.Tracks[app].Present()
	if !present.Exists() {
		return version{}, nil
	}
	v, err := r.version(ctx, r.index, app, present)
	if errors.Is(err, errMissing) {
		return version{}, nil
	}
	return v, err
}

// asApplied reports whether the inventory has a draft's secret values as last applied.
func (r *Recording) asApplied(d *draft) bool {
	for i, o := range d.objects {
		if d.secrets[i] != nil && o.Hook == nil && !strings.HasPrefix(r.pass.Records[o.Ref].Fingerprint, o.Hash) {
			return false
		}
	}
	return true
}

// push adds a step, with its version.
func (r *Recording) push(ctx context.Context, app object.Instance, step Step, v version) error {
	track, known := r.index.Tracks[app]
	if !known {
		track.Shard = r.index.place(v)
	}
	s, err := r.shardAt(ctx, track.Shard)
	if err != nil {
		return err
	}
	if step.Version, err = s.put(v); err != nil {
		return err
	}
	track.Steps = append(slices.Clip(track.Steps), step)
	r.index.Tracks[app], r.changedShards[track.Shard] = track, true
	return nil
}

// Begin stores the entry. Values that it cannot store yet are left to End.
func (r *Recording) Begin(ctx context.Context) error {
	if !r.Changes() {
		return nil
	}
	r.trim()
	versions, seals := names(r.was, r.index)
	r.beginVaults(ctx, seals)
	err := parallel.Each(workers, slices.Collect(maps.Keys(r.changedShards)), func(n int) error {
		s, err := r.shardAt(ctx, n)
		if err != nil {
			return err
		}
		s.keepOnly(versions)
		return r.shard(n).Write(ctx, *s)
	})
	if err != nil {
		return err
	}
	// The pass may be long, and nothing after this reads a shard.
	r.shards.reads = nil
	return r.indexDocument().Write(ctx, r.index)
}

func (r *Recording) trim() {
	_, before := names(r.index)
	r.index.trim(cmp.Or(r.pass.Set.Compiled.Policy.Keep, object.DefaultKeep))
	_, after := names(r.index)
	for id := range before {
		if !after[id] {
			r.dropped[id] = true
		}
	}
}

// Ending is how an instance's part of a pass ended.
type Ending struct{ Outcome, Message string }

// End notes how the present step of each instance has ended, and reports whether all are good.
// A step that was once ready stays so: it is still one to return to.
func (r *Recording) End(ctx context.Context, endings map[object.Instance]Ending) (settled bool, err error) {
	err = r.indexDocument().Change(ctx, func(stored *Index) error {
		// Another pass of this process may have written since.
		r.index, settled = stored.clone(), true
		for app, track := range r.index.Tracks {
			step, end := track.Present(), endings[app]
			news := end.Outcome != "" && end.Outcome != step.Outcome && (end.Outcome != Pending || step.Outcome == Progressing)
			if news && step.Exists() && step.Outcome != Ready {
				step.Outcome, step.Message = end.Outcome, end.Message
				track.Steps = append(slices.Clone(track.Steps[:len(track.Steps)-1]), step)
				r.index.Tracks[app] = track
			}
			settled = settled && (step.Good() || !step.Exists())
		}
		if stored.Last > 0 {
			r.trim()
			*stored = r.index
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	for id := range r.dropped {
		r.urgent[id.namespace()] = true
	}
	_, seals := names(r.index)
	return settled, r.writeVaults(ctx, seals)
}
