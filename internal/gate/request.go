package gate

import (
	"encoding/json"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Session is what calls of one request have in common.
type Session struct {
	Caller    *tool.Caller
	Authority tool.Authority

	// Conversation is its id, and Grants are the answers that hold for it. Both may be zero.
	Conversation string
	Grants       tool.GrantStore
	// Instances, if set, keeps a write from a server that was restarted behind the model's back.
	Instances *Instances
	// Remedy says how to allow a call that no one was there to approve, where the usual way does not apply.
	// A %s in it stands for the tool's name.
	Remedy string
	// Apps lets the tools of a server's own app be called.
	Apps bool
	// OwnScript says that the caller has written the script itself, so that its calls are that caller's own order.
	OwnScript bool

	asking sync.Mutex // one question at a time
	stop   stopSignal
}

// A Request asks for one call.
type Request struct {
	// ID names the call in events.
	ID        string
	Name      string
	Arguments json.RawMessage
	// Coerce, if set, makes the arguments what the tool expects. Its error is the caller's mistake.
	Coerce func(*Tool, json.RawMessage) (json.RawMessage, error)
	// Refusal, if set, is why the call must not run. It is recorded all the same.
	Refusal error
	// Options, if set, are what goes between an MCP client and the server beside the call.
	Options *RelayOptions

	relayed *relayed
}

// RelayOptions are what goes between an MCP client and a server beside a call. [tool.Call] describes the fields.
type RelayOptions struct {
	Meta         json.RawMessage
	Progress     func(params json.RawMessage)
	Log          func(params json.RawMessage)
	LogLevel     string
	WantsSession bool
	Passthrough  tool.Passthrough
}

// A CallResult is how a call ended.
type CallResult struct {
	// ID is the request's.
	ID string
	// Result is the MCP result. If there is none, Err says why, and whether the call ran.
	Result json.RawMessage
	Err    error
	Record tool.Record
	// SourceErr is the source's own error, if Result is that in words and no hook has changed them.
	SourceErr error
	// Refused names the tool if a rule, a hook or a person stood against the call, or no one could be asked.
	Refused string
	// Suspended is set if it was refused for [Options.Suspended], which is no rule's decision.
	Suspended bool
	// ResourcesOf names the server whose resources the call was for, if it was for any.
	ResourcesOf string
	// Inner has the endings of the calls that it made, without their results.
	Inner []CallResult
}

func isError(result json.RawMessage) bool { return rawjson.Bool(result, "isError") }
