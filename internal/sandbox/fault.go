package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"podc.dev/podc/internal/sandbox/internal/front"
	"podc.dev/podc/internal/sandbox/internal/sim"
	"podc.dev/podc/object"
)

// FaultKind names a failure to rehearse.
type FaultKind string

// The kinds of fault.
const (
	CrashLoop  FaultKind = "crash-loop"
	ImagePull  FaultKind = "image-pull"
	NeverReady FaultKind = "never-ready"
	Drift      FaultKind = "drift"
	APIErrors  FaultKind = "api-errors"
	APIOutage  FaultKind = "api-outage"
)

// Fault is a failure that lasts until ClearFaults.
type Fault struct {
	Kind FaultKind `json:"kind"`
	// Target is a workload, pod, claim or Namespace, which need not exist yet.
	Target object.Ref `json:"target,omitzero"`
	// Image narrows a fault of pods to those with an image that contains this text.
	Image string `json:"image,omitempty"`
	// Rate is the share of requests that api-errors fails. Zero means half.
	Rate float64 `json:"rate,omitempty"`
}

var errBare = errors.New("a bare sandbox simulates nothing")

// Inject starts a fault.
func (s *Sandbox) Inject(_ context.Context, fault Fault) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if fault.Kind.ailment() != sim.Healthy && s.sim == nil {
		return "", errBare
	}
	if fault.Kind == Drift {
		return "", fmt.Errorf("%s is not supported", fault.Kind)
	}
	s.faults = append(s.faults, fault)
	s.enforce()
	return string(fault.Kind), nil
}

// ClearFaults ends every fault. Pods heal by themselves.
func (s *Sandbox) ClearFaults() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = nil
	s.enforce()
}

func (s *Sandbox) enforce() {
	var trouble front.Trouble
	var rules []sim.Rule
	for _, fault := range s.faults {
		switch fault.Kind {
		case APIOutage:
			trouble.Outage = true
		case APIErrors:
			trouble.ErrorRate = cmp.Or(fault.Rate, 0.5)
		default:
			rules = append(rules, sim.Rule{Target: fault.Target, Image: fault.Image, Ailment: fault.Kind.ailment()})
		}
	}
	s.front.Set(trouble)
	if s.sim != nil {
		s.sim.SetRules(rules)
	}
}

func (k FaultKind) ailment() sim.Ailment {
	return map[FaultKind]sim.Ailment{CrashLoop: sim.CrashLoop, ImagePull: sim.ImagePull, NeverReady: sim.NeverReady}[k]
}
