package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
)

// pingWait is how long a server has to answer a ping.
const pingWait = 3 * time.Second

var errSilent = fmt.Errorf("it did not answer a ping within %v", pingWait)

// Ping reports whether the server answers, and starts it if need be. It restarts nothing.
func (s *Server) Ping(ctx context.Context) error {
	s.StopIfEdited()
	err := s.ping(ctx)
	if errors.Is(err, session.ErrSessionExpired) {
		err = s.ping(ctx)
	}
	return err
}

func (s *Server) ping(ctx context.Context) error {
	r, _, err := s.ready(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, pingWait, errSilent)
	defer cancel()
	err = r.conn.Ping(ctx)
	s.sup.noteOutcome(err)
	if err != nil {
		return s.sup.mask.Wrap(err)
	}
	return nil
}

// check has a server that let a call time out pinged, and restarted for user if it is hung.
func (r *run) check(user *Server) {
	s := r.sup
	s.lock()
	defer s.mu.Unlock()
	if !r.current() || s.phase != up {
		return
	}
	r.suspected = time.Now()
	s.enter(suspect)
	s.work.Go(func() {
		hung := r.isHung()
		s.lock()
		defer s.mu.Unlock()
		switch {
		case !r.serving():
		case hung:
			r.conn.Fail(fmt.Errorf("a call timed out and %w, so it was restarted", errSilent))
			s.noteDeath()
			s.startIfDue(user)
		default:
			s.enter(up)
		}
	})
}

// isHung never gives up on a server while any call is within its limit, as the ping may be behind that.
func (r *run) isHung() bool {
	ctx, cancel := context.WithCancel(r.conn.Context())
	defer cancel()
	answeredBefore := r.conn.Answered()
	ponged := make(chan struct{})
	r.sup.work.Go(func() {
		_ = r.conn.Ping(ctx) // a server that fails at once is not hung
		close(ponged)
	})
	for wait := pingWait; !bounded.Wait(ponged, wait); wait = 50 * time.Millisecond {
		busy := r.conn.Busy() // first, as a call counts as answered before it ends
		if r.conn.Answered() != answeredBefore {
			return false
		}
		if !busy {
			return true
		}
	}
	return false
}

// awaitCheck keeps a call from a server that may be restarted at any moment, until that is known. While an
// earlier call is within its limit that cannot happen, and the call goes ahead as if no one had timed out.
func (s *supervisor) awaitCheck(ctx context.Context, limit *session.TimeLimit) error {
	s.lock()
	defer s.mu.Unlock()
	if s.phase != suspect || s.run.conn.Awaited(s.run.suspected) {
		return nil
	}
	until := time.Now().Add(min(pingWait+limit.Left(time.Now()), time.Until(limit.Deadline)))
	for s.phase == suspect && s.life.Err() == nil && ctx.Err() == nil {
		if !time.Now().Before(until) {
			return fmt.Errorf("%w: it has not answered a ping since an earlier call timed out, "+
				"and is restarted unless it does; try again", ErrTimeout)
		}
		s.awaitChange(ctx, until)
	}
	return context.Cause(ctx)
}
