package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// These are the requests for a server's prompts and resources.

func (c *Client) readResource(ctx context.Context, q *request) (json.RawMessage, error) {
	at, err := c.findResource(ctx, q.params.Text("uri"))
	if err != nil {
		return nil, err
	}
	result, err := c.relay(ctx, q, at.server, gate.Resources, "uri", rawjson.String(at.id)).Answer()
	if err != nil || !at.renamed {
		return result, err
	}
	return withEach(result, "contents", at.withShownURI), nil
}

func (c *Client) getPrompt(ctx context.Context, q *request) (json.RawMessage, error) {
	at, err := c.findPrompt(ctx, q.params.Text("name"))
	if err != nil {
		return nil, err
	}
	result, err := c.relay(ctx, q, at.server, gate.Prompts, "name", rawjson.String(at.id)).Answer()
	if err != nil {
		return nil, err
	}
	return c.withShownLinks(ctx, at.server, result), nil
}

// complete asks no one for approval, as it comes with each key that a person types.
func (c *Client) complete(ctx context.Context, q *request) (json.RawMessage, error) {
	ref := q.params.Get("ref")
	part, key, find := gate.Prompts, "name", c.findPrompt
	if rawjson.Text(ref, "type") == "ref/resource" {
		part, key, find = gate.Resources, "uri", c.findResource
	}
	at, err := find(ctx, rawjson.Text(ref, key))
	if err != nil {
		return nil, err
	}
	ending := c.relay(ctx, q, at.server, part, "ref", rawjson.With(ref, key, rawjson.String(at.id)))
	refusal, refused := errors.AsType[*mcpclient.RPCError](ending.SourceErr)
	if ending.Record.Decision == tool.Unapproved || refused && refusal.Code == mcp.METHOD_NOT_FOUND && c.merged() {
		return json.RawMessage(`{"completion":{"values":[]}}`), nil
	}
	return ending.Answer()
}

// relay takes the request through the gate, with the param at key as its server knows it.
func (c *Client) relay(
	ctx context.Context, q *request, server string, part gate.Part, key string, value json.RawMessage,
) gate.CallResult {
	params := slices.Clone(q.params)
	params.Set(key, value)
	return c.relayAsItIs(ctx, q, server, part, params)
}

func (c *Client) relayAsItIs(
	ctx context.Context, q *request, server string, part gate.Part, params rawjson.Object,
) gate.CallResult {
	params = slices.Clone(params)
	for _, hop := range []string{"_meta", "inputResponses", "requestState"} {
		params.Take(hop)
	}
	relayed := gate.Relayed{
		Server:  server,
		Part:    part,
		Method:  q.Method,
		Params:  wire.OneLine(params.JSON()),
		Options: q.relayOptions(c),

		Notification: q.ID == nil,
	}
	return c.askingForPages(ctx, q, func() gate.CallResult { return c.gate.Relay(ctx, c.session(q, c.origin), relayed) })
}
