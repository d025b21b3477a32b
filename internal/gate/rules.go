package gate

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/glob"
	"github.com/mcpbridge/mcpbridge/internal/policy"
)

// A Profile is looked up for each call, so an edit also binds the requests that are under way.
type Profile = policy.Profile

// Denies reports whether t may be neither shown to c nor run for it.
func (g *Gate) Denies(c *tool.Caller, t *Tool) bool {
	return g.state.Load().Policy.Hides(c, &t.judged).Effect == policy.Deny
}

// DeniedError says that a rule stands against t.
func DeniedError(t *Tool) error { return fmt.Errorf("%s is denied by the user's rules", t.FullName) }

// Matches reports whether a glob matches any spelling of the tool's name.
func (t *Tool) Matches(globs []string) bool { return t.judged.Matches(globs) }

// CheckGlobs reports the first glob that is not valid.
func CheckGlobs(globs []string) error {
	for _, pattern := range globs {
		if err := glob.Check(pattern); err != nil {
			return tool.UsageError{Err: err}
		}
	}
	return nil
}

// Rules returns those that hold for c.
func (g *Gate) Rules(c *tool.Caller) []policy.Listed { return g.state.Load().Policy.Rules(c) }

// subjects returns all that a rule can name in the catalog.
func (c *Catalog) subjects() (tools []*policy.Tool) {
	all := slices.Concat(c.Tools, c.AppTools)
	if c.Listing.Resources {
		all = append(all, c.resourceTool())
	}
	if c.Offers(string(Prompts)) {
		all = append(all, c.partTool(Prompts))
	}
	for _, t := range all {
		tools = append(tools, &t.judged)
	}
	return tools
}

// subjectsIn adds the bridge's own to those of the catalogs.
func (g *Gate) subjectsIn(catalogs []*Catalog) []*policy.Tool {
	var tools []*policy.Tool
	for _, name := range []string{"call_tool", "call_read_only_tool", "read_instructions"} { // only MCP clients have these
		tools = append(tools, &Named(Reserved, name).judged)
	}
	for _, t := range g.builtins() {
		tools = append(tools, &t.judged)
	}
	for _, catalog := range catalogs {
		tools = append(tools, catalog.subjects()...)
	}
	return tools
}

// known is [policy.Call.Known]. It begins with the named server's.
func (g *Gate) known(c *tool.Caller, first string) iter.Seq[*policy.Tool] {
	return func(yield func(*policy.Tool) bool) {
		others := slices.DeleteFunc(slices.Clone(g.state.Load().names), func(name string) bool { return name == first })
		for _, names := range [][]string{{first}, others} {
			view := g.listAll(context.Background(), c, names, tool.AtHand)
			unlisted := slices.ContainsFunc(view.Catalogs, func(c *Catalog) bool { return c.Listing == nothing })
			if (unlisted || len(view.Failed) > 0) && !yield(nil) {
				return
			}
			for _, t := range g.subjectsIn(view.Catalogs) {
				if !yield(t) {
					return
				}
			}
		}
	}
}

// IdleRules returns the rules that c should know to match no tool in view, and the globs of others that do not.
func (g *Gate) IdleRules(c *tool.Caller, view *View, others []string) []string {
	tools := g.subjectsIn(view.Catalogs)
	idle := g.state.Load().Policy.Idle(c, tools)
	for _, pattern := range others {
		if !slices.ContainsFunc(tools, func(t *policy.Tool) bool { return t.Matches([]string{pattern}) }) {
			idle = append(idle, pattern)
		}
	}
	return idle
}

// CheckDeny refuses a deny rule of c's own that matches no tool, unless a server that has failed may have that.
func (g *Gate) CheckDeny(ctx context.Context, c *tool.Caller) error {
	if len(c.Deny) == 0 {
		return nil
	}
	if err := g.Check(c); err != nil {
		return err
	}
	st := g.state.Load()
	var idle string
	for _, need := range []tool.Need{tool.AtHand, tool.ToShow} {
		view := g.listAll(ctx, c, st.seenBy(&tool.Caller{Profile: c.Profile}), need)
		idle = st.Policy.IdleDeny(c, g.subjectsIn(view.Catalogs))
		if idle == "" || need == tool.ToShow && len(view.Failed) > 0 {
			return nil
		}
	}
	return tool.UsageError{Err: errors.New("the deny rule " + idle + " matches no tool; compare it with `mcpbridge tools`")}
}
