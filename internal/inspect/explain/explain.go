// Package explain says why a part of a tree is as it is: why a need has its provider,
// which line set a value, and why an object is not ready.
//
// Invariants:
//   - It reads only a view.Model, and sends no request.
//   - No value of a Secret is in any answer, not even in a quoted line.
//   - Every Target in an answer can be explained in turn.
package explain

import (
	"fmt"
	"strings"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/base/dotted"
	"podc.dev/podc/internal/model/view"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

// Explanation is a statement, and beneath it the statements that support it.
type Explanation struct {
	// Text reads on from Subject, which may be empty.
	Subject string `json:"subject,omitempty"`
	Text    string `json:"text,omitempty"`
	Tone    Tone   `json:"tone,omitempty"`
	// Target is what to explain to learn more.
	Target string `json:"target,omitempty"`
	// At is the place in the tree, and Quote its line, if that may be shown.
	At       diag.Range    `json:"at,omitzero"`
	Quote    string        `json:"quote,omitempty"`
	Children []Explanation `json:"children,omitempty"`
}

// Tone says whether a statement is good news. Most are neither, and have none.
type Tone string

// The tones.
const (
	Good Tone = "good"
	Warn Tone = "warn"
	Bad  Tone = "bad"
)

func (x *Explanation) add(children ...Explanation) { x.Children = append(x.Children, children...) }

// section adds a heading with its children, unless it has none.
func (x *Explanation) section(title string, children []Explanation) {
	if len(children) > 0 {
		x.add(Explanation{Subject: title, Children: children})
	}
}

// explainer holds what one answer has said so far, so that it reports no object's trouble twice.
type explainer struct {
	*view.Model
	reported map[object.Ref]bool
	patches  map[object.Instance][]view.Patch
}

// A list in an explanation is cut here. The model's own lists are whole.
const mostListed = 25

func listed[T any](items []T, explain func(T) Explanation) (all []Explanation) {
	for _, item := range items[:min(len(items), mostListed)] {
		all = append(all, explain(item))
	}
	if len(items) > mostListed {
		all = append(all, Explanation{Text: fmt.Sprintf("and %d more", len(items)-mostListed)})
	}
	return all
}

func (e explainer) instance(app *object.App) Explanation {
	x := Explanation{
		Subject: app.Instance.String(), Text: fmt.Sprintf("is %s, in namespace %s", app.Name, app.Namespace),
		Target: app.Instance.String(), At: app.Origin,
	}
	if app.Team != "" {
		x.Text += ", and belongs to the team in " + app.Team
	}
	if app.OwnedBy != "" {
		x.add(e.owner(app))
	} else if e.Status() != nil {
		x.add(e.running(app.Instance)...)
	}
	if parent := e.App(app.Instance.Outer()); parent != nil {
		x.add(Explanation{Text: "is declared by the module of " + app.Instance.Parent, Target: app.Instance.Parent, At: parent.Origin})
	}
	x.section("instances", listed(e.NestedIn(app.Instance), func(child object.Instance) Explanation {
		return Explanation{Subject: child.String(), Text: "is " + e.App(child).Name, Target: child.String(), Tone: toneOf(e.AppHealth(child))}
	}))
	var needs []Explanation
	for _, b := range e.NeedsOf(app.Instance) {
		if b.Parent == (object.Need{}) {
			needs = append(needs, e.served(b))
		}
	}
	x.section("needs", needs)
	x.section("options", listed(e.optionsOf(app), func(v value) Explanation { return e.value(app, v, false) }))
	x.section("overrides", e.overridden(app, nil))
	x.section("patches", e.patchList(app.Instance, func(view.Patch) bool { return true }))
	x.section("depends on", listed(app.DependsOn, func(other object.Instance) Explanation {
		return Explanation{Subject: other.String(), Target: other.String(), Tone: toneOf(e.AppHealth(other))}
	}))
	x.section("serves", listed(e.ServedBy(object.Provider{Instance: app.Instance}), e.mention))
	x.section("objects", listed(e.ObjectsOf(app.Instance), e.brief))
	return x
}

func (e explainer) builtIn(provider object.Provider) Explanation {
	x := Explanation{Subject: provider.String(), Text: "is built into podc, and provides " + provider.Contract, Target: provider.String()}
	x.section("serves", listed(e.ServedBy(provider), e.mention))
	return x
}

func (e explainer) mention(b *object.Binding) Explanation {
	return Explanation{Subject: b.Need.String(), Target: b.Need.String()}
}

// served is a need in short, with the reasons for its provider.
func (e explainer) served(b *object.Binding) Explanation {
	x := Explanation{
		Subject: view.ShortName(b.Need), Text: "→ " + view.ProviderName(b.Provider), Target: b.Need.String(), Tone: toneOf(e.NeedHealth(b)),
	}
	if b.ChosenBy != object.ByContract {
		x.At = b.ChosenAt
	}
	for _, a := range e.Alternatives(b) {
		// A contract's own list is no choice that the user made, and has its place in the need's explanation.
		if a.Verdict == view.Rejected && b.ChosenBy != object.ByContract {
			x.add(alternative(a, b))
		}
	}
	if x.Tone != Good {
		x.add(e.providerTrouble(b)...)
	}
	for _, child := range e.ChildrenOf(b.Need) {
		x.add(e.served(child))
	}
	return x
}

func (e explainer) need(b *object.Binding) Explanation {
	x := Explanation{Subject: b.Need.String(), Text: "is served by " + view.ProviderName(b.Provider), Target: b.Need.String(), At: b.Origin}
	if e.Status() != nil {
		own := e.readiness(e.fulfilment(b))
		if e.Hidden(b) && own.Tone == Good {
			own.Subject, own.Tone = "health unknown", Warn
		}
		x.add(own)
		x.add(e.providerTrouble(b)...)
	}
	if b.ChosenBy != "" {
		x.add(e.choice(b))
	}
	app := e.App(b.Need.Instance)
	options, facts := e.valuesOfNeed(b)
	x.section("options", listed(options, func(v value) Explanation { return e.value(app, v, false) }))
	x.section("facts", listed(facts, func(v value) Explanation { return e.value(app, v, false) }))
	x.section("its fulfilment needs", listed(e.ChildrenOf(b.Need), e.served))
	x.section("objects", listed(e.ObjectsFor(b.Need), func(o *object.Object) Explanation {
		made := e.brief(o)
		made.Text = ""
		return made
	}))
	if b.Blocking {
		x.add(Explanation{Subject: "blocking:", Text: "the app's workload waits until this is ready"})
	}
	if b.Stateful {
		x.add(Explanation{Subject: "stateful:", Text: "pruning spares its objects, and another provider takes --move-data or --allow-rebind"})
	}
	return x
}

// fulfilment lists the objects made for a need, and for its fulfilment's needs.
func (e explainer) fulfilment(b *object.Binding) (objects []*object.Object) {
	objects = append(objects, e.ObjectsFor(b.Need)...)
	for _, child := range e.ChildrenOf(b.Need) {
		objects = append(objects, e.fulfilment(child)...)
	}
	return objects
}

func (e explainer) choice(b *object.Binding) Explanation {
	x := Explanation{Subject: "why this provider:", At: b.ChosenAt, Quote: e.quote(b.Need.Instance, b.ChosenAt)}
	switch b.ChosenBy {
	case object.ByNeed:
		x.Text = "the need names it, which comes before providers" + dotted.Join(b.Contract)
	case object.ByCluster:
		x.Text = "the cluster binds providers" + dotted.Join(b.Contract)
	default:
		x.Text = "neither the need nor the cluster names one, so the contract's default applies"
	}
	for _, a := range e.Alternatives(b) {
		x.add(alternative(a, b))
	}
	return x
}

func alternative(a view.Alternative, b *object.Binding) Explanation {
	x := Explanation{Subject: a.Provider.String()}
	if a.Provider.Contract == "" || a.Verdict == view.Chosen {
		x.Target = x.Subject
	}
	switch a.Verdict {
	case view.Chosen:
		x.Tone, x.Text = Good, "is chosen"
		if len(b.Candidates) > 1 {
			x.Text += ", as the first entry whose conditions hold"
		}
	case view.Rejected:
		x.Text = "is passed over: it requires " + strings.Join(a.Unmet, ", and ")
	case view.Untried:
		x.Text = "comes later in the list, and was not tried"
	case view.Unlisted:
		x.Text = "provides " + b.Contract + " too, but is not named for this need"
	}
	return x
}

func (e explainer) brief(o *object.Object) Explanation {
	x := Explanation{Subject: o.Ref.String(), Target: o.Ref.String()}
	if o.Need != (object.Need{}) && o.Source != object.FromRuntime {
		x.Text = "for " + view.ShortName(o.Need)
	}
	if e.Status() != nil {
		x.Tone = toneOf(e.ObjectStatus(o.Ref).Health)
	}
	return x
}

func (e explainer) object(ref object.Ref) Explanation {
	o := e.Object(ref)
	if o == nil {
		return e.staleObject(ref)
	}
	x := Explanation{Subject: ref.String(), Target: ref.String(), Text: "belongs to " + o.App.String()}
	if o.App == (object.Instance{}) {
		x.Text = "belongs to an app in another namespace"
	}
	if e.Status() != nil {
		x.add(e.readiness([]*object.Object{o}))
	}
	made := Explanation{Text: madeBy(o.Source), At: o.Origin, Target: x.Target}
	if o.Ref.GroupKind() != "Secret" {
		made.Quote = e.quote(o.App, o.Origin)
	}
	b := e.Binding(o.Need)
	if b != nil {
		made.Text, made.Target = fmt.Sprintf("%s makes it for %s", view.ProviderName(b.Provider), b.Need), b.Need.String()
		made.add(e.choice(b))
	}
	if o.Source != "" {
		x.add(made)
	}
	x.add(e.patchList(o.App, func(p view.Patch) bool { return p.Ref == ref })...)
	x.section("is applied after", listed(o.After, func(edge object.Edge) Explanation {
		after := Explanation{Subject: edge.On.String(), Text: "(" + edge.Why + ")", Target: edge.On.String()}
		if e.Status() != nil && e.Object(edge.On) != nil {
			after.Tone = toneOf(e.ObjectStatus(edge.On).Health)
		}
		return after
	}))
	for _, v := range e.Set().Policy.Violations {
		if v.Ref == ref {
			x.add(Explanation{Subject: fmt.Sprintf("fails the %s gate %s:", v.Level, v.Gate), Text: v.Message, Tone: Warn, At: v.Origin})
		}
	}
	return x
}

func madeBy(source object.Source) string {
	switch source {
	case object.FromRuntime:
		return "the app's runtime makes it"
	case object.FromManifest:
		return "it is read from a manifest"
	case object.FromChart:
		return "a Helm chart renders it"
	case object.Implied:
		return "podc adds it, because objects live in it"
	}
	return "it is written out as an object"
}

func (e explainer) staleObject(ref object.Ref) Explanation {
	x := Explanation{Subject: ref.String(), Text: "was applied, and is no longer in the tree", Tone: Warn, Target: ref.String()}
	for _, record := range e.Stale() {
		if record.Ref == ref {
			x.add(Explanation{Text: e.StaleRemedy(record)})
		}
	}
	return x
}

func toneOf(health runtime.Health) Tone {
	switch health {
	case "":
		return ""
	case runtime.HealthReady:
		return Good
	case runtime.HealthFailed, runtime.HealthMissing:
		return Bad
	}
	return Warn
}
