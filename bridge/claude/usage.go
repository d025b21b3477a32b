package claude

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Usage counts tokens.
type Usage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
}

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.Input += other.Input
	u.Output += other.Output
	u.CacheWrite += other.CacheWrite
	u.CacheRead += other.CacheRead
}

// Prompt returns the input tokens of all three kinds.
func (u Usage) Prompt() int { return u.Input + u.CacheWrite + u.CacheRead }

// Usage returns what the response is billed for. That of a compaction shows only in its iterations.
func (r *Response) Usage() Usage {
	usage := rawjson.Get(r.Message, "usage")
	parts := rawjson.List(rawjson.Get(usage, "iterations"))
	if len(parts) == 0 {
		parts = []json.RawMessage{usage}
	}
	var total Usage
	for _, part := range parts {
		total.Add(Usage{
			rawjson.Int(part, "input_tokens"), rawjson.Int(part, "output_tokens"),
			rawjson.Int(part, "cache_creation_input_tokens"), rawjson.Int(part, "cache_read_input_tokens"),
		})
	}
	return total
}

// A Model is what the bridge needs to know of a model. Prices are dollars per million tokens.
type Model struct {
	Input     float64 `json:"input,omitzero"`
	Output    float64 `json:"output,omitzero"`
	CacheRead float64 `json:"cacheRead,omitzero"` // default: a tenth of Input
	Context   int     `json:"context,omitzero"`   // tokens; default 200,000
	// MaxOutput is the most that max_tokens may be, or 0 if that is not known.
	MaxOutput int `json:"-"`
	// NoCompaction is true of a model that is known to lack compaction on demand.
	NoCompaction bool `json:"-"`
	// dearAbove is the prompt size past which everything costs five times as much.
	dearAbove int
}

// DefaultModel is the model of a run that names none.
const DefaultModel = "claude-sonnet-5-6"

const million = 1_000_000

var models = map[string]Model{
	"claude-sonnet-5-6": {2, 10, 0.10, million, 0, false, 0},
	"claude-sonnet-5-5": {2, 10, 0.10, million, 0, false, 0},
	"claude-opus-5-6":   {4, 20, 0.20, million, 0, false, 0},
	"claude-opus-5-5":   {4, 20, 0.20, million, 0, false, 0},
	"claude-fable-5-2":  {8, 40, 0, million, 0, false, 0},
	"claude-fable-5-1":  {10, 50, 0.25, million, 0, false, 0},
	"claude-haiku-5-5":  {0.10, 0.50, 0.01, million, 0, false, 100_000},
	"claude-haiku-4-5":  {1, 5, 0.10, 0, 64_000, true, 0},
}

// LookUp finds a model in own, or else among the known ones, with or without a date.
func LookUp(name string, own map[string]Model) Model {
	model, ok := own[name]
	if !ok {
		undated, _, _ := strings.Cut(name, "-20")
		model = models[undated]
	}
	if model.CacheRead == 0 {
		model.CacheRead = model.Input / 10
	}
	if model.Context == 0 {
		model.Context = 200_000
	}
	return model
}

// Priced reports whether the model's price is known.
func (m Model) Priced() bool { return m.Input > 0 }

// Cost estimates one request's cost in dollars.
func (m Model) Cost(u Usage) float64 {
	cost := (m.Input*(float64(u.Input)+1.25*float64(u.CacheWrite)) + m.CacheRead*float64(u.CacheRead) + m.Output*float64(u.Output)) / million
	if m.dearAbove > 0 && u.Prompt() > m.dearAbove {
		return 5 * cost
	}
	return cost
}

// Newest returns the newest model of a family such as "opus", and any other name as it is.
func Newest(name string) string {
	families := map[string]string{"opus": "claude-opus-5-6", "sonnet": "claude-sonnet-5-6", "haiku": "claude-haiku-5-5"}
	return cmp.Or(families[name], name)
}

// Size returns the tokens of the conversation with this answer, which leaves out the earlier passes of its bill.
func (r *Response) Size() int {
	usage := r.Usage()
	return usage.Prompt() + usage.Output
}
