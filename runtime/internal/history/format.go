// Package history keeps what was declared of each instance, entry by entry, and puts sets together from that.
//
// Three kinds of document hold it. The index lists the entries, and for each instance the steps of its
// past. A step names a version, which lies in the instance's shard, where each distinct object is stored
// once. These two are in the state namespace. What is secret about an object is taken out of it, and
// lies in a vault in the object's own namespace, under a random name.
//
// A writer holds the Lease. It writes vaults and shards first, and drops nothing from them that the stored
// index still names, so the index is the one write that counts.
//
// Invariants:
//   - Neither the index nor a shard holds a secret value, or anything computed from one.
//   - All versions that the index names can be read, wherever a writer was killed.
//   - A pass that declares nothing new, and learns nothing new, writes nothing.
package history

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"podc.dev/podc/internal/kube"
	"podc.dev/podc/internal/kube/stored"
	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
)

// format is that of all three documents.
const format = 1

// Index is a cluster name's history, less the content of its versions.
type Index struct {
	// Last is the highest number that an entry has had.
	Last int `json:"last"`
	// Entries are in order. One goes when the last step that it made does.
	Entries []Entry `json:"entries"`
	// Tracks has the cluster's own settings under the zero instance.
	Tracks map[object.Instance]Track `json:"tracks"`
	// Shards says how full each shard is.
	Shards []int `json:"shards"`
}

// Entry is one pass that changed what is declared.
type Entry struct {
	Number int       `json:"number"`
	Time   time.Time `json:"time"`
	By     string    `json:"by,omitempty"`
	Commit Commit    `json:"commit,omitzero"`
	Dirty  bool      `json:"dirty,omitempty"`
	// Lacks is a commit that the cluster ran, and that the entry's checkout did not have.
	Lacks        Commit  `json:"lacks,omitzero"`
	RolledBackTo int     `json:"rolledBackTo,omitempty"`
	Causes       []Cause `json:"causes,omitempty"`
}

// Commit is a git commit.
type Commit struct {
	Hash   string    `json:"hash"`
	Author string    `json:"author,omitempty"`
	Time   time.Time `json:"time,omitzero"`
}

// Cause is one reason for an entry.
type Cause struct {
	Kind    string            `json:"kind"`
	Subject string            `json:"subject,omitempty"`
	Message string            `json:"message"`
	Detail  string            `json:"detail,omitempty"`
	Apps    []object.Instance `json:"apps,omitempty"`
}

// Track is the past of one instance.
type Track struct {
	Shard int    `json:"shard"`
	Steps []Step `json:"steps"`
}

// Step is what an entry made of an instance, which holds until the next step.
type Step struct {
	Entry   int    `json:"entry"`
	Outcome string `json:"outcome"`
	Message string `json:"message,omitempty"`
	// Version names the content in the shard. It is empty if the instance was removed, or the step is forgotten.
	Version string `json:"version,omitempty"`
	// Digest covers what an apply would do with the version, and Seals names its secret values.
	Digest string   `json:"digest,omitempty"`
	Seals  []sealID `json:"seals,omitempty"`
}

// The outcomes of a step. All but the last are those of package runtime.
const (
	Pending     = "pending"
	Progressing = "progressing"
	Ready       = "ready"
	Applied     = "applied"
	Failed      = "failed"
	Removed     = "removed"
	// Forgotten stands for one or more steps that are no longer kept.
	Forgotten = "forgotten"
)

// shard holds the versions of some instances.
type shard struct {
	Versions map[string]versionRecord `json:"versions"`
	// Contents holds each about, and each item, by its hash.
	Contents map[string]json.RawMessage `json:"contents"`
	// Groups explains those that the items name.
	Groups edges.Table `json:"groups,omitempty"`
}

type versionRecord struct {
	About string   `json:"about"`
	Items []string `json:"items,omitempty"`
	// Groups lists those that its items name.
	Groups []string `json:"groups,omitempty"`
}

// about is all that a set says of an instance besides its objects. Options may hold secrets, and are left out.
type about struct {
	App        *object.App        `json:"app,omitempty"`
	Bindings   []object.Binding   `json:"bindings,omitempty"`
	Releases   []object.Release   `json:"releases,omitempty"`
	Links      []object.Link      `json:"links,omitempty"`
	Violations []object.Violation `json:"violations,omitempty"`
	// These two are set for the zero instance.
	Kubernetes string         `json:"kubernetes,omitempty"`
	Policy     *object.Policy `json:"policy,omitempty"`
}

// item is an object less what is secret about it.
type item struct {
	Object *object.Object `json:"object"`
	// Groups is what it waits for besides the object's After.
	Groups []edges.Group `json:"groups,omitempty"`
	// Aside marks a hook that is among a set's Hooks.
	Aside bool `json:"aside,omitempty"`
	// Seal names what was taken out: the values at the pointers in Hidden, and the recipes of the keys in HiddenLate.
	Seal       sealID   `json:"seal,omitempty"`
	Hidden     []string `json:"hidden,omitempty"`
	HiddenLate []string `json:"hiddenLate,omitempty"`
}

// vault holds the secret values of one namespace.
type vault struct {
	Seals map[sealID]sealed `json:"seals,omitempty"`
}

// sealed is what is secret about one version of an object.
type sealed struct {
	Ref    object.Ref             `json:"ref"`
	Values map[string]any         `json:"values,omitempty"`
	Late   map[string]object.Late `json:"late,omitempty"`
	// Decrypted holds, in base64, the keys that come from a SOPS file.
	Decrypted map[string]string `json:"decrypted,omitempty"`
}

// Store is the place of a cluster name's history.
type Store struct {
	Client  *kube.Client
	Cluster object.Cluster
}

// VaultName is the name of the Secret that holds a cluster name's secret values of the past, in each namespace.
func VaultName(cluster string) string { return stored.Name(cluster) + ".history-values" }

func document[T any](s Store, namespace, name string) stored.Document[T] {
	return stored.Document[T]{Client: s.Client, Namespace: namespace, Name: name, Owner: s.Cluster.Name, Format: format}
}

func (s Store) indexDocument() stored.Document[Index] {
	return document[Index](s, s.Cluster.StateNamespace, stored.Name(s.Cluster.Name)+".history")
}

func (s Store) shard(n int) stored.Document[shard] {
	return document[shard](s, s.Cluster.StateNamespace, fmt.Sprintf("%s.history-%d", stored.Name(s.Cluster.Name), n))
}

func (s Store) vault(namespace string) stored.Document[vault] {
	return document[vault](s, namespace, VaultName(s.Cluster.Name))
}

// Read returns the index, which is empty if there is no history.
func (s Store) Read(ctx context.Context) (Index, error) { return s.indexDocument().Read(ctx) }
