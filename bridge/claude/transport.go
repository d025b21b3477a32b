package claude

import (
	"net"
	"net/http"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/webproxy"
)

// Transport keeps connections to the API warm for every Client.
var Transport = &http.Transport{
	Proxy:               webproxy.FromContext,
	DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
	ForceAttemptHTTP2:   true,
	MaxIdleConnsPerHost: 256,
	IdleConnTimeout:     90 * time.Second,
	TLSHandshakeTimeout: 30 * time.Second,
}

// A body is a request's pieces that have not yet been sent.
type body struct{ pieces net.Buffers }

func (b *body) Read(p []byte) (int, error) { return b.pieces.Read(p) }
func (b *body) Close() error               { return nil }
