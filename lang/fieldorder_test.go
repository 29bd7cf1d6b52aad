package lang

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestATemplatedInstanceListsFieldsInTheirOrder(t *testing.T) {
	l, r := largeFiles()[0], rand.New(rand.NewPCG(1, 7))
	dir := l.tree(t).Dir
	// Each @ becomes a struct of a few fields, in any order.
	for _, form := range []string{
		"for n, v in {a0: @} {apps: site: (n): x: [for k, _ in v {k}]}",
		"_all: a0: @\nfor n, v in _all {apps: site: (n): x: [for k, _ in v {k}]}",
		"_all: a0: @\n_all: a0: @\nfor n, v in _all {apps: site: (n): {m: v, x: [for k, _ in m {k}]}}",
		"for v in [@] {apps: site: a0: {m: v & @, x: [for k, _ in m {k}]}}",
		"let all = {a0: @}\nfor n, v in all {apps: site: (n): x: [for k, _ in v {k}]}",
		"vars: all: a0: @\nfor n, v in vars.all {apps: site: (n): {m: @ & v, x: [for k, _ in m {k}]}}",
		"_d: m: @\napps: site: a0: _d & {m: @, x: [for k, _ in m {k}]}",
		"apps: site: a0: {m: @, x: [for k, _ in m {k}]} & _d\n_d: m: @\n_d: m: @",
		"apps: site: [string]: m: @\napps: site: a0: {m: @, x: [for k, _ in m {k}]}",
		"apps: site: a0: {m: @, x: [for k, _ in m {k}]}\napps: site: [string]: m: @\napps: site: a0: m: @",
		"apps: [string]: [string]: m: @\napps: site: [string]: m: @\napps: site: a0: {m: @, x: [for k, _ in m {k}]}",
		"for n in [\"a0\"] {apps: site: (n): m: @}\napps: site: a0: {m: @, x: [for k, _ in m {k}]}",
		"if true {apps: site: a0: m: @}\napps: site: a0: {m: @, x: [for k, _ in m {k}]}",
		"apps: site: {for n in [\"a0\"] {(n): m: @}}\napps: site: a0: {m: @, x: [for k, _ in m {k}]}",
		"apps: site: \"a\\(0)\": m: @\napps: site: a0: {m: @, x: [for k, _ in m {k}]}",
		"vars: all: a0: @\nfor n, v in vars.all {apps: site: (n): x: [for k, _ in v {k}]}",
		"vars: all: @\napps: site: a0: x: [for k, _ in vars.all {k}]",
		"for v in [[@]] {apps: site: a0: x: [for w in v for k, _ in w {k}]}",
	} {
		for range 5 {
			text := form
			for strings.Contains(text, "@") {
				fields := ""
				for _, i := range r.Perm(6)[:2+r.IntN(2)] {
					fields += fmt.Sprintf("%c: 1, ", 'p'+i)
				}
				text = strings.Replace(text, "@", "{"+fields+"}", 1)
			}
			listed := func(plain bool) any {
				tree := l.load(t, Options{Dir: dir, Plain: plain}, text)
				body, problems := tree.Instances[0].Eval(map[string]any{"name": "a"}, map[string]any{})
				if tree.Diagnostics != nil || problems != nil || body.Fields["x"] == nil {
					t.Fatal(text, tree.Diagnostics, problems)
				}
				return body.Fields["x"]
			}
			if want, got := listed(true), listed(false); !cmp.Equal(want, got) {
				t.Errorf("%s\n got %q\nwant %q", text, got, want)
			}
		}
	}
}
