package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

const (
	// keepAliveEvery keeps proxies and clients from giving up on a quiet answer.
	keepAliveEvery = 15 * time.Second
	// mostUnread bounds the notifications that wait for a client that does not read.
	mostUnread = 16 << 20
)

// An exchange is the answer to one HTTP request. It is plain JSON, unless
// something has to be sent before the result: then it is a stream. It implements [Peer].
type exchange struct {
	w       http.ResponseWriter
	r       *http.Request
	id      json.RawMessage
	session *session // takes the answers to questions
	// draining is closed when the endpoint takes no more requests, and so no more answers.
	draining <-chan struct{}

	mu     sync.Mutex
	events *wire.Writer // nil until it is a stream
	pings  *time.Timer
	closed bool
}

// admits reports whether the client can be served, and else says why not.
func (x *exchange) admits(client *Client) bool {
	err := client.check()
	if err != nil {
		x.refuse(http.StatusNotFound, mcp.INVALID_REQUEST, err.Error())
	}
	return err == nil
}

func (x *exchange) refuse(status int, code int64, message string) {
	x.answer(status, nil, &rpc.Error{Code: code, Message: "mcpbridge: " + message})
}

// answer sends the result or the failure. The status is lost if a stream has begun.
func (x *exchange) answer(status int, result json.RawMessage, failure *rpc.Error) {
	m := wire.Message{ID: x.id, Result: result}
	if m.ID == nil {
		m.ID = json.RawMessage("null")
	}
	if failure != nil {
		m.Error = rawjson.Marshal(failure)
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.events != nil {
		x.send(m)
		x.closed = true
		return
	}
	x.closed = true
	line := m.Line()
	size := 0
	for _, part := range line {
		size += len(part)
	}
	x.w.Header().Set("Content-Type", "application/json")
	x.w.Header().Set("Content-Length", strconv.Itoa(size))
	x.w.WriteHeader(status)
	for _, part := range line {
		_, _ = x.w.Write(part) // it fails only if the client has gone
	}
}

// stream begins the stream, with a comment so that the client has its headers.
func (x *exchange) stream() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.write([]byte(":\n\n"))
}

// keepAlive has a comment sent at intervals, until the exchange is closed.
func (x *exchange) keepAlive() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.closed {
		return
	}
	x.pings = time.AfterFunc(keepAliveEvery, func() {
		x.stream()
		x.keepAlive()
	})
}

// send queues a message. The caller holds mu.
func (x *exchange) send(m wire.Message) {
	x.write(slices.Concat([][]byte{[]byte("event: message\ndata: ")}, m.Line(), [][]byte{[]byte("\n")})...)
}

// write queues an event. The caller holds mu.
func (x *exchange) write(parts ...[]byte) {
	if x.closed {
		return
	}
	if x.events == nil {
		x.w.Header().Set("Content-Type", "text/event-stream")
		x.w.Header().Set("Cache-Control", "no-cache")
		x.w.Header().Set("X-Accel-Buffering", "no")
		x.events = wire.NewWriter(flushing{x.w})
	}
	_ = x.events.Send(parts...) // the request's context ends if the client has gone
}

// Notify drops the notification if the client is far behind.
func (x *exchange) Notify(method string, params json.RawMessage) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.events == nil || x.events.Backlog() < mostUnread {
		x.send(wire.Message{Method: method, Params: wire.OneLine(params)})
	}
}

// Call sends a request on the stream. Its answer comes in a POST of its own.
func (x *exchange) Call(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	id, answer, forget := x.session.expect()
	defer forget()
	x.mu.Lock()
	x.send(wire.Message{ID: id, Method: method, Params: wire.OneLine(params)})
	x.mu.Unlock()
	var err error
	select {
	case m := <-answer:
		if m.Error != nil {
			return nil, rpc.DecodeError(m.Error)
		}
		return m.Result, nil
	case <-x.draining:
		err = errors.New("the bridge is shutting down, and can take no answer")
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	x.Notify(string(mcp.MethodNotificationCancelled), rawjson.With(nil, "requestId", id))
	return nil, err
}

// close returns when all has been sent, after which nothing more is.
func (x *exchange) close() {
	x.mu.Lock()
	x.closed = true
	if x.pings != nil {
		x.pings.Stop()
	}
	x.mu.Unlock()
	if x.events != nil {
		_ = x.events.Wait(0)
	}
}

// flushing sends each write at once.
type flushing struct{ w http.ResponseWriter }

func (f flushing) Write(data []byte) (int, error) {
	n, err := f.w.Write(data)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.w).Flush()
}
