package runtime_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/client-go/tools/clientcmd"

	"podc.dev/podc/compile"
	"podc.dev/podc/runtime"
)

// This applies a tree to a cluster, if the plan deletes nothing.
func Example() {
	ctx := context.Background()
	compiled, err := compile.Compile(ctx, compile.Options{Dir: "examples/quickstart"})
	if err != nil || compiled.Set == nil {
		log.Fatal(err, compiled)
	}
	config, err := clientcmd.BuildConfigFromFlags("", "kubeconfig")
	if err != nil {
		log.Fatal(err)
	}
	engine, err := runtime.New(runtime.Config{REST: config})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := engine.Plan(ctx, compiled.Set, runtime.Options{})
	if err != nil || plan.Summary.Delete > 0 {
		log.Fatal(err, plan)
	}
	_, err = engine.Apply(ctx, compiled.Set, runtime.Options{Progress: func(event runtime.Event) {
		if event.Type == runtime.EventDone {
			fmt.Println(event.Ref, event.Phase)
		}
	}})
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleReadPlan() {
	_, err := runtime.ReadPlan([]byte(`{"format": "podc.dev/plan", "version": 1, "chan`))
	fmt.Println(err)
	// Output: the plan file is cut off, or is not one: run `podc plan --out` again
}
