package runtime

import (
	"testing"
	"time"

	"podc.dev/podc/internal/test/testenv"
	"podc.dev/podc/object"
)

// The inventory and the objects come by different watches, and in a large apply that of the objects falls behind.
func TestAnObjectThatTheWatchHasYetToShowHasNotDrifted(t *testing.T) {
	t.Parallel()
	cluster := testenv.Shared(t)
	ns := cluster.Namespace(t)
	set := &object.Set{Cluster: object.Cluster{Name: ns, StateNamespace: ns}, Policy: object.DefaultPolicy()}
	for _, name := range []string{"late", "deleted"} {
		body := map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": name, "namespace": ns}}
		set.Objects = append(set.Objects, &object.Object{Ref: object.RefOf(body), Body: body, App: object.Instance{Module: "m", Key: "a"}})
	}
	late, deleted := set.Objects[0].Ref, set.Objects[1].Ref
	engine, err := New(Config{REST: cluster.Config()})
	if err != nil {
		t.Fatal(err)
	}
	prepared, err := engine.prepare(t.Context(), set)
	if err != nil {
		t.Fatal(err)
	}
	c := newStatusCache(engine, prepared)
	drifted := func(want ...bool) {
		t.Helper()
		c.observe(c.head, nil, nil)
		update, _ := c.refresh(t.Context())
		if got := update.Status.Objects; got[0].Drifted != want[0] || got[1].Drifted != want[1] {
			t.Fatalf("want the drift %v, got %+v", want, got)
		}
	}
	c.observe(late, nil, nil)
	c.observe(deleted, nil, nil)
	drifted(false, false)

	if _, err := engine.Apply(t.Context(), set, Options{}); err != nil {
		t.Fatal(err)
	}
	c.observe(deleted, cluster.Get(t, deleted.String()), nil)
	c.observe(deleted, nil, nil)
	drifted(false, true)

	shown := newStatusCache(engine, prepared)
	shown.observe(late, cluster.Get(t, late.String()), nil)
	if !shown.isBehind(ObjectStatus{Ref: late}, ObjectStatus{Ref: late, Health: HealthMissing, Drifted: true}) {
		t.Error("an object that the watch shows just after it was judged has drifted")
	}

	// A watch that was cut off may have missed both its making and its deletion.
	c.awaited[late] = time.Now().Add(-watchLag)
	c.resync()
	drifted(true, true)
}
