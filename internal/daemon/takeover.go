package daemon

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/socket"
)

// startOrTakeOver also returns the scopes of a daemon that has made way.
func startOrTakeOver(ctx context.Context, opts Options) (*server, []control.Opening, error) {
	var folder socket.Folder
	if opts.Socket == "" {
		var err error
		if folder, err = socket.DefaultFolder(opts.State); err != nil {
			return nil, nil, err
		}
	}
	var inherited []control.Opening
	// A command may start another daemon just as one has made way.
	const tries = 5
	for range tries {
		if opts.Service != nil {
			scopes, err := askToMakeWay(ctx, inTheWay(opts, folder))
			if err != nil {
				return nil, nil, err
			}
			inherited = append(inherited, scopes...)
		}
		sv, err := start(opts, folder)
		if !errors.Is(err, socket.ErrTaken) || opts.Service == nil {
			return sv, inherited, err
		}
	}
	return nil, nil, socket.ErrTaken
}

// inTheWay returns the socket whose holder a service has to take over from.
func inTheWay(opts Options, folder socket.Folder) string {
	switch {
	case opts.Socket != "":
		return opts.Socket
	case opts.Private:
		return folder.Running().Scope(opts.First.Source, opts.First.FollowsDir)
	}
	return folder.Running().Control()
}

// askToMakeWay returns once the socket is free. It fails if a service has it.
func askToMakeWay(ctx context.Context, path string) ([]control.Opening, error) {
	var handed control.HandedOver
	err := askAndAwait(ctx, path, func(conn *control.Conn) (ending bool, err error) {
		result, err := conn.Call(ctx, "handover", struct{}{})
		if _, refused := errors.AsType[control.RemoteError](err); refused {
			return false, socket.ErrTaken
		}
		if errors.Is(err, control.ErrSilent) {
			return false, err
		}
		_ = rawjson.Unmarshal(result, &handed) // there is none if it was ending anyway
		return true, nil
	})
	return handed.Scopes, err
}

// askAndAwait asks the holder of a socket to end, and waits for its lock, which it gives up last.
func askAndAwait(ctx context.Context, path string, ask func(*control.Conn) (ending bool, err error)) error {
	var asked fs.FileInfo // the socket on which it was asked
	for ; socket.Held(path); time.Sleep(pollEvery) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		file, err := os.Lstat(path)
		switch {
		case err != nil || asked != nil && sameSocket(file, asked):
			continue
		case asked != nil: // a successor has the lock already
			return nil
		}
		conn, err := Dial(path)
		if err != nil {
			return err
		}
		if conn == nil {
			continue
		}
		client := control.Connect(conn, control.Callbacks{})
		ending, err := ask(client)
		client.Close()
		if err != nil || !ending {
			return err
		}
		asked = file
	}
	return nil
}

// sameSocket also compares times, since a new file may get the number of one that was deleted.
func sameSocket(a, b fs.FileInfo) bool { return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) }
