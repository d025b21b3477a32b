package router

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// mostCopies bounds the copies of one entry, for callers whose tokens keep changing.
const mostCopies = 16

// An entry is a server of the config. It has a copy for each set of variables
// and launcher settings that callers have brought. It implements [gate.Entry].
type entry struct {
	router *Router
	spec   Server
	usual  choice // that of a caller who brings nothing

	mu      sync.Mutex
	copies  []*serverCopy // the latest to be used last
	retired bool
}

// A choice is the values that tell an entry's copies apart.
type choice struct {
	variables map[string]string
	settings  map[string]string // of launchers and proxies
	client    string            // the MCP client that has the copy to itself
}

func (c choice) equal(other choice) bool {
	return c.client == other.client &&
		maps.Equal(c.variables, other.variables) && maps.Equal(c.settings, other.settings)
}

// A serverCopy is an entry with one choice of values.
type serverCopy struct {
	choice    choice
	inherited map[string]string
	share     *mcpclient.Server
	server    *gate.Server
}

// newEntry takes over the copies of a predecessor, which may be nil, so that they are not stopped needlessly.
func newEntry(r *Router, spec Server, predecessor *entry) *entry {
	e := &entry{
		router: r,
		spec:   spec,
		usual:  choice{variables: spec.Variables, settings: proc.Settings(spec.Inherited)},
	}
	if predecessor != nil {
		predecessor.mu.Lock()
		defer predecessor.mu.Unlock()
		for _, old := range predecessor.copies {
			chosen := e.choose(old.choice.variables, old.choice.settings)
			chosen.client = e.ownerFor(old.choice.client)
			e.copyFor(chosen, old.inherited)
		}
	}
	e.copyFor(e.usual, nil)
	return e
}

// choose lays the values that a caller has over the usual ones.
func (e *entry) choose(variables, settings map[string]string) choice {
	chosen := choice{variables: maps.Clone(e.usual.variables), settings: make(map[string]string)}
	for name := range chosen.variables {
		if value := variables[name]; value != "" {
			chosen.variables[name] = value
		}
	}
	maps.Copy(chosen.settings, e.usual.settings)
	maps.Copy(chosen.settings, settings)
	return chosen
}

func (e *entry) choiceOf(c *tool.Caller) choice {
	if c.Env == nil && c.Inherited == nil {
		return e.usual
	}
	if c.Inherited == nil {
		return e.choose(c.Env, nil)
	}
	return e.choose(c.Env, proc.Settings(c.Inherited))
}

// Lease implements [gate.Entry].
func (e *entry) Lease(c *tool.Caller) (*gate.Server, func()) {
	leased := e.hold(c)
	if leased == nil {
		return nil, nil
	}
	return leased.server, leased.share.Release
}

// hold returns c's copy, whose share must be released, or nil if the entry has been retired.
func (e *entry) hold(c *tool.Caller) *serverCopy {
	chosen := e.choiceOf(c)
	chosen.client = e.ownerFor(c.Client)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.retired {
		return nil
	}
	held := e.copyFor(chosen, c.Inherited)
	held.share.Hold()
	return held
}

// copyFor returns the copy for a choice. If that is not running, its next start
// has the caller's inherited variables, which may be nil. The caller holds mu.
func (e *entry) copyFor(chosen choice, inherited map[string]string) *serverCopy {
	at := slices.IndexFunc(e.copies, func(known *serverCopy) bool { return known.choice.equal(chosen) })
	var old *serverCopy
	if at >= 0 {
		old = e.copies[at]
		e.copies = slices.Delete(e.copies, at, at+1)
	}
	current := old
	if old == nil || old.outdated(inherited) {
		current = e.newCopy(chosen, inherited, old)
	}
	if old != nil && old != current {
		old.share.Leave()
	}
	e.copies = append(e.copies, current)
	if old == nil {
		e.dropOldest()
	}
	return current
}

// dropOldest keeps to mostCopies. A client's own copy does not count, as it ends with that client.
func (e *entry) dropOldest() {
	shared := 0
	for at, known := range slices.Backward(e.copies) {
		if known.choice.client != "" {
			continue
		}
		shared++
		if shared > mostCopies {
			known.share.Leave()
			e.copies = slices.Delete(e.copies, at, at+1)
		}
	}
}

// outdated reports whether the copy should join the pool anew: its directory was
// replaced, or it is about to be started, perhaps from another PATH or program.
func (c *serverCopy) outdated(inherited map[string]string) bool {
	if c.share.Moved() {
		return true
	}
	if inherited == nil || c.share.Running() {
		return false
	}
	return !maps.Equal(inherited, c.inherited) || c.share.Listing() == nil
}

func (e *entry) newCopy(chosen choice, inherited map[string]string, old *serverCopy) *serverCopy {
	if inherited == nil && old != nil {
		inherited = old.inherited
	}
	cfg := e.config(chosen, inherited)
	server := &gate.Server{
		Name:     cfg.Name,
		Identity: grantIdentity(cfg),
		ReadOnly: e.spec.ReadOnly,
		Include:  e.spec.Include,
		Exclude:  e.spec.Exclude,
		Parallel: cfg.Parallel,
	}
	share := e.router.join(cfg, mcpclient.Terms{
		Vouches: func(name string) bool { return gate.Named(cfg.Name, name).Matches(e.spec.ReadOnly) },
		Notify:  func(method string, params json.RawMessage) { e.router.Gate.Announce(server, method, params) },
		Private: chosen.client,
	})
	server.Source = &source{share: share, perClient: e.spec.PerClient}
	return &serverCopy{choice: chosen, inherited: inherited, share: share, server: server}
}

func (e *entry) config(chosen choice, inherited map[string]string) mcpclient.Config {
	cfg := e.spec.Config
	if !maps.Equal(chosen.variables, e.usual.variables) {
		cfg = e.spec.Expand(chosen.variables)
		cfg.MaxTools = e.spec.MaxTools
	}
	if inherited == nil {
		inherited = e.spec.Inherited
	}
	if inherited == nil {
		return cfg
	}
	cfg.Inherited = maps.Clone(inherited)
	maps.Copy(cfg.Inherited, chosen.settings)
	// A PATH without the program, such as cron's, gives way to the scope's, and that to the daemon's.
	callersPath := inherited["PATH"]
	for _, path := range []string{callersPath, e.spec.Inherited["PATH"], os.Getenv("PATH")} {
		cfg.Inherited["PATH"] = path
		if cfg.Installed() {
			return cfg
		}
	}
	cfg.Inherited["PATH"] = callersPath
	return cfg
}

// grantIdentity stands for what a server runs or reaches, without showing it. It is stored with each grant.
func grantIdentity(cfg mcpclient.Config) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", cfg.Command, cfg.Args, cfg.Dir, cfg.URL))
	return hex.EncodeToString(sum[:12])
}

// retire gives up the entry's shares, at once or when their calls have ended.
func (e *entry) retire(atOnce bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.retired = true
	for _, retiring := range e.copies {
		if atOnce {
			retiring.share.Stop()
		} else {
			retiring.share.Leave()
		}
	}
}

func (e *entry) restart() {
	if usual := e.hold(new(tool.Caller)); usual != nil {
		usual.share.Restart()
		usual.share.Release()
	}
}
