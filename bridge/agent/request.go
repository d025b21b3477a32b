// Package agent has the types of a run of Claude with tools: its [Request] and [Result],
// the [Conversation] that it continues, its [Limits], and the [Toolset] that the model is offered.
// Package bridge does the running.
package agent

import (
	"encoding/json"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// A Request is a task for the loop. It needs a Prompt or Messages.
type Request struct {
	// Credentials may be left out where the options of the API bring their own.
	Credentials claude.Credentials
	// Messages and then Prompt are added to the conversation.
	Prompt   string
	Messages []json.RawMessage
	// Conversation is continued if it is set.
	Conversation *Conversation

	// These replace the config's where they are set.
	Model, System string
	Limits        Limits // but for those on tools and their results
	NoDefer       bool

	// ToolChoice is auto, any, none or a tool's name. A forced choice holds for the first turn only.
	ToolChoice string
	NoParallel bool

	// Request is an object of further Messages API fields, and Betas are names of betas.
	// Both are laid over the config's, and saved with the conversation. The "tools" of
	// Request are added to the bridge's. It cannot hold a field that the loop sets.
	Request json.RawMessage
	Betas   []string

	// Dir, if set, is told to the model with the date, where a new conversation has no system text.
	Dir string
	// NoStore keeps long results in memory, and only until the run ends.
	NoStore bool
	// Compact has the Conversation summarized now, and asks for no answer. It takes no Prompt or Messages.
	Compact bool
}

// A Result is how a run ended, with the work so far.
type Result struct {
	// Text is the last thing that the model said.
	Text string `json:"text"`
	// StopReason is the API's, or one of the Stop constants.
	StopReason string `json:"stop_reason"`
	// Reason explains a run that did not finish its answer, and is otherwise empty.
	Reason   string            `json:"reason,omitzero"`
	Messages []json.RawMessage `json:"messages,omitzero"`
	Usage    claude.Usage      `json:"usage"`
	// Cost is an estimate in dollars, or nil for a model with no known price.
	Cost         *float64 `json:"cost"`
	Model        string   `json:"model"`
	Turns        int      `json:"turns"`
	Denied       []Denial `json:"denied"`
	Conversation string   `json:"conversation"`
}

// A Denial is a call of the model's that was not let through.
type Denial struct {
	Tool     string        `json:"tool"`
	Decision tool.Decision `json:"decision"`
	Reason   string        `json:"reason"`
}

// The bridge's own reasons to stop.
const (
	StopMaxTurns  = "max_turns"
	StopMaxCost   = "max_cost"
	StopDailyCost = "daily_cost"
	StopTimeout   = "timeout"
	StopRepeated  = "repeated_failure"
	StopCancelled = "cancelled"
	StopDeclined  = "declined" // a person answered an approval with [tool.Stop]
	StopCompacted = "compacted"
	StopSchema    = "schema_mismatch" // the answer misses the schema of output_config.format
	StopError     = "error"
)
