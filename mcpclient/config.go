// Package mcpclient keeps live connections to MCP servers.
//
// Make a [Server] with [New], or share servers with [Pool.Join]. Then use
// [Server.Ready] for its tools and [Server.Call] to run one. [Server.Items],
// [Server.Request] and [Server.Subscribe] reach its prompts and resources.
//
// A Server starts when it is needed, finds its transport and protocol version by
// itself, comes back on the next use after it dies, and never sends a call twice.
// Listings and results stay raw JSON. The package knows nothing of Claude.
package mcpclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/mask"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/session"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

// Config says how to reach one server. Set one of Command, URL and Serve.
type Config struct {
	Name string

	Command string
	Args    []string
	Env     map[string]string // added to a clean environment
	Dir     string
	// Inherited is that clean environment: PATH, HOME, proxy settings and the like. Nil means this process's.
	Inherited map[string]string
	// Umask is that of the Command and the HeadersHelper. Nil means this process's.
	Umask *fs.FileMode
	// Shielded keeps npx and python -m from taking the server's code from Dir.
	Shielded bool
	// Registry has variables that only npx or uvx gets, while it installs the server.
	Registry map[string]string
	// Sandbox, if set, confines the Command. If that cannot be done, the server does not start.
	Sandbox *Sandbox

	URL     string
	Headers map[string]string
	// HeadersHelper is a shell command, run in Dir, that prints more headers as a JSON object.
	HeadersHelper string
	OAuth         oauth.Settings
	TLS           TLS
	// Project is the folder that the entry's sign-in belongs to, or "" if that holds everywhere.
	Project string
	// SSE has the legacy transport tried first.
	SSE bool

	// Serve runs a server inside this process, on the stdio protocol.
	Serve func(ctx context.Context, in io.Reader, out io.Writer) error `json:"-"`

	// Roots is the array with which roots/list is answered. Nil offers none.
	Roots json.RawMessage
	// Extensions are those that the server is told its client has, as in MCP's capabilities.
	Extensions json.RawMessage
	// NoQuestions tells it that its client takes no elicitation.
	NoQuestions bool
	// ListsAlike says that the tools which it has listed in another Dir may be shown until it has started in this one.
	ListsAlike bool

	// Parallel lets a stdio server run anything beside anything.
	Parallel bool

	// The limits hold for this share's own starts, lists and calls, whoever else uses the server.
	StartTimeout time.Duration // default 60 s
	Timeout      time.Duration // for a call without a sign of life; default 60 s
	MaxTimeout   time.Duration // for a call with such signs; default 30 min
	Idle         time.Duration // without use, after which a server that has only read stops; default 30 min
	MaxMessage   int           // bytes; default 64 MiB
	MaxTools     int           // default 10,000
	// StrictTimeout makes Timeout hold for a call that is Patient, too.
	StrictTimeout bool

	// Secrets are masked in logs and errors, beside those in Env, Headers and URL.
	Secrets []string
	// Credentials are Secrets that are masked in a model's results too, as are values under a secret-sounding name.
	Credentials []string
	// Broken is a fault in the server's configuration. It never starts, and says why.
	Broken error `json:"-"`

	inSession bool // the handshake is used even if the server speaks a later version
}

func (c Config) withDefaults() Config {
	if c.Sandbox != nil && c.Command == "" && c.Broken == nil {
		c.Broken = errors.New("only a Command can be confined; remove its Sandbox")
	}
	c.StartTimeout = cmp.Or(c.StartTimeout, time.Minute)
	c.Timeout = cmp.Or(c.Timeout, time.Minute)
	c.MaxTimeout = cmp.Or(c.MaxTimeout, 30*time.Minute)
	c.Idle = cmp.Or(c.Idle, 30*time.Minute)
	c.MaxMessage = cmp.Or(c.MaxMessage, wire.MaxMessage)
	c.MaxTools = cmp.Or(c.MaxTools, 10_000)
	return c
}

func (c *Config) limits() session.Limits {
	return session.Limits{
		StartTimeout: c.StartTimeout,
		Timeout:      c.Timeout,
		MaxTimeout:   c.MaxTimeout,
		MaxMessage:   c.MaxMessage,
		MaxTools:     c.MaxTools,
	}
}

// secrets may look at files.
func (c *Config) secrets() mask.Secrets {
	var secrets mask.Secrets
	for _, values := range []map[string]string{c.Env, c.Headers, c.Registry} {
		for name, value := range values {
			secrets.Add(name, value)
		}
	}
	for _, value := range c.Secrets {
		secrets.Add("", value)
	}
	for _, value := range c.Credentials {
		secrets.Add("secret", value)
	}
	secrets.AddWithin(c.HeadersHelper)
	for i, arg := range c.Args {
		secrets.AddWithin(arg)
		flag, value, ok := strings.Cut(arg, "=")
		if ok && safetext.SecretName(flag) && !strings.ContainsAny(flag, " /") {
			secrets.Add(flag, value)
		} else if i > 0 && strings.HasPrefix(c.Args[i-1], "-") && safetext.SecretName(c.Args[i-1]) {
			secrets.Add(c.Args[i-1], arg)
		}
	}
	secrets.Add("secret", c.OAuth.ClientSecret)
	secrets.AddURL(c.URL)
	return secrets
}

// Masker returns a function that hides c's secrets in a text, as they are hidden in logs.
func (c *Config) Masker() func(text string) string {
	masker := new(mask.Masker)
	masker.Include(c.secrets())
	return masker.Replace
}

// Options are the surroundings of servers. The zero value logs nothing, knows
// no sign-ins and saves no listings.
type Options struct {
	Log      zerolog.Logger
	SignIns  oauth.Store
	Listings ListingStore
	// Protected returns the files and folders that no [Sandbox] opens.
	Protected func() []string
	// Turns is a folder through which copies of one program take turns to write, also with those of other processes.
	Turns string
	// Installs is a folder for the records by which a server is started without its npx or uvx. Without one, all run as written.
	Installs string
	// Trial keeps those servers from taking along the files that they have made in earlier installations.
	Trial bool
	// MaxProcesses returns the number of processes above which idle ones that have only read are stopped. Nil means 32.
	MaxProcesses func() int
}
