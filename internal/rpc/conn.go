package rpc

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"net"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// A Request is a request or a notification from the peer.
type Request struct {
	// Conn is where it came from, for calls and notifications in return.
	Conn *Conn
	// ID is as the peer wrote it, and nil in a notification.
	ID     json.RawMessage
	Method string
	// Params is valid JSON, or nil if there were none.
	Params json.RawMessage
}

// Options say how a [Conn] treats what it receives. Only Handle is required.
type Options struct {
	// Handle answers a request, on a goroutine of its own. The result is valid
	// JSON without line breaks, and must not change afterwards; nil means null.
	Handle func(context.Context, *Request) (json.RawMessage, error)
	// Notified gets the notifications in order, and holds up the connection
	// while it runs. Without it they go to Handle, whose answer is dropped.
	Notified func(*Request)
	// Panicked is told of a panic in Handle, and returns the message for the peer.
	Panicked func(request *Request, value any, stack []byte) string
	// MaxMessage bounds a line from the peer, in bytes; 0 means [wire.MaxMessage].
	MaxMessage int
	// Spill, if set, bounds the memory of the results that wait for the peer.
	Spill *Spill
}

// A Conn is one end of a connection. Its methods may be called concurrently.
type Conn struct {
	opts     Options
	library  *jsonrpc2.Conn
	stream   *stream
	out      *output
	requests *requests
	calls    *calls
	unread   atomic.Int64
}

// Open begins to read from conn and to answer its requests. The handlers'
// contexts have the values of ctx, but do not end with it; see [Conn.Serve].
func Open(ctx context.Context, conn net.Conn, opts Options) *Conn {
	ctx = context.WithoutCancel(ctx)
	c := &Conn{
		opts:  opts,
		out:   newOutput(conn),
		calls: newCalls(),
	}
	c.requests = newRequests(ctx, c)
	c.stream = &stream{
		conn:  c,
		in:    wire.NewReader(conn, opts.MaxMessage),
		ready: make(chan struct{}),
	}
	c.library = jsonrpc2.NewConn(ctx, c.stream, c.stream,
		jsonrpc2.OnRecv(c.stream.onRecv),
		jsonrpc2.OnSend(c.stream.onSend),
		jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	close(c.stream.ready)
	return c
}

// Serve returns when the connection has closed and its handlers have returned.
// If ctx ends first, it cancels the requests with ctx's cause, sends their
// answers and closes the connection.
func (c *Conn) Serve(ctx context.Context) {
	select {
	case <-c.library.DisconnectNotify():
	case <-ctx.Done():
		c.requests.stop(context.Cause(ctx))
	}
	c.requests.wait()
	c.Close()
}

// Close cancels the peer's requests, and hangs up. The peer has a second to take what is left.
func (c *Conn) Close() {
	_ = c.library.Close() // it fails only if it is closed already
}

// Notify sends a notification, whose params are valid JSON without line breaks.
// It is dropped if the peer is behind and 16 MiB of them have piled up meanwhile.
func (c *Conn) Notify(method string, params json.RawMessage) {
	c.out.notify(wire.Message{
		Method: method,
		Params: params,
	})
}

// Behind reports whether much is waiting for the peer to read it. That is the
// time to skip a notification that the next one would replace.
func (c *Conn) Behind() bool { return c.out.behind() }

// Busy reports whether a request of the peer's is unanswered, or a message unsent.
func (c *Conn) Busy() bool { return c.requests.count() > 0 || c.out.queue.Backlog() > 0 }

// Err returns why the peer can answer no more calls, or nil while it can.
func (c *Conn) Err() error { return context.Cause(c.calls.answerable) }

// awaitAnswers keeps a peer that has closed only its writing side until it has its answers.
func (c *Conn) awaitAnswers() {
	if !c.Busy() {
		return
	}
	sent := make(chan struct{})
	go func() {
		c.requests.wait()
		_ = c.out.queue.Wait(0)
		close(sent)
	}()
	probe := time.NewTicker(50 * time.Millisecond)
	defer probe.Stop()
	for !c.out.peerGone() {
		select {
		case <-sent:
			return
		case <-probe.C:
		}
	}
}
