package bridge

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// Reserved is the server name of the bridge's own tools.
const Reserved = "bridge"

// A Router owns a set of servers and takes calls to them.
type Router struct {
	opts     Options
	state    atomic.Pointer[state]
	own      []*tool
	catalogs catalogCache
	memory   memoryResults

	life    context.Context
	stop    context.CancelFunc
	changes sync.Mutex
	closing sync.WaitGroup
}

// A state is one version of the config. A request loads it once.
type state struct {
	Config
	servers []*server // by name
}

// Open starts cfg's servers in the background. Call [Router.Close] to end them.
func Open(cfg Config, opts Options) (*Router, error) {
	r := &Router{opts: opts}
	r.own = r.ownTools()
	r.life, r.stop = context.WithCancel(context.Background())
	r.state.Store(new(state))
	if err := r.Apply(cfg); err != nil {
		return nil, err
	}
	return r, nil
}

// Apply changes the config. Unchanged servers and running calls go on
// undisturbed, except for the servers named in restart, which stop at once.
func (r *Router) Apply(cfg Config, restart ...string) error {
	if err := cfg.Validate(); err != nil {
		return err
	}
	cfg.Limits, cfg.Model = cfg.Limits.withDefaults(), cmp.Or(cfg.Model, claude.DefaultModel)
	r.changes.Lock()
	defer r.changes.Unlock()
	if r.life.Err() != nil {
		return errors.New("the bridge is closed")
	}
	old, next := r.state.Load(), &state{Config: cfg}
	retired := make(map[*server]chan struct{})
	for _, s := range old.servers {
		retired[s] = make(chan struct{})
	}
	for _, spec := range cfg.Servers {
		spec.MaxTools = cmp.Or(spec.MaxTools, cfg.Limits.Tools)
		s, forced := old.server(spec.Name), slices.Contains(restart, spec.Name)
		if s != nil && !forced && s.same(spec) {
			delete(retired, s)
			next.servers = append(next.servers, s)
			continue
		}
		opts := mcpclient.Options{Log: r.opts.Log, SignIns: r.opts.SignIns}
		if s != nil && (forced || s.idle()) {
			opts.After = retired[s] // it may hold a port or a file
		}
		next.servers = append(next.servers, newServer(spec, opts))
	}
	slices.SortFunc(next.servers, func(a, b *server) int { return strings.Compare(a.Name, b.Name) })
	r.state.Store(next)
	for s, gone := range retired {
		drained := s.retire()
		r.closing.Go(func() {
			defer close(gone)
			if !slices.Contains(restart, s.Name) {
				select {
				case <-drained:
				case <-r.life.Done():
				}
			}
			s.client.Close()
		})
	}
	return nil
}

// Validate reports what is wrong with the names and globs in c.
func (c Config) Validate() error {
	globs := slices.Concat(c.Permissions.Allow, c.Permissions.Ask, c.Permissions.Deny, c.Pinned)
	seen := make(map[string]bool)
	for _, s := range c.Servers {
		switch {
		case s.Name == Reserved:
			return Usagef("the server name %q is reserved for the bridge's own tools; rename that server", s.Name)
		case s.Name == "" || seen[s.Name]:
			return Usagef("each server needs a name of its own, and %q is not one", s.Name)
		}
		seen[s.Name] = true
		globs = append(globs, s.ReadOnly...)
	}
	return checkGlobs(globs)
}

// Close stops every server and returns once their processes are gone.
func (r *Router) Close() {
	r.changes.Lock()
	r.stop()
	for _, s := range r.state.Load().servers {
		r.closing.Go(s.client.Close)
	}
	r.changes.Unlock()
	r.closing.Wait()
}

// Limits returns the limits in force.
func (r *Router) Limits() Limits { return r.state.Load().Limits }

// Serves reports whether a server of that name is configured.
func (r *Router) Serves(name string) bool { return r.state.Load().server(name) != nil }

// Status describes every server without waiting for any.
func (r *Router) Status() []mcpclient.Status {
	all := []mcpclient.Status{}
	for _, s := range r.state.Load().servers {
		all = append(all, s.client.Status())
	}
	return all
}

func (st *state) server(name string) *server {
	i, found := slices.BinarySearchFunc(st.servers, name, func(s *server, name string) int { return strings.Compare(s.Name, name) })
	if !found {
		return nil
	}
	return st.servers[i]
}

func (st *state) unknownServer(name string) error {
	names := make([]string, len(st.servers))
	for i, s := range st.servers {
		names[i] = s.Name
	}
	return Usagef("no server is named %q; there are: %s", name, cmp.Or(strings.Join(names, ", "), "none"))
}
