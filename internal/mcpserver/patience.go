package mcpserver

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
)

// patience is how long a server's start may have taken before a client is answered
// with its last listing, or without it. The client gets a list_changed when it is ready.
type patience struct{ greeting, list time.Duration }

var (
	usual = patience{greeting: time.Second, list: gate.UsualPatience}
	// hurried is for the clients that ask their model without a server that has not listed its tools in a second or two.
	hurried        = patience{greeting: 200 * time.Millisecond, list: 500 * time.Millisecond}
	hurriedClients = []string{"claude-code", "codex"}
)

func (c *Client) patience() patience {
	name := c.offer.current().client
	if slices.ContainsFunc(hurriedClients, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
		return hurried
	}
	return usual
}

// catalogs returns those of the client's servers, for a list.
func (c *Client) catalogs(ctx context.Context) ([]*gate.Catalog, error) {
	catalogs, err := c.catalogsWithin(ctx, c.patience().list)
	if len(catalogs) == 0 && err == nil { // an empty list is worth no haste
		return c.catalogsWithin(ctx, usual.list)
	}
	return catalogs, err
}

// catalogsWithin leaves out a server that is broken or slow, unless that is the only one.
func (c *Client) catalogsWithin(ctx context.Context, patience time.Duration) ([]*gate.Catalog, error) {
	view, err := c.gate.ViewWithin(ctx, &c.caller, patience)
	if err == nil && !c.merged() && len(view.Catalogs) == 0 {
		view, err = c.awaitOnlyServer(ctx, view)
	}
	if err != nil {
		return nil, err
	}
	return view.Catalogs, nil
}

func (c *Client) awaitOnlyServer(ctx context.Context, tried *gate.View) (*gate.View, error) {
	if tried.Failed != nil && !errors.Is(tried.Failed[0].Err, gate.ErrSlow) {
		return nil, tried.Failed[0]
	}
	return c.gate.StrictView(ctx, &c.caller, tool.ToShow)
}
