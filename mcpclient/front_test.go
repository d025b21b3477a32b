package mcpclient_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A fault takes a request in place of the server, which is next.
type fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// A front is a real server behind something that can fail one request, or replace the server by a new one.
type front struct {
	transport string

	mu     sync.Mutex
	inner  http.Handler
	faults map[string][]fault // by JSON-RPC method, or "resume"
	runs   map[string]int     // by the call's tag
}

const (
	modern   = "2026-07-28"
	sessions = "sessions"
	legacy   = "legacy SSE"
)

func newFront(transport string) *front {
	f := &front{transport: transport, faults: make(map[string][]fault), runs: make(map[string]int)}
	f.restart()
	return f
}

func (f *front) restart() {
	sdk := server.NewMCPServer("sdk", "1")
	sdk.AddTool(mcp.NewTool("note"), func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.runs[call.GetString("tag", "")]++
		return mcp.NewToolResultText("noted"), nil
	})
	f.mu.Lock()
	defer f.mu.Unlock()
	switch f.transport {
	case modern:
		f.inner = server.NewStreamableHTTPServer(sdk)
	case sessions:
		f.inner = handshakeOnly(server.NewStreamableHTTPServer(sdk, server.WithStateful(true)))
	case legacy:
		f.inner = server.NewSSEServer(sdk, server.WithSSEEndpoint("/"))
	}
}

// fail replaces the faults of a method's next requests.
func (f *front) fail(method string, faults ...fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.faults[method] = faults
}

func (f *front) ran(tag string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.runs[tag]
}

func (f *front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method := rawjson.Text(peek(r), "method")
	if r.Header.Get("Last-Event-ID") != "" {
		method = "resume"
	}
	f.mu.Lock()
	next, faults := f.inner, f.faults[method]
	f.faults[method] = faults[min(1, len(faults)):]
	f.mu.Unlock()
	if len(faults) == 0 {
		next.ServeHTTP(w, r)
		return
	}
	faults[0](w, r, next)
}

// peek returns a request's body, and leaves it to be read again.
func peek(r *http.Request) json.RawMessage {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

func answer(status int, contentType, body string) fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(status)
		_, _ = w.Write(bytes.ReplaceAll([]byte(body), []byte("$ID"), rawjson.Get(peek(r), "id")))
	}
}

func refuse(status int, words string) fault { return answer(status, "text/plain", words) }

func hangUp(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// afterRunning lets the tool run, and drops its answer for then's.
func afterRunning(then fault) fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		run(r, next)
		then(w, r, next)
	}
}

func run(r *http.Request, next http.Handler) *httptest.ResponseRecorder {
	again := r.Clone(r.Context())
	again.Body = io.NopCloser(bytes.NewReader(peek(r)))
	recorder := httptest.NewRecorder()
	next.ServeHTTP(recorder, again)
	return recorder
}

// cutAfter sends that many bytes of the real answer, and then ends it, or breaks the connection.
func cutAfter(size int, broken bool) fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		whole := run(r, next)
		w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
		w.WriteHeader(whole.Code)
		_, _ = w.Write(whole.Body.Next(size))
		end(w, broken)
	}
}

func end(w http.ResponseWriter, broken bool) {
	w.(http.Flusher).Flush()
	if broken {
		panic(http.ErrAbortHandler)
	}
}

// resumeLater runs the call, and ends its stream before the answer. That comes by a GET, after the failures.
func (f *front) resumeLater(broken bool, failures ...fault) fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		whole := run(r, next)
		if whole.Code != http.StatusOK {
			w.WriteHeader(whole.Code)
			return
		}
		rest := answer(http.StatusOK, "text/event-stream", fmt.Sprintf("id: 2\ndata: %s\n\n", bytes.TrimSpace(whole.Body.Bytes())))
		f.fail("resume", append(failures, rest)...)
		answer(http.StatusOK, "text/event-stream", "id: 1\nretry: 1\ndata:\n\n")(w, r, next)
		end(w, broken)
	}
}
