package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/stamp"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/listcache"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/turns"
)

const (
	// slowStart is the time after which a user may have gone on without the server.
	slowStart = 2 * time.Second
	// stuckAfter is well over the time that a server may take to stop. What takes longer is stuck in a system call.
	stuckAfter = 8 * time.Second
)

// A run is one start of a server, and the life of the connection that comes of it.
type run struct {
	sup   *supervisor
	abort context.CancelCauseFunc // ends the start
	gone  chan struct{}           // closed when its processes are gone

	// Set before it is up.
	conn    *session.Conn
	files   string      // as of its start; see [Config.fileStamps]
	code    []codeFile  // likewise
	turns   turns.Lines // nil if it takes none
	version string      // of the package that npx or uvx has installed

	installing    atomic.Pointer[string]      // that package, while they do
	turn          atomic.Pointer[turns.Turns] // those of its latest write
	hasNoSessions atomic.Bool                 // a handshake beside its connection gave none
	edited        stamp.Look[int]             // for the first of code that has changed

	// Guarded by sup.mu.
	began  time.Time // is zero while it waits for those before it to go, or is installed
	failed bool      // to start
	tools
	usage     usage
	suspected time.Time // when it last entered the phase suspect
}

// deadline is when user stops waiting for the start. It is zero before that has begun. The caller holds sup.mu.
func (r *run) deadline(user *Server) time.Time {
	const grace = 250 * time.Millisecond // in which a start with the same limit fails, and says more
	if r.began.IsZero() {
		return time.Time{}
	}
	return r.began.Add(user.cfg.StartTimeout + grace)
}

// live starts the server, watches it, and returns when it is gone.
func (r *run) live(ctx context.Context, cfg Config, previous *run) {
	s := r.sup
	defer close(r.gone)
	defer r.abort(nil)
	if previous == nil {
		s.pool.awaitPredecessors(ctx, s)
	} else if cfg.URL == "" {
		bounded.Wait(previous.gone, stuckAfter)
	}
	started := cfg
	if s.prepare != nil {
		defer s.prepare(&started)()
	}
	listing, closed, err := r.start(ctx, cfg, started)
	if errors.Is(err, errDamaged) {
		closed()
		listing, closed, err = r.start(ctx, cfg, started)
	}
	defer closed()
	if err != nil {
		r.failedToStart(cfg, err)
		return
	}
	if cfg.Command != "" && s.id.private == "" {
		program, _ := cfg.program() // it has just run, and made the files that its arguments name
		r.turns = s.pool.turns.OpenAll(turns.Keys(program, cfg.Args, cfg.Dir, rawjson.Text(listing.Info, "name")))
	}
	if r.cameUp(listing) {
		s.work.Go(func() { s.pool.trim(s) })
		r.watch()
	}
}

var errDamaged = errors.New("files of its installation are missing")

// start installs the server if need be, and connects. The function that it returns ends all that, also after an error.
func (r *run) start(ctx context.Context, cfg, started Config) (*Listing, func(), error) {
	s := r.sup
	r.setBegan(time.Time{})
	asked := time.Now()
	installed, err := r.install(ctx, started)
	if err != nil {
		r.setBegan(asked)
		return nil, func() {}, err
	}
	r.setBegan(time.Now())
	dialer := &session.Dialer{
		Config:        s.sessionConfig(started, installed),
		Owner:         r,
		Output:        s.output,
		HandshakeOnly: &s.handshakeOnly,
	}
	listing, err := r.connect(ctx, cfg, dialer)
	if installed != nil {
		r.version = installed.Version
		if err != nil && installed.Damaged() {
			err = fmt.Errorf("%w; %w", err, errDamaged)
		}
	}
	return listing, func() {
		r.close()
		dialer.Wait()
		if installed != nil {
			installed.Release()
		}
	}, err
}

func (r *run) setBegan(at time.Time) {
	r.sup.lock()
	defer r.sup.mu.Unlock()
	r.began = at
	r.sup.wake()
}

// close ends the turn too, as this program may exit before the write's caller gets to that.
func (r *run) close() {
	if r.conn != nil {
		r.conn.Close()
	}
	if latest := r.turn.Load(); latest != nil {
		latest.End()
	}
	r.turns.Close()
}

