package session

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/web"
)

// A Conn is one life of a server: a process, or an HTTP session.
type Conn struct {
	owner  Owner
	output *Output
	id     string // is never the same for two

	life context.Context // ends with the cause of death
	fail context.CancelCauseFunc

	// Set while connecting.
	offer     Offer
	transport transport.Interface
	stdio     *stdio      // nil over HTTP
	web       *web.Client // nil over stdio
	kind      string
	version   string
	hello     json.RawMessage // the answer to initialize or server/discover
	meta      rawjson.Object  // what 2026-07-28 wants in every request's _meta

	ids      atomic.Int64
	answered atomic.Int64 // answers to calls, and reports of their progress

	listed        atomic.Bool // it has answered tools/list
	askedForRoots atomic.Bool
	stray         atomic.Pointer[strayError]

	items     itemCache
	promised  atomic.Pointer[json.RawMessage] // the filter of list changes that it has acknowledged
	listeners sync.Map                        // each *listener, by its request's id

	gaveUp atomic.Pointer[time.Time] // when a call over HTTP was last left unanswered

	settingLevel sync.Mutex
	verbosity    int // of the log level that it was asked for

	answering chan struct{} // has an item for each unsent answer to the server

	mu      sync.Mutex
	flights map[int64]*Flight // by progress token
	called  bool
	alone   atomic.Pointer[Flight] // a traced one that has had the server to itself
}

func newConn(owner Owner, output *Output) *Conn {
	c := &Conn{
		owner:   owner,
		output:  output,
		items:   itemCache{lists: make(map[Kind]cachedList), changes: make(map[Kind]int)},
		id:      rand.Text()[:16],
		flights: make(map[int64]*Flight),

		answering: make(chan struct{}, 256),
	}
	c.life, c.fail = context.WithCancelCause(context.Background())
	return c
}

// Context ends with the connection.
func (c *Conn) Context() context.Context { return c.life }

// Fail ends the connection, unless it has ended. It must still be closed.
func (c *Conn) Fail(cause error) { c.fail(cause) }

// Transport is "stdio", "http" or "sse".
func (c *Conn) Transport() string { return c.kind }

// Version is that of the protocol.
func (c *Conn) Version() string { return c.version }

// PID is 0 for a server that is no child process.
func (c *Conn) PID() int {
	if c.stdio == nil {
		return 0
	}
	return c.stdio.proc.pid
}

// Err returns why the connection has ended, or nil.
func (c *Conn) Err() error {
	if c.life.Err() == nil {
		return nil
	}
	return context.Cause(c.life)
}

// Modern reports whether the version is 2026-07-28 or later.
func (c *Conn) Modern() bool { return mcp.IsModernProtocol(c.version) }

// Close ends the connection, and returns when its processes are gone.
func (c *Conn) Close() {
	c.fail(ErrStopped)
	if c.transport != nil {
		_ = c.transport.Close()
	}
	if c.web != nil {
		c.web.CloseIdleConnections()
	}
}

// awaitExit returns when the processes of a connection that has failed are gone.
func (c *Conn) awaitExit() {
	if c.stdio != nil {
		<-c.stdio.proc.gone
	}
}

// instance is "" for a server that keeps nothing for this connection.
func (c *Conn) instance() string {
	if c.kind == kindHTTP && c.transport.GetSessionId() == "" {
		return ""
	}
	return c.id
}

// request sends one request, and tells the server if the caller stops waiting.
func (c *Conn) request(
	ctx context.Context, method string, params rawjson.Object, header http.Header,
) (json.RawMessage, error) {
	return c.requestAs(ctx, c.ids.Add(1), method, params, header)
}

func (c *Conn) requestAs(
	ctx context.Context, id int64, method string, params rawjson.Object, header http.Header,
) (json.RawMessage, error) {
	if err := cmp.Or(context.Cause(ctx), c.Err()); err != nil {
		return nil, failure.Unsent(err)
	}
	params = c.withMeta(params)
	f := flightOf(ctx)
	if f.traced() {
		f.trace(toServer, wire.Message{ID: rawjson.Number(int(id)), Method: method, Params: params.JSON()})
	}
	var result json.RawMessage
	var err error
	if c.stdio != nil {
		result, err = c.stdio.exchange(ctx, id, method, params.JSON())
	} else {
		result, err = c.overHTTP(ctx, id, method, params, header)
	}
	if f.traced() {
		f.traceAnswer(fromServer, rawjson.Number(int(id)), result, err)
	}
	// On 2026-07-28 over HTTP, dropping the request is the cancellation.
	if err != nil && !failure.IsUnsent(err) && ctx.Err() != nil && (c.stdio != nil || !c.Modern()) {
		c.cancel(f, id, context.Cause(ctx))
	}
	return result, err
}

