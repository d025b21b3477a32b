package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Resources is the source of bridge__list_resources and bridge__read_resource. It implements [gate.Forwarder].
type Resources struct {
	fixedTools
	gate *gate.Gate
}

// NewResources returns the way to the resources of g's servers.
func NewResources(g *gate.Gate) *Resources {
	return &Resources{gate: g, fixedTools: newFixedTools(`{
		"name": "list_resources",
		"description": "List the servers' resources and URI templates.",
		"inputSchema": {"type": "object", "properties": {"server": {"type": "string"}}}}`, `{
		"name": "read_resource",
		"description": "Read a server's resource by URI.",
		"inputSchema": {"type": "object", "properties": {"server": {"type": "string"}, "uri": {"type": "string"}},
			"required": ["uri"]}}`)}
}

// Forward sends every call but a listing of all servers to the one server that it is for.
func (r *Resources) Forward(ctx context.Context, call tool.Call) (forward *gate.Forward, err error) {
	server := rawjson.Text(call.Arguments, "server")
	if call.Tool.Name == "list_resources" {
		if server == "" {
			return nil, nil
		}
		list := func(ctx context.Context, resources tool.Resources, _ tool.Call) (json.RawMessage, error) {
			listed, err := resources.ListResources(ctx)
			return tool.TextResult(describe(serverResources{name: server, listed: listed})), err
		}
		return &gate.Forward{Server: server, Harmless: true, Run: list}, nil
	}
	if server == "" {
		server, err = r.owner(ctx, call.Caller, rawjson.Text(call.Arguments, "uri"))
		if err != nil {
			return nil, err
		}
	}
	return &gate.Forward{Server: server, Run: read}, nil
}

// Call lists the resources of every server.
func (r *Resources) Call(ctx context.Context, call tool.Call) (json.RawMessage, error) {
	names, err := r.servers(ctx, call.Caller)
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	for _, server := range r.listAll(ctx, call.Caller, names) {
		text.WriteString(describe(server))
	}
	return tool.TextResult(text.String()), nil
}

// servers returns the names of those that have resources for c.
func (r *Resources) servers(ctx context.Context, c *tool.Caller) ([]string, error) {
	view, err := viewFor(ctx, r.gate, c)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, catalog := range view.Catalogs {
		if r.gate.HasResources(c, catalog) {
			names = append(names, catalog.Server)
		}
	}
	if names == nil {
		return nil, gate.ErrNoResources
	}
	return names, nil
}

type serverResources struct {
	name   string
	listed json.RawMessage
	err    error
}

func (r *Resources) listAll(ctx context.Context, c *tool.Caller, names []string) []serverResources {
	all := make([]serverResources, len(names))
	var listing sync.WaitGroup
	for i, name := range names {
		listing.Go(func() {
			listed, err := r.gate.ListResources(ctx, c, name)
			all[i] = serverResources{name: name, listed: listed, err: err}
		})
	}
	listing.Wait()
	return all
}

func describe(server serverResources) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Server %s:\n", server.name)
	if errors.Is(server.err, gate.ErrAsks) {
		fmt.Fprintf(&text, "not listed: %v, which a call with this \"server\" asks for\n", server.err)
	} else if server.err != nil {
		fmt.Fprintf(&text, "not listed: %v\n", server.err)
	}
	for resource := range rawjson.Items(server.listed) {
		var line []string
		for _, key := range []string{"uri", "uriTemplate", "name", "mimeType", "description"} {
			if value := rawjson.Text(resource, key); value != "" {
				line = append(line, value)
			}
		}
		text.WriteString(strings.Join(line, " | ") + "\n")
	}
	return text.String()
}

// owner finds the one server that may have uri. The URI is not shown to the others.
func (r *Resources) owner(ctx context.Context, c *tool.Caller, uri string) (string, error) {
	names, err := r.servers(ctx, c)
	if err != nil {
		return "", err
	}
	if len(names) == 1 {
		return names[0], nil
	}
	var owners []string
	for _, server := range r.listAll(ctx, c, names) {
		hasIt := slices.ContainsFunc(rawjson.List(server.listed), func(resource json.RawMessage) bool {
			return gate.MayBe(resource, uri)
		})
		if hasIt || errors.Is(server.err, gate.ErrAsks) { // one that was not looked at may have it too
			owners = append(owners, server.name)
		}
	}
	if len(owners) != 1 {
		return "", tool.Usagef(`give "server" too, as one of: %s`, strings.Join(names, ", "))
	}
	return owners[0], nil
}

func read(ctx context.Context, resources tool.Resources, call tool.Call) (json.RawMessage, error) {
	result, err := resources.ReadResource(ctx, rawjson.Text(call.Arguments, "uri"), call)
	if err != nil {
		return nil, err
	}
	var blocks []json.RawMessage
	for contents := range rawjson.Items(rawjson.Get(result, "contents")) {
		blocks = append(blocks, gate.ResourceBlock(contents))
	}
	return rawjson.Object{{Key: "content", Value: rawjson.Array(blocks...)}}.JSON(), nil
}
