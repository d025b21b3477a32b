package standin

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
)

// given reports whether a field is there and not null.
func given(value json.RawMessage) bool { return value != nil && string(value) != "null" }

// member returns the value at a path of keys, or nil.
func member(value json.RawMessage, path ...string) json.RawMessage {
	for _, key := range path {
		var fields map[string]json.RawMessage
		if json.Unmarshal(value, &fields) != nil {
			return nil
		}
		value = fields[key]
	}
	return value
}

// textAt returns the string at a path of keys, or "".
func textAt(value json.RawMessage, path ...string) string {
	var text string
	if json.Unmarshal(member(value, path...), &text) != nil {
		return ""
	}
	return text
}

func (r *Request) checkModel() *Refusal {
	model := r.traits()
	switch {
	case model.context == 0:
		return &Refusal{Status: http.StatusNotFound, Message: "model: " + r.Model}
	case !r.counting && (r.MaxTokens == nil || *r.MaxTokens > model.output):
		return invalid("max_tokens: Field required, and at most %d", model.output)
	case given(r.Compaction) && model.noCompaction:
		return invalid("compaction: %s does not support compaction", r.Model)
	}
	return nil
}

func (r *Request) checkLength() *Refusal {
	if most := r.traits().context; r.tokens() > most && !r.counting {
		return rejected("prompt is too long: %d tokens > %d maximum", r.tokens(), most)
	}
	return nil
}

func (r *Request) checkBetas() *Refusal {
	display := textAt(r.Thinking, "display")
	features := []struct {
		path  string
		used  bool
		betas []string // any one will do
	}{
		{"compaction", given(r.Compaction), []string{"compact-2026-09-04"}},
		{"context_management", given(r.ContextManagement), []string{"context-management-", "compact-2026-01-12"}},
		{"fallbacks", given(r.Fallbacks), []string{"server-side-fallback-"}},
		{"fallback_credit_token", given(r.FallbackCreditToken), []string{"fallback-credit-", "server-side-fallback-"}},
		{"output_config.task_budget", given(member(r.OutputConfig, "task_budget")), []string{"task-budgets-"}},
		{"output_format", given(r.OutputFormat), []string{"structured-outputs-"}},
		{"resumption", given(r.Resumption), []string{"resumption-"}},
		{"speed", given(r.Speed), []string{"fast-mode-"}},
		{"thinking.block_binding", given(member(r.Thinking, "block_binding")), []string{"thinking-binding-controls-"}},
		{"thinking.display", display == "updates", []string{"thinking-display-updates-"}},
		{"thinking.display", display == "titles", []string{"thinking-display-titles-"}},
	}
	for _, feature := range features {
		if feature.used && !r.hasBeta(feature.betas...) {
			return invalid("%s: this needs a beta that starts with %s", feature.path, feature.betas[0])
		}
	}
	return nil
}

func (r *Request) checkFields() *Refusal {
	sampling := r.Temperature != nil || r.TopP != nil || r.TopK != nil
	efforts := []string{"", "low", "medium", "high", "xhigh", "max"}
	format := member(r.OutputConfig, "format")
	switch {
	case sampling && r.version() != oldVersion:
		return invalid("temperature, top_p, top_k: Extra inputs are not permitted")
	case given(r.Thread):
		refusal := invalid("thread: the stand-in holds no threads")
		refusal.details = object{"error_code": "thread_unsupported_request"}
		return refusal
	case !slices.Contains(efforts, textAt(r.OutputConfig, "effort")):
		return invalid("output_config.effort: Input should be one of %v", efforts[1:])
	case textAt(r.OutputConfig, "effort") != "" && !r.traits().takesEffort(textAt(r.OutputConfig, "effort")):
		return invalid("output_config.effort: %s does not support this effort", r.Model)
	case given(format) && (textAt(format, "type") != "json_schema" || !given(member(format, "schema"))):
		return invalid("output_config.format: it needs the type json_schema and a schema")
	case given(r.Compaction) && (given(format) || given(r.ContextManagement)):
		return invalid("compaction: it cannot be combined with output_config.format or context_management")
	case slices.ContainsFunc(r.oneTimeTokens(), r.memory.isSpent):
		return invalid("fallback_credit_token, resumption.token: the token has been used already")
	}
	return nil
}

func (r *Request) oneTimeTokens() []string {
	credit := cmp.Or(textAt(r.FallbackCreditToken), textAt(r.FallbackCreditToken, "token"))
	tokens := []string{credit, textAt(r.Resumption, "token")}
	return slices.DeleteFunc(tokens, func(token string) bool { return token == "" })
}

func (r *Request) checkThinking() *Refusal {
	if !given(r.Thinking) {
		return nil
	}
	kind := textAt(r.Thinking, "type")
	var limits struct {
		Budget int `json:"budget_tokens"`
	}
	_ = json.Unmarshal(r.Thinking, &limits) // what is no number is too small
	switch {
	case !slices.Contains([]string{"adaptive", "enabled", "disabled", "between_tools"}, kind):
		return invalid("thinking.type: %q is not valid", kind)
	case kind == "enabled" && !r.traits().budget, kind == "adaptive" && r.traits().old:
		return invalid("thinking.type: %q is not supported for this model", kind)
	case kind == "enabled" && !r.counting && (limits.Budget < 1024 || limits.Budget >= *r.MaxTokens):
		return invalid("thinking.budget_tokens: it must be at least 1024, and less than max_tokens")
	}
	return nil
}

// showsThinking reports whether the answer's thinking comes with its text.
func (r *Request) showsThinking() bool {
	display := textAt(r.Thinking, "display")
	return display != "" && display != "omitted"
}
