package bridge

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
)

// ownTools returns the bridge's own tools, in the order that [Router.Complete]
// relies on. Every request pays for their definitions, so these are terse.
func (r *Router) ownTools() []*tool {
	own := func(name string, run func(context.Context, *Caller, json.RawMessage) (json.RawMessage, error), entry string) *tool {
		t := named(Reserved, name)
		t.run, t.readOnly, t.harmless = run, true, true
		t.definition = sync.OnceValue(func() *translate.Tool { return translate.NewTool(t.Name, json.RawMessage(entry)) })
		return t
	}
	return []*tool{
		own("search_tools", r.searchTools, `{
			"description": "Give a tool's name, or keywords for its action and object. If no loaded tool fits, try other words.",
			"inputSchema": {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}}`),
		own("read_result", r.readResult, `{
			"description": "Read a shortened result from a byte offset, or search it with a regex.",
			"inputSchema": {"type": "object", "properties": {"id": {"type": "string"}, "offset": {"type": "integer"}, "pattern": {"type": "string"}}, "required": ["id"]}}`),
		own("list_resources", r.listResources, `{
			"description": "List the servers' resources and URI templates.",
			"inputSchema": {"type": "object", "properties": {"server": {"type": "string"}}}}`),
		own("read_resource", r.readResource, `{
			"description": "Read a server's resource by URI.",
			"inputSchema": {"type": "object", "properties": {"server": {"type": "string"}, "uri": {"type": "string"}}, "required": ["uri"]}}`),
	}
}
