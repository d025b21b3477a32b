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
)

// readingMethods may overlap other reads, and leave no state in a server.
var readingMethods = []string{"prompts/get", "resources/read", "completion/complete"}

// Request makes a request that only reads (prompts/get, resources/read or completion/complete), and returns
// the server's own result. It ignores call's Tool, Arguments and ReadOnly. Its errors are those of [Server.Call].
func (s *Server) Request(
	ctx context.Context, method string, params json.RawMessage, call Call,
) (json.RawMessage, error) {
	if !slices.Contains(readingMethods, method) {
		return nil, s.explain(unsentError{fmt.Errorf("%q is none of %q", method, readingMethods)}, nil)
	}
	if !rawjson.Absent(params) && !isObject(params) {
		return nil, s.explain(unsentError{errors.New("the params of " + method + " must be a JSON object")}, nil)
	}
	call.Tool = &Tool{Name: method, ReadOnly: true}
	call.Arguments = wire.OneLine(params)
	call.ReadOnly = true
	if call.Meta == nil {
		call.Meta = rawjson.Get(params, "_meta")
	}
	return s.use(ctx, &call, func(f *flight, _ *Listing) (json.RawMessage, error) {
		return f.converse(method, rawjson.Parse(call.Arguments))
	})
}

// ReadResource is [Server.Request] for resources/read.
func (s *Server) ReadResource(ctx context.Context, uri string, call Call) (json.RawMessage, error) {
	params := rawjson.Object{{Key: "uri", Value: rawjson.String(uri)}}
	return s.Request(ctx, string(mcp.MethodResourcesRead), params.JSON(), call)
}

func isObject(data json.RawMessage) bool {
	return rawjson.Kind(data) == '{' && rawjson.Check(data) == nil
}

// ownMetaKeys describe one connection, so a caller's values for them are never passed on, in either era.
var ownMetaKeys = []string{
	"progressToken",
	mcp.MetaKeyProtocolVersion,
	mcp.MetaKeyClientCapabilities,
	mcp.MetaKeyClientInfo,
	mcp.MetaKeyLogLevel,
}

// withCallersMeta adds the caller's keys to a request's _meta.
func (f *flight) withCallersMeta(meta rawjson.Object) rawjson.Object {
	if f.call.LogLevel != "" && f.conn.modern() && verbosity(f.call.LogLevel) > 0 {
		meta = append(meta, rawjson.Member{Key: mcp.MetaKeyLogLevel, Value: rawjson.String(f.call.LogLevel)})
	}
	if len(f.call.Meta) == 0 || !isObject(f.call.Meta) {
		return meta
	}
	for _, member := range rawjson.Parse(wire.OneLine(f.call.Meta)) {
		if !slices.Contains(ownMetaKeys, member.Key) {
			meta = append(meta, member)
		}
	}
	return meta
}
