package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

// health is a server's record of failure.
type health struct {
	lastErr  error
	down     bool // it died or failed to start, and has not come up since
	failures int  // in a row
	retryAt  time.Time
	restarts int

	// unreachable is true while a server over HTTP takes no connection. Its session may outlast that.
	unreachable bool

	startFailed bool
	slowToFail  bool // the start that failed kept its caller waiting

	// checking is open while a server that let a call time out has not answered its ping.
	checking chan struct{}
	silent   bool // and the time for that answer is over
}

func (h *health) cameUp() {
	h.down = false
	h.unreachable = false
	h.startFailed = false
	h.slowToFail = false
}

func (h *health) forgive() {
	h.failures = 0
	h.retryAt = time.Time{}
	h.startFailed = false
	h.slowToFail = false
}

// worthWaiting reports whether the server worked until a moment ago, and may start again soon.
func (h *health) worthWaiting() bool {
	wait := time.Until(h.retryAt)
	return !h.startFailed && !h.retryAt.IsZero() && wait <= 2*time.Second
}

// backOff delays the next start the more, the more failures came before.
func (h *health) backOff(earlier int) {
	const firstDelay, longestDelay = 250 * time.Millisecond, 30 * time.Second
	if earlier > 0 {
		h.retryAt = time.Now().Add(min(firstDelay<<min(earlier-1, 10), longestDelay))
	}
	h.failures++
}

// died records the end of a server that was up. Its first costs no delay.
func (s *supervisor) died(cause error) {
	if errors.Is(cause, errRestarted) {
		s.health.down = true
		return
	}
	if s.recordFailure(cause) {
		s.health.backOff(s.health.failures)
	}
}

func (s *supervisor) failedToStart(err error, took time.Duration) {
	const slow = 500 * time.Millisecond
	if errors.Is(err, errRestarted) || s.life.Err() != nil {
		s.health.down = false // those who wait for this start are to wait for the next
		return
	}
	s.forgetSaved()
	s.show(nothing)
	s.health.startFailed = true
	s.health.slowToFail = took > slow && !needsLogin(err)
	if s.recordFailure(err) {
		s.health.backOff(s.health.failures + 1)
	}
}

// recordFailure reports whether the failure is one to back off from.
func (s *supervisor) recordFailure(err error) bool {
	if s.life.Err() != nil {
		return false
	}
	s.health.down = true
	s.health.lastErr = s.mask.error(err)
	s.log.Warn().Err(s.health.lastErr).Msg("failed")
	return !needsLogin(err) && !errors.Is(err, errSessionExpired)
}

// noteOutcome keeps what the end of a request says about the server.
func (s *supervisor) noteOutcome(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.usage.last = time.Now()
	s.health.unreachable = unreachable(err) && s.conn != nil
	if needsLogin(err) || s.health.unreachable {
		s.health.lastErr = s.mask.error(err)
		return
	}
	if err == nil && s.conn != nil {
		s.health.failures = 0
		if s.health.lastErr != nil && needsLogin(s.health.lastErr) {
			s.health.lastErr = nil
		}
	}
}

// pingWait is how long a server has to answer a ping.
const pingWait = 3 * time.Second

var errSilent = fmt.Errorf("it did not answer a ping within %v", pingWait)

// Ping reports whether the server answers, and starts it if need be. It restarts nothing.
func (s *Server) Ping(ctx context.Context) error {
	err := s.ping(ctx)
	if errors.Is(err, errSessionExpired) {
		err = s.ping(ctx)
	}
	return err
}

func (s *Server) ping(ctx context.Context) error {
	c, _, err := s.sup.ready(ctx, s, false)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, pingWait, errSilent)
	defer cancel()
	err = c.ping(ctx)
	s.sup.noteOutcome(err)
	if err != nil {
		return s.sup.mask.error(err)
	}
	return nil
}

// ping succeeds if the server answers, be it with an error.
func (c *conn) ping(ctx context.Context) error {
	method := mcp.MethodPing
	if c.modern() { // which has no ping
		method = mcp.MethodServerDiscover
	}
	_, err := c.request(ctx, string(method), nil, nil)
	if _, answered := errors.AsType[*RPCError](err); answered {
		return nil
	}
	return err
}

// suspect has a server that let a call time out pinged, and restarted for user if it is hung.
func (s *supervisor) suspect(c *conn, user *Server) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != c || s.health.checking != nil || s.life.Err() != nil {
		return
	}
	s.health.checking = make(chan struct{})
	s.work.Go(func() {
		hung := s.isHung(c)
		s.mu.Lock()
		defer s.mu.Unlock()
		if hung {
			c.fail(fmt.Errorf("a call timed out and %w, so it was restarted", errSilent))
			s.startIfDue(user)
		}
		close(s.health.checking)
		s.health.checking = nil
		s.health.silent = false
	})
}

// isHung never gives up on a server that has a write within its time limit.
func (s *supervisor) isHung(c *conn) bool {
	ctx, cancel := context.WithCancel(c.life)
	defer cancel()
	answeredBefore := c.answered.Load()
	ponged := make(chan struct{})
	s.work.Go(func() {
		_ = c.ping(ctx) // a server that fails at once is not hung
		close(ponged)
	})
	for wait := pingWait; !await(ponged, wait); wait = 50 * time.Millisecond {
		if c.answered.Load() != answeredBefore { // the ping is behind calls that it is working through
			return false
		}
		if !c.writing() {
			return true
		}
		s.mu.Lock()
		s.health.silent = true
		s.mu.Unlock()
	}
	return false
}

// awaitCheck keeps a call from a server that may be hung, until that is known.
func (s *supervisor) awaitCheck(ctx context.Context, limit *timeLimit) error {
	s.mu.Lock()
	checking := s.health.checking
	s.mu.Unlock()
	if checking == nil {
		return nil
	}
	select {
	case <-checking:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(min(pingWait+limit.patience, time.Until(limit.deadline))):
		return fmt.Errorf("%w: it has not answered a ping since an earlier call timed out, "+
			"and is restarted unless it does; try again", ErrTimeout)
	}
}
