package mcpserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

const elicitMethod = string(mcp.MethodElicitationCreate)

// takes reports whether the client can be asked in that mode, "form" or "url".
func (q *request) takes(mode string) bool {
	if q.ask == nil {
		return false
	}
	modes := rawjson.Get(q.capabilities, "elicitation")
	return rawjson.Get(modes, mode) != nil || mode == "form" && rawjson.Get(modes, "url") == nil
}

// elicit passes a server's question on. The client names only the bridge, so among several the text names the server.
func (c *Client) elicit(
	ctx context.Context, q *request, server string, params json.RawMessage,
) (json.RawMessage, error) {
	mode := cmp.Or(rawjson.Text(params, "mode"), "form")
	if !q.takes(mode) {
		return nil, fmt.Errorf("the client takes no question in %s mode", mode)
	}
	if mode == "url" && !q.modern() && rawjson.Get(params, "elicitationId") == nil {
		params = rawjson.With(params, "elicitationId", rawjson.String(rand.Text()))
	}
	if c.merged() {
		message := fmt.Sprintf("The server %q asks: %s", server, rawjson.Text(params, "message"))
		params = rawjson.With(params, "message", rawjson.String(message))
	}
	return q.ask(ctx, params)
}

// approve asks the client's user about a call. No answer outlasts the client, as a client may give one by itself.
func (q *request) approve(ctx context.Context, approval tool.Approval) (tool.Answer, error) {
	properties := empty
	mayRemember := slices.Contains(approval.Choices, tool.ThisConversation)
	if mayRemember {
		properties = json.RawMessage(
			`{"remember":{"type":"boolean","title":"Allow this tool until the client disconnects","default":false}}`)
	}
	message := fmt.Sprintf("Allow %s with these arguments?\n%s", approval.Tool, rawjson.Indent(approval.Arguments))
	if approval.Rule != "" {
		message += "\nRule: " + approval.Rule
	}
	if approval.Why != "" {
		message += "\nWhy: " + approval.Why
	}
	answer, err := q.ask(ctx, rawjson.Object{
		{Key: "message", Value: rawjson.String(safetext.Block(message))},
		{Key: "requestedSchema", Value: rawjson.With(json.RawMessage(`{"type":"object"}`), "properties", properties)},
	}.JSON())
	switch action := rawjson.Text(answer, "action"); {
	case err != nil:
		return tool.Answer{Choice: tool.No}, err
	case action != "accept": // nothing in the answer tells who gave it
		return tool.Answer{Choice: tool.No},
			fmt.Errorf("the MCP client answered %q, for its user or, if it runs unattended, by itself", action)
	case mayRemember && rawjson.Bool(answer, "content", "remember"):
		return tool.Answer{Choice: tool.ThisConversation}, nil
	}
	return tool.Answer{Choice: tool.Once}, nil
}

// grants are the approvals that hold for as long as one client.
type grants struct{ given sync.Map }

func (g *grants) Has(grant tool.Grant) bool {
	_, given := g.given.Load(grant)
	return given
}

func (g *grants) Add(grant tool.Grant) error {
	g.given.Store(grant, nil)
	return nil
}
