package runtime

import (
	"context"
	"slices"

	"podc.dev/podc/internal/rules/gate"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/desired"
	"podc.dev/podc/runtime/internal/execute"
	"podc.dev/podc/runtime/internal/schedule"
	"podc.dev/podc/runtime/internal/state"
)

// Holdings says what the instances in a cluster hold, for compile.Options.Holdings. It writes nothing.
func (e *Engine) Holdings(ctx context.Context, cluster object.Cluster) ([]object.Holding, error) {
	if err := e.checkContext(&object.Set{Cluster: cluster}); err != nil {
		return nil, err
	}
	inventory, err := state.Load(ctx, e.client, cluster)
	if err != nil {
		return nil, err
	}
	return inventory.Holdings(), nil
}

// recordHoldings notes what the instances of a pass hold, if the tree has teams.
func recordHoldings(inventory *state.Inventory, set *object.Set, scope desired.Scope) {
	if len(set.Teams) > 0 {
		inventory.Hold(set.Holdings, scope.Covers)
	}
}

// recordClients notes which teams each provider serves, and keeps those that it has served for as long as it is there.
// The bindings say only what the tree wants, and a team whose change is held goes on using what it had.
func recordClients(inventory *state.Inventory, set *object.Set) {
	if len(set.Teams) == 0 {
		return
	}
	teams, present := teamsByInstance(set, inventory), map[object.Instance]bool{}
	for _, h := range inventory.Holdings() {
		present[h.App] = h.App != object.Instance{}
	}
	for _, app := range set.Apps {
		present[app.Instance] = true
	}
	inventory.UpdateSummary(func(summary *state.Summary) {
		clients := map[object.Instance][]string{}
		add := func(provider object.Instance, team string) {
			if i, known := slices.BinarySearch(clients[provider], team); !known && team != "" && present[provider] {
				clients[provider] = slices.Insert(clients[provider], i, team)
			}
		}
		for provider, earlier := range summary.Clients {
			for _, team := range earlier {
				add(provider, team)
			}
		}
		for need, provider := range summary.Bound {
			add(provider.Instance, teams[need.Instance])
		}
		for _, b := range set.Bindings {
			add(b.Provider.Instance, teams[b.Need.Instance])
		}
		if summary.Clients = nil; len(clients) > 0 {
			summary.Clients = clients
		}
	})
}

// teamsUsing returns a function that lists the teams which may be using an instance:
// its own, and those that it, or one that it is nested in, has served.
func (p *prunePass) teamsUsing() func(object.Instance) []string {
	clients := p.inventory.Summary().Clients
	return func(app object.Instance) []string {
		teams := []string{p.teams()[app]}
		for ; app != (object.Instance{}); app = app.Outer() {
			teams = append(teams, clients[app]...)
		}
		return teams
	}
}

// leaveOutTeams takes out of the pass, in place of refusing it, the teams that refusals are due to. It reports whether it did.
func (p *pass) leaveOutTeams(inventory *state.Inventory, refusals []Refusal) (left bool, err error) {
	teams := p.teamsDue(refusals, inventory)
	if teams == nil {
		return false, nil
	}
	set := p.set.Compiled
	for _, team := range teams {
		set = set.LeaveOut(team)
	}
	if p.set, err = desired.NewRevealedSet(set, p.set.Revealed); err == nil {
		p.objects, err = p.set.Select(p.scope)
	}
	return true, err
}

// teamsDue gives each team that refusals are due to, with the first of them as its mistake. It is nil if one is due to the platform, or
// if the pass is for chosen instances, so that nobody else is kept waiting. An inventory places the instances that have left the set.
func (p *pass) teamsDue(refusals []Refusal, inventory *state.Inventory) (teams []object.Team) {
	set := p.set.Compiled
	if len(set.Teams) == 0 || !p.scope.Whole() {
		return nil
	}
	for _, refusal := range refusals {
		if refusal.due == nil {
			return nil
		}
		for _, app := range refusal.due {
			team, found := teamOf(set, inventory, app)
			if !found || team.Mistake != "" {
				return nil
			}
			if !slices.ContainsFunc(teams, func(t object.Team) bool { return t.Path == team.Path }) {
				own := refusal
				own.Refs = slices.DeleteFunc(slices.Clone(own.Refs), func(ref object.Ref) bool { return !team.Has(ref.Namespace) })
				team.Mistake, team.Unconfirmed = own.String(), refusal.Kind != RefusedShared
				teams = append(teams, team)
			}
		}
	}
	return teams
}

func teamOf(set *object.Set, inventory *state.Inventory, app object.Instance) (object.Team, bool) {
	has := func(object.Team) bool { return false }
	if i := slices.IndexFunc(set.Apps, func(a object.App) bool { return a.Instance == app }); i >= 0 {
		has = func(t object.Team) bool { return t.Path == set.Apps[i].Team }
	} else if inventory != nil {
		record, _ := inventory.Instance(app)
		has = func(t object.Team) bool { return t.Has(record.Namespace) }
	}
	if i := slices.IndexFunc(set.Teams, has); i >= 0 {
		return set.Teams[i], true
	}
	return object.Team{}, false
}

// gatedTeams returns the teams of which a change that fails a soft gate has been kept back. A team
// in a stage that needs approval does not count, since its changes would be waiting anyway, and all pruning with them.
func (p *pass) gatedTeams(results []execute.Result) map[string]bool {
	set, failing, gated := p.set.Compiled, map[object.Ref]bool{}, map[string]bool{}
	for _, violation := range set.Policy.Violations {
		failing[violation.Ref] = failing[violation.Ref] || gate.Judge(violation, nil) == gate.NeedsOverride
	}
	for _, r := range results {
		if r.State == schedule.Blocked && r.Expected && r.Step.Changes() && failing[r.Step.Ref] {
			if team, found := teamOf(set, nil, r.Step.App); found {
				gated[team.Path] = true
			}
		}
	}
	for _, stage := range set.Policy.Stages {
		for _, app := range stage.Instances {
			if stage.Approval && len(gated) > 0 {
				team, _ := teamOf(set, nil, app)
				delete(gated, team.Path)
			}
		}
	}
	return gated
}

// teamsByInstance returns the path of each instance's team, which is empty for the platform's. One
// that has left the set goes by its namespace.
func teamsByInstance(set *object.Set, inventory *state.Inventory) map[object.Instance]string {
	if len(set.Teams) == 0 {
		return nil
	}
	paths := map[object.Instance]string{}
	for _, h := range inventory.Holdings() {
		if i := slices.IndexFunc(set.Teams, func(t object.Team) bool { return t.Has(h.Namespace) }); i >= 0 {
			paths[h.App] = set.Teams[i].Path
		}
	}
	delete(paths, object.Instance{})
	for _, app := range set.Apps {
		paths[app.Instance] = app.Team
	}
	return paths
}
