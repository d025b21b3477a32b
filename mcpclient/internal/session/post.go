package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/web"
)

// ErrSessionExpired ends a connection whose server has forgotten it.
var ErrSessionExpired = errors.New("its HTTP session expired")

// overHTTP makes one request on a negotiated connection, and tells the server's own answers from other failures.
func (c *Conn) overHTTP(
	ctx context.Context, id int64, method string, params rawjson.Object, header http.Header,
) (json.RawMessage, error) {
	result, err := c.post(ctx, id, method, params.JSON(), c.routingHeader(method, params, header))
	if errors.Is(err, transport.ErrSessionTerminated) && failure.IsUnsent(err) { // the listener was told so
		c.fail(ErrSessionExpired)
		return nil, failure.Unsent(ErrSessionExpired)
	}
	if failure.IsReached(err) || web.StatusOf(err) == 0 {
		return result, err
	}
	refusal, ok := errors.AsType[*web.StatusError](err)
	if !ok && failure.IsUnsent(err) { // the sign-in has put it into words
		return nil, err
	}
	if !ok {
		return nil, &failure.RPCError{Message: err.Error()}
	}
	if refusal.MayMeanNoSession() && c.listed.Load() && c.refusesListing(ctx) {
		err = fmt.Errorf("%w (%w)", ErrSessionExpired, refusal)
		c.fail(err)
		// A 400 may as well come from a write that ran, and took the session down with it.
		// On the legacy transport, a status only says whether the message was taken.
		mayHaveRun := c.kind != kindSSE && !web.HasStatus(refusal, http.StatusNotFound)
		if f := flightOf(ctx); mayHaveRun && f != nil && !f.call.ReadOnly && method == string(mcp.MethodToolsCall) {
			return nil, failure.Reached(err)
		}
		return nil, failure.Unsent(err)
	}
	if !failure.IsUnsent(err) && refusal.IsAnswer() {
		return nil, refusal.AsAnswer()
	}
	return nil, err
}

// refusesListing tells a session that is gone from one request that is refused,
// whose tool may have run: it repeats a request that this session has answered.
func (c *Conn) refusesListing(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	const method = string(mcp.MethodToolsList)
	_, err := c.post(ctx, c.ids.Add(1), method, c.withMeta(nil).JSON(), c.routingHeader(method, nil, nil))
	if refusal, ok := errors.AsType[*web.StatusError](err); ok {
		return refusal.MayMeanNoSession()
	}
	return errors.Is(err, transport.ErrSessionTerminated) || err != nil && errors.Is(c.Err(), ErrSessionExpired)
}

// routingHeader adds the headers that 2026-07-28 mirrors from the body.
func (c *Conn) routingHeader(method string, params rawjson.Object, header http.Header) http.Header {
	if !c.Modern() {
		return header
	}
	header = header.Clone()
	if header == nil {
		header = make(http.Header)
	}
	header.Set(mcp.HeaderMethod, method)
	if name := cmp.Or(params.Text("name"), params.Text("uri"), params.Text("taskId")); name != "" {
		encoded, _ := mcp.EncodeHeaderValue(name)
		header.Set(mcp.HeaderName, encoded)
	}
	return header
}

func (c *Conn) post(
	ctx context.Context, id int64, method string, params json.RawMessage, header http.Header,
) (json.RawMessage, error) {
	return c.web.Post(ctx, c.transport, web.Request{ID: id, Method: method, Params: params, Header: header})
}
