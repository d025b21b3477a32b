package daemon

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// A trimmer gives memory back to the system once a burst of work is over.
type trimmer struct{ last, trimmed uint64 }

func (t *trimmer) trimIfQuiet() {
	const quiet, worthIt = 64 << 10, 2 << 20
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	allocated := sample[0].Value.Uint64()
	if allocated-t.last < quiet && allocated-t.trimmed > worthIt {
		runtime.GC() // a first collection only ages the pools
		debug.FreeOSMemory()
		t.trimmed = allocated
	}
	t.last = allocated
}
