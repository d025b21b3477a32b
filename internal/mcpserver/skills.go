package mcpserver

import (
	"context"
	"encoding/json"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// listSkills leaves out a server whose resources are not shown. Among several, so it does one that is broken or slow.
func (c *Client) listSkills(ctx context.Context, q *request) (json.RawMessage, error) {
	catalogs, err := c.catalogs(ctx)
	if err != nil {
		return nil, err
	}
	var servers []string
	for _, catalog := range catalogs {
		has := !c.merged() || catalog.Offers("extensions", mcp.ExtensionSkills)
		if has && c.gate.Shows(&c.caller, catalog, gate.Resources) {
			servers = append(servers, catalog.Server)
		}
	}
	if !c.merged() && servers != nil {
		return c.skillsPage(ctx, q, servers[0], q.params.Get("cursor"))
	}
	const patience = 10 * time.Second // longer than for other lists, as no notification can announce a late one
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var entries []json.RawMessage
	for _, it := range gate.Gather(servers, func(server string) []gate.Item { return c.skillsOf(ctx, q, server) }) {
		entries = append(entries, place{server: it.Server, renamed: true, keepsScheme: true}.withShownSkill(it.Entry))
	}
	return listOf("skills", entries), nil
}

// skillsOf returns those of every page. The call log tells of a failure.
func (c *Client) skillsOf(ctx context.Context, q *request, server string) (skills []gate.Item) {
	var cursor json.RawMessage
	for seen := make(map[string]bool); !seen[string(cursor)]; {
		seen[string(cursor)] = true
		page, err := c.skillsPage(ctx, q, server, cursor)
		if err != nil {
			return nil
		}
		for entry := range rawjson.Items(rawjson.Get(page, "skills")) {
			skills = append(skills, gate.Item{Server: server, Entry: entry})
		}
		if cursor = rawjson.Get(page, "nextCursor"); rawjson.Text(cursor) == "" {
			break
		}
	}
	return skills
}

// skillsPage needs no approval, as no other list does.
func (c *Client) skillsPage(
	ctx context.Context, q *request, server string, cursor json.RawMessage,
) (json.RawMessage, error) {
	return c.gate.Relay(ctx, c.session(q, tool.User), gate.Relayed{
		Server:  server,
		Part:    gate.Resources,
		Method:  q.Method,
		Params:  rawjson.With(empty, "cursor", cursor),
		Options: q.relayOptions(c),
	}).Answer()
}

// readSkill serves skills/get, and the listing of a skill's folder.
func (c *Client) readSkill(ctx context.Context, q *request) (json.RawMessage, error) {
	at, err := c.findResource(ctx, q.params.Text("uri"))
	if err != nil {
		return nil, err
	}
	result, err := c.relay(ctx, q, at.server, gate.Resources, "uri", rawjson.String(at.id)).Answer()
	if err != nil || !at.renamed {
		return result, err
	}
	if skill := rawjson.Get(result, "skill"); skill != nil {
		return rawjson.With(result, "skill", at.withShownSkill(skill)), nil
	}
	return withEach(result, "resources", at.withShownURI), nil
}

func (p place) withShownSkill(skill json.RawMessage) json.RawMessage {
	return withEach(p.withShownURI(skill), "resources", p.withShownURI)
}
