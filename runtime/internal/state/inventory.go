// Package state keeps a cluster name's inventory in the cluster.
//
// The inventory is one gzipped JSON document. A head Secret holds its start and
// its checksum; what does not fit goes into shards, which are written once,
// under names that no other save uses. A save writes the shards, then swaps the
// head under a precondition, and only then deletes the old shards. The swap is
// thus the one write that counts, and a kill on either side of it leaves a
// whole inventory.
//
// Invariants:
//   - Load gives exactly what some Save was given, or an error.
//   - State that is damaged, or in a newer format, is never overwritten.
//   - A save fails if another writer has saved since the load.
//   - A save with nothing new sends nothing.
package state

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"podc.dev/podc/internal/kube"
	"podc.dev/podc/internal/kube/stored"
	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/internal/rules/retention"
	"podc.dev/podc/object"
)

// Inventory is the records of one cluster name. It is safe for concurrent use.
// Slices and maps that it hands out are shared: replace them, never change them.
type Inventory struct {
	cluster object.Cluster

	mu        sync.Mutex
	records   map[object.Ref]Record
	summary   Summary
	instances map[object.Instance]Instance
	edits     int
	// order holds the records' refs, sorted. It is nil once one has come or gone.
	order []object.Ref
	// epoch is later than any in the records that were loaded, and loaded is their number.
	epoch, loaded int
	// absent says that nothing was stored, and that Rebuild has yet to look for a reason.
	absent     bool
	rebuilding sync.Mutex

	saving sync.Mutex
	saved  int
	store  *stored.Store
	layout *layout
}

func newInventory(store *stored.Store, layout *layout, doc document) *Inventory {
	records := make(map[object.Ref]Record, len(doc.Records))
	epoch := 0
	for _, record := range doc.Records {
		records[record.Ref] = record
		epoch = max(epoch, record.Joined, record.Left.Epoch)
	}
	instances := make(map[object.Instance]Instance, len(doc.Instances))
	for _, instance := range doc.Instances {
		instances[instance.App] = instance
		epoch = max(epoch, instance.Joined)
	}
	return &Inventory{
		cluster: layout.cluster, store: store, layout: layout,
		records: records, instances: instances, summary: doc.Summary,
		epoch: epoch + 1, loaded: len(records), absent: store.Index().Save == "",
	}
}

// Get returns an object's record.
func (i *Inventory) Get(ref object.Ref) (Record, bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	record, ok := i.records[ref]
	return record, ok
}

// Records returns every record, by ref.
func (i *Inventory) Records() []Record {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.sortedRecords()
}

func (i *Inventory) sortedRecords() []Record {
	if len(i.records) == 0 {
		return nil
	}
	if i.order == nil {
		i.order = slices.AppendSeq(make([]object.Ref, 0, len(i.records)), maps.Keys(i.records))
		slices.SortFunc(i.order, object.Ref.Compare)
	}
	records := make([]Record, len(i.order))
	for n, ref := range i.order {
		records[n] = i.records[ref]
	}
	return records
}

func (i *Inventory) snapshot() (doc document, edits int) {
	i.mu.Lock()
	defer i.mu.Unlock()
	return document{Summary: i.summary, Records: i.sortedRecords(), Instances: i.sortedInstances()}, i.edits
}

// Update changes an object's record, making one if there is none.
func (i *Inventory) Update(ref object.Ref, change func(*Record)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	before, recorded := i.records[ref]
	after := before
	change(&after)
	after.Ref = ref
	if !before.Equal(after) {
		i.records[ref] = after
		i.edits++
		if !recorded {
			i.order = nil
		}
	}
}

// Declare notes that an object is desired and may be about to be written. The
// uid is the live object's, or empty when a new object is about to be made:
// an old UID would disown the new object if the run were killed just after.
//
// What the object depended on before is kept until Settle, since the live
// object may go on needing it if the write fails.
func (i *Inventory) Declare(o *object.Object, waits edges.Waits, uid string) {
	i.Update(o.Ref, func(r *Record) {
		if r.App != o.App {
			r.Joined = i.epoch
		}
		r.Version, r.App, r.UID, r.Wave = kube.VersionOf(o.Body), o.App, uid, o.Wave
		r.addDependencies(waits)
		r.Hook, r.Retained = o.Hook != nil, retention.For(o, r.Generated...)
		r.StaleSince, r.Left = time.Time{}, Departure{}
	})
}

// Settle notes that a recorded object now stands as it is desired.
func (i *Inventory) Settle(o *object.Object, waits edges.Waits) {
	if _, recorded := i.Get(o.Ref); recorded {
		i.Update(o.Ref, func(r *Record) {
			r.After, r.Groups, r.Retained = nil, nil, retention.For(o, r.Generated...)
			r.addDependencies(waits)
		})
	}
}

// Drop forgets an object.
func (i *Inventory) Drop(ref object.Ref) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if _, ok := i.records[ref]; ok {
		delete(i.records, ref)
		i.order = nil
		i.edits++
	}
}

// Summary returns what is remembered of the set as a whole.
func (i *Inventory) Summary() Summary {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.summary
}

// UpdateSummary changes the summary in one step. Change must not call the inventory.
func (i *Inventory) UpdateSummary(change func(*Summary)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	summary := i.summary
	change(&summary)
	if reflect.DeepEqual(summary, i.summary) {
		return
	}
	// As stored, an empty list is the same as none.
	before, _ := json.Marshal(i.summary)
	after, _ := json.Marshal(summary)
	if !bytes.Equal(before, after) {
		i.summary = summary
		i.edits++
	}
}
