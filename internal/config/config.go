package config

import (
	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/hooks"
	"github.com/mcpbridge/mcpbridge/internal/router"
)

// A Config is everything that a scope runs on.
type Config struct {
	Settings
	Servers     []router.Server
	Permissions tool.Permissions
	Hooks       []hooks.Spec
	Profiles    map[string]*PlacedProfile

	// Notices say what was skipped, and why.
	Notices []string
	// Remarks are for someone who asks, as with doctor: they need no mending.
	Remarks []string
	// Files are those, beside the source's, whose content went into the config.
	Files []string
	// Named has the variables that servers and hooks name.
	Named map[string]bool
	// FollowsDir is true if another caller's directory would give other servers.
	FollowsDir bool

	tokens []tokenDigest
}

// Router returns the config as a Router takes it. Its hooks start when they are first needed.
func (c *Config) Router() router.Config {
	cfg := router.Config{
		Servers:     c.Servers,
		Permissions: c.Permissions,
		Settings: agent.Settings{
			Model:   c.Model,
			System:  c.System,
			Request: c.Request,
			Betas:   c.Betas,
			Models:  c.Models,
			Pinned:  c.Pinned,
			NoDefer: c.Defer != nil && !*c.Defer,
			Limits:  c.Limits.forAgent(),
		},
	}
	cfg.Profiles, cfg.ByProfile = c.routerProfiles()
	for _, spec := range c.Hooks {
		cfg.Hooks = append(cfg.Hooks, &hooks.Hook{Spec: spec})
	}
	return cfg
}
