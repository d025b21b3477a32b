package router

import (
	"maps"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/agent"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/hooks"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// Config is what a Router runs on.
type Config struct {
	agent.Settings
	Servers []Server
	// LeftOut is as in [gate.Config].
	LeftOut map[string]string
	// Sources are further tools, by the name of the server that they appear under.
	Sources     map[string]tool.Source
	Permissions tool.Permissions
	// RuleSources, Enforcers and Protected are as in [policy.Config].
	RuleSources map[string]string
	Enforcers   map[string]policy.Enforcer
	Protected   []string
	Hooks       []tool.Hook
	// HookResolvers give further hooks, which come after those.
	HookResolvers []HookResolver
	Profiles      map[string]gate.Profile
	Waiting       gate.Waiting
}

// A Server is an MCP server and the user's word on its tools.
type Server struct {
	// Config and PerClient are the same for every caller. With Resolve, only the name counts.
	mcpclient.Config
	PerClient bool
	// These are as in [gate.Server].
	ReadOnly, Include, Exclude []string
	// Descriptions replace those of its tools, by their own names.
	Descriptions map[string]string
	// TakesRoots has it told a caller's roots, or else the folder Root.
	TakesRoots bool
	Root       string
	// Connected says that a client has moved it here. It is then told if its caller takes no questions.
	Connected bool
	// Resolve, if set, gives the server for one caller. It may read files and run commands.
	Resolve func(*environ.Environment) Resolved
}

// Resolved is a server as one caller has it.
type Resolved struct {
	mcpclient.Config
	// PerClient gives each MCP client a copy of its own, and each project and profile.
	// If there is a Command and no Dir, each copy is given a folder.
	PerClient bool
	// Reading says which other callers have the same. It is nil if all do.
	Reading *environ.Reading
}

// For returns the server as a caller has it.
func (s Server) For(env *environ.Environment) Resolved {
	if s.Resolve == nil {
		return Resolved{Config: s.Config, PerClient: s.PerClient}
	}
	return s.Resolve(env)
}

// A HookResolver gives a hook program for one caller, and says which other callers have the same.
type HookResolver func(*environ.Environment) (hooks.Spec, *environ.Reading)

// Validate reports what is wrong with the names, globs and rules in c.
func (c Config) Validate() error {
	_, err := c.policy()
	return err
}

// policy returns that of a config which is valid.
func (c Config) policy() (*policy.Policy, error) {
	globs := slices.Clone(c.Pinned)
	names := slices.Sorted(maps.Keys(c.Sources))
	for _, server := range c.Servers {
		names = append(names, server.Name)
		globs = append(globs, server.ReadOnly...)
	}
	for name, source := range c.Sources {
		if source == nil {
			return nil, tool.Usagef("the source %q is nil", name)
		}
	}
	if _, unnamed := c.Profiles[""]; unnamed {
		return nil, tool.Usagef("each profile needs a name")
	}
	for name, profile := range c.ByProfile {
		if err := profile.Check(); err != nil {
			return nil, tool.UsageError{Err: &policy.ProfileError{Profile: name, Err: err}}
		}
	}
	seen := make(map[string]bool)
	for _, name := range names {
		if name == gate.Reserved {
			return nil, tool.Usagef("the server name %q is reserved for the bridge's own tools; rename that server", name)
		}
		if name == "" || seen[name] {
			return nil, tool.Usagef("each server needs a name of its own, and %q is not one", name)
		}
		seen[name] = true
	}
	if err := gate.CheckGlobs(globs); err != nil {
		return nil, err
	}
	return policy.New(policy.Config{
		Permissions: c.Permissions,
		Profiles:    c.Profiles,
		Sources:     c.RuleSources,
		Servers:     names,
		Enforcers:   c.Enforcers,
		Protected:   c.Protected,
	})
}
