package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/panics"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A loop is one run: ask the model, run its calls, repeat.
type loop struct {
	agent  *Agent
	api    *claude.Client
	client Client
	limits Limits
	model  claude.Model
	meter  *Meter
	format *format // nil unless the answer has a schema
	// maxTokensSet is true if someone chose limits.MaxTokens, and remarks while the bridge asks for the model's.
	maxTokensSet, remarks bool
	// keepsHistory is true if the conversation is the bridge's to keep. It can then
	// be compacted, go on after a pause, and hold documents.
	keepsHistory bool

	session      *gate.Session
	conversation history
	// fields is the request without its tools, system and messages.
	fields rawjson.Object
	header http.Header
	prompt *prompt
	// deferring is true while some of the bridge's tools are deferred.
	deferring bool
	// mayDropThinking is true if the client allows that, or once the bridge itself had to change a request.
	mayDropThinking bool

	shortener   *builtin.Shortener
	catalogs    map[string]*gate.Catalog // as last looked at for new tools, by server
	serverCalls map[string]*use          // those that the API runs, by id
	lastUses    []*use                   // those of the latest turn that ran
	unavailable []gate.Failure           // the servers that failed the latest call to them
	suspended   error                    // why a call was refused while the config was broken
	paused      string                   // the text of the turns that the next one continues
	failures    repeats
	compactFrom int // the turn before which no compaction is tried
	result      Result
}

// newLoop returns a loop under the caller's own limits and, where those are silent, the config's.
// None is above that of the caller's profile.
func (a *Agent) newLoop(c *tool.Caller, api *claude.Client, name string, model claude.Model, own Limits) (*loop, error) {
	settings := a.SettingsFor(c)
	wanted := own.Or(settings.Limits)
	limits := wanted.Within(settings.ByProfile[c.Profile].Limits)
	if limits != wanted {
		c.Notify(fmt.Sprintf("this run asks for more than the limits of profile %q, and keeps to those", c.Profile))
	}
	l := &loop{
		agent:       a,
		api:         api,
		client:      ownClient{},
		limits:      limits,
		model:       model,
		failures:    make(repeats),
		catalogs:    make(map[string]*gate.Catalog),
		serverCalls: make(map[string]*use),
		result:      Result{Model: name, Denied: []Denial{}},
	}
	l.maxTokensSet = settings.maxTokensSet || own.MaxTokens > 0 || settings.ByProfile[c.Profile].Limits.MaxTokens > 0
	if l.model.Priced() {
		l.result.Cost = new(float64)
	} else if l.limits.MaxCost > 0 {
		return nil, tool.Usagef("a cost limit needs a price, and none is known for %s; add one %s",
			name, advice.Pick(`under "models" in the config`, "to Config.Models"))
	}
	return l, nil
}

// lookUp asks the API about a model only where the table lacks it, or the answer decides a field of the request.
func (a *Agent) lookUp(ctx context.Context, api *claude.Client, name string, request json.RawMessage) claude.Model {
	var info json.RawMessage
	if !claude.Known(name) || rawjson.Get(request, "thinking") != nil || rawjson.Get(request, "output_config") != nil {
		info = a.models.Describe(ctx, api, name)
	}
	return api.Model(name, a.settings.Load().Models, info)
}

func (l *loop) limitTime(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, l.limits.RunTime, outOfTime(l.limits.RunTime))
}

// setUp gives the loop its conversation, in which the model may call the tools that are offered.
func (l *loop) setUp(c *tool.Caller, conversation history, offered offering, fields rawjson.Object) {
	fields.Set("stream", json.RawMessage("true"))
	l.fields = fields
	l.conversation = conversation
	l.deferring = offered.deferring
	l.shortener = l.agent.results.Shortener(c)
	l.session = &gate.Session{
		Caller:       c,
		Authority:    tool.Authority{Origin: tool.Model, Offered: offered.names},
		Conversation: conversation.ID,
		Grants:       conversationGrants{conversation},
		Instances:    l.agent.instancesFor(conversation),
	}
	l.layOut()
}

// layOut starts the prompt anew. Call it after any change to the conversation other than a new message.
func (l *loop) layOut() {
	l.prompt = newPrompt(l.conversation, l.fields, l.plainView(l.conversation.Tools))
}

// run returns a Result even with an error, which reports a failure of the API
// or of saving. Reaching a limit is no error.
func (l *loop) run(ctx context.Context) (*Result, error) {
	var err error
	for err == nil {
		err = l.step(ctx)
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
	l.noteText(response)
	foreign, err := l.keep(response)
	if err == nil {
		err = l.carry(response)
	}
	if err != nil || response.StopReason != "tool_use" || len(t.uses) == 0 {
		t.discard(stoppedFor(response.StopReason))
		if err != nil {
			return err
		}
		return l.halt(response, foreign)
	}
	if err := l.runCalls(t); err != nil {
		return err
	}
	if l.session.Stopped() {
		return &stop{reason: StopDeclined, why: "the run was stopped at a declined call"}
	}
	if foreign {
		return &stop{reason: response.StopReason}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := l.offerNewTools(ctx, t.uses); err != nil {
		return err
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
	var unflushed, unsaved error
	beforeWrite := func() { // or a power cut could make a resumed run repeat the write
		if unflushed = panics.Catch(&l.agent.opts.Log, l.conversation.Flush); unflushed != nil {
			t.void(unflushed)
		}
	}
	t.commit(beforeWrite, func(result json.RawMessage) {
		if err := l.conversation.Record(EntryResult, result); err != nil {
			unsaved = err
			t.void(err) // what cannot be saved must not run
		}
	})
	results := t.wait()
	l.lastUses = t.uses
	for _, u := range t.uses {
		reached := func(failure gate.Failure) bool { return slices.Contains(u.servers, failure.Server) }
		l.unavailable = append(slices.DeleteFunc(l.unavailable, reached), u.unavailable...)
		l.suspended = cmp.Or(l.suspended, u.suspended)
		for _, denial := range u.denials {
			if !slices.Contains(l.result.Denied, denial) {
				l.result.Denied = append(l.result.Denied, denial)
			}
		}
	}
	if err := cmp.Or(unflushed, unsaved); err != nil {
		return err
	}
	l.session.Instances.EndTurn()
	l.agent.recent.add(t.uses, l.session.Instances)
	return l.client.Results(results)
}

// halt says how a turn that runs no call ends the run; nil goes on.
func (l *loop) halt(response *claude.Response, foreign bool) error {
	reason := response.StopReason
	finished := (reason == "end_turn" || reason == "stop_sequence") && l.conversation.Progress().Open == nil
	if err := l.conversation.AnswerOpenCalls("not run: " + stoppedFor(reason).Error()); err != nil {
		return err
	}
	if finished {
		if err := l.checkAnswer(); err != nil {
			return err
		}
	}
	switch {
	case reason == "pause_turn" && l.keepsHistory:
		return nil
	case finished && l.suspended != nil:
		return &stop{reason: reason, why: l.suspended.Error()}
	case finished && len(l.unavailable) > 0:
		return &stop{reason: reason, why: "the last call to a server failed: " + l.unavailable[0].Error()}
	case finished || reason == "tool_use" && foreign:
		return &stop{reason: reason}
	}
	return unfinished(response)
}
