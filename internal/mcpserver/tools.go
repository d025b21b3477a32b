package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient"
	"github.com/mcpbridge/mcpbridge/registry"
)

func (c *Client) listTools(ctx context.Context, q *request) (json.RawMessage, error) {
	catalogs, err := c.catalogs(ctx)
	if err != nil {
		return nil, err
	}
	entries := c.instructionsTools(catalogs)
	if c.view.Search {
		return listOf("tools", append(c.searchTools(catalogs), entries...)), nil
	}
	for _, t := range c.shownTools(catalogs) {
		entries = append(entries, c.withShownApp(t.Server, toolEntry(t, c.toolName(t), q.modern())))
	}
	return listOf("tools", append(entries, c.appEntries(q, catalogs)...)), nil
}

func listOf(key string, entries []json.RawMessage) json.RawMessage {
	return wire.OneLine(rawjson.Object{{Key: key, Value: rawjson.Array(entries...)}}.JSON())
}

// shownTools returns the tools that the client may use. One server's are in that server's order.
func (c *Client) shownTools(catalogs []*gate.Catalog) []*gate.Tool {
	var tools []*gate.Tool
	for _, catalog := range catalogs {
		if c.merged() {
			tools = append(tools, catalog.Tools...)
			continue
		}
		for _, listed := range catalog.Listing.Tools {
			tools = append(tools, catalog.Tool(registry.Name(catalog.Server, listed.Name)))
		}
		tools = append(tools, catalog.AppTools...)
	}
	return slices.DeleteFunc(tools, func(t *gate.Tool) bool { return c.gate.Denies(&c.caller, t) })
}

func (c *Client) toolName(t *gate.Tool) string {
	if c.merged() {
		return registry.Short(t.FullName)
	}
	return t.Name
}

// fullName is the inverse of toolName.
func (c *Client) fullName(ctx context.Context, name string) string {
	if !c.merged() {
		return registry.Name(c.view.Server, name)
	}
	if !registry.MayBeShort(name) {
		return name
	}
	isIt := func(t *gate.Tool) bool { return registry.Short(t.FullName) == name }
	tools := c.shownTools(c.catalogsAtHand(ctx))
	if !slices.ContainsFunc(tools, isIt) {
		catalogs, _ := c.catalogs(ctx) // the call itself says what is wrong
		tools = c.shownTools(catalogs)
	}
	if at := slices.IndexFunc(tools, isIt); at >= 0 {
		return tools[at].FullName
	}
	return name
}

func (c *Client) callTool(ctx context.Context, q *request) (json.RawMessage, error) {
	name := q.params.Text("name")
	if name == "" {
		return nil, tool.Usagef(`tools/call needs a "name"`)
	}
	if name == instructionsTool && c.merged() && !c.deniesOwn(name) {
		return c.readInstructions(ctx, rawjson.Text(q.params.Get("arguments"), "server"))
	}
	if c.view.Search {
		return c.callInSearch(ctx, q, name)
	}
	fullName, err := c.calledName(ctx, q, name)
	if err != nil {
		return nil, err
	}
	request := gate.Request{Name: fullName, Arguments: q.params.Get("arguments"), Coerce: q.checkArguments}
	if registry.Owns(gate.Reserved, request.Name) {
		return nil, tool.Usagef("no tool is named %q; the bridge's own tools are served with --search", name)
	}
	ending := c.call(ctx, q, c.origin, request)
	if err := protocolError(ending); err != nil {
		return nil, err
	}
	if ending.Err != nil {
		return tool.ErrorResult(ending.Err), nil //nolint:nilerr // a model is to read it
	}
	return c.withShownLinks(ctx, ending.Record.Server, ending.Result), nil
}

// call takes a call through the gate.
func (c *Client) call(ctx context.Context, q *request, origin tool.Origin, request gate.Request) gate.CallResult {
	request.Options = q.relayOptions(c)
	session := c.session(q, origin)
	if c.instances != nil {
		session.Instances = c.instances
		defer c.instances.EndTurn()
	}
	ending := c.askingForPages(ctx, q, func() gate.CallResult { return c.gate.Call(ctx, session, request) })
	if refusal := needsPage(ending.SourceErr); refusal != nil && !q.has(urlErrors) {
		ending.Result = tool.ErrorResult(fmt.Errorf("server %q: %s", ending.Record.Server, pagesInWords(refusal)))
		ending.SourceErr = nil
	}
	return ending
}

// deniesOwn reports whether a rule denies one of the tools that only MCP clients have.
func (c *Client) deniesOwn(name string) bool {
	return c.gate.Denies(&c.caller, gate.Named(gate.Reserved, strings.TrimPrefix(name, gate.Reserved+"__")))
}

// session returns the gate's view of a request.
func (c *Client) session(q *request, origin tool.Origin) *gate.Session {
	caller := c.caller
	session := &gate.Session{
		Caller:    &caller,
		Authority: tool.Authority{Origin: origin, OfferedAll: true},
		Remedy:    c.remedy,
		Apps:      !c.merged() || !c.view.Search && q.announced(appsExtension),
	}
	if c.grants != nil {
		session.Grants = c.grants
	}
	if q.takes("form") {
		caller.Approve = q.approve
	}
	if q.ask != nil {
		caller.Elicit = func(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error) {
			return c.elicit(ctx, q, server, params)
		}
	}
	return session
}

// protocolError returns the error of a call whose failure is no result for a model to read.
func protocolError(ending gate.CallResult) error {
	if refusal, ok := errors.AsType[*mcpclient.RPCError](ending.SourceErr); ok && refusal.Code != 0 {
		return refusal
	}
	if usage, wrong := errors.AsType[tool.UsageError](ending.Err); wrong {
		return usage
	}
	return nil
}

// checkArguments wants an object, and headers that agree with it. The tool's server checks it against the schema.
func (q *request) checkArguments(t *gate.Tool, arguments json.RawMessage) (json.RawMessage, error) {
	arguments, err := objectOf(arguments)
	if err != nil || q.header == nil || !q.modern() || !bytes.Contains(t.JSON, []byte("x-mcp-header")) {
		return arguments, err
	}
	lookup := func(name string) (string, bool) { return q.header.Get(name), q.header.Values(name) != nil }
	schema := &mcp.Tool{RawInputSchema: rawjson.Get(t.JSON, "inputSchema")}
	return arguments, mcp.ValidateParamHeadersLookup(lookup, schema, q.Params)
}

func objectOf(arguments json.RawMessage) (json.RawMessage, error) {
	if rawjson.Absent(arguments) {
		return empty, nil
	}
	if rawjson.Kind(arguments) != '{' {
		return nil, errors.New("the arguments must be a JSON object")
	}
	return arguments, nil
}
