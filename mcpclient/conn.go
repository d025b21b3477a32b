package mcpclient

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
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
)

// A conn is one life of a server: a process, or an HTTP session.
type conn struct {
	cfg Config
	sup *supervisor
	id  string // is never the same for two

	life context.Context // ends with the cause of death
	fail context.CancelCauseFunc

	// Set while connecting.
	transport transport.Interface
	stdio     *stdio       // nil over HTTP
	web       *http.Client // nil over stdio
	kind      string
	version   string
	hello     json.RawMessage // the answer to initialize or server/discover
	meta      rawjson.Object  // what 2026-07-28 wants in every request's _meta

	ids      atomic.Int64
	answered atomic.Int64 // answers to calls, and reports of their progress

	hasNoSessions atomic.Bool // a handshake beside this connection gave none
	listed        atomic.Bool // it has answered tools/list
	stray         atomic.Pointer[strayError]

	items     itemCache
	promised  atomic.Pointer[json.RawMessage] // the filter of list changes that it has acknowledged
	listeners sync.Map                        // each *listener, by its request's id
	// questions has the exact params of those that mcp-go is about to hand over, by questionKey.
	questions sync.Map

	gaveUp atomic.Pointer[time.Time] // when a call over HTTP was last left unanswered

	settingLevel sync.Mutex
	verbosity    int // of the log level that it was asked for

	answering chan struct{} // has an item for each unsent answer to the server

	mu      sync.Mutex
	flights map[int64]*flight // by progress token
}

func (s *supervisor) newConn(cfg Config) *conn {
	c := &conn{
		cfg:     cfg,
		sup:     s,
		items:   itemCache{lists: make(map[Kind]cachedList), changes: make(map[Kind]int)},
		id:      rand.Text()[:16],
		flights: make(map[int64]*flight),

		answering: make(chan struct{}, 256),
	}
	c.life, c.fail = context.WithCancelCause(context.Background())
	return c
}

func (c *conn) failure() error { return context.Cause(c.life) }

func (c *conn) modern() bool { return mcp.IsModernProtocol(c.version) }

func (c *conn) close() {
	c.fail(errStopped)
	if c.transport != nil {
		_ = c.transport.Close()
	}
	if c.web != nil {
		c.web.CloseIdleConnections()
	}
}

// awaitExit returns when the processes of a connection that has failed are gone.
func (c *conn) awaitExit() {
	if c.stdio != nil {
		<-c.stdio.proc.gone
	}
}

// instance is "" for a server that keeps nothing for this connection.
func (c *conn) instance() string {
	if c.kind == kindHTTP && c.transport.GetSessionId() == "" {
		return ""
	}
	return c.id
}

// request sends one request, and tells the server if the caller stops waiting.
func (c *conn) request(
	ctx context.Context, method string, params rawjson.Object, header http.Header,
) (json.RawMessage, error) {
	return c.requestAs(ctx, c.ids.Add(1), method, params, header)
}

func (c *conn) requestAs(
	ctx context.Context, id int64, method string, params rawjson.Object, header http.Header,
) (json.RawMessage, error) {
	if err := cmp.Or(context.Cause(ctx), c.failure()); err != nil {
		return nil, unsentError{err}
	}
	params = c.withMeta(params)
	var result json.RawMessage
	var err error
	if c.stdio != nil {
		result, err = c.stdio.exchange(ctx, id, method, params.JSON())
	} else {
		result, err = c.overHTTP(ctx, id, method, params, header)
	}
	// On 2026-07-28 over HTTP, dropping the request is the cancellation.
	if err != nil && !unsent(err) && ctx.Err() != nil && (c.stdio != nil || !c.modern()) {
		c.cancel(id, context.Cause(ctx))
	}
	return result, err
}

// parseID reads one of our request ids, which some servers send back as a string. It is 0 for anything else.
func parseID(rawID json.RawMessage) int64 {
	id, _ := strconv.ParseInt(string(bytes.Trim(rawID, `"`)), 10, 64)
	return id
}

func (c *conn) withMeta(params rawjson.Object) rawjson.Object {
	if !c.modern() || params.Get("_meta") != nil {
		return params
	}
	return append(slices.Clip(params), rawjson.Member{Key: "_meta", Value: c.meta.JSON()})
}

func (c *conn) cancel(id int64, reason error) {
	notification := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION}
	notification.Method = string(mcp.MethodNotificationCancelled)
	notification.Params.AdditionalFields = map[string]any{"requestId": id, "reason": reason.Error()}
	ctx, cancel := context.WithTimeout(c.life, time.Second)
	defer cancel()
	_ = c.transport.SendNotification(ctx, notification) // a courtesy
}

// notified runs on the transport's reader, so it must not wait for the server.
// f is the call on whose own stream the notification came, or nil.
func (c *conn) notified(f *flight, method string, params json.RawMessage) {
	switch method {
	case mcp.MethodNotificationToolsListChanged:
		c.sup.toolsChanged(c)
	case mcp.MethodNotificationPromptsListChanged, mcp.MethodNotificationResourcesListChanged:
		c.items.drop(method)
		c.sup.announce(method)
	case mcp.MethodNotificationResourceUpdated:
		c.resourceUpdated(params)
	case "notifications/progress":
		c.mu.Lock()
		f = c.flights[int64(rawjson.Int(params, "progressToken"))]
		c.mu.Unlock()
		if f != nil {
			f.progressed(params)
			c.sup.entry.queue.progressed()
		}
	case "notifications/subscriptions/acknowledged":
		c.acknowledged(params)
	case string(mcp.MethodNotificationCancelled): // in 2026-07-28 it can only mean a subscription
		if l := c.listener(rawjson.Get(params, "requestId")); l != nil {
			l.cancel()
		}
	case "notifications/message":
		c.logged(f, params)
	}
}

// asked answers a request from the server. The transport gives the flight that
// it arrived on, if it can tell.
func (c *conn) asked(f *flight, method string, params json.RawMessage) (json.RawMessage, *RPCError) {
	switch mcp.MCPMethod(method) {
	case mcp.MethodPing:
		return json.RawMessage("{}"), nil
	case mcp.MethodElicitationCreate:
		if f == nil {
			f = c.onlyCaller()
		}
		return f.elicit(params), nil
	default:
		return nil, &RPCError{Code: mcp.METHOD_NOT_FOUND, Message: "mcpbridge does not offer " + method}
	}
}

// answerLater runs an answer to one of the server's requests beside the reader.
// The reader waits while many are unsent, so that a server that asks without
// reading the answers is slowed down instead of filling memory.
func (c *conn) answerLater(answer func()) {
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

// reply is asked for a transport that cannot tell the flight.
func (c *conn) reply(request wire.Message) wire.Message {
	result, refusal := c.asked(nil, request.Method, request.Params)
	if refusal != nil {
		return wire.Message{ID: request.ID, Error: rawjson.Marshal(refusal)}
	}
	return wire.Message{ID: request.ID, Result: result}
}

// onlyCaller returns a call in flight if all of them are one caller's, else nil.
func (c *conn) onlyCaller() *flight {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.onlyCallerLocked()
}

func (c *conn) onlyCallerLocked() *flight {
	var only *flight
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
