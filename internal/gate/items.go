package gate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/textblock"
)

// A List is one that servers have beside that of their tools.
type List struct {
	Method string
	Part   Part
	// Key holds the entries in a result, and ID tells one entry from another.
	Key, ID string
}

// The lists that MCP has.
var (
	PromptList   = &List{Method: "prompts/list", Part: Prompts, Key: "prompts", ID: "name"}
	ResourceList = &List{Method: "resources/list", Part: Resources, Key: "resources", ID: "uri"}
	TemplateList = &List{
		Method: "resources/templates/list",
		Part:   Resources,
		Key:    "resourceTemplates",
		ID:     "uriTemplate",
	}
)

// An Item is an entry of a List.
type Item struct {
	Server string
	ID     string // on its server
	Entry  json.RawMessage
}

// Items returns the entries of a server's list, or nothing if c is not shown that.
func (g *Gate) Items(ctx context.Context, c *tool.Caller, server string, list *List) ([]Item, error) {
	return g.items(ctx, c, server, list, tool.ToShow)
}

func (g *Gate) items(ctx context.Context, c *tool.Caller, server string, list *List, need tool.Need) ([]Item, error) {
	if c.AtHand {
		need = tool.AtHand
	}
	catalog, release, err := g.leaseRelay(ctx, c, server, need)
	if err != nil {
		return nil, err
	}
	defer release()
	if !g.Shows(c, catalog, list.Part) {
		return nil, nil
	}
	entries, err := catalog.owner.Source.(Relay).Items(ctx, list.Method, need)
	var items []Item
	for _, entry := range entries {
		if id := rawjson.Text(entry, list.ID); id != "" {
			items = append(items, Item{Server: server, ID: id, Entry: entry})
		}
	}
	return items, err
}

// Gather fetches the items of all the servers at once, and returns them in the servers' order.
func Gather(servers []string, fetch func(server string) []Item) []Item {
	found := make([][]Item, len(servers))
	var fetching sync.WaitGroup
	for i, server := range servers {
		fetching.Go(func() { found[i] = fetch(server) })
	}
	fetching.Wait()
	return slices.Concat(found...)
}

// Answer returns the result of [Gate.Relay]. Its methods, unlike a tool, have no result that says that they failed.
func (e CallResult) Answer() (json.RawMessage, error) {
	if err := cmp.Or(e.Err, e.SourceErr); err != nil {
		return nil, err
	}
	if e.Record.Outcome == tool.Succeeded {
		return e.Result, nil
	}
	texts := textblock.Texts(rawjson.List(rawjson.Get(e.Result, "content")))
	return nil, errors.New(strings.Join(texts, "\n"))
}
