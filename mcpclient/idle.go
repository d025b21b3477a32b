package mcpclient

import (
	"errors"
	"time"
)

// usage is what decides when a running server is stopped as idle.
type usage struct {
	last    time.Time
	called  bool
	writers map[any]bool // by Terms.Owner
}

func (u *usage) reset() { *u = usage{} }

var errIdle = errors.New("it was idle")

// noteUse records a call that is about to be sent.
func (s *supervisor) noteUse(user *Server, call *Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.usage.called = true
	if call.ReadOnly {
		return
	}
	if s.usage.writers == nil {
		s.usage.writers = make(map[any]bool)
	}
	s.usage.writers[user.terms.Owner] = true
}

// watchIdleness stops c when it has been idle for long enough. The caller holds mu.
func (s *supervisor) watchIdleness(c *conn) {
	s.usage.last = time.Now()
	s.work.Go(func() {
		for wait := s.stopIfIdle(c); !await(c.life.Done(), wait); {
			wait = s.stopIfIdle(c)
		}
	})
}

// stopIfIdle returns when to look again.
func (s *supervisor) stopIfIdle(c *conn) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if wait := s.untilIdle(c); wait > 0 {
		return wait
	}
	s.mu.Unlock()
	s.collectItems(c)
	s.mu.Lock()
	if wait := s.untilIdle(c); wait > 0 {
		return wait
	}
	s.log.Info().Msg("stopped, as it was idle")
	c.fail(errIdle)
	s.noteDeath()
	return 0
}

// untilIdle returns 0 if c is idle, and else when to look again. The caller holds mu.
func (s *supervisor) untilIdle(c *conn) time.Duration {
	// A share may come or go at any time, with another limit or as the last that wrote.
	const atLatest = 5 * time.Second
	var limit time.Duration
	needed := c.inFlight() > 0 || len(s.subscriptions) > 0
	for _, user := range s.users {
		limit = max(limit, user.cfg.Idle)
		needed = needed || user.holds > 0 || s.usage.writers[user.terms.Owner]
	}
	if s.conn != c || len(s.users) == 0 {
		return atLatest
	}
	if needed {
		return min(limit, atLatest)
	}
	return max(0, min(limit-time.Since(s.usage.last), atLatest))
}
