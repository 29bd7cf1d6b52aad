package controller

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"podc.dev/podc/internal/base/data"
	"podc.dev/podc/internal/model/control"
	"podc.dev/podc/internal/test/testenv"
	"podc.dev/podc/object"
)

// teams is a scene whose platform has a provider that puts a ConfigMap in its own namespace for each need.
type teams struct {
	*scene
	platform string
}

// calm is a soft gate that the text "bold" fails.
const calm = `gates: calm: {level: "soft", match: kind: "ConfigMap", require: "object.data.text != 'bold'", message: "is bold"}` + "\n"

func newTeamScene(t *testing.T, names ...string) teams {
	s := teams{scene: newScene(t)}
	var entries []string
	for _, name := range names {
		entries = append(entries, fmt.Sprintf("{path: \"teams/%s\", namespaces: [%q]}", name, s.name+"-"+name))
	}
	s.platform = level("full") + "cluster: include: [" + strings.Join(entries, ", ") + "]\nproviders: dns: apps.names.main\n" +
		fmt.Sprintf("apps: names: main: namespace: %q\n", s.name)
	s.file("modules/names/module.cue", `provides: dns: {
	facts: {zone: "example", fqdn: "\(need.name).example"}
	objects: record: {
		apiVersion: "v1", kind: "ConfigMap", data: text: need.name
		metadata: {name: "record-\(consumer.name)", namespace: app.namespace}
	}
}`)
	return s
}

func (s teams) file(name, text string) {
	writeFile(s.t.(*testing.T), filepath.Join(s.repo, name), text+"\n")
}

func (s teams) declare(team, key, text, host string) {
	const format = `apps: manifests: %s: {needs: dns: name: %q, objects: config: {apiVersion: "v1", kind: "ConfigMap", data: text: %q}}`
	s.file("teams/"+team+"/"+key+".cue", fmt.Sprintf(format, key, host, text))
}

func (s teams) textOf(team, key string) string {
	return data.String(s.Get(s.t, "ConfigMap/"+s.name+"-"+team+"/"+key), "data", "text")
}

func (s teams) has(team, key, want string) {
	s.t.Helper()
	if got := s.textOf(team, key); got != want {
		s.t.Fatalf("%s of %s holds %q, want %q", key, team, got, want)
	}
}

func (s teams) gets(team, key, want string) {
	s.t.Helper()
	testenv.Eventually(s.t, fmt.Sprintf("%s of %s to hold %q", key, team, want), func() bool { return s.textOf(team, key) == want })
}

func TestApplyLeavesATeamWithAMistakeAsItWas(t *testing.T) {
	s := newTeamScene(t, "shop", "wiki")
	s.declare("shop", "cart", "1", "cart")
	s.declare("shop", "till", "1", "till")
	s.declare("wiki", "pages", "1", "pages")
	s.declare("wiki", "old", "1", "old")
	s.commit(s.platform)
	s.podc(0, "Applied", "apply")

	s.declare("shop", "cart", "2", "cart")
	s.declare("shop", "unborn", "1", "unborn")
	s.file("teams/shop/till.cue", "apps: {")
	s.declare("wiki", "pages", "2", "pages")
	must(0, os.Remove(filepath.Join(s.repo, "teams", "wiki", "old.cue")))(t)
	s.commit(s.platform)
	s.podc(1, "error[syntax]", "eval")
	s.podc(1, "apps.manifests.cart stays as it was, since teams/shop has a mistake: teams/shop/till.cue", "plan")
	s.podc(1, "3 frozen apps are left out", "apply")
	s.podc(0, "Applied", "apply", "--app", "apps.manifests.pages")
	s.podc(2, "teams/shop has a mistake", "status", "--exit-code")
	s.has("wiki", "pages", "2")
	s.has("wiki", "old", "")
	s.holds("record-old", "")
	s.has("shop", "cart", "1")
	s.has("shop", "till", "1")
	s.holds("record-till", "till")

	// Only the cluster knows that this host is taken.
	s.declare("wiki", "pages", "3", "till")
	s.commit(s.platform)
	s.podc(1, "cannot take the host till.example from apps.manifests.till of teams/shop", "apply")
	s.has("wiki", "pages", "2")

	// Of two that declare it, it stays with the one that has it.
	s.declare("shop", "till", "2", "till")
	s.commit(s.platform)
	s.podc(1, "1 frozen app is left out", "apply")
	s.has("shop", "till", "2")
	s.holds("record-pages", "pages")
}

