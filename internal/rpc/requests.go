package rpc

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"
)

// MaxRequests bounds the requests in flight on one connection.
const MaxRequests = 2048

const (
	// firstWindow is how many requests of a burst start at once.
	firstWindow = 32
	// widenEvery is how often the window may double: to MaxRequests in 60 ms.
	widenEvery = 10 * time.Millisecond
	// maxWaitingBytes bounds the requests that have been read but not started.
	maxWaitingBytes = 16 << 20
)

var errTooMany = fmt.Errorf("this connection has %d requests in flight already", MaxRequests)

// requests holds the peer's unanswered requests, and decides when each starts.
//
// An answer must be held until the peer reads it, in memory or in a [Spill].
// So no request starts while the peer is behind. As an answer's size is unknown
// beforehand, a burst also starts with only a window of requests, which widens
// while the peer has nothing left to read. So slow calls soon all run, and quick
// ones with large answers do not.
type requests struct {
	ctx     context.Context
	conn    *Conn
	workers *workers

	mu           sync.Mutex
	changed      sync.Cond
	running      map[*task]struct{}
	waiting      []*task // in the order in which they came
	waitingBytes int
	unanswered   int // also counts those whose answer is just being queued
	window       int
	pacing       bool  // pace is running
	stopped      error // why no more are taken
}

type task struct {
	Request
	cancel context.CancelCauseFunc // set when it starts
}

func (t *task) size() int { return len(t.ID) + len(t.Method) + len(t.Params) }

func newRequests(ctx context.Context, conn *Conn) *requests {
	r := &requests{
		ctx:     ctx,
		conn:    conn,
		workers: newWorkers(conn.calls.answerable.Done()),
		running: make(map[*task]struct{}),
		window:  firstWindow,
	}
	r.changed.L = &r.mu
	return r
}

// add takes a request, or says why not. It blocks the reader while the queue is
// full, which ends as soon as the peer reads: it never depends on a handler
// that may itself be waiting for the reader.
func (r *requests) add(request Request) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.queueFull() {
		r.changed.Wait()
	}
	if r.stopped != nil {
		return r.stopped
	}
	if len(r.running) >= MaxRequests {
		return errTooMany
	}
	t := &task{Request: request}
	r.waiting = append(r.waiting, t)
	r.waitingBytes += t.size()
	r.unanswered++
	r.startWaiting()
	return nil
}

func (r *requests) queueFull() bool {
	if len(r.waiting) == 0 {
		return false
	}
	return len(r.running)+len(r.waiting) >= MaxRequests || r.waitingBytes > maxWaitingBytes
}

// windowFull counts a request until its answer is part of the backlog.
func (r *requests) windowFull() bool { return r.unanswered-len(r.waiting) >= r.window }

// startWaiting starts as many requests as may run now. The caller holds mu.
func (r *requests) startWaiting() {
	behind := r.conn.out.behind()
	if behind || r.unanswered == 0 {
		r.window = firstWindow
	}
	for !behind && len(r.waiting) > 0 && !r.windowFull() {
		t := r.waiting[0]
		r.waiting[0] = nil
		r.waiting = r.waiting[1:]
		r.waitingBytes -= t.size()
		r.start(t)
	}
	if len(r.waiting) > 0 && !r.pacing {
		r.pacing = true
		go r.pace()
	}
	r.changed.Broadcast()
}

func (r *requests) start(t *task) {
	ctx, cancel := context.WithCancelCause(r.ctx)
	t.cancel = cancel
	r.running[t] = struct{}{}
	r.workers.run(func() { r.run(ctx, t) })
}

func (r *requests) run(ctx context.Context, t *task) {
	result, err := r.conn.handle(ctx, &t.Request)
	t.cancel(nil)
	if r.conn.opts.Spill != nil && len(result) >= largeResult {
		var release func()
		result, release = r.conn.keep(result)
		defer release()
		defer r.conn.out.queue.Flush() // first, as the queue reads result where it lies
	}

	// Its place is free before the peer can see the answer and send another.
	r.mu.Lock()
	delete(r.running, t)
	r.mu.Unlock()

	r.conn.reply(t.ID, result, err)
	r.answered(1)
}

func (r *requests) answered(count int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unanswered -= count
	r.startWaiting()
}

// pace starts waiting requests as the peer catches up, until none is left.
func (r *requests) pace() {
	for more := true; more; {
		time.Sleep(widenEvery)
		if err := r.conn.out.waitUntilNotBehind(); err != nil {
			r.stop(ErrClosed)
		}
		r.mu.Lock()
		if r.windowFull() && r.conn.out.caughtUp() {
			r.window = min(2*r.window, MaxRequests)
		}
		r.startWaiting()
		more = len(r.waiting) > 0
		r.pacing = more
		r.mu.Unlock()
	}
}

// cancel cancels the requests with id, or all if id is nil, and returns how many.
func (r *requests) cancel(id json.RawMessage) int {
	return r.cancelWhere(ErrCancelled, func(t *task) bool { return id == nil || bytes.Equal(t.ID, id) })
}

// stop cancels all requests, and refuses any more.
func (r *requests) stop(cause error) {
	r.mu.Lock()
	if r.stopped == nil {
		r.stopped = cause
	}
	r.mu.Unlock()
	r.cancelWhere(cause, func(*task) bool { return true })
}

// cancelWhere also answers the matching requests that have not started, as no handler will.
func (r *requests) cancelWhere(cause error, matches func(*task) bool) int {
	r.mu.Lock()
	cancelled := 0
	for t := range r.running {
		if matches(t) {
			t.cancel(cause)
			cancelled++
		}
	}
	var kept, dropped []*task
	for _, t := range r.waiting {
		if matches(t) {
			dropped = append(dropped, t)
			r.waitingBytes -= t.size()
		} else {
			kept = append(kept, t)
		}
	}
	r.waiting = kept
	r.mu.Unlock()

	for _, t := range dropped {
		r.conn.replyOutOfTurn(t.ID, nil, notRun(cause))
	}
	r.answered(len(dropped))
	return cancelled + len(dropped)
}

// count returns how many are unanswered.
func (r *requests) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.unanswered
}

// wait returns once every request has been answered.
func (r *requests) wait() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.unanswered > 0 {
		r.changed.Wait()
	}
}
