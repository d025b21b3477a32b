package mcpclient

import (
	"context"
	"encoding/json"
	"sync"
	"time"
)

// A flight is a call while a server has it: its clock, its progress and its questions.
type flight struct {
	conn   *conn
	call   *Call
	tool   *Tool // as this connection lists it
	token  int64
	sent   time.Time
	ctx    context.Context
	cancel context.CancelCauseFunc
	// reached is set once the server has answered the call with a question or a task.
	reached bool

	mu     sync.Mutex
	clock  *time.Timer
	limit  timeLimit
	sign   time.Time // the last sign of life
	asking int       // questions open; the clock waits for the person
}

type flightKey struct{}

// begin starts a call's clock. The flight must be ended.
func (c *conn) begin(ctx context.Context, call *Call, limit timeLimit) *flight {
	now := time.Now()
	f := &flight{conn: c, call: call, tool: call.Tool, token: c.ids.Add(1), sent: now, sign: now, limit: limit}
	if c.stdio == nil {
		ctx = context.WithValue(ctx, flightKey{}, f)
	}
	f.ctx, f.cancel = context.WithCancelCause(ctx)
	f.mu.Lock()
	f.clock = time.AfterFunc(limit.left(now), f.checkClock)
	f.mu.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.flights[f.token] = f
	return f
}

func (f *flight) end() {
	f.cancel(nil)
	f.mu.Lock()
	f.clock.Stop()
	f.mu.Unlock()
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	delete(f.conn.flights, f.token)
}

func (c *conn) inFlight() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.flights)
}

// writing reports whether the server may be at work on a write.
func (c *conn) writing() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.flights {
		if !f.call.ReadOnly {
			return true
		}
	}
	return false
}

func (f *flight) checkClock() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.asking > 0 || f.ctx.Err() != nil {
		return
	}
	if left := f.limit.left(f.sign); left > 0 {
		f.clock.Reset(left)
		return
	}
	f.cancel(f.limit.exceeded())
}

// alive records a sign of life.
func (f *flight) alive() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sign = time.Now()
}

// pause stops the clock until the returned function is called.
func (f *flight) pause() (resume func()) {
	began := time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.asking++
	return func() {
		f.mu.Lock()
		f.asking--
		f.sign = time.Now()
		f.limit.deadline = f.limit.deadline.Add(time.Since(began))
		f.mu.Unlock()
		f.checkClock()
	}
}

// worked counts the server's work on f as a sign of life for the calls behind
// it, which a server that takes one call at a time has not yet looked at.
func (f *flight) worked() {
	// Calls that began this close together may have reached the server in either order.
	const together = 50 * time.Millisecond
	f.conn.answered.Add(1)
	if time.Since(f.sent) < together { // no call has waited for it long
		return
	}
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	for _, other := range f.conn.flights {
		if other.sent.After(f.sent.Add(-together)) {
			other.alive()
		}
	}
}

func (f *flight) progressed(params json.RawMessage) {
	f.alive()
	f.worked()
	if f.call.Progress != nil && f.ctx.Err() == nil {
		f.call.Progress(params)
	}
}

// lateGrace is the least time for which a call that was given up counts as still running.
const lateGrace = 2 * time.Second

// awaitLate returns when a call that was given up has been answered, or its
// process is gone. Failing that, it waits out a write's own time limit.
func (f *flight) awaitLate(abandoned abandonedError) (answered bool) {
	defer abandoned.forget()
	for wait := lateGrace; wait > 0; wait = f.lateTimeLeft() {
		select {
		case _, answered = <-abandoned.answer:
			if answered {
				f.worked()
			} else {
				f.conn.awaitExit()
			}
			return answered
		case <-time.After(wait):
		}
	}
	return false
}

// lateTimeLeft counts from the sending, as time in the queue was not the server's.
func (f *flight) lateTimeLeft() time.Duration {
	if f.call.ReadOnly {
		return 0
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	limit := f.limit
	limit.deadline = f.sent.Add(limit.whole)
	return limit.left(f.sign)
}
