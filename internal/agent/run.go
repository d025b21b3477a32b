package agent

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/mcpbridge/mcpbridge/bridge/agent"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Run runs the loop to its end. The Result is nil if the request is wrong as it
// stands. Otherwise there is one even with an error, which reports a failure of
// the API or of saving; reaching a limit is no error.
func (a *Agent) Run(ctx context.Context, c *tool.Caller, request Request) (*Result, error) {
	conversation := history{cmp.Or(request.Conversation, new(Conversation))}
	if err := checkRun(request, conversation); err != nil {
		return nil, err
	}
	c, err := withProfile(c, conversation)
	if err != nil {
		return nil, err
	}
	before := conversation.choices()
	chosen := a.choicesFor(c, request, before)
	l, err := a.loopFor(ctx, c, request, chosen)
	if err != nil {
		return nil, err
	}
	if err := l.checkAttached(request.Messages); err != nil {
		return nil, err
	}
	further, err := l.fit(c, chosen.Request)
	if err != nil {
		return nil, err
	}
	if err := l.checkBudget(further, toolChoice(request)); err != nil {
		return nil, err
	}
	ctx, cancel := l.limitTime(ctx)
	defer cancel()
	l.meter = a.startMeter(c, chosen.Model, conversation.ID, request.Limits.DailyCost)
	defer l.endMeter()
	if err := l.meter.Check(); err != nil { // before a server starts or the prompt is saved
		return l.end(ctx, err)
	}

	var offered offering
	var current *Toolset // what a resumed conversation would have if it began now
	if conversation.Tools == nil {
		offered, err = a.begin(ctx, c, conversation, request, chosen)
	} else {
		c = withServers(c, conversation.Servers)
		offered = offeredIn(conversation.Tools)
		err = resume(conversation, request)
		if err == nil && !request.Compact {
			current, err = a.toolsForRun(ctx, c, request)
		}
	}
	if err != nil && ctx.Err() != nil { // while it waited for the servers
		return l.end(ctx, context.Cause(ctx))
	}
	if err != nil {
		return nil, err
	}
	if err := addPrompt(request, conversation, c); err != nil {
		return nil, err
	}
	if err := conversation.choose(chosen); err != nil {
		return nil, err
	}

	l.keepsHistory = true
	l.setUp(c, conversation, offered, l.fieldsFor(request, further, conversation))
	if err := l.catchUp(current); err != nil {
		return nil, err
	}
	if err := l.tellFormat(); err != nil {
		return nil, err
	}
	if request.NoStore {
		l.shortener.KeepInMemory()
		defer l.shortener.ForgetAfter(0)
	}
	c.Emit(tool.Event{Type: tool.EventStart, ID: conversation.ID, Text: l.result.Model})
	run := l.run
	if request.Compact {
		run = l.compactNow
	}
	result, err := run(ctx)
	// A model or a field that the API does not take must not stay with the conversation.
	if failure, ok := errors.AsType[*claude.Error](err); ok && result.Turns == 0 && mayBeAChoice(failure) {
		err = errors.Join(err, conversation.choose(before))
	}
	return result, err
}

func mayBeAChoice(failure *claude.Error) bool {
	switch failure.Status {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound:
		return !aboutMessages(failure)
	}
	return false
}

func (a *Agent) loopFor(ctx context.Context, c *tool.Caller, request Request, chosen choices) (*loop, error) {
	if err := agent.CheckRequest(chosen.Request, chosen.Betas); err != nil {
		return nil, err
	}
	if err := a.gate.Check(c); err != nil {
		return nil, err
	}
	api, err := a.opts.API.New(request.Credentials)
	if err != nil {
		return nil, tool.UsageError{Err: err}
	}
	return a.newLoop(c, api, chosen.Model, a.lookUp(ctx, api, chosen.Model, chosen.Request), request.Limits)
}

// fieldsFor returns the first request without its tools, system and messages.
func (l *loop) fieldsFor(request Request, further rawjson.Object, conversation history) rawjson.Object {
	var fields rawjson.Object
	fields.Set("model", rawjson.String(l.result.Model))
	fields.Set("max_tokens", rawjson.Number(l.limits.MaxTokens))
	if choice := toolChoice(request); choice != nil && hasTools(conversation.Tools) {
		fields.Set("tool_choice", choice)
	}
	for key, value := range rawjson.Members(further.JSON()) {
		if key != "tools" && !rawjson.Absent(value) {
			fields.Set(key, value)
		}
	}
	if id := conversation.container(); id != nil && rawjson.Get(request.Request, "container") == nil {
		useContainer(&fields, id)
	}
	return fields
}

// withServers returns c, or a copy with the conversation's choice of servers if c makes none.
func withServers(c *tool.Caller, servers []string) *tool.Caller {
	if len(c.Servers) > 0 || len(servers) == 0 {
		return c
	}
	narrowed := *c
	narrowed.Servers = servers
	return &narrowed
}
