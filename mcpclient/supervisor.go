package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/internal/advice"
)

// A supervisor keeps one copy of a server going, for all who share it. Each
// start is made with the Config of the share that caused it.
type supervisor struct {
	pool   *Pool
	entry  *entry
	id     identity
	log    zerolog.Logger
	logs   sharedLog
	mask   masker
	output *output

	life context.Context
	stop context.CancelCauseFunc
	work sync.WaitGroup
	gone chan struct{} // closed when life has ended and the processes are gone

	handshakeOnly atomic.Bool // it is known not to speak 2026-07-28

	writing sync.Mutex // keeps the store's listing from going back in time

	mu       sync.Mutex
	users    []*Server
	conn     *conn         // nil unless the server is up
	latest   *conn         // the last to be made, whose process may still be ending
	listing  *Listing      // conn's
	expires  time.Time     // when listing is to be fetched again
	busy     chan struct{} // open while starting or listing again
	outdated bool          // the tools changed after the listing was asked for
	starts   int
	abort    context.CancelCauseFunc // ends the start that is under way
	saved    savedListing
	health   health
	usage    usage
	shown    shown

	subscriptions map[string]*subscription // by URI
	nextUp        chan struct{}            // closed and replaced when the server comes up
}

func newSupervisor(pool *Pool, e *entry, id identity, cfg Config, terms Terms) *supervisor {
	s := &supervisor{
		pool:  pool,
		entry: e,
		id:    id,
		log:   pool.opts.Log.With().Str("server", cfg.Name).Logger(),
		mask:  newMasker(cfg),
		gone:  make(chan struct{}),

		shown:         shown{items: make(map[Kind][]json.RawMessage)},
		subscriptions: make(map[string]*subscription),
		nextUp:        make(chan struct{}),
	}
	if terms.Log != nil {
		s.log = s.log.Output(&s.logs)
	}
	s.output = newOutput(s.log, s.mask)
	s.life, s.stop = context.WithCancelCause(context.Background())
	s.health.lastErr = cfg.Broken
	s.health.down = cfg.Broken != nil
	return s
}

// ready returns a live connection, and starts the server for user if need be.
// With fresh, it also waits for a listing that is being fetched again.
func (s *supervisor) ready(ctx context.Context, user *Server, fresh bool) (*conn, *Listing, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for startsBefore := s.starts; ; {
		s.noteDeath()
		switch {
		case s.life.Err() != nil:
			return nil, nil, errStopped
		case s.conn != nil && (s.busy == nil || !fresh):
			return s.conn, s.listing, nil
		case ctx.Err() != nil:
			s.showFirst(nothing)
			return nil, nil, context.Cause(ctx)
		case s.starts > startsBefore && s.busy == nil && s.health.down: // one try is enough
			return nil, nil, s.whyDown()
		}
		s.startIfDue(user)
		switch {
		case s.busy != nil:
			// One listing is fresh enough, or a chatty server would hold its callers for ever.
			fresh = false
			if s.conn == nil && s.abort != nil {
				startsBefore = s.starts - 1
			}
			s.waitUnlocked(ctx, s.busy)
		case s.health.worthWaiting():
			pause, cancel := context.WithDeadline(ctx, s.health.retryAt)
			s.waitUnlocked(pause, nil)
			cancel()
		default:
			return nil, nil, s.whyDown()
		}
	}
}

// waitUnlocked lets go of mu until done is closed or ctx ends.
func (s *supervisor) waitUnlocked(ctx context.Context, done <-chan struct{}) {
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

func (s *supervisor) whyDown() error {
	if time.Until(s.health.retryAt) > time.Second {
		return fmt.Errorf("%w; it keeps failing, so its next start waits%s",
			s.health.lastErr, advice.Pick(" (`mcpbridge restart` does not)", ""))
	}
	return cmp.Or(s.health.lastErr, errRestarted)
}

// withoutWaiting returns what can be said of a server that is not running: its
// saved listing, or why it failed. Both are nil if the caller has to wait for it.
func (s *supervisor) withoutWaiting(user *Server) (*Listing, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noteDeath()
	switch {
	case s.conn != nil:
		return nil, nil
	case !s.health.down:
		return s.savedFor(user.cfg), nil
	case s.health.slowToFail:
		s.startIfDue(user)
		return nil, s.health.lastErr
	}
	return nil, nil
}

// startIfDue begins a start unless the server is up or must back off. The caller holds mu.
func (s *supervisor) startIfDue(user *Server) {
	s.noteDeath()
	if s.conn != nil || s.busy != nil || user.cfg.Broken != nil || s.life.Err() != nil {
		return
	}
	if time.Now().Before(s.health.retryAt) {
		return
	}
	if s.health.down && s.starts > 0 {
		s.health.restarts++
	}
	s.starts++
	s.busy = make(chan struct{})
	s.outdated = false
	ctx, abort := context.WithCancelCause(s.life)
	s.abort = abort
	first, previous := s.starts == 1, s.latest
	s.work.Go(func() {
		defer abort(nil)
		if previous != nil {
			previous.awaitExit()
		}
		// Later starts may be for a call that is at the head of the queue, and must not wait for it.
		if first {
			waiting, cancel := context.WithTimeout(ctx, user.cfg.StartTimeout)
			s.pool.awaitPredecessors(waiting, s)
			cancel()
		}
		s.start(ctx, user.cfg)
	})
}

var errRestarted = errors.New("it was restarted")

func (s *supervisor) restart(user *Server) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.health.forgive()
	s.saved.items = nil // it may be for another sign-in
	for before := s.starts; s.starts == before && (s.busy != nil || s.conn != nil); {
		if s.conn != nil {
			s.conn.fail(errRestarted)
			s.noteDeath()
		}
		if s.abort != nil {
			s.abort(errRestarted)
		}
		if s.busy != nil {
			s.waitUnlocked(context.Background(), s.busy)
		}
	}
	s.health.forgive()
	s.startIfDue(user)
}

// watch cleans up after a connection, however it ends.
func (s *supervisor) watch(c *conn) {
	select {
	case <-c.life.Done():
	case <-s.life.Done():
		s.collectItems(c)
		c.fail(errStopped)
	}
	s.mu.Lock()
	s.noteDeath()
	s.mu.Unlock()
	if c.kind == kindHTTP {
		// Calls that the server took before may still be answered.
		for c.inFlight() > 0 && s.life.Err() == nil {
			await(s.life.Done(), 50*time.Millisecond)
		}
	}
	c.close()
}

// noteDeath takes a connection that has ended out of use. The caller holds mu.
func (s *supervisor) noteDeath() {
	c := s.conn
	if c == nil || c.life.Err() == nil {
		return
	}
	s.conn = nil
	s.listing = nil
	s.usage.reset()
	if cause := c.failure(); !errors.Is(cause, errIdle) {
		s.died(cause)
	} else {
		s.showSaved(c)
	}
}

// leaving reports whether the server will soon stop, or has data to save before a successor reads it.
func (s *supervisor) leaving() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, user := range s.users {
		if !user.left || user.holds > 0 && len(s.usage.writers) == 0 {
			return false
		}
	}
	return true
}

func (s *supervisor) pid() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil || s.conn.stdio == nil {
		return 0
	}
	return s.conn.stdio.proc.pid
}
