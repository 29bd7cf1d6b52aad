package diag_test

import (
	"fmt"

	"podc.dev/podc/diag"
)

func ExampleList_Sorted() {
	at := func(line int) diag.Range {
		return diag.Range{File: "cluster.cue", Start: diag.Position{Line: line, Column: 1}}
	}
	typo := diag.Errorf(diag.UnknownModule, at(10), "there is no module trafik")
	list := diag.List{typo, diag.Warningf(diag.InvalidObject, at(2), "Gadget has no schema"), typo}
	for _, d := range list.Sorted() {
		fmt.Println(d)
	}
	// Output:
	// cluster.cue:2:1: warning[invalid-object]: Gadget has no schema
	// cluster.cue:10:1: error[unknown-module]: there is no module trafik
}
