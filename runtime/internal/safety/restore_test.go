package safety

import (
	"fmt"
	"testing"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
	"podc.dev/podc/runtime/internal/state"
)

func TestAnUnfinishedRestoreKeepsChildrenStoppedButNotTheirServer(t *testing.T) {
	w := newWorld(t)
	parent := w.configMap("shop", "settings")
	child := func(name string) *object.Object {
		o := w.workload(name, name, "web:1", "")
		o.App = parent.App.Child("m", name)
		return annotate(o, object.AnnotationApp, o.App.String())
	}
	writer, server := child("writer"), child("server")
	set := w.set(parent, writer, server)
	set.Bindings = []object.Binding{{
		Need: parent.App.Need("database"), Contract: "database", Stateful: true, Provider: object.Provider{Instance: server.App},
	}}
	apply := func() error {
		_, err := w.engine.Apply(t.Context(), set, runtime.Options{NoWait: true})
		return err
	}
	must(t, apply())

	inventory := w.inventory()
	inventory.SetRestore(parent.App, &state.Restore{App: parent.App, Namespace: w.ns, Step: state.RestoreLoading})
	must(t, inventory.Save(t.Context()))
	for _, o := range []*object.Object{writer, server} {
		w.Patch(t, o.Ref.String(), "spec: {replicas: 0}")
	}
	must(t, apply())
	replicas := func(o *object.Object) string { return fmt.Sprint(data.At(w.live(o), "spec", "replicas")) }
	equal(t, "the writer's pods", replicas(writer), "0")
	equal(t, "the server's pods", replicas(server), "1")
}
