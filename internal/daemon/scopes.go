package daemon

import (
	"errors"
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/socket"
)

// Open implements [control.Daemon].
func (d *Daemon) Open(opening control.Opening) error {
	if d.opts.Private {
		return errors.New("this daemon is private, and opens no other scope")
	}
	_, err := d.open(opening)
	// The socket may be a private daemon's, or the daemon or scope may be ending.
	// The command dials it, and tries again.
	if errors.Is(err, socket.ErrTaken) || errors.Is(err, errStopping) {
		return nil
	}
	return err
}

func (d *Daemon) socketOf(opening control.Opening) string {
	if d.opts.Socket != "" {
		return d.opts.Socket
	}
	return d.folder.Scope(opening.Source, opening.FollowsDir)
}

// open returns a scope that is listening, and opens it if need be.
func (d *Daemon) open(opening control.Opening) (*scope, error) {
	path := d.socketOf(opening)
	if s := d.find(path); s != nil && s.keepListening() == nil {
		return s, nil
	}
	// Each scope is opened apart from all others, as its files may never answer.
	opened, err, _ := d.opening.Do(path, func() (any, error) {
		if s := d.find(path); s != nil {
			return s, s.keepListening()
		}
		return d.openNew(path, opening)
	})
	return opened.(*scope), err
}

func (d *Daemon) openNew(path string, opening control.Opening) (*scope, error) {
	first := newEntrance(path, environ.Bare())
	if d.opts.Socket != "" {
		first.Environment.Store(d.opts.First.Environment)
	}
	var err error
	if first.listener, err = socket.Listen(path); err != nil {
		return nil, err
	}
	s := d.newScope(path, opening)
	s.entrances = []*entrance{first}
	if err := d.add(s); err != nil {
		s.unlock()
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.accept(first)
	return s, nil
}

// takeOver opens a scope of the daemon before, on all the sockets that it had.
// One that fails is opened by its next command, which is told why.
func (d *Daemon) takeOver(opening control.Opening) {
	s, err := d.open(opening)
	if err != nil {
		return
	}
	for path, env := range opening.Entrances {
		_ = s.openEntrance(path, env)
	}
}

func (d *Daemon) find(path string) *scope {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.scopes[path]
}

// add loads a new scope's config and takes the scope in, or else closes it.
func (d *Daemon) add(s *scope) error {
	err := s.Reload(router.Restart{})
	if err == nil {
		err = d.admit(s)
	}
	if err != nil {
		s.close()
	}
	return err
}

func (d *Daemon) admit(s *scope) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.winding.Err() != nil {
		return errStopping
	}
	d.scopes[s.socket] = s
	return nil
}

// A stopMode says what becomes of the work in flight when something is stopped.
type stopMode int

const (
	atOnce     stopMode = iota // it is cancelled
	gracefully                 // it has limits.drain to finish
)

// closeScope begins to close a scope. The daemon ends with its last.
func (d *Daemon) closeScope(s *scope, how stopMode) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.scopes[s.socket] != s || d.life.Err() != nil {
		return
	}
	if len(d.scopes) == 1 {
		d.end(how)
		return
	}
	delete(d.scopes, s.socket)
	d.closing.Go(func() {
		s.stopListening()
		if how == gracefully {
			s.drain(d.life)
		}
		s.close()
		s.unlock()
	})
}

// end begins to end the daemon. The caller holds mu.
func (d *Daemon) end(how stopMode) {
	if how == atOnce {
		d.stop(errStopping)
	}
	d.windDown()
}

// Shutdown implements [control.Daemon].
func (d *Daemon) Shutdown(asking control.Scope, params control.ShutdownParams) control.ShutDown {
	s, inScope := asking.(*scope)
	if params.All || !inScope {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.end(atOnce)
		return control.ShutDown{}
	}
	if s.isService() && params.OnlyFrom != "" && params.OnlyFrom != d.opts.Service.Dir {
		return control.ShutDown{Spared: true}
	}
	if others := s.otherProjects(params.Project); len(others) > 0 {
		d.control.HangUp(s, *params.Project)
		s.router.StopProject(*params.Project)
		return control.ShutDown{Spared: true, UsedBy: others}
	}
	d.closeScope(s, atOnce)
	return control.ShutDown{}
}

// otherProjects returns those, beside the one that asks, that would lose something if the scope closed.
func (s *scope) otherProjects(asking *string) []string {
	if asking == nil {
		return nil
	}
	projects := lists.Distinct(s.daemon.control.BusyProjects(s), s.router.ProjectsWithCopies())
	slices.Sort(projects)
	return slices.DeleteFunc(projects, func(project string) bool { return project == *asking })
}

// HandOver implements [control.Daemon].
func (d *Daemon) HandOver(asking control.Scope) (control.HandedOver, error) {
	var handed control.HandedOver
	s, inScope := asking.(*scope)
	if inScope && s.isService() || !inScope && d.opts.Service != nil {
		return handed, socket.ErrTaken
	}
	if inScope {
		handed.Scopes = append(handed.Scopes, s.handedOver())
		d.closeScope(s, gracefully)
		return handed, nil
	}
	for _, s := range d.openScopes() {
		handed.Scopes = append(handed.Scopes, s.handedOver())
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.end(gracefully)
	return handed, nil
}
