package rpc

import (
	"errors"
	"math"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// What a backlog of unwritten bytes says about the peer.
const (
	caughtUpBelow = 256 << 10 // it is waiting for us
	patientBelow  = 1 << 20   // it costs so little that it may pause for ever
	behindAbove   = 4 << 20   // it gets no more work done
)

// Bounds on what piles up, beside results, while the peer is behind.
const (
	maxNotificationBytes = 16 << 20
	maxOutOfTurnBytes    = 1 << 20
)

// patience is how long a peer may read nothing while more than patientBelow waits for it.
const patience = time.Minute

var errStoppedReading = errors.New("the peer stopped reading")

// An output queues messages for the peer, and knows how well it keeps up.
type output struct {
	conn   net.Conn
	queue  *wire.Writer
	failed atomic.Bool // a write failed, so nothing more is sent

	// These count from when the peer was last seen not to be behind.
	notificationBytes atomic.Int64
	outOfTurnBytes    atomic.Int64
}

func newOutput(conn net.Conn) *output {
	o := &output{conn: conn}
	o.queue = wire.NewWriter(o)
	return o
}

func (o *output) caughtUp() bool { return o.queue.Backlog() < caughtUpBelow }

// behind also holds for a peer that can never catch up.
func (o *output) behind() bool {
	if o.failed.Load() || o.queue.Backlog() > behindAbove {
		return true
	}
	o.notificationBytes.Store(0)
	o.outOfTurnBytes.Store(0)
	return false
}

func (o *output) waitUntilNotBehind() error { return o.queue.Wait(behindAbove) }

func (o *output) send(m wire.Message) error { return o.queue.SendMessage(m) }

// notify drops m rather than wait, as its sender may be working for other peers too.
func (o *output) notify(m wire.Message) {
	const envelope = 40
	size := int64(envelope + len(m.Method) + len(m.Params))
	if o.behind() && o.notificationBytes.Add(size) > maxNotificationBytes {
		return
	}
	_ = o.send(m) // the reader notices a dead connection
}

// throttleReader blocks while the peer keeps asking for refusals that it does
// not read. It fails once nothing more can be sent.
func (o *output) throttleReader() error {
	if o.outOfTurnBytes.Load() <= maxOutOfTurnBytes {
		return o.queue.Wait(math.MaxInt)
	}
	o.outOfTurnBytes.Store(0)
	return o.waitUntilNotBehind()
}

// SyscallConn is the queue's way to the connection for a write that does not wait.
func (o *output) SyscallConn() (syscall.RawConn, error) {
	if conn, ok := o.conn.(syscall.Conn); ok {
		return conn.SyscallConn()
	}
	return nil, errors.ErrUnsupported
}

// Write is the queue's way to the connection.
func (o *output) Write(data []byte) (int, error) {
	n, err := o.writePatiently(data)
	if err != nil {
		o.failed.Store(true)
	}
	return n, err
}

// writePatiently hangs up on a peer that has stopped reading.
//
// The kernel wakes a writer only when most of its buffer is free. Trying again
// at intervals sees the progress of a peer that is slower than that. Progress still shows
// only in steps, of about 36 KB on Linux, so reading less counts as reading nothing.
func (o *output) writePatiently(data []byte) (int, error) {
	const tries = 10
	defer func() { _ = o.conn.SetWriteDeadline(time.Time{}) }() // for peerGone
	written := 0
	for fruitless := 0; fruitless < tries; {
		_ = o.conn.SetWriteDeadline(time.Now().Add(patience / tries))
		n, err := o.conn.Write(data[written:])
		written += n
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return written, err
		}
		if n > 0 || o.queue.Backlog() < patientBelow {
			fruitless = 0
		} else {
			fruitless++
		}
	}
	_ = o.conn.Close()
	return written, errStoppedReading
}

// peerGone tells a closed connection from a half-closed one, where an empty write succeeds.
func (o *output) peerGone() bool {
	_, err := o.conn.Write(nil)
	return err != nil && !errors.Is(err, os.ErrDeadlineExceeded)
}

// close sends what is left, if the peer takes it promptly.
func (o *output) close() error {
	giveUp := time.AfterFunc(time.Second, func() { _ = o.conn.Close() })
	defer giveUp.Stop()
	_ = o.queue.Wait(0)
	return o.conn.Close()
}
