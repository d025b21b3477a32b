package messages

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/spelling"
	"github.com/mcpbridge/mcpbridge/registry"
)

// expand puts each local toolset's tools in its place. pinned holds the tools
// of the listings in the history, by server.
func (q *request) expand(ctx context.Context, p *plan, pinned map[string]json.RawMessage) (*agent.Toolset, error) {
	view, err := q.router.Gate.View(ctx, q.caller, tool.ToShow)
	if err != nil {
		return nil, err
	}
	set, err := q.router.Agent.ServerTools(q.caller, view)
	if err != nil {
		return nil, err
	}
	live := make(map[string][]agent.Offer)
	for _, offer := range set.Offers {
		live[offer.Server] = append(live[offer.Server], offer)
	}
	set.Offers = nil
	marks := make(map[string]json.RawMessage)
	var listed []string
	for _, declared := range q.tools {
		server := rawjson.Text(declared, "mcp_server_name")
		if rawjson.Text(declared, "type") != "mcp_toolset" || !slices.Contains(q.caller.Servers, server) {
			set.Offers = append(set.Offers, agent.Offer{Foreign: declared})
			continue
		}
		if _, twice := marks[server]; twice {
			return nil, errors.New("tools: the server " + server + " has two toolsets; give it one")
		}
		if err := checkDisabled(declared, server, view.Catalogs); err != nil {
			return nil, err
		}
		marks[server] = rawjson.Get(declared, "cache_control")
		offers := live[server]
		pin := rawjson.Get(declared, "tools")
		if rawjson.Absent(pin) {
			pin = pinned[server]
		}
		failed := slices.IndexFunc(set.Failed, func(f agent.Failure) bool { return f.Server == server })
		switch {
		case pin != nil:
			offers = pinnedOffers(server, pin, offers)
		case q.implied: // the caller asked for no server by name, and takes no listing
		case failed >= 0:
			return nil, errors.New("the MCP server " + server + " failed: " + set.Failed[failed].Error)
		case q.listings:
			listed = append(listed, server)
		}
		set.Offers = append(set.Offers, configure(offers, declared)...)
	}
	q.router.Agent.Complete(set, q.caller, agent.DeferIfMany, rawjson.Text(q.fields.Get("tool_choice"), "name"))
	for _, server := range listed {
		p.listings = append(p.listings, listing(server, live[server], set.Offers))
	}
	// A toolset's mark lands on its last tool that can take one.
	for i, offer := range slices.Backward(set.Offers) {
		if mark := marks[offer.Server]; !rawjson.Absent(mark) && !offer.Deferred {
			set.Offers[i].CacheControl = mark
			delete(marks, offer.Server)
		}
	}
	return set, nil
}

// checkToolsets refuses one for a server that is neither local nor declared, as the API would without saying which there are.
func (q *request) checkToolsets() error {
	for _, declared := range q.tools {
		server := rawjson.Text(declared, "mcp_server_name")
		if rawjson.Text(declared, "type") != "mcp_toolset" || slices.Contains(q.declared, server) {
			continue
		}
		if err := q.router.Gate.CheckServer(q.caller, server); err != nil {
			return err
		}
	}
	return nil
}

