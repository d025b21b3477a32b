package session

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/web"
)

// A tap is the transport that mcp-go negotiates on. It lets one kind of greeting
// through, and keeps the server's answer or refusal whole. mcp-go is shown only
// the versions, so that an odd capability or serverInfo cannot fail its typed parser.
type tap struct {
	transport.Interface
	conn   *Conn
	method mcp.MCPMethod

	result  json.RawMessage
	failure error
}

func (t *tap) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	if request.Method != string(t.method) {
		return nil, errors.ErrUnsupported
	}
	params, err := json.Marshal(request.Params)
	if err != nil {
		return nil, err
	}
	c := t.conn
	if c.stdio != nil {
		t.result, t.failure = c.stdio.exchange(ctx, c.ids.Add(1), request.Method, params)
	} else {
		t.result, t.failure = c.post(ctx, c.ids.Add(1), request.Method, params, request.Header)
	}
	if refusal := web.RPCErrorOf(t.failure); refusal != nil { // mcp-go retries with a version that it names
		//nolint:nilerr // the refusal is the answer
		return transport.NewJSONRPCErrorResponse(request.ID, refusal.Code, refusal.Message, refusal.Data), nil
	}
	if t.failure != nil {
		return nil, t.failure
	}
	stub := rawjson.Object{{Key: "capabilities", Value: json.RawMessage("{}")}}
	for _, key := range []string{"protocolVersion", "supportedVersions"} {
		stub.Set(key, rawjson.Get(t.result, key))
	}
	return transport.NewJSONRPCResultResponse(request.ID, stub.JSON()), nil
}

// SendNotification does not cancel a probe, which a server that ignored that would take badly.
func (t *tap) SendNotification(ctx context.Context, notification mcp.JSONRPCNotification) error {
	if notification.Method != string(mcp.MethodNotificationInitialized) {
		return nil
	}
	return t.Interface.SendNotification(ctx, notification)
}

func (t *tap) SetProtocolVersion(version string) {
	if http, ok := t.Interface.(transport.HTTPConnection); ok {
		http.SetProtocolVersion(version)
	}
}
