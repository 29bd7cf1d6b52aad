package view

// What screens show of objects' contents: diffs, and the values of drifted fields.

import (
	"slices"
	"strings"

	"podc.dev/podc/internal/model/control"
	"podc.dev/podc/internal/model/values"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

// Changes keeps the changes that the viewer may see. Their diffs have masked the Secrets themselves,
// and this masks what else holds one of their values, or is named as if it did.
func (m *Model) Changes(all []control.Change) []control.Change {
	changes := slices.Clone(list(all))
	for _, f := range m.filters {
		changes = f.changes(changes)
	}
	return m.maskedChanges(changes)
}

func (m *Model) maskedChanges(changes []control.Change) []control.Change {
	hiders := map[object.Instance]hider{}
	for i, change := range changes {
		if change.Diff == "" || change.Ref.GroupKind() == "Secret" {
			continue
		}
		if hiders[change.App] == nil {
			hiders[change.App] = secretHider(m.secrets[change.App])
		}
		changes[i].Diff = hideValues(change.Diff, diffLine(), hiders[change.App])
	}
	return changes
}

// controller is the activity's, with the diffs of its plan masked.
func (m *Model) controller() *control.Overview {
	if m.activity.Controller == nil || m.activity.Controller.Waiting == nil {
		return m.activity.Controller
	}
	overview, waiting := *m.activity.Controller, *m.activity.Controller.Waiting
	overview.Waiting, waiting.Changes = &waiting, m.maskedChanges(slices.Clone(waiting.Changes))
	return &overview
}

func (f filter) changes(all []control.Change) []control.Change {
	kept, elsewhere := []control.Change{}, f.elsewhere()
	for _, change := range all {
		if !f.visible[namespaceOf(change.Ref)] && (f.confine || !f.seesApp(change.App)) {
			continue
		}
		if f.named(change.App) != change.App {
			change.App, change.Diff, change.Note = object.Instance{}, "", "it belongs to an app that you may not see"
		}
		change.Diff, change.Note = hideValues(change.Diff, diffLine(), elsewhere), f.redact(change.Note)
		kept = append(kept, change)
	}
	return kept
}

func (f filter) differences(all []runtime.Difference) []runtime.Difference {
	if !f.confine || len(all) == 0 {
		return all
	}
	return hideDifferences(all, f.elsewhere())
}

// maskedState is an object's state as screens may show it.
func (m *Model) maskedState(state *runtime.ObjectStatus) *runtime.ObjectStatus {
	if len(state.Differences) == 0 {
		return state
	}
	masked := *state
	masked.Differences = hideDifferences(state.Differences, secretHider(m.secrets[state.App]))
	for i, d := range masked.Differences {
		masked.Differences[i].Declared, masked.Differences[i].Live = excerpts(d.Declared, d.Live)
	}
	return &masked
}

// elsewhere hides, from a confined viewer, the values that name another namespace, or something in one.
func (f filter) elsewhere() hider {
	if !f.confine {
		return func(string, string) bool { return false }
	}
	ours := map[string]bool{}
	for _, app := range f.from.set.Apps {
		ours[app.Namespace] = ours[app.Namespace] || f.visible[app.Namespace]
		ours[app.Name] = ours[app.Name] || f.visible[app.Namespace]
	}
	return func(name, value string) bool {
		seen, known := ours[value]
		return known && !seen || name == "namespace" && !f.visible[value] || f.redact(value) != value
	}
}

func hideDifferences(all []runtime.Difference, hides hider) []runtime.Difference {
	hidden := slices.Clone(all)
	for i, d := range hidden {
		// The value of env[PASSWORD].value goes by its item's name.
		steps := strings.FieldsFunc(strings.TrimSuffix(d.Path, "].value"), func(r rune) bool { return strings.ContainsRune(".[]", r) })
		hide := func(text string) string {
			if text != "" && len(steps) > 0 && hides(steps[len(steps)-1], strings.Trim(text, `"`)) {
				return values.Hidden
			}
			return hideValues(text, yamlLine(), hides)
		}
		hidden[i].Declared, hidden[i].Live = hide(d.Declared), hide(d.Live)
		// What has taken a secret's place is likely to be one.
		if hidden[i].Declared == values.Hidden && d.Live != "" {
			hidden[i].Live = values.Hidden
		}
	}
	return hidden
}

// excerpts cuts two long texts down to the lines around their first difference.
func excerpts(a, b string) (string, string) {
	const before, mostLines, mostBytes = 2, 20, 2000
	as, bs := strings.Split(a, "\n"), strings.Split(b, "\n")
	same := 0
	for max(len(as), len(bs)) > mostLines && same < min(len(as), len(bs)) && as[same] == bs[same] {
		same++
	}
	cut := func(lines []string) string {
		from := max(same-before, 0)
		text := strings.Join(lines[from:min(len(lines), from+mostLines)], "\n")
		if len(text) > mostBytes || len(lines) > from+mostLines {
			text = strings.ToValidUTF8(text[:min(len(text), mostBytes)], "") + "…"
		}
		if from > 0 {
			text = "…\n" + text
		}
		return text
	}
	return cut(as), cut(bs)
}
