package cue

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"podc.dev/podc/internal/model/ir"
)

// The parts look alike, and the few strings run together alike, so a form or a key that says too little gives a wrong value.
func TestSharedPartsAreThoseOfPlainEvaluation(t *testing.T) {
	fast, plain := both(t, `
_a: options.a
_b: options.b
objects: o: {
	ab: {x: _a, y: _b}
	ba: {x: _b, y: _a}
	aa: {x: _a, y: _a}
	joined: {x: "\(_a)\(_b)", y: ""}
	late: {x: "", y: "\(_a)\(_b)"}
	around: [{x: "a\(_a)"}, {x: "\(_a)a"}, {y: "\(_a)a"}, {x: [_a]}, {x: _a, n: options.n}, {x: _a, n: "\(options.n)"}]
	wide: [_a, _b, options.c, options.d, options.e]
}`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		options := map[string]any{"n": random.IntN(2) == 0}
		for _, name := range []string{"a", "b", "c", "d", "e"} {
			options[name] = []any{"", "a", "b", "ab", fmt.Sprint(random.Int()), ir.Pending{On: "a"}}[random.IntN(6)]
		}
		got, _ := fast.Eval(ir.Scope{"options": options}, nil)
		if want, _ := plain.Eval(ir.Scope{"options": options}, nil); !ir.Equal(got, want) {
			t.Fatalf("%v gives\n%v, not\n%v", options, got, want)
		}
	}
}

func TestEqualPartsAreMadeOnce(t *testing.T) {
	fast, _ := both(t, `objects: o: {selector: name: app.name, labels: name: app.name}`)
	got, _ := fast.Eval(ir.Scope{"app": map[string]any{"name": "web"}}, nil)
	selector, _ := ir.Lookup(got, "objects", "o", "selector")
	labels, _ := ir.Lookup(got, "objects", "o", "labels")
	if reflect.ValueOf(selector).UnsafePointer() != reflect.ValueOf(labels).UnsafePointer() {
		t.Errorf("%v and %v are two maps", selector, labels)
	}
}
