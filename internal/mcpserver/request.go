package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient"
)

// terms are what a client has said of itself: in its handshake, or since 2026-07-28 in each request.
type terms struct {
	version      string
	capabilities json.RawMessage
}

// A request is one of a client's, with the way back to it.
type request struct {
	wire.Message
	terms
	params   rawjson.Object
	meta     rawjson.Object
	logLevel mcp.LoggingLevel // "" if the client wants no log messages

	peer   Peer
	header http.Header // nil on stdio
	// ask puts a question to the client. It is nil if the client takes none.
	ask func(ctx context.Context, params json.RawMessage) (json.RawMessage, error)
	// put makes any request of the client. It is nil if that has no way to answer.
	put  asker
	task *task // set if the call may become one
}

func newRequest(m wire.Message, peer Peer) *request {
	q := &request{Message: m, peer: peer, params: rawjson.Parse(m.Params)}
	q.meta = rawjson.Parse(q.params.Get("_meta"))
	q.version = q.meta.Text(mcp.MetaKeyProtocolVersion)
	return q
}

func (q *request) modern() bool { return mcp.IsModernProtocol(q.version) }

// readTerms reports whether the request's terms can be served.
func (q *request) readTerms(c *Client) bool {
	if q.modern() {
		q.capabilities = q.meta.Get(mcp.MetaKeyClientCapabilities)
		q.logLevel = mcp.LoggingLevel(q.meta.Text(mcp.MetaKeyLogLevel))
		return mcp.IsValidProtocolVersion(q.version) && rawjson.Kind(q.capabilities) == '{'
	}
	if agreed := c.handshake.Load(); agreed != nil {
		q.terms = *agreed
	}
	q.logLevel = mcp.LoggingLevelDebug // before a client chooses, that is left to the server
	if level := c.logLevel.Load(); level != nil {
		q.logLevel = *level
	}
	return true
}

// relayOptions returns what goes between the client and the server beside the call itself.
func (q *request) relayOptions(c *Client) *gate.RelayOptions {
	options := &gate.RelayOptions{WantsSession: !q.modern() && q.ask != nil, Passthrough: q.passthrough(c)}
	forServer := slices.DeleteFunc(slices.Clone(q.meta), func(m rawjson.Member) bool { return isHopKey(m.Key) })
	if len(forServer) > 0 {
		options.Meta = wire.OneLine(forServer.JSON())
	}
	if token := q.meta.Get("progressToken"); !rawjson.Absent(token) {
		options.Progress = func(params json.RawMessage) {
			q.peer.Notify(string(mcp.MethodNotificationProgress), rawjson.With(params, "progressToken", token))
		}
	}
	if q.logLevel != "" {
		options.Log = func(params json.RawMessage) { sendLog(q.peer, q.logLevel, params) }
	}
	if q.modern() || c.logLevel.Load() != nil {
		options.LogLevel = string(q.logLevel)
	}
	return options
}

// isHopKey reports whether a key of _meta concerns only the way from the client to the bridge.
func isHopKey(key string) bool {
	return key == "progressToken" || strings.HasPrefix(key, "io.modelcontextprotocol/")
}

func sendLog(peer Peer, least mcp.LoggingLevel, params json.RawMessage) {
	if mcp.LoggingLevel(rawjson.Text(params, "level")).ShouldSendTo(least) {
		peer.Notify(string(mcp.MethodNotificationMessage), params)
	}
}

// finish gives a result what the client's era asks of it.
func (q *request) finish(result json.RawMessage, c *Client) json.RawMessage {
	if !q.modern() {
		return q.inOlderTerms(result)
	}
	fields := rawjson.Parse(result)
	if fields.Get("resultType") == nil {
		fields.Set("resultType", rawjson.String("complete"))
	}
	if meta := fields.Get("_meta"); c.merged() || rawjson.Get(meta, mcp.MetaKeyServerInfo) == nil {
		fields.Set("_meta", rawjson.With(meta, mcp.MetaKeyServerInfo, ownInfo()))
	}
	if q.cacheable() && fields.Text("resultType") == "complete" {
		if fields.Get("ttlMs") == nil {
			fields.Set("ttlMs", rawjson.Number(0))
		}
		fields.Set("cacheScope", rawjson.String("private")) // rules and profiles have shaped it
	}
	return fields.JSON()
}

func (q *request) cacheable() bool {
	return strings.HasSuffix(q.Method, "/list") || q.Method == string(mcp.MethodResourcesRead) ||
		q.Method == string(mcp.MethodSkillsGet)
}

// failure words err for the client. A server's own error keeps its code and data.
func (q *request) failure(err error) *rpc.Error {
	if own, ok := errors.AsType[*rpc.Error](err); ok {
		return own
	}
	if mismatch, ok := errors.AsType[mcp.HeaderMismatchError](err); ok {
		return &rpc.Error{Code: mcp.HEADER_MISMATCH, Message: mismatch.Error()}
	}
	//nolint:errorlint // a wrapped one has words of the bridge, which must not be lost
	if refusal, ok := err.(*mcpclient.RPCError); ok && refusal.Code != 0 {
		failure := &rpc.Error{Code: int64(refusal.Code), Message: refusal.Message}
		if refusal.Data != nil {
			failure.Data = &refusal.Data
		}
		switch {
		case refusal.Code == mcp.RESOURCE_NOT_FOUND && !q.has(notFoundErrors):
			failure.Code = mcp.INVALID_PARAMS
		case refusal.Code == mcp.URL_ELICITATION_REQUIRED && !q.has(urlErrors):
			failure.Code = mcp.INTERNAL_ERROR
			failure.Message = pagesInWords(refusal)
		}
		return failure
	}
	if _, usage := errors.AsType[tool.UsageError](err); usage {
		return &rpc.Error{Code: mcp.INVALID_PARAMS, Message: err.Error()}
	}
	return &rpc.Error{Code: mcp.INTERNAL_ERROR, Message: err.Error()}
}
