package config

import (
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/agent"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// A Config is everything that a scope runs on.
type Config struct {
	Settings
	Servers     []router.Server
	Permissions tool.Permissions
	Hooks       []router.HookResolver
	Profiles    map[string]*PlacedProfile

	// LeftOut says of each server that the user has not turned off, and that is missing, why it is.
	LeftOut map[string]string
	Notices []Notice
	// Remarks are for someone who asks, as with doctor: they need no mending.
	Remarks []string
	// Named has the variables that servers and hooks name, sorted.
	Named []string
	// FollowsDir is true if another caller's directory would give other servers or rules.
	FollowsDir bool
	// Projects are all the private ones, whichever folder they hold in.
	Projects []PrivateProject
	// FromDir has the user's own entries that may take code from the caller's directory, and then need its trust.
	FromDir []Entry

	ruleSources map[string]string // the file of each rule
	enforcers   map[string]policy.Enforcer
	// ownFile is the user's config, if that was found unnamed, and ownRestricts whether its loss would lift something.
	ownFile      string
	ownRestricts bool
	protected    []string
	incomplete   store.Trusts // as they should be stored
	// providerFault is set while a project's provider is not the one in force.
	providerFault error

	resolver *resolver
	programs []placedEntry // the servers and hooks
	atHome   []placedEntry // the user's own servers that follow no directory
	read     []foundEntry  // every server's entry, in the order of reading
}

// Resolved returns the servers as a caller has them. It may run the commands of secrets.
func (c *Config) Resolved(env *environ.Environment) []mcpclient.Config {
	var all []mcpclient.Config
	for _, server := range c.Servers {
		all = append(all, server.For(env).Config)
	}
	return all
}

// Router returns the config as a Router takes it. Its hooks start when they are first needed.
func (c *Config) Router() router.Config {
	cfg := router.Config{
		Servers:       c.Servers,
		LeftOut:       c.LeftOut,
		Permissions:   c.Permissions,
		RuleSources:   c.ruleSources,
		Enforcers:     c.enforcers,
		Protected:     c.protected,
		HookResolvers: c.Hooks,
		Waiting:       c.waiting(),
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
	return cfg
}
