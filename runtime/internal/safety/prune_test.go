package safety

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"testing"
	"time"

	"podc.dev/podc/internal/kube"
	"podc.dev/podc/internal/model/edges"
	"podc.dev/podc/internal/test/testenv"
	"podc.dev/podc/object"
	"podc.dev/podc/runtime"
)

func policy(p object.Prune) runtime.Options { return runtime.Options{Prune: &p} }

var pruneOff = policy(object.Prune{Mode: object.PruneOff})

func (w *world) prune(options runtime.PruneOptions, objects ...*object.Object) (*runtime.PruneReport, error) {
	return w.engine.Prune(w.t.Context(), w.set(objects...), options)
}

func TestModes(t *testing.T) {
	w := newWorld(t)
	keep, old := w.configMap("a", "keep"), w.object("a", "{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: $NS, name: old}}")
	w.apply(keep, old)

	w.wire.set(func(r *http.Request, send func() (*http.Response, error)) (*http.Response, error) {
		if path.Base(r.URL.Path) == "old" || path.Base(r.URL.Path) == "serviceaccounts" {
			t.Errorf("with pruning off, apply asked for %s", r.URL.Path)
		}
		return send()
	})
	equal(t, "looked up", w.candidate(w.applyWith(pruneOff, keep).Prune, old).Exists != nil, false)
	w.wire.set(nil)
	equal(t, "eligible in a dry run",
		w.candidate(w.applyWith(policy(object.Prune{Mode: object.PruneDryRun}), keep).Prune, old).Eligible, true)

	writes := w.wire.writesOf(func() {
		for _, mode := range []object.PruneMode{object.PruneOff, object.PruneDryRun, object.PruneOn} {
			report, err := w.prune(runtime.PruneOptions{Policy: &object.Prune{Mode: mode}}, keep)
			must(t, err)
			text, _ := json.Marshal(report)
			says(t, string(text),
				fmt.Sprintf(`{"mode":%q,"inventory":2,"desired":1,"grace":"0s","refused":"","candidates":[{"ref":%q`, mode, old.Ref),
				`"staleSince":"20`, `"eligible":true,"reason":"no longer desired","exists":true,"owner":"`+w.cluster.Name)
		}
		equal(t, "planned deletes", w.plan(keep).Summary.Delete, 1)
	})
	equal(t, "writes", fmt.Sprint(writes), "[]")
	w.stays(old)

	report, err := w.prune(runtime.PruneOptions{Confirm: true, Policy: pruneOff.Prune}, keep)
	must(t, err)
	equal(t, "deleted and forgotten", w.candidate(report, old).Deleted && w.candidate(report, old).Forgotten, true)
	w.gone(old)
	w.settled(keep)
}

func TestGrace(t *testing.T) {
	w := newWorld(t)
	keep, old := w.configMap("a", "keep"), w.configMap("a", "old")
	hour := policy(object.Prune{Mode: object.PruneOn, Grace: time.Hour})
	w.apply(keep, old)

	plan, err := w.engine.Plan(t.Context(), w.set(keep), hour)
	must(t, err)
	equal(t, "planned deletes", plan.Summary.Delete, 0)
	w.clock.step(2 * time.Hour)
	w.spared(w.applyWith(hour, keep).Prune, old, "grace of 1h")

	w.clock.step(50 * time.Minute)
	says(t, w.candidate(w.applyWith(hour, keep).Prune, old).StaleFor, "5")
	w.applyWith(hour, keep, old)
	w.applyWith(hour, keep)
	w.clock.step(50 * time.Minute)
	w.spared(w.applyWith(hour, keep).Prune, old, "grace")
	report, err := w.prune(runtime.PruneOptions{Confirm: true, Policy: hour.Prune}, keep)
	must(t, err)
	w.spared(report, old, "grace")

	w.clock.step(11 * time.Minute)
	w.applyWith(hour, keep)
	w.gone(old)
}

