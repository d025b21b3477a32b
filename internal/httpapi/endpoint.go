// Package httpapi is the HTTP endpoint's listener: its guards, tokens, metrics and drain.
//
// Start with [Listen]. route.go checks each request, and hands it to package messages or to the MCP server.
package httpapi

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/messages"
)

// Options are what an endpoint serves, and to whom.
type Options struct {
	messages.Options
	Metrics *Metrics
	Token   string
	// ProfileOf returns the name of the profile that has that token, or "". It may be nil.
	ProfileOf func(token string) string
	// ProfilesSuspended, if set, says why no profile's token is accepted for now.
	ProfilesSuspended func() error
	// MCP serves /mcp and what is below it, for a caller who has passed the guards.
	MCP MCPHandler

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
	api      *messages.Service
	runs     chan struct{}
	handlers sync.WaitGroup

	listener    *net.TCPListener
	accepting   sync.WaitGroup
	connections atomic.Int64
	draining    atomic.Bool
}

// Listen starts an endpoint on address.
func Listen(address string, opts Options) (*Endpoint, error) {
	credentials, _ := opts.Credentials() // a secret's command may work later
	target, err := credentials.URL()
	if err != nil {
		return nil, tool.Usagef("%w", err)
	}
	local, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, tool.Usagef("--listen needs HOST:PORT, such as 127.0.0.1:7878: %w", err)
	}
	if !local.IP.IsLoopback() && !opts.AllowRemote {
		return nil, tool.Usagef(`%s is not a loopback address, and the endpoint has no TLS; `+
			`listen on 127.0.0.1, or set "http": {"allowRemote": true} in the config`, address)
	}
	listener, err := listenTCP(local)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another port", err)
	}
	e := &Endpoint{
		Options:  opts,
		listener: listener,
		address:  listener.Addr().(*net.TCPAddr),
		api:      messages.New(opts.Options),
		runs:     make(chan struct{}, opts.MaxRuns),
	}
	if LeadsTo(target, e.Address()) {
		_ = listener.Close()
		return nil, tool.Usagef("%s", pointsBack)
	}
	if _, err := e.api.Handler(); err != nil {
		opts.Log.Warn().Err(err).Msg("the endpoint cannot reach the API")
	}
	e.server = &http.Server{
		Handler:           e,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          log.New(opts.Log, "", 0),
		ConnState:         e.countConnection,
	}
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
