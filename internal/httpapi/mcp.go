package httpapi

import (
	"net/http"
	"net/url"
	"strings"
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
	e.MCP.Serve(w, r, body, profile)
	return nil
}
