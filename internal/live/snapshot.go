package live

import (
	"podc.dev/podc/compile"
	"podc.dev/podc/internal/control"
	"podc.dev/podc/internal/insight"
	"podc.dev/podc/internal/ops"
)

// Snapshot is all that is known at one moment.
type Snapshot struct {
	// Model is empty until there is a tree, and offline until the cluster has been read.
	*insight.Model
	// Tree counts the trees that have been shown: it is 0 before the first.
	Tree int
	// Operations is nil while they cannot be read, and Controller if there is no sign of one.
	Operations *ops.View
	Controller *control.Overview
	// TreeError says why the files, as they are now, are not what is shown.
	TreeError string
	// ClusterError says why nothing's health is known.
	ClusterError string
	// Superseded is closed once the board has a newer snapshot.
	Superseded <-chan struct{}

	tree     *compile.Result
	confined bool
}

// Summary is the model's, with what goes on around it.
type Summary struct {
	insight.Summary
	// Loading says that there is no tree yet.
	Loading      bool              `json:"loading,omitempty"`
	TreeError    string            `json:"treeError,omitempty"`
	ClusterError string            `json:"clusterError,omitempty"`
	Controller   *control.Overview `json:"controller,omitempty"`
	Operations   *Tally            `json:"operations,omitempty"`
}

// Tally counts the operations that are kept, but for observational ones.
type Tally struct {
	Pending int `json:"pending"`
	Failed  int `json:"failed"`
}

// Summary counts what the snapshot holds.
func (s *Snapshot) Summary() Summary {
	summary := Summary{Summary: s.Model.Summary(), Loading: s.Tree == 0, TreeError: s.TreeError, ClusterError: s.ClusterError, Controller: s.Controller}
	if s.Operations == nil {
		return summary
	}
	summary.Operations = &Tally{}
	for _, o := range s.Operations.List("", true) {
		switch {
		case o.Observational:
		case o.State.Failed():
			summary.Operations.Failed++
		case !o.State.Finished():
			summary.Operations.Pending++
		}
	}
	return summary
}

// App is an instance, with its operations.
type App struct {
	insight.App
	ops.Activity
}

// Apps lists the instances, by address.
func (s *Snapshot) Apps() []App {
	plain := s.Model.Apps()
	apps := make([]App, len(plain))
	for i, app := range plain {
		apps[i] = App{app, s.Operations.Activity(app.Instance.String())}
	}
	return apps
}

// Object is an object, with its operations.
type Object struct {
	insight.Object
	ops.Activity
}

// Objects lists the desired objects in apply order, then the stale ones.
func (s *Snapshot) Objects() []Object {
	plain := s.Model.Objects()
	objects := make([]Object, len(plain))
	for i, o := range plain {
		objects[i] = Object{o, s.Operations.Activity(o.Ref.String())}
	}
	return objects
}
