package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Loop is one run of the agent loop: ask the model, run its calls, repeat.
// [Router.Run] sets one up; build your own only to control the whole request.
type Loop struct {
	Router       *Router
	Caller       *Caller
	API          *claude.Client
	Conversation *Conversation
	// Offered names the tools that the model may call.
	Offered []string
	// Fields is the request without its tools, system and messages. A forced
	// tool_choice holds for the first turn only.
	Fields json.RawMessage
	Header http.Header
	Limits Limits

	// Hosted runs the loop for a caller that keeps the history: results hold only
	// text and images, nothing is compacted, and a pause goes back to that caller.
	Hosted bool
	// Relay, if set, is shown the model's turns, and may keep calls for itself.
	Relay Relay

	offered map[string]bool
	prompt  *prompt
	model   claude.Model
	turn    atomic.Pointer[turn]
	// compactFrom is the turn before which no compaction is tried.
	compactFrom int

	mu     sync.Mutex
	result Result
}

// A Relay passes a run on to a caller with tools of its own.
type Relay interface {
	// Local reports whether a call is the bridge's to answer. A turn with any
	// other ends the run, once the bridge's calls have been answered.
	Local(tool string) bool
	// Event is given each event of the model's stream. An error ends the run.
	Event(claude.Event) error
	// Retry reports whether a failed request may be sent again.
	Retry() bool
	// Turn is given each whole answer, and Results the answers to its calls.
	Turn(*claude.Response)
	Results([]json.RawMessage) error
}

// A Result is how a run ended, with the work so far.
type Result struct {
	// Text is the last thing that the model said.
	Text string `json:"text"`
	// StopReason is the API's, or one of the Stop constants.
	StopReason string `json:"stop_reason"`
	// Reason explains a run that did not finish its answer, and is otherwise empty.
	Reason   string            `json:"reason,omitzero"`
	Messages []json.RawMessage `json:"messages,omitzero"`
	Usage    claude.Usage      `json:"usage"`
	// Cost is an estimate in dollars, or nil for a model with no known price.
	Cost         *float64 `json:"cost"`
	Model        string   `json:"model"`
	Turns        int      `json:"turns"`
	Denied       []Denial `json:"denied"`
	Conversation string   `json:"conversation"`
}

// The bridge's own reasons to stop.
const (
	StopMaxTurns  = "max_turns"
	StopMaxCost   = "max_cost"
	StopTimeout   = "timeout"
	StopRepeated  = "repeated_failure"
	StopCancelled = "cancelled"
	StopError     = "error"
)

// A stop ends a run on purpose.
type stop struct{ reason, why string }

func (s *stop) Error() string { return s.why }

// Run runs the loop to its end. It returns a Result even with an error, which
// reports a failure of the API or of saving; reaching a limit is no error.
func (l *Loop) Run(ctx context.Context) (*Result, error) {
	fields := rawjson.Parse(l.Fields)
	fields.Set("stream", json.RawMessage("true"))
	l.Limits, l.Caller.loop = l.Limits.withDefaults(), l
	defer func() { l.Caller.loop = nil }()
	l.model = claude.LookUp(fields.Text("model"), l.Router.state.Load().Models)
	l.result.Model = fields.Text("model")
	l.prompt = newPrompt(l.Conversation, fields)
	l.offered = make(map[string]bool, len(l.Offered))
	for _, name := range l.Offered {
		l.offered[name] = true
	}
	if l.model.Priced() {
		l.result.Cost = new(float64)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, l.Limits.RunTime,
		&stop{StopTimeout, fmt.Sprintf("the run reached its time limit of %v (--timeout)", l.Limits.RunTime)})
	defer cancel()
	var err error
	for failures := make(repeats); err == nil; {
		err = l.step(ctx, fields, failures)
		if choice := fields.Get("tool_choice"); forces(choice) {
			free := rawjson.Parse(rawjson.With(choice, "type", rawjson.String("auto")))
			free.Take("name")
			fields.Set("tool_choice", free.JSON())
		}
	}
	result := &l.result
	result.Messages, result.Conversation = l.Conversation.Messages, l.Conversation.ID
	result.Denied = append([]Denial{}, result.Denied...) // a list, even when empty
	if ended, ok := errors.AsType[*stop](err); ok {
		result.StopReason, result.Reason, err = ended.reason, ended.why, nil
	} else if ctx.Err() != nil {
		result.StopReason, result.Reason, err = StopCancelled, "the run was cancelled", nil
	} else {
		result.StopReason, result.Reason = StopError, err.Error()
	}
	return result, err
}

func forces(choice json.RawMessage) bool {
	kind := rawjson.Text(choice, "type")
	return kind == "any" || kind == "tool"
}

