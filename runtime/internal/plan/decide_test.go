package plan_test

import (
	"errors"
	"strings"
	"testing"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime/internal/desired"
	"podc.dev/podc/runtime/internal/plan"
	"podc.dev/podc/runtime/internal/state"
)

func parse(t *testing.T, text string) (body map[string]any) {
	if err := data.Decode(strings.NewReader(text), &body); err != nil {
		t.Fatal(err)
	}
	return body
}

func objectOf(t *testing.T, text string) *desired.Object {
	body := parse(t, text)
	set, err := desired.NewSet(&object.Set{
		Cluster: object.Cluster{Name: "home"}, Objects: []*object.Object{{Ref: object.RefOf(body), Body: body}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return set.Objects[0]
}

const configMap = `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c", "namespace": "n"}, "data": {"a": "1"}}`

// applied is the prior state that an apply of the ConfigMap leaves.
func applied(t *testing.T, o *desired.Object) plan.Prior {
	live := data.CloneMap(o.Manifest)
	metadata := data.Map(live, "metadata")
	metadata["uid"] = "1"
	metadata["managedFields"] = []any{parse(t, `{"manager": "podc", "operation": "Apply", "fieldsV1": {"f:data": {"f:a": {}}}}`)}
	return plan.Prior{Live: live, Recorded: true, Record: state.Record{UID: "1", Version: "v1", Fingerprint: o.Hash, Live: o.Digest(live)}}
}

func TestDecide(t *testing.T) {
	o := objectOf(t, configMap)
	edit := func(p *plan.Prior) { data.Map(p.Live, "data")["a"] = "2" }
	ownedBy := func(name string) func(*plan.Prior) {
		return func(p *plan.Prior) { data.Map(p.Live, "metadata", "labels")[object.LabelCluster] = name }
	}
	for name, c := range map[string]struct {
		change  func(*plan.Prior)
		rules   plan.Rules
		action  plan.Action
		refusal plan.RefusalKind
		dryRun  bool
		drifted bool
	}{
		"as recorded":       {change: func(*plan.Prior) {}, action: plan.Keep},
		"another's field":   {change: func(p *plan.Prior) { data.Map(p.Live, "data")["b"] = "1" }, action: plan.Keep},
		"new":               {change: func(p *plan.Prior) { *p = plan.Prior{} }, action: plan.Create},
		"deleted":           {change: func(p *plan.Prior) { p.Live = nil }, action: plan.Create, drifted: true},
		"edited":            {change: edit, action: plan.Update, dryRun: true, drifted: true},
		"edited, to stay":   {change: edit, rules: plan.Rules{KeepDrift: []object.Ref{o.Ref}}, action: plan.Leave},
		"changed in tree":   {change: func(p *plan.Prior) { p.Record.Fingerprint = "old" }, action: plan.Update, dryRun: true},
		"unreadable":        {change: func(p *plan.Prior) { p.Live, p.ReadErr = nil, errors.New("no") }, refusal: plan.RefusedUnreadable},
		"nobody's":          {change: ownedBy(""), refusal: plan.RefusedForeign},
		"nobody's, adopted": {change: ownedBy(""), rules: plan.Rules{Adopt: true}, action: plan.Adopt, dryRun: true},
		"another's":         {change: ownedBy("lab"), rules: plan.Rules{Adopt: true}, refusal: plan.RefusedForeign},
		"another's, named":  {change: ownedBy("lab"), rules: plan.Rules{AdoptFrom: "lab"}, action: plan.Adopt, dryRun: true},
	} {
		prior := applied(t, o)
		c.change(&prior)
		c.rules.Cluster = "home"
		s := plan.Decide(o, prior, plan.Intent{Fingerprint: o.Hash}, c.rules)
		var refusal plan.RefusalKind
		if s.Refusal != nil {
			refusal = s.Refusal.Kind
		}
		if s.Action != c.action || refusal != c.refusal || (s.Certainty == plan.NeedsDryRun) != c.dryRun {
			t.Errorf("%s: got %+v", name, s.Decision)
		}
		if c.dryRun {
			s = s.Guessed()
		}
		// A plan and a status agree on drift.
		if s.Drift.Found != c.drifted || s.Changes() && s.LocalDrift().Found != c.drifted {
			t.Errorf("%s: the plan finds %+v, and the status %+v", name, s.Drift, s.LocalDrift())
		}
	}
}

func TestReplacementNeedsItsFlags(t *testing.T) {
	o := objectOf(t, configMap)
	s := plan.Step{Object: o, Prior: applied(t, o)}.Immutable([]string{"data"})
	for _, c := range []struct {
		retention plan.Retention
		rules     plan.Rules
		want      string
	}{
		{want: "replace --replace"},
		{rules: plan.Rules{Replace: true}},
		{retention: plan.Retention{Why: "data"}, want: "retained --replace --include-retained"},
		{retention: plan.Retention{Why: "data"}, rules: plan.Rules{Replace: true, IncludeRetained: true}},
		{retention: plan.Retention{Err: errors.New("denied")}, rules: plan.Rules{Replace: true, IncludeRetained: true}, want: "retained "},
	} {
		got := ""
		if refusal := s.AsReplacement(c.retention, c.rules).Refusal; refusal != nil {
			got = string(refusal.Kind) + " " + refusal.Flag
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestEarlierStageBorrowsOnlyWhatItReads(t *testing.T) {
	steps := make([]plan.Step, 3)
	for i, app := range []string{"prod", "prod", "canary"} {
		o := objectOf(t, strings.Replace(configMap, `"c"`, `"`+"abc"[i:i+1]+`"`, 1))
		o.App = object.Instance{Module: "m", Key: app}
		steps[i] = plan.Step{Object: o, Prior: applied(t, o)}
	}
	steps[2].Waits.Edges = []object.Edge{{On: steps[0].Ref, Until: object.UntilWritten}}
	stages := []object.Stage{{Instances: []object.Instance{steps[2].App}}, {Instances: []object.Instance{steps[0].App}, Approval: true}}
	order := plan.New(steps, stages).Order
	if order[0].Stage != 0 || order[0].Approver != 1 || order[1].Stage != 1 || order[2].Stage != 0 {
		t.Errorf("got %+v", order)
	}
}