func TestTheControllerGoesOnWithoutATeam(t *testing.T) {
	s, heard := newTeamScene(t, "shop", "wiki", "new"), &listener{}
	s.declare("shop", "cart", "1", "cart")
	s.declare("wiki", "pages", "1", "pages")
	s.file("teams/new/first.cue", "")
	s.commit(s.platform)
	r := s.start(func(o *Options) { o.Tell = heard.tell })
	r.settles()

	must(0, os.RemoveAll(filepath.Join(s.repo, "teams", "shop")))(t)
	s.file("teams/new/first.cue", "apps: {")
	s.declare("wiki", "pages", "2", "pages")
	r.push(s.platform)
	s.gets("wiki", "pages", "2")
	if news := heard.hears(t, NewsSourceBroken, "cart", 1); !strings.Contains(news.Message, "teams/shop does not exist") {
		t.Errorf("got %+v", news)
	}
	if news := heard.hears(t, NewsSourceBroken, "", 1); !strings.Contains(news.Message, "teams/new/first.cue") {
		t.Errorf("got %+v", news)
	}
	r.settles()
	s.reports("both teams", func(o control.Overview) bool {
		return len(o.Frozen) == 1 && len(o.LeftOut) == 1 && o.Error == "" && o.SourceError == ""
	})
	s.has("shop", "cart", "1")
	s.holds("record-cart", "cart")

	s.declare("shop", "cart", "3", "cart")
	s.declare("new", "first", "1", "first")
	r.push(s.platform)
	s.gets("shop", "cart", "3")
	s.gets("new", "first", "1")
	heard.hears(t, NewsRecovered, "cart", 1)
	heard.hears(t, NewsRecovered, "", 1)
}

func TestATeamSeesAndWritesOnlyItsNamespaces(t *testing.T) {
	s := newTeamScene(t, "shop")
	group := s.name + ".example"
	s.Apply(t, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: issuers.%s},
  spec: {group: %[1]s, scope: Cluster, names: {kind: Issuer, plural: issuers},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, group))
	s.Apply(t, fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s-shop}}", s.name))
	s.Apply(t, fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {namespace: %s-shop, name: hook}}", s.name))
	s.file("teams/shop/chart/Chart.yaml", "{apiVersion: v2, name: seen, version: 1.0.0}")
	s.file("teams/shop/chart/templates/seen.yaml", `apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data:
  text: '{{ empty (lookup "v1" "Secret" "`+s.name+`" "hook") }}{{ range (lookup "v1" "Secret" "" "").items }}
    {{- if eq .metadata.name "hook" }} {{ .metadata.namespace }}{{ end }}{{ end }}'`)
	s.file("teams/shop/shop.cue", `apps: helm: seen: chart: path: "chart"`)
	s.commit(s.platform)
	s.podc(0, "Applied", "apply")
	s.has("shop", "seen", "true "+s.name+"-shop")

	// With no schema of the kind, only the server knows that it has no namespace.
	s.file("teams/shop/issuer.cue", fmt.Sprintf(`apps: manifests: issuer: objects: it: {apiVersion: "%s/v1", kind: "Issuer"}`, group))
	s.commit(s.platform)
	s.podc(1, "its kind is cluster-scoped", "apply")
	if live := s.Get(t, object.Ref{Group: group, Kind: "Issuer", Name: "issuer"}.String()); live != nil {
		t.Errorf("it was made: %v", live)
	}
}

func TestAProviderKeepsTheConsumersOfATeamThatIsLeftOut(t *testing.T) {
	s := newTeamScene(t, "shop", "wiki")
	s.file("modules/names/module.cue", `import ("list", "strings")
provides: dns: {
	facts: {zone: "example", fqdn: "\(need.name).example"}
	objects: key: {apiVersion: "v1", kind: "Secret", stringData: key: generate: {}}
}
objects: zone: {
	apiVersion: "v1", kind: "ConfigMap"
	data: text: strings.Join(list.SortStrings([for c in consumers.dns {c.need.name}]), " ")
}
objects: keys: {apiVersion: "v1", kind: "Secret", stringData: {for c in consumers.dns {(c.need.name): c.objects.key.stringData.key}}}
if len([for c in consumers.dns if c.need.name == "reserved" {c}]) > 0 {objects: zone: data: count: 1}`)
	s.declare("shop", "cart", "1", "cart")
	s.declare("wiki", "pages", "1", "pages")
	s.commit(s.platform)
	s.podc(0, "Applied", "apply")
	s.holds("names", "cart pages")

	s.file("teams/shop/cart.cue", "apps: {")
	s.declare("wiki", "talk", "1", "talk")
	s.commit(s.platform)
	s.podc(1, "1 frozen app is left out", "apply")
	s.holds("names", "cart pages talk")
	keys, own := s.Get(t, "Secret/"+s.name+"/names"), s.Get(t, "Secret/"+s.name+"-shop/cart")
	if got := data.String(keys, "data", "cart"); got == "" || got != data.String(own, "data", "key") || len(data.Map(keys, "data")) != 3 {
		t.Error("the provider lacks a consumer's key")
	}

	// An entry that breaks the provider is the mistake of the team that brings it.
	s.declare("shop", "cart", "2", "reserved")
	s.declare("wiki", "pages", "2", "pages")
	s.commit(s.platform)
	s.podc(1, "apps.manifests.cart stays as it was", "apply")
	s.has("wiki", "pages", "2")
	s.holds("names", "cart pages talk")

	// With the inventory, the entries are lost too.
	s.Delete(t, "Secret/"+s.name+"/podc-"+s.name)
	s.file("teams/shop/cart.cue", "apps: {")
	s.commit(s.platform)
	for range 2 {
		s.podc(1, "its consumers may lack apps.manifests.cart", "apply")
		s.holds("names", "cart pages talk")
		s.has("shop", "cart", "1")
	}
}

