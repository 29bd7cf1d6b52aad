package doctor

import (
	"slices"
	"testing"

	"podc.dev/podc/compile"
	"podc.dev/podc/internal/model/view"
	"podc.dev/podc/object"
)

func TestAServerIsAskedForNoBackupEvenIfItServesNobody(t *testing.T) {
	set := &object.Set{}
	add := func(module string, provides ...string) {
		app := object.Instance{Module: module, Key: "main"}
		set.Apps = append(set.Apps, object.App{Instance: app, Provides: provides})
		set.Bindings = append(set.Bindings, object.Binding{
			Need: object.Need{Instance: app, Path: ".needs.volume.data"}, Contract: "volume", Stateful: true,
		})
	}
	add("postgres", "database")
	add("dex", "oidc")
	checks := checker{view.New(&compile.Result{Set: set}, nil)}.backups()
	if len(checks) != 1 || !slices.Equal(checks[0].Details, []string{set.Bindings[1].Need.String() + " has none"}) {
		t.Errorf("got %+v", checks)
	}
}
