package state

import (
	"time"

	"podc.dev/podc/internal/kube/pause"
	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/internal/rules/rebind"
	"podc.dev/podc/internal/rules/retention"
	"podc.dev/podc/internal/rules/sharing"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/journal"
)

// Record is what podc remembers of one object. It holds no secret value, and
// no digest of one that was filled in at apply.
type Record struct {
	Ref object.Ref `json:"ref"`
	// Version is the API version in which the object was last declared.
	Version string          `json:"version,omitempty"`
	App     object.Instance `json:"app,omitzero"`
	// UID is empty from just before an object is created until that is confirmed.
	UID string `json:"uid,omitempty"`
	// Fingerprint is the hash of the desired object as it was last applied,
	// and Live a token for the state in which that left the object.
	Fingerprint string `json:"fingerprint,omitempty"`
	Live        string `json:"live,omitempty"`
	// Complete says that a Job finished at this fingerprint.
	Complete bool `json:"complete,omitempty"`
	// Hook marks a chart's hook.
	Hook bool `json:"hook,omitempty"`

	// Wave, and what it depends on in After and Groups, order the deletes once the tree no longer can.
	Wave   int           `json:"wave,omitempty"`
	After  []object.Ref  `json:"after,omitempty"`
	Groups []edges.Group `json:"groups,omitempty"`
	// Retained says why the object is kept, or is empty.
	Retained retention.Reason `json:"retained,omitempty"`
	// StaleSince is when a writing pass first found the object no longer desired.
	StaleSince time.Time `json:"staleSince,omitzero"`
	// Joined is the epoch in which the object became its instance's.
	Joined int `json:"joined,omitempty"`
	// Left is set by the first apply, partial or whole, of a tree that lacks the object.
	Left Departure `json:"left,omitzero"`

	// Generated lists the keys of a Secret that are known to have been generated.
	Generated []string `json:"generated,omitempty"`
	// Filled is a token for a Secret's recipes and the resourceVersion at
	// which they were last followed.
	Filled string `json:"filled,omitempty"`
	// Sources is a token for what the tree said of the Secrets that this one copies from, when it was last applied.
	Sources string `json:"sources,omitempty"`
	// Annotated is a token for the recovery annotation that the object was last given.
	Annotated string `json:"annotated,omitempty"`
}

// Departure says when an object left the tree.
type Departure struct {
	Epoch int `json:"epoch"`
	// Inventory is the number of records that there were before that epoch.
	Inventory int `json:"inventory"`
}

// Summary is what podc remembers of the set as a whole.
type Summary struct {
	// Revision is that of the last set to be applied whole, at AppliedAt.
	Revision  string    `json:"revision,omitempty"`
	AppliedAt time.Time `json:"appliedAt,omitzero"`
	// Recorded is the revision that the history is known to be up to date with, so that a pass of it need not read that.
	Recorded string `json:"recorded,omitempty"`
	// Bound holds each need's provider.
	Bound map[object.Need]object.Provider `json:"bound,omitempty"`
	// Clients holds, for each instance that has served a team's need, the paths of those teams.
	Clients map[object.Instance][]string `json:"clients,omitempty"`
	// Holdings is kept while the tree has teams.
	Holdings []object.Holding `json:"holdings,omitempty"`
	// Stateful says where each stateful need's data is.
	Stateful []rebind.Binding `json:"stateful,omitempty"`
	// Homes says how to reach it, for those that have a transfer.
	Homes []journal.Home `json:"homes,omitempty"`
	// Move is set while one is unfinished. Partial lists the homes that hold only what an undone one has put there.
	Move    *journal.Move `json:"move,omitempty"`
	Partial []string      `json:"partial,omitempty"`
	// Stopped holds the workloads that a move has stopped, and that no pass has started since.
	Stopped []pause.Hold `json:"stopped,omitempty"`
	Rollout Rollout      `json:"rollout,omitzero"`
	// Releases are those that have hooks.
	Releases []Release `json:"releases,omitempty"`
	// Restores are those that are unfinished.
	Restores []Restore `json:"restores,omitempty"`
	// Uses is what other trees on the cluster must know of this one.
	Uses []sharing.Use `json:"uses,omitempty"`
	// Concealment is set by the first apply of a set that has a literal Secret.
	Concealment Concealment `json:"concealment,omitzero"`
}

// Concealment keeps a revision that is shown from confirming a guess at a secret value.
type Concealment struct {
	Key string `json:"key"`
	// First is the revision that made the key, which had been shown as FirstShown.
	First      string `json:"first"`
	FirstShown string `json:"firstShown"`
}

// Rollout is how far a revision has come through its stages.
type Rollout struct {
	Revision string `json:"revision,omitempty"`
	// Stage names the first stage that it has not passed, and is empty once it has passed them all.
	Stage        string    `json:"stage,omitempty"`
	HealthySince time.Time `json:"healthySince,omitzero"`
}
