// Package gate is the only way to a tool. It finds the tool, applies the user's
// rules and hooks, asks for approval, runs the call in its order and records it.
//
// Start with [Gate.Call], or with [Gate.NewBatch] for the calls of one turn.
// [Gate.View] lists the tools. Requests for a server's prompts and resources pass
// the same rules through [Gate.Relay], and [Gate.Watch] tells of changes. The
// package speaks MCP's shapes and knows nothing of Claude.
package gate

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/panics"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/internal/work"
)

// Reserved is the server name of the bridge's own tools.
const Reserved = policy.Reserved

// Options connect a Gate to its surroundings. All may be left zero.
type Options struct {
	Log zerolog.Logger
	// Record is told of every call, whether it ran or not.
	Record func(tool.Record)
	// Grants keeps the "always" answers.
	Grants tool.GrantStore
	// Refresh picks up a changed config, for a call that has waited.
	Refresh func()
	// Suspended returns why a model may not write now, or nil.
	Suspended func() error
	// Work is told of the calls in flight. Answerable says that someone can reach it to answer a question.
	Work       *work.Table
	Answerable bool
	// Environment is that of a caller who brings none.
	Environment *environ.Environment
}

// Config is what a Gate guards, and how.
type Config struct {
	// Entries are the user's servers, by name.
	Entries map[string]Entry
	// LeftOut says of further servers, by name, why they are not here and what to do about that.
	LeftOut map[string]string
	// Builtins have the bridge's own tools, which are fixed.
	Builtins []*Server
	Hooks    []HookEntry
	// Policy is nil for no rules.
	Policy  *policy.Policy
	Waiting Waiting
}

// A Gate is safe for concurrent use.
type Gate struct {
	opts    Options
	state   atomic.Pointer[state]
	watches sync.Map // its keys are the open *Watch
}

// A state is one version of the config.
type state struct {
	Config
	names  []string // of the entries, sorted
	closed bool
}

// New returns a Gate with no tools.
func New(opts Options) *Gate {
	if opts.Suspended == nil {
		opts.Suspended = func() error { return nil }
	}
	opts.Work = cmp.Or(opts.Work, new(work.Table))
	g := &Gate{opts: opts}
	g.Apply(Config{})
	return g
}

// Apply puts cfg in force. The entries that it replaces may be retired once it has returned.
func (g *Gate) Apply(cfg Config) {
	cfg.Policy = cmp.Or(cfg.Policy, new(policy.Policy))
	g.state.Store(&state{Config: cfg, names: slices.Sorted(maps.Keys(cfg.Entries))})
	g.notify(Notification{})
}

// ErrClosed is the answer of a Gate that has been closed.
var ErrClosed = errors.New("the bridge is closed")

// Close refuses every later request.
func (g *Gate) Close() {
	g.state.Store(&state{Config: Config{Policy: new(policy.Policy)}, closed: true})
}

// Serves reports whether a server of that name is configured.
func (g *Gate) Serves(name string) bool { return g.state.Load().Entries[name] != nil }

// Check reports why nothing can be done for c.
func (g *Gate) Check(c *tool.Caller) error {
	st := g.state.Load()
	if st.closed {
		return ErrClosed
	}
	return st.Policy.Check(c)
}

// CheckServer reports why c cannot choose the named server.
func (g *Gate) CheckServer(c *tool.Caller, name string) error {
	if err := g.Check(c); err != nil {
		return err
	}
	if st := g.state.Load(); st.Entries[name] == nil || !st.Policy.HasServer(c, name) {
		return st.unknownServer(c, name)
	}
	return nil
}

// CheckServers is [Gate.Check], and also refuses a server that c names and cannot have.
func (g *Gate) CheckServers(c *tool.Caller) error {
	for _, name := range c.Servers {
		if err := g.CheckServer(c, name); err != nil {
			return err
		}
	}
	return g.Check(c)
}

// Servers returns the names of the servers that c may use, sorted. The caller must not change them.
func (g *Gate) Servers(c *tool.Caller) []string { return g.state.Load().seenBy(c) }

// lease returns the named server for c, or nil if there is none.
func (g *Gate) lease(c *tool.Caller, name string) (server *Server, release func()) {
	for {
		entry := g.state.Load().Entries[name]
		if entry == nil {
			return nil, nil
		}
		if server, release := entry.Lease(c); server != nil {
			return server, release
		}
	}
}

// leaseSeen is lease, but returns nil for a server that c may not use.
func (g *Gate) leaseSeen(c *tool.Caller, name string) (*Server, func()) {
	if !slices.Contains(g.Servers(c), name) {
		return nil, nil
	}
	return g.lease(c, name)
}

// seenBy returns the names of the servers that c may use.
func (st *state) seenBy(c *tool.Caller) []string {
	if len(c.Servers) == 0 && c.Profile == "" {
		return st.names
	}
	return slices.DeleteFunc(slices.Clone(st.names), func(name string) bool {
		return !st.Policy.HasServer(c, name) || len(c.Servers) > 0 && !slices.Contains(c.Servers, name)
	})
}

func (st *state) unknownServer(c *tool.Caller, name string) error {
	names := st.seenBy(&tool.Caller{Profile: c.Profile})
	return tool.Usagef("no server is named %q; there are: %s", name, cmp.Or(strings.Join(names, ", "), "none"))
}

// ignoringPanic runs a callback that a call can do without. A panic in it is only logged.
func (g *Gate) ignoringPanic(callback func()) {
	_ = panics.Catch(&g.opts.Log, func() error {
		callback()
		return nil
	})
}
