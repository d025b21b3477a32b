package standin

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Tokens are simulated: four bytes of JSON each, and a flat rate for an image or a page.
const (
	bytesPerToken   = 4
	tokensPerFile   = 1500
	shortestCached  = 1024
	positionsToLook = 20
)

const unboundThinking = "the thinking block is bound to a different conversation"

type digest = [sha256.Size]byte

// A position is the prompt up to and including one tool or block.
type position struct {
	prefix digest
	tokens int
	mark   *Mark
}

// Usage is what a request is billed.
type Usage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
}

// Weighted is the prompt's cost in plain input tokens: writes at 1.25, reads at 0.1.
func (u Usage) Weighted() float64 {
	return float64(u.Input) + 1.25*float64(u.CacheWrite) + 0.1*float64(u.CacheRead)
}

func (r *Request) tokens() int { return r.positions[len(r.positions)-1].tokens }

// TokensWithout returns the prompt's size without its system text and the loaded tools whose names have prefix.
func (r *Request) TokensWithout(prefix string) int {
	tokens := r.tokens()
	for _, tool := range r.Tools {
		if !tool.Deferred && strings.HasPrefix(tool.Name, prefix) {
			tokens -= len(tool.definition()) / bytesPerToken
		}
	}
	for _, part := range r.System {
		part.CacheControl = nil
		tokens -= len(encode([]any{"system", part})) / bytesPerToken
	}
	return tokens
}

// layOut computes the positions of the cache, and checks each thinking block
// against all that came before it. The cache minds key order; thinking does not.
func (r *Request) layOut() *Refusal {
	var bound digest
	var last position
	add := func(data []byte, tokens int, mark *Mark) {
		last = position{sha256.Sum256(append(last.prefix[:], data...)), last.tokens + tokens, mark}
		r.positions = append(r.positions, last)
	}
	bind := func(data []byte) { bound = sha256.Sum256(append(bound[:], canonical(data)...)) }
	last.prefix = sha256.Sum256([]byte(r.Model))
	var loaded [][]byte
	for _, tool := range r.Tools {
		if !tool.Deferred {
			loaded = append(loaded, tool.definition())
			add(tool.definition(), len(tool.definition())/bytesPerToken, tool.CacheControl)
		}
	}
	slices.SortFunc(loaded, bytes.Compare) // by name, which comes first
	for _, definition := range loaded {
		bind(definition)
	}
	dropsUnbound := textAt(r.Thinking, "block_binding", "prefix_mismatch_behavior") == "drop_block"
	for i, message := range append([]Message{{Role: "system", Content: r.System}}, r.Messages...) {
		for j, part := range message.Content {
			if part.Type == "thinking" && part.Signature != sign(bound, part.Thinking) && !r.memory.sent(part) {
				if dropsUnbound || r.traits().local {
					continue
				}
				return invalid("messages.%d.content.%d: %s", i-1, j, unboundThinking)
			}
			mark := part.CacheControl
			part.CacheControl = nil
			data := encode([]any{message.Role, part})
			tokens := (len(data) + len(part.Rest["content"])) / bytesPerToken
			for _, inner := range append(Content{part}, part.Content...) {
				if inner.Source != nil {
					tokens -= base64.StdEncoding.EncodedLen(len(inner.Source.Data)) / bytesPerToken
					tokens += inner.Source.tokens()
				}
				if tool := r.Tool(inner.ToolName); tool != nil { // the API expands a reference in place
					tokens += len(tool.definition()) / bytesPerToken
					bind(tool.definition())
				}
			}
			rest := maps.Clone(part.Rest)
			delete(rest, "caller") // the model does not read it
			if len(rest) > 0 {
				data = encode([]any{message.Role, part, rest})
			}
			add(data, tokens, mark)
			bind(data)
		}
	}
	r.bound = bound
	return nil
}

func (t Tool) definition() []byte {
	t.Deferred = false
	t.CacheControl = nil
	if t.Type == "custom" {
		t.Type = ""
	}
	return encode(t)
}

// sign returns the signature of a thinking block with that text, after all that bound stands for.
func sign(bound digest, thinking string) string {
	if thinking != "" {
		bound = sha256.Sum256(append(bound[:], thinking...))
	}
	return base64.StdEncoding.EncodeToString(bound[:])
}

func canonical(data []byte) []byte {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(data))
	if decoder.UseNumber(); decoder.Decode(&value) != nil {
		return data
	}
	return encode(value)
}

func (r *Request) checkMarks() *Refusal {
	if len(r.positions) == 0 {
		return invalid("messages: at least one block is required")
	}
	marks, brief := 0, false
	if last := &r.positions[len(r.positions)-1]; r.CacheControl != nil && last.mark == nil {
		last.mark = r.CacheControl
	} else if r.CacheControl != nil {
		marks++
	}
	for _, p := range r.positions {
		if p.mark == nil {
			continue
		}
		if marks++; marks > 4 {
			return invalid("A maximum of 4 blocks with cache_control may be provided")
		}
		if p.mark.TTL == "1h" && brief {
			return invalid("a ttl='1h' cache_control block must not come after a ttl='5m' one")
		}
		brief = p.mark.TTL != "1h"
	}
	return nil
}

// bill reads the longest cached prefix in reach of a mark, and writes one at each mark.
func (s *Server) bill(r *Request) (usage Usage) {
	written := 0
	for i, p := range r.positions {
		if p.mark == nil || p.tokens < shortestCached {
			continue
		}
		written = p.tokens
		for _, earlier := range r.positions[max(0, i-positionsToLook) : i+1] {
			if s.cache[earlier.prefix] {
				usage.CacheRead = max(usage.CacheRead, earlier.tokens)
			}
		}
	}
	for _, p := range r.positions {
		if p.mark != nil && p.tokens >= shortestCached {
			s.cache[p.prefix] = true
		}
	}
	usage.CacheWrite, usage.Input = written-usage.CacheRead, r.tokens()-written
	return usage
}
