package mcpserver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/registry"
)

// ConnOptions say what a client on a connection gets.
type ConnOptions struct {
	View
	// Resumed are the ids of requests that an earlier daemon has answered, such as the handshake.
	// They are sent again first, to put the client's state back.
	Resumed []string `json:"resumed,omitzero"`
	// Called are the names of the tools that it has called there.
	Called []string `json:"called,omitzero"`
}

// A Conn is a client that has a connection to itself, as one on stdio has. Its
// calls of listed tools are its own order, since such a client asks its user.
type Conn struct {
	client  *Client
	peer    Peer
	resumed []string

	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu      sync.Mutex
	listens map[string]context.CancelFunc // by id
}

// QuestionKey is the param of a question that holds the id under which the client is to get it.
// No daemon uses such an id again, so a late answer is never taken for that to another question.
const QuestionKey = "mcpbridge/question"

// A withdrawingPeer tells the client when a question needs no answer any more.
type withdrawingPeer struct{ Peer }

func (p withdrawingPeer) Call(ctx context.Context, method string, params json.RawMessage) (json.RawMessage, error) {
	id := rawjson.String(rand.Text())
	answer, err := p.Peer.Call(ctx, method, rawjson.With(params, QuestionKey, id))
	if err != nil && ctx.Err() != nil {
		p.Notify(string(mcp.MethodNotificationCancelled), rawjson.With(nil, "requestId", id))
	}
	return answer, err
}

// Connect returns the bridge's side of a new client. It must be closed.
func Connect(ctx context.Context, scope Scope, caller tool.Caller, opts ConnOptions, peer Peer) (*Conn, error) {
	if opts.Search && opts.Server != "" {
		return nil, tool.Usagef("a search is of all servers; narrow it with --server")
	}
	c := &Conn{peer: withdrawingPeer{peer}, resumed: opts.Resumed, listens: make(map[string]context.CancelFunc)}
	c.life, c.end = context.WithCancel(context.WithoutCancel(ctx))
	c.client = newClient(scope, opts.View, caller, tool.User, newRounds(c.life))
	c.client.offer.mayHaveRoots = true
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
	case m.Method == mcp.MethodNotificationRootsListChanged:
		c.client.forgetRoots()
		return nil, nil
	case m.ID == nil:
		c.client.notified(ctx, q)
		return nil, nil
	case m.Method == string(mcp.MethodSubscriptionsListen) && q.modern():
		return nil, c.startListen(ctx, q)
	}
	result, failure := c.client.handle(ctx, q)
	// A client is not told if a resumed request fails, so that must take effect once the server is back.
	resumed := c.resumes(q)
	if m.Method == string(mcp.MethodInitialize) && (failure == nil || resumed) {
		c.run(nil, c.client.listener, resumed)
	}
	if m.Method == string(mcp.MethodResourcesSubscribe) && resumed {
		c.client.listener.keep(q.params.Text("uri"))
	}
	if failure != nil {
		return nil, failure
	}
	return result, nil
}

func (c *Conn) resumes(q *request) bool { return slices.Contains(c.resumed, string(q.ID)) }

func (c *Conn) startListen(ctx context.Context, q *request) error {
	l, err := c.client.listen(ctx, q)
	if err != nil {
		return q.failure(err)
	}
	if c.resumes(q) {
		for _, uri := range rawjson.Texts(rawjson.Get(l.wanted, "resourceSubscriptions")) {
			l.keep(uri)
		}
	}
	c.run(q.ID, l, c.resumes(q))
	if ctx.Err() != nil { // its cancellation came first
		c.stopListen(q.ID)
	}
	return nil
}

// run has a listener tell its news in the background, in place of one with the same id.
func (c *Conn) run(id json.RawMessage, l *listener, resumed bool) {
	c.stopListen(id)
	if resumed {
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
