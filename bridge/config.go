// Package bridge puts the tools of MCP servers in Claude's hands.
//
// [Open] returns a [Router], the only path to a tool. With your own loop, send
// [Router.Tools] to the API and answer each turn with [Router.Execute]. To have
// the loop run for you, call [Router.Run]. Permissions, hooks and the order of
// calls hold whichever you use, and a Router is safe for concurrent use.
package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/mcpclient"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

// Config is what a user's config file says. Only Servers is needed.
type Config struct {
	Servers     []Server
	Permissions Permissions
	Hooks       []Hook

	Model  string
	System string
	// Models adds to or corrects the known prices and context sizes.
	Models map[string]claude.Model
	// Pinned globs name tools that are never deferred. NoDefer turns deferral off.
	Pinned  []string
	NoDefer bool
	Limits  Limits
}

// A Server is an MCP server and the user's word on its tools. The globs match
// the tools' own names.
type Server struct {
	mcpclient.Config
	// ReadOnly vouches for tools, whatever their annotations say.
	ReadOnly []string
	// Include, if not nil, and Exclude choose the tools that exist.
	Include, Exclude []string
	// Variables are the values that the entry was expanded with. A caller that
	// has others is refused.
	Variables map[string]string
}

// Permissions are globs over tool names. Deny beats Ask, and Ask beats Allow.
type Permissions struct {
	Allow []string `json:"allow,omitzero"`
	Ask   []string `json:"ask,omitzero"`
	Deny  []string `json:"deny,omitzero"`
}

// Limits bound a run. A zero field takes its default.
type Limits struct {
	MaxTurns      int           // 50
	RunTime       time.Duration // 1 h
	MaxCost       float64       // dollars; none
	MaxTokens     int           // of one answer
	Repeats       int           // of one call failing one way; 3
	Retries       int           // of one request; 5
	Stall         time.Duration // of the API's silence; 2 min
	DeferAbove    int           // tools; 20
	SearchResults int           // 5
	InlineBytes   int           // of a result's text; 40,000
	Tools         int           // in a catalog; 10,000
}

// DefaultMaxTokens is the max_tokens of a run that names none.
const DefaultMaxTokens = 32_000

func (l Limits) withDefaults() Limits {
	return Limits{
		MaxTurns: cmp.Or(l.MaxTurns, 50), RunTime: cmp.Or(l.RunTime, time.Hour), MaxCost: l.MaxCost,
		MaxTokens: cmp.Or(l.MaxTokens, DefaultMaxTokens), Repeats: cmp.Or(l.Repeats, 3), Retries: cmp.Or(l.Retries, 5),
		Stall: cmp.Or(l.Stall, 2*time.Minute), DeferAbove: cmp.Or(l.DeferAbove, 20), SearchResults: cmp.Or(l.SearchResults, 5),
		InlineBytes: cmp.Or(l.InlineBytes, 40_000), Tools: cmp.Or(l.Tools, 10_000),
	}
}

// Options connect a Router to its surroundings. All may be left zero.
type Options struct {
	Log zerolog.Logger
	// Record is told of every call, whether it ran or not.
	Record func(Record)
	// Billed is told of the tokens of every answer from the API.
	Billed func(claude.Usage)
	// Results keeps long results. Without it, or if it fails, they stay in memory.
	Results ResultStore
	Grants  GrantStore
	SignIns oauth.Store
}

// A Hook sees each call. An error from either step fails the call.
type Hook interface {
	// Before returns the arguments to run with.
	Before(ctx context.Context, call Invocation) (json.RawMessage, error)
	// After returns the MCP result to go on with.
	After(ctx context.Context, call Invocation, result json.RawMessage) (json.RawMessage, error)
}

// An Invocation is a call as hooks and approvers see it.
type Invocation struct {
	Tool         string          `json:"tool"` // as Claude knows it
	Server       string          `json:"server"`
	Name         string          `json:"name"` // on its server
	Arguments    json.RawMessage `json:"arguments"`
	ReadOnly     bool            `json:"readOnly"`
	Via          string          `json:"via"`
	Conversation string          `json:"conversation,omitzero"`
}

// A Record is the account of one call.
type Record struct {
	Invocation
	Began    time.Time
	Duration time.Duration
	Decision Decision
	// Outcome is "ok", "error", "not-run" or "unknown".
	Outcome     string
	ResultBytes int
}
