package mcpserver

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A list is one that servers have beside that of their tools.
type list struct {
	method string
	part   gate.Part
	// key holds the entries in a result, and id tells one entry from another.
	key, id string
}

var (
	prompts   = &list{method: "prompts/list", part: gate.Prompts, key: "prompts", id: "name"}
	resources = &list{method: "resources/list", part: gate.Resources, key: "resources", id: "uri"}
	templates = &list{method: "resources/templates/list", part: gate.Resources, key: "resourceTemplates", id: "uriTemplate"}

	lists = map[string]*list{prompts.method: prompts, resources.method: resources, templates.method: templates}
)

// An item is an entry of a list.
type item struct {
	server string
	id     string // on its server
	entry  json.RawMessage
}

// items returns the entries of the client's servers. Among several, one that is broken or slow is left out.
func (c *Client) items(ctx context.Context, l *list) ([]item, error) {
	if err := c.check(); err != nil || c.view.Search {
		return nil, err
	}
	if !c.merged() {
		return c.itemsOf(ctx, c.view.Server, l)
	}
	patience := c.patience()
	servers := c.gate.Servers(&c.caller)
	found := make([][]item, len(servers))
	var listing sync.WaitGroup
	for i, server := range servers {
		listing.Go(func() { found[i] = c.itemsWithin(ctx, server, l, patience) })
	}
	listing.Wait()
	return slices.Concat(found...), context.Cause(ctx)
}

func (c *Client) itemsOf(ctx context.Context, server string, l *list) ([]item, error) {
	entries, err := c.gate.Items(ctx, &c.caller, server, l.part, l.method)
	var items []item
	for _, entry := range entries {
		if id := rawjson.Text(entry, l.id); id != "" {
			items = append(items, item{server: server, id: id, entry: entry})
		}
	}
	return items, err
}

func (c *Client) listItems(ctx context.Context, l *list) (json.RawMessage, error) {
	items, err := c.items(ctx, l)
	if err != nil {
		return nil, err
	}
	entries := make([]json.RawMessage, len(items))
	for i, it := range items {
		fields := soundFields(it.entry)
		if fields.Text("name") == "" {
			fields.Set("name", rawjson.String(it.id))
		}
		if c.merged() && l == prompts {
			fields.Set(l.id, rawjson.String(mergedName(it)))
		} else if c.merged() {
			fields.Set(l.id, rawjson.String(mergedURI(it.server, it.id)))
		}
		entries[i] = fields.JSON()
	}
	return listOf(l.key, entries), nil
}
