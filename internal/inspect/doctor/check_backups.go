package doctor

import (
	"fmt"
	"slices"
	"time"

	"podc.dev/podc/internal/base/prose"
	"podc.dev/podc/internal/model/view"
	"podc.dev/podc/object"
)

// backups gives no check to a tree that has no data. A provider's own disk needs no backup, since its consumers' data has theirs.
func (c checker) backups() []Check {
	const name = "backups"
	// A server may have no consumer in this tree, so that no binding says what its contract holds.
	covered, holdsData := map[object.Instance]bool{}, map[string]bool{"database": true, "objectStorage": true}
	var data []object.Binding
	for _, b := range c.Set().Bindings {
		covered[b.Need.Instance] = covered[b.Need.Instance] || b.Contract == "backup"
		if b.Stateful && b.Contract != "secret" && b.Parent == (object.Need{}) {
			data, holdsData[b.Contract] = append(data, b), true
		}
	}
	data = slices.DeleteFunc(data, func(b object.Binding) bool {
		app := c.App(b.Need.Instance)
		return app != nil && slices.ContainsFunc(app.Provides, func(contract string) bool { return holdsData[contract] })
	})
	var failed, bare []string
	for _, app := range c.Set().Apps {
		if b := c.Backup(app.Instance); b != nil && !b.FailedAt.IsZero() {
			failed = append(failed, fmt.Sprintf("%s: %s", app.Instance, view.BackupText(b, time.Now())))
		}
	}
	for _, b := range data {
		if !covered[b.Need.Instance] {
			bare = append(bare, b.Need.String()+" has none")
		}
	}
	switch {
	case failed != nil:
		return []Check{{
			Name: name, Status: Warning, Message: "the last backup of " + prose.Count(len(failed), "app") + " failed",
			Details: append(failed, bare...), Remedy: "podc logs REF shows why, and podc backup run --app REF tries again",
		}}
	case bare != nil:
		return []Check{{
			Name: name, Status: Warning, Message: prose.CountAs(len(bare), "stateful need has", "stateful needs have") + " no backup",
			Details: bare, Remedy: "give each instance needs.backup, and set providers.backup to an instance of restic",
		}}
	case len(data) > 0:
		return []Check{passed(name, "every stateful need has one")}
	}
	return nil
}
