package safety

import (
	"fmt"
	"strings"
	"testing"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/kube"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

// password is a generated Secret with the annotation that the compiler gives it.
func (w *world) password() *object.Object {
	o := w.secret("a", "password", map[string]object.Late{"value": generate()})
	return annotate(o, object.AnnotationLate, `{"value":{"generate":{"length":32}}}`)
}

func TestAValueThatIsLostWithTheInventoryBlocks(t *testing.T) {
	witnesses := map[string]func(w *world) *object.Object{
		"a workload": func(w *world) *object.Object {
			return w.object("b",
				deploymentText(w.ns, "web", 0, "env: [{name: V, valueFrom: {secretKeyRef: {name: password, key: value}}}]"))
		},
		"a claim": func(w *world) *object.Object { return w.object("a", claimText(w.ns, "data")) },
		"a copy": func(w *world) *object.Object {
			o := w.secret("b", "copy", map[string]object.Late{"value": copyOf(w.password().Ref, "value")}, w.password())
			return annotate(o, object.AnnotationLate, `{"value":{"secretRef":{"namespace":"`+w.ns+`","name":"password","key":"value"}}}`)
		},
	}
	for name, witness := range witnesses {
		for _, annotated := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", annotated ", annotated), func(t *testing.T) {
				w := newWorld(t)
				password, other := w.password(), witness(w)
				w.apply(password, other)
				if !annotated {
					w.Patch(t, other.Ref.String(), "metadata: {annotations: {podc.dev/recovery: null}}")
				}
				w.Delete(t, w.head())
				w.Delete(t, password.Ref.String())

				says(t, w.plan(password, other).Refusals, "--regenerate "+password.Ref.String())
				for range 2 {
					_, err := w.try(runtime.Options{}, password, other)
					says(t, err, "--regenerate "+password.Ref.String())
				}
				equal(t, "made anew", w.live(password) != nil, false)
				w.applyWith(runtime.Options{Regenerate: []object.Ref{password.Ref}}, password, other)
				w.settled(password, other)
				if other.Ref.Kind == "Deployment" {
					equal(t, "the generation of its reader", w.generation(other), "2")
				}
			})
		}
	}
}

func TestAKeyIsGuardedThroughALostInventory(t *testing.T) {
	w := newWorld(t)
	password := w.password()
	w.apply(password)
	value := w.value(password, "value")
	w.Delete(t, w.head())
	w.apply(w.secret("a", "password", nil))
	equal(t, "a key that left the tree meanwhile", w.value(password, "value"), value)

	w.apply(password)
	w.Delete(t, w.head())
	w.Patch(t, password.Ref.String(), "data: {value: null}")
	_, err := w.try(runtime.Options{}, password)
	says(t, err, "--regenerate")
}

func TestANewSecretIsNotTakenForLost(t *testing.T) {
	w := newWorld(t)
	password, claim := w.password(), w.object("a", claimText(w.ns, "data"))
	w.apply(password, claim)
	w.Delete(t, w.head())
	w.apply(password, claim, w.secret("a", "new", map[string]object.Late{"value": generate()}))
}

