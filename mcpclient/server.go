package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Server supervises the connection to one MCP server. It is safe for concurrent use.
type Server struct {
	cfg    Config
	log    zerolog.Logger
	mask   masker
	output *output
	web    *http.Client
	queue  *queue
	after  <-chan struct{}

	life context.Context
	stop context.CancelCauseFunc
	work sync.WaitGroup

	handshakeOnly atomic.Bool // it is known not to speak 2026-07-28

	mu       sync.Mutex
	conn     *conn
	listing  *Listing
	busy     chan struct{} // open while starting or listing again
	outdated bool          // the tools changed after the listing was asked for
	health
}

// health is a server's record of failure.
type health struct {
	lastErr  error
	failures int // in a row
	retryAt  time.Time
	starts   int
}

// New returns a Server and begins to connect in the background.
func New(cfg Config, opts Options) *Server {
	s := &Server{cfg: cfg.withDefaults(), mask: newMasker(cfg), queue: newQueue(), after: opts.After}
	s.log = opts.Log.With().Str("server", cfg.Name).Logger()
	s.output = newOutput(s.log, s.mask)
	s.web = newWebClient(cfg, opts.SignIns)
	s.life, s.stop = context.WithCancelCause(context.Background())
	s.lastErr = cfg.Broken
	s.mu.Lock()
	defer s.mu.Unlock()
	s.revive()
	return s
}

// Ready returns the current listing. It waits for a start or a refresh that is
// under way, and starts a dead server unless that must back off.
func (s *Server) Ready(ctx context.Context) (*Listing, error) {
	_, listing, err := s.ready(ctx, true)
	return listing, err
}

// Settled is [Server.Ready], except that a server whose last start timed out
// is retried in the background, so that it delays only one listing.
func (s *Server) Settled(ctx context.Context) (*Listing, error) {
	s.mu.Lock()
	if err := s.lastErr; s.conn == nil && errors.Is(err, ErrTimeout) {
		s.revive()
		s.mu.Unlock()
		return nil, err
	}
	s.mu.Unlock()
	return s.Ready(ctx)
}

// Listing returns the last listing without waiting, or nil if the last start failed.
func (s *Server) Listing() *Listing {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.listing
}

