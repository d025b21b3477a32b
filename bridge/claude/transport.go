package claude

import (
	"context"
	"io"
	"net"
	"net/http"
	"time"
)

// Transport keeps connections to the API warm for every Client.
var Transport = &http.Transport{
	Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
	MaxIdleConnsPerHost: 256, IdleConnTimeout: 90 * time.Second, TLSHandshakeTimeout: 30 * time.Second,
	DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		c, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return conn{c}, nil
	},
}

// A body is a request's pieces that have not yet been sent.
type body struct {
	pieces net.Buffers
	size   int64
}

func (b *body) Read(p []byte) (int, error) { return b.pieces.Read(p) }
func (b *body) Close() error               { return nil }

// A conn sends a body from where its pieces lie. To a gateway without TLS,
// net/http would copy the whole history in 32 KB steps on every turn.
type conn struct{ net.Conn }

func (c conn) ReadFrom(r io.Reader) (int64, error) {
	if limited, ok := r.(*io.LimitedReader); ok {
		if b, ours := limited.R.(*body); ours && limited.N == b.size {
			return b.pieces.WriteTo(c.Conn)
		}
	}
	return io.Copy(c.Conn, r)
}
