package gate

import (
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// News is a notification from a server that belongs to no call. The zero value is a change of the config.
type News struct {
	Server string
	Method string
	Params json.RawMessage

	from *Server
}

// mostUnread bounds the news with params, such as log messages, that wait for one watcher.
const mostUnread = 256

// A Watch collects the news for one caller.
type Watch struct {
	gate   *Gate
	caller *tool.Caller
	wake   chan struct{}

	mu     sync.Mutex
	unread []News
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
	news := News{Server: from.Name, Method: method, from: from}
	if wire.IsExtension(method) && !from.PerClient { // it may tell of any caller's work
		return
	}
	if method == "notifications/message" || wire.IsExtension(method) {
		news.Params = params
	}
	g.tellWatches(news)
}

func (g *Gate) tellWatches(news News) {
	for w := range g.watches.Range {
		w.(*Watch).add(news)
	}
}

// AnnounceTo tells only the watchers that were made for c that a server's list has changed. It does not block.
func (g *Gate) AnnounceTo(c *tool.Caller, server, method string) {
	for w := range g.watches.Range {
		if watch := w.(*Watch); watch.caller == c {
			watch.add(News{Server: server, Method: method})
		}
	}
}

func (w *Watch) add(news News) {
	w.mu.Lock()
	defer w.mu.Unlock()
	same := func(other News) bool {
		return other.from == news.from && other.Server == news.Server && other.Method == news.Method
	}
	repeated := news.Params == nil && slices.ContainsFunc(w.unread, same)
	overflows := news.Params != nil && len(w.unread) >= mostUnread
	if repeated || overflows {
		return
	}
	w.unread = append(w.unread, news)
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// Next waits for news, and returns all that there is. It returns nil when ctx has ended.
func (w *Watch) Next(ctx context.Context) []News {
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

// isForOthers reports whether the news is from a server, or a copy of one, that the caller does not use.
func (w *Watch) isForOthers(news News) bool {
	if news.from == nil {
		return false
	}
	server, release := w.gate.leaseSeen(w.caller, news.Server)
	if server == nil {
		return true
	}
	defer release()
	return server != news.from
}
