package mcpserver

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// mostSubscriptions bounds the resources that one listener follows.
const mostSubscriptions = 10_000

// subscribe has the updates of a resource told to the client.
func (l *listener) subscribe(ctx context.Context, uri string) error {
	stop, err := l.follow(ctx, uri)
	if err != nil {
		return err
	}
	l.mu.Lock()
	earlier, known := l.uris[uri]
	full := !known && len(l.uris) >= mostSubscriptions
	if !full {
		l.uris[uri] = stop
	}
	l.mu.Unlock()
	if full {
		stop()
		return tool.Usagef("this client has %d subscriptions, which is the limit; end some", mostSubscriptions)
	}
	if earlier != nil {
		earlier()
	}
	return nil
}

// keep has the next renew try a subscription that the client believes it has.
func (l *listener) keep(uri string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, known := l.uris[uri]; !known && len(l.uris) < mostSubscriptions {
		l.uris[uri] = nil
	}
}

func (l *listener) follow(ctx context.Context, uri string) (stop func(), err error) {
	c := l.client
	at, err := c.findResource(ctx, uri)
	if err != nil {
		return nil, err
	}
	return c.gate.Subscribe(ctx, &c.caller, at.server, at.id, func(params json.RawMessage) {
		l.Notify(mcp.MethodNotificationResourceUpdated, at.withShownURI(params))
	})
}

func (l *listener) unsubscribe(uri string) {
	l.mu.Lock()
	stop := l.uris[uri]
	delete(l.uris, uri)
	l.mu.Unlock()
	if stop != nil {
		stop()
	}
}

func (l *listener) subscribed() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.uris))
}

// renew makes each subscription again, under the rules and on the servers that are in force now.
// One that cannot be made is silent until the next change.
func (l *listener) renew(ctx context.Context) {
	l.renewal.Lock() // or one made under earlier rules could come last
	defer l.renewal.Unlock()
	for _, uri := range l.subscribed() {
		stop, err := l.follow(ctx, uri)
		if err != nil && ctx.Err() != nil {
			return
		}
		l.replace(uri, stop)
	}
}

// pause ends the subscriptions on the servers, until the next renew.
func (l *listener) pause() {
	for _, uri := range l.subscribed() {
		l.replace(uri, nil)
	}
}

// replace ends the subscription that stands for uri, or else the new one if the client has unsubscribed meanwhile.
func (l *listener) replace(uri string, stop func()) {
	l.mu.Lock()
	ending, wanted := l.uris[uri]
	if wanted {
		l.uris[uri] = stop
	} else {
		ending = stop
	}
	l.mu.Unlock()
	if ending != nil {
		ending()
	}
}
