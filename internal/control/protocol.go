// Package control is the daemon's socket: JSON-RPC 2.0, one message a line.
//
// [Service] answers its methods, and [Connect] is the client that the CLI uses.
// After mcp/open, a connection carries one MCP client's messages to package mcpserver.
package control

import (
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/agent"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
)

// Protocol changes when a CLI and a daemon of different builds can no longer work together.
const Protocol = 1

// CodeWrongDaemon is the error code of a daemon that serves another config, or another protocol.
const CodeWrongDaemon = -32001

// Common are the params that every method takes.
type Common struct {
	Client *Client           `json:"client,omitzero"`
	Env    map[string]string `json:"env,omitzero"`

	Profile string   `json:"profile,omitzero"`
	Servers []string `json:"servers,omitzero"`
	Allow   []string `json:"allow,omitzero"`
	Deny    []string `json:"deny,omitzero"`
	// AtHand has a listing start no server.
	AtHand bool `json:"atHand,omitzero"`

	// Approve and Elicit offer to answer run/approve and run/elicit.
	Approve bool `json:"approve,omitzero"`
	Elicit  bool `json:"elicit,omitzero"`
	// Wait has a call that no one is there to approve wait for an answer from elsewhere.
	Wait bool `json:"wait,omitzero"`
	// Events asks for run/event notifications, which run sends unasked.
	Events bool `json:"events,omitzero"`
	// Trace asks for events of the type trace.
	Trace bool `json:"trace,omitzero"`
	// Timeout bounds each call, or in run the whole of it.
	Timeout config.Duration `json:"timeout,omitzero"`

	Meta json.RawMessage `json:"_meta,omitzero"` // ignored, for clients written for MCP
}

// Shared returns c, so that any params that embed it can be filled in.
func (c *Common) Shared() *Common { return c }

// Params are a method's params.
type Params interface{ Shared() *Common }

// A Client is a CLI, which says what daemon it expects.
type Client struct {
	Protocol int           `json:"protocol"`
	Build    string        `json:"build"`
	Source   config.Source `json:"source"`
	// Umask and Project go with its request's Env, which has all its variables.
	Umask   *fs.FileMode `json:"umask,omitzero"`
	Project string       `json:"project,omitzero"`
	// Surroundings are its network namespace and resource limits, which the daemon cannot take on.
	Surroundings proc.Surroundings `json:"surroundings,omitzero"`
	// Verbose asks for the whole input and result of each call, in place of a line.
	Verbose bool `json:"verbose,omitzero"`
}

// ListParams are those of tools/list and tools/describe.
type ListParams struct {
	Common
	Defer bool `json:"defer,omitzero"`
}

// SearchParams are those of tools/search.
type SearchParams struct {
	Common
	Query string `json:"query"`
	Limit int    `json:"limit,omitzero"`
}

// A ToolInfo is an item of the result of tools/describe.
type ToolInfo struct {
	Name     string `json:"name"`
	Server   string `json:"server"`
	Original string `json:"original"`
	ReadOnly bool   `json:"readOnly"`
	Deferred bool   `json:"deferred"`
	Summary  string `json:"summary"`
	// Asks is true for a read-only tool that a model may call only with approval.
	Asks bool `json:"asks,omitzero"`
	// Invisible is what the server had written in invisible characters, which no model gets.
	Invisible string `json:"invisible,omitzero"`
	// Definition, for Claude, and Listed, the server's own entry, are there when one tool was asked for by name.
	Definition json.RawMessage `json:"definition,omitzero"`
	Listed     json.RawMessage `json:"listed,omitzero"`
}

// DescribeParams are those of tools/describe.
type DescribeParams struct {
	ListParams
	Name string `json:"name,omitzero"`
}

// CallParams are those of tools/call. Fields take the place of Arguments.
type CallParams struct {
	Common
	Name      string            `json:"name"`
	Arguments json.RawMessage   `json:"arguments,omitzero"`
	Fields    []translate.Field `json:"fields,omitzero"`
}

// ScriptParams are those of script.
type ScriptParams struct {
	Common
	Code string          `json:"code"`
	Args json.RawMessage `json:"args,omitzero"`
}

// ExecuteParams are those of tools/execute. In place of Turn, the params may
// themselves be an assistant message or an API response.
type ExecuteParams struct {
	Common
	Turn json.RawMessage `json:"turn,omitzero"`
	// These are as in [agent.ExecuteOptions].
	Strict  bool `json:"strict,omitzero"`
	Rounded bool `json:"rounded,omitzero"`
}

// RunParams are those of run.
type RunParams struct {
	Common
	Prompt   string            `json:"prompt,omitzero"`
	Messages []json.RawMessage `json:"messages,omitzero"`

	Resume   string `json:"resume,omitzero"`
	Continue bool   `json:"continue,omitzero"`
	NoSave   bool   `json:"no_save,omitzero"`
	// Title names a new conversation, in place of its first prompt.
	Title string `json:"title,omitzero"`
	// Compact has the conversation summarized, and asks for no answer.
	Compact bool `json:"compact,omitzero"`

	Yes        bool    `json:"yes,omitzero"`
	Model      string  `json:"model,omitzero"`
	System     string  `json:"system,omitzero"`
	MaxTurns   int     `json:"max_turns,omitzero"`
	MaxTokens  int     `json:"max_tokens,omitzero"`
	MaxCost    float64 `json:"max_cost,omitzero"`
	ToolChoice string  `json:"tool_choice,omitzero"`
	NoParallel bool    `json:"no_parallel,omitzero"`
	NoDefer    bool    `json:"no_defer,omitzero"`

	// Request holds further Messages API fields, and Betas are names of betas.
	Request json.RawMessage `json:"request,omitzero"`
	Betas   []string        `json:"betas,omitzero"`

	// Brief leaves the messages out of the result.
	Brief bool `json:"brief,omitzero"`

	// Provider stands in for the config's.
	Provider  string `json:"provider,omitzero"`
	APIKey    string `json:"api_key,omitzero"`
	AuthToken string `json:"auth_token,omitzero"`
	// Headers has a line of "Name: value" for each.
	Headers string `json:"headers,omitzero"`
	BaseURL string `json:"base_url,omitzero"`
}

// A Question is the params of run/elicit: those of MCP's elicitation/create, and who asks.
type Question struct {
	Server  string          `json:"server"`
	Message string          `json:"message"`
	URL     string          `json:"url,omitzero"`
	Schema  json.RawMessage `json:"requestedSchema,omitzero"`
}

// ReloadParams are those of reload. The caller's copies of the servers in Restart stop at once, and start anew.
type ReloadParams struct {
	Common
	Restart []string `json:"restart,omitzero"`
}

func toRPC(err error) *rpc.Error {
	failure := rpc.AsError(err)
	if _, usage := errors.AsType[tool.UsageError](err); usage && failure.Code == rpc.CodeFailed {
		failure.Code = rpc.CodeInvalidParams
	}
	if call, ok := errors.AsType[*agent.CallError](err); ok {
		failure.Data = new(rawjson.With(nil, "outcome", rawjson.String(string(call.Outcome))))
	}
	return failure
}
