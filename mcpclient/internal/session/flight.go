package session

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
)

// A Flight is a call while a server has it: its clock, its progress and its questions.
type Flight struct {
	conn   *Conn
	call   *Call
	tool   *Tool // as this connection lists it
	token  int64
	sent   time.Time
	ctx    context.Context
	cancel context.CancelCauseFunc
	// reached is set once the server has answered the call with a question or a task.
	reached    bool
	maxMessage int    // the caller's own
	taskID     string // guarded by conn.mu

	mu     sync.Mutex
	clock  *time.Timer
	limit  TimeLimit
	sign   time.Time // the last sign of life
	asking int       // questions open; the clock waits for the person
}

type flightKey struct{}

// flightOf returns the call on whose own stream a message came, or nil.
func flightOf(ctx context.Context) *Flight {
	f, _ := ctx.Value(flightKey{}).(*Flight)
	return f
}

// Begin starts a call's clock. The flight must be finished.
func (c *Conn) Begin(ctx context.Context, call *Call, limit TimeLimit, maxMessage int) *Flight {
	now := time.Now()
	f := &Flight{conn: c, call: call, tool: call.Tool, token: c.ids.Add(1), sent: now, sign: now, limit: limit}
	f.maxMessage = maxMessage
	if c.stdio == nil || f.traced() {
		ctx = context.WithValue(ctx, flightKey{}, f)
	}
	f.ctx, f.cancel = context.WithCancelCause(ctx)
	f.mu.Lock()
	f.clock = time.AfterFunc(limit.Left(now), f.checkClock)
	f.mu.Unlock()
	c.mu.Lock()
	c.flights[f.token] = f
	c.noteForTrace(f)
	c.mu.Unlock()
	f.askForLogs()
	return f
}

// Sent returns when the flight began.
func (f *Flight) Sent() time.Time { return f.sent }

// A Lingering call has failed, but its server may still be at it.
type Lingering struct {
	// GivenUp is set if its caller left. Otherwise its process is ending.
	GivenUp bool
	// Wait must be called. It returns when the call is over or has had its time, and says if it was answered.
	Wait func() (answered bool)
}

// Finish ends a flight, given the error of its call. It returns nil if the server is done with it too.
func (f *Flight) Finish(err error) *Lingering {
	if abandoned, ok := errors.AsType[abandonedError](err); ok {
		return &Lingering{GivenUp: true, Wait: func() bool {
			defer f.end()
			return f.awaitLate(abandoned)
		}}
	}
	defer f.end()
	switch {
	case failure.IsUnsent(err):
	case err != nil && f.conn.stdio != nil && f.conn.life.Err() != nil:
		return &Lingering{Wait: func() bool {
			f.conn.awaitExit()
			return false
		}}
	case f.ctx.Err() == nil:
		f.worked()
	default:
		f.conn.gaveUp.Store(new(time.Now()))
	}
	return nil
}

func (f *Flight) end() {
	f.cancel(nil)
	f.mu.Lock()
	f.clock.Stop()
	f.mu.Unlock()
	f.conn.mu.Lock()
	defer f.conn.mu.Unlock()
	delete(f.conn.flights, f.token)
}

// Answered counts the answers to calls, and the reports of their progress.
func (c *Conn) Answered() int64 { return c.answered.Load() }

// Awaited reports whether a call that began by then still has its caller.
func (c *Conn) Awaited(by time.Time) bool {
	return c.hasFlight(func(f *Flight) bool { return f.ctx.Err() == nil && !f.sent.After(by) })
}

// Busy reports whether any call is within its limit. A write that was given up still has that time.
func (c *Conn) Busy() bool {
	return c.hasFlight(func(f *Flight) bool { return f.ctx.Err() == nil || !f.call.ReadOnly })
}

func (c *Conn) hasFlight(such func(*Flight) bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.flights {
		if such(f) {
			return true
		}
	}
	return false
}

// InFlight counts the calls that the server may be at.
func (c *Conn) InFlight() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.flights)
}

func (f *Flight) checkClock() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.asking > 0 || f.ctx.Err() != nil {
		return
	}
	if left := f.limit.Left(f.sign); left > 0 {
		f.clock.Reset(left)
		return
	}
	f.cancel(f.limit.Exceeded())
}

// alive records a sign of life.
func (f *Flight) alive() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sign = time.Now()
}

// pause stops the clock until the returned function is called.
func (f *Flight) pause() (resume func()) {
	began := time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.asking++
	return func() {
		f.mu.Lock()
		f.asking--
		f.sign = time.Now()
		f.limit.Deadline = f.limit.Deadline.Add(time.Since(began))
		f.mu.Unlock()
		f.checkClock()
	}
}

// worked counts the server's work on f as a sign of life for the calls behind
// it, which a server that takes one call at a time has not yet looked at.
func (f *Flight) worked() {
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

func (f *Flight) progressed(params json.RawMessage) {
	f.alive()
	f.worked()
	if f.call.Progress != nil && f.ctx.Err() == nil {
		f.call.Progress(f.conn.output.mask.Clean(params))
	}
}

// lateGrace is the least time for which a call that was given up counts as still running.
const lateGrace = 2 * time.Second

// awaitLate returns when a call that was given up has been answered, or its
// process is gone. Failing that, it waits out a write's own time limit.
func (f *Flight) awaitLate(abandoned abandonedError) (answered bool) {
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
func (f *Flight) lateTimeLeft() time.Duration {
	if f.call.ReadOnly {
		return 0
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	limit := f.limit
	limit.patient = false // its caller has left
	limit.Deadline = f.sent.Add(limit.whole)
	return limit.Left(f.sign)
}
