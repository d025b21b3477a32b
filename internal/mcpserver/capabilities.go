package mcpserver

import (
	"encoding/json"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

const (
	tasksExtension = "io.modelcontextprotocol/tasks"
	appsExtension  = "io.modelcontextprotocol/ui"
)

// anyServer has all that may come with a server that is added later, or has yet to start.
var anyServer = json.RawMessage(`{"prompts":{},"resources":{"subscribe":true},"logging":{},"completions":{},` +
	`"extensions":{"` + mcp.ExtensionSkills + `":{},"` + appsExtension + `":{},"` + tasksExtension + `":{}}}`)

// capabilities returns those of the one server that is shown, or else of any. Lists can change with the config.
func (c *Client) capabilities(catalogs []*gate.Catalog) json.RawMessage {
	offered := anyServer
	switch {
	case c.view.Search || !c.merged() && len(catalogs) != 1:
		offered = empty
	case !c.merged() && catalogs[0].Listing.Capabilities != nil:
		offered = catalogs[0].Listing.Capabilities
	}
	all := objectsIn(offered)
	changes := json.RawMessage("true")
	all.Set("tools", rawjson.With(all.Get("tools"), "listChanged", changes))
	if prompts := all.Get("prompts"); prompts != nil {
		all.Set("prompts", rawjson.With(prompts, "listChanged", changes))
	}
	if resources := all.Get("resources"); resources != nil {
		resources = rawjson.With(resources, "subscribe", rawjson.Marshal(rawjson.Bool(resources, "subscribe")))
		all.Set("resources", rawjson.With(resources, "listChanged", changes))
	}
	if experimental := all.Get("experimental"); experimental != nil {
		all.Set("experimental", objectsIn(experimental).JSON())
	}
	c.offerTasks(&all)
	return all.JSON()
}

// offerTasks puts a server's tasks of either era into the words of the client's.
func (c *Client) offerTasks(all *rawjson.Object) {
	extensions := objectsIn(all.Take("extensions"))
	older := rawjson.Get(all.Take("tasks"), "requests", "tools", "call")
	switch newer := extensions.Take(tasksExtension); {
	case older == nil && newer == nil:
	case c.handshake.Load() != nil:
		all.Set("tasks", json.RawMessage(`{"list":{},"cancel":{},"requests":{"tools":{"call":{}}}}`))
	default:
		extensions.Set(tasksExtension, empty)
	}
	if len(extensions) > 0 {
		all.Set("extensions", extensions.JSON())
	}
}

// objectsIn returns the capabilities that are on, each as the object that clients insist on.
func objectsIn(capabilities json.RawMessage) rawjson.Object {
	on := slices.DeleteFunc(rawjson.Parse(capabilities), func(m rawjson.Member) bool {
		return rawjson.Absent(m.Value) || rawjson.Kind(m.Value) == 'f'
	})
	for i := range on {
		if rawjson.Kind(on[i].Value) != '{' {
			on[i].Value = empty
		}
	}
	return on
}

// announced reports whether the client has an extension.
func (t terms) announced(extension string) bool {
	return rawjson.Get(t.capabilities, "extensions", extension) != nil
}
