package insight

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"podc.dev/podc/diag"
	"podc.dev/podc/internal/control"
	"podc.dev/podc/internal/ops"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

// Summary is the whole model in a few figures.
type Summary struct {
	Cluster   string `json:"cluster"`
	Apps      int    `json:"apps"`
	Needs     int    `json:"needs"`
	Providers int    `json:"providers"`
	Objects   int    `json:"objects"`
	// Live is nil when the model is offline, here and in every other value.
	Live *Standing `json:"live,omitempty"`
	// Controller is nil if there is no sign of one, or if ControllerError says why that is unknown.
	Controller      *control.Overview `json:"controller,omitempty"`
	ControllerError string            `json:"controllerError,omitempty"`
}

// Diverged reports whether a controller enforces something other than this tree.
// What is pending or stale is then a difference between the two, and no backlog.
func (s Summary) Diverged() bool {
	if s.Live == nil || s.Controller == nil || s.Controller.Leader == "" {
		return false
	}
	theirs := cmp.Or(s.Controller.Revision, s.Live.AppliedRevision)
	return theirs != "" && theirs != s.Live.Revision
}

// Standing is how a whole set stands.
type Standing struct {
	State
	ReadyApps int `json:"readyApps"`
	Stale     int `json:"stale"`
	// StaleApps are the instances that were applied, and that this tree lacks.
	StaleApps []object.Instance `json:"staleApps"`
	// Revision is the tree's, and AppliedRevision that of the last whole apply.
	Revision        string    `json:"revision"`
	AppliedRevision string    `json:"appliedRevision"`
	AppliedAt       time.Time `json:"appliedAt,omitzero"`
	// Stage is the one that an unfinished rollout has got to, healthy since SoakingSince.
	Stage        string    `json:"stage,omitempty"`
	SoakingSince time.Time `json:"soakingSince,omitzero"`
	// Holder names the writer that is at work now.
	Holder string `json:"holder,omitempty"`
}

// Summary counts what the model holds.
func (m *Model) Summary() Summary {
	summary := Summary{Cluster: m.set.Cluster.Name, Apps: len(m.apps), Needs: len(m.needs), Providers: len(m.providers()), Objects: len(m.objects)}
	if s := m.status; s != nil {
		summary.Live = &Standing{
			State: *m.stateOf(m.set.Objects), Stale: len(s.Stale), StaleApps: m.staleApps(), Stage: s.Stage, SoakingSince: s.SoakingSince,
			Revision: s.Revision, AppliedRevision: s.AppliedRevision, AppliedAt: s.AppliedAt, Holder: s.Holder,
		}
		for _, state := range m.ofApp {
			if state.Health == runtime.HealthReady {
				summary.Live.ReadyApps++
			}
		}
	}
	if summary.Controller = m.activity.Controller; m.activity.ControllerErr != nil {
		summary.ControllerError = m.activity.ControllerErr.Error()
	}
	return summary
}

// App is an instance. Its ID, like every other, is that of its node in the graph.
type App struct {
	ID          string            `json:"id"`
	Instance    object.Instance   `json:"instance"`
	Name        string            `json:"name"`
	Namespace   string            `json:"namespace"`
	Description string            `json:"description,omitempty"`
	Provides    []string          `json:"provides"`
	Needs       []object.Need     `json:"needs"`
	DependsOn   []object.Instance `json:"dependsOn"`
	Objects     int               `json:"objects"`
	Origin      diag.Range        `json:"origin,omitzero"`
	Live        *State            `json:"live,omitempty"`
	*ops.Activity
}

// Apps lists the instances, by address.
func (m *Model) Apps() []App {
	apps := make([]App, len(m.set.Apps))
	for i, a := range m.set.Apps {
		apps[i] = App{
			ID: id(NodeInstance, a.Instance), Instance: a.Instance, Name: a.Name, Namespace: a.Namespace, Description: a.Description,
			Provides: list(a.Provides), Needs: addresses(m.needsOf[a.Instance]), DependsOn: list(a.DependsOn),
			Objects: len(m.objectsOf[a.Instance]), Origin: a.Origin, Live: m.ofApp[a.Instance], Activity: m.activityOf(a.Instance.String()),
		}
	}
	return apps
}