func TestFloor(t *testing.T) {
	w := newWorld(t)
	a, b, c, d, e := w.configMap("a", "a"), w.configMap("a", "b"), w.configMap("a", "c"), w.configMap("a", "d"), w.configMap("a", "e")
	half := policy(object.Prune{Mode: object.PruneOn, Floor: 0.5})
	w.apply(a, b, c, d)

	plan, err := w.engine.Plan(t.Context(), w.set(a, e), half)
	must(t, err)
	equal(t, "planned deletes", plan.Summary.Delete, 0)
	says(t, plan.Refusals, "3 of 4", "--prune-floor=0.75")
	result, err := w.try(half, a, e)
	_, ok := errors.AsType[*runtime.RefusedError](err)
	if !ok {
		t.Fatalf("got %v", err)
	}
	says(t, err, "3 of 4", b.Ref.String(), "--prune-floor=0.75")
	equal(t, "what plan said", result.Prune.Refused, plan.Prune.Refused)
	w.stays(a, b, c, d, e)
	says(t, w.applyWith(policy(object.Prune{Mode: object.PruneDryRun, Floor: 0.5}), a, e).Prune.Refused, "3 of 4")

	_, err = w.prune(runtime.PruneOptions{Confirm: true, Policy: half.Prune}, a, e)
	says(t, err, "--prune-floor")
	_, err = w.prune(runtime.PruneOptions{Confirm: true, Policy: half.Prune, Only: []object.Ref{b.Ref}}, a, e)
	must(t, err)
	w.gone(b)
	w.stays(c, d)
	w.applyWith(half, a, e)
	w.gone(c, d)
}

func TestTheFloorRefusesAWrongTreeHoweverOftenItComes(t *testing.T) {
	half := object.Prune{Mode: object.PruneOn, Floor: 0.5}
	for name, first := range map[string]runtime.Options{
		"at once":               {Prune: &half},
		"after no pruning":      pruneOff,
		"after a partial apply": {Prune: &half, Apps: []object.Instance{instance("wrong")}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			var right, wrong []*object.Object
			for i := range 8 {
				right = append(right, w.configMap("right", fmt.Sprint("r", i)))
				wrong = append(wrong, w.configMap("wrong", fmt.Sprint("w", i)))
			}
			w.apply(right...)
			_, _ = w.try(first, wrong...)
			_, err := w.try(policy(half), wrong...)
			says(t, err, "8 of 8", "--prune-floor=1")
			_, err = w.prune(runtime.PruneOptions{Confirm: true, Policy: &half}, wrong...)
			says(t, err, "8 of 8")
			_, err = w.try(policy(half), wrong[1:]...)
			says(t, err, "8 of 8")
			w.stays(right...)

			w.applyWith(policy(half), right...)
			w.gone(wrong...)
		})
	}
}

func TestTheFloorCountsWhatOnlyWaits(t *testing.T) {
	w := newWorld(t)
	free, used := w.configMap("a", "free"), w.configMap("a", "used")
	w.apply(free, used)
	w.Apply(t, deploymentText(w.ns, "stranger", 0, "envFrom: [{configMapRef: {name: used}}]"))
	_, err := w.try(policy(object.Prune{Mode: object.PruneOn, Floor: 0.5}), w.configMap("b", "new"))
	says(t, err, "2 of 2")
	w.stays(free, used)
}

func TestDeletingAnInstanceSparesWhatOthersBringToo(t *testing.T) {
	w := newWorld(t)
	own, shared := w.configMap("a", "own"), w.configMap("a", "shared")
	shared.SharedWith = []object.Instance{instance("b")}
	w.apply(own, shared)
	_, err := w.engine.Delete(t.Context(), w.set(own, shared), runtime.DeleteOptions{App: instance("a"), Confirm: true})
	must(t, err)
	w.gone(own)
	w.stays(shared)
}

func TestAnEmptySetPrunesOnlyOnPurpose(t *testing.T) {
	w := newWorld(t)
	all := []*object.Object{w.configMap("a", "a"), w.configMap("a", "b"), w.configMap("a", "c")}
	w.apply(all...)
	_, err := w.try(policy(object.Prune{Mode: object.PruneOn, Floor: 0.5}))
	says(t, err, "empty", "3 objects", "--allow-empty-prune --prune-floor=1")
	_, err = w.prune(runtime.PruneOptions{Confirm: true, Policy: &object.Prune{}})
	says(t, err, "3 objects", "--allow-empty-prune")
	w.stays(all...)
	w.applyWith(policy(object.Prune{Mode: object.PruneOn, Floor: 1, AllowEmpty: true}))
	w.gone(all...)
}

