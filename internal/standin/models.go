package standin

import (
	"regexp"
	"slices"
)

// traits are what one model takes.
type traits struct {
	context      int
	output       int
	forcing      bool // tool_choice any and tool
	budget       bool // thinking with budget_tokens
	old          bool // from before Claude 4.6: it takes a prefill, and has no adaptive thinking
	noCompaction bool
	local        bool // not Claude; see [Local]
}

var models = map[string]traits{
	"claude-opus-5-6":   {context: 1e6, output: 128_000},
	"claude-sonnet-5-6": {context: 1e6, output: 128_000},
	"claude-fable-5-2":  {context: 1e6, output: 128_000},
	"claude-mythos-5-2": {context: 1e6, output: 128_000},
	"claude-fable-5-1":  {context: 1e6, output: 128_000},
	"claude-mythos-5-1": {context: 1e6, output: 128_000},
	"claude-opus-5-5":   {context: 1e6, output: 128_000},
	"claude-sonnet-5-5": {context: 1e6, output: 128_000},
	"claude-haiku-5-5":  {context: 1e6, output: 128_000, forcing: true},
	"claude-fable-5":    {context: 1e6, output: 128_000, forcing: true},
	"claude-mythos-5":   {context: 1e6, output: 128_000, forcing: true},
	"claude-opus-5":     {context: 1e6, output: 128_000, forcing: true},
	"claude-sonnet-5":   {context: 1e6, output: 128_000, forcing: true},
	"claude-opus-4-8":   {context: 1e6, output: 128_000, forcing: true},
	"claude-opus-4-7":   {context: 1e6, output: 128_000, forcing: true},
	"claude-opus-4-6":   {context: 1e6, output: 128_000, forcing: true, budget: true},
	"claude-sonnet-4-6": {context: 1e6, output: 128_000, forcing: true, budget: true},
	"claude-opus-4-5":   {context: 2e5, output: 64_000, forcing: true, budget: true, old: true},
	"claude-haiku-4-5":  {context: 2e5, output: 64_000, forcing: true, budget: true, old: true, noCompaction: true},

	// No such model exists: it stands for one that came out after the product.
	"claude-unpriced-1": {context: 2e5, output: 128_000, forcing: true},

	Local: {context: 2e5, output: 128_000, forcing: true, budget: true, old: true, noCompaction: true, local: true},
}

// Local is a model that is not Claude. What Ollama or llama.cpp would skip without a word is refused for it.
const Local = "smollm2:135m"

func (r *Request) checkLocal() *Refusal {
	if !r.traits().local {
		return nil
	}
	if usesDeferral(r.Body) {
		return invalid("%s would never see defer_loading or a tool_reference", r.Model)
	}
	for _, message := range r.Messages {
		if slices.ContainsFunc(message.Content, isSkipped) {
			return invalid("%s would never see a document or a compaction block", r.Model)
		}
	}
	return nil
}

func isSkipped(part Part) bool {
	return part.Type == "document" || part.Type == "compaction" || slices.ContainsFunc(part.Content, isSkipped)
}

var dateSuffix = regexp.MustCompile(`-\d{8}$`)

// traits returns the zero value for an unknown model.
func (r *Request) traits() traits { return models[dateSuffix.ReplaceAllString(r.Model, "")] }

// mostFiles is the number of images, and of PDF pages, that one request may hold.
func (t traits) mostFiles() int {
	if t.context > 200_000 {
		return 600
	}
	return 100
}
