// Package standin is a strict stand-in for the Claude Messages API, for tests
// and benchmarks. It refuses what the API is documented or reported to refuse,
// binds thinking to its prefix, and bills a simulated prompt cache. It shares
// no code with the product, so that it cannot share the product's mistakes.
package standin

import (
	"cmp"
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
	// Body is that error's body, in place of the API's usual one.
	Body string
	// Thinking is the text of the opening thinking block. It is sent if the request sets thinking.display.
	Thinking string
	// Model, if set, is the model that the answer names, whichever was asked for.
	Model string
	// Container is the id of the answer's container.
	Container string
	// Recorded is a whole SSE stream, which is sent as it is; a request that does not stream gets the message
	// that it assembles to. Its thinking and its ids are accepted when they come back unchanged.
	Recorded []byte
	// Break ends a stream after its blocks: "error", "cut" or "stall".
	Break string
	// Overlap sends every block's stop after the last block, as llama.cpp does.
	Overlap bool
	// BeforeStop runs after the blocks have been sent.
	BeforeStop func()
	// Pause is the time that each block takes.
	Pause time.Duration
	// Tokens, if set, is the prompt's size as reported.
	Tokens int
}

// A Block is text, or a call if it has a Name. Input need not be valid JSON.
type Block struct {
	Text, Name, Input string
	// Raw is a whole block of any type, which is sent as it is.
	Raw string
}

// Declined is text that Claude declines. While any text or tool result of a request holds it,
// the answer is a refusal, and the [Model] is not asked.
const Declined = "(declined)"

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

	mu         sync.Mutex
	model      Model
	requests   []*Request
	refusals   []string
	rejections []string
	summarizer Model
	noDeferral bool
	memory     memory
	cache      map[digest]bool
	ids        int
	described  int
	answers    int // each has its own id, by which LangChain tells messages apart
}

// Start starts a stand-in. Close it when done.
func Start(model Model) *Server {
	s := &Server{model: model, summarizer: Script(Turn{}), cache: make(map[digest]bool)}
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

// Rejections returns, and forgets, the 400s that a correct client can meet and must recover from:
// an unreadable file, too many pages, a prompt that is too long, and those of [Server.RefuseDeferral].
// They are not among the [Server.Refusals].
func (s *Server) Rejections() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	rejections := s.rejections
	s.rejections = nil
	return rejections
}

// Summarize replaces the model that answers requests for compaction. The text of its turn is the summary.
// A turn with another Stop than "compaction", such as "tool_use", gives an answer with no content.
func (s *Server) Summarize(model Model) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.summarizer = model
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Request-Id", "req_standin")
	body, err := io.ReadAll(r.Body)
	if err != nil { // the client went away while it was sending, so the request is not its mistake
		panic(http.ErrAbortHandler)
	}
	if r.Header.Get("X-Api-Key") != Key && r.Header.Get("Authorization") != "Bearer "+Key {
		writeError(w, http.StatusUnauthorized, encode(errorBody(http.StatusUnauthorized, "invalid x-api-key", nil)))
		return
	}
	if id, ok := strings.CutPrefix(r.URL.Path, "/v1/models/"); ok {
		s.describe(w, id)
		return
	}
	if strings.HasPrefix(r.URL.Path, "/v1/models") {
		writeJSON(w, object{"data": []object{{"type": "model", "id": "claude-sonnet-5-6"}}, "has_more": false})
		return
	}
	if s.stopsAtGateway(body) {
		writeError(w, http.StatusBadRequest, encode(object{"message": deferralRefused}))
		return
	}
	request, refusal := parse(r.Header, body, strings.HasSuffix(r.URL.Path, "/count_tokens"), &s.memory)
	s.record(request, refusal)
	switch {
	case refusal != nil:
		writeError(w, refusal.Status, encode(errorBody(refusal.Status, refusal.Message, refusal.details)))
	case request.counting:
		writeJSON(w, map[string]int{"input_tokens": request.tokens()})
	default:
		s.answer(w, r, request, s.turnFor(request))
	}
}

func (s *Server) record(request *Request, refusal *Refusal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case refusal == nil:
		s.requests = append(s.requests, request)
	case refusal.recoverable:
		s.rejections = append(s.rejections, refusal.Message)
	default:
		s.refusals = append(s.refusals, refusal.Message)
	}
}

func (s *Server) turnFor(request *Request) Turn {
	s.mu.Lock()
	model, summarizer := s.model, s.summarizer
	s.mu.Unlock()
	switch {
	case request.isDeclined():
		return Turn{Stop: "refusal"}
	case given(request.Compaction):
		turn := summarizer(request)
		turn.Stop = cmp.Or(turn.Stop, "compaction")
		return turn
	}
	return model(request)
}

func (r *Request) isDeclined() bool {
	holds := func(message Message) bool { return strings.Contains(message.Content.String(), Declined) }
	return holds(Message{Content: r.System}) || slices.ContainsFunc(r.Messages, holds)
}

func errorBody(status int, message string, details object) object {
	kind := map[int]string{
		400: "invalid_request_error", 401: "authentication_error", 404: "not_found_error",
		413: "request_too_large", 429: "rate_limit_error", 500: "api_error", 529: "overloaded_error",
	}[status]
	fault := object{"type": kind, "message": message}
	if details != nil {
		fault["details"] = details
	}
	return object{"type": "error", "error": fault}
}

func writeError(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body)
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