func TestAPartialApplyNeverPrunes(t *testing.T) {
	w := newWorld(t)
	keep, old, other := w.configMap("a", "keep"), w.configMap("a", "old"), w.configMap("b", "other")
	w.apply(keep, old, other)
	w.spared(w.applyWith(runtime.Options{Apps: []object.Instance{instance("a")}}, keep, other).Prune, old, "--app")
	w.stays(other)
}

func TestAFailureHoldsBackItsOwnAndWhatTheyNeed(t *testing.T) {
	w := newWorld(t)
	server, cache, unrelated := w.configMap("db", "server"), w.configMap("cache", "cache"), w.configMap("c", "unrelated")
	old := w.configMap("a", "old", server)
	w.apply(server, cache, unrelated, old, w.configMap("a", "web", cache))

	web := w.configMap("a", "web")
	web.Body["data"] = map[string]any{"a": "changed"}
	w.wire.set(func(r *http.Request, send func() (*http.Response, error)) (*http.Response, error) {
		if isWrite(r) && path.Base(r.URL.Path) == "web" {
			return answer(http.StatusBadRequest), nil
		}
		return send()
	})
	for range 2 {
		result, err := w.try(runtime.Options{}, web)
		says(t, err, "web")
		for _, held := range []*object.Object{old, server, cache} {
			w.spared(result.Prune, held, web.Ref.String(), "prune --confirm")
		}
		w.gone(unrelated)
	}
	_, err := w.prune(runtime.PruneOptions{Confirm: true}, web)
	must(t, err)
	w.gone(old, server, cache)
}

func TestOnlyTheVeryObjectThatWasRecordedIsDeleted(t *testing.T) {
	w := newWorld(t)
	taken, unlabelled, remade := w.configMap("a", "taken"), w.configMap("a", "unlabelled"), w.configMap("a", "remade")
	vanished, unconfirmed := w.configMap("a", "vanished"), w.configMap("a", "unconfirmed")
	decoy := w.configMap("a", "decoy")
	w.apply(taken, unlabelled, remade, vanished, unconfirmed)
	w.Patch(t, taken.Ref.String(), "metadata: {labels: {podc.dev/cluster: other}}")
	w.Patch(t, unlabelled.Ref.String(), "metadata: {labels: null}")
	w.Delete(t, remade.Ref.String())
	w.Delete(t, vanished.Ref.String())
	for _, o := range []*object.Object{remade, decoy} {
		_, err := w.client.Create(t.Context(), o.Body, kube.Write{})
		must(t, err)
	}
	inventory := w.inventory()
	inventory.Declare(unconfirmed, edges.Waits{}, "")
	must(t, inventory.Save(t.Context()))

	report := w.applyWith(runtime.Options{IncludeRetained: true}).Prune
	w.spared(report, taken, `cluster "other"`)
	equal(t, "owner", w.candidate(report, taken).Owner, "other")
	w.spared(report, unlabelled, "not owned")
	w.spared(report, remade, "UID")
	w.gone(vanished, unconfirmed)
	equal(t, "a delete was sent for what was gone", w.candidate(report, vanished).Deleted, false)
	equal(t, "the labelled stranger exists", w.live(decoy) != nil, true)

	_, err := w.prune(runtime.PruneOptions{Confirm: true, Only: []object.Ref{taken.Ref}})
	must(t, err)
	equal(t, "exists and is forgotten", w.live(taken) != nil && !w.recorded(taken), true)

	// Applying it again makes the new object the recorded one.
	w.apply(remade)
	w.apply()
	w.gone(remade)
}

func TestAnObjectThatChangesAtTheLastMomentIsJudgedAgain(t *testing.T) {
	for patch, reason := range map[string]string{
		"metadata: {labels: {podc.dev/cluster: other}}":      "not owned",
		`metadata: {annotations: {podc.dev/retain: "true"}}`: "retained",
		"data: {a: edited}": "",
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t)
			old := w.configMap("a", "old")
			w.apply(old)
			w.wire.before(http.MethodDelete, "/old", func() { w.Patch(t, old.Ref.String(), patch) })
			report := w.apply().Prune
			if reason != "" {
				w.spared(report, old, reason)
			} else {
				w.gone(old)
			}
		})
	}
}

