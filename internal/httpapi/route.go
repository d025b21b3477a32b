package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/messages"
)

func (e *Endpoint) ServeHTTP(plain http.ResponseWriter, r *http.Request) {
	e.handlers.Add(1)
	defer e.handlers.Done()
	w := &response{ResponseWriter: plain, status: http.StatusOK}
	defer func(began time.Time) { e.Metrics.request(w.status, began) }(time.Now())
	// The deadline is for the body; a handler lifts it once that is read.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Minute))
	if err := e.route(w, r); err != nil {
		messages.WriteError(w, err)
	}
}

// checkSender refuses a request from a web page, and one that this endpoint sent itself.
func (e *Endpoint) checkSender(r *http.Request) error {
	host := (&url.URL{Host: r.Host}).Hostname()
	switch {
	case r.Header["Origin"] != nil && (!isMCP(r.URL.Path) || !isOwnOrigin(r)):
		return messages.Refuse(http.StatusForbidden, "requests from a web page are refused; call the bridge from a program")
	case e.address.IP.IsLoopback() && !isLoopback(host) && !slices.Contains(e.Hosts, host):
		return messages.Refuse(http.StatusForbidden, `the Host header is not a loopback name; `+
			`call 127.0.0.1, or add the name to "http": {"hosts": […]} in the config`)
	case e.api.Sent(r):
		return messages.Refuse(http.StatusBadRequest, pointsBack)
	}
	return nil
}

func (e *Endpoint) route(w *response, r *http.Request) error {
	if err := e.checkSender(r); err != nil {
		return err
	}
	path := r.URL.Path
	get := r.Method == http.MethodGet || r.Method == http.MethodHead
	if get && path == "/healthz" {
		return e.health(w)
	}
	profile, authorized := e.identify(r)
	if profile != "" && e.ProfilesSuspended != nil {
		if err := e.ProfilesSuspended(); err != nil {
			return messages.Refuse(http.StatusServiceUnavailable, "a profile's token is refused for now: %v", err)
		}
	}
	switch {
	case !authorized && isMCP(path):
		w.Header().Set("WWW-Authenticate", "Bearer")
		return messages.Refuse(http.StatusUnauthorized,
			"send the header `Authorization: Bearer TOKEN`, with the token that `mcpbridge token` prints, or a profile's")
	case !authorized:
		return messages.Refuse(http.StatusUnauthorized,
			"the API key must be the bridge's token, which `mcpbridge token` prints, or a profile's")
	case isMCP(path):
		return e.serveMCP(w, r, profile)
	case get && path == "/metrics" && profile != "":
		return messages.Refuse(http.StatusForbidden, "a profile's token cannot read /metrics; use the bridge's own token")
	case get && path == "/metrics":
		e.Metrics.write(w)
		return nil
	case get && (path == "/v1/models" || strings.HasPrefix(path, "/v1/models/") && !strings.Contains(path, "..")):
		return e.serveAPI(w, r, profile)
	case r.Method == http.MethodPost && (path == "/v1/messages" || path == messages.CountTokensPath):
		return e.serveAPI(w, r, profile)
	default:
		return messages.Refuse(http.StatusNotFound,
			"the bridge serves POST /v1/messages, POST /v1/messages/count_tokens, GET /v1/models, and MCP at /mcp")
	}
}

// serveAPI serves a request that is bound for the API, if there is room for one more.
func (e *Endpoint) serveAPI(w *response, r *http.Request, profile string) error {
	api, err := e.api.Handler()
	if err != nil {
		w.Header().Set("X-Should-Retry", "false")
		return messages.Refuse(http.StatusInternalServerError, "the daemon has %v", err)
	}
	select {
	case e.runs <- struct{}{}:
		defer func() { <-e.runs }()
	default:
		w.Header().Set("Retry-After", "1")
		return messages.Refuse(http.StatusTooManyRequests,
			"the bridge has %d requests in flight, which is its limit (http.maxRuns); try again", e.MaxRuns)
	}
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	return api.Serve(w, r, body, profile)
}

// identify returns the profile whose token the request has, or "" for the bridge's own token.
// A request that has both kinds gets the narrower.
func (e *Endpoint) identify(r *http.Request) (profile string, authorized bool) {
	tokens := []string{r.Header.Get("X-Api-Key")}
	if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		tokens = append(tokens, bearer)
	}
	want := sha256.Sum256([]byte(e.Token))
	for _, token := range tokens {
		got := sha256.Sum256([]byte(token))
		if subtle.ConstantTimeCompare(got[:], want[:]) == 1 {
			authorized = true
		} else if token != "" && e.ProfileOf != nil && profile == "" {
			profile = e.ProfileOf(token)
		}
	}
	return profile, authorized || profile != ""
}
