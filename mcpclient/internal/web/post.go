package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
)

// A Request is a JSON-RPC request, with the headers that are its own.
type Request struct {
	ID     int64
	Method string
	Params json.RawMessage
	Header http.Header
}

// Post sends one request through mcp-go. Its error is marked with the stage that the request had reached.
func (c *Client) Post(ctx context.Context, t transport.Interface, request Request) (json.RawMessage, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	d := &delivery{id: request.ID, limit: c.limit, abort: abort}
	response, err := t.SendRequest(context.WithValue(ctx, deliveryKey{}, d), transport.JSONRPCRequest{
		JSONRPC: mcp.JSONRPC_VERSION,
		ID:      mcp.NewRequestId(request.ID),
		Method:  request.Method,
		Params:  request.Params,
		Header:  request.Header,
	})
	switch {
	case err != nil:
		return nil, d.explain(cmp.Or(context.Cause(ctx), safetext.WithoutURL(err)), ctx.Err() != nil)
	case response.Error != nil:
		if exact, _ := d.keptRefusal(); exact != nil { // mcp-go rounds the numbers in its data
			return nil, exact
		}
		return nil, failure.ReadError(rawjson.Marshal(response.Error))
	case string(response.Result) == droppedResult:
		return nil, failure.Reached(&wire.TooLongError{Limit: c.limit()})
	case response.Result == nil:
		return nil, d.explain(errors.New("its answer has neither a result nor an error"), false)
	}
	return d.resultOf(response.Result)
}

// explain adds the stage to err, and whatever the server said that mcp-go could not use.
func (d *delivery) explain(err error, givenUp bool) error {
	switch d.reached() {
	case stageUnsent:
		return failure.Unsent(err)
	case stageSent:
		return err
	case stageAccepted:
	}
	refusal, text := d.keptRefusal()
	switch {
	case refusal != nil && !givenUp: // it came without the request's id, but in its answer
		return refusal
	case refusal != nil:
		err = failure.WithStray(err, refusal)
	case text != "" && !givenUp:
		err = fmt.Errorf("%w%s", err, failure.Quoted(text))
	}
	return failure.Reached(err)
}
