package bridge

import (
	"context"
	"slices"
)

// An Inspection is what a check of the setup needs beyond [Router.Tools].
type Inspection struct {
	// IdleRules are the globs of the permissions that match no tool.
	IdleRules []string
	// Skipped gives, by server, the entries of its listing that cannot be called.
	Skipped map[string][]string
}

// Inspect looks at every server that is up, denied tools included.
func (r *Router) Inspect(ctx context.Context, c *Caller) (Inspection, error) {
	st, shelves, _, err := r.survey(ctx, &Caller{Env: c.Env})
	found := Inspection{Skipped: make(map[string][]string)}
	tools := slices.Clone(r.own)
	for _, sh := range shelves {
		tools = append(tools, sh.tools...)
		if found.Skipped[sh.server.Name] = sh.Skipped; sh.Resources {
			tools = append(tools, sh.resourceTool())
		}
	}
	check := func(globs []string, matches func(*tool, []string) bool) {
		for _, glob := range globs {
			if !slices.ContainsFunc(tools, func(t *tool) bool { return matches(t, []string{glob}) }) {
				found.IdleRules = append(found.IdleRules, glob)
			}
		}
	}
	check(st.Permissions.Allow, (*tool).matchesFully)
	check(slices.Concat(st.Permissions.Ask, st.Permissions.Deny, st.Pinned), (*tool).matches)
	return found, err
}
