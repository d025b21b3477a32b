// Package bridge puts the tools of MCP servers, and a program's own functions, in Claude's hands.
//
// [Open] returns a [Router]. With your own loop, send [Router.Tools] to the API
// and answer each turn with [Router.Execute]. To have the loop run for you, call
// [Router.Run]. Permissions, hooks and the order of calls hold whichever you use.
//
// Package tool has the types of functions, hooks, approvals and events, and
// package agent those of conversations.
package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"os"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	loop "github.com/mcpbridge/mcpbridge/internal/agent"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/environ"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/store"
	"github.com/mcpbridge/mcpbridge/internal/upgrade"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

type (
	// A Caller is who a request is made for. Nil is a program with no one to ask.
	Caller = tool.Caller
	// Permissions are globs over tool names.
	Permissions = tool.Permissions
	// Limits bound a run.
	Limits = agent.Limits
	// A Request is a task for [Router.Run].
	Request = agent.Request
	// A Conversation can be continued by one Request after another.
	Conversation = agent.Conversation
	// A Result is how a run ended.
	Result = agent.Result
	// A Toolset is a tools array; see its JSON method.
	Toolset = agent.Toolset
)

// These say when [Router.Tools] defers definitions. DeferIfMany does as the loop does.
const (
	DeferNever  = agent.DeferNever
	DeferAlways = agent.DeferAlways
	DeferIfMany = agent.DeferIfMany
)

// A Router owns a set of servers and takes calls to them. It is safe for concurrent use.
type Router struct {
	inner *router.Router
}

var nobody = new(Caller)

// Open returns a Router on cfg. Servers whose listings are not saved start in
// the background, and the others when they are needed. Call [Router.Close] to end them.
func Open(cfg Config, opts Options) (*Router, error) {
	if opts.UserState && opts.SignIns == nil {
		var servers []mcpclient.Config
		for _, server := range cfg.Servers {
			servers = append(servers, server.Config)
		}
		if err := upgrade.SignIns(store.Default(), servers); err != nil {
			opts.Log.Warn().Err(err).Msg("sign-in not carried over")
		}
	}
	if opts.UserState {
		opts = opts.withUserState()
	}
	pool := mcpclient.NewPool(mcpclient.Options{
		Log:       opts.Log,
		SignIns:   opts.SignIns,
		Listings:  opts.Listings,
		Protected: func() []string { return config.ProtectedPaths(store.Default()) },
		Turns:     store.Default().Path("turns"),
		Installs:  store.Default().Path("installs"),
	})
	inner := router.Options{
		Environment: &environ.Environment{Project: ownProject()},
		Gate:        gate.Options{Log: opts.Log, Record: opts.Record, Grants: opts.Grants},
		Agent: loop.Options{
			Log:     opts.Log,
			Billed:  opts.Billed,
			Results: opts.Results,
			API:     claude.Options{HTTPClient: opts.HTTPClient, SDK: opts.API},

			Ledger:            store.Default().Ledger(),
			RecordOnlyLimited: !opts.UserState,
		},
	}
	if opts.UserState {
		inner.AccountKey = store.Default().AccountKey
		inner.Agent.Models = store.Default().Models()
		inner.Writes = store.Default().Writes()
	}
	r := &Router{router.New(pool, inner)}
	if err := r.Apply(cfg); err != nil {
		return nil, err
	}
	return r, nil
}

// ownProject returns the folder of the project that this program runs in, or "".
func ownProject() string {
	dir, _ := os.Getwd() // without one, there is no project
	dir = config.Resolved(dir)
	return config.Source{Dir: dir, Unchosen: config.Unchosen(dir)}.ProjectFolder()
}

// Apply changes the config. Unchanged servers and running calls go on
// undisturbed, except for the servers named in restart, which stop at once and start anew.
func (r *Router) Apply(cfg Config, restart ...string) error {
	if err := r.inner.ApplyAndRestart(cfg.forRouter(), router.Restart{Caller: nobody, Servers: restart}); err != nil {
		return err
	}
	r.inner.StartUnlisted(nobody)
	return nil
}

// Tools returns the tools that c may use, the bridge's own among them, sorted.
// It waits until every server has a listing or has failed.
func (r *Router) Tools(ctx context.Context, c *Caller, deferral agent.Deferral) (*Toolset, error) {
	return r.inner.Agent.Tools(ctx, cmp.Or(c, nobody), deferral)
}

// Search returns the best tools for query, best first. A limit of 0 is the config's.
func (r *Router) Search(ctx context.Context, c *Caller, query string, limit int) (*Toolset, error) {
	return r.inner.Agent.Search(ctx, cmp.Or(c, nobody), query, limit)
}

// Call runs one tool as the caller's own order, which needs approval only under
// an Ask rule. It returns the whole MCP result. The error says why there is none.
func (r *Router) Call(ctx context.Context, c *Caller, name string, arguments json.RawMessage) (json.RawMessage, error) {
	return r.inner.Agent.Call(ctx, cmp.Or(c, nobody), name, arguments)
}

// Script runs the body of an async JavaScript function, whose calls are the caller's own order.
// It returns an MCP result of what that logged and returned.
func (r *Router) Script(ctx context.Context, c *Caller, code string) (json.RawMessage, error) {
	return r.inner.Agent.Script(ctx, cmp.Or(c, nobody), code)
}

// ScriptWithArgs is [Router.Script] with a JSON object, which the script has as args.
func (r *Router) ScriptWithArgs(ctx context.Context, c *Caller, code string, args json.RawMessage) (json.RawMessage, error) {
	return r.inner.Agent.ScriptWithArgs(ctx, cmp.Or(c, nobody), code, args)
}

// Execute runs the tool_use blocks of an assistant turn as the caller's own
// order. It returns the user message that answers the turn, with failures as
// error results. The turn is a message, an API response, a content array or one
// block. A response that stopped for another reason than tool_use runs nothing.
func (r *Router) Execute(ctx context.Context, c *Caller, assistant json.RawMessage) (json.RawMessage, error) {
	return r.inner.Agent.Execute(ctx, cmp.Or(c, nobody), assistant, loop.ExecuteOptions{})
}

// Run runs the loop to its end. A call that the model chooses needs a rule or an
// approval, unless it only reads. The Result is nil if the request is wrong as
// it stands. Otherwise there is one even with an error, which reports a failure
// of the API or of saving; reaching a limit is no error.
func (r *Router) Run(ctx context.Context, c *Caller, request Request) (*Result, error) {
	ctx, c, end := r.inner.BeginRun(ctx, cmp.Or(c, nobody))
	defer end()
	return r.inner.Agent.Run(ctx, c, request)
}

// Status describes every MCP server without waiting for any.
func (r *Router) Status() []mcpclient.Status { return r.inner.Status(nobody) }

// Close stops every server and returns once their processes are gone.
func (r *Router) Close() { r.inner.Close() }
