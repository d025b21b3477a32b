package mcpserver

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// Methods that are no part of MCP itself pass between a client and the one server that it is shown.

// passes reports whether a client's message goes to its server as it is.
func (c *Client) passes(q *request) bool { return !c.merged() && wire.IsExtension(q.Method) }

// pass takes a request or a notification through the gate.
func (c *Client) pass(ctx context.Context, q *request) (json.RawMessage, error) {
	if !rawjson.Absent(q.Params) && rawjson.Kind(q.Params) != '{' {
		return nil, tool.Usagef("the params of %s must be a JSON object", q.Method)
	}
	return c.relayAsItIs(ctx, q, c.view.Server, gate.PartOf(q.Method), q.params).Answer()
}

// notified takes a client's notification. The call log says what became of it.
func (c *Client) notified(ctx context.Context, q *request) {
	if q.ID == nil && c.passes(q) && q.readTerms(c) {
		_, _ = c.pass(ctx, q)
	}
}

// tellExtensions passes on what the client's own copy of its server has sent between calls.
func (l *listener) tellExtensions(unread []gate.Notification) {
	for _, n := range unread {
		if l.id == nil && !l.client.merged() && wire.IsExtension(n.Method) {
			l.Notify(n.Method, n.Params)
		}
	}
}

// passthrough returns the way back to the client for what its server sends during the request.
func (q *request) passthrough(c *Client) tool.Passthrough {
	var through tool.Passthrough
	if q.task != nil {
		through.Task = q.task.update
		through.TaskParams = q.task.params
	}
	if c.merged() {
		return through
	}
	through.Notify = q.peer.Notify
	if q.put == nil {
		return through
	}
	through.Ask = func(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
		answer, err := q.put(ctx, method, params)
		if remote, refused := errors.AsType[rpc.RemoteError](err); refused {
			refusal := &mcpclient.RPCError{Code: int(remote.RPC.Code), Message: remote.RPC.Message}
			if remote.RPC.Data != nil {
				refusal.Data = *remote.RPC.Data
			}
			return nil, refusal
		}
		return answer, err
	}
	return through
}
