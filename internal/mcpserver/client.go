// Package mcpserver is the bridge as an MCP server: one more way in to the gate, with no rules of its own.
//
// A [Client] answers the messages of one MCP client, in either era of the
// protocol. Start with [NewHandler] for clients on Streamable HTTP, or with
// [Connect] for one on stdio, whose messages come over the control socket.
// mcp-go's server does the greeting and checks versions and headers. Lists and
// results stay raw JSON, as its types would round integers and drop unknown fields.
package mcpserver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/router"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
)

// A Scope is what a client reaches.
type Scope struct {
	Router *router.Router
	// Refresh picks up a changed config.
	Refresh func()
	// Approval returns how long a person has for an answer.
	Approval func() time.Duration
	// Idle returns how long a session on HTTP lasts without a request or a stream.
	Idle func() time.Duration
}

// A View says how the servers are shown. The zero value shows all as one, under the names that Claude sees.
type View struct {
	// Server, if set, is shown alone and under its own names.
	Server string `json:"server,omitzero"`
	// Search shows only the tools that find and call the others.
	Search bool `json:"search,omitzero"`
}

// A Peer takes what the server has to say to a client beside its answers.
type Peer interface {
	// Notify does not block.
	Notify(method string, params json.RawMessage)
	Call(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error)
}

// A Client is the bridge's side of one MCP client. It is safe for concurrent use.
type Client struct {
	scope  Scope
	gate   *gate.Gate
	view   View
	caller tool.Caller
	// origin says who chooses the calls of listed tools.
	origin tool.Origin
	// remedy is a further way, beside a rule, to allow a call that no one can be asked about.
	remedy string
	rounds *rounds

	// These are nil for a client that is gone after one request.
	instances *gate.Instances
	grants    *grants
	listener  *listener // of the handshake era

	handshake atomic.Pointer[terms]
	logLevel  atomic.Pointer[mcp.LoggingLevel]
	offer     offer
	waited    atomic.Bool // a list of prompts or resources has waited in vain for a slow server
	late      sync.Map    // the items of each lateList
}

func newClient(scope Scope, view View, caller tool.Caller, origin tool.Origin, rounds *rounds) *Client {
	caller.Via = "mcp"
	caller.Client = tool.UnknownClient
	if view.Server != "" {
		caller.Servers = []string{view.Server}
	}
	c := &Client{scope: scope, gate: scope.Router.Gate, view: view, caller: caller, origin: origin, rounds: rounds}
	c.caller.Offer = func() tool.Offer { return c.offer.current().Offer }
	return c
}

// remember makes c a client that lasts beyond one request. It must then be released.
// instances are the servers that it has used before.
func (c *Client) remember(instances map[string]string) {
	c.caller.Client = rand.Text()
	c.instances = gate.NewInstances(instances, nil)
	c.grants = new(grants)
	c.listener = newListener(c, nil)
}

// release gives up what a lasting client holds of the servers. None of its work may be under way.
func (c *Client) release() {
	c.listener.pause()
	c.scope.Router.EndCopies(c.caller.Client)
}

// merged reports whether all servers are shown as one.
func (c *Client) merged() bool { return c.view.Server == "" }

// check reports why the client can have nothing.
func (c *Client) check() error { return c.gate.CheckServers(&c.caller) }

// handle answers a request.
func (c *Client) handle(ctx context.Context, q *request) (json.RawMessage, *rpc.Error) {
	result, err := c.dispatch(ctx, q)
	if err != nil {
		return nil, q.failure(err)
	}
	return q.finish(result, c), nil
}

func (c *Client) dispatch(ctx context.Context, q *request) (json.RawMessage, error) {
	if !q.readTerms(c) {
		return askLibrary(ctx, q) // which says what is wrong
	}
	if q.modern() {
		c.introduce(q.meta.Get(mcp.MetaKeyClientInfo), q.capabilities)
	}
	switch method := mcp.MCPMethod(q.Method); {
	case method == mcp.MethodToolsCall:
		return c.inRounds(ctx, q, c.callOrTask)
	case method == mcp.MethodToolsList:
		return c.listTools(ctx, q)
	case lists[q.Method] != nil:
		return c.listItems(ctx, lists[q.Method])
	case method == mcp.MethodResourcesRead:
		return c.inRounds(ctx, q, c.readResource)
	case method == mcp.MethodPromptsGet:
		return c.inRounds(ctx, q, c.getPrompt)
	case method == mcp.MethodCompletionComplete:
		return c.complete(ctx, q)
	case method == mcp.MethodInitialize || method == mcp.MethodServerDiscover:
		return c.greet(ctx, q)
	case strings.HasPrefix(q.Method, "tasks/"):
		return c.onTasks(ctx, q)
	case method == mcp.MethodSkillsList && !c.view.Search:
		return c.listSkills(ctx, q)
	case (method == mcp.MethodSkillsGet || method == gate.DirectoryMethod) && !c.view.Search:
		return c.inRounds(ctx, q, c.readSkill)
	case c.passes(q):
		return c.inRounds(ctx, q, c.pass)
	case q.modern() || c.listener == nil:
		return askLibrary(ctx, q)
	case method == mcp.MethodSetLogLevel:
		return empty, c.setLogLevel(mcp.LoggingLevel(q.params.Text("level")))
	case method == mcp.MethodResourcesSubscribe:
		return empty, c.listener.subscribe(ctx, q.params.Text("uri"))
	case method == mcp.MethodResourcesUnsubscribe:
		c.listener.unsubscribe(q.params.Text("uri"))
		return empty, nil
	}
	return askLibrary(ctx, q)
}

var empty = json.RawMessage("{}")

func (c *Client) setLogLevel(level mcp.LoggingLevel) error {
	if !level.ShouldSendTo(mcp.LoggingLevelDebug) {
		return tool.Usagef("%q is not a log level; give one from debug to emergency", level)
	}
	c.logLevel.Store(&level)
	return nil
}

// catalogsAtHand returns what is known of the client's servers without waiting.
func (c *Client) catalogsAtHand(ctx context.Context) []*gate.Catalog {
	view, err := c.gate.View(ctx, &c.caller, tool.AtHand)
	if err != nil {
		return nil
	}
	return view.Catalogs
}
