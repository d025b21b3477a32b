package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
)

// readingMethods may overlap other reads, and leave no state in a server.
var readingMethods = []string{"prompts/get", "resources/read", "completion/complete"}

// Request makes a request that only reads (prompts/get, resources/read or completion/complete), or one of an
// extension, which is a write unless call is ReadOnly. It returns the server's own result, and ignores call's
// Tool and Arguments. Its errors are those of [Server.Call].
func (s *Server) Request(
	ctx context.Context, method string, params json.RawMessage, call Call,
) (json.RawMessage, error) {
	reads := slices.Contains(readingMethods, method)
	if !reads && !wire.IsExtension(method) {
		return nil, s.explain(fmt.Errorf("%q is no extension's method, and none of %q", method, readingMethods), nil)
	}
	if !rawjson.Absent(params) && (rawjson.Kind(params) != '{' || rawjson.Check(params) != nil) {
		return nil, s.explain(errors.New("the params of "+method+" must be a JSON object"), nil)
	}
	call.ReadOnly = call.ReadOnly || reads
	call.Tool = &Tool{Name: method, ReadOnly: call.ReadOnly}
	call.Arguments = wire.OneLine(params)
	if call.Meta == nil {
		call.Meta = rawjson.Get(params, "_meta")
	}
	return s.use(ctx, &call, func(f *session.Flight, _ *Listing) (json.RawMessage, error) {
		return f.Request(method)
	})
}

// Notify sends an extension's notification. It does not wait in the queue, as a call there may be waiting for it.
// Of call it uses Admit and Meta.
func (s *Server) Notify(ctx context.Context, method string, params json.RawMessage, call Call) error {
	if !wire.IsExtension(method) {
		return s.explain(fmt.Errorf("%q is no extension's method", method), nil)
	}
	s.Hold()
	defer s.Release()
	r, listing, err := s.ready(ctx)
	if err == nil && call.Admit != nil {
		err = call.Admit(listing.Instance)
	}
	if err != nil {
		return s.explain(err, nil)
	}
	ctx, cancel := s.cfg.limits().WithinTimeout(ctx)
	defer cancel()
	return s.explain(r.conn.Notify(ctx, method, rawjson.With(params, "_meta", call.Meta)), r)
}

// ReadResource is [Server.Request] for resources/read.
func (s *Server) ReadResource(ctx context.Context, uri string, call Call) (json.RawMessage, error) {
	params := rawjson.Object{{Key: "uri", Value: rawjson.String(uri)}}
	return s.Request(ctx, string(mcp.MethodResourcesRead), params.JSON(), call)
}
