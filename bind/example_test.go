package bind_test

import (
	"context"
	"fmt"
	"log"

	"podc.dev/podc/bind"
	"podc.dev/podc/lang"
)

func ExampleResolve() {
	result, err := bind.Resolve(context.Background(), lang.Options{Dir: "testdata/example"}, bind.Builtins{})
	if err != nil {
		log.Fatal(err)
	}
	for _, instance := range result.Instances {
		for _, need := range instance.Needs {
			fmt.Println(need.Need, "is served by", need.Provider, "with", need.Facts["fqdn"])
		}
	}
	// Output: apps.manifests.wiki.needs.dns is served by apps.zone.main with wiki.home.example
}