func addresses(bindings []*object.Binding) []object.Need {
	needs := make([]object.Need, len(bindings))
	for i, b := range bindings {
		needs[i] = b.Need
	}
	return needs
}

// Provider is an instance that provides something, or one of the compiler's own that is in use.
type Provider struct {
	ID        string          `json:"id"`
	Provider  object.Provider `json:"provider"`
	Namespace string          `json:"namespace,omitempty"`
	Contracts []string        `json:"contracts"`
	Serves    []object.Need   `json:"serves"`
	Live      *State          `json:"live,omitempty"`
}

// Providers lists the providers, by address.
func (m *Model) Providers() []Provider {
	providers := []Provider{}
	for _, address := range m.providers() {
		p := Provider{ID: id(NodeProvider, address), Provider: address, Serves: addresses(m.servedBy[address]), Live: m.unfocused().ofApp[address.Instance]}
		if app := m.unfocused().apps[address.Instance]; app != nil {
			p.Namespace, p.Contracts = app.Namespace, slices.DeleteFunc(slices.Clone(app.Provides), givenByRuntime)
		}
		for _, b := range m.servedBy[address] {
			p.Contracts = append(p.Contracts, b.Contract)
		}
		slices.Sort(p.Contracts)
		p.Contracts = slices.Compact(p.Contracts)
		providers = append(providers, p)
	}
	return providers
}

// Every app with a port provides service, which makes it a provider only once it is called.
func givenByRuntime(contract string) bool { return contract == "service" }

func (m *Model) providers() []object.Provider {
	byName := map[string]object.Provider{}
	for provider := range m.servedBy {
		if provider != (object.Provider{}) {
			byName[provider.String()] = provider
		}
	}
	for _, app := range m.set.Apps {
		if slices.ContainsFunc(app.Provides, func(contract string) bool { return !givenByRuntime(contract) }) {
			byName[app.Instance.String()] = object.Provider{Instance: app.Instance}
		}
	}
	providers := make([]object.Provider, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		providers = append(providers, byName[name])
	}
	return providers
}

// Object is a desired object, or a stale one: applied once, and no longer in the tree.
type Object struct {
	ID     string          `json:"id"`
	Ref    object.Ref      `json:"ref"`
	App    object.Instance `json:"app"`
	Need   object.Need     `json:"need,omitzero"`
	Source object.Source   `json:"source,omitempty"`
	Origin diag.Range      `json:"origin,omitzero"`
	// A stale object has Stale in place of Live.
	Live  *runtime.ObjectStatus `json:"live,omitempty"`
	Stale *runtime.StaleRecord  `json:"stale,omitempty"`
	*ops.Activity
}

// Note says in a word or two what is amiss with an object, beside its health.
func (o Object) Note() string {
	switch state := o.Live; {
	case o.Stale != nil && o.Stale.Retained:
		return "retained"
	case state == nil:
		return ""
	case state.Drifted:
		return "drifted"
	case state.Health == runtime.HealthMissing || state.Health == runtime.HealthUnknown:
		return ""
	case !state.Owned:
		return "not owned"
	case state.Pending:
		return "not applied"
	}
	return ""
}

// Objects lists the desired objects in apply order, then the stale ones.
func (m *Model) Objects() []Object {
	objects := make([]Object, len(m.set.Objects))
	for i, o := range m.set.Objects {
		objects[i] = Object{ID: id(NodeObject, o.Ref), Ref: o.Ref, App: o.App, Need: o.Need, Source: o.Source, Origin: o.Origin}
		if m.status != nil {
			objects[i].Live, objects[i].Activity = m.state(o.Ref), m.activityOf(o.Ref.String())
		}
	}
	for _, record := range m.stale() {
		objects = append(objects, Object{ID: id(NodeObject, record.Ref), Ref: record.Ref, App: record.App, Stale: &record, Activity: m.activityOf(record.Ref.String())})
	}
	return objects
}

