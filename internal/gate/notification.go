package gate

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// A Notification is a server's message that belongs to no call. The zero value is a change of the config.
type Notification struct {
	Server string
	Method string
	Params json.RawMessage

	from *Server
}

// mostUnread bounds the notifications with params, such as log messages, that wait for one watcher.
const mostUnread = 256

// A Watch collects the notifications for one caller.
type Watch struct {
	gate   *Gate
	caller *tool.Caller
	wake   chan struct{}

	mu     sync.Mutex
	unread []Notification
}

// Watch begins to collect what concerns c. The Watch must be closed.
func (g *Gate) Watch(c *tool.Caller) *Watch {
	w := &Watch{gate: g, caller: c, wake: make(chan struct{}, 1)}
	g.watches.Store(w, nil)
	return w
}

// Close ends the collecting.
func (w *Watch) Close() { w.gate.watches.Delete(w) }

// Announce tells the watchers of a server's notification. It does not block.
func (g *Gate) Announce(from *Server, method string, params json.RawMessage) {
	n := Notification{Server: from.Name, Method: method, from: from}
	if wire.IsExtension(method) && !from.PerClient { // it may tell of any caller's work
		return
	}
	if method == "notifications/message" || wire.IsExtension(method) {
		n.Params = params
	}
	g.notify(n)
}

func (g *Gate) notify(n Notification) {
	for w := range g.watches.Range {
		w.(*Watch).add(n)
	}
}

// AnnounceTo tells only the watchers that were made for c that a server's list has changed. It does not block.
func (g *Gate) AnnounceTo(c *tool.Caller, server, method string) {
	for w := range g.watches.Range {
		if watch := w.(*Watch); watch.caller == c {
			watch.add(Notification{Server: server, Method: method})
		}
	}
}

func (w *Watch) add(n Notification) {
	w.mu.Lock()
	defer w.mu.Unlock()
	same := func(other Notification) bool {
		return other.from == n.from && other.Server == n.Server && other.Method == n.Method
	}
	repeated := n.Params == nil && slices.ContainsFunc(w.unread, same)
	overflows := n.Params != nil && len(w.unread) >= mostUnread
	if repeated || overflows {
		return
	}
	w.unread = append(w.unread, n)
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Next waits for notifications, and returns all that there are. It returns nil when ctx has ended.
func (w *Watch) Next(ctx context.Context) []Notification {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-w.wake:
		}
		w.mu.Lock()
		unread := w.unread
		w.unread = nil
		w.mu.Unlock()
		if own := slices.DeleteFunc(unread, w.isForOthers); len(own) > 0 {
			return own
		}
	}
}

// isForOthers reports whether n is from a server, or a copy of one, that the caller does not use.
func (w *Watch) isForOthers(n Notification) bool {
	if n.from == nil {
		return false
	}
	server, release := w.gate.leaseSeen(w.caller, n.Server)
	if server == nil {
		return true
	}
	defer release()
	return server != n.from
}
