package kube

import (
	"reflect"
	"testing"
)

func TestSharingLeavesItemsAsTheyWere(t *testing.T) {
	alike := newSharer()
	for _, text := range []string{
		`{"metadata": {"name": "1", "managedFields": [{"fieldsV1": {"f:a": {}}}, {"fieldsV1": null}, {}, 3]}, "spec": {"a": [1, "1", null]}}`,
		`{"metadata": {"name": "a", "managedFields": [{"fieldsV1": {"f:a": {}}}, {"fieldsV1": {}}]}, "spec": {"1": 1, "a": {"": true}}}`,
	} {
		var got, want map[string]any
		if decode([]byte(text), &got) != nil || decode([]byte(text), &want) != nil {
			t.Fatal(text)
		}
		if alike.share(got); !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v\nwant %#v", got, want)
		}
	}
}
