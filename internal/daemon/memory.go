package daemon

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// trimMemory gives memory back to the system after each burst of work, until
// ctx ends. An idle process never collects, so it would stay at its peak.
func trimMemory(ctx context.Context) {
	const (
		quiet         = 64 << 10 // allocated between two ticks
		worthTrimming = 2 << 20  // allocated since the last trim
	)

	// The live heap is so small that the collector would run every few hundred
	// calls. The ballast spaces that out, and is never touched. A larger GOGC
	// would do the same, but would multiply a large result's peak.
	ballast := make([]byte, 6<<20)
	defer runtime.KeepAlive(ballast)

	// Left to itself, the collector would keep two or three dead results beside the live one.
	wire.BeforeHugeLine.Store(new(runtime.GC))

	tick := time.NewTicker(500 * time.Millisecond)
	defer tick.Stop()
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var atLastTick, atLastTrim uint64
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		metrics.Read(sample)
		allocated := sample[0].Value.Uint64()
		if allocated-atLastTick < quiet && allocated-atLastTrim > worthTrimming {
			runtime.GC() // a first collection only ages what is in a sync.Pool
			debug.FreeOSMemory()
			atLastTrim = allocated
		}
		atLastTick = allocated
	}
}
