package runtime

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"podc.dev/podc/internal/base/parallel"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/internal/rules/recipe"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/desired"
	"podc.dev/podc/runtime/internal/lease"
	"podc.dev/podc/runtime/internal/state"
)

const (
	// gathering lets a burst of changes come as one update. While changes keep coming, it grows with what an update costs.
	gathering, longestGathering = 50 * time.Millisecond, 250 * time.Millisecond
	// recheck is how often what no watch shows is read again: why an object is
	// not ready, whether a holder is still alive, whether a failure has passed.
	recheck = 5 * time.Second
	// watchLag is how long the watch of a new object may be behind the inventory that records it.
	watchLag = 20 * time.Second
)

// Update is what Watch has found.
type Update struct {
	// Status is whole, and is never changed afterwards. It is nil if Err says
	// why the inventory cannot be read.
	Status *Status
	// Changed lists the objects whose status differs from the last update's: all of them, at first.
	Changed []ObjectStatus
	Err     error
}

// Watch tells how a set stands, at first and then whenever that changes, until
// ctx ends. It follows the objects, the sources of their late values, the
// inventory and the Lease. While all is ready and nothing changes, it sends
// no request, but for the Secrets that placeholders are read from, and for the state of trees that run some of its instances.
// Calls of tell never overlap, and changes gather while one runs.
//
// While the API server is away, the objects' health is unknown.
func (e *Engine) Watch(ctx context.Context, set *object.Set, tell func(Update)) error {
	for {
		p, err := e.prepare(ctx, set)
		if err == nil {
			err = e.watch(ctx, p, tell)
		}
		if !errors.Is(err, errRevealedAnew) {
			return err
		}
	}
}

// errRevealedAnew ends a watch whose objects have changed, since a placeholder has another value.
var errRevealedAnew = errors.New("a hidden value has changed")

func (e *Engine) watch(ctx context.Context, p *desired.Set, tell func(Update)) error {
	c := newStatusCache(e, p)
	ctx, cancel := context.WithCancelCause(ctx)
	var group sync.WaitGroup
	defer group.Wait()
	defer cancel(nil)
	// The state and the Lease are watched by name, which needs no right beyond their namespace.
	for _, targets := range [][]kube.Target{c.targets, {{Ref: c.head}}, {{Ref: c.lease}}} {
		group.Go(func() {
			if err := e.client.Follow(ctx, targets, c.observe); err != nil {
				cancel(err)
			}
		})
	}
	ticker := time.NewTicker(recheck)
	defer ticker.Stop()
	var rested time.Time
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
			if len(p.Revealed.Values)+len(p.Revealed.Failures) > 0 && !p.Revealed.Equal(e.revealer.Reveal(ctx, e.client, p.Compiled)) {
				return errRevealedAnew
			}
			c.resync()
		case <-c.wake:
			time.Sleep(max(gathering, time.Until(rested)))
			began := time.Now()
			var update Update
			var changed bool
			if err := parallel.Guard(func() error { update, changed = c.refresh(ctx); return nil }); err != nil {
				return err
			}
			if changed && ctx.Err() == nil {
				tell(update)
			}
			rested = time.Now().Add(min(10*time.Since(began), longestGathering))
		}
	}
}

// statusCache keeps what the watches show, and the status that follows from it.
type statusCache struct {
	*Engine
	set         *desired.Set
	targets     []kube.Target
	head, lease object.Ref
	// copies lists, for each Secret, those that copy from it.
	copies map[object.Ref][]object.Ref
	wake   chan struct{}

	mu   sync.Mutex
	seen map[object.Ref]kube.Packed
	// unseen holds what no watch has shown yet, and dirty what must be judged again.
	unseen, dirty map[object.Ref]bool
	// existed holds the objects that a watch has ever shown to be there.
	existed map[object.Ref]bool

	// Only the loop of Watch touches the rest.
	inventory *state.Inventory
	status    *Status
	err       error
	// asked is when the owners of Status.Elsewhere were last read.
	asked time.Time
	// awaited says since when the inventory has had an object that no watch has shown to be there.
	awaited map[object.Ref]time.Time
}

func newStatusCache(e *Engine, set *desired.Set) *statusCache {
	c := &statusCache{
		Engine: e, set: set, targets: desired.Targets(set.Objects), copies: map[object.Ref][]object.Ref{}, wake: make(chan struct{}, 1),
		head:   state.Head(set.Compiled.Cluster),
		lease:  lease.Ref(set.Compiled.Cluster),
		seen:   map[object.Ref]kube.Packed{},
		unseen: map[object.Ref]bool{}, dirty: map[object.Ref]bool{},
		existed: map[object.Ref]bool{}, awaited: map[object.Ref]time.Time{},
	}
	for _, d := range set.Objects {
		c.unseen[d.Ref] = true
		for _, value := range d.Late {
			for _, key := range recipe.Sources(value) {
				source := key.Secret()
				if c.copies[source] == nil && set.Get(source) == nil {
					c.targets = append(c.targets, kube.Target{Ref: source, Version: "v1"})
				}
				c.copies[source] = append(c.copies[source], d.Ref)
			}
		}
	}
	c.unseen[c.head] = true
	return c
}