func TestANewAPIVersionIsTheSameObject(t *testing.T) {
	w := newWorld(t)
	scaler := func(version string) *object.Object {
		return w.object("a", "{apiVersion: autoscaling/"+version+", kind: HorizontalPodAutoscaler, metadata: {namespace: $NS, "+
			"name: web}, spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}")
	}
	w.applyWith(runtime.Options{NoWait: true}, scaler("v1"))
	uid := kube.UID(w.live(scaler("v1")))
	equal(t, "candidates", len(w.applyWith(runtime.Options{NoWait: true}, scaler("v2")).Prune.Candidates), 0)
	equal(t, "UID", kube.UID(w.live(scaler("v2"))), uid)
}

func TestAUIDThatIsAppliedUnderAnotherRefIsNotPruned(t *testing.T) {
	w := newWorld(t)
	old := w.object("a", "{apiVersion: v1, kind: Event, metadata: {namespace: $NS, name: e}, involvedObject: {namespace: $NS}}")
	w.apply(old)
	twin := w.object("a", "{apiVersion: events.k8s.io/v1, kind: Event, metadata: {namespace: $NS, name: e}, regarding: {namespace: $NS}}")
	w.spared(w.apply(twin).Prune, old, "still desired", twin.Ref.String())
}

func TestAnObjectMovesBetweenInstances(t *testing.T) {
	w := newWorld(t)
	var uid string
	for _, app := range []string{"a", "b", "a", "renamed"} {
		moved := w.configMap(app, "cfg")
		result := w.apply(w.configMap("a", "of-a"), w.configMap("b", "of-b"), moved)
		if uid == "" {
			uid = kube.UID(w.live(moved))
		}
		record, _ := w.inventory().Get(moved.Ref)
		equal(t, "candidates", len(result.Prune.Candidates), 0)
		equal(t, "UID", kube.UID(w.live(moved)), uid)
		equal(t, "recorded instance", record.App, instance(app))
	}
}

func TestARefusedDeleteFailsAndIsTriedAgain(t *testing.T) {
	w := newWorld(t)
	base, other := w.configMap("a", "base"), w.configMap("a", "other")
	old := w.configMap("a", "old", base)
	w.apply(base, old, other)
	w.wire.refuse(http.StatusForbidden, http.MethodDelete, "/old")
	result, err := w.try(runtime.Options{})
	says(t, err, "cannot delete "+old.Ref.String())
	w.stays(old)
	w.spared(result.Prune, base, old.Ref.String())
	w.gone(other)
	w.wire.set(nil)
	w.apply()
	w.gone(old, base)
}

func TestAnUnreadableCandidateIsNotTakenForGone(t *testing.T) {
	w := newWorld(t)
	old := w.configMap("a", "old")
	w.apply(old)
	w.wire.refuse(http.StatusForbidden, http.MethodGet, "/old", "/configmaps")
	result, err := w.try(runtime.Options{})
	says(t, err, "cannot read "+old.Ref.String())
	w.spared(result.Prune, old, "cannot read")
}

func TestDeletesGoInReverseAndWaitForFinalizers(t *testing.T) {
	w := newWorld(t)
	operator := w.object("op", deploymentText(w.ns, "operator", 0, ""))
	config, resource := w.configMap("op", "config"), w.configMap("a", "resource", operator)
	w.apply(config, operator, resource)
	w.Patch(t, resource.Ref.String(), "metadata: {finalizers: [example.com/cleanup]}")
	var planned []string
	for _, change := range w.plan().Changes {
		planned = append(planned, change.Ref.Name)
	}
	equal(t, "planned order", fmt.Sprint(planned), "[resource operator config]")

	result, err := w.try(runtime.Options{Timeout: 200 * time.Millisecond})
	says(t, err, resource.Ref.String(), "example.com/cleanup")
	w.spared(result.Prune, operator, resource.Ref.String())
	w.spared(result.Prune, config, operator.Ref.String())
	equal(t, "recorded while it terminates", w.recorded(resource), true)

	w.Patch(t, resource.Ref.String(), "metadata: {finalizers: null}")
	w.apply()
	w.gone(config, operator, resource)
}

func TestWithoutWaitingARecordOutlivesItsDelete(t *testing.T) {
	w := newWorld(t)
	old := w.configMap("a", "old")
	w.apply(old)
	w.Patch(t, old.Ref.String(), "metadata: {finalizers: [example.com/cleanup]}")
	c := w.candidate(w.applyWith(runtime.Options{NoWait: true}).Prune, old)
	equal(t, "deleted and still recorded", c.Deleted && !c.Forgotten && w.recorded(old), true)
	w.Patch(t, old.Ref.String(), "metadata: {finalizers: null}")
	w.apply()
	w.gone(old)
}

