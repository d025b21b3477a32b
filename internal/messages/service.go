// Package messages is the Messages API as the endpoint serves it: the toolsets that
// name a configured server are served here, and everything else is passed on.
//
// Start with [Handler.Serve]. messages.go unfolds a request's history and runs the loop, and
// answer.go folds the run's turns into one message. The tests are in httpapi, behind its listener.
package messages

import (
	"context"
	"crypto/rand"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/router"
)

// LargestBody is the API's limit on a request, in bytes.
const LargestBody = 32 << 20

// Options connect a Service to the daemon.
type Options struct {
	// Enter gives a request its Router, with any changed config picked up, and a context
	// that ends when that is closed. leave is called at the request's end.
	Enter func(context.Context) (r *router.Router, ctx context.Context, leave func(), err error)
	// Credentials gives those for the API, for each request, since a stored secret may change.
	Credentials func() (claude.Credentials, error)
	Log         zerolog.Logger
}

// A Service is one endpoint's way to the API.
type Service struct {
	opts   Options
	via    string // marks the requests that it sends
	latest atomic.Pointer[Handler]
}

// New returns a Service. It asks for no credentials yet.
func New(opts Options) *Service { return &Service{opts: opts, via: "1.1 mcpbridge-" + rand.Text()} }

// Sent reports whether r is a request of the service's own that has come back to it.
func (s *Service) Sent(r *http.Request) bool {
	return strings.Contains(strings.Join(r.Header["Via"], ","), s.via)
}

// A Handler serves requests with one set of credentials.
type Handler struct {
	service     *Service
	credentials claude.Credentials
	api         *claude.Client
	proxy       *httputil.ReverseProxy
}

// Handler returns one for the credentials as they are now, or says why they cannot be used.
func (s *Service) Handler() (*Handler, error) {
	credentials, err := s.opts.Credentials()
	if err != nil {
		return nil, err
	}
	if latest := s.latest.Load(); latest != nil && latest.credentials == credentials {
		return latest, nil
	}
	h := &Handler{service: s, credentials: credentials}
	if h.api, err = claude.New(credentials); err != nil {
		return nil, err
	}
	target, err := credentials.URL()
	if err != nil {
		return nil, err
	}
	h.proxy = h.newProxy(target)
	s.latest.Store(h)
	return h, nil
}

// Serve answers a request whose body has been read. The profile is "" for the daemon's own token.
// An error is for [WriteError].
func (h *Handler) Serve(w http.ResponseWriter, r *http.Request, body []byte, profile string) error {
	if r.Method != http.MethodPost {
		h.pass(w, r, body)
		return nil
	}
	return h.messages(w, r, body, profile)
}
