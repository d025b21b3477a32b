package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Run runs the loop to its end. The Result is nil if the request is wrong as it
// stands. Otherwise there is one even with an error, which reports a failure of
// the API or of saving; reaching a limit is no error.
func (a *Agent) Run(ctx context.Context, c *tool.Caller, request Request) (*Result, error) {
	conversation := cmp.Or(request.Conversation, new(Conversation))
	l, err := a.loopFor(c, request, conversation)
	if err != nil {
		return nil, err
	}
	ctx, cancel := l.limitTime(ctx)
	defer cancel()

	var offered map[string]bool
	if conversation.Tools == nil {
		offered, err = a.begin(ctx, c, conversation, request, l.result.Model)
	} else {
		c = withServers(c, conversation.Servers)
		offered, err = resume(conversation, request, l.result.Model)
	}
	if err != nil && ctx.Err() != nil { // while it waited for the servers
		return l.end(ctx, context.Cause(ctx))
	}
	if err != nil {
		return nil, err
	}
	if err := request.addTo(conversation); err != nil {
		return nil, err
	}

	var fields rawjson.Object
	fields.Set("model", rawjson.String(l.result.Model))
	fields.Set("max_tokens", rawjson.Number(l.limits.MaxTokens))
	if choice := request.choice(); choice != nil && len(offered) > 0 {
		fields.Set("tool_choice", choice)
	}
	l.keepsHistory = true
	l.setUp(c, conversation, offered, fields)
	c.Emit(tool.Event{Type: tool.EventStart, ID: conversation.ID, Text: l.result.Model})
	return l.run(ctx)
}

func (a *Agent) loopFor(c *tool.Caller, request Request, conversation *Conversation) (*loop, error) {
	if err := request.check(conversation); err != nil {
		return nil, err
	}
	if err := a.gate.Check(c); err != nil {
		return nil, err
	}
	api, err := a.opts.API.New(request.Credentials)
	if err != nil {
		return nil, tool.UsageError{Err: err}
	}
	return a.newLoop(api, cmp.Or(request.Model, conversation.Model, a.settings.Load().Model), request.Limits)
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

// begin freezes a new conversation's tools and system text, and returns the tools' names.
func (a *Agent) begin(
	ctx context.Context, c *tool.Caller, conversation *Conversation, request Request, model string,
) (map[string]bool, error) {
	deferral := DeferIfMany
	if request.NoDefer {
		deferral = DeferNever
	}
	set, err := a.tools(ctx, c, deferral, request.forced())
	if err != nil {
		return nil, err
	}
	offered := set.names()
	if forced := request.forced(); forced != "" && !offered[forced] {
		return nil, a.gate.UnknownTool(ctx, c, direct, forced)
	}
	var system []json.RawMessage
	for _, text := range []string{cmp.Or(request.System, a.settings.Load().System), set.Instructions} {
		if strings.TrimSpace(text) != "" {
			system = append(system, translate.TextBlock(text))
		}
	}
	setup := Setup{Model: model, Servers: c.Servers}
	if system != nil {
		setup.System = rawjson.Array(system...)
	}
	if err := conversation.record(EntrySetup, rawjson.Marshal(setup)); err != nil {
		return nil, err
	}
	return offered, conversation.record(EntryTools, set.JSON())
}

// resume checks that a request fits what was frozen, and returns the tools' names.
func resume(conversation *Conversation, request Request, model string) (map[string]bool, error) {
	const frozen = "a conversation's tools and system text are fixed at its start"
	system := rawjson.List(conversation.System)
	if request.System != "" && (system == nil || rawjson.Text(system[0], "text") != request.System) {
		return nil, tool.Usagef("%s; leave out %s, or start a new one", frozen, advice.Pick("--system", "Request.System"))
	}
	offered := make(map[string]bool)
	forcedIsLoaded := false
	for definition := range rawjson.Items(conversation.Tools) {
		name := rawjson.Text(definition, "name")
		offered[name] = true
		if name == request.forced() {
			forcedIsLoaded = !rawjson.Bool(definition, "defer_loading")
		}
	}
	if request.forced() != "" && !forcedIsLoaded {
		return nil, tool.Usagef("%s, and %s was not loaded then; force it in a new one", frozen, request.forced())
	}
	if model != conversation.Model {
		if err := conversation.record(EntrySetup, rawjson.Marshal(Setup{Model: model})); err != nil {
			return nil, err
		}
	}
	if err := assumeRestarted(conversation); err != nil {
		return nil, err
	}
	return offered, conversation.CloseOpenCalls()
}
