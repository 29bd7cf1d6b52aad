package plan

import (
	"fmt"
	"reflect"
	"slices"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/internal/rules/restart"
	"podc.dev/podc/object"
)

// Place says when a step's turn comes.
type Place struct {
	// Stage is the step's place among the rollout's stages. One past the last is for instances that no stage lists.
	Stage int
	// Approver is the stage whose approval it needs. That is later than Stage for an object that an earlier stage borrows.
	Approver int
	// After lists the steps that it waits for. They all come before it, so there can be no cycle.
	After []Dependency
	// Groups holds more of those, which other steps wait for too.
	Groups []*Group
	// Blocked says why its turn will not come, if that is known already.
	Blocked string
}

// Dependency is one step's wait for another.
type Dependency struct {
	// On is a place in Plan.Steps.
	On    int
	Until object.Milestone
	// Optional lets the step go on if the other is merely blocked.
	Optional bool
	// Unmet is what to say if the wait is in vain, where there is more to say than the other's name.
	Unmet string
}

// New puts decided steps in order.
func New(steps []Step, stages []object.Stage) *Plan {
	p := &Plan{Steps: steps, Order: make([]Place, len(steps)), index: make(map[object.Ref]int, len(steps))}
	p.repeated = map[object.Ref][]int{}
	groups := groupIndex{known: map[string]*Group{}, within: map[object.Ref][]string{}}
	for i, s := range steps {
		for _, group := range s.Waits.Groups {
			p.Order[i].Groups = append(p.Order[i].Groups, groups.find(group, p.index))
		}
		groups.note(s.Ref)
		for _, edge := range s.Waits.Edges {
			if on, earlier := p.index[edge.On]; earlier {
				p.Order[i].After = append(p.Order[i].After, Dependency{On: on, Until: edge.Until})
			}
		}
		if _, again := p.index[s.Ref]; again {
			p.repeated[s.Ref] = append(p.StepsOf(s.Ref), i)
		}
		p.index[s.Ref] = i
	}
	p.assignStages(stages)
	afterCRD, afterAny := p.AfterChange(func(on Step) bool { return on.IsCRD() }), p.AfterChange(func(Step) bool { return true })
	for i := range steps {
		if err := steps[i].Rejection(); err != nil && (afterCRD(i) || kube.WebhookDown(err) && afterAny(i)) {
			p.deferRejection(i)
		}
		p.followBefore(i)
		p.followSources(i)
		p.followPodLabels(i)
	}
	return p
}

// assignStages puts each step in the first stage that lists its instance or
// needs it. The others go in one more stage, at the end.
func (p *Plan) assignStages(stages []object.Stage) {
	if len(stages) == 0 {
		return
	}
	first := map[object.Instance]int{}
	for i, s := range p.Steps {
		p.Order[i].Stage, first[s.App] = len(stages), len(stages)
	}
	for i, stage := range slices.Backward(stages) {
		for _, app := range stage.Instances {
			first[app] = i
		}
	}
	moved, earliest := true, map[*Group]int{}
	takeAlong := func(dependencies []Dependency, stage int) {
		for _, dependency := range dependencies {
			on := p.Steps[dependency.On]
			p.Order[dependency.On].Stage = min(p.Order[dependency.On].Stage, stage)
			// Sharing a Namespace, a CRD or a ConfigMap is no reason to take its instance along.
			shared := on.IsNamespace() || len(on.SharedWith) > 0 || dependency.Until != object.UntilHealthy
			if !shared && stage < first[on.App] {
				first[on.App], moved = stage, true
			}
		}
	}
	for moved {
		moved = false
		for i, s := range slices.Backward(p.Steps) {
			stage := min(p.Order[i].Stage, first[s.App])
			p.Order[i].Stage = stage
			takeAlong(p.Order[i].After, stage)
			for _, group := range p.Order[i].Groups {
				if was, taken := earliest[group]; !taken || stage < was {
					earliest[group] = stage
					takeAlong(group.After, stage)
				}
			}
		}
	}
	for i, s := range p.Steps {
		p.Order[i].Approver = p.Order[i].Stage
		own := first[s.App]
		if own < len(stages) && stages[own].Approval && !s.IsNamespace() && s.Prior.Live != nil {
			p.Order[i].Approver = own
		}
	}
}

// canWait reports whether one step may be made to wait for another.
func (p *Plan) canWait(step, on int) bool {
	return on < step && p.Order[on].Stage <= p.Order[step].Stage
}

// AfterChange returns a test of whether a step waits for one that changes its object, and matches.
func (p *Plan) AfterChange(match func(Step) bool) func(step int) bool {
	return p.WaitsFor(func(d Dependency) bool { return p.Steps[d.On].Changes() && match(p.Steps[d.On]) })
}

// deferRejection withdraws a rejection that this very pass may cure: the object's
// kind, or a webhook's backend, is about to change. It is checked again when its turn comes.
func (p *Plan) deferRejection(i int) {
	p.Steps[i] = p.Steps[i].Guessed()
	if p.Steps[i].Unchanged() {
		p.Steps[i].Action = Update
	}
}

// followSources has a workload wait for what its pods read. Pods that restart before the new value is there would never get it.
func (p *Plan) followSources(i int) {
	s := p.Steps[i]
	for _, read := range restart.All(s.Object.Object) {
		_, inPass := p.index[read.Source]
		on := p.StepsOf(read.Source)[0]
		if !inPass || !p.canWait(i, on) {
			continue
		}
		// New pods can wait for a late value by themselves.
		optional := len(p.Steps[on].Late) > 0 && (s.Prior.Live == nil || !s.Changes())
		dependency := Dependency{On: on, Until: object.UntilWritten, Optional: optional}
		if !slices.Contains(p.Order[i].After, dependency) {
			p.Order[i].After = append(p.Order[i].After, dependency)
		}
	}
}

// followPodLabels has a Service whose selector changes wait for the workload whose
// pods get the new labels. Most often that needs a replacement, and so may be refused
// or held. The Service must then go on selecting the pods that there are.
func (p *Plan) followPodLabels(i int) {
	service := p.Steps[i]
	selector := data.Map(service.Manifest, "spec", "selector")
	if service.Ref.GroupKind() != "Service" || service.Prior.Live == nil || !service.Changes() ||
		len(selector) == 0 || reflect.DeepEqual(selector, data.Map(service.Prior.Live, "spec", "selector")) {
		return
	}
	for on, s := range p.Steps {
		if s.Ref.Namespace != service.Ref.Namespace || s.Prior.Live == nil || !selects(selector, s.Manifest) || selects(selector, s.Prior.Live) {
			continue
		}
		unmet := fmt.Sprintf("its new selector would match no pod until %s is changed", s.Ref)
		if s.Refusal != nil {
			p.Order[i].Blocked = unmet
			return
		}
		if p.canWait(i, on) {
			p.Order[i].After = append(p.Order[i].After, Dependency{On: on, Until: object.UntilWritten, Unmet: unmet})
			return
		}
	}
}

func selects(selector, workload map[string]any) bool {
	labels := data.Map(workload, "spec", "template", "metadata", "labels")
	for key, value := range selector {
		if data.String(labels, key) != data.String(value) {
			return false
		}
	}
	return labels != nil
}
