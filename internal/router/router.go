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
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/agent"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/internal/work"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// Options connect a Router's parts to their surroundings.
type Options struct {
	Gate  gate.Options
	Agent agent.Options
	// ServerLog is as [mcpclient.ShareOptions.Log].
	ServerLog io.Writer
	// Environment is that of a caller who brings none. Nil means a bare one.
	Environment *environ.Environment
	// Runs is shared by the Routers of one pool. It may be nil for the only one.
	Runs *Runs
	// AccountKey returns the key of the digests in remembered answers. Without it they have none.
	AccountKey func() (string, error)
	// Writes may be nil, and they are then remembered until the Router is closed.
	Writes WriteStore
}

// A Router is safe for concurrent use.
type Router struct {
	Gate  *gate.Gate
	Agent *agent.Agent

	pool    *mcpclient.Pool
	opts    Options
	entries atomic.Pointer[map[string]*entry] // replaced, never changed
	hooks   hookPrograms

	applying sync.Mutex
	closed   bool

	sharesMu sync.Mutex
	shares   map[*mcpclient.Server]bool // those that have not ended
}

// New returns a Router with no servers.
func New(pool *mcpclient.Pool, opts Options) *Router {
	opts.Environment = cmp.Or(opts.Environment, environ.Bare())
	opts.Gate.Environment = opts.Environment
	opts.Gate.Work = cmp.Or(opts.Gate.Work, new(work.Table))
	opts.Runs = cmp.Or(opts.Runs, new(Runs))
	if opts.AccountKey == nil {
		opts.AccountKey = noAccountKey
	}
	if opts.Writes == nil {
		opts.Writes = &memoryWrites{names: make(map[string][]string)}
	}
	r := &Router{Gate: gate.New(opts.Gate), pool: pool, opts: opts, shares: make(map[*mcpclient.Server]bool)}
	r.entries.Store(new(map[string]*entry))
	r.Agent = agent.New(r.Gate, opts.Agent)
	r.Gate.Apply(gate.Config{Builtins: r.Agent.Builtins()})
	return r
}

// EnvironmentOf returns what c has brought, or else [Options.Environment].
func (r *Router) EnvironmentOf(c *tool.Caller) *environ.Environment {
	if c.Environment == nil {
		return r.opts.Environment
	}
	return c.Environment
}

// A Restart names servers whose copies for a caller are to stop at once, and start anew.
type Restart struct {
	Caller  *tool.Caller
	Servers []string
}

// resolvePatience is how long a new config waits for what its callers' entries read and run.
const resolvePatience = time.Second

// Apply changes the config. Servers that stay the same and running calls go on undisturbed.
func (r *Router) Apply(cfg Config) error { return r.ApplyAndRestart(cfg, Restart{}) }

// ApplyAndRestart is [Router.Apply], but for the copies that restart names.
func (r *Router) ApplyAndRestart(cfg Config, restart Restart) error {
	rules, err := cfg.policy()
	if err != nil {
		return err
	}
	var outgoing []*serverCopy
	for _, name := range restart.Servers {
		if e := (*r.entries.Load())[name]; e != nil {
			outgoing = append(outgoing, e.takeOut(restart.Caller)...)
		}
	}
	err = r.replace(cfg, rules)
	// One that is the same to the pool is restarted there, so that the calls in its queue go on.
	incoming := r.holdAll(restart.Caller, restart.Servers)
	for _, old := range outgoing {
		old.share.Stop()
	}
	for _, held := range incoming {
		held.share.Restart()
		held.share.Release()
	}
	return err
}

func (r *Router) replace(cfg Config, rules *policy.Policy) error {
	r.applying.Lock()
	defer r.applying.Unlock()
	if r.closed {
		return gate.ErrClosed
	}
	old := *r.entries.Load()
	entries := make(map[string]*entry, len(cfg.Servers))
	guarded := make(map[string]gate.Entry)
	for _, server := range cfg.Servers {
		server.MaxTools = cmp.Or(server.MaxTools, cfg.Limits.Tools)
		entries[server.Name] = &entry{router: r, spec: server}
		guarded[server.Name] = entries[server.Name]
	}
	for name, source := range cfg.Sources {
		guarded[name] = ownServer(name, source)
	}

	succession := succeed(old, entries)
	hooks, retireHooks := r.hooks.replace(cfg, r)
	r.Agent.Apply(cfg.Settings)
	r.entries.Store(&entries)
	r.Gate.Apply(gate.Config{
		Entries:  guarded,
		LeftOut:  cfg.LeftOut,
		Builtins: r.Agent.Builtins(),
		Hooks:    hooks,
		Policy:   rules,
		Waiting:  cfg.Waiting,
	})
	retireHooks()
	succession.retire(old)
	return nil
}

// join takes a share in a server, which Close will end.
func (r *Router) join(cfg mcpclient.Config, options mcpclient.ShareOptions) *mcpclient.Server {
	options.Owner = r
	options.Log = r.opts.ServerLog
	share := r.pool.Join(cfg, options)
	r.sharesMu.Lock()
	defer r.sharesMu.Unlock()
	maps.DeleteFunc(r.shares, func(earlier *mcpclient.Server, _ bool) bool { return isClosed(earlier.Done()) })
	r.shares[share] = true
	return share
}

// Close gives up every server, and returns once those that no one else uses are gone. Their calls in flight fail.
func (r *Router) Close() {
	r.applying.Lock()
	r.closed = true
	r.Gate.Close()
	for _, e := range *r.entries.Swap(new(map[string]*entry)) {
		e.retire()
	}
	r.hooks.close()
	r.applying.Unlock()

	r.sharesMu.Lock()
	shares := slices.Collect(maps.Keys(r.shares))
	r.sharesMu.Unlock()
	stopAll(shares)
}

// stopAll returns once the shares have ended.
func stopAll(shares []*mcpclient.Server) {
	for _, share := range shares {
		share.Stop()
	}
	for _, share := range shares {
		<-share.Done()
	}
}
