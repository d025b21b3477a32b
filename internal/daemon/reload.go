package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/hooks"
)

// loaded is the config in force, and what it was made from. It never changes.
type loaded struct {
	*config.Config
	source config.Source
	hooks  []*hooks.Hook
	// given holds, by server, the variables that callers have supplied.
	given map[string]map[string]string

	stamps []stamp
	err    error // why the files as they are now are not in force
}

// A stamp tells whether a file has changed.
type stamp struct {
	path    string
	inode   uint64
	size    int64
	changed unix.Timespec
}

func stampOf(path string) stamp {
	var stat unix.Stat_t
	_ = unix.Stat(path, &stat) // a missing file has the zero stamp
	return stamp{path, stat.Ino, stat.Size, stat.Ctim}
}

func (l *loaded) outdated() bool {
	return slices.ContainsFunc(l.stamps, func(s stamp) bool { return stampOf(s.path) != s })
}

// lacks reports whether env has a variable for want of which a server cannot start.
func (l *loaded) lacks(env map[string]string) bool {
	for i := range l.Servers {
		if s := &l.Servers[i]; s.Broken != nil && l.err == nil {
			for name, value := range s.Variables {
				if value == "" && env[name] != "" {
					return true
				}
			}
		}
	}
	return false
}

// Refresh implements [control.Host].
func (d *Daemon) Refresh(env map[string]string) {
	if l := d.current.Load(); !l.outdated() && !l.lacks(env) {
		return
	}
	d.reloading.Lock()
	defer d.reloading.Unlock()
	if l := d.current.Load(); l.outdated() || l.lacks(env) {
		_ = d.load(l.source, nil, env) // it becomes a notice
	}
}

// Reload implements [control.Host].
func (d *Daemon) Reload(restart []string, env map[string]string) error {
	d.reloading.Lock()
	defer d.reloading.Unlock()
	for _, name := range restart {
		if !d.router.Serves(name) {
			return bridge.Usagef("no server is named %q; `mcpbridge status` lists them", name)
		}
	}
	return d.load(d.current.Load().source, restart, env)
}

// load puts the files in force, or keeps the running config if they are broken.
func (d *Daemon) load(source config.Source, restart []string, env map[string]string) error {
	old := d.current.Load()
	next := &loaded{source: source, given: maps.Clone(old.given)}
	// Stamps come first, so that an edit during the load is seen afterwards.
	watch := func(paths ...string) {
		for _, path := range paths {
			if path != "" && !slices.ContainsFunc(next.stamps, func(s stamp) bool { return s.path == path }) {
				next.stamps = append(next.stamps, stampOf(path))
			}
		}
	}
	watch(append([]string{source.File, source.Project}, old.Files...)...)
	cfg, err := config.Load(source, d.opts.State, next.lookup(old, restart, env))
	if err == nil && cfg.DirBound && d.opts.Shared {
		err = errors.New("the config now refers to the caller's directory, so each directory gets a daemon of its own")
		if d.opts.OnDemand {
			d.obsolete.Store(true)
		}
	}
	if err == nil {
		next.Config = cfg
		watch(cfg.Files...)
		err = d.apply(old, next, restart)
	}
	if err != nil {
		next.Config, next.hooks, next.given, next.err = old.Config, old.hooks, old.given, err
		d.log.Warn().Err(err).Msg("config not loaded")
	}
	d.current.Store(next)
	return err
}

// lookup gives a server that is restarted, new or unable to start the caller's
// values. Any other keeps those that it has.
func (l *loaded) lookup(old *loaded, restart []string, env map[string]string) config.Lookup {
	return func(server, name string) (string, bool) {
		at := slices.IndexFunc(old.Servers, func(s bridge.Server) bool { return s.Name == server })
		settled := false
		if at >= 0 && !slices.Contains(restart, server) {
			value, named := old.Servers[at].Variables[name]
			settled = named && (value != "" || old.Servers[at].Broken == nil)
		}
		if env[name] != "" && !settled {
			values := map[string]string{}
			maps.Copy(values, l.given[server])
			if values[name] = env[name]; l.given == nil {
				l.given = make(map[string]map[string]string)
			}
			l.given[server] = values
		}
		value, set := os.LookupEnv(name)
		return cmp.Or(l.given[server][name], value), set || l.given[server][name] != ""
	}
}

func (d *Daemon) apply(old, next *loaded, restart []string) error {
	cfg, unused := next.Bridge(), slices.Clone(old.hooks)
	for _, spec := range next.Hooks {
		hook := &hooks.Hook{Spec: spec}
		if at := slices.IndexFunc(unused, func(h *hooks.Hook) bool { return reflect.DeepEqual(h.Spec, spec) }); at >= 0 {
			hook, unused = unused[at], slices.Delete(slices.Clone(unused), at, at+1)
		}
		next.hooks, cfg.Hooks = append(next.hooks, hook), append(cfg.Hooks, hook)
	}
	if err := d.router.Apply(cfg, restart...); err != nil {
		return err
	}
	for _, hook := range unused {
		hook.Retire()
	}
	d.results.Limit(next.Limits.ResultsAge.Or(0), next.Limits.ResultsBytes)
	d.log.Info().Int("servers", len(cfg.Servers)).Msg("config loaded")
	return nil
}

// Serves implements [control.Host].
func (d *Daemon) Serves(theirs config.Source, env map[string]string) error {
	ours := d.current.Load().source
	sameFile := ours.File == theirs.File && ours.Explicit == theirs.Explicit
	if sameFile && ours.Dir == theirs.Dir && ours.Project != theirs.Project { // a project file came or went
		d.reloading.Lock()
		defer d.reloading.Unlock()
		_ = d.load(theirs, nil, env) // it becomes a notice
		return nil
	}
	if sameFile && ours.Project == theirs.Project {
		// An edit may have tied the config to a directory.
		if d.Refresh(env); ours.Dir == theirs.Dir || !d.current.Load().DirBound {
			return nil
		}
	}
	return fmt.Errorf("the daemon on %s serves another config or directory (%s, in %s); use another MCPBRIDGE_SOCKET, or end it with `mcpbridge stop`",
		d.opts.Socket, cmp.Or(ours.Project, ours.File), ours.Dir)
}
