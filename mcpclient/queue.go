package mcpclient

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// A queue admits calls to a stdio server first come, first served: read-only
// ones together, any other alone. Most such servers were written for one client.
type queue struct {
	places *semaphore.Weighted
	latest atomic.Pointer[Tool] // the last to be admitted
}

const allPlaces = 1 << 30

func newQueue() *queue { return &queue{places: semaphore.NewWeighted(allPlaces)} }

func places(call *Call) int64 {
	if call.ReadOnly {
		return 1
	}
	return allPlaces
}

func (q *queue) enter(ctx context.Context, call *Call, patience time.Duration) error {
	if !q.places.TryAcquire(places(call)) {
		waiting, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if q.places.Acquire(waiting, places(call)) != nil {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return fmt.Errorf(`%w after %v in the queue behind a call to %s; try again, or set "parallel": true if the server can take that`,
				ErrTimeout, patience, q.latest.Load().Name)
		}
	}
	q.latest.Store(call.Tool)
	return nil
}

func (q *queue) leave(call *Call) { q.places.Release(places(call)) }
