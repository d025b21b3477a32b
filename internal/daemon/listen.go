package daemon

import (
	"net"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/socket"
)

// acceptAll hands each connection to serve, until the listener is closed.
func acceptAll(listener *socket.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		serve(conn)
	}
}

// relisten makes a socket again that was deleted, as a cleaner of temporary files does.
func relisten(old *socket.Listener, path string) (*socket.Listener, error) {
	old.Close()
	old.Unlock()
	return socket.Listen(path)
}

func (s *scope) accept() {
	s.mu.Lock()
	defer s.mu.Unlock()
	go acceptAll(s.listener, s.attach)
}

// keepListening is for a scope that is wanted. It puts the socket back if that is gone.
func (s *scope) keepListening() error {
	s.mu.Lock()
	s.lastUsed = time.Now()
	s.mu.Unlock()
	return s.mendSocket()
}

func (s *scope) mendSocket() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errStopping
	}
	if s.listener.Intact() {
		return nil
	}
	listener, err := relisten(s.listener, s.socket)
	if err != nil {
		return err
	}
	s.listener = listener
	go acceptAll(listener, s.attach)
	return nil
}

// hideIfIdle reports whether the scope was idle with its socket hidden already.
// Hiding comes first, so that a client who has just connected is not cut off.
func (s *scope) hideIfIdle() (idle, wasHidden bool) {
	if !s.idle() {
		return false, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	wasHidden = !s.listener.Intact()
	s.listener.Hide()
	return true, wasHidden
}

func (s *scope) stopListening() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.listener != nil {
		s.listener.Close()
	}
}

// unlock tells those who wait for the scope's end that it has come.
func (s *scope) unlock() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listener.Unlock()
}
