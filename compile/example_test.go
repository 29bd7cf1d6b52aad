package compile_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"podc.dev/podc/compile"
)

func ExampleCompile() {
	dir, err := os.MkdirTemp("", "tree")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	tree := `
cluster: name: "home"
apps: workload: web: {image: "nginx:1.28", ports: http: 80}
`
	if err := os.WriteFile(filepath.Join(dir, "cluster.cue"), []byte(tree), 0o644); err != nil {
		log.Fatal(err)
	}

	result, err := compile.Compile(context.Background(), compile.Options{Dir: dir})
	if err != nil || result.Set == nil {
		log.Fatal(err, result)
	}
	for _, o := range result.Set.Objects {
		fmt.Println(o.Ref)
	}
	// Output:
	// Namespace/web
	// Deployment.apps/web/web
	// Service/web/web
}
