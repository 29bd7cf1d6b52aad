package runtime

import (
	"context"
	"errors"

	"podc.dev/podc/object"
)

// SavedPlan is a plan as a file holds it.
type SavedPlan struct{}

// Plan shows what Apply would do. What Apply would refuse is in Plan.Refusals, not in the error.
func (e *Engine) Plan(ctx context.Context, set *object.Set, options Options) (*Plan, error) {
	return nil, errors.ErrUnsupported
}

// Apply reconciles the cluster with a set.
func (e *Engine) Apply(ctx context.Context, set *object.Set, options Options) (*Result, error) {
	return nil, errors.ErrUnsupported
}

// Status reads how a set stands.
func (e *Engine) Status(ctx context.Context, set *object.Set) (*Status, error) {
	return nil, errors.ErrUnsupported
}

// Save gives the text of a plan file.
func (p *Plan) Save() ([]byte, error) { return nil, errors.ErrUnsupported }

// ReadPlan reads what Plan.Save gave.
func ReadPlan(text []byte) (*SavedPlan, error) { return nil, errors.ErrUnsupported }
