package agent

import (
	"fmt"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A stop ends a run on purpose. It has no why if the answer is finished.
type stop struct{ reason, why string }

func (s *stop) Error() string { return s.why }

func outOfTime(limit time.Duration) *stop {
	why := fmt.Sprintf("the run reached its time limit of %v (%s)", limit, advice.Pick("--timeout, or limits.runTime", "Limits.RunTime"))
	return &stop{reason: StopTimeout, why: why}
}

func outOfTurns(limit int) *stop {
	why := fmt.Sprintf("the run reached its limit of %d turns (%s)", limit, advice.Pick("--max-turns", "Limits.MaxTurns"))
	return &stop{reason: StopMaxTurns, why: why}
}

func outOfMoney(cost, limit float64) *stop {
	why := fmt.Sprintf("the run has cost about $%.4f, which reaches its limit of $%g (%s)",
		cost, limit, advice.Pick("--max-cost", "Limits.MaxCost"))
	return &stop{reason: StopMaxCost, why: why}
}

// unfinished explains an answer that the API ended before the model did.
func unfinished(response *claude.Response) *stop {
	ended := &stop{reason: response.StopReason}
	switch response.StopReason {
	case "max_tokens":
		ended.why = "the answer was cut at max_tokens; raise " + advice.Pick("--max-tokens", "Limits.MaxTokens")
	case "model_context_window_exceeded":
		ended.why = "the answer was cut at the end of the model's context window; " +
			"continue to have the conversation compacted"
	case "refusal":
		details := rawjson.Get(response.Message, "stop_details")
		ended.why = strings.TrimSpace("the model declined to answer (refusal). " +
			rawjson.Text(details, "category") + " " + rawjson.Text(details, "explanation"))
	default:
		ended.why = "the model stopped for " + response.StopReason + " before it finished"
	}
	return ended
}
