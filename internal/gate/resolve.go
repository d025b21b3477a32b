package gate

import (
	"context"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/registry"
)

// Resolve returns the full name of the tool that a person means by typed: a full
// name, the server's and the tool's own names joined by "__", "." or "/", or the
// tool's name alone. It fails if that may mean several tools, and returns typed
// itself if it means none. The rules are applied later, when the tool is called.
func (g *Gate) Resolve(ctx context.Context, c *tool.Caller, typed string) (string, error) {
	if registry.WellFormed(typed) && (g.ownerOf(c, typed) != "" || g.Builtin(typed) != nil) {
		return typed, nil
	}
	if named := g.spelledOut(c, typed, "__"); len(named) == 1 { // no other server is waited for
		return named[0].FullName, nil
	}
	view, err := g.View(ctx, c, tool.ToShow)
	if err != nil {
		return "", err
	}
	named := g.spelledOut(c, typed, "__", ".", "/")
	offered, denied := g.meanings(c, view.Catalogs, typed, named)
	if len(offered) > 1 {
		var choices []string
		for _, t := range offered {
			choices = append(choices, registry.Readable(t.Server, t.Name))
		}
		return "", tool.Usagef("%q may mean %s; give one of these", typed, strings.Join(choices, " or "))
	}
	if len(offered) == 1 {
		only := offered[0]
		for _, failed := range view.Failed {
			if only.Name == typed || g.mayHave(ctx, c, failed.Server, typed, named) {
				return "", tool.Usagef(
					"%q may mean %s, or a tool of server %q, which cannot be listed (%w); give the full name",
					typed, registry.Readable(only.Server, only.Name), failed.Server, failed.Err)
			}
		}
		return only.FullName, nil
	}
	switch {
	case len(denied) > 0:
		return denied[0].FullName, nil // for the rules to refuse
	case len(named) == 1:
		return named[0].FullName, nil // its server is asked afresh, or says why it has failed
	case len(view.Failed) > 0:
		failed := view.Failed[0]
		unknown := g.UnknownTool(ctx, c, tool.Authority{Origin: tool.User}, typed)
		return "", tool.Usagef("%w (server %q could not be asked: %w)", unknown, failed.Server, failed.Err)
	}
	return typed, nil
}

// spelledOut returns the tools that typed would name as a server, a separator and a tool, whether they exist or not.
func (g *Gate) spelledOut(c *tool.Caller, typed string, separators ...string) []*Tool {
	var named []*Tool
	for _, server := range g.Servers(c) {
		for _, separator := range separators {
			if name, found := strings.CutPrefix(typed, server+separator); found {
				named = append(named, Named(server, name))
			}
		}
	}
	return named
}

// meanings returns the listed tools that have the bare name, or are among the named.
func (g *Gate) meanings(c *tool.Caller, catalogs []*Catalog, bare string, named []*Tool) (offered, denied []*Tool) {
	var wanted []string
	for _, t := range named {
		wanted = append(wanted, t.FullName)
	}
	for _, catalog := range catalogs {
		for _, t := range catalog.Tools {
			switch {
			case t.Name != bare && !slices.Contains(wanted, t.FullName):
			case g.Denies(c, t):
				denied = append(denied, t)
			default:
				offered = append(offered, t)
			}
		}
	}
	return offered, denied
}

// mayHave reports whether typed points to a server that has failed, or was in its last listing.
func (g *Gate) mayHave(ctx context.Context, c *tool.Caller, server, typed string, named []*Tool) bool {
	if slices.ContainsFunc(named, func(t *Tool) bool { return t.Server == server }) {
		return true
	}
	last := g.listAll(ctx, c, []string{server}, tool.AtHand)
	offered, _ := g.meanings(c, last.Catalogs, typed, nil)
	return len(offered) > 0
}
