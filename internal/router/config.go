package router

import (
	"maps"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// Config is what a Router runs on.
type Config struct {
	agent.Settings
	Servers []Server
	// Sources are further tools, by the name of the server that they appear under.
	Sources     map[string]tool.Source
	Permissions tool.Permissions
	Hooks       []tool.Hook
	Profiles    map[string]gate.Profile
}

// A Server is an MCP server and the user's word on its tools.
type Server struct {
	// Config is for a caller that brings nothing of its own.
	mcpclient.Config
	// These are as in [gate.Server].
	ReadOnly, Include, Exclude []string

	// PerClient gives each MCP client of the bridge a copy of its own.
	PerClient bool
	// Variables are the values that the entry was expanded with. Expand does that
	// again with a caller's own, and must be set if there are any.
	Variables map[string]string
	Expand    func(values map[string]string) mcpclient.Config
}

// Validate reports what is wrong with the names and globs in c.
func (c Config) Validate() error {
	globs := slices.Concat(c.Permissions.Allow, c.Permissions.Ask, c.Permissions.Deny, c.Pinned)
	names := slices.Sorted(maps.Keys(c.Sources))
	for _, server := range c.Servers {
		names = append(names, server.Name)
		globs = append(globs, server.ReadOnly...)
	}
	for name, source := range c.Sources {
		if source == nil {
			return tool.Usagef("the source %q is nil", name)
		}
	}
	for name, profile := range c.Profiles {
		if name == "" {
			return tool.Usagef("each profile needs a name")
		}
		globs = slices.Concat(globs, profile.Permissions.Allow, profile.Permissions.Ask, profile.Permissions.Deny)
	}
	for name, profile := range c.ByProfile {
		if err := profile.Check(); err != nil {
			return tool.Usagef("profile %q: %w", name, err)
		}
	}
	seen := make(map[string]bool)
	for _, name := range names {
		if name == gate.Reserved {
			return tool.Usagef("the server name %q is reserved for the bridge's own tools; rename that server", name)
		}
		if name == "" || seen[name] {
			return tool.Usagef("each server needs a name of its own, and %q is not one", name)
		}
		seen[name] = true
	}
	return gate.CheckGlobs(globs)
}
