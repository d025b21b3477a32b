package gate

import (
	"fmt"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/glob"
)

// A rule is what the permissions say of a tool, from the least strict.
type rule int

const (
	noRule rule = iota
	allowRule
	askRule
	denyRule
)

func (st *state) ruleFor(c *tool.Caller, t *Tool) rule {
	profile := st.Profiles[c.Profile].Permissions
	switch {
	case st.denies(c, t):
		return denyRule
	case t.Matches(st.Permissions.Ask) || t.Matches(profile.Ask):
		return askRule
	case t.matchesFully(st.Permissions.Allow) || t.matchesFully(profile.Allow) || t.matchesFully(c.Allow):
		return allowRule
	}
	return noRule
}

func (st *state) denies(c *tool.Caller, t *Tool) bool {
	return t.disabled || t.Matches(st.Permissions.Deny) || t.Matches(c.Deny) || st.profileDenies(c, t)
}

// Denies reports whether t may be neither shown to c nor run for it.
func (g *Gate) Denies(c *tool.Caller, t *Tool) bool { return g.state.Load().denies(c, t) }

// DeniedError says that a rule stands against t.
func DeniedError(t *Tool) error { return fmt.Errorf("%s is denied by the user's rules", t.FullName) }

// Matches reports whether a glob matches the tool's full name or its bare one. Allow rules use
// matchesFully, or a server could name a tool so that it falls under another server's rule.
func (t *Tool) Matches(globs []string) bool {
	return t.matchesFully(globs) || slices.ContainsFunc(globs, func(pattern string) bool { return glob.Match(pattern, t.Name) })
}

func (t *Tool) matchesFully(globs []string) bool {
	return slices.ContainsFunc(globs, func(pattern string) bool {
		return glob.Match(pattern, t.FullName) || t.qualified != t.FullName && glob.Match(pattern, t.qualified)
	})
}

// CheckGlobs reports the first glob that is not valid.
func CheckGlobs(globs []string) error {
	for _, pattern := range globs {
		if err := glob.Check(pattern); err != nil {
			return tool.UsageError{Err: err}
		}
	}
	return nil
}

// IdleRules returns the globs of the permissions, and those of others, that match no tool in view.
func (g *Gate) IdleRules(view *View, others []string) []string {
	tools := g.builtins()
	for _, catalog := range view.Catalogs {
		tools = append(tools, catalog.Tools...)
		if catalog.Listing.Resources {
			tools = append(tools, catalog.resourceTool())
		}
		if catalog.Offers(string(Prompts)) {
			tools = append(tools, catalog.partTool(Prompts))
		}
		tools = append(tools, catalog.AppTools...)
	}
	var idle []string
	check := func(globs []string, matches func(*Tool, []string) bool) {
		for _, glob := range globs {
			if !slices.ContainsFunc(tools, func(t *Tool) bool { return matches(t, []string{glob}) }) {
				idle = append(idle, glob)
			}
		}
	}
	rules := g.state.Load().Permissions
	check(rules.Allow, (*Tool).matchesFully)
	check(slices.Concat(rules.Ask, rules.Deny, others), (*Tool).Matches)
	return idle
}
