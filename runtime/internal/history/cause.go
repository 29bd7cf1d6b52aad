package history

// Saying what an entry changed, from the two versions of each instance.

import (
	"fmt"
	"slices"
	"strings"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/base/prose"
	"podc.dev/podc/object"
)

// The kinds of cause, in the order in which they are listed. The first four are those of a plan.
const (
	causeBinding = "binding"
	causeRemoved = "removed"
	causeEdit    = "edit"
	causeAdded   = "added"
	causePolicy  = "policy"
	causeFound   = "found"
	// CauseRollback is left to the caller, who knows that a pass is one.
	CauseRollback = "rollback"
)

// Past this many, the causes of one kind are merged into one.
const mostAlike = 3

func (c Cause) concernsApps() bool { return c.Kind != causePolicy }

// causesOf returns at least one cause for an instance's new version.
func causesOf(app object.Instance, existed bool, old, now version) (causes []Cause) {
	apps := []object.Instance{app}
	switch {
	case app == object.Instance{} && !existed:
		return []Cause{{Kind: causePolicy, Message: "the cluster's settings are new"}}
	case app == object.Instance{}:
		return []Cause{{Kind: causePolicy, Message: "the cluster's settings changed"}}
	case !existed:
		return []Cause{{Kind: causeAdded, Subject: app.String(), Message: "is new", Apps: apps}}
	}
	for _, b := range now.about.Bindings {
		i := slices.IndexFunc(old.about.Bindings, func(was object.Binding) bool { return was.Need == b.Need })
		if i >= 0 && old.about.Bindings[i].Provider != b.Provider {
			detail := fmt.Sprintf("%s → %s", old.about.Bindings[i].Provider, b.Provider)
			causes = append(causes, Cause{Kind: causeBinding, Subject: b.Need.String(), Message: "has another provider", Detail: detail, Apps: apps})
		}
	}
	if causes != nil {
		return causes
	}
	return []Cause{{Kind: causeEdit, Subject: app.String(), Message: "changed", Detail: prose.Few(edits(old, now), 3), Apps: apps}}
}

// edits names the images that changed, and else the objects.
func edits(old, now version) (all []string) {
	named := map[string]bool{}
	for _, it := range now.items {
		ref := it.Object.Ref
		before, had := old.find(it)
		if it.Object.Record != nil || had && before.Seal == it.Seal && before.hash() == it.hash() {
			continue
		}
		edit := ref.Kind + " " + ref.Name
		if had {
			if from, to := images(before.Object.Body), images(it.Object.Body); from != to {
				edit = from + " → " + to
			}
		}
		if !named[edit] {
			all, named[edit] = append(all, edit), true
		}
	}
	for _, it := range old.items {
		if _, stays := now.find(it); !stays {
			all = append(all, "no "+it.Object.Ref.Kind+" "+it.Object.Ref.Name)
		}
	}
	return all
}

func images(body map[string]any) string {
	var all []string
	for _, path := range [][]string{{"spec", "template", "spec"}, {"spec", "jobTemplate", "spec", "template", "spec"}} {
		for _, container := range data.List(data.Map(body, path...), "containers") {
			all = append(all, data.String(container, "image"))
		}
	}
	return strings.Join(all, " + ")
}

// summarize orders causes, and merges those of a sweeping change.
func summarize(causes []Cause) (summary []Cause) {
	for _, kind := range [][2]string{
		{causeBinding, "%d apps have another provider"}, {causeRemoved, "%d apps were removed"}, {causeEdit, "%d apps changed"},
		{causeAdded, "%d apps are new"},
	} {
		alike := slices.DeleteFunc(slices.Clone(causes), func(c Cause) bool { return c.Kind != kind[0] })
		var apps []object.Instance
		for _, c := range alike {
			apps = append(apps, c.Apps...)
		}
		if apps = slices.Compact(apps); len(apps) > mostAlike {
			alike = []Cause{{Kind: kind[0], Message: fmt.Sprintf(kind[1], len(apps)), Apps: apps}}
		}
		summary = append(summary, alike...)
	}
	for _, c := range causes {
		// Every first entry has new settings.
		if c.Kind == causePolicy && (summary == nil || strings.HasSuffix(c.Message, "changed")) {
			summary = append(summary, c)
		}
	}
	return summary
}