// step plays one turn. Its error ends the run.
func (l *Loop) step(ctx context.Context, fields rawjson.Object, failures repeats) error {
	if err := cmp.Or(context.Cause(ctx), l.withinLimits()); err != nil {
		return err
	}
	if err := l.compactIfFull(ctx, fields); err != nil {
		return err
	}
	response, t, err := l.ask(ctx, fields)
	if err != nil {
		return err
	}
	l.result.Turns++
	if l.Relay != nil {
		l.Relay.Turn(response)
	}
	foreign, err := l.keep(response)
	if err != nil || response.StopReason != "tool_use" || len(t.uses) == 0 {
		t.void(stoppedFor(response.StopReason))
		t.wait()
		if err != nil {
			return err
		}
		return l.halt(response, foreign)
	}
	t.commit(func(result json.RawMessage) {
		if failed := l.Conversation.record(EntryResult, result); failed != nil {
			err = failed
			t.void(failed) // what cannot be saved must not run
		}
	})
	results := t.wait()
	if err == nil && l.Relay != nil {
		err = l.Relay.Results(results)
	}
	if err == nil && foreign {
		return &stop{reason: response.StopReason}
	}
	return cmp.Or(err, context.Cause(ctx), failures.count(t.uses, l.Limits.Repeats))
}

func (l *Loop) withinLimits() error {
	if l.result.Turns >= l.Limits.MaxTurns {
		return &stop{StopMaxTurns, fmt.Sprintf("the run reached its limit of %d turns (--max-turns)", l.Limits.MaxTurns)}
	}
	if cost := l.result.Cost; cost != nil && l.Limits.MaxCost > 0 && *cost >= l.Limits.MaxCost {
		return &stop{StopMaxCost, fmt.Sprintf("the run has cost about $%.4f, which reaches its limit of $%g (--max-cost)", *cost, l.Limits.MaxCost)}
	}
	return nil
}

// keep adds the model's turn to the conversation, and reports whether it has
// calls that are not the bridge's.
func (l *Loop) keep(response *claude.Response) (foreign bool, err error) {
	var content []json.RawMessage
	var text strings.Builder
	for _, block := range response.Content {
		if block.Type == "text" {
			text.WriteString(rawjson.Text(block.JSON, "text"))
		}
		if block.Type == "tool_use" && l.Relay != nil {
			if l.Relay.Local(rawjson.Text(block.JSON, "name")) {
				block.JSON = bareUse(block.JSON)
			} else {
				foreign = true
			}
		}
		// The API would refuse a block that was cut, for the rest of the conversation.
		cut := block.BadInput || block.Type == "thinking" && rawjson.Text(block.JSON, "signature") == ""
		if !cut || response.StopReason == "tool_use" {
			content = append(content, block.JSON)
		}
	}
	l.result.Text = cmp.Or(text.String(), l.result.Text)
	if len(content) == 0 || response.StopReason == "refusal" || response.StopReason == "schema_enforcement_failed" {
		return foreign, nil
	}
	usage := response.Usage()
	return foreign, cmp.Or(
		l.Conversation.record(EntryMessage, translate.Message("assistant", content...)),
		l.Conversation.record(EntryTokens, rawjson.Number(usage.Prompt()+usage.Output)))
}

// bareUse keeps the fields of a tool_use that survive a relay's caller.
func bareUse(block json.RawMessage) json.RawMessage {
	var bare rawjson.Object
	for _, key := range []string{"type", "id", "name", "input"} {
		bare.Set(key, rawjson.Get(block, key))
	}
	return bare.JSON()
}

// halt says how a turn that runs no call ends the run; nil goes on.
func (l *Loop) halt(response *claude.Response, foreign bool) error {
	reason := response.StopReason
	if err := l.Conversation.answerOpen("not run: " + stoppedFor(reason).Error()); err != nil {
		return err
	}
	switch {
	case reason == "pause_turn" && !l.Hosted:
		return nil
	case reason == "end_turn" || reason == "stop_sequence" || reason == "tool_use" && foreign:
		return &stop{reason: reason}
	case reason == "max_tokens":
		return &stop{reason, "the answer was cut at max_tokens; raise --max-tokens"}
	case reason == "model_context_window_exceeded":
		return &stop{reason, "the answer was cut at the end of the model's context window; continue to have the conversation compacted"}
	case reason == "refusal":
		details := rawjson.Get(response.Message, "stop_details")
		return &stop{reason, strings.TrimSpace("the model declined to answer (refusal). " + rawjson.Text(details, "category") + " " + rawjson.Text(details, "explanation"))}
	default:
		return &stop{reason, "the model stopped for " + reason + " before it finished"}
	}
}

func (l *Loop) deny(denial Denial) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.result.Denied, denial) {
		l.result.Denied = append(l.result.Denied, denial)
	}
}

// awaitCommit holds a call that started early until its turn is sure to count.
func (l *Loop) awaitCommit(ctx context.Context) bool {
	select {
	case <-l.turn.Load().committed:
		return true
	case <-ctx.Done():
		return false
	}
}
