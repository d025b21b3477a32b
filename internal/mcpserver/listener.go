package mcpserver

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A listener tells a client what happens between its requests. A client of the
// handshake era has one for all news. A later one opens each with subscriptions/listen.
type listener struct {
	client *Client
	// id is that of the subscriptions/listen, and wanted its filter. Both are nil in the handshake era.
	id, wanted json.RawMessage

	peer atomic.Pointer[Peer] // nil while no one listens

	renewal sync.Mutex

	mu    sync.Mutex
	known map[*change]uint64 // the digest of each list as the client was last told of it
	uris  map[string]func()  // ends the subscription to each; nil while it is not made
}

func newListener(c *Client, listen *request) *listener {
	l := &listener{client: c, known: make(map[*change]uint64), uris: make(map[string]func())}
	if listen != nil {
		l.id = listen.ID
		l.wanted = listen.params.Get("notifications")
	}
	return l
}

// begin notes the lists as they are, so that only later changes are told.
func (l *listener) begin(ctx context.Context) {
	digests := l.client.digests(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.known) == 0 {
		l.known = digests
	}
}

// assumeMissed has every list count as changed, for a client that was connected to an earlier daemon.
func (l *listener) assumeMissed() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range changes {
		l.known[c] = 0
	}
}

// run tells peer the news until ctx ends.
func (l *listener) run(ctx context.Context, peer Peer) {
	watch := l.client.gate.Watch(&l.client.caller)
	defer watch.Close()
	l.peer.Store(&peer)
	defer l.peer.CompareAndSwap(&peer, nil)
	var renewing sync.WaitGroup // beside the news, as it may have to start servers
	defer renewing.Wait()
	for unread := []gate.Notification{{}}; unread != nil; unread = watch.Next(ctx) {
		if slices.ContainsFunc(unread, func(n gate.Notification) bool { return n.Server == "" }) {
			renewing.Go(func() { l.renew(ctx) })
		}
		l.tellChanges(ctx, unread)
		l.tellLogs(unread)
		l.tellExtensions(unread)
	}
}

func (l *listener) tellChanges(ctx context.Context, unread []gate.Notification) {
	if !slices.ContainsFunc(unread, func(n gate.Notification) bool { return n.Method != string(mcp.MethodNotificationMessage) }) {
		return
	}
	catalogs := l.client.catalogsAtHand(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, c := range changes {
		before, begun := l.known[c]
		if !begun || ctx.Err() != nil {
			return
		}
		if !slices.ContainsFunc(unread, func(n gate.Notification) bool { return n.Server == "" || n.Method == c.method }) {
			continue
		}
		l.known[c] = l.client.digest(c, catalogs)
		changed := l.known[c] != before || l.client.announced(c, catalogs, unread)
		if changed && l.wants(c) {
			l.Notify(c.method, empty)
		}
	}
}

func (l *listener) wants(c *change) bool {
	if l.client.view.Search && c.part != "" {
		return false
	}
	return l.id == nil || rawjson.Bool(l.wanted, c.filter)
}

// tellLogs passes on the messages that belong to no call. They may tell of
// other callers' work, so a profile's client gets none, and others only if they ask.
func (l *listener) tellLogs(unread []gate.Notification) {
	level := l.client.logLevel.Load()
	peer := l.peer.Load()
	if level == nil || peer == nil || l.id != nil || l.client.caller.Profile != "" {
		return
	}
	for _, n := range unread {
		if n.Method == string(mcp.MethodNotificationMessage) {
			sendLog(*peer, *level, n.Params)
		}
	}
}

// Notify drops the notification if no one listens.
func (l *listener) Notify(method string, params json.RawMessage) {
	if peer := l.peer.Load(); peer != nil {
		(*peer).Notify(method, l.tagged(params))
	}
}

// tagged returns an object with the id of the subscription, if there is one, in its _meta.
func (l *listener) tagged(object json.RawMessage) json.RawMessage {
	fields := rawjson.Parse(object)
	meta := rawjson.Parse(fields.Get("_meta"))
	if meta.Take(mcp.MetaKeySubscriptionID) == nil && l.id == nil {
		return object
	}
	meta.Set(mcp.MetaKeySubscriptionID, l.id)
	fields.Set("_meta", meta.JSON())
	return fields.JSON()
}

// listen opens a subscription of 2026-07-28. The listener must then be run, and paused.
func (c *Client) listen(ctx context.Context, q *request) (*listener, error) {
	if !q.readTerms(c) {
		_, err := askLibrary(ctx, q)
		return nil, err
	}
	if err := c.check(); err != nil {
		return nil, err
	}
	l := newListener(c, q)
	l.begin(ctx)
	var granted rawjson.Object
	for _, change := range changes {
		if l.wants(change) {
			granted.Set(change.filter, json.RawMessage("true"))
		}
	}
	var uris []json.RawMessage
	for _, uri := range rawjson.Texts(rawjson.Get(l.wanted, "resourceSubscriptions")) {
		if l.subscribe(ctx, uri) == nil { // the acknowledgement tells the client which it has
			uris = append(uris, rawjson.String(uri))
		}
	}
	if uris != nil {
		granted.Set("resourceSubscriptions", rawjson.Array(uris...))
	}
	acknowledgement := l.tagged(rawjson.With(nil, "notifications", granted.JSON()))
	q.peer.Notify(mcp.MethodNotificationSubscriptionsAcknowledged, acknowledgement)
	return l, nil
}
