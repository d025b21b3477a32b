package standin

import (
	"net/http"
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
	noEffort     bool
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
	"claude-haiku-4-5":  {context: 2e5, output: 64_000, forcing: true, budget: true, old: true, noCompaction: true, noEffort: true},

	// No such model exists: it stands for one that came out after the product.
	"claude-unpriced-1": {context: 2e5, output: 128_000, forcing: true},
	// Nor does this one, of which only GET /v1/models/{id} can tell.
	"claude-small-1": {context: 2e5, output: 8000, budget: true, old: true},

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

func (t traits) takesEffort(level string) bool {
	return !t.noEffort && (level != "xhigh" || !t.budget) && (level != "max" || !t.old)
}

// describe answers GET /v1/models/{id}. A local server has no such route.
func (s *Server) describe(w http.ResponseWriter, id string) {
	s.mu.Lock()
	s.described++
	s.mu.Unlock()
	t := models[dateSuffix.ReplaceAllString(id, "")]
	if t.context == 0 || t.local {
		writeError(w, http.StatusNotFound, encode(errorBody(http.StatusNotFound, "model: "+id, nil)))
		return
	}
	support := func(supported bool) object { return object{"supported": supported} }
	effort := support(!t.noEffort)
	for _, level := range []string{"low", "medium", "high", "xhigh", "max"} {
		effort[level] = support(t.takesEffort(level))
	}
	thinking := object{"supported": true, "types": object{"adaptive": support(!t.old), "enabled": support(t.budget)}}
	writeJSON(w, object{
		"type": "model", "id": id, "max_input_tokens": t.context, "max_tokens": t.output,
		"capabilities": object{"effort": effort, "thinking": thinking, "structured_outputs": support(true)},
	})
}

// Described returns how many times the stand-in has been asked about a model.
func (s *Server) Described() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.described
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
