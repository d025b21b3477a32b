package mcpclient

import (
	"context"
	"errors"
	"time"
)

// ErrSlow is the failure of a server that [Server.ShowWithin] did not wait for.
var ErrSlow = errors.New("it is still starting")

// ShowWithin is [Server.Show], but waits only until a start has gone on for patience, whoever began it. It then gives
// the last listing that there was, however old, or else [ErrSlow]. The start goes on, and a change is announced.
func (s *Server) ShowWithin(ctx context.Context, patience time.Duration) (*Listing, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience-s.sup.startingFor(), ErrSlow)
	defer cancel()
	listing, err := s.Show(ctx)
	if !errors.Is(err, ErrSlow) {
		return listing, err
	}
	s.Start()
	if last := s.sup.saved.Last(); last != nil && s.cfg.limits().CheckListing(last) == nil {
		return last, nil
	}
	return nil, err
}

// startingFor returns how long the start that is under way has taken, or 0.
func (s *supervisor) startingFor() time.Duration {
	s.lock()
	defer s.mu.Unlock()
	if !s.phase.starting() || s.run.began.IsZero() {
		return 0
	}
	return time.Since(s.run.began)
}