func TestAHeldDeleteKeepsWhatItNeeds(t *testing.T) {
	w := newWorld(t)
	base, other := w.configMap("a", "base"), w.configMap("a", "other")
	top := w.configMap("a", "top", base)
	w.apply(base, top, other)
	report := w.applyWith(runtime.Options{Hold: func(c runtime.Change) string {
		if c.Ref == top.Ref {
			return "needs approval"
		}
		return ""
	}}).Prune
	w.spared(report, top, "needs approval")
	w.spared(report, base, top.Ref.String())
	w.gone(other)
}

func TestRetention(t *testing.T) {
	w := newWorld(t)
	stateful, marked := w.configMap("a", "stateful"), w.configMap("a", "marked")
	disowned := annotate(w.configMap("a", "disowned"), object.AnnotationRetain, "true")
	job := w.object("a", "{apiVersion: batch/v1, kind: Job, metadata: {namespace: $NS, name: job}, "+
		"spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}")
	stateful.Stateful, job.Stateful = true, true
	grandparent := w.configMap("a", "grandparent")
	volume := w.object("a", `{apiVersion: v1, kind: PersistentVolume, metadata: {name: $NS},
  spec: {storageClassName: none, capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], hostPath: {path: /data}}}`)
	retained := map[*object.Object]string{
		w.object("a", claimText(w.ns, "claim")): "claim",
		volume:                                  "volume",
		w.secret("a", "generated", map[string]object.Late{"value": generate()}):  "generated",
		annotate(w.configMap("a", "annotated"), object.AnnotationRetain, "true"): object.AnnotationRetain,
		annotate(w.configMap("a", "kept"), "helm.sh/resource-policy", "keep"):    "Helm",
		stateful: "stateful", marked: object.AnnotationRetain, disowned: object.AnnotationRetain,
		grandparent: "owns PersistentVolumeClaim/" + w.ns + "/operators",
	}
	all := []*object.Object{job}
	for o := range retained {
		all = append(all, o)
	}
	w.applyWith(runtime.Options{NoWait: true}, all...)
	w.Patch(t, marked.Ref.String(), `metadata: {annotations: {podc.dev/retain: "true"}}`)
	w.Patch(t, disowned.Ref.String(), `metadata: {annotations: {podc.dev/retain: null}}`)
	w.Apply(t, configMapText(w.ns, "parent")+"\n---\n"+claimText(w.ns, "operators"))
	w.own(grandparent.Ref.String(), "ConfigMap/"+w.ns+"/parent")
	w.own("ConfigMap/"+w.ns+"/parent", "PersistentVolumeClaim/"+w.ns+"/operators")

	report := w.apply().Prune
	for o, why := range retained {
		w.spared(report, o, "retained", why, "--include-retained")
	}
	w.gone(job)
	w.settled()
	w.applyWith(runtime.Options{IncludeRetained: true})
	w.gone(all...)
}

func (w *world) own(owner, dependent string) {
	live := w.Get(w.t, owner)
	w.Patch(w.t, dependent, fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %q}]}",
		live["apiVersion"], live["kind"], object.RefOf(live).Name, kube.UID(live)))
}

func TestRetentionCanBeLiftedInTheTree(t *testing.T) {
	w := newWorld(t)
	w.apply(annotate(w.configMap("a", "a"), object.AnnotationRetain, "true"))
	w.apply(w.configMap("a", "a"))
	w.apply()
	w.gone(w.configMap("a", "a"))
}

func TestAFailedLookForClaimsDeletesNothing(t *testing.T) {
	w := newWorld(t)
	old := w.configMap("a", "old")
	w.apply(old)
	w.wire.refuse(http.StatusBadRequest, http.MethodGet, "/persistentvolumeclaims")
	result, err := w.try(runtime.Options{})
	says(t, err, "cannot tell whether it owns retained data")
	w.spared(result.Prune, old)
}

