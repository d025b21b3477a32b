package mcpclient

import (
	"cmp"
	"fmt"
	"time"

	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
)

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
	// Installing names the package that npx or uvx is fetching for it. Version is that of such a package, once it runs.
	Installing string `json:"installing,omitzero"`
	Version    string `json:"version,omitzero"`
	// Error is the last failure, which a ready or idle server has since got over.
	Error  string   `json:"error,omitzero"`
	Stderr []string `json:"stderr,omitzero"`
	// Broken says that the error is [Config.Broken], so the server was never started.
	Broken bool `json:"-"`
	// Sandboxed says that it is confined, and Refused tells of the latest hosts that it was kept from.
	Sandboxed bool     `json:"sandboxed,omitzero"`
	Refused   []string `json:"refused,omitzero"`
}

// Status describes the server without waiting for it.
func (s *Server) Status() Status {
	listing := s.Listing()
	sup := s.sup
	sup.lock()
	defer sup.mu.Unlock()
	state, err := s.state()
	status := Status{
		Name:      s.cfg.Name,
		State:     state,
		Restarts:  sup.health.restarts,
		Stderr:    sup.output.Tail(),
		Broken:    s.cfg.Broken != nil,
		Sandboxed: s.cfg.Sandbox != nil,
		Refused:   sup.refusals.since(time.Time{}),
	}
	if listing != nil {
		status.Tools = len(listing.Tools)
	}
	if err != nil {
		status.Error = err.Error()
	}
	if sup.phase.running() {
		status.Transport = sup.run.conn.Transport()
		status.Protocol = sup.run.conn.Version()
		status.PID = sup.run.conn.PID()
		status.Version = sup.run.version
	}
	if sup.phase.starting() {
		status.Installing = *cmp.Or(sup.run.installing.Load(), new(""))
	}
	return status
}

// state is the server's as this share meets it, with the latest failure. The caller holds sup.mu.
func (s *Server) state() (State, error) {
	sup, lastErr := s.sup, s.sup.health.lastErr
	switch {
	case failure.NeedsLogin(lastErr):
		return NeedsLogin, lastErr
	case sup.phase == suspect && time.Since(sup.run.suspected) > pingWait:
		return Failed, fmt.Errorf("%w, and is restarted when its calls have had their time", errSilent)
	case sup.overdue(s):
		return Failed, s.cfg.limits().StartTimedOut()
	case sup.phase == down || sup.health.startFailed || sup.health.unreachable && sup.phase.running():
		return Failed, lastErr
	case sup.phase.starting():
		return Starting, lastErr
	case sup.phase == idle:
		return Idle, lastErr
	}
	if err := s.cfg.limits().CheckListing(sup.run.listing); err != nil {
		return Failed, err
	}
	return Ready, lastErr
}

// Listing returns the running server's listing, or else the saved one, or else nil. It starts nothing.
func (s *Server) Listing() *Listing {
	s.sup.lock()
	running, failed := s.sup.phase.running(), s.sup.health.startFailed
	var listing *Listing
	if running {
		listing = s.sup.run.listing
	}
	s.sup.mu.Unlock()
	if running && s.cfg.limits().CheckListing(listing) == nil {
		return listing
	}
	if running || failed {
		return nil
	}
	if saved := s.snapshot(); saved != nil {
		return saved.Listing
	}
	return nil
}
