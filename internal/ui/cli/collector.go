package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// postponeCollection is for a command that compiles some trees, and ends. It leaves a small heap alone,
// since collecting that frees little memory for much time.
func postponeCollection(trees uint64) {
	paceCollector(func(live uint64) uint64 { return max(trees*160<<20, 2*live) })
}

// collectSooner is for a server that must both answer quickly and stay small. It lets the heap grow by two thirds, where Go lets it double.
func collectSooner() {
	paceCollector(func(live uint64) uint64 { return live * 5 / 3 })
}

// collectNearPeak is for a process whose memory limit must allow for its peak. Go lets the heap double between
// collections. This lets it do so only up to a little over the most that was ever in use.
//
// Go also keeps freed pages for a while, unless it is near a limit of its own. So that follows the heap, but GOMEMLIMIT wins.
func collectNearPeak() {
	var peak uint64
	limits := os.Getenv("GOMEMLIMIT") == ""
	paceCollector(func(live uint64) uint64 {
		peak = max(peak, live)
		// A small heap would otherwise be collected without end.
		most := peak + max(peak/5, 8<<20)
		if limits {
			// The runtime keeps 3% of the limit in hand.
			debug.SetMemoryLimit(int64(most + most/16 + overhead()))
		}
		return min(2*live, most)
	})
}

// overhead is the memory that the runtime uses for anything but objects: stacks, its own tables, and gaps.
func overhead() uint64 {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"}, {Name: "/memory/classes/heap/free:bytes"}, {Name: "/memory/classes/heap/objects:bytes"},
	}
	metrics.Read(samples)
	return samples[0].Value.Uint64() - samples[1].Value.Uint64() - samples[2].Value.Uint64() - samples[3].Value.Uint64()
}

// paceCollector asks, after each garbage collection, at what size of the heap the next is due. GOGC wins.
func paceCollector(goal func(live uint64) uint64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	// The runtime counts a smaller heap as one of this size.
	const leastHeap = 4 << 20
	var adjust func(struct{})
	adjust = func(struct{}) {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		live := max(leastHeap, sample[0].Value.Uint64())
		debug.SetGCPercent(int(goal(live)*100/live - 100))
		// The next collection finds this unreachable.
		runtime.AddCleanup(new([64]byte), adjust, struct{}{})
	}
	adjust(struct{}{})
}