func (c *statusCache) observe(ref object.Ref, live map[string]any, err error) {
	packed := kube.Pack(live, err)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.set.Get(ref) != nil {
		c.seen[ref], c.existed[ref] = packed, c.existed[ref] || live != nil
	}
	delete(c.unseen, ref)
	c.markDirty(append(slices.Clip(c.copies[ref]), ref)...)
}

// observed may give a state that has come since the refresh began, which the next one then judges again.
func (c *statusCache) observed(ref object.Ref) (map[string]any, error) {
	c.mu.Lock()
	packed := c.seen[ref]
	c.mu.Unlock()
	return packed.Unpack()
}

// markDirty needs the lock to be held.
func (c *statusCache) markDirty(refs ...object.Ref) {
	for _, ref := range refs {
		c.dirty[ref] = true
	}
	if len(c.unseen) == 0 && len(refs) > 0 {
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

// resync marks what may have changed without a watch showing it.
func (c *statusCache) resync() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		c.markDirty(c.head)
	}
	if c.status == nil {
		return
	}
	if c.status.Holder != "" || c.ownersAreDue() {
		c.markDirty(c.lease)
	}
	c.markDirty(slices.Collect(maps.Keys(c.awaited))...)
	for _, o := range c.status.Objects {
		if o.Health == HealthProgressing || o.Health == HealthFailed {
			c.markDirty(o.Ref)
		}
	}
}

func (c *statusCache) ownersAreDue() bool {
	return len(c.status.Elsewhere) > 0 && time.Since(c.asked) > time.Minute
}

// refresh judges what is dirty, and reports whether that is news.
func (c *statusCache) refresh(ctx context.Context) (update Update, changed bool) {
	c.mu.Lock()
	dirty := c.dirty
	c.dirty = map[object.Ref]bool{}
	c.mu.Unlock()

	last, before, recovered := c.status, c.inventory, c.err != nil
	if dirty[c.head] || c.err != nil {
		inventory, err := state.Load(ctx, c.client, c.set.Compiled.Cluster)
		if err != nil {
			changed, c.err = c.err == nil || c.err.Error() != err.Error(), err
			return Update{Err: err}, changed
		}
		c.inventory, c.err = inventory, nil
	}
	var status *Status
	if last == nil || recovered || before != c.inventory {
		status = summarize(c.set, c.inventory)
	} else {
		status = new(*last)
	}
	status.Objects = make([]ObjectStatus, len(c.set.Objects))
	if last != nil {
		status.Holder, status.Elsewhere = last.Holder, last.Elsewhere
		copy(status.Objects, last.Objects)
	}
	if last == nil || before != c.inventory || c.ownersAreDue() {
		status.Elsewhere, c.asked = c.elsewhere(ctx, c.set.Compiled), time.Now()
	}
	if dirty[c.lease] || recovered {
		status.Holder, _ = lease.Holder(ctx, c.client, c.set.Compiled.Cluster)
	}

	var places []int
	var objects []*desired.Object
	for i, d := range c.set.Objects {
		if last == nil || recovered || dirty[d.Ref] || before != c.inventory && !sameRecord(before, c.inventory, d.Ref) {
			places, objects = append(places, i), append(objects, d)
		}
	}
	judged, err := c.judge(ctx, c.set, objects, c.observed, c.inventory)
	if c.err = err; err != nil {
		return Update{Err: err}, true
	}
	for n, i := range places {
		if last != nil && c.isBehind(status.Objects[i], judged[n]) {
			continue
		}
		if !reflect.DeepEqual(status.Objects[i], judged[n]) {
			status.Objects[i], update.Changed = judged[n], append(update.Changed, judged[n])
		}
	}
	c.status, update.Status = status, status
	return update, len(update.Changed) > 0 || recovered || !reflect.DeepEqual(last, status)
}

// isBehind reports whether an object that seems to have been deleted is more likely one whose making the watch has yet to show.
func (c *statusCache) isBehind(was, is ObjectStatus) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	// One that is dirty again has been shown since it was judged.
	if is.Health == HealthMissing && is.Drifted && !was.Drifted && (!c.existed[is.Ref] || c.dirty[is.Ref]) {
		if c.awaited[is.Ref].IsZero() {
			c.awaited[is.Ref] = time.Now()
		}
		if time.Since(c.awaited[is.Ref]) < watchLag {
			return true
		}
	}
	delete(c.awaited, is.Ref)
	return false
}

func sameRecord(a, b *state.Inventory, ref object.Ref) bool {
	was, _ := a.Get(ref)
	is, _ := b.Get(ref)
	return was.Equal(is)
}