func TestARebindIsNoticedThroughALostInventory(t *testing.T) {
	w := newWorld(t)
	database := func(server string) *object.Set {
		set := w.set(w.configMap("wiki", "wiki"))
		set.Bindings = []object.Binding{{
			Need: instance("wiki").Need("database"), Contract: "database", Provider: object.Provider{Instance: instance(server)},
			ObjectName: "wiki", Facts: map[string]any{"name": "wiki"}, Stateful: true,
		}}
		return set
	}
	apply := func(set *object.Set, options runtime.Options) error {
		_, err := w.engine.Apply(t.Context(), set, options)
		return err
	}
	must(t, apply(database("one"), runtime.Options{}))
	status, err := w.engine.Status(t.Context(), database("one"))
	must(t, err)
	equal(t, "the annotation is drift", status.Objects[0].Drifted || status.Objects[0].Pending, false)
	equal(t, "writes at rest", len(w.wire.writesOf(func() { must(t, apply(database("one"), runtime.Options{})) })), 0)
	w.Delete(t, w.head())
	says(t, apply(database("two"), runtime.Options{}), "from apps.m.one to apps.m.two", "--allow-rebind")
	must(t, apply(database("two"), runtime.Options{AllowRebind: true}))

	// The latest annotation counts, not that on the claim which was left behind.
	w.Delete(t, w.head())
	must(t, apply(w.withVolume("docs", "old"), runtime.Options{}))
	must(t, apply(w.withVolume("docs", "new"), runtime.Options{AllowRebind: true}))
	w.Delete(t, w.head())
	says(t, apply(w.withVolume("docs", "old"), runtime.Options{}), "/new is left behind")
	says(t, apply(w.withVolume("pages", "other"), runtime.Options{}), "renamed", "--allow-rebind")
	must(t, apply(w.withVolume("docs", "new"), runtime.Options{}))
}

func (w *world) withVolume(app, claim string) *object.Set {
	set := w.set(w.object(app, claimText(w.ns, claim)))
	set.Bindings = []object.Binding{{
		Need: instance(app).Need("volume", "data"), Contract: "volume", Provider: object.Provider{Contract: "volume", Impl: "pvc"},
		ObjectName: claim, Facts: map[string]any{"claim": claim}, Stateful: true,
	}}
	return set
}

func TestARebuiltInventoryFindsWhatHadLeftTheTree(t *testing.T) {
	w := newWorld(t)
	keep, old, copied := w.configMap("a", "keep"), w.account("old"), w.configMap("a", "copied")
	w.apply(keep, old)
	_, err := w.client.Create(t.Context(), copied.Body, kube.Write{Manager: "an-operator"})
	must(t, err)
	w.Delete(t, w.head())

	report := w.apply(keep).Prune
	equal(t, "candidates", len(report.Candidates), 1)
	w.spared(report, old, "rebuilt", "--include-retained")
	equal(t, "its instance", w.candidate(report, old).App, instance("a"))
	w.applyWith(runtime.Options{IncludeRetained: true}, keep)
	w.gone(old)
	w.apply()
	w.gone(keep)

	// A tree of the same name with another state namespace has lost nothing.
	w.apply(keep)
	w.cluster.StateNamespace = w.Namespace(t)
	equal(t, "candidates of a namesake", len(w.apply(w.configMap("b", "theirs")).Prune.Candidates), 0)
}

func TestAnAnnotatedSecretStaysSettled(t *testing.T) {
	w := newWorld(t)
	password := w.password()
	w.apply(password)
	text := data.String(w.live(password), "metadata", "annotations", "podc.dev/recovery")
	says(t, text, password.Ref.String())
	equal(t, "it holds the value", strings.Contains(text, w.value(password, "value")), false)
	w.settled(password)
}

func TestANewClaimIsWrittenOnceWithItsAnnotation(t *testing.T) {
	w := newWorld(t)
	const key = "podc.dev/recovery"
	password, claim := w.password(), w.object("a", claimText(w.ns, "data"))
	w.apply(password, claim)
	first := kube.Annotation(w.live(claim), key)
	says(t, first, password.Ref.String())
	equal(t, "a second write", strings.Contains(fmt.Sprint(w.live(claim)), "podc-recovery"), false)
	w.settled(password, claim)

	claim = annotate(w.object("a", claimText(w.ns, "data")), "note", "changed")
	diffs := ""
	for _, change := range w.plan(password, claim).Changes {
		diffs += change.Diff
	}
	says(t, diffs, "note: changed")
	equal(t, "the plan shows it", strings.Contains(diffs, key), false)
	w.apply(password, claim)
	equal(t, "the annotation after an update", kube.Annotation(w.live(claim), key), first)
	w.settled(password, claim)

	other := w.secret("a", "other", map[string]object.Late{"value": generate()})
	w.apply(password, claim, other)
	says(t, kube.Annotation(w.live(claim), key), other.Ref.String())
	w.settled(password, claim, other)
}
