package control

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"
)

const (
	lookEvery = time.Second
	// silentLooks is how many looks in a row may find nothing. The first sends a ping.
	silentLooks = 5
)

// ErrSilent reports a daemon that does not even answer a ping.
var ErrSilent = errors.New("the daemon shows no sign of life, as if it were suspended, so the outcome of any call " +
	"is unknown; run `mcpbridge stop --all`, and the next command starts a new one")

// A ping cancels no request. Every release answers that at once, however busy it is.
const (
	PingMethod = "cancel"
	PingParams = `{"id":{}}`
)

// A WatchedConn is a client's connection that closes itself if the daemon falls silent.
// It counts looks and not time, so a client that was itself held up does not blame the daemon.
type WatchedConn struct {
	net.Conn
	waiting func() bool
	ping    func()
	looks   int // since the daemon was heard, or nothing was expected of it
	silent  atomic.Bool
}

// Watch watches conn whenever waiting reports that an answer is due. ping sends a ping, and may block.
func Watch(conn net.Conn, waiting func() bool, ping func()) *WatchedConn {
	_ = conn.SetReadDeadline(time.Now().Add(lookEvery))
	return &WatchedConn{Conn: conn, waiting: waiting, ping: ping}
}

func (w *WatchedConn) Read(data []byte) (int, error) {
	for {
		n, err := w.Conn.Read(data)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			w.looks = 0
			return n, err
		}
		w.looks++
		switch {
		case !w.waiting():
			w.looks = 0
		case w.looks == 1:
			go w.ping()
		case w.looks == silentLooks:
			w.silent.Store(true)
			_ = w.Close()
			return 0, ErrSilent
		}
		_ = w.SetReadDeadline(time.Now().Add(lookEvery))
	}
}

// Silent reports whether the connection was closed for the daemon's silence.
func (w *WatchedConn) Silent() bool { return w.silent.Load() }
