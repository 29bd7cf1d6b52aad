package live

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"podc.dev/podc/compile"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/internal/kube/stored"
	"podc.dev/podc/internal/model/control"
	"podc.dev/podc/internal/operate/approval"
	"podc.dev/podc/internal/rules/marks"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

// Recall returns the tree that a cluster name was last given, as far as the cluster has kept it. That is
// empty if the cluster has never heard of the name.
func Recall(ctx context.Context, config runtime.Config, cluster object.Cluster) (*compile.Result, error) {
	engine, err := runtime.New(config)
	if err != nil {
		return nil, err
	}
	set, err := fromHistory(ctx, engine, cluster)
	if set == nil && err == nil {
		set, err = fromController(ctx, config, cluster)
	}
	if err != nil {
		return nil, err
	}
	if set == nil {
		set = &object.Set{Cluster: cluster, Policy: object.DefaultPolicy(), Recalled: object.FromInventory}
	}
	// The stored context is a name in someone else's kubeconfig.
	set.Cluster.Context = cluster.Context
	set, err = engine.Recall(ctx, set)
	if err != nil {
		return nil, err
	}
	return &compile.Result{Set: set}, nil
}

// fromHistory is nil if there is none, or the caller may not read it.
func fromHistory(ctx context.Context, engine *runtime.Engine, cluster object.Cluster) (*object.Set, error) {
	history, err := engine.History(ctx, cluster)
	if apierrors.IsForbidden(err) || err == nil && history.Latest() == 0 {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	state, err := history.State(ctx, history.Latest())
	if err != nil {
		return nil, err
	}
	for _, o := range state.Set.Objects {
		_, o.Withheld = slices.BinarySearchFunc(state.Masked, o.Ref, object.Ref.Compare)
	}
	state.Set.Recalled = object.FromHistory
	return state.Set, nil
}

// fromController reads the revision that the controller enforces. It is nil if there is none beside the state.
func fromController(ctx context.Context, config runtime.Config, cluster object.Cluster) (*object.Set, error) {
	store, err := approval.Open(config.REST, cluster)
	if err != nil {
		return nil, err
	}
	record, err := store.Read(ctx)
	if apierrors.IsForbidden(err) || err == nil && record.Report.Source == "" {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	secrets, err := stored.List(ctx, store.Client, cluster.StateNamespace)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	for _, secret := range secrets {
		if secret.Owner != cluster.Name || !control.IsLastGood(secret.Ref.Name) {
			continue
		}
		good, err := stored.Document[control.LastGood]{
			Client: store.Client, Namespace: secret.Ref.Namespace, Name: secret.Ref.Name, Format: control.LastGoodFormat,
		}.Read(ctx)
		if err != nil {
			return nil, err
		}
		if good.Set == nil || good.Commit != record.Report.Commit {
			continue
		}
		for _, o := range good.Set.Objects {
			// Its random values need not be those that the cluster has.
			o.Withheld = o.Withheld || len(o.Random) > 0
		}
		good.Set.Recalled = object.FromController
		return good.Set, good.Unfold()
	}
	return nil, nil
}

// Clusters lists the cluster names that have a state: in all namespaces if the caller may look there, or else in the usual one.
func Clusters(ctx context.Context, config runtime.Config) (clusters []object.Cluster, err error) {
	client, err := kube.New(config.REST)
	if err != nil {
		return nil, err
	}
	secrets, err := stored.List(ctx, client, "")
	if apierrors.IsForbidden(err) {
		secrets, err = stored.List(ctx, client, marks.StateNamespace)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list the cluster names: %w", err)
	}
	for _, secret := range secrets {
		if secret.Ref.Name == stored.Name(secret.Owner) {
			clusters = append(clusters, object.Cluster{Name: secret.Owner, StateNamespace: secret.Ref.Namespace})
		}
	}
	slices.SortStableFunc(clusters, func(a, b object.Cluster) int { return strings.Compare(a.Name, b.Name) })
	return clusters, nil
}

// FollowCluster is Follow for a tree from Recall, which is read again whenever a pass has changed the state.
func (b *Board) FollowCluster(ctx context.Context, tree *compile.Result) error {
	return b.follow(ctx, tree, func(ctx context.Context, trees chan<- *compile.Result) { b.recallAgain(ctx, tree, trees) })
}

// passMarks is what moves when a pass begins, changes an instance, prunes or ends.
type passMarks struct {
	holder    string
	appliedAt time.Time
	instances []runtime.InstanceStatus
	stale     []runtime.StaleRecord
}

func (b *Board) recallAgain(ctx context.Context, last *compile.Result, trees chan<- *compile.Result) {
	const (
		// pause keeps a long pass from having the history read at each of its steps.
		pause = time.Second
		// poll catches what moves no mark, and tries again after an error.
		poll = 30 * time.Second
	)
	var seen passMarks
	for due := time.After(poll); ; {
		snapshot := b.Current()
		var now passMarks
		if s := snapshot.status; s != nil {
			now = passMarks{s.Holder, s.AppliedAt, s.Instances, s.Stale}
		}
		if reflect.DeepEqual(now, seen) {
			select {
			case <-ctx.Done():
				return
			case <-snapshot.Superseded:
				continue
			case <-due:
			}
		}
		seen, due = now, time.After(poll)
		tree, err := Recall(ctx, b.cluster, last.Set.Cluster)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && b.Current().ClusterError == "":
			b.setTreeError(err.Error())
		case err == nil:
			b.setTreeError("")
		}
		if err == nil && !reflect.DeepEqual(last.Set, tree.Set) {
			select {
			case trees <- tree:
				last = tree
			case <-ctx.Done():
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
