package gate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// A Profile narrows what its callers reach. It is looked up for each call, so
// an edit also binds the requests that are under way.
type Profile struct {
	// Servers are the only ones that its callers see. Nil means all.
	Servers []string
	// Permissions add to the user's.
	Permissions tool.Permissions
}

func (st *state) checkProfile(c *tool.Caller) error {
	if _, known := st.Profiles[c.Profile]; known || c.Profile == "" {
		return nil
	}
	names := strings.Join(slices.Sorted(maps.Keys(st.Profiles)), ", ")
	return tool.Usagef(`no profile is named %q; the config's "profiles" are: %s`, c.Profile, cmp.Or(names, "none"))
}

// inProfile reports whether c's profile has the server. One that has been removed has none.
func (st *state) inProfile(c *tool.Caller, server string) bool {
	if c.Profile == "" {
		return true
	}
	profile, known := st.Profiles[c.Profile]
	return known && (profile.Servers == nil || server == Reserved || slices.Contains(profile.Servers, server))
}

func (st *state) profileDenies(c *tool.Caller, t *Tool) bool {
	return c.Profile != "" && (!st.inProfile(c, t.Server) || t.Matches(st.Profiles[c.Profile].Permissions.Deny))
}
