package mcpserver

import (
	"context"
	"encoding/json"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

var lists = map[string]*gate.List{
	gate.PromptList.Method:   gate.PromptList,
	gate.ResourceList.Method: gate.ResourceList,
	gate.TemplateList.Method: gate.TemplateList,
}

// items returns the entries of the client's servers. Among several, one that is broken or slow is left out.
func (c *Client) items(ctx context.Context, l *gate.List) ([]gate.Item, error) {
	if err := c.check(); err != nil || c.view.Search {
		return nil, err
	}
	if !c.merged() {
		return c.gate.Items(ctx, &c.caller, c.view.Server, l)
	}
	patience := c.patience().list
	if c.waited.Load() {
		patience = min(patience, time.Second)
	}
	items := gate.Gather(c.gate.Servers(&c.caller), func(server string) []gate.Item {
		return c.itemsWithin(ctx, server, l, patience)
	})
	return items, context.Cause(ctx)
}

func (c *Client) listItems(ctx context.Context, l *gate.List) (json.RawMessage, error) {
	items, err := c.items(ctx, l)
	if err != nil {
		return nil, err
	}
	entries := make([]json.RawMessage, len(items))
	for i, it := range items {
		fields := sanitizeFields(it.Entry)
		if fields.Text("name") == "" {
			fields.Set("name", rawjson.String(it.ID))
		}
		if c.merged() && l == gate.PromptList {
			fields.Set(l.ID, rawjson.String(it.PromptName()))
		} else if c.merged() {
			fields.Set(l.ID, rawjson.String(mergedURI(it.Server, it.ID)))
		}
		entries[i] = fields.JSON()
	}
	return listOf(l.Key, entries), nil
}
