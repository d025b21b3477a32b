package daemon

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/stamp"
	"github.com/mcpbridge/mcpbridge/internal/upgrade"
)

// loaded is a scope's config in force, and what it was made from. It never changes.
type loaded struct {
	*config.Config
	source config.Source
	// given is the first of each thing that callers have brought, or what the last restart did.
	given control.Environment

	watched []watchedFile
	err     error // why the files as they are now are not in force
}

type watchedFile struct {
	path  string
	stamp stamp.Stamp
}

func (f watchedFile) changed() bool { return stamp.File(f.path) != f.stamp }

func (l *loaded) watch(paths ...string) {
	for _, path := range paths {
		if path != "" && !l.watches(path) {
			l.watched = append(l.watched, watchedFile{path: path, stamp: stamp.File(path)})
		}
	}
}

func (l *loaded) watches(path string) bool {
	return slices.ContainsFunc(l.watched, func(f watchedFile) bool { return f.path == path })
}

// changedFile returns the path of a file that has changed since it was read, or "".
func (l *loaded) changedFile() string {
	if at := slices.IndexFunc(l.watched, watchedFile.changed); at >= 0 {
		return l.watched[at].path
	}
	return ""
}

// Refresh implements [control.Scope].
func (s *scope) Refresh(env control.Environment) {
	l := s.current.Load()
	changed := l.changedFile()
	if changed == "" && !l.lacks(env) {
		return
	}
	// A server that the edit replaces stops only when every scope has let go of it, and its successor waits for that.
	for _, other := range s.daemon.openScopes() {
		if other != s && other.current.Load().watches(changed) {
			other.loadIfOutdated(control.Environment{})
		}
	}
	s.loadIfOutdated(env)
}

func (s *scope) loadIfOutdated(env control.Environment) {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	if l := s.current.Load(); l.changedFile() != "" || l.lacks(env) {
		_ = s.load(l.source, nil, env) // it becomes a notice
	}
}

// refreshInBackground picks up an edit that no request has, so that the servers that it removed stop.
func (s *scope) refreshInBackground() {
	if s.current.Load().changedFile() == "" || !s.refreshing.CompareAndSwap(false, true) {
		return
	}
	const writing = 100 * time.Millisecond // the file may still be half written
	time.AfterFunc(writing, func() {
		defer s.refreshing.Store(false)
		s.Refresh(control.Environment{})
	})
}

// Reload implements [control.Scope].
func (s *scope) Reload(restart []string, env control.Environment) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	for _, name := range restart {
		if !s.router.Gate.Serves(name) {
			return tool.Usagef("no server is named %q; `mcpbridge status` lists them", name)
		}
	}
	return s.load(s.current.Load().source, restart, env)
}

// load puts the files in force, or keeps the running config if they are broken.
func (s *scope) load(source config.Source, restart []string, env control.Environment) error {
	if s.life.Err() != nil {
		return errStopping
	}
	old := s.current.Load()
	next := &loaded{source: source, given: old.givenWith(env, restart)}
	// Stamps come first, so that an edit during the load is seen afterwards.
	next.watch(source.File, source.Project)
	next.watch(old.Files...)
	cfg, err := config.Load(source, s.daemon.opts.State, config.Env{
		Lookup:    s.lookup(next.given.Variables, env.Variables),
		Inherited: next.given.Inherited,
		Patient:   true,
	})
	if err == nil {
		next.watch(cfg.Files...)
		if err := upgrade.SignIns(s.daemon.opts.State, cfg.Servers, source.File, source.Project); err != nil {
			s.log.Warn().Err(err).Msg("sign-in not carried over")
		}
		s.daemon.refuseSelf(cfg.Servers)
		err = s.router.Apply(cfg.Router(), restart...)
	}
	if err != nil {
		next.Config = old.Config
		next.given.Variables = old.given.Variables
		next.err = err
		s.current.Store(next)
		s.log.Warn().Err(err).Msg("config not loaded")
		return err
	}
	next.Config = cfg
	s.current.Store(next)
	s.results.Limit(cfg.Limits.ResultsAge.Or(0), cfg.Limits.ResultsBytes)
	s.log.Info().Int("servers", len(cfg.Servers)).Msg("config loaded")
	return nil
}

// Serves implements [control.Scope].
func (s *scope) Serves(theirs config.Source, env control.Environment) error {
	ours := s.current.Load().source
	sameFile := ours.File == theirs.File && ours.Explicit == theirs.Explicit
	if sameFile && ours.Dir == theirs.Dir && ours.Project != theirs.Project {
		s.findProject(env)
		return nil
	}
	if sameFile && ours.Project == theirs.Project {
		s.Refresh(control.Environment{}) // an edit may have tied the config to a directory
		if ours.Dir == "" || ours.Dir == theirs.Dir || !s.current.Load().FollowsDir {
			return nil
		}
	}
	return fmt.Errorf("the daemon on %s serves another config or directory (%s, in %s); "+
		"use another MCPBRIDGE_SOCKET, or end it with `mcpbridge stop`",
		s.socket, cmp.Or(ours.Project, ours.File), s.Dir())
}

// findProject follows a project's file that has come or gone.
func (s *scope) findProject(env control.Environment) {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	source := s.current.Load().source
	before := source.Project
	source.Project = config.FindProject(source.Dir, func(path string) bool { return path == before })
	if source.Project != before {
		_ = s.load(source, nil, env) // it becomes a notice
	}
}