// listing is a provider that reads a generated key of each consumer.
const listing = `import ("list", "strings")
provides: dns: {
	facts: {zone: "example", fqdn: "\(need.name).example"}
	objects: key: {
		apiVersion: "v1", kind: "Secret", stringData: key: generate: {}
		metadata: {name: "key-\(consumer.name)", namespace: app.namespace}
	}
}
objects: zone: {apiVersion: "v1", kind: "ConfigMap"}
objects: zone: data: text: strings.Join(list.SortStrings([for c in consumers.dns {c.need.name}]), " ")
objects: keys: {apiVersion: "v1", kind: "Secret", stringData: {for c in consumers.dns {(c.need.name): c.objects.key.stringData.key}}}`

func TestAProviderGetsWhatItReadsOfAConsumerThatIsNotApplied(t *testing.T) {
	s := newTeamScene(t, "shop", "wiki")
	s.file("modules/names/module.cue", listing)
	s.declare("shop", "cart", "1", "cart")
	s.declare("wiki", "pages", "1", "pages")
	s.commit(s.platform)
	s.podc(0, "Applied", "apply")
	hasKey := func(name string) {
		t.Helper()
		if data.String(s.Get(t, "Secret/"+s.name+"/names"), "data", name) == "" {
			t.Fatalf("the provider lacks the key of %s", name)
		}
	}

	s.declare("wiki", "talk", "1", "talk")
	s.commit(s.platform)
	s.podc(0, "Applied", "apply", "--app", "apps.names.main")
	hasKey("talk")
	s.has("wiki", "talk", "")

	// Its key does not make an app that cannot be compiled pass for the successor of the one that has left.
	must(0, os.Remove(filepath.Join(s.repo, "teams", "shop", "cart.cue")))(t)
	s.file("teams/shop/till.cue", `apps: helm: till: {chart: {repo: "http://127.0.0.1:1", name: "till", version: "1.0.0"}, needs: dns: {}}`)
	s.commit(s.platform)
	for range 2 {
		s.podc(1, "1 frozen app is left out", "apply")
		hasKey("till")
		s.has("wiki", "talk", "1")
		s.has("shop", "cart", "1")
	}
}

func TestAChangeThatAwaitsConsentStopsOnlyItsTeam(t *testing.T) {
	s := newTeamScene(t, "shop", "wiki")
	s.file("modules/names/module.cue", listing)
	s.platform += calm
	withData := func(team, key, text string) {
		const format = `apps: manifests: %s: {
	needs: {dns: {}, volume: data: size: "1Gi"}
	objects: config: {apiVersion: "v1", kind: "ConfigMap", data: text: %q}
}`
		s.file("teams/"+team+"/data.cue", fmt.Sprintf(format, key, text))
	}
	withData("shop", "cart", "1")
	s.declare("wiki", "pages", "1", "pages")
	s.commit(s.platform)
	s.podc(0, "Applied", "apply")

	withData("shop", "cart", "bold")
	s.declare("wiki", "pages", "2", "pages")
	s.commit(s.platform)
	s.podc(1, "teams/shop has a change that awaits consent: ConfigMap/"+s.name+"-shop/cart: fails the gate calm", "apply")
	s.has("shop", "cart", "1")
	s.has("wiki", "pages", "2")
	s.podc(1, "refused", "apply", "--app", "apps.manifests.cart")

	// The old app keeps its objects, and its entry at the provider.
	withData("shop", "till", "1")
	for _, text := range []string{"3", "4"} {
		s.declare("wiki", "pages", text, "pages")
		s.commit(s.platform)
		s.podc(1, "looks like apps.manifests.cart.needs.volume.data renamed", "apply")
		s.has("shop", "cart", "1")
		s.has("shop", "till", "")
		s.has("wiki", "pages", text)
		s.holds("names", "cart pages")
	}

	r := s.start(nil)
	plan := s.waits("apps.manifests.cart.needs.volume.data renamed")
	s.declare("wiki", "pages", "5", "pages")
	r.push(s.platform)
	s.gets("wiki", "pages", "5")
	r.settles()
	if now := s.waits("renamed"); now != plan {
		t.Errorf("another team's commit has turned plan %s into %s", plan, now)
	}
	s.has("shop", "cart", "1")

	withData("shop", "cart", "bold")
	s.declare("wiki", "pages", "6", "pages")
	r.push(s.platform)
	s.gets("wiki", "pages", "6")
	plan = s.waits("fails the soft gate calm")
	s.has("shop", "cart", "1")
	s.approve(plan)
	s.gets("shop", "cart", "bold")
}

