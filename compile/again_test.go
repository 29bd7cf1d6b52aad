package compile_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"podc.dev/podc/compile/internal/order"
	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/model/ir"
	"podc.dev/podc/object"
)

// unsorted copies a set as it was before it was put in order. The two share their bodies.
func unsorted(set *object.Set) *object.Set {
	before := &object.Set{Cluster: set.Cluster, Apps: slices.Clone(set.Apps), Bindings: slices.Clone(set.Bindings)}
	for _, o := range set.Objects {
		o = new(*o)
		o.After = slices.DeleteFunc(slices.Clone(o.After), func(e object.Edge) bool {
			return e.Why != order.WhyAnnotation && e.Why != order.WhyLate
		})
		before.Objects = append(before.Objects, o)
	}
	return before
}

// eachChange visits a struct or a list once for each value inside it, while that is removed or is another.
func eachChange(value any, path string, visit func(path string)) {
	change := func(path string, old any, set func(any)) {
		eachChange(old, path, visit)
		others := []any{nil}
		if _, isText := old.(string); isText {
			others = append(others, "other")
		}
		for _, other := range others {
			set(other)
			visit(fmt.Sprint(path, " = ", other))
		}
		set(old)
	}
	fields, items := data.Map(value), data.List(value)
	for _, key := range ir.Keys(fields) {
		change(path+"."+key, fields[key], func(other any) { fields[key] = other })
	}
	for i, item := range items {
		change(fmt.Sprint(path, ".", i), item, func(other any) { items[i] = other })
	}
}

// expectSortsAgain changes each value of a set in turn, and holds the order that is taken over from the set to a new one.
// Every test of edges calls it, so that nothing comes to decide an edge that order.SortAgain does not compare.
func expectSortsAgain(t *testing.T, set *object.Set) {
	t.Helper()
	last, _, _ := order.SortAgain(unsorted(set), nil)
	check := func(what string, change func(*object.Set)) {
		want, got := unsorted(set), unsorted(set)
		change(want)
		change(got)
		wantCycles, _ := order.Sort(want)
		_, cycles, _ := order.SortAgain(got, last)
		same := func(a, b *object.Object) bool {
			return a.Ref == b.Ref && a.Wave == b.Wave && slices.Equal(a.After, b.After)
		}
		if len(cycles) != len(wantCycles) || !slices.EqualFunc(want.Objects, got.Objects, same) {
			t.Fatalf("an order was taken over after a change of %s", what)
		}
	}
	check("nothing", func(*object.Set) {})
	r := rand.New(rand.NewPCG(1, 6))
	for i, o := range set.Objects {
		// Of a large set, such as a real operator's, a sample is enough.
		if r.IntN(len(set.Objects)) >= 30 {
			continue
		}
		body, left := data.CloneMap(o.Body), 300
		eachChange(body, o.Ref.String(), func(path string) {
			if left--; left >= 0 {
				check(path, func(s *object.Set) { s.Objects[i].Body = body })
			}
		})
		for _, field := range []string{"SharedWith", "Source", "Wave", "After", "Late", "Watches", "Release", "Record", "Hook", "Need"} {
			check(o.Ref.String()+" "+field, func(s *object.Set) { reflect.ValueOf(s.Objects[i]).Elem().FieldByName(field).SetZero() })
		}
	}
	for i, app := range set.Apps {
		check(app.Instance.String()+" dependsOn", func(s *object.Set) { s.Apps[i].DependsOn = nil })
		check(app.Instance.String()+" consumers", func(s *object.Set) { s.Apps[i].Consumers = nil })
	}
	for i, b := range set.Bindings {
		check(b.Need.String()+" blocking", func(s *object.Set) { s.Bindings[i].Blocking = !b.Blocking })
		check(b.Need.String()+" provider", func(s *object.Set) { s.Bindings[i].Provider = object.Provider{} })
	}
}
