package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient"
	"github.com/mcpbridge/mcpbridge/registry"
)

// Among several servers, a prompt is named as a tool is, and a URI gets its server in front.
// Neither depends on what other servers have, so neither can clash.

const uriScheme = "mcpbridge://"

func mergedURI(server, uri string) string {
	if strings.HasPrefix(uri, "ui://") || strings.HasPrefix(uri, "skill://") {
		return inItsScheme(server, uri)
	}
	return uriScheme + registry.Prefix(server) + "/" + uri
}

// inItsScheme is for Apps and skills, whose URIs clients check: an App's scheme, and each segment of a skill's path.
func inItsScheme(server, uri string) string {
	return strings.Replace(uri, "://", "://mcpbridge/"+registry.Prefix(server)+"/", 1)
}

// A place is where a client's name for a prompt or a resource leads.
type place struct {
	server string
	id     string // on that server
	// renamed is true if the client's name is not the server's.
	renamed bool
	// keepsScheme is true if that name is of [inItsScheme].
	keepsScheme bool
}

func (c *Client) findPrompt(ctx context.Context, name string) (place, error) {
	if !c.merged() {
		return place{server: c.view.Server, id: name}, nil
	}
	server, bare, _ := strings.Cut(name, "__")
	if registry.Name(server, bare) == name && !c.view.Search {
		return place{server: server, id: bare, renamed: true}, nil
	}
	items, err := c.items(ctx, gate.PromptList)
	if err != nil {
		return place{}, err
	}
	for _, it := range items {
		if it.PromptName() == name {
			return place{server: it.Server, id: it.ID, renamed: true}, nil
		}
	}
	return place{}, tool.Usagef("no prompt is named %q; prompts/list has their names", name)
}

// findResource also takes a server's own URI, as a tool's text may give one, if only one server lists it.
func (c *Client) findResource(ctx context.Context, uri string) (place, error) {
	if uri == "" {
		return place{}, tool.Usagef(`the request needs a "uri"`)
	}
	if !c.merged() {
		return place{server: c.view.Server, id: uri}, nil
	}
	for _, server := range c.gate.Servers(&c.caller) {
		if own, found := strings.CutPrefix(uri, mergedURI(server, "")); found && !c.view.Search {
			return place{server: server, id: own, renamed: true}, nil
		}
		scheme, _, _ := strings.Cut(uri, "://")
		if rest, found := strings.CutPrefix(uri, inItsScheme(server, scheme+"://")); found && !c.view.Search {
			return place{server: server, id: scheme + "://" + rest, renamed: true, keepsScheme: true}, nil
		}
	}
	owners, err := c.owners(ctx, uri)
	switch {
	case err != nil:
		return place{}, err
	case len(owners) == 1:
		return place{server: owners[0], id: uri}, nil
	case len(owners) > 1:
		return place{}, tool.Usagef("the servers %s each have %q; say which, as in %q",
			strings.Join(owners, " and "), uri, mergedURI(owners[0], uri))
	}
	data := rawjson.Marshal(map[string]string{"uri": uri})
	return place{}, &mcpclient.RPCError{
		Code:    mcp.RESOURCE_NOT_FOUND,
		Message: fmt.Sprintf("no server lists %q; name its server, as in %q", uri, mergedURI("SERVER", uri)),
		Data:    data,
	}
}

// owners returns the servers that list uri, or a template for it. None of them is shown the URI.
func (c *Client) owners(ctx context.Context, uri string) ([]string, error) {
	var owners []string
	for _, l := range []*gate.List{gate.ResourceList, gate.TemplateList} {
		items, err := c.items(ctx, l)
		if err != nil {
			return nil, err
		}
		for _, it := range items {
			if gate.MayBe(it.Entry, uri) && !slices.Contains(owners, it.Server) {
				owners = append(owners, it.Server)
			}
		}
	}
	return owners, nil
}

// withShownLinks gives the resource links in a tool's or a prompt's result the URIs that lead back to its server.
func (c *Client) withShownLinks(ctx context.Context, server string, result json.RawMessage) json.RawMessage {
	if !c.merged() || c.view.Search || !bytes.Contains(result, []byte("resource_link")) {
		return result
	}
	hasResources := func(catalog *gate.Catalog) bool { return catalog.Server == server && catalog.Listing.Resources }
	if !slices.ContainsFunc(c.catalogsAtHand(ctx), hasResources) {
		return result
	}
	link := func(block json.RawMessage) json.RawMessage {
		uri := rawjson.Text(block, "uri")
		onTheWeb := strings.HasPrefix(uri, "https://") || strings.HasPrefix(uri, "http://")
		if rawjson.Text(block, "type") != "resource_link" || onTheWeb {
			return block
		}
		return rawjson.With(block, "uri", rawjson.String(mergedURI(server, uri)))
	}
	result = withEach(result, "content", link)
	return withEach(result, "messages", func(message json.RawMessage) json.RawMessage {
		return rawjson.With(message, "content", link(rawjson.Get(message, "content")))
	})
}

// withEach returns object with the items of the array at key changed.
func withEach(object json.RawMessage, key string, change func(json.RawMessage) json.RawMessage) json.RawMessage {
	items := rawjson.List(rawjson.Get(object, key))
	if items == nil {
		return object
	}
	for i, it := range items {
		items[i] = change(it)
	}
	return rawjson.With(object, key, rawjson.Array(items...))
}

// withShownURI returns an object whose "uri" is a server's own, with that as the client knows it.
func (p place) withShownURI(object json.RawMessage) json.RawMessage {
	if !p.renamed {
		return object
	}
	shown := mergedURI
	if p.keepsScheme {
		shown = inItsScheme
	}
	return rawjson.With(object, "uri", rawjson.String(shown(p.server, rawjson.Text(object, "uri"))))
}
