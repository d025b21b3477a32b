package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/socket"
)

// OnDemandFlag is the flag of serve with which [Launch] starts a daemon. That
// daemon writes any failure to start on descriptor 3, and closes it when ready.
const OnDemandFlag = "on-demand"

// Find connects to a running daemon. The connection is nil if there is none.
func Find(paths socket.Paths) (net.Conn, error) {
	for _, path := range paths.All() {
		if conn, err := socket.Dial(path); err == nil || errors.Is(err, socket.ErrStranger) {
			return conn, err
		}
	}
	return nil, nil
}

// Launch starts a daemon on path and connects to it. Commands may race: the
// socket's lock picks one daemon, and all of them get that one.
func Launch(ctx context.Context, source config.Source, path string) (net.Conn, error) {
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if !socket.Held(path) { // else one is starting, stopping or mending its socket
			if err := spawn(source, path, deadline); err != nil {
				return nil, err
			}
		}
		if conn, err := socket.Dial(path); err == nil || errors.Is(err, socket.ErrStranger) {
			return conn, err
		}
	}
	return nil, fmt.Errorf("the daemon does not answer on %s; see `mcpbridge logs`, or use --no-daemon", path)
}

func spawn(source config.Source, path string, deadline time.Time) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	report, childEnd, err := os.Pipe()
	if err != nil {
		return err
	}
	defer report.Close()
	cmd := &exec.Cmd{
		Path: self, Args: []string{os.Args[0], "serve", "--" + OnDemandFlag, path}, Dir: source.Dir,
		// A daemon that a server's tool starts is not that server's stray.
		Env:        slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, proc.MarkVariable+"=") }),
		ExtraFiles: []*os.File{childEnd}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if source.Explicit {
		cmd.Args = append(cmd.Args, "--config", source.File)
	}
	closeInherited()
	err = cmd.Start()
	if _ = childEnd.Close(); err != nil {
		return fmt.Errorf("cannot start the daemon: %w", err)
	}
	go func() { _ = cmd.Wait() }()
	_ = report.SetReadDeadline(deadline)
	if failure, _ := io.ReadAll(report); len(failure) > 0 {
		return fmt.Errorf("the daemon could not start: %s", failure)
	}
	return nil
}

// closeInherited keeps the caller's descriptors from the daemon, which would
// hold a script's lock or pipe open for as long as it lives.
func closeInherited() {
	entries, _ := os.ReadDir("/dev/fd")
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

// Private starts a daemon inside this process, and returns a connection to it.
func Private(opts Options) (net.Conn, *Daemon, error) {
	d, err := Open(opts)
	if err != nil {
		return nil, nil, err
	}
	ours, theirs := net.Pipe()
	d.Attach(theirs)
	return ours, d, nil
}
