package control

import (
	"bytes"
	"errors"
	"sync"
	"time"
)

// deadlineGrace leaves time for hooks, and for the daemon's own account of a timeout, which says more.
const deadlineGrace = 5 * time.Second

var errOverdue = errors.New("the daemon has not answered within the timeout, so the outcome of any call is unknown; " +
	"see `mcpbridge logs`, or end it with `mcpbridge stop --all`")

// A deadline ends a client's wait for a daemon that lives, but is stuck where it does not keep a request's timeout.
type deadline struct {
	limit time.Duration
	timer *time.Timer // nil if the request has no timeout

	mu     sync.Mutex
	pauses int
}

// startDeadline calls expire once the daemon cannot be at work on params any more.
func startDeadline(params any, expire func()) *deadline {
	request, ok := params.(Params)
	if !ok || request.Shared().Timeout == 0 {
		return new(deadline)
	}
	steps := 2 // finding a tool, and calling it
	if execute, ok := params.(*ExecuteParams); ok {
		steps += bytes.Count(execute.Turn, []byte(`"tool_use"`)) // each call has the whole timeout
	}
	const longest = 365 * 24 * time.Hour // or the sum could overflow
	limit := min(request.Shared().Timeout.Or(0), longest/time.Duration(steps))*time.Duration(steps) + deadlineGrace
	return &deadline{limit: limit, timer: time.AfterFunc(limit, expire)}
}

// pause stops the clock until resume is called, which starts it afresh.
func (d *deadline) pause() (resume func()) {
	d.addPauses(1)
	return func() { d.addPauses(-1) }
}

// stop pauses it for good.
func (d *deadline) stop() { d.addPauses(1) }

func (d *deadline) addPauses(count int) {
	if d.timer == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pauses += count
	if d.pauses > 0 {
		d.timer.Stop()
	} else {
		d.timer.Reset(d.limit)
	}
}
