package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/socket"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

const (
	pollEvery = 3 * time.Millisecond
	// endingWait is longer than a daemon takes to drain and stop its servers, by default.
	endingWait = 45 * time.Second
)

// Sockets are the places where a command may find its daemon.
type Sockets struct {
	// Own are for a scope that follows the command's directory, and Shared for one that does not.
	Own, Shared []string
	// Control is the daemon's own socket. It is "" if $MCPBRIDGE_SOCKET names the only one, which is then Own.
	Control string
}

// Locate returns the sockets for a source. Where the daemon was started with
// another runtime directory than this command's, there are those of both.
func Locate(state store.Dir, source config.Source) (Sockets, error) {
	private, err := socket.Private()
	if private != "" || err != nil {
		return Sockets{Own: []string{private}}, err
	}
	ours, err := socket.DefaultFolder(state)
	if err != nil {
		return Sockets{}, err
	}
	running := ours.Running()
	sockets := Sockets{Control: running.Control()}
	for _, folder := range slices.Compact([]socket.Folder{running, ours}) {
		sockets.Own = append(sockets.Own, folder.Scope(source, true))
		sockets.Shared = append(sockets.Shared, folder.Scope(source, false))
	}
	return sockets, nil
}

// Scope returns the sockets of the command's scope, in the order to try them.
func (s Sockets) Scope(followsDir bool) []string {
	if followsDir {
		return s.Own
	}
	return slices.Concat(s.Own, s.Shared)
}

// All returns the sockets that lead to a daemon of the command's, whichever scopes that has open.
func (s Sockets) All() []string {
	if s.Control == "" {
		return s.Own
	}
	return append(s.Scope(false), s.Control)
}

// Dial connects to the first of paths that is listening. The connection is nil if none is.
func Dial(paths ...string) (net.Conn, error) {
	for _, path := range paths {
		if conn, err := socket.Dial(path); err == nil || errors.Is(err, socket.ErrStranger) {
			return conn, err
		}
	}
	return nil, nil
}

// Connect returns a connection to a scope. It has the daemon open that, or starts
// the daemon. Commands may race: a lock picks one daemon, and all of them get that one.
func Connect(ctx context.Context, state store.Dir, opening control.Opening) (net.Conn, error) {
	deadline := time.Now().Add(endingWait)
	for try := 0; ; try++ {
		sockets, err := Locate(state, opening.Source)
		if err != nil {
			return nil, err
		}
		paths := sockets.Scope(opening.FollowsDir)
		if conn, err := Dial(paths...); conn != nil || err != nil {
			return conn, err
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if time.Now().After(deadline) {
			return nil, fmt.Errorf("the daemon does not answer on %s; see `mcpbridge logs`, or use --no-daemon",
				paths[0])
		}
		if try > 0 {
			time.Sleep(pollEvery)
		}
		if err := bringUp(ctx, state, sockets, opening); err != nil {
			return nil, err
		}
	}
}

// bringUp does nothing while a daemon is starting, ending or mending its socket.
func bringUp(ctx context.Context, state store.Dir, sockets Sockets, opening control.Opening) error {
	if sockets.Control == "" {
		if socket.Held(sockets.Own[0]) {
			return nil
		}
		return launch(launchOrder{Opening: opening, Socket: sockets.Own[0]})
	}
	opening.Environment = nil // a daemon that serves everyone keeps no one's
	conn, err := Dial(sockets.Control)
	if err != nil {
		return err
	}
	if conn != nil {
		return askToOpen(ctx, conn, opening)
	}
	if _, running := state.Daemon(); running || socket.Held(sockets.Control) {
		return nil
	}
	return launch(launchOrder{Opening: opening})
}

func askToOpen(ctx context.Context, conn net.Conn, opening control.Opening) error {
	client := control.Connect(conn, control.Callbacks{})
	defer client.Close()
	_, err := client.Call(ctx, "scope/open", opening)
	if _, refused := errors.AsType[control.RemoteError](err); refused || errors.Is(err, control.ErrSilent) {
		return err
	}
	return nil // or the daemon was ending
}
