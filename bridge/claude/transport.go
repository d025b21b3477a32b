package claude

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/mcpbridge/mcpbridge/internal/webproxy"
)

// Transport keeps connections to the API warm for every Client.
var Transport = &http.Transport{
	Proxy:               webproxy.FromContext,
	DialContext:         dial,
	ForceAttemptHTTP2:   true,
	MaxIdleConnsPerHost: 256,
	IdleConnTimeout:     90 * time.Second,
	TLSHandshakeTimeout: 30 * time.Second,
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return bulkConn{conn}, nil
}

// A bulkConn sends a request's body in large writes. Without TLS, as to a local model or
// a gateway, net/http would allocate a buffer for each request and write 32 KiB at a time.
type bulkConn struct{ net.Conn }

const bulkSize = 256 << 10

var bulkBuffers = sync.Pool{New: func() any { return new([bulkSize]byte) }}

func (c bulkConn) ReadFrom(r io.Reader) (int64, error) {
	buffer := bulkBuffers.Get().(*[bulkSize]byte)
	defer bulkBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, r, buffer[:]) // the struct hides the connection's own ReadFrom
}

// RoundTrip sends a request of the Messages API on [Transport], in the Provider's form if there is one.
// It is for a proxy, with [Client.Authorize].
func (c *Client) RoundTrip(r *http.Request) (*http.Response, error) {
	if c.credentials.Provider == nil {
		return Transport.RoundTrip(r)
	}
	return c.credentials.send(r, Transport.RoundTrip)
}

// send has the Provider send a request. Its refusals may quote what a command or a token's server said.
func (c Credentials) send(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
	response, err := c.Provider.Send(r, next)
	if refusal, ok := errors.AsType[*Error](err); ok {
		return nil, &Error{Status: refusal.Status, Header: refusal.Header, Message: excerpt(c.Hide(refusal.Message))}
	}
	return response, err
}

// A body is a request's pieces that have not yet been sent.
type body struct{ pieces net.Buffers }

func (b *body) Read(p []byte) (int, error) { return b.pieces.Read(p) }
func (b *body) Close() error               { return nil }
