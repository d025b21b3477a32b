package webproxy

import (
	"crypto/tls"
	"net/http"
	"sync"
)

// mostTransports bounds those that are kept warm for callers with certificates of their own.
const mostTransports = 16

// A Transport sends a request with the certificates that its context has from [With].
// Callers who trust different ones share no connection, as that is checked only when it is made.
type Transport struct {
	// Base serves those who trust what this process does. The others get copies of it.
	Base *http.Transport

	mu     sync.Mutex
	copies map[trust]*http.Transport
}

// A trust is a caller's authorities at one time.
type trust struct {
	authorities
	stamp string
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	given, ok := request.Context().Value(key{}).(settings)
	if !ok || given.authorities == authoritiesOf(nil) {
		return t.Base.RoundTrip(request)
	}
	return t.trusting(given.authorities).RoundTrip(request)
}

// trusting reads files outside the lock, since one caller's may be on a mount that hangs.
func (t *Transport) trusting(a authorities) *http.Transport {
	now := trust{authorities: a, stamp: a.stamp()}
	t.mu.Lock()
	transport := t.copies[now]
	t.mu.Unlock()
	if transport != nil {
		return transport
	}
	transport = t.Base.Clone()
	if transport.TLSClientConfig == nil {
		transport.TLSClientConfig = new(tls.Config)
	}
	transport.TLSClientConfig.RootCAs = a.roots()
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.copies == nil || len(t.copies) == mostTransports { // the old ones' connections close when idle
		t.copies = make(map[trust]*http.Transport)
	}
	t.copies[now] = transport
	return transport
}
