package session

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/bounded"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
)

// A listener is one open subscriptions/listen of 2026-07-28.
type listener struct {
	// uri is "" for the one that follows the server's lists.
	uri          string
	acknowledged func(filter json.RawMessage)
	cancel       context.CancelFunc
}

// listFilter asks for the changes of each list for which the server offers that.
func (c *Conn) listFilter() rawjson.Object {
	var filter rawjson.Object
	for _, list := range []string{"tools", "prompts", "resources"} {
		if rawjson.Bool(c.hello, "capabilities", list, "listChanged") {
			filter.Set(list+"ListChanged", json.RawMessage("true"))
		}
	}
	return filter
}

// reportsChanges says whether the server will tell of a change to its "tools", "prompts" or "resources".
func (c *Conn) reportsChanges(list string) bool {
	if c.Modern() {
		filter := c.promised.Load()
		return filter != nil && rawjson.Bool(*filter, list+"ListChanged")
	}
	// Without a session, it has no way to tell.
	return c.instance() != "" && rawjson.Bool(c.hello, "capabilities", list, "listChanged")
}

// ReportsToolChanges says whether a 2026-07-28 server has promised that.
func (c *Conn) ReportsToolChanges() bool { return c.Modern() && c.reportsChanges("tools") }

// FollowLists keeps a 2026-07-28 server's change notifications coming, until the connection ends.
func (c *Conn) FollowLists() {
	const firstDelay, longestDelay = time.Second, time.Minute
	if !c.Modern() || len(c.listFilter()) == 0 {
		return
	}
	for delay := firstDelay; ; delay = min(2*delay, longestDelay) {
		began := time.Now()
		promise := func(filter json.RawMessage) { c.promised.Store(&filter) }
		err := c.listen(c.life, c.listFilter(), &listener{acknowledged: promise})
		c.promised.Store(nil)
		if refusal, ok := errors.AsType[*failure.RPCError](err); ok && refusal.Code != mcp.INTERNAL_ERROR {
			return
		}
		if time.Since(began) > longestDelay {
			delay = firstDelay
		}
		if bounded.Wait(c.life.Done(), delay) {
			return
		}
		// Something may have been missed.
		c.owner.ListChanged(mcp.MethodNotificationToolsListChanged)
		for _, method := range c.items.dropAll() {
			c.owner.ListChanged(method)
		}
	}
}

// listen returns when the subscription has ended.
func (c *Conn) listen(ctx context.Context, filter rawjson.Object, l *listener) error {
	ctx, l.cancel = context.WithCancel(ctx)
	defer l.cancel()
	defer context.AfterFunc(c.life, l.cancel)()
	id := c.ids.Add(1)
	c.listeners.Store(id, l)
	defer c.listeners.Delete(id)

	params := rawjson.Object{{Key: "notifications", Value: filter.JSON()}}
	_, err := c.requestAs(ctx, id, string(mcp.MethodSubscriptionsListen), params, nil)
	forgetAbandoned(err)
	return err
}

// listener returns the open one with that id, or nil.
func (c *Conn) listener(rawID json.RawMessage) *listener {
	id := parseID(rawID)
	found, _ := c.listeners.Load(id)
	l, _ := found.(*listener)
	return l
}

func subscriptionID(params json.RawMessage) json.RawMessage {
	return rawjson.Get(params, "_meta", mcp.MetaKeySubscriptionID)
}

// acknowledged goes by the filter if the server has left out the id.
func (c *Conn) acknowledged(params json.RawMessage) {
	filter := rawjson.Get(params, "notifications")
	if id := subscriptionID(params); id != nil {
		if l := c.listener(id); l != nil {
			l.acknowledged(filter)
		}
		return
	}
	uris := rawjson.Texts(rawjson.Get(filter, "resourceSubscriptions"))
	for _, found := range c.listeners.Range {
		if l := found.(*listener); slices.Contains(uris, l.uri) || l.uri == "" && len(uris) == 0 {
			l.acknowledged(filter)
		}
	}
}

// withoutSubscriptionID drops what means something only on this connection.
func withoutSubscriptionID(params json.RawMessage) json.RawMessage {
	if subscriptionID(params) == nil {
		return params
	}
	fields := rawjson.Parse(params)
	meta := rawjson.Parse(fields.Get("_meta"))
	meta.Take(mcp.MetaKeySubscriptionID)
	if len(meta) == 0 {
		fields.Take("_meta")
	} else {
		fields.Set("_meta", meta.JSON())
	}
	return fields.JSON()
}
