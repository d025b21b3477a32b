package control

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"net"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// cancelGrace is how long a client waits for the daemon's account of cancelled work.
const cancelGrace = 3 * time.Second

var errDaemonGone = errors.New(
	"the daemon went away before it answered, so the outcome of any call is unknown; see `mcpbridge logs`")

// A RemoteError is the daemon's answer to a request that failed.
type RemoteError = rpc.RemoteError

// Callbacks are how a client hears from the daemon during a request.
type Callbacks struct {
	// Event is called in order, and holds up the connection while it runs.
	Event func(tool.Event)
	// Approve and Elicit must be set if a request offers to answer. Their
	// context ends with that request.
	Approve func(context.Context, tool.Approval) (tool.Answer, error)
	Elicit  func(context.Context, Question) (json.RawMessage, error)
}

// A Conn is a client's connection to a daemon. It makes one request at a time.
type Conn struct {
	rpc       *rpc.Conn
	watched   *WatchedConn
	callbacks Callbacks
	current   atomic.Pointer[pending] // the latest request
	calling   atomic.Int32
	prompt    prompt
}

// A pending is a client's request.
type pending struct {
	ctx      context.Context // ends with it
	deadline *deadline
}

// Connect speaks to the daemon at the other end of conn.
func Connect(conn net.Conn, callbacks Callbacks) *Conn {
	c := &Conn{callbacks: callbacks}
	c.current.Store(&pending{ctx: context.Background(), deadline: new(deadline)})
	c.watched = Watch(conn, func() bool { return c.calling.Load() > 0 }, c.ping)
	c.rpc = rpc.Open(context.Background(), c.watched, rpc.Options{
		Handle:     c.answer,
		Notified:   c.notified,
		MaxMessage: math.MaxInt,
	})
	return c
}

func (c *Conn) ping() {
	_, _ = c.rpc.Call(context.Background(), PingMethod, json.RawMessage(PingParams))
}

func (c *Conn) notified(notification *rpc.Request) {
	if notification.Method == withdrawMethod {
		c.prompt.withdraw(rawjson.Text(notification.Params, "question"))
	}
	if notification.Method != "run/event" || c.callbacks.Event == nil {
		return
	}
	var event tool.Event
	if err := rawjson.Unmarshal(notification.Params, &event); err != nil || c.prompt.putAside(event) {
		return
	}
	defer c.current.Load().deadline.pause()() // its reader may be a pager
	c.callbacks.Event(event)
}

func (c *Conn) answer(_ context.Context, request *rpc.Request) (json.RawMessage, error) {
	current := c.current.Load()
	defer current.deadline.pause()()
	ctx := current.ctx
	switch request.Method {
	case "run/approve":
		var approval tool.Approval
		if err := rawjson.Unmarshal(request.Params, &approval); err != nil {
			return nil, err
		}
		ctx, closePrompt := c.prompt.open(ctx, approval.Question, c.callbacks.Event)
		defer closePrompt()
		answer, err := c.callbacks.Approve(ctx, approval)
		return rawjson.Marshal(answer), err
	case "run/elicit":
		var question Question
		if err := rawjson.Unmarshal(request.Params, &question); err != nil {
			return nil, err
		}
		return c.callbacks.Elicit(ctx, question)
	}
	return nil, errors.New("the client cannot answer " + request.Method)
}

// Call makes a request. When ctx ends it has the daemon cancel the work, and
// still returns the daemon's account of it if that comes promptly.
func (c *Conn) Call(ctx context.Context, method string, params any) (json.RawMessage, error) {
	asking, stopAsking := context.WithCancel(ctx)
	defer c.prompt.await()
	defer stopAsking()
	waiting, giveUp := context.WithCancelCause(context.WithoutCancel(ctx))
	defer giveUp(nil)
	deadline := startDeadline(params, func() { giveUp(errOverdue) })
	defer deadline.stop()
	c.current.Store(&pending{ctx: asking, deadline: deadline})
	c.calling.Add(1)
	defer c.calling.Add(-1)

	stop := context.AfterFunc(ctx, func() {
		time.AfterFunc(cancelGrace, func() { giveUp(nil) })
		_, _ = c.rpc.Call(waiting, "cancel", nil)
	})
	defer stop()

	result, err := c.rpc.Call(waiting, method, wire.OneLine(rawjson.Marshal(params)))
	switch {
	case errors.Is(err, errOverdue):
		c.Close() // or the work could still begin
	case errors.Is(err, rpc.ErrClosed) && c.watched.Silent():
		return nil, ErrSilent
	case errors.Is(err, rpc.ErrClosed):
		return nil, errDaemonGone
	}
	return result, err
}

// Close hangs up, which cancels any work.
func (c *Conn) Close() { c.rpc.Close() }

// Closed reports whether the connection can no longer be used.
func (c *Conn) Closed() bool { return c.rpc.Err() != nil }