func TestASoftGateHoldsBackOnlyItsOwnTeamsPruning(t *testing.T) {
	s := newTeamScene(t, "shop", "wiki")
	s.platform += calm
	s.declare("shop", "cart", "1", "cart")
	s.declare("wiki", "pages", "1", "pages")
	s.declare("wiki", "drafts", "1", "drafts")
	s.commit(s.platform + s.app("old", "1"))
	r := s.start(nil)
	r.settles()

	// The shop's new app may be its old one renamed, but is nobody else's.
	s.git("rm", "teams/shop/cart.cue", "teams/wiki/drafts.cue")
	s.declare("shop", "till", "bold", "till")
	r.push(s.platform)
	s.gets("wiki", "drafts", "")
	s.becomes("record-drafts", "")
	s.becomes("old", "")
	plan := s.waits("fails the soft gate calm")
	s.has("shop", "cart", "1")
	s.holds("record-cart", "cart")

	s.approve(plan)
	s.gets("shop", "till", "bold")
	s.gets("shop", "cart", "")
	s.becomes("record-cart", "")
}

func TestAnAppThatMovesToAnotherTeamStaysUntilItIsThere(t *testing.T) {
	s := newTeamScene(t, "shop", "wiki")
	s.platform += calm
	s.declare("shop", "cart", "1", "cart")
	s.declare("wiki", "pages", "1", "pages")
	s.declare("wiki", "drafts", "1", "drafts")
	s.declare("wiki", "index", "1", "index")
	s.commit(s.platform)
	r := s.start(nil)
	r.settles()

	s.git("rm", "teams/wiki/pages.cue", "teams/wiki/drafts.cue")
	s.file("teams/shop/library.cue",
		`apps: manifests: library: {name: "pages", objects: config: {apiVersion: "v1", kind: "ConfigMap", data: text: "bold"}}`)
	r.push(s.platform)
	s.gets("wiki", "drafts", "")
	plan := s.waits("fails the soft gate calm")
	r.settles()
	s.has("wiki", "pages", "1")

	s.approve(plan)
	s.gets("shop", "pages", "bold")
	s.gets("wiki", "pages", "")
}

func TestAProviderKeepsWhatItHasForATeamAtASoftGate(t *testing.T) {
	s := newTeamScene(t, "shop", "wiki")
	s.file("modules/names/module.cue", `provides: dns: facts: {zone: "example", fqdn: "\(need.name).example"}
for c in consumers.dns {
	objects: (c.need.name): {apiVersion: "v1", kind: "ConfigMap", metadata: name: "record-\(c.need.name)", data: text: c.name}
}`)
	s.platform += calm
	s.declare("shop", "cart", "1", "cart")
	s.declare("shop", "shelf", "1", "shelf")
	s.declare("wiki", "pages", "1", "pages")
	s.declare("wiki", "drafts", "1", "drafts")
	s.commit(s.platform)
	r := s.start(nil)
	r.settles()

	s.git("rm", "teams/shop/cart.cue", "teams/wiki/drafts.cue")
	s.declare("shop", "till", "bold", "till")
	s.declare("shop", "shelf", "2", "rack")
	r.push(s.platform)
	s.gets("wiki", "drafts", "")
	r.settles()
	s.has("shop", "cart", "1")
	s.has("shop", "shelf", "1")
	s.holds("record-cart", "cart")
	s.holds("record-shelf", "shelf")

	// Nor does the provider go when another takes over, though no binding names it any more.
	s.file("modules/others/module.cue", `provides: dns: facts: {zone: "other", fqdn: "\(need.name).other"}`)
	for _, text := range []string{"2", "3"} {
		s.declare("wiki", "pages", text, "pages")
		r.push(strings.NewReplacer("apps.names.", "apps.others.", "apps: names:", "apps: others:").Replace(s.platform))
		s.gets("wiki", "pages", text)
		r.settles()
		s.holds("record-cart", "cart")
		s.holds("record-shelf", "shelf")
	}

	s.approve(s.waits("fails the soft gate calm"))
	s.gets("shop", "cart", "")
	s.becomes("record-cart", "")
	s.becomes("record-shelf", "")
	s.becomes("record-drafts", "")
}
