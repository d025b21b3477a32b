package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"sync"
)

// A Pool runs one copy of each server, however many configs name it.
//
// Configs of one name that come to the same program, arguments, directory,
// variables and launcher settings, or to the same URL, headers and sign-in,
// share one process or session. Configs of one name and directory that differ
// otherwise are copies of one entry: they run apart, and share one write queue.
type Pool struct {
	opts Options

	mu      sync.Mutex
	servers map[identity]*supervisor
	entries map[entryKey]*entry
	ending  sync.WaitGroup
}

type entryKey struct{ name, dir, private string }

// An entry is what the copies of one server have in common.
type entry struct {
	key    entryKey
	queue  queue
	copies []*supervisor // until their processes are gone; guarded by Pool.mu
}

// NewPool returns an empty Pool.
func NewPool(opts Options) *Pool {
	return &Pool{
		opts:    opts,
		servers: make(map[identity]*supervisor),
		entries: make(map[entryKey]*entry),
	}
}

// New returns a Server that is shared with no one, and begins to connect in the background.
func New(cfg Config, opts Options) *Server {
	s := NewPool(opts).Join(cfg, Terms{})
	s.Start()
	return s
}

// Terms are what one user of a shared server says beside its Config.
type Terms struct {
	// Owner is any comparable value. A server that has run a write is never
	// stopped as idle while the owner that wrote to it has a share in it.
	Owner any
	// Vouches reports whether the user takes a tool for read-only, whatever its
	// annotations say. Its calls overlap others only if every user agrees.
	Vouches func(tool string) bool
	// Log, if set, gets the server's lines of [Options.Log] in place of that logger's own writer.
	// It must be comparable.
	Log io.Writer
	// Private, if set, makes a copy with a queue of its own, shared only with
	// those who give the same value. It shows the saved listing of the others.
	Private string
	// Notify is told when the server's tools, prompts or resources have changed, by
	// the method of MCP's notification, and of log messages that belong to no call. Only those
	// have params. It may be called from several goroutines, and must not block.
	Notify func(method string, params json.RawMessage)
}

// Join returns a share in the server that cfg describes. It starts nothing.
func (p *Pool) Join(cfg Config, terms Terms) *Server {
	cfg = cfg.withDefaults()
	id := cfg.identity()
	id.private = terms.Private
	p.mu.Lock()
	defer p.mu.Unlock()
	sup := p.servers[id]
	if sup == nil {
		key := entryKey{name: cfg.Name, dir: cfg.Dir, private: terms.Private}
		if p.entries[key] == nil {
			p.entries[key] = &entry{key: key}
		}
		sup = newSupervisor(p, p.entries[key], id, cfg, terms)
		sup.entry.copies = append(sup.entry.copies, sup)
		p.servers[id] = sup
	}
	s := &Server{cfg: cfg, terms: terms, sup: sup, dropped: make(chan struct{})}
	sup.mu.Lock()
	defer sup.mu.Unlock()
	sup.users = append(sup.users, s)
	sup.logs.follow(sup.users)
	return s
}

// drop ends a share, and the server with its last.
func (p *Pool) drop(s *Server) {
	s.endSession()
	p.mu.Lock()
	defer p.mu.Unlock()
	sup := s.sup
	sup.mu.Lock()
	defer sup.mu.Unlock()
	at := slices.Index(sup.users, s)
	if at < 0 {
		return
	}
	sup.users = slices.Delete(sup.users, at, at+1)
	for _, sub := range sup.subscriptions {
		sub.remove(func(who *subscriber) bool { return who.share == s })
	}
	if len(sup.users) > 0 {
		sup.logs.follow(sup.users)
		close(s.dropped)
		return
	}
	delete(p.servers, sup.id)
	sup.stop(errStopped)
	p.ending.Go(func() {
		sup.work.Wait()
		p.forget(sup)
		close(sup.gone)
		close(s.dropped)
	})
}

func (p *Pool) forget(sup *supervisor) {
	p.mu.Lock()
	defer p.mu.Unlock()
	e := sup.entry
	e.copies = slices.DeleteFunc(e.copies, func(other *supervisor) bool { return other == sup })
	if len(e.copies) == 0 {
		delete(p.entries, e.key)
	}
}

// awaitPredecessors holds a new copy's start back until the writes to other
// copies are done, since a server may read its data only when it starts. It
// then gives copies that are being replaced time to go, since they may hold a
// port or a file, or save on their way out.
func (p *Pool) awaitPredecessors(ctx context.Context, sup *supervisor) {
	sup.entry.queue.awaitWrites(ctx)
	p.mu.Lock()
	copies := slices.Clone(sup.entry.copies)
	p.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, predecessorWait)
	defer cancel()
	for _, other := range copies {
		if other == sup || !other.leaving() {
			continue
		}
		select {
		case <-other.gone:
		case <-ctx.Done():
		}
	}
}

// A Process is a running stdio server.
type Process struct {
	Name string `json:"name"`
	PID  int    `json:"pid"`
	Dir  string `json:"dir"`
	// Private is set for a copy that was made by [Terms.Private].
	Private bool `json:"private,omitzero"`
}

// Processes lists the child processes that are serving now.
func (p *Pool) Processes() []Process {
	p.mu.Lock()
	defer p.mu.Unlock()
	var all []Process
	for _, sup := range p.servers {
		if pid := sup.pid(); pid != 0 {
			key := sup.entry.key
			all = append(all, Process{Name: key.name, PID: pid, Dir: key.dir, Private: key.private != ""})
		}
	}
	slices.SortFunc(all, func(a, b Process) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.PID-b.PID) })
	return all
}

// Close ends every share, and returns once all processes are gone. Calls in flight fail.
func (p *Pool) Close() {
	var users []*Server
	p.mu.Lock()
	for _, sup := range p.servers {
		sup.mu.Lock()
		users = append(users, sup.users...)
		sup.mu.Unlock()
	}
	p.mu.Unlock()
	for _, s := range users {
		s.Stop()
	}
	p.ending.Wait()
}
