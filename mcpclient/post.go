package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/httpstatus"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

var errSessionExpired = errors.New("its HTTP session expired")

// overHTTP makes one request on a negotiated connection, and tells the server's own answers from other failures.
func (c *conn) overHTTP(
	ctx context.Context, id int64, method string, params rawjson.Object, header http.Header,
) (json.RawMessage, error) {
	result, err := c.post(ctx, id, method, params.JSON(), c.routingHeader(method, params, header))
	if errors.Is(err, transport.ErrSessionTerminated) && unsent(err) { // the listener was told so
		c.fail(errSessionExpired)
		return nil, unsentError{errSessionExpired}
	}
	if _, later := errors.AsType[reachedError](err); later || statusOf(err) == 0 {
		return result, err
	}
	refusal, ok := errors.AsType[*statusError](err)
	if !ok && unsent(err) { // the sign-in has put it into words
		return nil, err
	}
	if !ok {
		return nil, &RPCError{Message: err.Error()}
	}
	if refusal.mayMeanNoSession() && c.listed.Load() && c.refusesListing(ctx) {
		err = fmt.Errorf("%w (%w)", errSessionExpired, refusal)
		c.fail(err)
		return nil, unsentError{err}
	}
	// Without the request's id, such a status may be that of a gateway behind which the tool ran.
	unclear := refusal.code >= http.StatusInternalServerError || httpstatus.Temporary(refusal.code)
	if !unsent(err) && (refusal.hasID || !unclear) {
		return nil, refusal.asAnswer()
	}
	return nil, err
}

// refusesListing tells a session that is gone from one request that is refused,
// whose tool may have run: it repeats a request that this session has answered.
func (c *conn) refusesListing(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	const method = string(mcp.MethodToolsList)
	_, err := c.post(ctx, c.ids.Add(1), method, c.withMeta(nil).JSON(), c.routingHeader(method, nil, nil))
	if refusal, ok := errors.AsType[*statusError](err); ok {
		return refusal.mayMeanNoSession()
	}
	return errors.Is(err, transport.ErrSessionTerminated) || err != nil && errors.Is(c.failure(), errSessionExpired)
}

// routingHeader adds the headers that 2026-07-28 mirrors from the body.
func (c *conn) routingHeader(method string, params rawjson.Object, header http.Header) http.Header {
	if !c.modern() {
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

// post sends one request through mcp-go. Its error is marked with the stage that the request had reached.
func (c *conn) post(
	ctx context.Context, id int64, method string, params json.RawMessage, header http.Header,
) (json.RawMessage, error) {
	ctx, d := withDelivery(ctx, id, c.cfg.MaxMessage)
	response, err := c.transport.SendRequest(ctx, transport.JSONRPCRequest{
		JSONRPC: mcp.JSONRPC_VERSION,
		ID:      mcp.NewRequestId(id),
		Method:  method,
		Params:  params,
		Header:  header,
	})
	switch {
	case err != nil:
		return nil, d.failure(cmp.Or(context.Cause(ctx), safetext.WithoutURL(err)), ctx.Err() != nil)
	case response.Error != nil:
		if exact, _ := d.keptRefusal(); exact != nil { // mcp-go rounds the numbers in its data
			return nil, exact
		}
		return nil, readError(rawjson.Marshal(response.Error))
	case response.Result == nil:
		return nil, d.failure(errors.New("its answer has neither a result nor an error"), false)
	}
	return d.resultOf(response.Result)
}

// failure adds the stage to err, and whatever the server said that mcp-go could not use.
func (d *delivery) failure(err error, givenUp bool) error {
	switch d.reached() {
	case stageUnsent:
		return unsentError{err}
	case stageSent:
		return err
	case stageAccepted:
	}
	refusal, text := d.keptRefusal()
	switch {
	case refusal != nil && !givenUp: // it came without the request's id, but in its answer
		return refusal
	case refusal != nil:
		err = withStray(err, refusal)
	case text != "" && !givenUp:
		err = fmt.Errorf("%w%s", err, quoted(text))
	}
	return reachedError{err}
}
