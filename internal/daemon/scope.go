package daemon

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/internal/agent"
	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// A scope is what one kind of caller sees: its config files, its rules and, if
// an entry follows it, its directory. It implements [control.Scope].
type scope struct {
	daemon  *Daemon
	socket  string          // "" inside a command
	opening control.Opening // without its environment
	opened  time.Time
	log     zerolog.Logger
	logFile *store.LogFile
	results *store.Results
	router  *router.Router

	life context.Context
	stop context.CancelCauseFunc

	reloading  sync.Mutex
	refreshing atomic.Bool // in the background
	current    atomic.Pointer[loaded]

	mu        sync.Mutex
	entrances []*entrance // the first is on socket
	closed    bool        // to new clients
	clients   int
	lastUsed  time.Time
	work      sync.WaitGroup
}

var errScopeClosed = errors.New("mcpbridge was stopped")

func (d *Daemon) newScope(path string, opening control.Opening) *scope {
	s := &scope{
		daemon:   d,
		socket:   path,
		opening:  control.Opening{Source: opening.Source, FollowsDir: opening.FollowsDir},
		opened:   time.Now(),
		lastUsed: time.Now(),
		results:  d.resultsOf(opening),
	}
	s.life, s.stop = context.WithCancelCause(d.life)
	first := &loaded{Config: new(config.Config), source: opening.Source, files: new(config.Files)}
	if path != "" && d.opts.Socket == "" && !opening.FollowsDir {
		first.source = first.source.Nowhere() // callers come to this socket from any directory
	}
	s.current.Store(first)

	logWriter := s.openLog()
	opts := router.Options{
		Gate: gate.Options{
			Log:        s.log,
			Record:     s.record,
			Grants:     d.opts.State.Grants(),
			Suspended:  s.suspended,
			Refresh:    s.Refresh,
			Work:       &d.work,
			Answerable: path != "",
		},
		Agent:      agent.Options{Log: s.log, Results: s.results, Ledger: d.opts.State.Ledger(), Models: d.opts.State.Models()},
		ServerLog:  logWriter,
		Runs:       &d.runs,
		AccountKey: d.opts.State.AccountKey,
		Writes:     d.opts.State.Writes(),
	}
	if s.isService() { // also when a command opens it again
		opts.Environment = d.opts.First.Environment
	}
	if d.metrics != nil {
		opts.Agent.Billed = d.metrics.Billed
	}
	s.router = router.New(d.pool, opts)
	return s
}

// isService reports whether this is the scope of a daemon in the foreground.
func (s *scope) isService() bool {
	d := s.daemon
	return d.opts.Service != nil && s.socket == d.socketOf(d.opts.First)
}

// Router implements [control.Scope].
func (s *scope) Router() *router.Router { return s.router }

// Log implements [control.Scope].
func (s *scope) Log() *zerolog.Logger { return &s.log }

// Limits implements [control.Scope].
func (s *scope) Limits() config.Limits { return s.current.Load().Limits }

// Provider implements [control.Scope].
func (s *scope) Provider(named string) (string, error) { return s.current.Load().ChosenProvider(named) }

// Dir implements [control.Scope].
func (s *scope) Dir() string {
	if s.opening.Source.Dir == "" && s.daemon.opts.Service != nil {
		return s.daemon.opts.Service.Dir
	}
	return s.opening.Source.Dir
}

// Source implements [control.Scope].
func (s *scope) Source() (source config.Source, followsDir bool) {
	l := s.current.Load()
	return l.source, l.FollowsDir
}

// enter counts a client until leave is called. It fails once the scope is closed.
func (s *scope) enter() (leave func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return nil, errScopeClosed
	}
	s.clients++
	s.work.Add(1)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.clients--
		s.lastUsed = time.Now()
		s.work.Done()
	}, nil
}

// attach serves a connection in the background.
func (s *scope) attach(conn net.Conn, through *entrance) {
	leave, err := s.enter()
	if err != nil {
		_ = conn.Close()
		return
	}
	go func() {
		defer leave()
		defer s.use(through)()
		s.daemon.control.Serve(s.life, conn, s, &through.Entrance)
	}()
}

// idle reports whether a scope that a command opened has had no client for limits.idle.
func (s *scope) idle() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.isService() && s.clients == 0 && time.Since(s.lastUsed) > s.IdleLimit()
}

// IdleLimit implements [control.Scope].
func (s *scope) IdleLimit() time.Duration { return s.Limits().Idle.Or(router.DefaultIdle) }

// drain waits for the requests in flight, until limits.drain is over or ctx ends.
func (s *scope) drain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, s.drainLimit())
	defer cancel()
	for ctx.Err() == nil && s.daemon.control.Busy(s) {
		time.Sleep(10 * time.Millisecond)
	}
}

func (s *scope) drainLimit() time.Duration { return s.Limits().Drain.Or(30 * time.Second) }

// close cancels the scope's work, and returns once the servers that only it used are gone.
func (s *scope) close() {
	s.stopListening()
	s.mu.Lock()
	s.stop(errScopeClosed)
	s.mu.Unlock()
	const stuckAfter = 3 * time.Second // cancelled work ends at once, unless it is in a mount that hangs
	bounded.Each([]*sync.WaitGroup{&s.work}, stuckAfter, (*sync.WaitGroup).Wait)
	s.router.Close()
	if s.logFile != nil {
		s.log.Info().Msg("stopped")
		s.logFile.Close()
	}
}
