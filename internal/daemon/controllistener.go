package daemon

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/socket"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

// A controlListener makes a process the daemon of a state directory. It is the socket on
// which commands have their scopes opened, and the claim that says where that is.
type controlListener struct {
	path     string
	state    store.Dir
	listener *socket.Listener
	claim    *store.Claim // nil if the state directory cannot be written
	sessions sync.WaitGroup
}

// listenForControl fails with [socket.ErrTaken] if there is a daemon already.
func listenForControl(state store.Dir, path string) (*controlListener, error) {
	claim, err := state.Claim(path)
	if errors.Is(err, store.ErrClaimed) {
		return nil, socket.ErrTaken
	}
	socket.RemoveAbandoned(filepath.Dir(path))
	listener, err := socket.Listen(path)
	if err != nil {
		if claim != nil {
			claim.Release()
		}
		return nil, err
	}
	return &controlListener{path: path, state: state, listener: listener, claim: claim}, nil
}

// accept serves connections in the background, until the listener is closed.
func (l *controlListener) accept(ctx context.Context, serve func(context.Context, net.Conn)) {
	listener := l.listener
	l.sessions.Go(func() {
		acceptAll(listener, func(conn net.Conn) {
			l.sessions.Go(func() { serve(ctx, conn) })
		})
	})
}

// relisten puts back what was deleted, and reports whether the socket was.
func (l *controlListener) relisten() (remade bool, err error) {
	if l.claim != nil && !l.claim.Intact() {
		if claim, err := l.state.Claim(l.path); err == nil {
			l.claim.Release()
			l.claim = claim
		}
	}
	if l.listener.Intact() {
		return false, nil
	}
	listener, err := relisten(l.listener, l.path)
	if err != nil {
		return false, err
	}
	l.listener = listener
	return true, nil
}

// release lets another process be the daemon.
func (l *controlListener) release() {
	l.listener.Close()
	if l.claim != nil {
		l.claim.Release()
	}
	l.listener.Unlock()
}
