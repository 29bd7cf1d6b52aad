package bind_test

import (
	"fmt"
	"path/filepath"
	"runtime"
	"testing"

	"podc.dev/podc/bind"
	"podc.dev/podc/lang"
)

func TestEditsDoNotMakeACacheGrow(t *testing.T) {
	// The provider compares what it is asked, so each edit needs an evaluation of its own.
	dir := write(t, "providers: echo: apps.echo.main\napps: echo: main: only: \"x\"")
	options := lang.Options{Dir: dir, Cache: &lang.Cache{}}
	heapAfter := func(from, to int) int64 {
		for i := from; i < to; i++ {
			options.Overlay = map[string][]byte{filepath.Join(dir, "edited.cue"): fmt.Appendf(nil, `apps: keep: a: needs: echo: say: "%020000d"`, i)}
			if result, err := bind.Resolve(t.Context(), options, bind.Builtins{}); err != nil || len(result.Diagnostics) != 1 {
				t.Fatal(result.Diagnostics, err)
			}
		}
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		return int64(memory.HeapAlloc)
	}
	before := heapAfter(0, 40)
	if grown := heapAfter(40, 200) - before; grown > 1<<20 {
		t.Errorf("the heap grew by %d KiB", grown>>10)
	}
	runtime.KeepAlive(options)
}
