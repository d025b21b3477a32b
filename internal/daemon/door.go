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

// A door makes a process the daemon of a state directory. It is the socket on
// which commands have their scopes opened, and the claim that says where that is.
type door struct {
	path     string
	state    store.Dir
	listener *socket.Listener
	claim    *store.Claim // nil if the state directory cannot be written
	sessions sync.WaitGroup
}

// openDoor fails with [socket.ErrTaken] if there is a daemon already.
func openDoor(state store.Dir, path string) (*door, error) {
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
	return &door{path: path, state: state, listener: listener, claim: claim}, nil
}

// accept serves connections in the background, until the door is closed.
func (o *door) accept(ctx context.Context, serve func(context.Context, net.Conn)) {
	listener := o.listener
	o.sessions.Go(func() {
		acceptAll(listener, func(conn net.Conn) {
			o.sessions.Go(func() { serve(ctx, conn) })
		})
	})
}

// mend puts back what was deleted, and reports whether the socket was.
func (o *door) mend() (remade bool, err error) {
	if o.claim != nil && !o.claim.Intact() {
		if claim, err := o.state.Claim(o.path); err == nil {
			o.claim.Release()
			o.claim = claim
		}
	}
	if o.listener.Intact() {
		return false, nil
	}
	listener, err := relisten(o.listener, o.path)
	if err != nil {
		return false, err
	}
	o.listener = listener
	return true, nil
}

// release lets another process be the daemon.
func (o *door) release() {
	o.listener.Close()
	if o.claim != nil {
		o.claim.Release()
	}
	o.listener.Unlock()
}
