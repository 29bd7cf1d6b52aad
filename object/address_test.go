package object_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"podc.dev/podc/object"
)

func TestAddressesSurviveJSON(t *testing.T) {
	type addresses struct {
		Instance   object.Instance
		Need       object.Need
		App, Impl  object.Provider
		NoProvider object.Provider
		NoRef      object.Ref
	}
	name := rapid.OneOf(rapid.StringN(1, 8, -1), rapid.StringMatching(`[a."\[\]\\ -]{1,5}`), rapid.Just("needs"))
	rapid.Check(t, func(t *rapid.T) {
		instance := object.Instance{Module: name.Draw(t, "module"), Key: name.Draw(t, "key")}
		want := addresses{
			Instance: instance,
			Need:     instance.Need(name.Draw(t, "contract"), name.Draw(t, "name")).Need(name.Draw(t, "inner")),
			App:      object.Provider{Instance: instance},
			Impl:     object.Provider{Contract: instance.Module, Impl: instance.Key},
		}
		text, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		var got addresses
		if err := json.Unmarshal(text, &got); err != nil || got != want {
			t.Fatalf("%s reads back as %+v, %v", text, got, err)
		}
	})
}

func TestMalformedAddressesAreRefused(t *testing.T) {
	for _, text := range []string{"", "apps", "apps.a", "apps.a.", "apps..b", "apps.a.b.c", `apps["a.b`, "app.a.b", "apps.a b.c"} {
		if got, err := object.ParseInstance(text); err == nil {
			t.Errorf("ParseInstance(%q) = %v", text, got)
		}
	}
	for _, text := range []string{"", "web", "/web", "Service/", "Service//web", ".apps/web", "Deployment./web", "A/b/c/d"} {
		if got, err := object.ParseRef(text); err == nil {
			t.Errorf("ParseRef(%q) = %v", text, got)
		}
	}
}

func ExampleParseRef() {
	ref, _ := object.ParseRef("Ingress.networking.k8s.io/shop/web")
	fmt.Println(ref.Kind, ref.Group, ref.Namespace, ref.Name)
	// Output: Ingress networking.k8s.io shop web
}

func ExampleInstance_Need() {
	app, _ := object.ParseInstance(`apps["db-operator"].main`)
	fmt.Println(app.Need("volume", "data"))
	// Output: apps.db-operator.main.needs.volume.data
}