// parseID reads one of our request ids, which some servers send back as a string. It is 0 for anything else.
func parseID(rawID json.RawMessage) int64 {
	id, _ := strconv.ParseInt(string(bytes.Trim(rawID, `"`)), 10, 64)
	return id
}

func (c *Conn) withMeta(params rawjson.Object) rawjson.Object {
	if !c.Modern() || params.Get("_meta") != nil {
		return params
	}
	return append(slices.Clip(params), rawjson.Member{Key: "_meta", Value: c.meta.JSON()})
}

// cancel takes a nil flight for a request that belongs to no call.
func (c *Conn) cancel(f *Flight, id int64, reason error) {
	notification := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION}
	notification.Method = string(mcp.MethodNotificationCancelled)
	notification.Params.AdditionalFields = map[string]any{"requestId": id, "reason": reason.Error()}
	f.trace(toServer, wire.Message{Method: notification.Method, Params: rawjson.Marshal(notification.Params)})
	ctx, cancel := context.WithTimeout(c.life, time.Second)
	defer cancel()
	_ = c.transport.SendNotification(ctx, notification) // a courtesy
}

// Notified implements [web.Peer]. It runs on the transport's reader.
func (c *Conn) Notified(ctx context.Context, method string, params json.RawMessage) {
	message := wire.Message{Method: method, Params: params}
	switch method {
	case mcp.MethodNotificationToolsListChanged:
		c.tracer(ctx).trace(fromServer, message)
		c.owner.ListChanged(method)
	case mcp.MethodNotificationPromptsListChanged, mcp.MethodNotificationResourcesListChanged:
		c.tracer(ctx).trace(fromServer, message)
		c.items.drop(method)
		c.owner.ListChanged(method)
	case mcp.MethodNotificationResourceUpdated:
		c.resourceUpdated(params)
	case "notifications/progress":
		c.mu.Lock()
		f := c.flights[int64(rawjson.Int(params, "progressToken"))]
		c.mu.Unlock()
		if f != nil {
			f.trace(fromServer, message)
			f.progressed(params)
			c.owner.Progressed()
		}
	case "notifications/subscriptions/acknowledged":
		c.acknowledged(params)
	case string(mcp.MethodNotificationCancelled): // in 2026-07-28 it can only mean a subscription
		if l := c.listener(rawjson.Get(params, "requestId")); l != nil {
			l.cancel()
		}
	case "notifications/message":
		c.tracer(ctx).trace(fromServer, message)
		c.logged(flightOf(ctx), params)
	default:
		c.tracer(ctx).trace(fromServer, message)
		c.passNotification(ctx, method, params)
	}
}

// Asked implements [web.Peer].
func (c *Conn) Asked(ctx context.Context, request wire.Message) (json.RawMessage, *failure.RPCError) {
	f := c.tracer(ctx)
	f.trace(fromServer, request)
	result, refusal := c.answer(ctx, request.Method, request.Params)
	f.traceAnswer(toServer, request.ID, result, refusal)
	return result, refusal
}

func (c *Conn) answer(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, *failure.RPCError) {
	if method == string(mcp.MethodListRoots) && c.offer.Roots != nil {
		return c.roots(), nil
	}
	switch mcp.MCPMethod(method) {
	case mcp.MethodPing:
		return json.RawMessage("{}"), nil
	case mcp.MethodElicitationCreate:
		f := c.flightFor(ctx, params)
		if f == nil {
			f = c.onlyCaller()
		}
		return f.elicit(params), nil
	default:
		f, _ := c.addressee(ctx, params)
		return f.passRequest(method, params)
	}
}

// AnswerLater runs an answer to one of the server's requests beside the reader.
// The reader waits while many are unsent, so that a server that asks without
// reading the answers is slowed down instead of filling memory.
func (c *Conn) AnswerLater(answer func()) {
	select {
	case c.answering <- struct{}{}:
	case <-c.life.Done():
		return
	}
	go func() {
		answer()
		<-c.answering
	}()
}

// onlyCaller returns a call in flight if all of them are one caller's, else nil.
func (c *Conn) onlyCaller() *Flight {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.onlyCallerLocked()
}

func (c *Conn) onlyCallerLocked() *Flight {
	var only *Flight
	for _, f := range c.flights {
		if only != nil && (f.call.Caller == nil || f.call.Caller != only.call.Caller) {
			return nil
		}
		if only == nil || only.ctx.Err() != nil {
			only = f
		}
	}
	return only
}

// Ping succeeds if the server answers, be it with an error.
func (c *Conn) Ping(ctx context.Context) error {
	method := mcp.MethodPing
	if c.Modern() { // which has no ping
		method = mcp.MethodServerDiscover
	}
	_, err := c.request(ctx, string(method), nil, nil)
	forgetAbandoned(err)
	if _, answered := errors.AsType[*failure.RPCError](err); answered {
		return nil
	}
	return err
}
