package gate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Relay is a source that is an MCP server, and so can have more than tools.
type Relay interface {
	// Items returns the entries of the list that an MCP method gives.
	Items(ctx context.Context, method string, need tool.Need) ([]json.RawMessage, error)
	// Request makes an MCP request that is no call of a tool.
	Request(ctx context.Context, method string, params json.RawMessage, call tool.Call) (json.RawMessage, error)
	// Notify sends a notification.
	Notify(ctx context.Context, method string, params json.RawMessage, call tool.Call) error
	// Subscribe passes on the params of each update of a resource, until stop is called.
	Subscribe(ctx context.Context, uri string, updated func(json.RawMessage)) (stop func(), err error)
}

// A Part is what a server has beside its tools. To rules, hooks and the log, it is the tool server__part.
type Part string

// The parts, by their names among MCP's capabilities.
const (
	Prompts   Part = "prompts"
	Resources Part = "resources"
	// Extensions has the methods that MCP itself does not have. Each is a tool of its own, server__METHOD.
	Extensions Part = "extensions"
)

// Offers reports whether the server has that capability of MCP's.
func (c *Catalog) Offers(capability ...string) bool {
	value := rawjson.Get(c.Listing.Capabilities, capability...)
	return !rawjson.Absent(value) && rawjson.Kind(value) != 'f'
}

// partTool returns the tool that stands for a part of the server.
func (c *Catalog) partTool(part Part) *Tool {
	if part == Resources {
		return c.resourceTool()
	}
	t := Named(c.Server, string(Prompts))
	t.owner = c.owner
	t.Reads = true
	t.harmless = true // a person picks a prompt
	return t
}

// Shows reports whether c may see what a part of the server holds, with no one asked.
// An ask rule hides resources, whose names can tell what they hold, and not prompts.
func (g *Gate) Shows(c *tool.Caller, catalog *Catalog, part Part) bool {
	if part == Resources {
		return g.standingOfResources(c, catalog) < policy.Ask
	}
	return !g.Denies(c, catalog.partTool(part))
}

var errOnlyTools = errors.New("it has only tools")

// leaseRelay returns the catalog of an MCP server.
func (g *Gate) leaseRelay(ctx context.Context, c *tool.Caller, name string, need tool.Need) (*Catalog, func(), error) {
	server, release := g.leaseSeen(c, name)
	if server == nil {
		return nil, nil, g.state.Load().unknownServer(c, name)
	}
	catalog, err := g.catalog(ctx, server, need)
	if _, relays := server.Source.(Relay); err == nil && !relays {
		err = tool.UsageError{Err: errOnlyTools}
	}
	if err != nil {
		release()
		return nil, nil, fmt.Errorf("server %q: %w", name, err)
	}
	return catalog, release, nil
}

// Relayed is a request for a part of a server, such as resources/read or prompts/get.
type Relayed struct {
	Server string
	Part   Part
	Method string
	// Params are the call's arguments to hooks and in the log.
	Params  json.RawMessage
	Options *RelayOptions
	// Notification is true for a message that gets no answer.
	Notification bool

	subscription *subscription // set in place of Method
}

// relayed is a Relayed on its way.
type relayed struct {
	*Relayed
	relay  Relay
	answer *answer
}

// Relay takes a request through the gate as a call. The Result is that of the
// MCP method, or an error result as a tool gives one.
func (g *Gate) Relay(ctx context.Context, session *Session, request Relayed) CallResult {
	r := &relayed{Relayed: &request}
	k := g.prepare(ctx, session, Request{
		Name:      request.name(),
		Arguments: request.Params,
		Options:   request.Options,
		relayed:   r,
	})
	ending := k.run(ctx)
	if ending.Err == nil && r.answer != nil && !isError(ending.Result) {
		ending.Result, ending.Err = r.answer.from(ending.Result)
	}
	return ending
}

func (k *call) resolveRelayed(ctx context.Context, request *relayed) error {
	catalog, release, err := k.gate.leaseRelay(ctx, k.session.Caller, request.Server, tool.ToCall)
	if err != nil {
		return err
	}
	k.release = release
	request.relay = catalog.owner.Source.(Relay)
	k.setTool(catalog.toolFor(request.Relayed), request)
	if request.Part == Resources {
		k.resources = catalog
	}
	return k.decide()
}

func (r *relayed) Call(ctx context.Context, call tool.Call) (json.RawMessage, error) {
	if sub := r.subscription; sub != nil {
		var err error
		sub.stop, err = r.relay.Subscribe(ctx, rawjson.Text(call.Arguments, "subscribe"), sub.updated)
		return json.RawMessage(`{"content":[]}`), err
	}
	if r.Notification {
		return json.RawMessage(`{"content":[]}`), r.relay.Notify(ctx, r.Method, call.Arguments, call)
	}
	result, err := r.relay.Request(ctx, r.Method, call.Arguments, call)
	if err != nil {
		return nil, err
	}
	r.answer = newAnswer(r.Method, call.Arguments, result)
	return r.answer.shown, nil
}
