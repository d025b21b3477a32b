package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/listcache"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/turns"
)

// A Pool runs one copy of each server, however many configs name it.
//
// Configs of one name that come to the same program, arguments, directory, variables, umask and launcher settings,
// or to the same URL, headers and sign-in, share one process or session. Each share is held to its own limits.
// Copies of one program with the same arguments take turns to write; see [Options.Turns].
type Pool struct {
	opts  Options
	lists *listcache.Cache
	turns *turns.Table

	trimming sync.Mutex // lest two stop a process each for the same excess

	mu      sync.Mutex
	servers map[identity]*supervisor
	ending  map[*supervisor]bool // those without a share, until their processes are gone
}

// An entry is equal for the copies of one server that may replace each other.
type entry struct{ name, dir, private string }

// NewPool returns an empty Pool.
func NewPool(opts Options) *Pool {
	return &Pool{
		opts:    opts,
		lists:   listcache.New(opts.Listings),
		turns:   turns.NewTable(opts.Turns),
		servers: make(map[identity]*supervisor),
		ending:  make(map[*supervisor]bool),
	}
}

// New returns a Server that is shared with no one, and begins to connect in the background.
func New(cfg Config, opts Options) *Server {
	s := NewPool(opts).Join(cfg, ShareOptions{})
	s.Start()
	return s
}

// ShareOptions are what one user of a shared server says beside its Config.
type ShareOptions struct {
	// Owner is any comparable value. A server that has run a write is never
	// stopped as idle while the owner that wrote to it has a share in it.
	Owner any
	// Vouches reports whether the user takes a tool for read-only, whatever its
	// annotations say. Its calls overlap others only if every user agrees.
	Vouches func(tool string) bool
	// Log, if set, gets the server's lines of [Options.Log] in place of that logger's own writer.
	// It must be comparable.
	Log io.Writer
	// Private, if set, makes a copy that is shared only with those who give the same value, and takes no
	// turns to write. It shows the listing that any copy of its config has saved, in whatever directory.
	Private string
	// Prepare, if set, may replace the arguments and variables of each start of a private copy.
	// What it returns is called when that process is gone.
	Prepare func(*Config) (ended func())
	// Notify is told when the server's tools, prompts or resources have changed, by
	// the method of MCP's notification, and of log messages that belong to no call. Only those
	// have params. It may be called from several goroutines, and must not block.
	Notify func(method string, params json.RawMessage)
}

// Join returns a share in the server that cfg describes. It starts nothing.
func (p *Pool) Join(cfg Config, options ShareOptions) *Server {
	cfg = cfg.withDefaults()
	id := cfg.identity()
	id.private = options.Private
	secrets := cfg.secrets()

	p.mu.Lock()
	defer p.mu.Unlock()
	if p.servers[id] == nil {
		p.servers[id] = newSupervisor(p, id, cfg, options)
	}
	sup := p.servers[id]
	sup.mask.Include(secrets)
	s := &Server{cfg: cfg, options: options, sup: sup, dropped: make(chan struct{})}
	sup.lock()
	defer sup.mu.Unlock()
	sup.setUsers(append(slices.Clip(sup.users), s))
	return s
}

// drop ends a share, and the server with its last.
func (p *Pool) drop(s *Server) {
	s.endSession()
	p.mu.Lock()
	defer p.mu.Unlock()
	sup := s.sup
	sup.lock()
	defer sup.mu.Unlock()
	at := slices.Index(sup.users, s)
	if at < 0 {
		return
	}
	if len(sup.users) > 1 {
		sup.setUsers(slices.Concat(sup.users[:at], sup.users[at+1:]))
		for _, sub := range sup.subscriptions {
			sub.remove(func(who *subscriber) bool { return who.share == s })
		}
		close(s.dropped)
		return
	}
	sup.users = nil
	sup.stop(session.ErrStopped)
	if sup.phase.starting() {
		sup.enter(idle)
	}
	delete(p.servers, sup.id)
	p.ending[sup] = true
	go func() {
		p.awaitEnd(sup)
		close(s.dropped)
		close(sup.gone)
	}()
}

