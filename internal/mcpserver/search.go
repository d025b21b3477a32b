package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/textblock"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/definition"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// With [View.Search], a client gets a few tools that find and call all the others.

// Such a client calls the others through these. It may let the one that only reads run without asking.
const (
	CallTool         = gate.Reserved + "__call_tool"
	ReadOnlyCallTool = gate.Reserved + "__call_read_only_tool"
)

const callSchema = `{"type": "object", "required": ["name"], "additionalProperties": false,
	"properties": {"name": {"type": "string"}, "arguments": {"type": "object"}}}`

const callToolEntry = `{
	"name": "` + CallTool + `",
	"description": "Call a tool that ` + builtin.SearchTool + ` has shown, with arguments that fit its inputSchema.",
	"inputSchema": ` + callSchema + `}`

const readOnlyCallToolEntry = `{
	"name": "` + ReadOnlyCallTool + `",
	"description": "Like ` + CallTool + `, for a tool that only reads. It refuses any other.",
	"annotations": {"readOnlyHint": true},
	"inputSchema": ` + callSchema + `}`

// searchBuiltins are the bridge's own tools that such a client has beside those two.
var searchBuiltins = []string{builtin.SearchTool, builtin.ScriptTool, builtin.ReadResultTool}

func (c *Client) searchTools(catalogs []*gate.Catalog) []json.RawMessage {
	var entries []json.RawMessage
	if c.callsThrough(CallTool) {
		entries = append(entries, json.RawMessage(callToolEntry))
	}
	if c.callsThrough(ReadOnlyCallTool) {
		entries = append(entries, json.RawMessage(readOnlyCallToolEntry))
	}
	for _, name := range searchBuiltins {
		t := c.gate.Builtin(name)
		if t == nil || c.gate.Denies(&c.caller, t) {
			continue
		}
		fields := rawjson.Parse(toolEntry(t, name, true))
		hints := rawjson.With(nil, "readOnlyHint", rawjson.Marshal(t.Reads))
		fields.Set("annotations", rawjson.With(hints, "openWorldHint", rawjson.Marshal(name == builtin.ScriptTool)))
		if name == builtin.SearchTool {
			fields.Set("description", rawjson.String(searchDescription(catalogs)))
		}
		entries = append(entries, fields.JSON())
	}
	return entries
}

// callsThrough reports whether name is a call tool that the client has. A rule that denies CallTool denies both.
func (c *Client) callsThrough(name string) bool {
	return (name == CallTool || name == ReadOnlyCallTool) && !c.deniesOwn(CallTool) && !c.deniesOwn(name)
}

func (c *Client) callToolFor(t *gate.Tool) string {
	if t.Reads && c.callsThrough(ReadOnlyCallTool) {
		return ReadOnlyCallTool
	}
	return CallTool
}

func searchDescription(catalogs []*gate.Catalog) string {
	var servers []string
	for _, catalog := range catalogs {
		servers = append(servers, catalog.Server)
	}
	return "Find tools of these servers: " + strings.Join(servers, ", ") + ". " +
		"Give a tool's name, or keywords for its action and object. " +
		"It returns definitions, each with the tool to call it through as callWith. " + builtin.SearchAgain
}

func (c *Client) callInSearch(ctx context.Context, q *request, name string) (json.RawMessage, error) {
	request := gate.Request{Name: name, Arguments: q.params.Get("arguments"), Coerce: coerceModelArguments}
	switch {
	case c.callsThrough(name):
		request = innerRequest(name, request.Arguments)
	case !slices.Contains(searchBuiltins, name):
		return nil, tool.Usagef("no tool is named %q here; find tools with %s, and call them with %s",
			name, builtin.SearchTool, CallTool)
	}
	ending := c.call(ctx, q, tool.Model, request)
	switch {
	case needsPage(ending.SourceErr) != nil: // which is for the client, not for its model
		return nil, protocolError(ending)
	case ending.Err != nil:
		return tool.ErrorResult(ending.Err), nil //nolint:nilerr // a model is to read it
	case request.Name == builtin.SearchTool:
		return c.withDefinitions(ctx, ending.Result), nil
	}
	return c.shortened(ending), nil
}

