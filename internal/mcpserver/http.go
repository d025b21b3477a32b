package mcpserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// Enter returns a scope, and a context that ends when that closes. The scope stays until leave is called.
type Enter func(context.Context) (scope Scope, life context.Context, leave func(), err error)

// A Handler serves /mcp and /mcp/SERVER on Streamable HTTP. Its callers have
// passed the endpoint's guards. A call is judged as a model's.
type Handler struct {
	enterScope Enter
	streams    context.Context // of those that only wait for news
	endStreams context.CancelFunc

	opening sync.Mutex
	current atomic.Pointer[sessionTable]
}

// NewHandler returns a Handler with no sessions.
func NewHandler(enter Enter) *Handler {
	h := &Handler{enterScope: enter}
	h.streams, h.endStreams = context.WithCancel(context.Background())
	return h
}

// EndStreams ends the streams that only wait for news or for an answer, now and from now on.
func (h *Handler) EndStreams() { h.endStreams() }

// An address is what a request says of who it is from, and what it wants to see.
type address struct {
	profile string
	view    View
}

func addressOf(r *http.Request, profile string) (to address, client string, err error) {
	to.profile = profile
	to.view.Server = strings.Trim(strings.TrimPrefix(r.URL.Path, "/mcp"), "/")
	if r.URL.RawQuery == "" {
		return to, "", nil
	}
	query := r.URL.Query()
	to.view.Search, err = strconv.ParseBool(cmp.Or(query.Get("search"), "0"))
	if err != nil || to.view.Search && to.view.Server != "" {
		return to, "", errors.New("for the search tools, use /mcp?search=1")
	}
	return to, query.Get("client"), nil
}

// Serve answers a request whose body has been read. The profile is "" for the daemon's own token.
func (h *Handler) Serve(w http.ResponseWriter, r *http.Request, body []byte, profile string) {
	x := &exchange{w: w, r: r}
	defer x.close()
	to, name, err := addressOf(r, profile)
	if err != nil {
		x.refuse(http.StatusBadRequest, mcp.INVALID_REQUEST, err.Error())
		return
	}
	switch {
	case r.Method == http.MethodPost:
		h.post(x, to, name, body)
	case r.Method != http.MethodGet && r.Method != http.MethodDelete,
		mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion)), r.Header.Get(mcp.HeaderSessionID) == "":
		w.Header().Set("Allow", http.MethodPost)
		x.refuse(http.StatusMethodNotAllowed, mcp.INVALID_REQUEST, "this is MCP's Streamable HTTP; begin with a POST")
	default:
		h.onSession(x, to)
	}
}

func (h *Handler) post(x *exchange, to address, name string, body []byte) {
	if err := rawjson.Check(body); err != nil {
		x.refuse(http.StatusBadRequest, mcp.PARSE_ERROR, err.Error())
		return
	}
	m := wire.Split(wire.OneLine(body))
	if kind := rawjson.Kind(m.ID); m.ID != nil && kind != '"' && kind != '0' || m.ID == nil && m.Method == "" {
		x.refuse(http.StatusBadRequest, mcp.INVALID_REQUEST,
			"send one JSON-RPC message in each POST, with a string or a number as its id")
		return
	}
	x.id = m.ID
	t, err := h.enter(x.r.Context())
	if err != nil {
		x.refuse(http.StatusServiceUnavailable, mcp.INTERNAL_ERROR, err.Error())
		return
	}
	defer t.work.Done()
	t.scope.Refresh()
	q := newRequest(m, x)
	q.header = x.r.Header
	version := x.r.Header.Get(mcp.HeaderProtocolVersion)
	switch {
	case q.modern() || mcp.IsModernProtocol(version):
		h.postModern(x, t, to, name, q)
	case m.Method == string(mcp.MethodInitialize) && m.ID != nil:
		h.initialize(x, t, to, q)
	case version != "" && !mcp.IsValidProtocolVersion(version):
		x.refuse(http.StatusBadRequest, mcp.INVALID_REQUEST,
			fmt.Sprintf("the protocol version %q is not known", version))
	default:
		h.postOnSession(x, t, to, q)
	}
}

const noSuchSession = "the session has ended; begin a new one with initialize"

// findSession returns the request's session, which must be left. Without one, it answers the request.
func findSession(x *exchange, t *sessionTable, to address) *session {
	id := x.r.Header.Get(mcp.HeaderSessionID)
	if id == "" {
		x.refuse(http.StatusBadRequest, mcp.INVALID_REQUEST, "the request has no Mcp-Session-Id; begin with initialize")
		return nil
	}
	s := t.find(sessionKey{address: to, id: id})
	if s == nil {
		x.refuse(http.StatusNotFound, mcp.INVALID_REQUEST, noSuchSession)
	}
	return s
}

func (h *Handler) initialize(x *exchange, t *sessionTable, to address, q *request) {
	key := sessionKey{address: to, id: rand.Text()}
	s := t.open(x, key)
	if s == nil {
		return
	}
	defer s.leave()
	ctx, finish := s.begin(x.r.Context(), q.ID)
	defer finish()
	result, failure := s.client.handle(ctx, q)
	if failure != nil {
		s.end()
	} else {
		x.w.Header().Set(mcp.HeaderSessionID, key.id)
	}
	x.answer(http.StatusOK, result, failure)
}

func (h *Handler) postOnSession(x *exchange, t *sessionTable, to address, q *request) {
	s := findSession(x, t, to)
	if s == nil {
		return
	}
	defer s.leave()
	if q.Method == "" || q.ID == nil {
		s.take(q)
		s.client.notified(x.r.Context(), q)
		x.w.WriteHeader(http.StatusAccepted)
		return
	}
	x.session = s
	x.draining = h.streams.Done()
	x.keepAlive()
	ctx, finish := s.begin(x.r.Context(), q.ID)
	defer finish()
	result, failure := s.client.handle(ctx, q)
	if errors.Is(context.Cause(ctx), rpc.ErrCancelled) {
		x.stream() // with no answer, which the client would report as a stray one
		return
	}
	x.answer(http.StatusOK, result, failure)
}

// onSession serves a GET, which is a session's stream of news, or a DELETE.
// Clients send these by themselves, so neither opens a scope that was stopped.
func (h *Handler) onSession(x *exchange, to address) {
	t := h.current.Load()
	if !t.enter() {
		x.refuse(http.StatusNotFound, mcp.INVALID_REQUEST, noSuchSession)
		return
	}
	defer t.work.Done()
	t.scope.Refresh()
	s := findSession(x, t, to)
	if s == nil {
		return
	}
	defer s.leave()
	if x.r.Method == http.MethodDelete {
		s.end()
		return
	}
	ctx, cancel := either(x.r.Context(), h.streams)
	defer cancel(nil)
	x.stream()
	x.keepAlive()
	s.listen(ctx, x)
}

// either returns a context that ends with ctx, or with other.
func either(ctx, other context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	unlink := context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	return ctx, func(cause error) {
		unlink()
		cancel(cause)
	}
}
