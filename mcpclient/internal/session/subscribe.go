package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/web"
)

var errSubscriptionEnded = errors.New("it ended the subscription")

// HoldSubscription calls taken when the server has the subscription, and returns why that is over.
func (c *Conn) HoldSubscription(ctx context.Context, uri string, taken func()) error {
	if c.Modern() {
		return c.listenTo(ctx, uri, taken)
	}
	asking, cancel := c.owner.Limits().WithinTimeout(ctx)
	defer cancel()
	params := rawjson.Object{{Key: "uri", Value: rawjson.String(uri)}}
	_, err := c.request(asking, "resources/subscribe", params, nil)
	forgetAbandoned(err)
	if failure.IsUnsent(err) || web.RPCErrorOf(err) != nil {
		return err
	}
	if err == nil {
		taken()
		select {
		case <-ctx.Done():
		case <-c.life.Done():
		}
	}
	if !errors.Is(context.Cause(ctx), ErrStopped) {
		leaving, cancel := context.WithTimeout(c.life, 3*time.Second)
		defer cancel()
		_, refusal := c.request(leaving, "resources/unsubscribe", params, nil)
		forgetAbandoned(refusal)
	}
	return cmp.Or(err, errSubscriptionEnded)
}

// listenTo is HoldSubscription for 2026-07-28.
func (c *Conn) listenTo(ctx context.Context, uri string, taken func()) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limits := c.owner.Limits()
	clock := time.AfterFunc(limits.Timeout, func() { cancel(limits.timedOut()) })
	defer clock.Stop()

	answers := make(chan json.RawMessage, 1)
	l := &listener{uri: uri, acknowledged: func(filter json.RawMessage) {
		select {
		case answers <- filter:
		default:
		}
	}}
	ended := make(chan error, 1)
	filter := rawjson.Object{{Key: "resourceSubscriptions", Value: rawjson.Array(rawjson.String(uri))}}
	go func() { ended <- cmp.Or(c.listen(ctx, filter, l), errSubscriptionEnded) }()
	select {
	case err := <-ended:
		return err
	case agreed := <-answers:
		clock.Stop()
		if len(rawjson.List(rawjson.Get(agreed, "resourceSubscriptions"))) == 0 {
			cancel(nil)
			<-ended
			return &failure.RPCError{Code: mcp.INVALID_PARAMS, Message: "the server does not report updates of " + uri}
		}
	}
	taken()
	return <-ended
}

// resourceUpdated tells the subscribers of the listener that the update names, or else those of its URI.
func (c *Conn) resourceUpdated(params json.RawMessage) {
	uri := rawjson.Text(params, "uri")
	concerns := func(subscribed string) bool { return within(uri, subscribed) }
	if id := subscriptionID(params); id != nil {
		l := c.listener(id)
		concerns = func(subscribed string) bool { return l != nil && l.uri == subscribed }
	}
	c.owner.ResourceUpdated(withoutSubscriptionID(params), concerns)
}

// within reports whether uri is parent, or a resource below it.
func within(uri, parent string) bool {
	rest, found := strings.CutPrefix(uri, parent)
	return found && (rest == "" || strings.HasSuffix(parent, "/") || strings.ContainsAny(rest[:1], "/?#"))
}
