package gate

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/registry"
)

// find looks the tool up on its running server, and waits for no other. That
// server is leased until release is called.
func (g *Gate) find(ctx context.Context, session *Session, name string) (*Tool, func(), error) {
	c := session.Caller
	if registry.Owns(Reserved, name) {
		if t := g.Builtin(name); t != nil {
			return t, func() {}, nil
		}
	}
	server, release := g.lease(c, g.ownerOf(c, name))
	if server != nil {
		waited := g.reportStart(c, server)
		t, err := g.findOn(ctx, server, name, session.Apps)
		waited()
		if t != nil {
			return t, release, nil
		}
		release()
		if err != nil {
			return nil, nil, UnavailableError{Failure{Server: server.Name, Err: err}}
		}
	}
	return nil, nil, g.UnknownTool(ctx, c, session.Authority, name)
}

// ownerOf returns the name of the server that a tool's name points to, or "".
func (g *Gate) ownerOf(c *tool.Caller, name string) string {
	for _, server := range g.Servers(c) {
		if registry.Owns(server, name) {
			return server
		}
	}
	return ""
}

// findOn asks for a fresh listing before it gives up, since not every server announces a new tool.
func (g *Gate) findOn(ctx context.Context, server *Server, name string, apps bool) (*Tool, error) {
	for _, need := range []tool.Need{tool.ToCall, tool.Afresh} {
		catalog, err := g.catalog(ctx, server, need)
		if err != nil {
			return nil, err
		}
		if t := catalog.Tool(name); t != nil {
			return t, nil
		}
		if at := slices.IndexFunc(catalog.AppTools, func(t *Tool) bool { return t.FullName == name }); apps && at >= 0 {
			return catalog.AppTools[at], nil
		}
	}
	return nil, nil
}

// Prestart has the server of a tool begin to start, for a call that is on its way.
func (g *Gate) Prestart(c *tool.Caller, name string) {
	server, release := g.lease(c, g.ownerOf(c, name))
	if server == nil {
		return
	}
	defer release()
	if starter, ok := server.Source.(Starter); ok {
		starter.Start()
	}
}

// UnknownTool returns the error for a name that c cannot use, with the nearest that it can.
func (g *Gate) UnknownTool(ctx context.Context, c *tool.Caller, authority tool.Authority, name string) error {
	if authority.Offered[name] {
		return tool.Usagef("%s is gone: its server was removed, or no longer has it", name)
	}
	// Where the name points to no server, those that have no listing yet get a moment to improve the suggestion.
	need := tool.ToShow
	if g.ownerOf(c, name) != "" {
		need = tool.AtHand
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	var usable []registry.Tool
	for _, catalog := range g.listAll(ctx, c, g.Servers(c), need).Catalogs {
		for _, t := range catalog.Tools {
			if !g.Denies(c, t) && authority.Covers(t.FullName) {
				usable = append(usable, registry.Tool{Name: t.FullName, Server: t.Server, Original: t.Name})
			}
		}
	}
	if nearest := registry.New(usable).Nearest(name, nil); nearest != nil {
		return tool.Usagef("no tool is named %q; did you mean %s?", name, strings.Join(nearest, " or "))
	}
	return tool.Usagef("no tool is named %q, nor anything like it; see the list of tools", name)
}
