package mcpserver

import (
	"context"
	"fmt"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// postModern serves a request of 2026-07-28, which has no session.
// A client that gives its name in the URL has one all the same.
func (h *Handler) postModern(x *exchange, t *sessionTable, to address, name string, q *request) {
	if q.Method == "" || q.ID == nil && !wire.IsExtension(q.Method) {
		x.w.WriteHeader(http.StatusAccepted)
		return
	}
	if failure := checkHeaders(q); failure != nil {
		x.answer(http.StatusBadRequest, nil, failure)
		return
	}
	client, life := t.newClient(to), t.life
	if name != "" {
		s := t.open(x, sessionKey{address: to, name: name})
		if s == nil {
			return
		}
		defer s.leave()
		client, life = s.client, s.life
	} else if !x.admits(client) {
		return
	}
	ctx, cancel := either(x.r.Context(), life)
	defer cancel(nil)
	x.keepAlive()
	switch {
	case q.ID == nil:
		client.notified(ctx, q)
		x.w.WriteHeader(http.StatusAccepted)
	case q.Method == string(mcp.MethodSubscriptionsListen):
		h.listen(ctx, x, client, q)
	case q.Method == string(mcp.MethodServerDiscover) && name == "" && t.scope.Router.HasPerClient(&client.caller):
		x.answer(http.StatusBadRequest, nil, needsSession(q))
	default:
		result, failure := client.handle(ctx, q)
		x.answer(statusOf(failure), result, failure)
	}
}

// checkHeaders refuses a request whose headers, on which a proxy may have acted, say something else than its body.
func checkHeaders(q *request) *rpc.Error {
	if q.version == "" {
		return q.failure(tool.Usagef("the request's _meta needs %s", mcp.MetaKeyProtocolVersion))
	}
	if q.header.Get(mcp.HeaderProtocolVersion) != q.version {
		message := fmt.Sprintf("the %s header must be %q, as in the request's _meta",
			mcp.HeaderProtocolVersion, q.version)
		return &rpc.Error{Code: mcp.HEADER_MISMATCH, Message: message}
	}
	name := func() (string, bool) {
		if q.Method == string(mcp.MethodResourcesRead) {
			return q.params.Text("uri"), true
		}
		return q.params.Text("name"), true
	}
	if err := mcp.ValidateStandardHeadersFunc(q.header.Get, q.version, mcp.MCPMethod(q.Method), name); err != nil {
		return q.failure(err)
	}
	return nil
}

// needsSession has a client fall back to the handshake, whose session tells it from other clients.
func needsSession(q *request) *rpc.Error {
	data := rawjson.Marshal(map[string]any{"requested": q.version, "supported": mcp.LegacyProtocolVersions()})
	return &rpc.Error{
		Code: mcp.UNSUPPORTED_PROTOCOL_VERSION,
		Message: "a server here gives each client a copy of its own, which takes a session; " +
			"use initialize, or add ?client=NAME to the URL, with a name for each client",
		Data: &data,
	}
}

func (h *Handler) listen(ctx context.Context, x *exchange, client *Client, q *request) {
	l, err := client.listen(ctx, q)
	if err != nil {
		failure := q.failure(err)
		x.answer(statusOf(failure), nil, failure)
		return
	}
	defer l.pause()
	ctx, cancel := either(ctx, h.streams)
	defer cancel(nil)
	l.run(ctx, x)
	x.answer(http.StatusOK, q.finish(l.tagged(empty), client), nil)
}

// statusOf returns the HTTP status that 2026-07-28 has for an answer.
func statusOf(failure *rpc.Error) int {
	if failure == nil {
		return http.StatusOK
	}
	switch failure.Code {
	case mcp.METHOD_NOT_FOUND:
		return http.StatusNotFound
	case mcp.INVALID_REQUEST, mcp.INVALID_PARAMS, mcp.HEADER_MISMATCH,
		mcp.MISSING_REQUIRED_CLIENT_CAPABILITY, mcp.UNSUPPORTED_PROTOCOL_VERSION:
		return http.StatusBadRequest
	}
	return http.StatusOK
}
