package server

import (
	"net/http"

	"podc.dev/podc/internal/ops"
	"podc.dev/podc/object"
)

func noOperations() *Failure {
	return fail(http.StatusServiceUnavailable, "operations_unavailable", "the operations cannot be read just now")
}

func operations(q *request) ([]byte, error) {
	all, err := q.flag("all", false)
	if err != nil {
		return nil, err
	}
	if q.view.Operations == nil {
		return nil, noOperations()
	}
	target, err := q.operand()
	if err != nil {
		return nil, err
	}
	return encode(q.view.Operations.List(target, all)), nil
}

// operand reads the target whose operations are wanted: something in the tree, or that has some.
func (q *request) operand() (string, error) {
	text := q.query.Get("target")
	if text == "" {
		return "", nil
	}
	target, err := ops.ParseTarget(text)
	if err != nil {
		return "", q.unknown("instance or object", text)
	}
	if len(q.view.Operations.List(target, true)) > 0 {
		return target, nil
	}
	// An object may be named in short, as for explain.
	if found, err := q.view.Explain(target); err == nil && found.Target != "" {
		target = found.Target
	} else if ref, err := object.ParseRef(target); err != nil || q.scope.reads(ref.Namespace) {
		return "", q.unknown("instance or object", text)
	}
	if ref, err := object.ParseRef(target); err == nil && !q.scope.reads(ref.Namespace) {
		return "", forbidden("%s is not in a namespace that you may read", text)
	}
	return target, nil
}

func operation(q *request) ([]byte, error) {
	found, err := q.reach(func(view *ops.View, id string) []ops.Operation {
		if o, ok := view.Get(id); ok {
			return []ops.Operation{o}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return encode(found[0]), nil
}

func chain(q *request) ([]byte, error) {
	found, err := q.reach((*ops.View).Chain)
	return encode(found), err
}

// reach finds operations by the path's id. It gives them all or none, since part of a chain would mislead.
func (q *request) reach(find func(view *ops.View, id string) []ops.Operation) ([]ops.Operation, error) {
	id := q.PathValue("id")
	if q.all == nil {
		return nil, noOperations()
	}
	if q.scope.confined && !ops.Within(q.scope.reads, find(q.all, id)...) {
		return nil, forbidden("operation %s reaches beyond the namespaces that you may read", id)
	}
	found := find(q.view.Operations, id)
	if len(found) == 0 {
		return nil, fail(http.StatusNotFound, "not_found", "there is no operation %.40q: finished ones are kept for 30 s, and failed ones for 7 days", id)
	}
	return found, nil
}
