// Package standin is a strict stand-in for the Claude Messages API, for tests
// and benchmarks. It refuses what the API is documented or reported to refuse,
// binds thinking to its prefix, and bills a simulated prompt cache. It shares
// no code with the product, so that it cannot share the product's mistakes.
package standin

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"
)

// Key is the only API key that the stand-in takes.
const Key = "sk-ant-dummy-key-for-the-stand-in"

// A Model plays Claude: it is given each valid request.
type Model func(*Request) Turn

// A Turn is the answer to one request.
type Turn struct {
	Blocks []Block
	// Stop is tool_use if a block is a call and otherwise end_turn, unless it is set.
	Stop string
	// Status, with Header, makes the answer an HTTP error.
	Status int
	Header map[string]string
	// Break ends a stream after its blocks: "error", "cut" or "stall".
	Break string
	// BeforeStop runs after the blocks have been sent.
	BeforeStop func()
	// Pause is the time that each block takes.
	Pause time.Duration
	// Tokens, if set, is the prompt's size as reported.
	Tokens int
}

// A Block is text, or a call if it has a Name. Input need not be valid JSON.
type Block struct{ Text, Name, Input string }

// Say returns a turn of text.
func Say(text string) Turn { return Turn{Blocks: []Block{{Text: text}}} }

// Use returns a turn of calls, given as pairs of name and input.
func Use(pairs ...string) (turn Turn) {
	for pair := range slices.Chunk(pairs, 2) {
		turn.Blocks = append(turn.Blocks, Block{Name: pair[0], Input: pair[1]})
	}
	return turn
}

// Script plays turns in order, and repeats the last.
func Script(turns ...Turn) Model {
	var mu sync.Mutex
	return func(*Request) Turn {
		mu.Lock()
		defer mu.Unlock()
		turn := turns[0]
		if len(turns) > 1 {
			turns = turns[1:]
		}
		return turn
	}
}

// A Server is a running stand-in, on loopback.
type Server struct {
	*httptest.Server

	mu       sync.Mutex
	model    Model
	requests []*Request
	refusals []string
	cache    map[digest]bool
	ids      int
}

// Start starts a stand-in. Close it when done.
func Start(model Model) *Server {
	s := &Server{model: model, cache: make(map[digest]bool)}
	s.Server = httptest.NewServer(s)
	return s
}

// Play replaces the model.
func (s *Server) Play(model Model) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.model = model
}

// Requests returns the valid requests so far.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Refusals returns, and forgets, the reasons for which requests were invalid.
func (s *Server) Refusals() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	refusals := s.refusals
	s.refusals = nil
	return refusals
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Request-Id", "req_standin")
	body, _ := io.ReadAll(r.Body)
	if r.Header.Get("X-Api-Key") != Key && r.Header.Get("Authorization") != "Bearer "+Key {
		writeError(w, http.StatusUnauthorized, "invalid x-api-key")
		return
	}
	if strings.HasPrefix(r.URL.Path, "/v1/models") {
		writeJSON(w, map[string]any{"data": []any{map[string]any{"type": "model", "id": "claude-sonnet-5-6"}}, "has_more": false})
		return
	}
	request, err := Parse(r.Header, body, strings.HasSuffix(r.URL.Path, "/count_tokens"))
	s.mu.Lock()
	model := s.model
	if err != nil {
		s.refusals = append(s.refusals, err.Message)
	} else {
		s.requests = append(s.requests, request)
	}
	s.mu.Unlock()
	switch {
	case err != nil:
		writeError(w, err.Status, err.Message)
	case request.counting:
		writeJSON(w, map[string]int{"input_tokens": request.tokens()})
	case request.Compaction != nil:
		s.answer(w, r, request, Turn{Stop: "compaction"})
	default:
		s.answer(w, r, request, model(request))
	}
}

func errorBody(status int, message string) any {
	kind := map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 404: "not_found_error",
		413: "request_too_large", 429: "rate_limit_error", 500: "api_error", 529: "overloaded_error",
	}[status]
	return map[string]any{"type": "error", "error": map[string]string{"type": kind, "message": message}}
}

func writeError(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	writeJSON(w, errorBody(status, message))
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, "%s", encode(value))
}

func encode(value any) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