func TestAUserOfOneNamespaceCanPrune(t *testing.T) {
	t.Parallel()
	c := testenv.Shared(t)
	ns := c.Namespace(t)
	w := worldIn(t, c, ns, c.User(t,
		testenv.Grant{Namespace: ns, Verbs: []string{"*"}, Resources: []string{"configmaps", "secrets", "leases", "statefulsets"}}).Config)
	old := w.configMap("a", "old")
	database := w.object("a", deploymentText(ns, "db", 0, ""))
	database.Body["kind"], database.Ref.Kind = "StatefulSet", "StatefulSet"
	w.applyWith(runtime.Options{NoWait: true}, old, database)
	w.spared(w.apply().Prune, database, "cannot tell whether it owns retained data", "--include-retained")
	w.gone(old)
}

func TestDelete(t *testing.T) {
	w := newWorld(t)
	one, two := w.configMap("a", "one"), w.configMap("a", "two")
	claim, other := w.object("a", claimText(w.ns, "data")), w.configMap("b", "other")
	web := w.object("b", deploymentText(w.ns, "web", 0, ""))
	all := []*object.Object{one, two, claim, other, web}
	w.applyWith(runtime.Options{NoWait: true}, all...)
	set := w.set(all...)
	set.Policy.Prune = object.Prune{Mode: object.PruneOff, Grace: time.Hour, Floor: 0.01}
	remove := func(options runtime.DeleteOptions) (*runtime.PruneReport, error) {
		return w.engine.Delete(t.Context(), set, options)
	}

	report, err := remove(runtime.DeleteOptions{App: instance("a")})
	must(t, err)
	equal(t, "eligible", len(slices.DeleteFunc(report.Candidates, func(c runtime.PruneCandidate) bool { return !c.Eligible })), 2)
	w.stays(all...)

	_, err = remove(runtime.DeleteOptions{Ref: one.Ref, Confirm: true})
	must(t, err)
	w.gone(one)
	w.stays(two)
	report, err = remove(runtime.DeleteOptions{App: instance("a"), Confirm: true})
	must(t, err)
	w.gone(two)
	w.spared(report, claim, "--include-retained")
	_, err = remove(runtime.DeleteOptions{Ref: claim.Ref, Confirm: true})
	says(t, err, claim.Ref.String(), "--include-retained")
	_, err = remove(runtime.DeleteOptions{Ref: claim.Ref, Confirm: true, IncludeRetained: true})
	must(t, err)
	w.gone(claim)

	_, err = remove(runtime.DeleteOptions{Ref: object.Ref{Kind: "Deployment", Namespace: w.ns, Name: "web"}, Confirm: true})
	says(t, err, "did you mean "+web.Ref.String())
	_, err = remove(runtime.DeleteOptions{App: instance("bb"), Confirm: true})
	says(t, err, "did you mean apps.m.b?")
	_, err = remove(runtime.DeleteOptions{Confirm: true})
	says(t, err, "either")
	_, err = w.prune(runtime.PruneOptions{Confirm: true, Only: []object.Ref{other.Ref}}, all...)
	says(t, err, "still in the tree")
	w.stays(other, web)
}

func TestPruneAndDeleteKeepToTheTreesContext(t *testing.T) {
	w := newWorld(t)
	old := w.configMap("a", "old")
	w.apply(old)
	engine, err := runtime.New(runtime.Config{REST: w.DirectConfig(), Context: "production"})
	must(t, err)
	w.cluster.Context = "staging"
	_, err = engine.Prune(t.Context(), w.set(), runtime.PruneOptions{Confirm: true})
	says(t, err, "production", "staging")
	_, err = engine.Delete(t.Context(), w.set(), runtime.DeleteOptions{Ref: old.Ref, Confirm: true})
	says(t, err, "production", "staging")
	w.stays(old)
}

// The compiler gives a namespace to a kind whose scope it does not know.
func TestANamespaceOnAKindThatHasNoneMakesNoSecondObject(t *testing.T) {
	w := newWorld(t)
	class := func(ns string) *object.Object {
		return w.object("a", "{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {namespace: "+ns+", name: $NS}, "+
			"spec: {controller: example.com/x}}")
	}
	w.apply(class("one"))
	report, err := w.prune(runtime.PruneOptions{Confirm: true}, class("two"))
	must(t, err)
	w.spared(report, class("one"), "still desired")
	stateful := class("two")
	stateful.Stateful = true
	w.apply(stateful)
	w.spared(w.apply().Prune, class("one"), "stateful")
	w.applyWith(runtime.Options{IncludeRetained: true})
	w.gone(class("one"), class("two"))
}
