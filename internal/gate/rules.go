package gate

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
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
	return t.matchesFully(globs) || slices.ContainsFunc(globs, func(glob string) bool { return match(glob, t.Name) })
}

func (t *Tool) matchesFully(globs []string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		return match(glob, t.FullName) || t.qualified != t.FullName && match(glob, t.qualified)
	})
}

// match is path.Match without a special meaning for slashes.
func match(glob, name string) bool {
	matched, _ := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matched || glob == name
}

// CheckGlobs reports the first glob that is not valid.
func CheckGlobs(globs []string) error {
	for _, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil || glob == "" || glob != strings.TrimSpace(glob) {
			return tool.Usagef("%q is not a valid glob; write a tool's name, with * for any text, "+
				"? for one character or [a-z] for a class", glob)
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
