package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A loop is one run: ask the model, run its calls, repeat.
type loop struct {
	agent  *Agent
	api    *claude.Client
	client Client
	limits Limits
	model  claude.Model
	// keepsHistory is true if the conversation is the bridge's to keep. It can then
	// be compacted, go on after a pause, and hold documents.
	keepsHistory bool

	session      *gate.Session
	conversation *Conversation
	// fields is the request without its tools, system and messages.
	fields rawjson.Object
	header http.Header
	prompt *prompt

	failures    repeats
	compactFrom int // the turn before which no compaction is tried
	result      Result
}

// newLoop returns a loop under the caller's own limits and, where those are silent, the config's.
func (a *Agent) newLoop(api *claude.Client, model string, own Limits) (*loop, error) {
	settings := a.settings.Load()
	l := &loop{
		agent:    a,
		api:      api,
		client:   ownClient{},
		limits:   own.or(settings.Limits),
		model:    claude.LookUp(model, settings.Models),
		failures: make(repeats),
		result:   Result{Model: model, Denied: []Denial{}},
	}
	if l.model.Priced() {
		l.result.Cost = new(float64)
	} else if l.limits.MaxCost > 0 {
		return nil, tool.Usagef("a cost limit needs a price, and none is known for %s; add one %s",
			model, advice.Pick(`under "models" in the config`, "to Config.Models"))
	}
	return l, nil
}

func (l *loop) limitTime(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, l.limits.RunTime, outOfTime(l.limits.RunTime))
}

// setUp gives the loop its conversation, in which the model may call the tools that are offered.
func (l *loop) setUp(c *tool.Caller, conversation *Conversation, offered map[string]bool, fields rawjson.Object) {
	fields.Set("stream", json.RawMessage("true"))
	l.fields = fields
	l.conversation = conversation
	l.prompt = newPrompt(conversation, fields)
	l.session = &gate.Session{
		Caller:       c,
		Authority:    tool.Authority{Origin: tool.Model, Offered: offered},
		Conversation: conversation.ID,
		Grants:       conversationGrants{conversation},
		Instances:    l.agent.instancesFor(conversation),
	}
}

// run returns a Result even with an error, which reports a failure of the API
// or of saving. Reaching a limit is no error.
func (l *loop) run(ctx context.Context) (*Result, error) {
	var err error
	for err == nil {
		err = l.step(ctx)
		l.unforce()
	}
	l.result.Messages = l.conversation.Messages
	l.result.Conversation = l.conversation.ID
	return l.end(ctx, err)
}

func (l *loop) end(ctx context.Context, err error) (*Result, error) {
	ended, onPurpose := errors.AsType[*stop](err)
	switch {
	case onPurpose:
		err = nil
	case ctx.Err() != nil:
		ended = &stop{reason: StopCancelled, why: "the run was cancelled"}
		err = nil
	default:
		ended = &stop{reason: StopError, why: err.Error()}
	}
	l.result.StopReason = ended.reason
	l.result.Reason = ended.why
	return &l.result, err
}

// unforce frees the model's choice of tool, which can be forced for the first turn only.
func (l *loop) unforce() {
	if !forces(l.fields.Get("tool_choice")) {
		return
	}
	choice := rawjson.Parse(l.fields.Get("tool_choice"))
	choice.Set("type", rawjson.String("auto"))
	choice.Take("name")
	l.fields.Set("tool_choice", choice.JSON())
}

func forces(choice json.RawMessage) bool {
	kind := rawjson.Text(choice, "type")
	return kind == "any" || kind == "tool"
}

// step plays one turn. Its error ends the run.
func (l *loop) step(ctx context.Context) error {
	if err := l.withinLimits(ctx); err != nil {
		return err
	}
	if err := l.compactIfFull(ctx); err != nil {
		return err
	}
	response, t, err := l.ask(ctx)
	if err != nil {
		return err
	}
	l.result.Turns++
	l.session.Caller.Emit(tool.Event{Type: tool.EventTurn, Text: response.StopReason})
	l.client.Turn(response)
	foreign, err := l.keep(response)
	if err != nil || response.StopReason != "tool_use" || len(t.uses) == 0 {
		t.void(stoppedFor(response.StopReason))
		t.wait()
		if err != nil {
			return err
		}
		return l.halt(response, foreign)
	}
	if err := l.runCalls(t); err != nil {
		return err
	}
	if foreign {
		return &stop{reason: response.StopReason}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return l.failures.count(t.uses, l.limits.Repeats)
}

func (l *loop) withinLimits(ctx context.Context) error {
	switch cost := l.result.Cost; {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case l.result.Turns >= l.limits.MaxTurns:
		return outOfTurns(l.limits.MaxTurns)
	case l.limits.MaxCost > 0 && *cost >= l.limits.MaxCost:
		return outOfMoney(*cost, l.limits.MaxCost)
	}
	return nil
}

// runCalls lets the turn's calls run, and adds their results to the conversation.
func (l *loop) runCalls(t *turn) error {
	var unsaved error
	t.commit(func(result json.RawMessage) {
		if err := l.conversation.record(EntryResult, result); err != nil {
			unsaved = err
			t.void(err) // what cannot be saved must not run
		}
	})
	results := t.wait()
	for _, u := range t.uses {
		if u.denial != nil && !slices.Contains(l.result.Denied, *u.denial) {
			l.result.Denied = append(l.result.Denied, *u.denial)
		}
	}
	if unsaved != nil {
		return unsaved
	}
	l.session.Instances.EndTurn()
	l.agent.recent.add(t.uses, l.session.Instances)
	return l.client.Results(results)
}

// keep adds the model's turn to the conversation, and reports whether it has
// calls that are not the bridge's.
func (l *loop) keep(response *claude.Response) (foreign bool, err error) {
	var content []json.RawMessage
	var text strings.Builder
	for _, block := range response.Content {
		switch {
		case block.Type == "text":
			text.WriteString(rawjson.Text(block.JSON, "text"))
		case block.Type != "tool_use":
		case l.client.Local(rawjson.Text(block.JSON, "name")):
			block.JSON = l.client.Returns(block.JSON)
		default:
			foreign = true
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
	if err := l.conversation.record(EntryMessage, translate.Message("assistant", content...)); err != nil {
		return foreign, err
	}
	usage := response.Usage()
	return foreign, l.conversation.record(EntryTokens, rawjson.Number(usage.Prompt()+usage.Output))
}

// halt says how a turn that runs no call ends the run; nil goes on.
func (l *loop) halt(response *claude.Response, foreign bool) error {
	reason := response.StopReason
	if err := l.conversation.answerOpen("not run: " + stoppedFor(reason).Error()); err != nil {
		return err
	}
	switch {
	case reason == "pause_turn" && l.keepsHistory:
		return nil
	case reason == "end_turn" || reason == "stop_sequence" || reason == "tool_use" && foreign:
		return &stop{reason: reason}
	}
	return unfinished(response)
}
