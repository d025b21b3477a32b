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

// Request makes a request that only reads (prompts/get, resources/read or completion/complete), and returns
// the server's own result. It ignores call's Tool, Arguments and ReadOnly. Its errors are those of [Server.Call].
func (s *Server) Request(
	ctx context.Context, method string, params json.RawMessage, call Call,
) (json.RawMessage, error) {
	if !slices.Contains(readingMethods, method) {
		return nil, s.explain(fmt.Errorf("%q is none of %q", method, readingMethods), nil)
	}
	if !rawjson.Absent(params) && (rawjson.Kind(params) != '{' || rawjson.Check(params) != nil) {
		return nil, s.explain(errors.New("the params of "+method+" must be a JSON object"), nil)
	}
	call.Tool = &Tool{Name: method, ReadOnly: true}
	call.Arguments = wire.OneLine(params)
	call.ReadOnly = true
	if call.Meta == nil {
		call.Meta = rawjson.Get(params, "_meta")
	}
	return s.use(ctx, &call, func(f *session.Flight, _ *Listing) (json.RawMessage, error) {
		return f.Request(method)
	})
}

// ReadResource is [Server.Request] for resources/read.
func (s *Server) ReadResource(ctx context.Context, uri string, call Call) (json.RawMessage, error) {
	params := rawjson.Object{{Key: "uri", Value: rawjson.String(uri)}}
	return s.Request(ctx, string(mcp.MethodResourcesRead), params.JSON(), call)
}
