package mcpclient

import (
	"context"

	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
)

// A server of both eras is spoken to in 2026-07-28. Some of those can put a
// question only to a client with a session. So a call for a client of the
// handshake era gets one, as it would without the bridge.

// sessionShare returns the share whose session should take the call, or nil. It must be released.
func (s *Server) sessionShare(ctx context.Context, call *Call) *Server {
	if !call.WantsSession || s.cfg.URL == "" || s.cfg.inSession {
		return nil
	}
	r, _, err := s.ready(ctx)
	if err != nil || !r.conn.Modern() || r.hasNoSessions.Load() {
		return nil
	}
	share := s.holdSession()
	if share == nil {
		return nil
	}
	listing, err := share.Current(ctx)
	if err == nil && listing.Instance != "" {
		return share
	}
	if ctx.Err() == nil && !failure.Unreachable(err) {
		r.hasNoSessions.Store(true)
	}
	share.Release()
	return nil
}

// holdSession returns nil if the share has ended.
func (s *Server) holdSession() *Server {
	s.sessionMu.Lock()
	defer s.sessionMu.Unlock()
	if s.sessionEnded {
		return nil
	}
	if s.session == nil {
		cfg := s.cfg
		cfg.inSession = true
		s.session = s.sup.pool.Join(cfg, ShareOptions{Owner: s.options.Owner, Log: s.options.Log, Private: s.options.Private})
	}
	s.session.Hold()
	return s.session
}

func (s *Server) endSession() {
	s.sessionMu.Lock()
	defer s.sessionMu.Unlock()
	s.sessionEnded = true
	if s.session != nil {
		s.session.Stop()
	}
}
