package agent

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

// Limits bound a run. A zero field takes its default.
type Limits struct {
	MaxTurns      int           // 50
	RunTime       time.Duration // 1 h
	MaxCost       float64       // dollars; none
	DailyCost     float64       // dollars, of all runs in a local day; none
	MaxTokens     int           // of one answer
	Repeats       int           // of one call failing one way; 3
	Retries       int           // of one request; 5
	Stall         time.Duration // of the API's silence; 2 min
	DeferAbove    int           // tools; 20
	SearchResults int           // 5
	InlineBytes   int           // of a result's text; 40,000
	Tools         int           // in a listing; 10,000
	ScriptCPU     time.Duration // 10 s
	ScriptWait    time.Duration // for a script's timers; 1 min
	ScriptMemory  int           // bytes; 256 MiB
	ScriptCalls   int           // 1,000
}

// DefaultMaxTokens is the max_tokens of a run that names none.
const DefaultMaxTokens = 32_000

// Or returns l with its zero fields taken from other.
func (l Limits) Or(other Limits) Limits {
	return Limits{
		MaxTurns:      cmp.Or(l.MaxTurns, other.MaxTurns),
		RunTime:       cmp.Or(l.RunTime, other.RunTime),
		MaxCost:       cmp.Or(l.MaxCost, other.MaxCost),
		DailyCost:     cmp.Or(l.DailyCost, other.DailyCost),
		MaxTokens:     cmp.Or(l.MaxTokens, other.MaxTokens),
		Repeats:       cmp.Or(l.Repeats, other.Repeats),
		Retries:       cmp.Or(l.Retries, other.Retries),
		Stall:         cmp.Or(l.Stall, other.Stall),
		DeferAbove:    cmp.Or(l.DeferAbove, other.DeferAbove),
		SearchResults: cmp.Or(l.SearchResults, other.SearchResults),
		InlineBytes:   cmp.Or(l.InlineBytes, other.InlineBytes),
		Tools:         cmp.Or(l.Tools, other.Tools),
		ScriptCPU:     cmp.Or(l.ScriptCPU, other.ScriptCPU),
		ScriptWait:    cmp.Or(l.ScriptWait, other.ScriptWait),
		ScriptMemory:  cmp.Or(l.ScriptMemory, other.ScriptMemory),
		ScriptCalls:   cmp.Or(l.ScriptCalls, other.ScriptCalls),
	}
}

// Within returns l with each limit on a run lowered to the ceiling's, where that has one.
func (l Limits) Within(ceiling Limits) Limits {
	l.MaxTurns = lower(l.MaxTurns, ceiling.MaxTurns)
	l.RunTime = lower(l.RunTime, ceiling.RunTime)
	l.MaxCost = lower(l.MaxCost, ceiling.MaxCost)
	l.DailyCost = lower(l.DailyCost, ceiling.DailyCost)
	l.MaxTokens = lower(l.MaxTokens, ceiling.MaxTokens)
	l.Repeats = lower(l.Repeats, ceiling.Repeats)
	l.Retries = lower(l.Retries, ceiling.Retries)
	l.Stall = lower(l.Stall, ceiling.Stall)
	return l
}

// lower returns the lower of two limits, of which zero is none.
func lower[T cmp.Ordered](a, b T) T { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// Check reports a limit that no run can have.
func (l Limits) Check() error {
	if min(l.MaxTurns, l.MaxTokens, l.Repeats, l.Retries) < 0 || min(l.RunTime, l.Stall) < 0 ||
		min(l.MaxCost, l.DailyCost) < 0 {
		return tool.Usagef("a limit cannot be negative")
	}
	return nil
}

// ProfileSettings are what a profile lays over the [Settings] for its callers.
type ProfileSettings struct {
	Model  string
	System string
	// Limits are ceilings, which a [Request] may lower and cannot raise.
	// Those on tools and their results are shared by all callers, and cannot be set here.
	Limits  Limits
	Request json.RawMessage
	Betas   []string
}

// Check reports what is wrong with p.
func (p ProfileSettings) Check() error {
	if p.Limits != (Limits{}).Within(p.Limits) {
		return tool.Usagef("the limits on tools, results and scripts hold for all callers; set them in the config")
	}
	if err := p.Limits.Check(); err != nil {
		return err
	}
	return CheckRequest(p.Request, p.Betas)
}
