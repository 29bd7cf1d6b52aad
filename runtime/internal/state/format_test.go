package state

import (
	"strings"
	"testing"

	"podc.dev/podc/internal/kube/stored"
	"podc.dev/podc/object"
)

func TestAGroupOfFormat2Opens(t *testing.T) {
	const text = `{"records": [{"ref": "ConfigMap/b/c", "after": ["Namespace/b"], "groups": ["g1"]}],
		"groups": {"g1": {"why": "dependsOn", "refs": ["ConfigMap/a/c1", "ConfigMap/a/c2"]}}}`
	doc, err := decode(stored.Pack([]byte(text), ""))
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{"c1": true, "c2": true, "c3": false} {
		if got := doc.Records[0].DependsOn(object.Ref{Kind: "ConfigMap", Namespace: "a", Name: name}); got != want {
			t.Errorf("depending on %s is %t", name, got)
		}
	}
	// To go on without the group would be to delete its members too early.
	if _, err := decode(stored.Pack([]byte(strings.Replace(text, "g1", "g2", 1)), "")); err == nil {
		t.Error("a record with an unknown group opens")
	}
}
