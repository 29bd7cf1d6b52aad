package compile

import (
	"maps"
	"slices"

	"podc.dev/podc/compile/internal/order"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/object"
)

// finish gives an app's objects their last form: labelled, patched, and with late values taken out.
func (c *compiler) finish(a *app) {
	for _, d := range a.drafts {
		if !d.finished {
			c.label(d)
		}
	}
	for i := range a.Patches {
		c.patch(a, &a.Patches[i])
	}
	c.confineObjects(a)
	for _, applied := range a.applied {
		if applied.after != nil && slices.Contains(a.drafts, applied.draft) {
			applied.checkContainers()
		}
	}
	for _, d := range a.drafts {
		d.Stateful = d.need != nil && d.need.Stateful
		if !d.finished {
			d.takeEncrypted()
		}
		if !d.finished && d.Ref.Kind == "Secret" && d.Ref.Group == "" {
			c.takePlaceholders(d)
			c.takeLateValues(d)
		}
		c.notePlaceholders(d)
	}
	a.finishLateValues()
	c.markOwned(a, a.drafts...)
}

// markOwned adds the label and the annotation that say whose objects these are.
func (c *compiler) markOwned(a *app, drafts ...*draft) {
	if !slices.ContainsFunc(drafts, func(d *draft) bool { return !d.finished }) {
		return
	}
	marks := map[string]map[string]any{
		"labels": {object.LabelCluster: c.set.Cluster.Name}, "annotations": {object.AnnotationApp: a.Instance.Instance.String()},
	}
	for _, d := range drafts {
		if d.finished {
			continue
		}
		metadata := data.Ensure(d.Body, "metadata")
		for field, mark := range marks {
			if c.readOnly && metadata[field] == nil && !order.IsCRD(d.Ref) {
				metadata[field] = mark
			} else {
				maps.Copy(data.Ensure(metadata, field), mark)
			}
		}
	}
}
