package daemon

import (
	"context"
	"errors"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/socket"
)

const (
	// killAfter is longer than a daemon takes to stop servers that ignore it.
	killAfter = 10 * time.Second
	killWait  = 5 * time.Second
)

var (
	errStuck  = errors.New("the daemon has not stopped this project's servers; `mcpbridge stop --all` ends it")
	errUndead = errors.New("the daemon cannot be killed from here: it may be in another container, " +
		"or wait for a disk or mount that hangs; `mcpbridge logs` has its pid")
)

// Stopped is what [Stop] has done.
type Stopped struct {
	// Any is false if there was nothing to stop.
	Any bool
	// UsedBy is as in [control.ShutDown].
	UsedBy []string
}

// Stop has what holds the socket at path shut down, and returns once its servers are gone.
// With params.All, a daemon that does not end is killed. Its servers are then for [Sweep].
func Stop(ctx context.Context, path string, params control.ShutdownParams) (Stopped, error) {
	if !socket.Held(path) {
		return Stopped{}, nil
	}
	if !params.All {
		return askToStop(ctx, path, params, endingWait)
	}
	stopped, err := askToStop(ctx, path, params, killAfter)
	if !errors.Is(err, errStuck) && !errors.Is(err, control.ErrSilent) {
		return stopped, err
	}
	return Stopped{Any: true}, kill(path)
}

// kill returns once the daemon that has the socket at path is gone.
func kill(path string) error {
	daemon := socket.Holder(path)
	if !daemon.Alive() && socket.Held(path) {
		return errUndead
	}
	daemon.Kill()
	for deadline := time.Now().Add(killWait); daemon.Alive(); time.Sleep(pollEvery) {
		if time.Now().After(deadline) {
			return errUndead
		}
	}
	return nil
}

func askToStop(ctx context.Context, path string, params control.ShutdownParams, limit time.Duration) (Stopped, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errStuck)
	defer cancel()
	stopped := Stopped{Any: true}
	err := askAndAwait(ctx, path, func(conn *control.Conn) (ending bool, err error) {
		result, err := conn.Call(ctx, "shutdown", params)
		if errors.Is(err, control.ErrSilent) { // any other failure may mean that it is gone already
			return false, err
		}
		ending = !rawjson.Bool(result, "spared")
		stopped.UsedBy = rawjson.Texts(rawjson.Get(result, "used_by"))
		stopped.Any = ending || len(stopped.UsedBy) > 0
		return ending, nil
	})
	return stopped, err
}
