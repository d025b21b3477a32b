package mcpclient

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// predecessorWait is a little longer than a server may take to stop.
const predecessorWait = 5 * time.Second

// relistRetry is how long a listing is shown after it could not be fetched again.
const relistRetry = 10 * time.Second

// slowStart is the time after which a user may have gone on without the server.
const slowStart = 2 * time.Second

func startContext(ctx context.Context, cfg Config) (context.Context, context.CancelFunc) {
	cause := fmt.Errorf(`it %w after %v without answering; check its command or URL, or raise "startTimeout"`,
		ErrTimeout, cfg.StartTimeout)
	return context.WithTimeoutCause(ctx, cfg.StartTimeout, cause)
}

// start brings the server up, or records why it cannot.
func (s *supervisor) start(ctx context.Context, cfg Config) {
	began := time.Now()
	files := cfg.fileStamps() // first, so that an edit during the start is seen afterwards
	ctx, cancel := startContext(ctx, cfg)
	defer cancel()
	c, listing, err := s.connectAndList(ctx, cfg)
	if err != nil {
		if note := s.sandboxNote(&cfg, began, strings.Join(s.output.tail(), "\n")); note != "" {
			err = fmt.Errorf("%w; %s", err, note)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.finishListing()
	s.abort = nil
	if err != nil {
		s.failedToStart(err, time.Since(began))
		return
	}
	s.conn = c
	s.listing = listing
	s.expires = listing.fetched.Add(listing.life)
	s.health.cameUp()
	s.save(cfg, listing, files)
	if time.Since(began) > slowStart {
		s.showFirst(nothing)
	}
	s.show(listing)
	s.checkShownItems(c)
	close(s.nextUp)
	s.nextUp = make(chan struct{})
	s.watchIdleness(c)
	s.log.Info().Str("protocol", c.version).Int("tools", len(listing.Tools)).Dur("ms", time.Since(began)).Msg("ready")
}

func (s *supervisor) connectAndList(ctx context.Context, cfg Config) (*conn, *Listing, error) {
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	c, err := s.connect(ctx, cfg)
	if err != nil {
		return nil, nil, err
	}
	s.work.Go(func() { s.watch(c) })
	if c.modern() && len(c.listFilter()) > 0 {
		s.work.Go(c.followLists)
	}
	listing, err := c.list(ctx)
	// Some servers add tools once they know the client. A cold start must list those too.
	if err == nil && s.takeOutdated() {
		listing, err = c.list(ctx)
	}
	if err != nil {
		c.fail(err)
	}
	return c, listing, err
}

func (s *supervisor) takeOutdated() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	outdated := s.outdated
	s.outdated = false
	return outdated
}

// finishListing ends a start or a refresh, and begins the next refresh if one is owed.
func (s *supervisor) finishListing() {
	close(s.busy)
	s.busy = nil
	s.refreshIfOutdated(100 * time.Millisecond) // the pause bounds what a chatty server costs
}

func (s *supervisor) toolsChanged(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.life.Err() == nil {
		s.outdated = true
		s.shown.announced = true
		s.refreshIfOutdated(0)
	}
}

// stale reports whether a running server's listing is past its ttlMs. Most
// servers give 0, so one that reports its changes is trusted for a minute more.
func (s *supervisor) stale() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn == nil {
		return false
	}
	if s.conn.modern() && s.conn.reportsChanges("tools") {
		return time.Since(s.expires) > time.Minute
	}
	return time.Now().After(s.expires)
}

// relist asks a running server for its tools again.
func (s *supervisor) relist() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != nil && s.busy == nil {
		s.outdated = true
		s.refreshIfOutdated(0)
	}
}

func (s *supervisor) refreshIfOutdated(pause time.Duration) {
	c := s.conn
	if !s.outdated || s.busy != nil || c == nil || s.life.Err() != nil {
		return
	}
	s.busy = make(chan struct{})
	s.outdated = false
	s.work.Go(func() { s.refresh(c, pause) })
}

func (s *supervisor) refresh(c *conn, pause time.Duration) {
	ctx, cancel := startContext(c.life, c.cfg)
	defer cancel()
	await(ctx.Done(), pause)
	listing, err := c.list(ctx)

	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.finishListing()
	if s.conn != c {
		return
	}
	if err != nil {
		s.log.Warn().Err(s.mask.error(err)).Msg("kept the old listing")
		s.expires = time.Now().Add(relistRetry)
		return
	}
	s.expires = listing.fetched.Add(listing.life)
	if !listing.sameTools(s.listing) { // what callers have made of the old one stays good
		s.listing = listing
	}
	s.showRefreshed(s.listing)
	if !s.usage.called { // tools that a call turned on will not be there after the next start
		s.save(c.cfg, listing, s.saved.files)
	}
}
