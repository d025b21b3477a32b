package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/mcpclient/internal/listcache"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/mask"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
)

// A supervisor keeps one copy of a server going, for all who share it. Each
// start is made with the Config of the share that caused it, and the largest limits of all.
//
// Locks are taken in this order: Pool.trimming, Pool.mu, supervisor.mu, and then one of those inside a queue, a
// connection, the list cache or the masker. No file is touched under any of them, as a project's mount may hang.
type supervisor struct {
	pool    *Pool
	id      identity
	prepare func(*Config) (ended func())
	entry   entry

	log      zerolog.Logger
	logs     sharedLog
	mask     *mask.Masker
	output   *session.Output
	refusals refusals
	// homeNotice is set from a start with a new home until a caller has been told.
	homeNotice atomic.Pointer[string]

	queue         queue
	saved         *listcache.View
	limits        atomic.Pointer[session.Limits] // the largest of users'
	handshakeOnly atomic.Bool                    // see [session.Dialer]

	life context.Context
	stop context.CancelCauseFunc
	work sync.WaitGroup
	gone chan struct{} // closed when life has ended and the processes are gone

	mu            sync.Mutex // take it with lock
	phase         phase
	changed       chan struct{} // closed and replaced by wake
	users         []*Server     // is replaced, and never changed
	run           *run          // the latest; nil before the first start
	health        health
	shown         listcache.Shown
	subscriptions map[string]*subscription // by URI
}

func newSupervisor(pool *Pool, id identity, cfg Config, options ShareOptions) *supervisor {
	s := &supervisor{
		pool:          pool,
		id:            id,
		entry:         entry{name: cfg.Name, dir: cfg.Dir, private: options.Private},
		prepare:       options.Prepare,
		log:           pool.opts.Log.With().Str("server", cfg.Name).Logger(),
		mask:          new(mask.Masker),
		gone:          make(chan struct{}),
		changed:       make(chan struct{}),
		subscriptions: make(map[string]*subscription),
	}
	if options.Log != nil {
		s.log = s.log.Output(&s.logs)
	}
	s.output = session.NewOutput(s.log, s.mask)
	s.refusals = refusals{log: s.log.Sample(&zerolog.BurstSampler{Burst: 20, Period: time.Minute}), mask: s.mask}
	s.life, s.stop = context.WithCancelCause(context.Background())
	s.limits.Store(new(cfg.limits()))
	s.saved = pool.lists.Open(listcache.Copy{
		Server:     cfg.Name,
		Key:        id.digest,
		AnyDirKey:  id.anyDir,
		PlainKey:   id.plain,
		Private:    options.Private != "",
		ListsAlike: cfg.ListsAlike,
		InMemory:   cfg.Serve != nil, // which starts at once, and changes with this program
		Mask:       s.mask,
		Log:        s.log,
		Changed:    s.savedChanged,
	})
	if cfg.Broken != nil {
		s.health.lastErr = cfg.Broken
		s.enter(down)
	}
	return s
}

// setUsers is for when a share comes, or one of several goes. The caller holds mu.
func (s *supervisor) setUsers(users []*Server) {
	s.users = users
	s.logs.follow(users)
	var largest session.Limits
	for _, user := range users {
		largest = largest.Max(user.cfg.limits())
	}
	before := *s.limits.Swap(&largest)
	if raised := before.Max(largest) != before; raised && s.phase == down && s.health.startFailed {
		s.health = health{restarts: s.health.restarts} // the start may have failed for the smaller limits alone
		s.enter(idle)
	}
}

// ready returns a run that is up, and its listing. It starts the server for user if need be.
func (s *supervisor) ready(ctx context.Context, user *Server) (*run, *Listing, error) {
	s.lock()
	defer s.mu.Unlock()
	user.waiting++
	defer func() { user.waiting-- }()
	for awaited := (*run)(nil); ; {
		switch {
		case s.life.Err() != nil:
			return nil, nil, session.ErrStopped
		case s.phase.running():
			return s.run, s.run.listing, nil
		case ctx.Err() != nil:
			s.shown.First(listcache.Nothing)
			return nil, nil, context.Cause(ctx)
		case awaited != nil && (awaited.failed || s.phase == down): // one try is enough
			return nil, nil, s.health.whyDown()
		}
		s.startIfDue(user)
		switch {
		case s.overdue(user):
			s.shown.First(listcache.Nothing)
			return nil, nil, user.cfg.limits().StartTimedOut()
		case s.phase.starting():
			awaited = s.run
			s.awaitChange(ctx, s.run.deadline(user))
		case s.health.worthWaiting():
			s.awaitChange(ctx, s.health.retryAt)
		default:
			return nil, nil, s.health.whyDown()
		}
	}
}

// overdue reports whether a start goes on for longer than user allows. The caller holds mu.
func (s *supervisor) overdue(user *Server) bool {
	return s.phase.starting() && !s.run.began.IsZero() && !time.Now().Before(s.run.deadline(user))
}

// slowFailure returns why the server is down, if another start is not worth a listing's wait. It begins that start.
func (s *supervisor) slowFailure(user *Server) error {
	s.lock()
	defer s.mu.Unlock()
	if !s.health.slowToFail {
		return nil
	}
	s.startIfDue(user)
	return s.health.lastErr
}

// startIfDue begins a start unless the server is up or must back off. The caller holds mu.
func (s *supervisor) startIfDue(user *Server) {
	due := s.phase == idle || s.phase == down && !time.Now().Before(s.health.retryAt)
	if !due || user.cfg.Broken != nil || s.life.Err() != nil {
		return
	}
	if s.phase == down {
		s.health.restarts++
		s.enter(restarting)
	} else {
		s.enter(starting)
	}
	previous := s.run
	ctx, abort := context.WithCancelCause(s.life)
	next := &run{sup: s, abort: abort, gone: make(chan struct{})}
	s.run = next
	s.work.Go(func() { next.live(ctx, user.cfg, previous) })
}

var errRestarted = errors.New("it was restarted")

// restart ends the run that is under way, and begins another for user. The caller holds mu.
func (s *supervisor) restart(user *Server) {
	s.saved.ForgetItems() // they may be for another sign-in
	switch {
	case s.phase.running():
		s.run.conn.Fail(errRestarted)
		s.enter(down)
	case s.phase.starting():
		s.run.abort(errRestarted)
		s.enter(idle)
	}
	s.health.forgive()
	s.startIfDue(user)
}

// restartIfRunning restarts a private copy along with the shared one.
func (s *supervisor) restartIfRunning() {
	s.lock()
	defer s.mu.Unlock()
	s.health.forgive()
	if len(s.users) > 0 && (s.phase.running() || s.phase.starting()) {
		s.restart(s.users[0])
	}
}

// leaving reports whether the server will soon stop, or has data to save before a successor reads it.
func (s *supervisor) leaving() bool {
	s.lock()
	defer s.mu.Unlock()
	wrote := s.phase.running() && len(s.run.usage.writers) > 0
	return !slices.ContainsFunc(s.users, func(user *Server) bool { return !user.left || user.holds > 0 && !wrote })
}

// tell passes a notification to every share. The caller holds no lock.
func (s *supervisor) tell(method string, params json.RawMessage) {
	s.lock()
	users := s.users
	s.mu.Unlock()
	for _, user := range users {
		if user.options.Notify != nil {
			user.options.Notify(method, params)
		}
	}
}

// announce tells of changed lists in the background.
func (s *supervisor) announce(methods []string) {
	for _, method := range methods {
		go s.tell(method, nil)
	}
}
