// Package web is HTTP beneath mcp-go's transports: credentials, redirects, limits, and how far a request got.
//
// Make a [Client] for a server, and from it a transport with [Client.Streamable] or [Client.SSE].
// [Client.Post] sends a request on that.
package web

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/wire"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/failure"
	"github.com/mcpbridge/mcpbridge/mcpclient/internal/mask"
	"github.com/mcpbridge/mcpbridge/mcpclient/oauth"
)

// Config says how to reach one server.
type Config struct {
	URL     string
	Headers map[string]string
	// Helper, if set, prints more headers as a JSON object.
	Helper *proc.Spec
	// SignIn, if set, authorizes the requests that have no Authorization header. Its Transport is filled in.
	SignIn *oauth.Client
	TLS    TLS
	// Inherited has the proxy and certificate settings.
	Inherited map[string]string
	// Mask is taught the credentials that the helper and the sign-in give.
	Mask *mask.Masker
}

// A Peer is given what a server sends beside its answers. ctx is that of the request on whose stream it came.
type Peer interface {
	// Notified must not wait for the server.
	Notified(ctx context.Context, method string, params json.RawMessage)
	Asked(ctx context.Context, request wire.Message) (json.RawMessage, *failure.RPCError)
	// AnswerLater runs answer beside the reader.
	AnswerLater(answer func())
	// NoteStray is given an error that names no request.
	NoteStray(raw json.RawMessage)
	Fail(cause error)
}

// A Client reaches one server.
type Client struct {
	url   string
	http  *http.Client
	limit func() int
}

// NewClient returns a Client that reads messages of up to limit bytes. The limit may change at any time.
func NewClient(cfg Config, limit func() int) (*Client, error) {
	base, err := NewTransport(cfg)
	if err != nil {
		return nil, err
	}
	t := &roundTripper{cfg: cfg, helper: newHeadersHelper(cfg), base: base}
	if cfg.SignIn != nil {
		t.auth = new(*cfg.SignIn)
		t.auth.Transport = base
	}
	return &Client{url: cfg.URL, http: &http.Client{Transport: t, CheckRedirect: t.checkRedirect}, limit: limit}, nil
}

// CloseIdleConnections is for when a transport has been closed.
func (c *Client) CloseIdleConnections() { c.http.CloseIdleConnections() }

// through returns a client for mcp-go whose requests pass t, which must hand them on to c.
func (c *Client) through(t http.RoundTripper) *http.Client {
	return &http.Client{Transport: t, CheckRedirect: c.http.CheckRedirect}
}

// mcp-go logs URLs and bodies; what matters also comes back as an error.
var quiet = slog.New(slog.DiscardHandler)

// Streamable returns a transport for Streamable HTTP. With listen, it keeps a stream open for the server.
func (c *Client) Streamable(peer Peer, listen bool) (transport.Interface, error) {
	events := &streamableEvents{client: c, peer: peer}
	options := []transport.StreamableHTTPCOption{
		transport.WithHTTPBasicClient(c.through(events)),
		transport.WithHTTPLogger(quiet),
		transport.WithHTTPMaxMessageBytes(0), // see boundedBody
	}
	if listen {
		//nolint:staticcheck // deprecated along with the handshake, which most servers still use
		options = append(options, transport.WithContinuousListening(),
			transport.WithContinuousListeningBackoff(time.Second, time.Minute))
	}
	t, err := transport.NewStreamableHTTP(c.url, options...)
	if err != nil {
		return nil, err
	}
	t.SetRequestHandler(events.answer)
	return t, nil
}

// Reply returns peer's answer to a request of the server's, as a message.
func Reply(ctx context.Context, peer Peer, request wire.Message) wire.Message {
	result, refusal := peer.Asked(ctx, request)
	if refusal != nil {
		return wire.Message{ID: request.ID, Error: rawjson.Marshal(refusal)}
	}
	return wire.Message{ID: request.ID, Result: result}
}
