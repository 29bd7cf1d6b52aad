package compile_test

import (
	"io"
	"os"
	"testing"

	"podc.dev/podc/compile"
	"podc.dev/podc/emit"
	"podc.dev/podc/lang"
)

// BenchmarkTree is for profiles, of the tree that PODC_BENCH_TREE names.
func BenchmarkTree(b *testing.B) {
	dir := os.Getenv("PODC_BENCH_TREE")
	if dir == "" {
		b.Skip("PODC_BENCH_TREE is not set")
	}
	for name, cache := range map[string]*lang.Cache{"cold": nil, "cached": {}} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				result, err := compile.Compile(b.Context(), compile.Options{Dir: dir, Cache: cache})
				if err != nil || result.Set == nil {
					b.Fatal(err, result)
				}
				if cache == nil {
					_ = emit.YAML(io.Discard, result.Set.Objects)
				}
			}
		})
	}
}
