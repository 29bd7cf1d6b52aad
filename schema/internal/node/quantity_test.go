package node

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	"pgregory.net/rapid"
)

func TestQuantitiesAreThoseOfKubernetes(t *testing.T) {
	for _, text := range []string{"1.5.0Gi", "1-2Gi", "--1", "1GB", "", "1e99999999999999999999"} {
		if isQuantity(text) {
			t.Errorf("%q is taken for a quantity", text)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[-+]?[0-9][-+.0-9]{0,3}([nmkKMGE]i?|[eE][-+.0-9]{0,2})?`).Draw(t, "text")
		if _, err := resource.ParseQuantity(text); isQuantity(text) != (err == nil) {
			t.Fatalf("isQuantity(%q) is %v, and Kubernetes says %v", text, isQuantity(text), err)
		}
	})
}
