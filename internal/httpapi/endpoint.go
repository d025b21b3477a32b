// Package httpapi is the HTTP endpoint: the Messages API, with the toolsets
// that name a configured server served here and everything else passed on.
package httpapi

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/router"
)

// Options are what an endpoint serves, and to whom.
type Options struct {
	// Enter gives a request its Router, with any changed config picked up, and a context
	// that ends when that is closed. leave is called at the request's end.
	Enter   func(context.Context) (r *router.Router, ctx context.Context, leave func(), err error)
	Metrics *Metrics
	Log     zerolog.Logger
	Token   string
	// ProfileOf returns the name of the profile that has that token, or "". It may be nil.
	ProfileOf func(token string) string
	// MCP serves /mcp and what is below it, for a caller who has passed the guards.
	MCP         MCPHandler
	Credentials claude.Credentials

	AllowRemote bool
	// Hosts are the names, beside loopback ones, by which a loopback listener may be called.
	Hosts   []string
	MaxRuns int
}

// An MCPHandler is the bridge as an MCP server.
type MCPHandler interface {
	// Serve answers a request whose body has been read. The profile is "" for the daemon's own token.
	Serve(w http.ResponseWriter, r *http.Request, body []byte, profile string)
	// EndStreams ends the streams that only wait for news or for an answer, now and from now on.
	EndStreams()
}

// An Endpoint is a running HTTP server.
type Endpoint struct {
	Options
	server   *http.Server
	address  *net.TCPAddr
	api      *claude.Client
	apiErr   error
	proxy    *httputil.ReverseProxy
	via      string // marks the requests that this endpoint sends
	runs     chan struct{}
	handlers sync.WaitGroup

	listener    *net.TCPListener
	accepting   sync.WaitGroup
	connections atomic.Int64
	draining    atomic.Bool
}

// Listen starts an endpoint on address.
func Listen(address string, opts Options) (*Endpoint, error) {
	upstream, err := opts.Credentials.URL()
	if err != nil {
		return nil, tool.Usagef("%w", err)
	}
	local, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, tool.Usagef("--listen needs HOST:PORT, such as 127.0.0.1:7878: %w", err)
	}
	if !local.IP.IsLoopback() && !opts.AllowRemote {
		return nil, tool.Usagef(`%s is not a loopback address, and the endpoint has no TLS; listen on 127.0.0.1, or set "http": {"allowRemote": true} in the config`, address)
	}
	listener, err := listenTCP(local)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another port", err)
	}
	e := &Endpoint{Options: opts, address: listener.Addr().(*net.TCPAddr), via: "1.1 mcpbridge-" + rand.Text(), runs: make(chan struct{}, opts.MaxRuns)}
	if LeadsTo(upstream, e.Address()) {
		_ = listener.Close()
		return nil, tool.Usagef("%s", pointsBack)
	}
	e.api, e.apiErr = claude.New(opts.Credentials)
	if e.apiErr != nil {
		opts.Log.Warn().Err(e.apiErr).Msg("the endpoint cannot reach the API")
	}
	e.proxy = e.newProxy(upstream)
	e.server = &http.Server{
		Handler:           e,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          log.New(opts.Log, "", 0),
		ConnState:         e.countConnection,
	}
	e.listener = listener
	e.accepting.Go(func() { _ = e.server.Serve(listener) })
	return e, nil
}

// listenTCP does without Multipath TCP, whose sockets take no filter; see [stopListening].
func listenTCP(address *net.TCPAddr) (*net.TCPListener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false)
	listener, err := config.Listen(context.Background(), "tcp", address.String())
	if err != nil {
		return nil, err
	}
	return listener.(*net.TCPListener), nil
}

const pointsBack = "ANTHROPIC_BASE_URL points back at this bridge; unset it for the daemon, or give it the API's URL"