func (s *Server) ready(ctx context.Context, fresh bool) (*conn, *Listing, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	starts := s.starts
	// A server that worked until a moment ago is worth a short back-off.
	if s.revive(); s.conn == nil && s.listing != nil && time.Until(s.retryAt) <= 2*time.Second {
		pause := time.Until(s.retryAt)
		s.mu.Unlock()
		await(ctx.Done(), pause)
		s.mu.Lock()
	}
	// The second round is for a server that died while it was listing again.
	for round := 0; round == 0 || round == 1 && s.conn == nil && s.starts == starts; round++ {
		s.revive()
		if busy := s.busy; busy != nil && (fresh || s.conn == nil) {
			s.mu.Unlock()
			select {
			case <-busy:
			case <-ctx.Done():
			}
			s.mu.Lock()
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, nil, context.Cause(ctx)
	case s.life.Err() != nil:
		return nil, nil, errStopped
	case s.conn == nil && time.Until(s.retryAt) > time.Second:
		return nil, nil, fmt.Errorf("%w; it keeps failing, so its next start waits (`mcpbridge restart` does not)", s.lastErr)
	case s.conn == nil:
		return nil, nil, s.lastErr
	}
	return s.conn, s.listing, nil
}

// revive notes a death and begins a start if one is due. The caller holds mu.
func (s *Server) revive() {
	if s.conn != nil && s.conn.life.Err() != nil {
		s.bury(s.conn)
	}
	if s.conn != nil || s.busy != nil || s.cfg.Broken != nil || s.life.Err() != nil || time.Now().Before(s.retryAt) {
		return
	}
	s.busy, s.outdated = make(chan struct{}), false
	s.starts++
	s.work.Go(s.start)
}

func (s *Server) startContext() (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(s.life, s.cfg.StartTimeout,
		fmt.Errorf(`it %w after %v without answering; check its command or URL, or raise "startTimeout"`, ErrTimeout, s.cfg.StartTimeout))
}

func (s *Server) start() {
	if s.after != nil {
		<-s.after
	}
	began := time.Now()
	ctx, cancel := s.startContext()
	defer cancel()
	var listing *Listing
	c, err := s.connect(ctx)
	if err == nil {
		s.work.Go(func() { s.watch(c) })
		if c.modern() && rawjson.Bool(c.hello, "capabilities", "tools", "listChanged") {
			s.work.Go(c.listen)
		}
		// Some servers add tools once they know the client. A cold start must list those too.
		if listing, err = c.list(ctx); err == nil && s.takeOutdated() {
			listing, err = c.list(ctx)
		}
		if err != nil {
			c.fail(err)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listing = listing; err != nil {
		s.failed(err, 1)
	} else {
		s.conn = c
		s.log.Info().Str("protocol", c.version).Int("tools", len(listing.Tools)).Dur("ms", time.Since(began)).Msg("ready")
	}
	s.finish()
}

func (s *Server) takeOutdated() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	outdated := s.outdated
	s.outdated = false
	return outdated
}

// finish ends a start or a refresh, and begins the next refresh if one is owed.
func (s *Server) finish() {
	close(s.busy)
	s.busy = nil
	s.refreshIfOutdated(100 * time.Millisecond) // the pause bounds what a chatty server costs
}

// watch cleans up after a connection, however it ends.
func (s *Server) watch(c *conn) {
	select {
	case <-c.life.Done():
	case <-s.life.Done():
		c.fail(errStopped)
	}
	s.mu.Lock()
	s.bury(c)
	s.mu.Unlock()
	if c.kind == kindHTTP {
		// Calls that the server took before may still be answered.
		for c.inFlight() > 0 && s.life.Err() == nil {
			await(s.life.Done(), 50*time.Millisecond)
		}
	}
	c.close()
}

func (s *Server) bury(c *conn) {
	if s.conn == c {
		s.conn = nil
		s.failed(c.failure(), 0)
	}
}

// failed records a failure and when to try again. The first death of a working
// server costs no delay; penalty makes a first failure count as a later one.
func (s *Server) failed(err error, penalty int) {
	const firstDelay, longestDelay = 250 * time.Millisecond, 30 * time.Second
	if s.life.Err() != nil {
		return
	}
	s.lastErr = s.mask.error(err)
	s.log.Warn().Err(s.lastErr).Msg("failed")
	if needsLogin(err) || errors.Is(err, errSessionExpired) {
		return
	}
	if n := s.failures + penalty; n > 0 {
		s.retryAt = time.Now().Add(min(firstDelay<<min(n-1, 10), longestDelay))
	}
	s.failures++
}

func (s *Server) toolsChanged(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.life.Err() == nil {
		s.outdated = true
		s.refreshIfOutdated(0)
	}
}

func (s *Server) refreshIfOutdated(pause time.Duration) {
	c := s.conn
	if !s.outdated || s.busy != nil || c == nil || s.life.Err() != nil {
		return
	}
	s.busy, s.outdated = make(chan struct{}), false
	s.work.Go(func() {
		ctx, cancel := s.startContext()
		defer cancel()
		defer context.AfterFunc(c.life, cancel)()
		await(ctx.Done(), pause)
		listing, err := c.list(ctx)
		s.mu.Lock()
		defer s.mu.Unlock()
		if err != nil {
			s.log.Warn().Err(s.mask.error(err)).Msg("kept the old listing")
		} else {
			s.listing = listing
		}
		s.finish()
	})
}

// Close stops the server and returns once its processes are gone. Calls in flight fail.
func (s *Server) Close() {
	s.mu.Lock()
	s.stop(errStopped)
	s.mu.Unlock()
	s.work.Wait()
	s.web.CloseIdleConnections()
}
