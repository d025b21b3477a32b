package translate

import (
	"context"
	"runtime"
	"sync"

	"golang.org/x/sync/semaphore"
)

// A lane admits work in order of arrival, up to a total weight.
type lane struct {
	size  int64
	taken *semaphore.Weighted
}

func newLane(size int) lane {
	return lane{
		size:  int64(size),
		taken: semaphore.NewWeighted(int64(size)),
	}
}

// enter waits for room, and fails if ctx ends. Work that outweighs the whole lane has it to itself.
func (l lane) enter(ctx context.Context, weight int64) (leave func(), err error) {
	weight = min(weight, l.size)
	if l.taken.Acquire(ctx, weight) != nil {
		return nil, errStopped
	}
	return func() { l.taken.Release(weight) }, nil
}

// wait is enter for work that is short and must be done.
func (l lane) wait(weight int64) (leave func()) {
	leave, _ = l.enter(context.Background(), weight)
	return leave
}

// A laneSet keeps kinds of work apart, so that the quick never waits behind the slow.
type laneSet struct {
	costly   lane // reading a large result, or scaling an image
	pixels   lane // the bytes of decoded images; entered after costly
	reading  lane // reading a result of middle size
	checking lane // decoding a small image, to see that it is whole
}

// lanes belong to the process, as the memory and the cores that they guard do.
var lanes = sync.OnceValue(func() laneSet {
	const (
		mostWorkers = 4
		pixelBytes  = 192 << 20
	)
	// One core stays free for small calls.
	workers := min(max(runtime.GOMAXPROCS(0)-1, 1), mostWorkers)
	return laneSet{
		costly:   newLane(workers),
		pixels:   newLane(pixelBytes),
		reading:  newLane(workers),
		checking: newLane(workers),
	}
})