// LeadsTo reports whether a URL is that of the endpoint on address.
func LeadsTo(target *url.URL, address string) bool {
	host, port, err := net.SplitHostPort(address)
	if err != nil || target.Port() != port {
		return false
	}
	ip := net.ParseIP(target.Hostname())
	return isLoopback(target.Hostname()) || ip.IsUnspecified() || ip != nil && ip.Equal(net.ParseIP(host))
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// Address returns the address that the endpoint listens on.
func (e *Endpoint) Address() string { return e.address.String() }

func (e *Endpoint) ServeHTTP(plain http.ResponseWriter, r *http.Request) {
	e.handlers.Add(1)
	defer e.handlers.Done()
	w := &response{ResponseWriter: plain, status: http.StatusOK}
	defer func(began time.Time) { e.Metrics.request(w.status, began) }(time.Now())
	// The deadline is for the body; a handler lifts it once that is read.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Minute))
	if err := e.route(w, r); err != nil {
		writeError(w, err)
	}
}

func (e *Endpoint) route(w *response, r *http.Request) error {
	host := (&url.URL{Host: r.Host}).Hostname()
	path, get := r.URL.Path, r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case r.Header["Origin"] != nil && (!isMCP(path) || !isOwnOrigin(r)):
		return refuse(http.StatusForbidden, "requests from a web page are refused; call the bridge from a program")
	case e.address.IP.IsLoopback() && !isLoopback(host) && !slices.Contains(e.Hosts, host):
		return refuse(http.StatusForbidden, `the Host header is not a loopback name; call 127.0.0.1, or add the name to "http": {"hosts": […]} in the config`)
	case strings.Contains(strings.Join(r.Header["Via"], ","), e.via):
		return refuse(http.StatusBadRequest, pointsBack)
	case get && path == "/healthz":
		return e.health(w)
	}
	profile, authorized := e.identify(r)
	switch {
	case !authorized && isMCP(path):
		w.Header().Set("WWW-Authenticate", "Bearer")
		return refuse(http.StatusUnauthorized,
			"send the header `Authorization: Bearer TOKEN`, with the token that `mcpbridge token` prints, or a profile's")
	case !authorized:
		return refuse(http.StatusUnauthorized,
			"the API key must be the bridge's token, which `mcpbridge token` prints, or a profile's")
	case isMCP(path):
		return e.serveMCP(w, r, profile)
	case get && path == "/metrics" && profile != "":
		return refuse(http.StatusForbidden, "a profile's token cannot read /metrics; use the bridge's own token")
	case get && path == "/metrics":
		e.Metrics.write(w)
		return nil
	case get && (path == "/v1/models" || strings.HasPrefix(path, "/v1/models/") && !strings.Contains(path, "..")):
	case r.Method == http.MethodPost && (path == "/v1/messages" || path == countTokensPath):
	default:
		return refuse(http.StatusNotFound,
			"the bridge serves POST /v1/messages, POST /v1/messages/count_tokens, GET /v1/models, and MCP at /mcp")
	}
	if e.apiErr != nil {
		w.Header().Set("X-Should-Retry", "false")
		return refuse(http.StatusInternalServerError, "the daemon has %v", e.apiErr)
	}
	select {
	case e.runs <- struct{}{}:
		defer func() { <-e.runs }()
	default:
		w.Header().Set("Retry-After", "1")
		return refuse(http.StatusTooManyRequests, "the bridge has %d requests in flight, which is its limit (http.maxRuns); try again", e.MaxRuns)
	}
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	if get {
		e.pass(w, r, body)
		return nil
	}
	return e.messages(w, r, body, profile)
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

const largestBody = 32 << 20

func readBody(w *response, r *http.Request) ([]byte, error) {
	tooLarge := func() error {
		return refuse(http.StatusRequestEntityTooLarge, "the request is over the API's limit of 32 MB; send less history")
	}
	if r.ContentLength > largestBody {
		return nil, tooLarge()
	}
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(w.ResponseWriter, r.Body, largestBody))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, tooLarge()
	} else if err != nil {
		return nil, refuse(http.StatusBadRequest, "the request's body could not be read: %v", err)
	}
	return body.Bytes(), http.NewResponseController(w).SetReadDeadline(time.Time{})
}

// A response remembers its status, and does not wait for ever on a caller that has stopped reading.
type response struct {
	http.ResponseWriter
	status int
}

func (w *response) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *response) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (w *response) Write(data []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(time.Minute))
	return w.ResponseWriter.Write(data)
}
