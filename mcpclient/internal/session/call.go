package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
)

// A Call is one use of a tool.
type Call struct {
	Tool      *Tool
	Arguments json.RawMessage // a JSON object
	// ReadOnly lets the call overlap others on a stdio server, if all who share that agree.
	ReadOnly bool
	// ForModel has the server's credentials masked in a successful result too.
	ForModel bool
	// Timeout replaces the server's. It covers the queue and a start too, and progress does not extend it.
	Timeout time.Duration
	// Spent is the part of Timeout that the caller has used already.
	Spent time.Duration
	// Patient says that the caller gives up by a clock of its own. Only the server's MaxTimeout then bounds the call.
	Patient bool

	// Admit is given the server's [Listing]'s Instance just before the call is sent. An error keeps it from being sent.
	Admit func(instance string) error
	// Notice is told why the call has to wait, where a person could end that wait.
	Notice func(text string)

	// Trace is given a line, with secrets masked, for each of the call's messages and of the server's stderr.
	// It must not block.
	Trace func(line string)

	// Caller is any comparable value that is the same for one person's calls.
	// It decides whether a server's question can be tied to someone.
	Caller any
	// Elicit answers the params of elicitation/create with its result. Without
	// it, or if it fails, the question is declined.
	Elicit func(ctx context.Context, params json.RawMessage) (json.RawMessage, error)
	// Progress receives the params of notifications/progress. It must not block.
	Progress func(params json.RawMessage)
	// WantsSession has an HTTP server of both eras take the call in a session of the handshake era, if it gives one.
	WantsSession bool
	// Meta is an object of further keys for the request's _meta. Those that describe the connection are dropped.
	Meta json.RawMessage
	// Log receives the params of each notifications/message that can be tied to the
	// call, and the server is asked for those of LogLevel and above. It must not block.
	Log      func(params json.RawMessage)
	LogLevel string

	Passthrough Passthrough
}

// CallTool runs the flight's tool, as listing has it.
func (f *Flight) CallTool(listing *Listing) (json.RawMessage, error) {
	// The call was judged on a listing, which a restart may have replaced since.
	tool := listing.byName[f.call.Tool.Name]
	if !tool.judgedAs(f.call.Tool) {
		changed := fmt.Errorf("its tool %s changed while the call waited; make the call again", f.call.Tool.Name)
		return nil, failure.Unsent(changed)
	}
	f.tool = tool
	params := make(rawjson.Object, 0, 3)
	params.Set("name", rawjson.String(tool.Name))
	params.Set("arguments", wire.OneLine(f.call.Arguments))
	if tool.needsTask || tool.takesTask && f.call.Passthrough.TaskParams != nil {
		return f.outcome(f.runLegacyTask(params))
	}
	result, err := f.converse(string(mcp.MethodToolsCall), params)
	if f.headersChanged(err) {
		result, err = f.converse(string(mcp.MethodToolsCall), params)
	}
	return f.outcome(result, err)
}

// Request makes a request that runs no tool. The call's arguments are its params.
func (f *Flight) Request(method string) (json.RawMessage, error) {
	return f.outcome(f.converse(method, rawjson.Parse(f.call.Arguments)))
}

// outcome holds an answer to the caller's own limit, and adds to an error what else is known.
func (f *Flight) outcome(result json.RawMessage, err error) (json.RawMessage, error) {
	size := len(result)
	if refusal, refused := errors.AsType[*failure.RPCError](err); refused {
		size = len(refusal.Message) + len(refusal.Data)
	}
	if size > f.maxMessage || tooLong(err) && !failure.IsUnsent(err) {
		over := &wire.TooLongError{Limit: f.maxMessage}
		return nil, failure.Reached(fmt.Errorf("its answer was dropped: %w; ask for less, or raise that limit", over))
	}
	if err != nil && f.reached {
		err = failure.Reached(err)
	}
	return result, f.conn.withStraySince(f.sent, err)
}

// ownMetaKeys describe one connection, so a caller's values for them are never passed on, in either era.
var ownMetaKeys = []string{
	"progressToken",
	mcp.MetaKeyProtocolVersion,
	mcp.MetaKeyClientCapabilities,
	mcp.MetaKeyClientInfo,
	mcp.MetaKeyLogLevel,
}

// withCallersMeta adds the caller's keys to a request's _meta.
func (f *Flight) withCallersMeta(meta rawjson.Object) rawjson.Object {
	if f.call.LogLevel != "" && f.conn.Modern() && verbosity(f.call.LogLevel) > 0 {
		meta = append(meta, rawjson.Member{Key: mcp.MetaKeyLogLevel, Value: rawjson.String(f.call.LogLevel)})
	}
	if len(f.call.Meta) == 0 || !isObject(f.call.Meta) {
		return meta
	}
	for _, member := range rawjson.Parse(wire.OneLine(f.call.Meta)) {
		if !slices.Contains(ownMetaKeys, member.Key) {
			meta = append(meta, member)
		}
	}
	return meta
}

func isObject(data json.RawMessage) bool {
	return rawjson.Kind(data) == '{' && rawjson.Check(data) == nil
}
