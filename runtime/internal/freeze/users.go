package freeze

import (
	"slices"
	"strings"

	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/state"
)

// user is an instance that needs another's output. How stands between the two in a sentence.
type user struct {
	app object.Instance
	how string
}

const needs = "needs"

type users map[object.Instance][]user

func (u users) add(app object.Instance, how string, of object.Instance) {
	next := user{app, how}
	if list := u[of]; of != app && of != (object.Instance{}) && (len(list) == 0 || list[len(list)-1] != next) {
		u[of] = append(list, next)
	}
}

// addNested makes an instance stay as it was for as long as one that it is nested in does.
func (u users) addNested(app object.Instance) {
	for ; app.Parent != ""; app = app.Outer() {
		u.add(app, "is part of", app.Outer())
	}
}

// usersOf lists who needs the output of each instance. A need that does not block, such as a route or a monitor, does not
// count: a registry must be able to start while the chart of its ingress, which it holds itself, cannot be fetched.
func usersOf(set *object.Set, inventory *state.Inventory, staged bool) users {
	u, essential := users{}, map[object.Need]bool{{}: true}
	// A provider goes on with what its consumers last had.
	lists := map[[2]object.Instance]bool{}
	for _, app := range set.Apps {
		for _, need := range app.Consumers {
			lists[[2]object.Instance{app.Instance, need.Instance}] = true
		}
		for _, on := range app.DependsOn {
			u.add(app.Instance, "depends on", on)
		}
	}
	// While a parent's module is missing, only the inventory knows its children.
	for _, app := range set.Apps {
		u.addNested(app.Instance)
	}
	for _, record := range inventory.Records() {
		u.addNested(record.App)
	}
	for _, b := range set.Bindings {
		if b.Blocking || b.Stateful {
			essential[b.Need] = true
			u.add(b.Need.Instance, needs, b.Provider.Instance)
		}
	}
	byRef := make(map[object.Ref]*object.Object, len(set.Objects))
	for _, o := range set.Objects {
		byRef[o.Ref] = o
	}
	for _, link := range set.Links {
		record, _ := inventory.Get(link.To)
		if from := byRef[link.From]; from != nil && essential[from.Need] && !lists[[2]object.Instance{from.App, record.App}] {
			u.add(from.App, "uses "+link.To.String()+" of", record.App)
		}
	}
	definers := map[string]object.Instance{}
	for _, record := range inventory.Records() {
		if _, group, _ := strings.Cut(record.Ref.Name, "."); isCRD(record.Ref) && byRef[record.Ref] == nil {
			definers[group] = record.App
		}
	}
	uses := edges.PerList(func(after []object.Edge) (uses []object.Edge) {
		for _, edge := range after {
			if slices.Contains([]string{"crd", "late", "annotation"}, edge.Why) {
				uses = append(uses, edge)
			}
		}
		return uses
	})
	for _, o := range set.Objects {
		if isCRD(o.Ref) || o.Ref.GroupKind() == "Namespace" {
			continue
		}
		record, _ := inventory.Get(o.Ref)
		u.add(o.App, "takes over an object of", record.App)
		// Without its CRD, a kind that has no namespace is given one.
		_, misplaced := inventory.Get(object.Ref{Group: o.Ref.Group, Kind: o.Ref.Kind, Name: o.Ref.Name})
		if essential[o.Need] || misplaced {
			u.add(o.App, "uses the CRDs of", definers[o.Ref.Group])
		}
		for _, edge := range uses(o.After) {
			on := byRef[edge.On]
			// What is shared, or read by a provider, is made whether or not its instance is frozen.
			own := on != nil && on.SharedWith == nil && !o.App.Within(on.ReadBy)
			if essential[o.Need] && own {
				u.add(o.App, "uses "+on.Ref.String()+" of", on.App)
			}
		}
	}
	if staged {
		u.addStages(set)
	}
	return u
}

// addStages keeps a change from skipping a stage that cannot prove it. What a stage rests on goes with that stage.
func (u users) addStages(set *object.Set) {
	restsOn := map[object.Instance][]object.Instance{}
	for of, list := range u {
		for _, user := range list {
			restsOn[user.app] = append(restsOn[user.app], of)
		}
	}
	for _, b := range set.Bindings {
		restsOn[b.Need.Instance] = append(restsOn[b.Need.Instance], b.Provider.Instance)
	}
	reached := map[object.Instance]bool{}
	for _, stage := range set.Policy.Stages {
		for queue := slices.Clone(stage.Instances); len(queue) > 0; queue = queue[1:] {
			if !reached[queue[0]] {
				reached[queue[0]], queue = true, append(queue, restsOn[queue[0]]...)
			}
		}
		how := "comes after stage " + stage.Name + ", and so after"
		for _, app := range set.Apps {
			for _, listed := range stage.Instances {
				if !reached[app.Instance] {
					u.add(app.Instance, how, listed)
				}
			}
		}
	}
}

func isCRD(ref object.Ref) bool {
	return ref.GroupKind() == "CustomResourceDefinition.apiextensions.k8s.io"
}
