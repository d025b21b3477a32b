package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

const (
	kindProbe = "probe"
	kindHTTP  = "http"
	kindSSE   = "sse"
)

// connectHTTP tries 2026-07-28, then the handshake, then legacy SSE. The first
// two need separate transports, as mcp-go cannot both probe and listen on one.
func (s *supervisor) connectHTTP(ctx context.Context, cfg Config) (*conn, error) {
	web := newWebClient(cfg, s.pool.opts.SignIns)
	try := func(kind string) (*conn, error) {
		return s.attempt(cfg, func(c *conn) error { return c.connectHTTP(ctx, kind, web) })
	}
	if cfg.SSE {
		if c, err := try(kindSSE); err == nil || unsent(err) || ctx.Err() != nil {
			return c, err
		}
	}
	c, err := try(kindProbe)
	if !errors.Is(err, errNotModern) {
		return c, err
	}
	c, err = try(kindHTTP)
	if errors.Is(err, transport.ErrLegacySSEServer) {
		if c, err = try(kindSSE); err != nil && !unsent(err) && ctx.Err() == nil {
			err = fmt.Errorf("%s speaks neither Streamable HTTP nor SSE at that path (%w); check the URL", origin(cfg.URL), err)
		}
	}
	return c, err
}

func (c *conn) connectHTTP(ctx context.Context, kind string, web *http.Client) error {
	c.kind = kind
	c.web = web
	var err error
	if kind == kindSSE {
		err = c.useSSE(web)
	} else {
		err = c.useStreamable(web, kind == kindHTTP)
	}
	if err != nil {
		return err
	}
	c.transport.SetNotificationHandler(func(n mcp.JSONRPCNotification) {
		params, _ := json.Marshal(n.Params)
		c.notified(n.Method, params)
	})
	defer context.AfterFunc(ctx, func() { c.fail(context.Cause(ctx)) })()
	if err := c.transport.Start(c.life); err != nil {
		return cmp.Or(context.Cause(ctx), innermost(err))
	}
	if err := c.negotiate(ctx, probing(kind == kindProbe, c.cfg.StartTimeout/4)); err != nil {
		return innermost(err)
	}
	if kind == kindProbe {
		c.kind = kindHTTP
	}
	return nil
}

// mcp-go logs URLs and bodies; what matters also comes back as an error.
var quiet = slog.New(slog.DiscardHandler)

func (c *conn) useStreamable(web *http.Client, listen bool) error {
	options := []transport.StreamableHTTPCOption{
		transport.WithHTTPBasicClient(web), transport.WithHTTPLogger(quiet),
		transport.WithHTTPMaxMessageBytes(int64(c.cfg.MaxMessage)),
	}
	if listen {
		//nolint:staticcheck // deprecated along with the handshake, which most servers still use
		options = append(options, transport.WithContinuousListening(), transport.WithContinuousListeningBackoff(time.Second, time.Minute))
	}
	t, err := transport.NewStreamableHTTP(c.cfg.URL, options...)
	if err != nil {
		return err
	}
	t.SetRequestHandler(func(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
		params, _ := json.Marshal(request.Params)
		f, _ := ctx.Value(flightKey{}).(*flight)
		result, refusal := c.asked(f, request.Method, params)
		if refusal != nil {
			return transport.NewJSONRPCErrorResponse(request.ID, refusal.Code, refusal.Message, nil), nil //nolint:nilerr // the refusal is the answer
		}
		return transport.NewJSONRPCResultResponse(request.ID, result), nil
	})
	c.transport = t
	return nil
}

var errSessionExpired = errors.New("its HTTP session expired")

func (c *conn) overHTTP(ctx context.Context, id int64, method string, params rawjson.Object, header http.Header) (json.RawMessage, error) {
	if c.modern() {
		if header = header.Clone(); header == nil {
			header = make(http.Header)
		}
		header.Set(mcp.HeaderMethod, method)
		if name := cmp.Or(params.Text("name"), params.Text("uri"), params.Text("taskId")); name != "" {
			encoded, _ := mcp.EncodeHeaderValue(name)
			header.Set(mcp.HeaderName, encoded)
		}
	}
	response, err := c.transport.SendRequest(ctx, transport.JSONRPCRequest{
		JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId(id), Method: method, Params: params.JSON(), Header: header,
	})
	switch {
	case errors.Is(err, transport.ErrSessionTerminated), errors.Is(err, errSessionExpired):
		c.fail(errSessionExpired)
		return nil, unsentError{errSessionExpired}
	case unreachable(err) && ctx.Err() == nil:
		c.fail(innermost(err))
		return nil, innermost(err)
	case err != nil:
		return nil, cmp.Or(context.Cause(ctx), innermost(err))
	case response.Error != nil:
		return nil, &RPCError{Code: response.Error.Code, Message: response.Error.Message, Data: rawjson.Marshal(response.Error.Data)}
	case response.Result == nil:
		return nil, errors.New("its answer has neither a result nor an error")
	}
	return wire.OneLine(response.Result), rawjson.Check(response.Result)
}

// innermost drops the layers that mcp-go puts round an error of our own.
func innermost(err error) error {
	if ours, ok := errors.AsType[unsentError](err); ok {
		return ours
	}
	return err
}