func (m *Model) stale() []runtime.StaleRecord { return cmp.Or(m.status, &runtime.Status{}).Stale }

// Need is a need with its provider. Provider is empty when the viewer may not see it.
type Need struct {
	ID           string          `json:"id"`
	Need         object.Need     `json:"need"`
	App          object.Instance `json:"app"`
	Parent       object.Need     `json:"parent,omitzero"`
	Contract     string          `json:"contract"`
	Provider     object.Provider `json:"provider"`
	ChosenBy     object.Chooser  `json:"chosenBy"`
	ChosenAt     diag.Range      `json:"chosenAt,omitzero"`
	Alternatives []Alternative   `json:"alternatives"`
	Options      map[string]any  `json:"options"`
	Facts        map[string]any  `json:"facts"`
	Blocking     bool            `json:"blocking"`
	Stateful     bool            `json:"stateful"`
	Objects      []object.Ref    `json:"objects"`
	Origin       diag.Range      `json:"origin,omitzero"`
	// Health is the worst of its objects, its own needs and its provider.
	Health runtime.Health `json:"health,omitempty"`
}

// Alternative is a provider that serves a need, or might have.
type Alternative struct {
	Provider object.Provider `json:"provider"`
	Verdict  Verdict         `json:"verdict"`
	// Unmet lists the conditions of a rejected provider that did not hold.
	Unmet []string `json:"unmet,omitempty"`
}

// Verdict says what became of an alternative.
type Verdict string

// An untried provider comes after the chosen one in the list. An unlisted one
// provides the contract, but is not in the list.
const (
	Chosen   Verdict = "chosen"
	Rejected Verdict = "rejected"
	Untried  Verdict = "untried"
	Unlisted Verdict = "unlisted"
)

// A tree may have a provider for each app, and naming all for each need would be quadratic.
const mostUnlisted = 5

// Needs lists the needs, by address.
func (m *Model) Needs() []Need {
	needs := make([]Need, len(m.set.Bindings))
	for i := range m.set.Bindings {
		b := &m.set.Bindings[i]
		refs := []object.Ref{}
		for _, o := range m.objectsFor[b.Need] {
			refs = append(refs, o.Ref)
		}
		needs[i] = Need{
			ID: id(NodeNeed, b.Need), Need: b.Need, App: b.Need.Instance, Parent: b.Parent, Contract: b.Contract,
			Provider: b.Provider, ChosenBy: b.ChosenBy, ChosenAt: b.ChosenAt, Alternatives: m.alternatives(b),
			Options: m.secrets.masked(b.Need.Instance, b.Options), Facts: b.Facts,
			Blocking: b.Blocking, Stateful: b.Stateful, Objects: refs, Origin: b.Origin, Health: m.needHealth(b),
		}
		if b.Facts == nil {
			needs[i].Facts = map[string]any{}
		}
	}
	return needs
}

func (m *Model) alternatives(b *object.Binding) []Alternative {
	all := []Alternative{}
	for _, c := range b.Candidates {
		verdict := Untried
		if len(c.Unmet) > 0 {
			verdict = Rejected
		} else if c.Provider == b.Provider {
			verdict = Chosen
		}
		all = append(all, Alternative{c.Provider, verdict, c.Unmet})
	}
	if givenByRuntime(b.Contract) {
		return all
	}
	others := m.unfocused().providersOf[b.Contract]
	for _, instance := range others[:min(len(others), mostUnlisted)] {
		if !slices.ContainsFunc(b.Candidates, func(c object.Candidate) bool { return c.Provider.Instance == instance }) {
			all = append(all, Alternative{Provider: object.Provider{Instance: instance}, Verdict: Unlisted})
		}
	}
	return all
}

// ShortName gives a need's name within its app, such as "http", "volume.data" or "http › dns".
func ShortName(need object.Need) string {
	return strings.ReplaceAll(strings.TrimPrefix(strings.TrimPrefix(need.Path, ".needs"), "."), ".needs.", " › ")
}
