// Package tool is the vocabulary of the bridge: what a tool is, who calls it,
// on whose authority, and what is known of the call afterwards.
//
// To offer Go functions as tools, start with [NewFunc]. To see or change every
// call, implement [Hook]. The package speaks MCP's shapes and knows nothing of Claude.
package tool

import (
	"context"
	"encoding/json"
	"time"
)

// A Tool is one thing that a [Source] can do.
type Tool struct {
	Name string
	// JSON is the tool as an entry of MCP's tools/list.
	JSON json.RawMessage
	// ReadOnly says that it changes nothing, and OpenWorld that it can carry data out all the same.
	ReadOnly, OpenWorld bool
	// Invisible is what its source had written in invisible characters, which JSON no longer has.
	Invisible string
}

// A Listing is what a [Source] offers at one moment. It must not change once it has been returned.
type Listing struct {
	Tools []Tool
	// Instructions tell a model how to use the tools.
	Instructions string
	// Resources says that the source has some, and implements [Resources].
	Resources bool
	// Capabilities and Info are an MCP server's "capabilities" and "serverInfo".
	Capabilities, Info json.RawMessage
	// AppTools are for the buttons of a server's own app, and are not shown to a model.
	AppTools []Tool
	// Skipped gives the reason for each entry that cannot be called.
	Skipped []string
}

// A Need says what a listing is wanted for. A source whose tools are fixed can ignore it.
type Need int

// The needs, from the least costly.
const (
	AtHand Need = iota // whatever is known without waiting, which may be nothing
	ToShow             // a saved listing will do
	ToCall             // that of the running source
	Afresh             // the same, asked for again
)

// A Source has tools: an MCP server, a set of Go functions, or a part of the
// bridge. Its methods are called concurrently.
type Source interface {
	// List should return the same pointer for as long as the tools are the same.
	// It may return nil for [AtHand].
	List(ctx context.Context, need Need) (*Listing, error)
	// Call returns an MCP result. An error is shown as a result that failed, unless it is a [*Failure].
	Call(ctx context.Context, call Call) (json.RawMessage, error)
}

// Resources is implemented by a [Source] that has MCP resources.
type Resources interface {
	// ListResources returns an array of resources and resource templates.
	ListResources(ctx context.Context) (json.RawMessage, error)
	// ReadResource returns the result of resources/read.
	ReadResource(ctx context.Context, uri string, call Call) (json.RawMessage, error)
}

// A Call is a use of a tool that has been let through.
type Call struct {
	Tool      Tool            // as its source listed it
	Arguments json.RawMessage // a JSON object
	// ReadOnly is true if the tool says so, or the user vouches for it.
	ReadOnly bool

	Caller    *Caller // never nil, and not to be changed
	Authority Authority
	// Spent is the part of Caller.Timeout that went on finding the tool.
	Spent time.Duration

	// Admit, if set, is for a source whose state can be lost. That calls it last
	// thing before it acts, with a name for its present process or session, and
	// does not act if it fails.
	Admit func(instance string) error
	// Elicit, if set, answers the params of MCP's elicitation/create with its result.
	Elicit func(ctx context.Context, params json.RawMessage) (json.RawMessage, error)
	// Progress, if set, takes the params of MCP's notifications/progress.
	Progress func(params json.RawMessage)
	// WantsSession says that questions go to an MCP client from before 2026-07-28.
	WantsSession bool
	// Meta, if set, is an object of keys for the _meta of an MCP request.
	Meta json.RawMessage
	// Log, if set, takes the params of MCP's notifications/message, of LogLevel and above.
	Log      func(params json.RawMessage)
	LogLevel string

	Passthrough Passthrough
}

// Passthrough is set in the call of an MCP client, for its tasks and extensions. Each field may be nil.
type Passthrough struct {
	// TaskParams are the "task" of a call in MCP 2025-11-25.
	TaskParams json.RawMessage
	// Task takes each state of the task that a server has made of the call. The call still returns the result.
	Task func(state json.RawMessage)
	// Notify and Ask take the server's notifications and requests that are no part of MCP itself.
	Notify func(method string, params json.RawMessage)
	Ask    func(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error)
}

// A Failure is a call without a result. Its text says whether the call may have run.
type Failure struct {
	Err error
	// Sent is true if the source may have acted on the call.
	Sent bool
	// StateLost is true if the text also says that the source's state may be gone.
	StateLost bool
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }
