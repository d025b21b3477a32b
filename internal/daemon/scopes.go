package daemon

import (
	"errors"

	"github.com/mcpbridge/mcpbridge/internal/control"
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
	d.opening.Lock()
	defer d.opening.Unlock()
	if s := d.find(path); s != nil {
		return s, s.keepListening()
	}
	listener, err := socket.Listen(path)
	if err != nil {
		return nil, err
	}
	s := d.newScope(path, opening)
	s.listener = listener
	if err := d.add(s, opening); err != nil {
		s.unlock()
		return nil, err
	}
	s.accept()
	return s, nil
}

func (d *Daemon) find(path string) *scope {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.scopes[path]
}

// add loads a new scope's config and takes the scope in, or else closes it.
func (d *Daemon) add(s *scope, opening control.Opening) error {
	err := s.Reload(nil, opening.Environment)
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

// A manner says what becomes of the work in flight when something is stopped.
type manner int

const (
	atOnce     manner = iota // it is cancelled
	gracefully               // it has limits.drain to finish
)

// closeScope begins to close a scope. The daemon ends with its last.
func (d *Daemon) closeScope(s *scope, how manner) {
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
func (d *Daemon) end(how manner) {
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
	d.closeScope(s, atOnce)
	return control.ShutDown{}
}

// HandOver implements [control.Daemon].
func (d *Daemon) HandOver(asking control.Scope) (control.HandedOver, error) {
	var handed control.HandedOver
	s, inScope := asking.(*scope)
	if inScope && s.isService() || !inScope && d.opts.Service != nil {
		return handed, socket.ErrTaken
	}
	if inScope {
		d.closeScope(s, gracefully)
		return handed, nil
	}
	for _, s := range d.openScopes() {
		handed.Scopes = append(handed.Scopes, s.opening)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.end(gracefully)
	return handed, nil
}
