package httpapi

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"
)

func isMCP(path string) bool { return path == "/mcp" || strings.HasPrefix(path, "/mcp/") }

// isOwnOrigin reports whether the request's Origin is the loopback address that it was sent to.
// The bridge serves no page, so no page has that origin.
func isOwnOrigin(r *http.Request) bool {
	origins := r.Header["Origin"]
	return len(origins) == 1 && origins[0] == "http://"+r.Host && isLoopback((&url.URL{Host: r.Host}).Hostname())
}

func (e *Endpoint) serveMCP(w *response, r *http.Request, profile string) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	if profile != "" && (r.Method == http.MethodGet || r.Header.Get("Mcp-Method") == "subscriptions/listen") {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		go e.endWithToken(ctx, r, profile, cancel)
		r = r.WithContext(ctx)
	}
	e.MCP.Serve(w, r, body, profile)
	return nil
}

// endWithToken ends a stream of news, which may stay open for days, once its token is no longer the profile's.
func (e *Endpoint) endWithToken(ctx context.Context, r *http.Request, profile string, end func()) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		if now, _ := e.identify(r); now != profile {
			end()
		}
	}
}
