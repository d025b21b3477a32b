package daemon

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"
)

// A tuner fits the Go runtime to a process that mostly waits and forwards.
type tuner struct {
	// ballast is never touched, so it takes no memory. It raises the heap size
	// at which the collector runs, which is otherwise every few hundred calls.
	// A larger GOGC would do that too, but would multiply a large result's peak.
	ballast []byte

	at                 time.Time
	cpu                time.Duration
	narrow             bool
	allocated, trimmed uint64
}

func newTuner() *tuner {
	t := &tuner{ballast: make([]byte, 6<<20), at: time.Now()}
	t.cpu = cpuTime()
	return t
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (t *tuner) tick() {
	t.fitCores()
	t.trimIfQuiet()
}

// fitCores runs on one core until that is full. With more, each hand-over
// between goroutines wakes another thread, which costs more than a small call.
func (t *tuner) fitCores() {
	cpu := cpuTime()
	load := float64(cpu-t.cpu) / float64(time.Since(t.at))
	switch t.at, t.cpu = time.Now(), cpu; {
	case os.Getenv("GOMAXPROCS") != "":
	case t.narrow && load > 0.95:
		runtime.SetDefaultGOMAXPROCS()
		t.narrow = false
	case !t.narrow && load < 0.95:
		runtime.GOMAXPROCS(1)
		t.narrow = true
	}
}

// trimIfQuiet gives memory back to the system once a burst of work is over.
func (t *tuner) trimIfQuiet() {
	const quiet, worthIt = 64 << 10, 2 << 20
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	allocated := sample[0].Value.Uint64()
	if allocated-t.allocated < quiet && allocated-t.trimmed > worthIt {
		runtime.GC() // a first collection only ages the pools
		debug.FreeOSMemory()
		t.trimmed = allocated
	}
	t.allocated = allocated
}
