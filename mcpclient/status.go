package mcpclient

import "time"

// A State is where a server is in its life.
type State string

// An idle server starts on its next use. So does a failed one, and one that needs a sign-in.
const (
	Idle       State = "idle"
	Starting   State = "starting"
	Ready      State = "ready"
	Failed     State = "failed"
	NeedsLogin State = "needs-login"
)

// Status describes a server. It holds no secrets.
type Status struct {
	Name      string `json:"name"`
	State     State  `json:"state"`
	Tools     int    `json:"tools"`
	Transport string `json:"transport,omitzero"`
	Protocol  string `json:"protocol,omitzero"`
	PID       int    `json:"pid,omitzero"`
	Restarts  int    `json:"restarts"`
	// Error is the last failure, which a ready or idle server has since got over.
	Error  string   `json:"error,omitzero"`
	Stderr []string `json:"stderr,omitzero"`
	// Sandboxed says that it is confined, and Refused tells of the latest hosts that it was kept from.
	Sandboxed bool     `json:"sandboxed,omitzero"`
	Refused   []string `json:"refused,omitzero"`
	// Broken says that the error is [Config.Broken], so the server was never started.
	Broken bool `json:"-"`
}

// Status describes the server without waiting for it.
func (s *Server) Status() Status {
	listing := s.Listing()
	sup := s.sup
	sup.mu.Lock()
	defer sup.mu.Unlock()
	status := Status{
		Name:      s.cfg.Name,
		State:     sup.state(),
		Restarts:  sup.health.restarts,
		Stderr:    sup.output.tail(),
		Sandboxed: s.cfg.Sandbox != nil,
		Refused:   sup.output.refusedSince(time.Time{}),
		Broken:    s.cfg.Broken != nil,
	}
	if listing != nil {
		status.Tools = len(listing.Tools)
	}
	if sup.health.silent {
		status.Error = errSilent.Error() + ", and is restarted when its write has had its time"
	} else if sup.health.lastErr != nil {
		status.Error = sup.health.lastErr.Error()
	}
	if c := sup.conn; c != nil {
		status.Transport = c.kind
		status.Protocol = c.version
		if c.stdio != nil {
			status.PID = c.stdio.proc.pid
		}
	}
	return status
}

// Listing returns the running server's listing, or else the saved one, or else nil. It starts nothing.
func (s *Server) Listing() *Listing {
	if listing := s.borrowedListing(); listing != nil {
		return listing
	}
	s.sup.mu.Lock()
	defer s.sup.mu.Unlock()
	s.sup.noteDeath()
	if s.sup.conn != nil {
		return s.sup.listing
	}
	return s.sup.savedFor(s.cfg)
}

func (s *supervisor) state() State {
	switch {
	case needsLogin(s.health.lastErr):
		return NeedsLogin
	case s.health.silent || s.health.unreachable && s.conn != nil:
		return Failed
	case s.conn != nil:
		return Ready
	case s.busy != nil && !s.health.startFailed:
		return Starting
	case s.health.down:
		return Failed
	}
	return Idle
}
