package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/registry"
)

// An App is a page that a client shows for a tool. It calls its server's tools by
// that server's names, and nothing in such a call says which App it is from.

// flatAppKey is the older key of _meta for ui.resourceUri.
const flatAppKey = "ui/resourceUri"

// withShownApp gives a tool's App the URI that leads back to its server.
func (c *Client) withShownApp(server string, entry json.RawMessage) json.RawMessage {
	if !c.merged() || !bytes.Contains(entry, []byte("resourceUri")) {
		return entry
	}
	meta := rawjson.Get(entry, "_meta")
	if uri := rawjson.Text(meta, "ui", "resourceUri"); uri != "" {
		ui := rawjson.With(rawjson.Get(meta, "ui"), "resourceUri", rawjson.String(mergedURI(server, uri)))
		meta = rawjson.With(meta, "ui", ui)
	}
	if uri := rawjson.Text(meta, flatAppKey); uri != "" {
		meta = rawjson.With(meta, flatAppKey, rawjson.String(mergedURI(server, uri)))
	}
	return rawjson.With(entry, "_meta", meta)
}

func hasApp(t *gate.Tool) bool {
	meta := rawjson.Get(t.JSON, "_meta")
	return rawjson.Text(meta, "ui", "resourceUri") != "" || rawjson.Text(meta, flatAppKey) != ""
}

// toolsForApps returns the tools that an App may mean by name. A name that points to a server keeps that meaning.
func (c *Client) toolsForApps(catalogs []*gate.Catalog, name string) (found []*gate.Tool) {
	if slices.ContainsFunc(c.gate.Servers(&c.caller), func(server string) bool { return registry.Owns(server, name) }) {
		return nil
	}
	for _, catalog := range catalogs {
		tools := slices.Concat(catalog.Tools, catalog.AppTools)
		at := slices.IndexFunc(tools, func(t *gate.Tool) bool { return t.Name == name })
		if at < 0 || !slices.ContainsFunc(tools, hasApp) {
			continue
		}
		visibility := rawjson.Get(tools[at].JSON, "_meta", "ui", "visibility")
		if visibility == nil || slices.Contains(rawjson.Texts(visibility), "app") {
			found = append(found, tools[at])
		}
	}
	return found
}

// appEntries lists the tools that are only for Apps, for a client that keeps them from its model.
func (c *Client) appEntries(q *request, catalogs []*gate.Catalog) (entries []json.RawMessage) {
	if !c.merged() || !q.announced(appsExtension) {
		return nil
	}
	for _, catalog := range catalogs {
		for _, t := range catalog.AppTools {
			name := t.FullName
			if slices.Equal(c.toolsForApps(catalogs, t.Name), []*gate.Tool{t}) {
				name = t.Name
			}
			if !c.gate.Denies(&c.caller, t) {
				entries = append(entries, c.withShownApp(t.Server, toolEntry(t, name, q.modern())))
			}
		}
	}
	return entries
}

// calledName returns the full name of the tool that a client, or one of its Apps, calls.
func (c *Client) calledName(ctx context.Context, q *request, name string) (string, error) {
	var tools []*gate.Tool
	if c.merged() && q.announced(appsExtension) {
		tools = c.toolsForApps(c.catalogsAtHand(ctx), name)
	}
	switch len(tools) {
	case 0:
		return c.fullName(ctx, name), nil
	case 1:
		return tools[0].FullName, nil
	}
	var servers []string
	for _, t := range tools {
		servers = append(servers, t.Server)
	}
	return "", tool.Usagef("the Apps of %s each have a tool %q; give each server an entry of its own in the client, "+
		"as `mcpbridge mcp %s`", strings.Join(servers, " and "), name, servers[0])
}
