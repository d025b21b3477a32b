package mcpclient

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// listen keeps a 2026-07-28 server's change notifications coming.
func (c *conn) listen() {
	const firstDelay, longestDelay = time.Second, time.Minute
	for delay := firstDelay; ; delay = min(2*delay, longestDelay) {
		began := time.Now()
		if refused := c.subscribe(); refused {
			return
		}
		if time.Since(began) > longestDelay {
			delay = firstDelay
		}
		if await(c.life.Done(), delay) {
			return
		}
		c.changed() // something may have been missed
	}
}

// subscribe returns when the subscription has ended.
func (c *conn) subscribe() (refused bool) {
	ctx, cancel := context.WithCancel(c.life)
	defer cancel()
	c.unsubscribe.Store(&cancel)
	defer c.subscribed.Store(false)

	params := rawjson.Object{{Key: "notifications", Value: json.RawMessage(`{"toolsListChanged":true}`)}}
	_, err := c.request(ctx, string(mcp.MethodSubscriptionsListen), params, nil)
	if abandoned, ok := errors.AsType[abandonedError](err); ok {
		abandoned.forget()
	}
	refusal, answered := errors.AsType[*RPCError](err)
	return answered && refusal.Code != mcp.INTERNAL_ERROR
}
