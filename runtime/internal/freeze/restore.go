package freeze

import (
	"fmt"
	"slices"

	"podc.dev/podc/internal/rules/selection"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/state"
)

// restoring lists the instances that an unfinished restore has stopped, but for those that are now to be started.
// Children are listed too: one that is frozen only for its parent's sake has its drift corrected, which would start it.
func restoring(set *object.Set, inventory *state.Inventory, starting []object.Instance) (frozen []object.Frozen) {
	for _, r := range inventory.Summary().Restores {
		if slices.Contains(starting, r.App) {
			continue
		}
		var repositories []object.Instance
		for _, b := range set.Bindings {
			if b.Need.Instance == r.App && b.Contract == "backup" {
				repositories = append(repositories, b.Provider.Instance)
			}
		}
		reason := fmt.Sprintf("its restore is unfinished: `podc backup restore --app %s --confirm` finishes it", r.App)
		for _, app := range selection.Writers(set, r.App, repositories...) {
			frozen = append(frozen, object.Frozen{App: app, Cause: object.FrozenRestoring, Reason: reason})
		}
	}
	return frozen
}
