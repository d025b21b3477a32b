package standin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Request is a valid request.
type Request struct {
	Model        string      `json:"model"`
	MaxTokens    *int        `json:"max_tokens"`
	Messages     []Message   `json:"messages"`
	System       Content     `json:"system"`
	Tools        []Tool      `json:"tools"`
	ToolChoice   *ToolChoice `json:"tool_choice"`
	Stream       bool        `json:"stream"`
	CacheControl *Mark       `json:"cache_control"`
	Temperature  *float64    `json:"temperature"`
	TopP         *float64    `json:"top_p"`
	TopK         *int        `json:"top_k"`

	BillingPolicy        json.RawMessage `json:"billing_policy"`
	Compaction           json.RawMessage `json:"compaction"`
	Container            json.RawMessage `json:"container"`
	ContextManagement    json.RawMessage `json:"context_management"`
	Diagnostics          json.RawMessage `json:"diagnostics"`
	FallbackCreditToken  json.RawMessage `json:"fallback_credit_token"`
	Fallbacks            json.RawMessage `json:"fallbacks"`
	InferenceGeo         json.RawMessage `json:"inference_geo"`
	MCPServers           json.RawMessage `json:"mcp_servers"`
	Metadata             json.RawMessage `json:"metadata"`
	OutputConfig         json.RawMessage `json:"output_config"`
	OutputFormat         json.RawMessage `json:"output_format"`
	Resumption           json.RawMessage `json:"resumption"`
	ServerTimeoutMinutes json.RawMessage `json:"server_timeout_minutes"`
	ServiceTier          json.RawMessage `json:"service_tier"`
	Speed                json.RawMessage `json:"speed"`
	StopSequences        json.RawMessage `json:"stop_sequences"`
	Thinking             json.RawMessage `json:"thinking"`
	Thread               json.RawMessage `json:"thread"`

	Body   []byte      `json:"-"`
	Header http.Header `json:"-"`
	// Usage is what the request was billed.
	Usage Usage `json:"-"`

	counting  bool
	memory    *memory
	positions []position
	bound     digest // all that the answer's thinking is bound to
}

// A ToolChoice is a request's tool_choice.
type ToolChoice struct {
	Type       string `json:"type"`
	Name       string `json:"name"`
	NoParallel bool   `json:"disable_parallel_tool_use"`
}

// A Mark is a cache_control.
type Mark struct {
	Type string `json:"type"`
	TTL  string `json:"ttl"`
}

// A Message is one turn. Only a system message has ClearAt or OutputConfig.
type Message struct {
	Role         string          `json:"role"`
	Content      Content         `json:"content"`
	ClearAt      string          `json:"clear_at,omitempty"`
	OutputConfig json.RawMessage `json:"output_config,omitempty"`
}

// Last returns the content of the last message.
func (r *Request) Last() Content { return r.Messages[len(r.Messages)-1].Content }

// Tool returns the definition with that name, or nil.
func (r *Request) Tool(name string) *Tool {
	if at := slices.IndexFunc(r.Tools, func(t Tool) bool { return t.Name == name }); at >= 0 && name != "" {
		return &r.Tools[at]
	}
	return nil
}

// ToolNames returns the names of its definitions.
func (r *Request) ToolNames() (names []string) {
	for _, t := range r.Tools {
		names = append(names, t.Name)
	}
	return names
}

// A Refusal is why a request is invalid.
type Refusal struct {
	Status  int
	Message string

	details     object // the error's details, if it has any
	recoverable bool   // a correct client can meet it, and must get past it
}

func invalid(format string, args ...any) *Refusal {
	return &Refusal{Status: http.StatusBadRequest, Message: fmt.Sprintf(format, args...)}
}

// rejected is a 400 for [Server.Rejections].
func rejected(format string, args ...any) *Refusal {
	refusal := invalid(format, args...)
	refusal.recoverable = true
	return refusal
}

const (
	oldVersion = "2023-06-01"
	newVersion = "2026-10-21"
)

// Parse checks a request against every rule, as a stand-in would that has answered nothing yet.
func Parse(header http.Header, body []byte, counting bool) (*Request, *Refusal) {
	return parse(header, body, counting, new(memory))
}

func parse(header http.Header, body []byte, counting bool, memory *memory) (*Request, *Refusal) {
	r := &Request{Body: body, Header: header, counting: counting, memory: memory}
	checks := []func() *Refusal{
		r.decode, r.checkConnector, r.checkModel, r.checkBetas, r.checkFields, r.checkThinking, r.checkTools,
		r.checkChoice, r.checkMessages, r.checkCalls, r.checkEnding, r.checkFiles,
		r.checkFormat, r.checkLocal, r.layOut, r.checkMarks, r.checkLength,
	}
	for _, check := range checks {
		if refusal := check(); refusal != nil {
			return nil, refusal
		}
	}
	return r, nil
}

func (r *Request) version() string { return r.Header.Get("Anthropic-Version") }

func (r *Request) decode() *Refusal {
	switch {
	case len(r.Body) > 32<<20:
		return &Refusal{Status: http.StatusRequestEntityTooLarge, Message: "Request exceeds the maximum size"}
	case r.version() != oldVersion && r.version() != newVersion:
		return invalid("anthropic-version: %q is not valid", r.version())
	case !utf8.Valid(r.Body) || !json.Valid(r.Body) || loneSurrogate(r.Body):
		return invalid("The request body is not valid JSON")
	}
	if err := decodeStrictly(r.Body, r); err != nil {
		return invalid("%v", err)
	}
	return nil
}

func decodeStrictly(data []byte, value any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(value)
}

// Each match is an escape; the group catches a surrogate without its other half.
var escapes = regexp.MustCompile(`(?i)\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f]..)|.)`)

func loneSurrogate(body []byte) bool {
	return (bytes.Contains(body, []byte(`\ud`)) || bytes.Contains(body, []byte(`\uD`))) &&
		slices.ContainsFunc(escapes.FindAllSubmatchIndex(body, -1), func(match []int) bool { return match[2] >= 0 })
}

// hasBeta reports whether the request names a beta that starts with one of the prefixes.
func (r *Request) hasBeta(prefixes ...string) bool {
	for beta := range strings.SplitSeq(strings.Join(r.Header.Values("Anthropic-Beta"), ","), ",") {
		for _, prefix := range prefixes {
			if strings.HasPrefix(strings.TrimSpace(beta), prefix) {
				return true
			}
		}
	}
	return false
}

// Accepts checks a tools array and messages as one request would hold them. It returns "" or the refusal.
func Accepts(tools, messages string) string {
	header := http.Header{"Anthropic-Version": {newVersion}}
	body := fmt.Appendf(nil, `{"model":"claude-sonnet-5-6","max_tokens":1,"tools":%s,"messages":%s}`, tools, messages)
	if _, refusal := Parse(header, body, false); refusal != nil {
		return refusal.Message
	}
	return ""
}
