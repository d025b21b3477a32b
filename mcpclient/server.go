package mcpclient

import (
	"context"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/stamp"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
)

// A Server is one user's share in an MCP server. It is safe for concurrent use.
type Server struct {
	cfg     Config
	options ShareOptions
	sup     *supervisor
	dropped chan struct{} // closed when the share has ended, and the process too if it was the last
	moved   stamp.Look[bool]

	sessionMu    sync.Mutex
	session      *Server // see [Call.WantsSession]
	sessionEnded bool

	// Guarded by sup.mu.
	holds    int
	waiting  int // for the server to come up
	left     bool
	expected map[string]bool // see [Server.Expect]
}

// Ready returns the running server's listing. It waits for a start or a refresh
// that is under way, and starts the server unless that must back off.
func (s *Server) Ready(ctx context.Context) (*Listing, error) {
	s.sup.awaitRefresh(ctx, s.cfg.StartTimeout)
	return s.Current(ctx)
}

// ready returns a run that is up, if its listing is within the share's own limits.
func (s *Server) ready(ctx context.Context) (*run, *Listing, error) {
	r, listing, err := s.sup.ready(ctx, s)
	if err == nil {
		err = s.cfg.limits().CheckListing(listing)
	}
	if err != nil {
		return nil, nil, err
	}
	return r, listing, nil
}

// Current is [Server.Ready] without the wait for a refresh.
func (s *Server) Current(ctx context.Context) (*Listing, error) {
	s.StopIfEdited()
	_, listing, err := s.ready(ctx)
	return listing, session.WithLastWords(err)
}

// Show returns a listing that is good enough to show. An idle server with a
// saved listing is not started for it. One that was slow to fail is tried again
// in the background, so that it delays only one listing. A listing that is past
// its ttlMs is fetched again, and shown as it is if that fails or takes long.
func (s *Server) Show(ctx context.Context) (*Listing, error) {
	if saved := s.idleSnapshot(); saved != nil {
		return saved.Listing, nil
	}
	if err := s.sup.slowFailure(s); err != nil {
		return nil, err
	}
	if !s.sup.stale() {
		return s.Ready(ctx)
	}
	return s.Refresh(ctx, 2*time.Second)
}

// Refresh is [Server.Ready], but has a server that was running already list its
// tools again. One that is too busy to do so within patience keeps the listing that it has.
func (s *Server) Refresh(ctx context.Context, patience time.Duration) (*Listing, error) {
	s.sup.relist()
	s.sup.awaitRefresh(ctx, patience)
	return s.Current(ctx)
}

// Start begins to start the server in the background, if it is not running.
func (s *Server) Start() {
	s.sup.lock()
	defer s.sup.mu.Unlock()
	s.sup.startIfDue(s)
}

// Restart stops the server at once, for all who share it, and begins to start it anew. Calls in flight fail.
// Private copies of the very same config are restarted along with a shared one, if they are running.
func (s *Server) Restart() {
	s.sup.lock()
	s.sup.restart(s)
	s.sup.mu.Unlock()
	for _, private := range s.sup.pool.privateCopies(s.sup) {
		private.restartIfRunning()
	}
}

// Running reports whether the server is up or starting.
func (s *Server) Running() bool {
	phase := s.sup.currentPhase()
	return phase.running() || phase.starting()
}

// Moved reports whether the server's directory has been replaced since [Pool.Join].
func (s *Server) Moved() bool {
	return s.moved.Take(func() bool { return stamp.Folder(s.cfg.Dir) != s.sup.id.folder })
}

// Hold keeps the server from stopping, whether as idle or after [Server.Leave],
// until [Server.Release]. It must not be called after Leave.
func (s *Server) Hold() {
	s.sup.lock()
	defer s.sup.mu.Unlock()
	s.holds++
}

// Release undoes one [Server.Hold].
func (s *Server) Release() {
	s.sup.lock()
	s.holds--
	done := s.left && s.holds == 0
	s.sup.mu.Unlock()
	if done {
		s.sup.pool.drop(s)
	}
}

// Leave gives the share up once nothing holds it. The server stops with its last share.
func (s *Server) Leave() {
	s.Hold()
	s.sup.lock()
	s.left = true
	s.sup.mu.Unlock()
	s.Release()
}

// Stop is [Server.Leave] without the wait: if the server stops, calls in flight fail.
func (s *Server) Stop() { s.sup.pool.drop(s) }

// Done is closed when the share has ended and, if it was the last, the server's processes are gone.
// It does not wait long for a start that is stuck in a system call.
func (s *Server) Done() <-chan struct{} { return s.dropped }

// Close is [Server.Stop], and waits for [Server.Done].
func (s *Server) Close() {
	s.Stop()
	<-s.dropped
}
