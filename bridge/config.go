package bridge

import (
	"encoding/json"
	"net/http"
	"os"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/hooks"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/mcpclient"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

// Config says which tools there are, and on what terms. It needs Servers or Sources.
type Config struct {
	Servers []Server
	// Sources are the program's own tools, by the server name that they appear
	// under; see [tool.Funcs]. Rules, hooks and the order of calls apply to them too.
	Sources     map[string]tool.Source
	Permissions Permissions
	Hooks       []tool.Hook

	Model  string
	System string
	// Models adds to or corrects the known prices and context sizes.
	Models map[string]claude.Model
	// Pinned globs name tools that are never deferred. NoDefer turns deferral off.
	Pinned  []string
	NoDefer bool
	Limits  Limits
	// Request and Betas are the defaults of those of a [Request].
	Request json.RawMessage
	Betas   []string

	// Profiles are narrower views, which a [Caller] chooses by name.
	Profiles map[string]Profile

	// Notices say what [LoadConfig] skipped, and why.
	Notices []string

	ruleSources map[string]string // the file of each rule that was loaded
	protected   []string          // its files, and the like
}

// A Server is an MCP server and the user's word on its tools. The globs match
// the tools' own names.
type Server struct {
	mcpclient.Config
	// Descriptions replace those of its tools, by their own names.
	Descriptions map[string]string
	// ReadOnly vouches for tools, whatever their annotations say.
	ReadOnly []string
	// Include, if not nil, and Exclude choose the tools that exist.
	Include, Exclude []string
	// PerClient gives each profile a copy of its own, and each run that finds that copy in use.
	// Without a Dir, the copies run in this program's project or in private folders.
	PerClient bool
}

// A Profile narrows what its callers reach, and has settings of its own for their runs.
type Profile struct {
	// Servers are the only servers and sources that its callers see. Nil means all.
	Servers []string
	// Tools are the globs of the only tools that it has, beside the bridge's own. Nil means all.
	Tools []string
	// Permissions add to the Config's, so they cannot lift a Deny or an Ask.
	Permissions Permissions
	agent.ProfileSettings

	narrowedTools [][]string // further lists that a tool must be in, from projects' files
}

// Options connect a Router to its surroundings. All may be left zero.
type Options struct {
	Log zerolog.Logger
	// Record is told of every call, whether it ran or not.
	Record func(tool.Record)
	// Billed is told of the tokens of every answer from the API.
	Billed func(claude.Usage)

	// HTTPClient sends the requests to the API.
	HTTPClient *http.Client
	// API are options of the Anthropic SDK, such as those of its bedrock and vertex
	// packages. With any, a [Request] needs no Credentials.
	API []option.RequestOption

	// Results keeps long results. Without it, or if it fails, they stay in memory.
	Results tool.ResultStore
	// Grants keeps a person's "always" answers. Without UserState their digests have no
	// key, so keep them as private as the servers' passwords.
	Grants  tool.GrantStore
	SignIns oauth.Store
	// Listings lets a server's tools be shown without starting it.
	Listings mcpclient.ListingStore
	// UserState takes those of the four stores above that are nil from the user's
	// state directory, so that sign-ins and answers given to the command count here too.
	// Runs are then recorded for `mcpbridge usage`, as those under a DailyCost always are.
	UserState bool
}

// LoadConfig reads a config file in any dialect that the command takes. With an
// empty path it reads what the command would in this directory: the user's
// config, with the project's laid over it if that is trusted. Variables come
// from this process's environment, or else from the user's stored secrets.
func LoadConfig(path string) (Config, error) {
	dir, err := os.Getwd()
	if err != nil {
		return Config{}, err
	}
	state := store.Default()
	loaded, err := config.Load(config.Find(path, dir, state.Trusts(), nil), state, new(config.Files))
	if err != nil {
		return Config{}, err
	}
	_ = loaded.Remember() // a state directory that is read-only does not stop a program
	env := environ.Own()
	inner := loaded.Router()
	cfg := Config{
		Permissions: inner.Permissions,
		Model:       inner.Model,
		System:      inner.System,
		Models:      inner.Models,
		Pinned:      inner.Pinned,
		NoDefer:     inner.NoDefer,
		Limits:      inner.Limits,
		Request:     inner.Request,
		Betas:       inner.Betas,
		Profiles:    make(map[string]Profile),
		Notices:     config.NoticesFor("", loaded.Notices),
		ruleSources: inner.RuleSources,
		protected:   inner.Protected,
	}
	for name, view := range inner.Profiles {
		profile := Profile{Servers: view.Servers, Permissions: view.Permissions, ProfileSettings: inner.ByProfile[name]}
		if len(view.Tools) > 0 {
			profile.Tools, profile.narrowedTools = view.Tools[0], view.Tools[1:]
		}
		cfg.Profiles[name] = profile
	}
	for _, resolve := range inner.HookResolvers {
		spec, _ := resolve(env)
		cfg.Hooks = append(cfg.Hooks, hooks.New(spec))
	}
	for _, server := range inner.Servers {
		resolved := server.For(env)
		cfg.Servers = append(cfg.Servers, Server{
			Config:       resolved.Config,
			PerClient:    resolved.PerClient,
			ReadOnly:     server.ReadOnly,
			Include:      server.Include,
			Exclude:      server.Exclude,
			Descriptions: server.Descriptions,
		})
	}
	return cfg, nil
}

func (c Config) forRouter() router.Config {
	inner := router.Config{Sources: c.Sources, Permissions: c.Permissions, Hooks: c.Hooks, RuleSources: c.ruleSources}
	inner.Protected = lists.Distinct(config.OwnPaths(store.Default()), c.protected)
	inner.Model = c.Model
	inner.System = c.System
	inner.Models = c.Models
	inner.Pinned = c.Pinned
	inner.NoDefer = c.NoDefer
	inner.Limits = c.Limits
	inner.Request = c.Request
	inner.Betas = c.Betas
	inner.Profiles = make(map[string]gate.Profile)
	inner.ByProfile = make(map[string]agent.ProfileSettings)
	for name, profile := range c.Profiles {
		view := gate.Profile{Servers: profile.Servers, Tools: profile.narrowedTools, Permissions: profile.Permissions}
		if profile.Tools != nil {
			view.Tools = append([][]string{profile.Tools}, view.Tools...)
		}
		inner.Profiles[name] = view
		inner.ByProfile[name] = profile.ProfileSettings
	}
	for _, server := range c.Servers {
		inner.Servers = append(inner.Servers, router.Server{
			Config:       server.Config,
			PerClient:    server.PerClient,
			ReadOnly:     server.ReadOnly,
			Include:      server.Include,
			Exclude:      server.Exclude,
			Descriptions: server.Descriptions,
		})
	}
	return inner
}

func (o Options) withUserState() Options {
	state := store.Default()
	if o.Results == nil {
		o.Results = state.Results()
	}
	if o.Grants == nil {
		o.Grants = state.Grants()
	}
	if o.SignIns == nil {
		o.SignIns = state.SignIns()
	}
	if o.Listings == nil {
		o.Listings = state.Listings()
	}
	return o
}
