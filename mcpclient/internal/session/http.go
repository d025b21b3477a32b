package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/mask"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/web"
)

const (
	kindHTTP = "http"
	kindSSE  = "sse"
)

// A webConnector finds a server's HTTP transport. Each try has a Conn of its own,
// as a refused one may have left a session, and mcp-go cannot both probe and listen on one.
type webConnector struct {
	dialer *Dialer
	web    *web.Client
}

// connectHTTP tries 2026-07-28, then the handshake, then legacy SSE.
func (d *Dialer) connectHTTP(ctx context.Context) (*Conn, error) {
	cfg := d.Config
	client, err := web.NewClient(*cfg.Web, readLimit(d.Owner))
	if err != nil {
		return nil, err
	}
	w := webConnector{dialer: d, web: client}
	if cfg.NeedsSession {
		return w.shakeHands(ctx, kindHTTP, usualHandshake)
	}
	if cfg.SSE {
		if c, err := w.shakeHands(ctx, kindSSE, usualHandshake); err == nil || hopeless(ctx, err) {
			return c, err
		}
	}
	patience := d.Owner.Limits().StartTimeout / 4
	c, probeErr := w.try(ctx, kindHTTP, false, func(c *Conn) error { return c.probe(ctx, patience) })
	if probeErr == nil || hopeless(ctx, probeErr) {
		return c, probeErr
	}
	c, err = w.shakeHands(ctx, kindHTTP, handshakeAfter(probeErr))
	if !web.HasStatus(err, http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed) {
		return c, withProbe(err, probeErr)
	}
	c, sseErr := w.shakeHands(ctx, kindSSE, usualHandshake)
	switch {
	case !errors.Is(sseErr, errNoStream) || hopeless(ctx, sseErr):
		return c, sseErr
	case web.HasStatus(err, http.StatusBadRequest):
		return nil, withProbe(err, probeErr)
	}
	return nil, fmt.Errorf("%s speaks neither Streamable HTTP nor SSE at that path (%w); check the URL",
		mask.Origin(cfg.Web.URL), withProbe(err, probeErr))
}

// hopeless reports whether another transport or version would fail in the same way.
func hopeless(ctx context.Context, err error) bool {
	refused := failure.NeedsLogin(err) || web.HasStatus(err, http.StatusTooManyRequests)
	if ctx.Err() != nil || refused || failure.Unreachable(err) {
		return true
	}
	return failure.IsUnsent(err) && web.StatusOf(err) == 0 && !errors.Is(err, errProbeTimedOut)
}

func (w webConnector) shakeHands(ctx context.Context, kind string, first handshake) (c *Conn, err error) {
	err = withPlainer(first, func(h handshake) (err error) {
		c, err = w.try(ctx, kind, true, func(c *Conn) error { return c.shakeHands(ctx, h) })
		return err
	})
	return c, err
}

var errNoStream = errors.New("it has no event stream")

func (w webConnector) try(ctx context.Context, kind string, listen bool, greet func(*Conn) error) (*Conn, error) {
	return w.dialer.attempt(func(c *Conn) (err error) {
		c.kind = kind
		c.web = w.web
		if kind == kindSSE {
			c.transport, err = w.web.SSE(c)
		} else {
			c.transport, err = w.web.Streamable(c, listen)
		}
		if err != nil {
			return err
		}
		defer context.AfterFunc(ctx, func() { c.fail(context.Cause(ctx)) })()
		if err := c.transport.Start(c.life); err != nil {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("%w: %w", errNoStream, safetext.WithoutURL(err)))
		}
		return greet(c)
	})
}
