package mcpserver

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/registry"
)

// ConnOptions say what a client on a connection gets.
type ConnOptions struct {
	View
	// Resumed says that the client was connected to an earlier daemon, or an earlier life of the scope.
	Resumed bool `json:"resumed,omitzero"`
	// Called are the names of the tools that it has called there.
	Called []string `json:"called,omitzero"`
}

// A Conn is a client that has a connection to itself, as one on stdio has. Its
// calls of listed tools are its own order, since such a client asks its user.
type Conn struct {
	client  *Client
	peer    Peer
	resumed bool

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	listens map[string]context.CancelFunc // by id
}

// Connect returns the bridge's side of a new client. It must be closed.
func Connect(ctx context.Context, scope Scope, caller tool.Caller, opts ConnOptions, peer Peer) (*Conn, error) {
	if opts.Search && opts.Server != "" {
		return nil, tool.Usagef("a search is of all servers; narrow it with --server")
	}
	c := &Conn{peer: peer, resumed: opts.Resumed, listens: make(map[string]context.CancelFunc)}
	c.life, c.end = context.WithCancel(context.WithoutCancel(ctx))
	c.client = newClient(scope, opts.View, caller, tool.User, newRounds(c.life))
	c.client.remedy = "add %s to permissions.allow in the bridge's config, or give `mcpbridge mcp` --yes"
	if err := c.client.check(); err != nil {
		c.end()
		return nil, err
	}
	c.client.remember(c.client.serversOf(ctx, opts.Called))
	return c, nil
}

// serversOf returns the servers of tools that an earlier daemon has run, as instances that are gone.
func (c *Client) serversOf(ctx context.Context, tools []string) map[string]string {
	instances := make(map[string]string)
	for _, name := range tools {
		name = c.fullName(ctx, name)
		for _, server := range c.gate.Servers(&c.caller) {
			if registry.Owns(server, name) {
				instances[server] = "unknown"
			}
		}
	}
	return instances
}

// Handle answers a request or takes a notification. The result of a subscriptions/listen
// that stands is nil: it has no answer yet, and lasts until it is cancelled.
func (c *Conn) Handle(ctx context.Context, m wire.Message) (json.RawMessage, error) {
	c.client.scope.Refresh()
	q := newRequest(m, c.peer)
	switch {
	case m.Method == string(mcp.MethodNotificationCancelled):
		c.stopListen(q.params.Get("requestId"))
		return nil, nil
	case m.ID == nil:
		return nil, nil
	case m.Method == string(mcp.MethodSubscriptionsListen) && q.modern():
		return nil, c.startListen(ctx, q)
	}
	result, failure := c.client.handle(ctx, q)
	if failure != nil {
		return nil, failure
	}
	if m.Method == string(mcp.MethodInitialize) {
		c.run(nil, c.client.listener)
	}
	return result, nil
}

func (c *Conn) startListen(ctx context.Context, q *request) error {
	l, err := c.client.listen(ctx, q)
	if err != nil {
		return q.failure(err)
	}
	c.run(q.ID, l)
	if ctx.Err() != nil { // its cancellation came first
		c.stopListen(q.ID)
	}
	return nil
}

// run has a listener tell its news in the background, in place of one with the same id.
func (c *Conn) run(id json.RawMessage, l *listener) {
	c.stopListen(id)
	if c.resumed {
		l.assumeMissed()
	}
	ctx, cancel := context.WithCancel(c.life)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.listens[string(id)] = cancel
	l.peer.Store(&c.peer) // at once, for the update of a subscription that follows
	c.running.Go(func() {
		defer l.pause()
		l.run(ctx, c.peer)
	})
}

func (c *Conn) stopListen(id json.RawMessage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.listens[string(id)]; cancel != nil {
		cancel()
		delete(c.listens, string(id))
	}
}

// Close ends all that the client has left behind. No call of Handle may be under way.
func (c *Conn) Close() {
	c.end()
	c.running.Wait()
	c.client.rounds.running.Wait()
	c.client.release()
}
