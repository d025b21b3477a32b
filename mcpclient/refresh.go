package mcpclient

import (
	"context"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
)

const (
	// refreshPause between two listings bounds what a chatty server costs.
	refreshPause = 100 * time.Millisecond
	// refreshRetry is how long a listing is shown after it could not be fetched again.
	refreshRetry = 10 * time.Second
)

// tools is a running server's listing, and how fresh that is.
type tools struct {
	listing    *Listing
	expires    time.Time     // when it is to be fetched again
	outdated   bool          // the tools changed after it was asked for
	refreshing chan struct{} // open while it is fetched again
}

// ListChanged implements [session.Owner].
func (r *run) ListChanged(method string) {
	s := r.sup
	if method != mcp.MethodNotificationToolsListChanged {
		s.tell(method, nil)
		return
	}
	s.lock()
	defer s.mu.Unlock()
	if r.current() {
		r.outdated = true
		s.shown.Announced()
		r.refreshIfOutdated(0)
	}
}

func (r *run) takeOutdated() bool {
	r.sup.lock()
	defer r.sup.mu.Unlock()
	outdated := r.outdated
	r.outdated = false
	return outdated
}

// stale reports whether a running server's listing is past its ttlMs. Most
// servers give 0, so one that reports its changes is trusted for a minute more.
func (s *supervisor) stale() bool {
	s.lock()
	defer s.mu.Unlock()
	if !s.phase.running() {
		return false
	}
	if s.run.conn.ReportsToolChanges() {
		return time.Since(s.run.expires) > time.Minute
	}
	return time.Now().After(s.run.expires)
}

// relist asks a running server for its tools again.
func (s *supervisor) relist() {
	s.lock()
	defer s.mu.Unlock()
	if s.phase.running() && s.run.refreshing == nil {
		s.run.outdated = true
		s.run.refreshIfOutdated(0)
	}
}

// awaitRefresh waits for one listing only, or a chatty server would hold its callers for ever.
func (s *supervisor) awaitRefresh(ctx context.Context, patience time.Duration) {
	s.lock()
	var refreshing chan struct{}
	if s.phase.running() {
		refreshing = s.run.refreshing
	}
	s.mu.Unlock()
	if refreshing == nil {
		return
	}
	select {
	case <-refreshing:
	case <-ctx.Done():
	case <-time.After(patience):
	}
}

// refreshIfOutdated begins to fetch the listing again, if that is owed. The caller holds sup.mu.
func (r *run) refreshIfOutdated(pause time.Duration) {
	if !r.outdated || r.refreshing != nil || !r.serving() || !r.current() {
		return
	}
	r.refreshing = make(chan struct{})
	r.outdated = false
	r.sup.work.Go(func() { r.refresh(pause) })
}

func (r *run) refresh(pause time.Duration) {
	s := r.sup
	ctx, cancel := s.startContext(r.conn.Context())
	defer cancel()
	bounded.Wait(ctx.Done(), pause)
	listing, err := r.conn.List(ctx)

	s.lock()
	defer s.mu.Unlock()
	close(r.refreshing)
	r.refreshing = nil
	if !r.serving() {
		return
	}
	defer r.refreshIfOutdated(refreshPause)
	if err != nil {
		s.log.Warn().Err(s.mask.Wrap(err)).Msg("kept the old listing")
		r.expires = time.Now().Add(refreshRetry)
		return
	}
	r.expires = session.Expires(listing)
	if !session.SameEntries(listing, r.listing) { // what callers have made of the old one stays good
		r.listing = listing
	}
	s.announce(s.shown.Refreshed(r.listing, r.outdated))
	if !r.usage.called { // tools that a call turned on will not be there after the next start
		s.saved.SaveListing(listing, r.files)
	}
}
