package agent

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

const remarksBeta = "thinking-display-updates-2026-08-18"

// fit returns a run's further fields as its model takes them, or says which it cannot take.
// The conversation keeps them as they were given, for the sake of another model.
func (l *loop) fit(c *tool.Caller, request json.RawMessage) (rawjson.Object, error) {
	fields := rawjson.Parse(request)
	if err := l.fitEffort(c, &fields); err != nil {
		return nil, err
	}
	l.fitMaxTokens(c, rawjson.Text(fields.Get("output_config"), "effort"))
	if err := l.fitThinking(&fields); err != nil {
		return nil, err
	}
	err := l.fitFormat(c, &fields)
	return fields, err
}

// fitEffort steps down to the nearest level that the model has.
func (l *loop) fitEffort(c *tool.Caller, fields *rawjson.Object) error {
	output := fields.Get("output_config")
	wanted := rawjson.Text(output, "effort")
	if wanted == "" {
		return nil
	}
	levels := strings.Fields(claude.AllEfforts)
	at := slices.Index(levels, wanted)
	if at < 0 {
		return tool.Usagef("%q is no effort; choose one of %s", wanted, strings.Join(levels, ", "))
	}
	if l.model.Efforts == "" {
		return nil
	}
	for _, level := range slices.Backward(levels[:at+1]) {
		if !slices.Contains(strings.Fields(l.model.Efforts), level) {
			continue
		}
		if level != wanted {
			c.Notify(fmt.Sprintf("%s has no effort %q, so %q is used", l.result.Model, wanted, level))
		}
		fields.Set("output_config", rawjson.With(output, "effort", rawjson.String(level)))
		return nil
	}
	return l.lacks("effort", "output_config.effort")
}

func (l *loop) lacks(what, field string) error {
	how := advice.Pick("--set "+field+"=null", "a null "+field)
	return tool.Usagef("%s takes no %s; choose another model, or leave that out (%s overrides a saved one)",
		l.result.Model, what, how)
}

// fitMaxTokens leaves room for the deepest thinking unless a limit was set, and keeps to the model's own.
func (l *loop) fitMaxTokens(c *tool.Caller, effort string) {
	const advisedAtMax = 64_000
	if effort == "max" && !l.maxTokensSet {
		l.limits.MaxTokens = advisedAtMax
	}
	most := lower(l.limits.MaxTokens, l.model.MaxOutput)
	if most < l.limits.MaxTokens && l.maxTokensSet {
		c.Notify(fmt.Sprintf("an answer of %s has at most %d tokens, so that is the limit", l.result.Model, most))
	}
	l.limits.MaxTokens = most
}

// fitThinking turns adaptive thinking into a budget for a model without it. Of a model
// whose remarks between calls are hidden by default, it asks for those.
func (l *loop) fitThinking(fields *rawjson.Object) error {
	const leastBudget = 1024
	thinking := fields.Get("thinking")
	adaptive := rawjson.Text(thinking, "type") == "adaptive"
	switch {
	case adaptive && l.model.Thinking == claude.NoThinking:
		return l.lacks("thinking", "thinking")
	case adaptive && l.model.Thinking == claude.BudgetThinking:
		if l.limits.MaxTokens <= leastBudget {
			return tool.Usagef("%s needs over %d tokens to think; raise %s",
				l.result.Model, leastBudget, advice.Pick("--max-tokens", "Limits.MaxTokens"))
		}
		thinking = rawjson.With(thinking, "type", rawjson.String("enabled"))
		budget := max(l.limits.MaxTokens/2, leastBudget)
		fields.Set("thinking", rawjson.With(thinking, "budget_tokens", rawjson.Number(budget)))
	case l.model.Remarks && (thinking == nil || adaptive && rawjson.Get(thinking, "display") == nil):
		l.remarks = true
		thinking = rawjson.With(thinking, "type", rawjson.String("adaptive"))
		fields.Set("thinking", rawjson.With(thinking, "display", rawjson.String("updates")))
	}
	return nil
}

// checkBudget refuses what the API does not take beside thinking with a budget.
func (l *loop) checkBudget(fields rawjson.Object, choice json.RawMessage) error {
	if l.model.NotClaude || rawjson.Text(fields.Get("thinking"), "type") != "enabled" {
		return nil
	}
	const clash = "%s cannot think within a budget and take %s; leave one of them out"
	if forces(choice) {
		return tool.Usagef(clash, l.result.Model, "a forced tool choice")
	}
	for _, key := range []string{"temperature", "top_k"} {
		if !rawjson.Absent(fields.Get(key)) {
			return tool.Usagef(clash, l.result.Model, "a "+key)
		}
	}
	return nil
}

// dropRemarks is for a gateway or an account without the beta. Such a model thinks adaptively unasked.
func (l *loop) dropRemarks() (string, error) {
	l.remarks = false
	l.fields.Take("thinking")
	if given := rawjson.Get(l.conversation.Request, "thinking"); given != nil {
		l.fields.Set("thinking", given)
	}
	return "the API does not give the model's remarks between calls, so the run goes on without them", nil
}