// checkDisabled refuses a toolset that leaves a tool on by misspelling it. Like the API, it ignores other unknown names.
func checkDisabled(toolset json.RawMessage, server string, catalogs []*gate.Catalog) error {
	at := slices.IndexFunc(catalogs, func(c *gate.Catalog) bool { return c.Server == server })
	configs := maps.Collect(rawjson.Members(rawjson.Get(toolset, "configs")))
	if at < 0 || len(configs) == 0 {
		return nil
	}
	unknown := maps.Clone(configs)
	delete(unknown, "resources")
	var unnamed []string
	for _, t := range catalogs[at].Listing.Tools {
		delete(unknown, t.Name)
		if configs[t.Name] == nil {
			unnamed = append(unnamed, t.Name)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(unknown)) {
		if !disables(unknown[key]) {
			continue
		}
		if meant := spelling.Nearest(strings.TrimPrefix(key, server+"__"), unnamed); meant != "" {
			return fmt.Errorf("tools: %q in the configs of %s disables nothing; the server's own name is %q", key, server, meant)
		}
	}
	return nil
}

// configure applies a toolset's default_config and configs, field by field.
func configure(offers []agent.Offer, toolset json.RawMessage) (enabled []agent.Offer) {
	defaults := rawjson.Get(toolset, "default_config")
	configs := maps.Collect(rawjson.Members(rawjson.Get(toolset, "configs")))
	for _, offer := range offers {
		setting := func(key string) (on, given bool) {
			value := rawjson.Get(configs[offer.Original], key)
			if rawjson.Absent(value) {
				value = rawjson.Get(defaults, key)
			}
			return rawjson.Bool(value), !rawjson.Absent(value)
		}
		if on, given := setting("enabled"); on || !given {
			offer.Deferred, offer.Decided = setting("defer_loading")
			enabled = append(enabled, offer)
		}
	}
	return enabled
}

// reachesResources reports whether a toolset gives the model its server's resources.
// They can hold what a disabled tool would return, so a toolset that disables
// any tool has them only if it enables them by name.
func reachesResources(toolset json.RawMessage) bool {
	if named := rawjson.Get(toolset, "configs", "resources", "enabled"); !rawjson.Absent(named) {
		return rawjson.Bool(named)
	}
	for _, config := range rawjson.Members(rawjson.Get(toolset, "configs")) {
		if disables(config) {
			return false
		}
	}
	return !disables(rawjson.Get(toolset, "default_config"))
}

func disables(config json.RawMessage) bool {
	enabled := rawjson.Get(config, "enabled")
	return !rawjson.Absent(enabled) && !rawjson.Bool(enabled)
}

// listing describes each of a server's tools as the model is shown it, so that a later request can do the same.
func listing(server string, offers, shown []agent.Offer) json.RawMessage {
	deferred := make(map[string]bool)
	for _, offer := range shown {
		if offer.Server == server {
			deferred[offer.Original] = offer.Deferred
		}
	}
	tools := make([]json.RawMessage, len(offers))
	for i, offer := range offers {
		if deferred[offer.Original] {
			offer.ShowReturns()
		}
		listed := translate.Tool{Name: offer.Original, Description: offer.Description, Schema: offer.Schema}
		tools[i] = listed.AppendDefinition(nil, "")
	}
	return rawjson.Object{
		{Key: "type", Value: rawjson.String("mcp_tool_listing")},
		{Key: "mcp_server_name", Value: rawjson.String(server)},
		{Key: "tools", Value: rawjson.Array(tools...)},
	}.JSON()
}

// pinnedOffers decides only what the model is shown; each call is still looked
// up and judged by the Router. An entry that an SDK has merely respelled gets
// its first bytes back, so that the cache still hits.
func pinnedOffers(server string, pin json.RawMessage, live []agent.Offer) (offers []agent.Offer) {
	byName := make(map[string]agent.Offer, len(live))
	for _, offer := range live {
		byName[offer.Original] = offer
	}
	seen := make(map[string]bool)
	for item := range rawjson.Items(pin) {
		entry := rawjson.Parse(item)
		name := entry.Text("name")
		schema := entry.Take("input_schema")
		offer := byName[name]
		if offer.Tool != nil && rawjson.Text(offer.Description) != entry.Text("description") {
			offer.ShowReturns()
		}
		same := offer.Tool != nil &&
			rawjson.Text(offer.Description) == entry.Text("description") &&
			rawjson.Equal(offer.Schema, schema)
		if !same {
			entry.Set("inputSchema", json.RawMessage(cmp.Or(string(schema), "{}")))
			pinned := translate.NewTool(registry.Name(server, name), entry.JSON())
			offer = agent.Offer{Tool: pinned, Server: server, Original: name}
		}
		offer.Verbatim = true
		if !seen[name] {
			seen[name] = true
			offers = append(offers, offer)
		}
	}
	return offers
}
