package daemon

import (
	"net"
	"slices"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/socket"
)

// An entrance is one of a scope's sockets. Commands use the first, and bring their own values.
// Each further one has the values of the commands that gave out its path.
type entrance struct {
	control.Entrance

	// These are guarded by the scope's mu.
	listener *socket.Listener
	clients  int
	lastUsed time.Time
}

func newEntrance(path string, env *environ.Environment) *entrance {
	e := &entrance{Entrance: control.Entrance{Path: path}, lastUsed: time.Now()}
	e.Environment.Store(env)
	return e
}

// accept serves an entrance's clients in the background. The caller holds mu.
func (s *scope) accept(e *entrance) {
	go acceptAll(e.listener, func(conn net.Conn) { s.attach(conn, e) })
}

// use counts a client of an entrance until done is called.
func (s *scope) use(e *entrance) (done func()) {
	count := func(change int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		e.clients += change
		e.lastUsed = time.Now()
	}
	count(1)
	return func() { count(-1) }
}

// SocketFor implements [control.Scope].
func (s *scope) SocketFor(env *environ.Environment) (string, error) {
	d := s.daemon
	if s.socket == "" || d.opts.Socket != "" { // which has the values that the daemon was started with
		return s.socket, nil
	}
	path := d.folder.Entrance(s.socket, d.socketKey()+env.Describe(s.current.Load().Named))
	return path, s.openEntrance(path, env)
}

func (s *scope) openEntrance(path string, env *environ.Environment) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errStopping
	}
	if at := slices.IndexFunc(s.entrances, func(e *entrance) bool { return e.Path == path }); at >= 0 {
		e := s.entrances[at]
		e.Environment.Store(env.After(e.Environment.Load()))
		e.lastUsed = time.Now()
		return s.relisten(e)
	}
	s.closeUnusedEntrances()
	e := newEntrance(path, env)
	var err error
	if e.listener, err = socket.Listen(path); err != nil {
		return err
	}
	s.entrances = append(s.entrances, e)
	s.accept(e)
	return nil
}

// closeUnusedEntrances keeps callers whose tokens keep changing from piling up sockets. The caller holds mu.
func (s *scope) closeUnusedEntrances() {
	const alwaysKept = 16
	for i := len(s.entrances) - 1; i > 0 && len(s.entrances) > alwaysKept; i-- {
		if e := s.entrances[i]; e.clients == 0 && time.Since(e.lastUsed) > s.IdleLimit() {
			e.listener.Close()
			e.listener.Unlock()
			s.entrances = slices.Delete(s.entrances, i, i+1)
		}
	}
}

// handedOver returns the scope as a daemon that takes over is to open it.
func (s *scope) handedOver() control.Opening {
	s.mu.Lock()
	defer s.mu.Unlock()
	opening := s.opening
	opening.Entrances = make(map[string]*environ.Environment)
	for _, e := range s.entrances[1:] {
		opening.Entrances[e.Path] = e.Environment.Load()
	}
	return opening
}

// keepListening is for a scope that is wanted. It puts the sockets back if they are gone.
func (s *scope) keepListening() error {
	s.mu.Lock()
	s.lastUsed = time.Now()
	s.mu.Unlock()
	return s.relistenAll()
}

func (s *scope) relistenAll() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errStopping
	}
	for _, e := range s.entrances {
		if err := s.relisten(e); err != nil {
			return err
		}
	}
	return nil
}

// relisten makes a socket again if that is gone. The caller holds mu.
func (s *scope) relisten(e *entrance) error {
	if e.listener.Intact() {
		return nil
	}
	listener, err := relisten(e.listener, e.Path)
	if err != nil {
		return err
	}
	e.listener = listener
	s.accept(e)
	return nil
}

// hideIfIdle reports whether the scope was idle with its sockets hidden already.
// Hiding comes first, so that a client who has just connected is not cut off.
func (s *scope) hideIfIdle() (idle, wasHidden bool) {
	if !s.idle() {
		return false, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	wasHidden = !s.entrances[0].listener.Intact()
	for _, e := range s.entrances {
		e.listener.Hide()
	}
	return true, wasHidden
}

func (s *scope) stopListening() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, e := range s.entrances {
		e.listener.Close()
	}
}

// unlock tells those who wait for the scope's end that it has come. They wait on the first socket.
func (s *scope) unlock() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range slices.Backward(s.entrances) {
		e.listener.Unlock()
	}
}
