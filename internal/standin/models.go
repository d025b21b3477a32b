package standin

import "regexp"

// traits are what one model takes.
type traits struct {
	context      int
	output       int
	forcing      bool // tool_choice any and tool
	budget       bool // thinking with budget_tokens
	old          bool // from before Claude 4.6: it takes a prefill, and has no adaptive thinking
	noCompaction bool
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