// innerRequest returns the call that the arguments of a call tool ask for.
func innerRequest(through string, arguments json.RawMessage) gate.Request {
	fields := rawjson.Parse(arguments)
	request := gate.Request{Name: rawjson.Text(fields.Take("name")), Arguments: fields.Take("arguments")}
	request.Coerce = coerceModelArguments
	if through == ReadOnlyCallTool {
		request.Coerce = coerceForReading
	}
	const form = `{"name": TOOL, "arguments": {all of that tool's arguments}}`
	if len(fields) > 0 {
		request.Refusal = tool.Usagef("%s has no place for %q; give it %s", through, fields[0].Key, form)
	} else if request.Name == "" {
		request.Refusal = tool.Usagef("%s needs a tool's name; give it %s", through, form)
	}
	return request
}

func coerceForReading(t *gate.Tool, arguments json.RawMessage) (json.RawMessage, error) {
	if !t.Reads {
		return nil, fmt.Errorf("%s is not read-only; call it with %s", t.FullName, CallTool)
	}
	return coerceModelArguments(t, arguments)
}

// coerceModelArguments also takes an object that a model has written as a string. A server's tool gets no
// more of [definition.Coerce] than that, since this client is shown its own schema and not the one for Claude.
func coerceModelArguments(t *gate.Tool, arguments json.RawMessage) (json.RawMessage, error) {
	if t.Server == gate.Reserved {
		return definition.Coerce(t, arguments)
	}
	if text := []byte(rawjson.Text(arguments)); rawjson.Kind(text) == '{' && rawjson.Check(text) == nil {
		arguments = rawjson.Clean(text)
	}
	return objectOf(arguments)
}

// withDefinitions puts the definition of each tool that a search has found in place of its name.
func (c *Client) withDefinitions(ctx context.Context, result json.RawMessage) json.RawMessage {
	references := builtin.References(strings.Join(textsOf(result), ""))
	if references == nil {
		return result
	}
	tools := c.shownTools(c.catalogsAtHand(ctx))
	var entries []json.RawMessage
	for _, reference := range references {
		name := rawjson.Text(reference, "tool_name")
		if at := slices.IndexFunc(tools, func(t *gate.Tool) bool { return t.FullName == name }); at >= 0 {
			fields := rawjson.Parse(toolEntry(tools[at], name, true))
			fields.Take("icons")
			fields.Take("_meta")
			fields.Take("outputSchema")
			fields.Set("callWith", rawjson.String(c.callToolFor(tools[at])))
			if returns := definition.Returns(tools[at]); returns != "" {
				fields.Set("description", definition.Extend(fields.Get("description"), returns))
			}
			entries = append(entries, fields.JSON())
		}
	}
	return tool.TextResult(string(listOf("tools", entries)))
}

// shortened returns a result whose text is within limits.inlineBytes, and stores the whole of that.
func (c *Client) shortened(ending gate.CallResult) json.RawMessage {
	fields := rawjson.Parse(ending.Result)
	text := cmp.Or(strings.Join(textsOf(ending.Result), "\n"), string(fields.Get("structuredContent")))
	short, cut := c.scope.Router.Agent.Shorten(&c.caller, ending, text)
	if !cut {
		return ending.Result
	}
	others := slices.DeleteFunc(rawjson.List(fields.Get("content")), isText)
	fields.Set("content", rawjson.Array(slices.Insert(others, 0, translate.TextBlock(short))...))
	fields.Take("structuredContent")
	return fields.JSON()
}

func isText(block json.RawMessage) bool { return rawjson.Text(block, "type") == "text" }

func textsOf(result json.RawMessage) []string {
	return textblock.Texts(rawjson.List(rawjson.Get(result, "content")))
}
