package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/secret"
	"github.com/mcpbridge/mcpbridge/internal/stamp"
	"github.com/mcpbridge/mcpbridge/internal/upgrade"
)

// loaded is a scope's config in force, and what it was made from. It never changes.
type loaded struct {
	*config.Config
	source config.Source
	files  *config.Files
	tokens *config.Tokens // of a service's scope
	err    error          // why the files as they are now are not in force
}

// othersPatience is how long a scope waits for others, whose files may be on a mount that hangs.
const othersPatience = time.Second

// Refresh implements [control.Scope].
func (s *scope) Refresh() {
	changed := s.current.Load().files.Changed()
	if changed == "" {
		return
	}
	// A server that the edit replaces stops only when every scope has let go of it, and its successor waits for that.
	bounded.Each(s.daemon.openScopes(), othersPatience, func(other *scope) {
		if other != s && other.current.Load().files.Watches(changed) {
			other.loadIfOutdated()
		}
	})
	s.loadIfOutdated()
}

func (s *scope) loadIfOutdated() {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	if l := s.current.Load(); l.files.Changed() != "" {
		_ = s.load(l.source, router.Restart{}) // it becomes a notice
	}
}

// refreshInBackground picks up an edit that no request has, so that the servers that it removed stop.
func (s *scope) refreshInBackground() {
	if !s.refreshing.CompareAndSwap(false, true) {
		return
	}
	go func() {
		defer s.refreshing.Store(false)
		if s.current.Load().files.Changed() != "" {
			time.Sleep(100 * time.Millisecond) // the file may still be half written
			s.Refresh()
		}
	}()
}

// Reload implements [control.Scope].
func (s *scope) Reload(restart router.Restart) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	for _, name := range restart.Servers {
		if !s.router.Gate.Serves(name) {
			return tool.Usagef("no server is named %q; `mcpbridge status` lists them", name)
		}
		secret.Forget()
	}
	return s.load(s.current.Load().source, restart)
}

// load puts the files in force, or keeps the running config if they are broken.
func (s *scope) load(source config.Source, restart router.Restart) error {
	if s.life.Err() != nil {
		return errStopping
	}
	old := s.current.Load()
	next := &loaded{source: source, files: old.files.Next()}
	if !source.Explicit && source.Dir != "" { // its project's file may have come or gone
		source.WatchProject(next.files)
		state := s.daemon.opts.State
		next.files.Watch(state.TrustFile())
		inUse := func(path string) bool { return path == source.Project }
		next.source.Project = config.FindProject(source.Dir, state.Trusts(), inUse)
		next.source.WatchProject(next.files)
	}
	err := s.apply(next, restart)
	if err != nil {
		next.Config = old.Config
		next.tokens = old.tokens
		next.err = err
		s.current.Store(next)
		s.log.Warn().Err(err).Msg("config not loaded")
		return err
	}
	s.current.Store(next)
	if err := next.Remember(); err != nil {
		s.log.Warn().Err(err).Msg("restrictions not stored")
	}
	s.results.Limit(next.Limits.ResultsAge.Or(0), next.Limits.ResultsBytes)
	s.log.Info().Int("servers", len(next.Servers)).Msg("config loaded")
	return nil
}

var errSuspended = errors.New("the bridge's config is broken, so its rules are not known; " +
	"correct what `mcpbridge status` reports")

// suspended implements [gate.Options.Suspended]. The edit that broke the config may have been meant to tighten it.
func (s *scope) suspended() error {
	if s.current.Load().err != nil {
		return errSuspended
	}
	return nil
}

func (s *scope) apply(next *loaded, restart router.Restart) (err error) {
	if next.Config, err = config.Load(next.source, s.daemon.opts.State, next.files); err != nil {
		return err
	}
	if s.isService() {
		if next.tokens, err = next.Tokens(s.daemon.opts.First.Environment); err != nil {
			return err
		}
	}
	cfg := next.Router()
	cfg.Servers = slices.Clone(cfg.Servers)
	for i, server := range cfg.Servers {
		if server.Resolve != nil {
			cfg.Servers[i].Resolve = func(env *environ.Environment) router.Resolved { return s.resolve(next, server, env) }
		}
	}
	return s.router.ApplyAndRestart(cfg, restart)
}

// resolve adds what only the daemon knows of a caller's server.
func (s *scope) resolve(l *loaded, server router.Server, env *environ.Environment) router.Resolved {
	resolved := server.For(env)
	if s.daemon.isSelf(resolved.URL) {
		resolved.Broken = errIsSelf
	}
	if state := s.daemon.opts.State; upgrade.Needed(state, resolved.Config) {
		if err := upgrade.SignIns(state, l.Resolved(env), l.source.Paths()...); err != nil {
			s.log.Warn().Err(err).Msg("sign-in not carried over")
		}
	}
	return resolved
}

// Serves implements [control.Scope].
func (s *scope) Serves(theirs config.Source) error {
	ours := s.current.Load().source
	sameFile := ours.File == theirs.File && ours.Explicit == theirs.Explicit
	samePlace := ours.Dir == theirs.Dir && ours.Unchosen == theirs.Unchosen
	if sameFile && samePlace { // the scope follows its directory's files by itself
		return nil
	}
	if sameFile && ours.Project == theirs.Project {
		s.Refresh() // an edit may have tied the config to a directory
		l := s.current.Load()
		if (ours.Dir == "" || !l.FollowsDir) && !l.hasProjectFor(theirs.Dir) {
			return nil
		}
		if l.err != nil {
			return l.err
		}
	}
	return fmt.Errorf("the daemon on %s serves another config or directory (%s, in %s); "+
		"use another MCPBRIDGE_SOCKET, or end it with `mcpbridge stop`",
		s.socket, cmp.Or(ours.Project, ours.File), s.Dir())
}

// ServesProject implements [control.Scope].
func (s *scope) ServesProject(folder string) error {
	l := s.current.Load()
	if folder == "" || l.source.Dir != "" {
		return nil
	}
	file := filepath.Join(folder, config.ProjectFile)
	hasNewFile := !l.source.Explicit && file != l.source.Project && stamp.File(file).Exists()
	if hasNewFile || l.hasProjectFor(folder) {
		return fmt.Errorf("%s has had entries or rules of its own since this socket's path was given out; "+
			"take the path from `mcpbridge status` again", folder)
	}
	return nil
}

// hasProjectFor reports whether a directory has private entries, which a scope for any directory lacks.
func (l *loaded) hasProjectFor(dir string) bool { return len(config.Holding(l.Projects, dir)) > 0 }