// awaitEnd gives up on work that is stuck. That still ends whatever it has started, if it ever goes on.
func (p *Pool) awaitEnd(sup *supervisor) {
	done := make(chan struct{})
	go func() {
		sup.work.Wait()
		sup.saved.Close()
		close(done)
	}()
	if !bounded.Wait(done, stuckAfter) {
		sup.log.Warn().Msg("it is stuck, and is not waited for; check that the mount of its folder answers")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.ending, sup)
}

// supervisors returns those for which such holds, also among the ones that are ending.
func (p *Pool) supervisors(such func(*supervisor) bool) []*supervisor {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := slices.AppendSeq(slices.Collect(maps.Values(p.servers)), maps.Keys(p.ending))
	return slices.DeleteFunc(all, func(sup *supervisor) bool { return !such(sup) })
}

func anySupervisor(*supervisor) bool { return true }

// privateCopies returns those that differ from shared only in being private.
func (p *Pool) privateCopies(shared *supervisor) []*supervisor {
	return p.supervisors(func(other *supervisor) bool {
		id := other.id
		id.private = ""
		return id == shared.id && other.id.private != ""
	})
}

// awaitPredecessors holds a new copy's start back until the writes to its entry's other copies are done, since a
// server may read its data only when it starts. It also gives copies that are being replaced time to go, since they
// may hold a port or a file, or save on their way out. All that takes no longer than one write may hold up others.
func (p *Pool) awaitPredecessors(ctx context.Context, sup *supervisor) {
	ctx, cancel := context.WithTimeout(ctx, turns.Longest)
	defer cancel()
	copies := p.supervisors(func(other *supervisor) bool { return other != sup && other.entry == sup.entry })
	for _, other := range copies {
		other.queue.awaitWrites(ctx)
		if !other.leaving() {
			continue
		}
		select {
		case <-other.gone:
		case <-ctx.Done():
		}
	}
}

// A child is a run whose server is a process of its own.
type child struct {
	run      *run
	lastUsed time.Time
}

func (p *Pool) children() []child {
	var children []child
	for _, sup := range p.supervisors(anySupervisor) {
		sup.lock()
		if sup.phase.running() && sup.run.current() && sup.run.conn.PID() != 0 {
			children = append(children, child{run: sup.run, lastUsed: sup.run.usage.last})
		}
		sup.mu.Unlock()
	}
	return children
}

// A Process is a running stdio server.
type Process struct {
	Name string `json:"name"`
	PID  int    `json:"pid"`
	Dir  string `json:"dir"`
	// Private is set for a copy that was made by [ShareOptions.Private], and Owner is that value.
	Private bool   `json:"private,omitzero"`
	Owner   string `json:"owner,omitzero"`
}

// Processes lists the child processes that are serving now. It touches no file.
func (p *Pool) Processes() []Process {
	var all []Process
	for _, c := range p.children() {
		e := c.run.sup.entry
		pid := c.run.conn.PID()
		all = append(all, Process{Name: e.name, PID: pid, Dir: e.dir, Private: e.private != "", Owner: e.private})
	}
	slices.SortFunc(all, func(a, b Process) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.PID-b.PID) })
	return all
}

// Close ends every share, and returns once all processes are gone. Calls in flight fail.
// It does not wait long for a start that is stuck in a system call.
func (p *Pool) Close() {
	for _, sup := range p.supervisors(anySupervisor) {
		sup.lock()
		users := sup.users
		sup.mu.Unlock()
		for _, s := range users {
			s.Stop()
		}
	}
	for _, sup := range p.supervisors(func(sup *supervisor) bool { return p.ending[sup] }) {
		<-sup.gone
	}
}
