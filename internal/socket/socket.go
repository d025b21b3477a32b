package socket

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpbridge/mcpbridge/internal/store"
)

// ErrTaken reports that another daemon has the socket.
var ErrTaken = errors.New("a daemon is already running on this socket; " +
	"see `mcpbridge status`, or end it with `mcpbridge stop --all`")

// A Listener is a socket whose lock this process holds. The lock file is never
// deleted, and only its holder unlinks the socket.
type Listener struct {
	path     string
	listener *net.UnixListener
	file     fs.FileInfo
	lock     *flock.Flock
}

// Listen takes the socket at path.
func Listen(path string) (*Listener, error) {
	l := &Listener{path: path, lock: flock.New(lockPath(path))}
	err := l.take()
	if err == nil {
		return l, nil
	}
	l.Unlock()
	if errors.Is(err, ErrTaken) {
		return nil, err
	}
	return nil, fmt.Errorf("cannot listen on %s: %w; set %s to another path", path, err, Variable)
}

func lockPath(path string) string { return path + ".lock" }

func (l *Listener) take() error {
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	locked, err := store.TakeLock(l.lock)
	if err != nil {
		return err
	}
	if !locked {
		return ErrTaken
	}
	return l.bind()
}

func (l *Listener) bind() (err error) {
	if info, err := os.Lstat(l.path); err == nil {
		if info.Mode().Type() != fs.ModeSocket {
			return errors.New("something that is not a socket is there")
		}
		if conn, err := Dial(l.path); err == nil {
			_ = conn.Close()
			return ErrTaken
		}
		_ = os.Remove(l.path) // binding reports the trouble
	}
	if l.listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: l.path, Net: "unix"}); err != nil {
		return err
	}
	l.listener.SetUnlinkOnClose(false)
	if l.file, err = os.Lstat(l.path); err != nil {
		return err
	}
	return os.Chmod(l.path, 0o600) // until now, the peer check kept others out
}

// Accept returns the next connection of this user's. It fails only once the listener is closed.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		conn, err := l.listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil, err
		case err != nil: // out of descriptors, for now
			time.Sleep(50 * time.Millisecond)
		case checkPeer(conn) != nil:
			_ = conn.Close()
		default:
			return conn, nil
		}
	}
}

// Intact reports whether the socket is still in its place.
func (l *Listener) Intact() bool {
	now, err := os.Lstat(l.path)
	return err == nil && os.SameFile(now, l.file)
}

// Hide takes the socket away from new clients. Those that have connected are still accepted.
func (l *Listener) Hide() {
	if l.Intact() {
		_ = os.Remove(l.path)
	}
}

// Close stops listening but keeps the lock, so that no daemon takes the socket before its servers are gone.
func (l *Listener) Close() {
	l.Hide()
	_ = l.listener.Close()
}

// Unlock lets another daemon have the socket.
func (l *Listener) Unlock() { _ = l.lock.Close() }

// Held reports whether a daemon holds the lock of the socket at path.
func Held(path string) bool { return store.Locked(lockPath(path)) }

// ErrStranger reports a socket with another user at its other end.
var ErrStranger = errors.New("another user is at the other end of the socket")

// Dial connects to this user's daemon at path.
func Dial(path string) (net.Conn, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	if err := checkPeer(conn); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("%s: %w; set %s to a path of yours", path, err, Variable)
	}
	return conn, nil
}

func checkPeer(conn *net.UnixConn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	uid := -1
	if err := raw.Control(func(fd uintptr) { uid = peerUID(int(fd)) }); err != nil || uid != os.Getuid() {
		return ErrStranger
	}
	return nil
}
