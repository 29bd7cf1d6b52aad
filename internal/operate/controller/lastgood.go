package controller

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"podc.dev/podc/compile"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/kube/stored"
	"podc.dev/podc/internal/model/control"
	"podc.dev/podc/internal/rules/marks"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

// lastGood is found by the source's name, since a broken tree does not say what cluster it is for.
func (c *Controller) lastGood(owner string) stored.Document[control.LastGood] {
	id := sha256.Sum256(fmt.Append(nil, c.loader.name, c.Vars))
	name := fmt.Sprintf("%s%x", control.LastGoodPrefix, id[:8])
	return stored.Document[control.LastGood]{
		Client: c.client, Namespace: c.Namespace, Name: name, Owner: owner, Format: control.LastGoodFormat,
	}
}

// loadLastGood returns the current tree if none is stored, or if that is the stored one.
func (c *Controller) loadLastGood(ctx context.Context, current *tree) (*tree, error) {
	good, err := c.lastGood("").Read(ctx)
	if err != nil || good.Set == nil || current != nil && !current.recalled && good.Commit != "" && good.Commit == current.commit {
		return current, err
	}
	if err := good.Unfold(); err != nil {
		return current, err
	}
	set := good.Set
	if good.Withheld != nil {
		history, err := c.engine.History(ctx, set.Cluster)
		if err == nil {
			set, err = history.Restore(ctx, set, good.Withheld)
		}
		if err != nil {
			return current, fmt.Errorf("the secret values of the last good revision cannot be read: %w", err)
		}
	} else if set.Releases == nil {
		keepRandomFields(set)
	}
	return &tree{Result: &compile.Result{Set: set}, commit: good.Commit, recalled: good.Withheld != nil}, nil
}

// keepRandomFields migrates a set that was stored before releases were recorded. Its
// random values are not those that the cluster has, so they must be set only at creation.
func keepRandomFields(set *object.Set) {
	for _, o := range set.Objects {
		if len(o.Random) == 0 {
			continue
		}
		annotations := data.Ensure(o.Body, "metadata", "annotations")
		ignored, _ := json.Marshal(append(marks.List(data.String(annotations, object.AnnotationIgnore)), o.Random...)) // Strings always encode.
		annotations[object.AnnotationIgnore] = string(ignored)
	}
}

// storeLastGood leaves the secret values to the history, which keeps them in their own namespaces once they are applied.
func (c *Controller) storeLastGood(ctx context.Context, t *tree) error {
	if t.recalled {
		return nil
	}
	set, withheld, err := runtime.Withhold(t.Set)
	if err != nil {
		return err
	}
	return c.lastGood(t.Set.Cluster.Name).Replace(ctx, control.LastGood{Commit: t.commit, Set: set, Withheld: withheld}.Fold())
}
