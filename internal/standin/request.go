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
	Model        string          `json:"model"`
	MaxTokens    *int            `json:"max_tokens"`
	Messages     []Message       `json:"messages"`
	System       Content         `json:"system"`
	Tools        []Tool          `json:"tools"`
	ToolChoice   *ToolChoice     `json:"tool_choice"`
	Stream       bool            `json:"stream"`
	CacheControl *Mark           `json:"cache_control"`
	Compaction   json.RawMessage `json:"compaction"`
	Thinking     json.RawMessage `json:"thinking"`
	Metadata     json.RawMessage `json:"metadata"`
	Temperature  *float64        `json:"temperature"`

	Body   []byte      `json:"-"`
	Header http.Header `json:"-"`
	// Usage is what the request was billed.
	Usage Usage `json:"-"`

	counting  bool
	positions []position
	signature string // for the answer's thinking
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

// A Tool is a definition.
type Tool struct {
	Name         string          `json:"name"`
	Type         string          `json:"type,omitempty"`
	Description  json.RawMessage `json:"description,omitempty"`
	Schema       json.RawMessage `json:"input_schema"`
	Deferred     bool            `json:"defer_loading,omitempty"`
	CacheControl *Mark           `json:"cache_control,omitempty"`
}

// A Message is one turn.
type Message struct {
	Role    string  `json:"role"`
	Content Content `json:"content"`
}

// Content is a list of blocks, or a string that stands for one.
type Content []Part

// A Part is a content block of any type.
type Part struct {
	Type         string          `json:"type"`
	Text         string          `json:"text,omitempty"`
	ID           string          `json:"id,omitempty"`
	Name         string          `json:"name,omitempty"`
	Input        json.RawMessage `json:"input,omitempty"`
	ToolUseID    string          `json:"tool_use_id,omitempty"`
	Content      Content         `json:"content,omitempty"`
	IsError      bool            `json:"is_error,omitempty"`
	ToolName     string          `json:"tool_name,omitempty"`
	Thinking     string          `json:"thinking,omitempty"`
	Signature    string          `json:"signature,omitempty"`
	Source       *Source         `json:"source,omitempty"`
	CacheControl *Mark           `json:"cache_control,omitempty"`
}

// A Source holds an image or a document.
type Source struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

var partFields = map[string]string{
	"text": "text citations", "image": "source", "document": "source title", "tool_use": "id name input caller",
	"tool_result": "tool_use_id content is_error", "tool_reference": "tool_name", "thinking": "thinking signature",
	"compaction": "content encrypted_content signature",
}

// UnmarshalJSON refuses unknown block types and fields.
func (c *Content) UnmarshalJSON(data []byte) error {
	var text string
	if string(data) == "null" {
		return nil
	} else if json.Unmarshal(data, &text) == nil {
		*c = Content{{Type: "text", Text: text}}
		return nil
	}
	var blocks []map[string]json.RawMessage
	if err := json.Unmarshal(data, &blocks); err != nil {
		return err
	}
	for _, block := range blocks {
		allowed, known := partFields[strings.Trim(string(block["type"]), `"`)]
		if !known {
			return fmt.Errorf("content: unknown block type %s", block["type"])
		}
		for key := range block {
			if !slices.Contains(strings.Fields(allowed+" type cache_control"), key) {
				return fmt.Errorf("content.%s: Extra inputs are not permitted", key)
			}
		}
	}
	return json.Unmarshal(data, (*[]Part)(c))
}

// String joins the text of the blocks, and the names that they refer to.
func (c Content) String() string {
	var texts []string
	for _, part := range c {
		texts = append(texts, part.Text+part.ToolName+part.Content.String())
	}
	return strings.Join(texts, "\n")
}

// Last returns the content of the last message.
func (r *Request) Last() Content { return r.Messages[len(r.Messages)-1].Content }

// Tool returns the definition with that name, or nil.
func (r *Request) Tool(name string) *Tool {
	if at := slices.IndexFunc(r.Tools, func(t Tool) bool { return t.Name == name }); at >= 0 {
		return &r.Tools[at]
	}
	return nil
}

// A Refusal is why a request is invalid.
type Refusal struct {
	Status  int
	Message string
}

func invalid(format string, args ...any) *Refusal {
	return &Refusal{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

var (
	// Each match is an escape; the group catches a surrogate without its other half.
	escapes   = regexp.MustCompile(`(?i)\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f]..)|.)`)
	models    = map[string]int{"claude-sonnet-5-6": 1e6, "claude-opus-5-6": 1e6, "claude-sonnet-4-6": 2e5, "claude-opus-4-5": 2e5, "claude-haiku-4-5": 2e5, "claude-unpriced-1": 2e5}
	unforcing = []string{"claude-sonnet-5-6", "claude-opus-5-6"}
)

// Parse checks a request against every rule.
func Parse(header http.Header, body []byte, counting bool) (*Request, *Refusal) {
	r := &Request{Body: body, Header: header, counting: counting}
	version := header.Get("Anthropic-Version")
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	switch {
	case len(body) > 32<<20:
		return nil, &Refusal{http.StatusRequestEntityTooLarge, "Request exceeds the maximum size"}
	case version != "2023-06-01" && version != "2026-10-21":
		return nil, invalid("anthropic-version: %q is not valid", version)
	case !utf8.Valid(body) || !json.Valid(body) || loneSurrogate(body):
		return nil, invalid("The request body is not valid JSON")
	case strings.Contains(header.Get("Anthropic-Beta"), "mcp-client"):
		return nil, invalid("anthropic-beta: the connector's beta must not come upstream")
	}
	if err := decoder.Decode(r); err != nil {
		return nil, invalid("%v", err)
	}
	switch {
	case models[r.Model] == 0:
		return nil, &Refusal{http.StatusNotFound, "model: " + r.Model}
	case !counting && (r.MaxTokens == nil || *r.MaxTokens > 128_000):
		return nil, invalid("max_tokens: Field required, and at most 128000")
	case r.Temperature != nil && version != "2023-06-01":
		return nil, invalid("temperature: Extra inputs are not permitted")
	}
	for _, check := range []func() *Refusal{r.checkTools, r.checkChoice, r.checkMessages, r.checkImages, r.layOut, r.checkMarks} {
		if refusal := check(); refusal != nil {
			return nil, refusal
		}
	}
	if r.tokens() > models[r.Model] {
		return nil, invalid("prompt is too long: %d tokens", r.tokens())
	}
	return r, nil
}

func loneSurrogate(body []byte) bool {
	return (bytes.Contains(body, []byte(`\ud`)) || bytes.Contains(body, []byte(`\uD`))) &&
		slices.ContainsFunc(escapes.FindAllSubmatchIndex(body, -1), func(match []int) bool { return match[2] >= 0 })
}

// Accepts checks a tools array and messages as one request would hold them. It returns "" or the refusal.
func Accepts(tools, messages string) string {
	header := http.Header{"Anthropic-Version": {"2026-10-21"}}
	if _, refusal := Parse(header, fmt.Appendf(nil, `{"model":"claude-sonnet-5-6","max_tokens":1,"tools":%s,"messages":%s}`, tools, messages), false); refusal != nil {
		return refusal.Message
	}
	return ""
}
