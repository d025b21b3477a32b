package mcpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

const (
	kindHTTP = "http"
	kindSSE  = "sse"
)

// A webConnector finds a server's HTTP transport. Each try has a conn of its own,
// as a refused one may have left a session, and mcp-go cannot both probe and listen on one.
type webConnector struct {
	sup *supervisor
	cfg Config
	web *http.Client
}

// connectHTTP tries 2026-07-28, then the handshake, then legacy SSE.
func (s *supervisor) connectHTTP(ctx context.Context, cfg Config) (*conn, error) {
	web, err := newWebClient(cfg, s.pool.opts.SignIns)
	if err != nil {
		return nil, err
	}
	w := webConnector{sup: s, cfg: cfg, web: web}
	if cfg.inSession {
		return w.shakeHands(ctx, kindHTTP, usualHandshake)
	}
	if cfg.SSE {
		if c, err := w.shakeHands(ctx, kindSSE, usualHandshake); err == nil || hopeless(ctx, err) {
			return c, err
		}
	}
	c, probeErr := w.try(ctx, kindHTTP, false, func(c *conn) error { return c.probe(ctx, cfg.StartTimeout/4) })
	if probeErr == nil || hopeless(ctx, probeErr) {
		return c, probeErr
	}
	c, err = w.shakeHands(ctx, kindHTTP, handshakeAfter(probeErr))
	if !hasStatus(err, http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed) {
		return c, withProbe(err, probeErr)
	}
	c, sseErr := w.shakeHands(ctx, kindSSE, usualHandshake)
	switch {
	case !errors.Is(sseErr, errNoStream) || hopeless(ctx, sseErr):
		return c, sseErr
	case hasStatus(err, http.StatusBadRequest):
		return nil, withProbe(err, probeErr)
	}
	return nil, fmt.Errorf("%s speaks neither Streamable HTTP nor SSE at that path (%w); check the URL",
		origin(cfg.URL), withProbe(err, probeErr))
}

// hopeless reports whether another transport or version would fail in the same way.
func hopeless(ctx context.Context, err error) bool {
	if ctx.Err() != nil || needsLogin(err) || unreachable(err) || hasStatus(err, http.StatusTooManyRequests) {
		return true
	}
	return unsent(err) && statusOf(err) == 0 && !errors.Is(err, errProbeTimedOut)
}

func (w webConnector) shakeHands(ctx context.Context, kind string, first handshake) (c *conn, err error) {
	err = withPlainer(first, func(h handshake) (err error) {
		c, err = w.try(ctx, kind, true, func(c *conn) error { return c.shakeHands(ctx, h) })
		return err
	})
	return c, err
}

var errNoStream = errors.New("it has no event stream")

func (w webConnector) try(ctx context.Context, kind string, listen bool, greet func(*conn) error) (*conn, error) {
	return w.sup.attempt(w.cfg, func(c *conn) (err error) {
		c.kind = kind
		c.web = w.web
		if kind == kindSSE {
			err = c.useSSE()
		} else {
			err = c.useStreamable(listen)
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

// mcp-go logs URLs and bodies; what matters also comes back as an error.
var quiet = slog.New(slog.DiscardHandler)

func (c *conn) useStreamable(listen bool) error {
	events := streamableEvents{conn: c}
	options := []transport.StreamableHTTPCOption{
		transport.WithHTTPBasicClient(&http.Client{Transport: events, CheckRedirect: c.web.CheckRedirect}),
		transport.WithHTTPLogger(quiet),
		transport.WithHTTPMaxMessageBytes(int64(c.cfg.MaxMessage)),
	}
	if listen {
		//nolint:staticcheck // deprecated along with the handshake, which most servers still use
		options = append(options, transport.WithContinuousListening(),
			transport.WithContinuousListeningBackoff(time.Second, time.Minute))
	}
	t, err := transport.NewStreamableHTTP(c.cfg.URL, options...)
	if err != nil {
		return err
	}
	t.SetRequestHandler(events.answer)
	c.transport = t
	return nil
}
