// Package gate is the only way to a tool. It finds the tool, applies the user's
// rules and hooks, asks for approval, runs the call in its order and records it.
//
// Start with [Gate.Call], or with [Gate.NewBatch] for the calls of one turn. The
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
)

// Reserved is the server name of the bridge's own tools.
const Reserved = "bridge"

// Options connect a Gate to its surroundings. All may be left zero.
type Options struct {
	Log zerolog.Logger
	// Record is told of every call, whether it ran or not.
	Record func(tool.Record)
	// Grants keeps the "always" answers.
	Grants tool.GrantStore
}

// Config is what a Gate guards, and how.
type Config struct {
	// Entries are the user's servers, by name.
	Entries map[string]Entry
	// Builtins have the bridge's own tools, which are fixed.
	Builtins    []*Server
	Permissions tool.Permissions
	Hooks       []tool.Hook
	Profiles    map[string]Profile
}

// A Gate is safe for concurrent use.
type Gate struct {
	opts  Options
	state atomic.Pointer[state]
	news  sync.Map // each open *Watch
}

// A state is one version of the config.
type state struct {
	Config
	names  []string // of the entries, sorted
	closed bool
}

// New returns a Gate with no tools.
func New(opts Options) *Gate {
	g := &Gate{opts: opts}
	g.Apply(Config{})
	return g
}

// Apply puts cfg in force. The entries that it replaces may be retired once it has returned.
func (g *Gate) Apply(cfg Config) {
	g.state.Store(&state{Config: cfg, names: slices.Sorted(maps.Keys(cfg.Entries))})
	g.Announce(nil, "", nil)
}

// ErrClosed is the answer of a Gate that has been closed.
var ErrClosed = errors.New("the bridge is closed")

// Close refuses every later request.
func (g *Gate) Close() { g.state.Store(&state{closed: true}) }

// Serves reports whether a server of that name is configured.
func (g *Gate) Serves(name string) bool { return g.state.Load().Entries[name] != nil }

// Check reports why nothing can be done for c.
func (g *Gate) Check(c *tool.Caller) error {
	st := g.state.Load()
	if st.closed {
		return ErrClosed
	}
	if err := st.checkProfile(c); err != nil {
		return err
	}
	if err := CheckGlobs(c.Allow); err != nil {
		return err
	}
	return CheckGlobs(c.Deny)
}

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

// seenBy returns the names of the servers that c may use.
func (st *state) seenBy(c *tool.Caller) []string {
	if len(c.Servers) == 0 && c.Profile == "" {
		return st.names
	}
	return slices.DeleteFunc(slices.Clone(st.names), func(name string) bool {
		return !st.inProfile(c, name) || len(c.Servers) > 0 && !slices.Contains(c.Servers, name)
	})
}

func (st *state) unknownServer(c *tool.Caller, name string) error {
	names := st.seenBy(&tool.Caller{Profile: c.Profile})
	return tool.Usagef("no server is named %q; there are: %s", name, cmp.Or(strings.Join(names, ", "), "none"))
}
