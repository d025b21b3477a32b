package control

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"net"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// Callbacks are how a client hears from the daemon during a request.
type Callbacks struct {
	// Event is called in order, and holds up the connection while it runs.
	Event func(bridge.Event)
	// Approve and Elicit must be set if a request offers to answer. Their
	// context ends with that request.
	Approve func(context.Context, bridge.Approval) (bridge.Answer, error)
	Elicit  func(context.Context, Question) (json.RawMessage, error)
}

// A Conn is a client's connection to a daemon. It makes one request at a time.
type Conn struct {
	peer
	callbacks Callbacks
	current   atomic.Pointer[context.Context]
}

// Connect speaks to the daemon at the other end of conn.
func Connect(conn net.Conn, callbacks Callbacks) *Conn {
	c := &Conn{callbacks: callbacks}
	c.start(context.Background(), conn, math.MaxInt, c.handle, func() {})
	return c
}

func (c *Conn) handle(_ context.Context, request *jsonrpc2.Request) {
	if request.Notif {
		var event bridge.Event
		if request.Method == "run/event" && c.callbacks.Event != nil && rawjson.Unmarshal(*request.Params, &event) == nil {
			c.callbacks.Event(event)
		}
		return
	}
	ctx := *c.current.Load()
	go func() {
		result, err := c.answer(ctx, request)
		c.reply(ctx, request, result, err)
	}()
}

func (c *Conn) answer(ctx context.Context, request *jsonrpc2.Request) (json.RawMessage, error) {
	var approval bridge.Approval
	var question Question
	switch {
	case request.Method == "run/approve" && rawjson.Unmarshal(*request.Params, &approval) == nil:
		answer, err := c.callbacks.Approve(ctx, approval)
		return rawjson.Marshal(answer), err
	case request.Method == "run/elicit" && rawjson.Unmarshal(*request.Params, &question) == nil:
		return c.callbacks.Elicit(ctx, question)
	}
	return nil, errors.New("the client cannot answer " + request.Method)
}

// Call makes a request. When ctx ends it has the daemon cancel the work, and
// still returns the daemon's account of it if that comes promptly.
func (c *Conn) Call(ctx context.Context, method string, params any) (json.RawMessage, error) {
	waiting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	asking, stopAsking := context.WithCancel(ctx)
	defer stopAsking()
	c.current.Store(&asking)
	defer context.AfterFunc(ctx, func() {
		time.AfterFunc(3*time.Second, giveUp)
		_, _ = c.call(waiting, "cancel", nil)
	})()
	result, err := c.call(waiting, method, wire.OneLine(rawjson.Marshal(params)))
	if errors.Is(err, errHungUp) {
		err = errors.New("the daemon went away before it answered, so the outcome of any call is unknown; see `mcpbridge logs`")
	}
	return result, err
}

// Close hangs up, which cancels any work.
func (c *Conn) Close() { _ = c.conn.Close() }

// Closed reports whether the connection can no longer be used.
func (c *Conn) Closed() bool { return c.silent.Err() != nil }