// connect sets conn if it gets that far.
func (r *run) connect(ctx context.Context, cfg Config, dialer *session.Dialer) (*Listing, error) {
	ctx, cancel := r.sup.startContext(ctx)
	defer cancel()
	r.files = cfg.fileStamps() // first, so that an edit during the start is seen afterwards
	r.code = cfg.codeFiles()
	r.sup.saved.Load() // for its other lists
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	began := time.Now()
	conn, err := dialer.Dial(ctx)
	if err != nil {
		return nil, err
	}
	r.conn = conn
	r.sup.work.Go(conn.FollowLists)
	listing, err := conn.List(ctx)
	if err != nil {
		return nil, err
	}
	conn.AwaitRoots(ctx, time.Since(began))
	// Some servers add tools once they know the client. A cold start must list those too.
	if r.takeOutdated() {
		return conn.List(ctx)
	}
	return listing, nil
}

// startContext ends after the longest StartTimeout of those who share the server by then.
func (s *supervisor) startContext(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	began := time.Now()
	go func() {
		for {
			limits := s.limits.Load()
			left := limits.StartTimeout - time.Since(began)
			if left <= 0 {
				cancel(limits.StartTimedOut())
			}
			if bounded.Wait(ctx.Done(), left) {
				return
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}

// current is false once the run has been replaced, or its supervisor stopped. The caller holds sup.mu.
func (r *run) current() bool { return r.sup.run == r && r.sup.life.Err() == nil }

// serving reports whether the run is the one that is up. The caller holds sup.mu.
func (r *run) serving() bool { return r.sup.run == r && r.sup.phase.running() }

func (r *run) failedToStart(cfg Config, err error) {
	s := r.sup
	if note := s.sandboxNote(&cfg, r.began, strings.Join(s.output.Tail(), "\n")); note != "" {
		err = fmt.Errorf("%w; %s", err, note)
	}
	s.lock()
	defer s.mu.Unlock()
	if !r.current() {
		return
	}
	r.failed = true
	s.enter(down)
	s.saved.Forget()
	s.announce(s.shown.Listing(listcache.Nothing))
	s.recordFailure(err)
	s.health.failedToStart(err, time.Since(r.began))
}

// cameUp reports whether the run is still wanted.
func (r *run) cameUp(listing *Listing) bool {
	s := r.sup
	s.lock()
	defer s.mu.Unlock()
	if !r.current() {
		return false
	}
	r.listing = listing
	r.expires = session.Expires(listing)
	r.usage.last = time.Now()
	s.enter(up)
	s.health.cameUp()
	s.saved.SaveListing(listing, r.files)
	took := time.Since(r.began)
	if took > slowStart {
		s.shown.First(listcache.Nothing)
	}
	s.announce(s.shown.Listing(listing))
	r.checkShownItems()
	r.refreshIfOutdated(refreshPause)
	s.log.Info().Str("protocol", r.conn.Version()).Int("tools", len(listing.Tools)).Dur("ms", took).Msg("ready")
	return true
}

// watch returns when the connection has ended, however that comes, and can be closed.
func (r *run) watch() {
	s := r.sup
	for r.conn.Err() == nil {
		select {
		case <-r.conn.Context().Done():
		case <-s.life.Done():
			r.collectItems()
			r.conn.Fail(session.ErrStopped)
		case <-time.After(r.untilIdle()):
			r.stopIfUnused(true)
			s.pool.trim(nil)
		}
	}
	s.mu.Lock()
	s.noteDeath()
	s.mu.Unlock()
	// Calls that the server took before may still be answered.
	for r.conn.Transport() == "http" && r.conn.InFlight() > 0 && s.life.Err() == nil {
		bounded.Wait(s.life.Done(), 50*time.Millisecond)
	}
}

// Limits implements [session.Owner].
func (r *run) Limits() session.Limits { return *r.sup.limits.Load() }

// Announced implements [session.Owner].
func (r *run) Announced(method string, params json.RawMessage) { r.sup.tell(method, params) }

// Progressed implements [session.Owner].
func (r *run) Progressed() { r.sup.queue.progressed() }
