package socket

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"
)

// ErrTaken reports that another daemon has the socket.
var ErrTaken = errors.New("a daemon is already running on this socket; " +
	"see `mcpbridge status`, end it with `mcpbridge stop --all`, or set MCPBRIDGE_SOCKET to a path for a second one")

// A Listener is a socket whose lock this process holds. Only the holder unlinks the socket.
type Listener struct {
	path     string
	listener *net.UnixListener
	file     fs.FileInfo
	lock     lock
}

// Listen takes the socket at path.
func Listen(path string) (*Listener, error) {
	l := &Listener{path: path, lock: lockOf(path)}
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

func (l *Listener) take() error {
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	if err := l.lock.take(); err != nil {
		return err
	}
	if err := removeDead(l.path); err != nil {
		return err
	}
	return l.bind()
}

func (l *Listener) bind() (err error) {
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
		case !peerOf(conn).isUs():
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
func (l *Listener) Unlock() { l.lock.release() }

// ErrStranger reports a socket with another user at its other end.
var ErrStranger = errors.New("another user is at the other end of the socket")

// Dial connects to this user's daemon at path.
func Dial(path string) (net.Conn, error) {
	conn, err := dial(path)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

func dial(path string) (*net.UnixConn, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	if !peerOf(conn).isUs() {
		_ = conn.Close()
		return nil, fmt.Errorf("%s: %w; set %s to a path of yours", path, ErrStranger, Variable)
	}
	return conn, nil
}

// A peer is the process at the other end of a connection. Its pid is 0 if it cannot be seen from here.
type peer struct{ uid, pid int }

var unknownPeer = peer{uid: -1}

func (p peer) isUs() bool { return p.uid == os.Getuid() }

func peerOf(conn *net.UnixConn) peer {
	found := unknownPeer
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { found = peerAt(int(fd)) })
	}
	return found
}

// PeerPID returns the process at the other end of a connection, or 0 if that is not known.
func PeerPID(conn net.Conn) int {
	if unix, is := conn.(*net.UnixConn); is {
		return peerOf(unix).pid
	}
	return 0
}
