package mcpserver

import (
	"context"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A change is that of one kind of list.
type change struct {
	method string    // of its notification
	filter string    // its key in subscriptions/listen
	part   gate.Part // "" for the tools
}

var changes = []*change{
	{method: mcp.MethodNotificationToolsListChanged, filter: "toolsListChanged"},
	{method: mcp.MethodNotificationPromptsListChanged, filter: "promptsListChanged", part: gate.Prompts},
	{method: mcp.MethodNotificationResourcesListChanged, filter: "resourcesListChanged", part: gate.Resources},
}

var seed = maphash.MakeSeed()

// digest stands for a list as far as the config and the servers' listings decide it. It starts no server.
func (c *Client) digest(of *change, catalogs []*gate.Catalog) uint64 {
	var hash maphash.Hash
	hash.SetSeed(seed)
	if c.view.Search {
		_, _ = hash.Write(rawjson.Array(c.searchTools(catalogs)...))
		return hash.Sum64()
	}
	for _, catalog := range catalogs {
		unknown := catalog.Listing.Capabilities == nil
		if of.part == "" || unknown || catalog.Offers(string(of.part)) && c.gate.Shows(&c.caller, catalog, of.part) {
			_, _ = fmt.Fprintf(&hash, "%q %s %t", catalog.Server, catalog.Identity(), unknown)
		}
	}
	var tools uint64 // in whatever order
	if of.part == "" {
		for _, t := range c.shownTools(catalogs) {
			tools += t.Digest()
		}
	}
	return hash.Sum64() + tools
}

func (c *Client) digests(ctx context.Context) map[*change]uint64 {
	catalogs := c.catalogsAtHand(ctx)
	digests := make(map[*change]uint64)
	for _, of := range changes {
		digests[of] = c.digest(of, catalogs)
	}
	return digests
}

// announced reports whether a server has said that a part of it which the client sees has changed.
func (c *Client) announced(of *change, catalogs []*gate.Catalog, unread []gate.Notification) bool {
	return of.part != "" && slices.ContainsFunc(catalogs, func(catalog *gate.Catalog) bool {
		fromIt := func(n gate.Notification) bool { return n.Server == catalog.Server && n.Method == of.method }
		return slices.ContainsFunc(unread, fromIt) && c.gate.Shows(&c.caller, catalog, of.part)
	})
}
