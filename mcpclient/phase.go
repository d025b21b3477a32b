package mcpclient

import (
	"context"
	"errors"
	"time"
)

// A phase is where a supervisor is in the life of its server.
type phase int

const (
	idle       phase = iota // not running; its saved lists stand for it
	starting                // from idle
	restarting              // from down
	up
	suspect // up, and has not answered a ping since a call timed out
	down    // it died or failed to start, and is started again from health.retryAt on
)

func (p phase) starting() bool { return p == starting || p == restarting }

func (p phase) running() bool { return p == up || p == suspect }

// showsSaved reports whether the saved lists stand for the server.
func (p phase) showsSaved() bool { return p == idle || p == starting }

// enter is the only place where the phase changes. The caller holds mu.
func (s *supervisor) enter(next phase) {
	s.phase = next
	s.wake()
}

// wake has all who wait for the server look again. The caller holds mu.
func (s *supervisor) wake() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// awaitChange lets go of mu until a wake, the end of ctx, or until, if that is not zero.
func (s *supervisor) awaitChange(ctx context.Context, until time.Time) {
	changed := s.changed
	s.mu.Unlock()
	defer s.lock()
	var timeUp <-chan time.Time
	if !until.IsZero() {
		timeUp = time.After(time.Until(until))
	}
	select {
	case <-changed:
	case <-timeUp:
	case <-ctx.Done():
	case <-s.life.Done():
	}
}

// lock takes mu, and brings the phase up to date with a connection that has ended.
func (s *supervisor) lock() {
	s.mu.Lock()
	s.noteDeath()
}

func (s *supervisor) noteDeath() {
	if !s.phase.running() {
		return
	}
	switch cause := s.run.conn.Err(); {
	case cause == nil:
	case errors.Is(cause, errIdle):
		s.enter(idle)
		s.showSaved()
	default:
		s.enter(down)
		s.died(cause)
	}
}

func (s *supervisor) currentPhase() phase {
	s.lock()
	defer s.mu.Unlock()
	return s.phase
}
