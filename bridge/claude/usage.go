package claude

import (
	"slices"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Usage counts tokens, and what else is billed.
type Usage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	// CacheWriteHour is the part of CacheWrite that is kept for an hour.
	CacheWriteHour int `json:"-"`
	WebSearches    int `json:"-"`
}

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.Input += other.Input
	u.Output += other.Output
	u.CacheWrite += other.CacheWrite
	u.CacheRead += other.CacheRead
	u.CacheWriteHour += other.CacheWriteHour
	u.WebSearches += other.WebSearches
}

// Prompt returns the input tokens of all three kinds.
func (u Usage) Prompt() int { return u.Input + u.CacheWrite + u.CacheRead }

// Usage returns what the response is billed for. That of a compaction shows only in its iterations.
func (r *Response) Usage() Usage {
	usage := rawjson.Get(r.Message, "usage")
	iterations := rawjson.List(rawjson.Get(usage, "iterations"))
	var total Usage
	if len(iterations) == 0 {
		total = readTokens(usage)
	}
	for _, iteration := range iterations {
		total.Add(readTokens(iteration))
	}
	total.WebSearches = rawjson.Int(usage, "server_tool_use", "web_search_requests")
	return total
}

// Size returns the tokens of the conversation with this answer, which leaves out the earlier passes of its bill.
func (r *Response) Size() int {
	usage := rawjson.Get(r.Message, "usage")
	for _, iteration := range slices.Backward(rawjson.List(rawjson.Get(usage, "iterations"))) {
		if kind := rawjson.Text(iteration, "type"); kind == "message" || kind == "fallback_message" {
			usage = iteration
			break
		}
	}
	tokens := readTokens(usage)
	return tokens.Prompt() + tokens.Output
}

func readTokens(usage []byte) Usage {
	return Usage{
		Input:          rawjson.Int(usage, "input_tokens"),
		Output:         rawjson.Int(usage, "output_tokens"),
		CacheWrite:     rawjson.Int(usage, "cache_creation_input_tokens"),
		CacheRead:      rawjson.Int(usage, "cache_read_input_tokens"),
		CacheWriteHour: rawjson.Int(usage, "cache_creation", "ephemeral_1h_input_tokens"),
	}
}
