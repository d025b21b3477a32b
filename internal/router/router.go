// Package router puts the parts of one scope together: its shares in the pool's
// servers, the gate in front of them, and the agent on that gate.
//
// Make a [Router] with [New], and give it a config with [Router.Apply]. The
// daemon has one for each scope, and bridge.Router is one with a pool of its own.
package router

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// Options connect a Router's parts to their surroundings.
type Options struct {
	Gate  gate.Options
	Agent agent.Options
	// ServerLog is as [mcpclient.Terms.Log].
	ServerLog io.Writer
}

// A Router is safe for concurrent use.
type Router struct {
	Gate  *gate.Gate
	Agent *agent.Agent

	pool      *mcpclient.Pool
	serverLog io.Writer

	mu      sync.Mutex
	entries map[string]*entry // replaced, never changed
	hooks   hookSet
	closed  bool

	sharesMu sync.Mutex
	shares   map[*mcpclient.Server]bool // those that have not ended
}

// New returns a Router with no servers.
func New(pool *mcpclient.Pool, opts Options) *Router {
	r := &Router{
		Gate:      gate.New(opts.Gate),
		pool:      pool,
		serverLog: opts.ServerLog,
		shares:    make(map[*mcpclient.Server]bool),
	}
	r.Agent = agent.New(r.Gate, opts.Agent)
	r.Gate.Apply(gate.Config{Builtins: r.Agent.Builtins()})
	return r
}

// Apply changes the config. Servers that stay the same and running calls go on
// undisturbed, except for the servers named in restart, which stop at once and start anew.
func (r *Router) Apply(cfg Config, restart ...string) error {
	if err := cfg.Validate(); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return gate.ErrClosed
	}
	// The new entries join the pool before the old ones leave, so that a server that both name keeps running.
	old := r.entries
	r.entries = make(map[string]*entry, len(cfg.Servers))
	guarded := make(map[string]gate.Entry)
	for _, server := range cfg.Servers {
		server.MaxTools = cmp.Or(server.MaxTools, cfg.Limits.Tools)
		predecessor := old[server.Name]
		if slices.Contains(restart, server.Name) {
			predecessor = nil
		}
		r.entries[server.Name] = newEntry(r, server, predecessor)
		guarded[server.Name] = r.entries[server.Name]
	}
	for name, source := range cfg.Sources {
		guarded[name] = ownServer(name, source)
	}
	hooks, unused := r.hooks.replace(cfg.Hooks)
	r.hooks = hooks
	r.Agent.Apply(cfg.Settings)
	r.Gate.Apply(gate.Config{
		Entries:     guarded,
		Builtins:    r.Agent.Builtins(),
		Permissions: cfg.Permissions,
		Hooks:       hooks,
		Profiles:    cfg.Profiles,
	})

	unused.retire()
	for name, e := range old {
		e.retire(slices.Contains(restart, name))
	}
	for _, name := range restart {
		if e := r.entries[name]; e != nil {
			e.restart()
		}
	}
	return nil
}

// join takes a share in a server, which Close will end.
func (r *Router) join(cfg mcpclient.Config, terms mcpclient.Terms) *mcpclient.Server {
	terms.Owner = r
	terms.Log = r.serverLog
	share := r.pool.Join(cfg, terms)
	r.sharesMu.Lock()
	defer r.sharesMu.Unlock()
	maps.DeleteFunc(r.shares, func(earlier *mcpclient.Server, _ bool) bool {
		select {
		case <-earlier.Done():
			return true
		default:
			return false
		}
	})
	r.shares[share] = true
	return share
}

// Close gives up every server, and returns once those that no one else uses are gone. Their calls in flight fail.
func (r *Router) Close() {
	r.mu.Lock()
	r.closed = true
	r.Gate.Close()
	for _, e := range r.entries {
		e.retire(true)
	}
	r.entries = nil
	r.hooks.retire()
	r.hooks = nil
	r.mu.Unlock()

	r.sharesMu.Lock()
	shares := slices.Collect(maps.Keys(r.shares))
	r.sharesMu.Unlock()
	for _, share := range shares {
		share.Stop()
	}
	for _, share := range shares {
		<-share.Done()
	}
}
