package session

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
)

// Passthrough is for a caller that speaks MCP itself. Each field may be nil.
type Passthrough struct {
	// TaskParams ask a server of 2025-11-25 for a task, if the tool can be one.
	TaskParams json.RawMessage
	// Task is told each state of the call's task until that ends, and must not block. The call still returns
	// the task's result, but no longer holds up other calls, and only its context limits its time.
	Task func(state json.RawMessage)
	// Notify takes the notifications of extensions that can be tied to the call. It must not block.
	Notify func(method string, params json.RawMessage)
	// Ask answers the requests of extensions. An RPCError reaches the server as it is.
	Ask func(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error)
}

// flightFor returns the call that a server's message belongs to, if it came on that call's stream or names its task.
func (c *Conn) flightFor(ctx context.Context, params json.RawMessage) *Flight {
	id := rawjson.Text(params, "_meta", wire.RelatedTask, "taskId")
	if f := flightOf(ctx); f != nil || id == "" {
		return f
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.flights {
		if f.taskID == id {
			return f
		}
	}
	return nil
}

// addressee is flightFor, or else a call of the only caller that the message can be for.
func (c *Conn) addressee(ctx context.Context, params json.RawMessage) (f *Flight, idle bool) {
	if f := c.flightFor(ctx, params); f != nil || rawjson.Get(params, "_meta", wire.RelatedTask) != nil {
		return f, false
	}
	if at := c.gaveUp.Load(); at != nil && time.Since(*at) < lateGrace { // that call may still be running
		return nil, false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.kind != kindHTTP {
		f = c.onlyCallerLocked()
	}
	return f, len(c.flights) == 0
}

// passNotification passes on a server's notification that is no part of MCP itself.
func (c *Conn) passNotification(ctx context.Context, method string, params json.RawMessage) {
	if !wire.IsExtension(method) || params != nil && rawjson.Check(params) != nil {
		return
	}
	params = c.output.mask.Clean(params)
	switch f, idle := c.addressee(ctx, params); {
	case idle:
		c.owner.Announced(method, params)
	case f != nil && f.call.Passthrough.Notify != nil && f.ctx.Err() == nil:
		f.call.Passthrough.Notify(method, params)
	}
}

// passRequest puts a server's request that is no part of MCP itself to the flight's caller. A nil flight refuses.
func (f *Flight) passRequest(method string, params json.RawMessage) (json.RawMessage, *failure.RPCError) {
	if !f.takes(method) {
		return nil, &failure.RPCError{Code: mcp.METHOD_NOT_FOUND, Message: "mcpbridge does not offer " + method}
	}
	defer f.pause()()
	answer, err := f.call.Passthrough.Ask(f.ctx, method, f.conn.output.mask.Clean(params))
	if refusal, refused := errors.AsType[*failure.RPCError](err); refused {
		return nil, refusal
	}
	if err != nil {
		return nil, &failure.RPCError{Code: mcp.INTERNAL_ERROR, Message: err.Error()}
	}
	return wire.OneLine(answer), nil
}

func (f *Flight) takes(method string) bool {
	return f != nil && f.call.Passthrough.Ask != nil && f.ctx.Err() == nil && wire.IsExtension(method)
}

// Notify sends the server a notification.
func (c *Conn) Notify(ctx context.Context, method string, params json.RawMessage) error {
	notification := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION}
	notification.Method = method
	notification.Params.AdditionalFields = make(map[string]any)
	for key, value := range rawjson.Members(params) {
		notification.Params.AdditionalFields[key] = value
	}
	meta := append(rawjson.Parse(rawjson.Get(params, "_meta")), c.meta...)
	if len(meta) > 0 {
		notification.Params.Meta = make(map[string]any)
	}
	for _, member := range meta {
		notification.Params.Meta[member.Key] = member.Value
	}
	return c.transport.SendNotification(ctx, notification)
}
