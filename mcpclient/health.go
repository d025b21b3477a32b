package mcpclient

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
)

// health is a server's record of failure.
type health struct {
	lastErr  error
	failures int // in a row
	retryAt  time.Time
	restarts int

	// unreachable is true while a server over HTTP takes no connection. Its session may outlast that.
	unreachable bool

	startFailed bool
	slowToFail  bool // the start that failed kept its caller waiting
}

func (h *health) cameUp() {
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

// worthBackingOff is false of a failure that does not come of the server's being broken.
func worthBackingOff(err error) bool {
	return !failure.NeedsLogin(err) && !errors.Is(err, session.ErrSessionExpired)
}

func (h *health) failedToStart(err error, took time.Duration) {
	const slow = 500 * time.Millisecond
	h.startFailed = true
	h.slowToFail = took > slow && !failure.NeedsLogin(err)
	if worthBackingOff(err) {
		h.backOff(h.failures + 1)
	}
}

func (h *health) whyDown() error {
	if time.Until(h.retryAt) > time.Second {
		return fmt.Errorf("%w; it keeps failing, so its next start waits%s",
			h.lastErr, advice.Pick(" (`mcpbridge restart` does not)", ""))
	}
	return cmp.Or(h.lastErr, errRestarted)
}

// died records the end of a server that was up. Its first costs no delay. The caller holds mu.
func (s *supervisor) died(cause error) {
	if s.life.Err() != nil {
		return
	}
	s.recordFailure(cause)
	if worthBackingOff(cause) {
		s.health.backOff(s.health.failures)
	}
}

func (s *supervisor) recordFailure(err error) {
	s.health.lastErr = s.mask.Wrap(err)
	s.log.Warn().Err(s.health.lastErr).Msg("failed")
}

// noteOutcome keeps what the end of a request says about the server.
func (s *supervisor) noteOutcome(err error) {
	s.lock()
	defer s.mu.Unlock()
	running := s.phase.running()
	if running {
		s.run.usage.last = time.Now()
	}
	s.health.unreachable = running && failure.Unreachable(err)
	if failure.NeedsLogin(err) || s.health.unreachable {
		s.health.lastErr = s.mask.Wrap(err)
		return
	}
	if err == nil && running {
		s.health.failures = 0
		if failure.NeedsLogin(s.health.lastErr) {
			s.health.lastErr = nil
		}
	}
}
