package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Request is a task for the loop. It needs Credentials, and a Prompt or Messages.
type Request struct {
	Credentials claude.Credentials
	// Messages and then Prompt are added to the conversation.
	Prompt   string
	Messages []json.RawMessage
	// Conversation is continued if it is set.
	Conversation *Conversation

	// These replace the config's where they are set.
	Model, System string
	Limits        Limits // of which MaxTurns, RunTime, MaxCost and MaxTokens count
	NoDefer       bool

	// ToolChoice is auto, any, none or a tool's name.
	ToolChoice string
	NoParallel bool
}

// Run runs the agent loop to its end; see [Loop.Run]. The Result is nil if the run could not begin.
func (r *Router) Run(ctx context.Context, c *Caller, request Request) (*Result, error) {
	st, conversation := r.state.Load(), cmp.Or(request.Conversation, new(Conversation))
	model := cmp.Or(request.Model, conversation.Model, st.Model)
	limits, own := st.Limits, request.Limits
	limits.MaxTurns, limits.RunTime = cmp.Or(own.MaxTurns, limits.MaxTurns), cmp.Or(own.RunTime, limits.RunTime)
	limits.MaxCost, limits.MaxTokens = cmp.Or(own.MaxCost, limits.MaxCost), cmp.Or(own.MaxTokens, limits.MaxTokens)
	if err := cmp.Or(request.check(conversation), c.checkRules()); err != nil {
		return nil, err
	}
	if limits.MaxCost > 0 && !claude.LookUp(model, st.Models).Priced() {
		return nil, Usagef(`a cost limit needs a price, and none is known for %s; add one under "models" in the config`, model)
	}
	api, err := claude.New(request.Credentials)
	if err != nil {
		return nil, UsageError{err}
	}
	loop := &Loop{Router: r, Caller: c, API: api, Conversation: conversation, Limits: limits}
	if conversation.Tools == nil {
		loop.Offered, err = r.begin(ctx, c, conversation, request, model)
	} else {
		loop.Offered, err = resume(c, conversation, request, model)
	}
	if err != nil {
		return nil, err
	}
	if err := request.addTo(conversation); err != nil {
		return nil, err
	}
	fields := rawjson.Object{{Key: "model", Value: rawjson.String(model)}, {Key: "max_tokens", Value: rawjson.Number(limits.MaxTokens)}}
	if choice := request.choice(); choice != nil && len(loop.Offered) > 0 {
		fields.Set("tool_choice", choice)
	}
	loop.Fields = fields.JSON()
	c.emit(Event{Type: "start", ID: conversation.ID, Text: model})
	return loop.Run(ctx)
}

func (q Request) check(conversation *Conversation) error {
	if own := q.Limits; own.MaxTurns < 0 || own.RunTime < 0 || own.MaxCost < 0 || own.MaxTokens < 0 {
		return Usagef("a limit cannot be negative")
	}
	for i, message := range q.Messages {
		if rawjson.Check(message) != nil || rawjson.Text(message, "role") == "" || rawjson.Get(message, "content") == nil {
			return Usagef(`message %d must be a JSON object with a "role" and a "content"`, i+1)
		}
	}
	if strings.TrimSpace(q.Prompt) == "" && len(q.Messages) == 0 && len(conversation.Messages) == 0 {
		return Usagef("the prompt is empty; say what Claude should do")
	}
	return nil
}

func (q Request) forced() string {
	if slices.Contains([]string{"auto", "any", "none"}, q.ToolChoice) {
		return ""
	}
	return q.ToolChoice
}

func (q Request) choice() json.RawMessage {
	if q.ToolChoice == "" && !q.NoParallel {
		return nil
	}
	choice := rawjson.Object{{Key: "type", Value: rawjson.String(cmp.Or(q.ToolChoice, "auto"))}}
	if q.forced() != "" {
		choice = rawjson.Object{{Key: "type", Value: rawjson.String("tool")}, {Key: "name", Value: rawjson.String(q.forced())}}
	}
	if q.NoParallel && q.ToolChoice != "none" {
		choice.Set("disable_parallel_tool_use", json.RawMessage("true"))
	}
	return choice.JSON()
}

func (q Request) addTo(conversation *Conversation) error {
	for _, message := range q.Messages {
		if err := conversation.record(EntryMessage, rawjson.Clean(message)); err != nil {
			return err
		}
	}
	if err := conversation.Settle(); err != nil {
		return err
	}
	if strings.TrimSpace(q.Prompt) != "" {
		return conversation.record(EntryMessage, translate.Message("user", translate.TextBlock(q.Prompt)))
	}
	if len(q.Messages) == 0 && rawjson.Text(conversation.Messages[len(conversation.Messages)-1], "role") != "user" {
		return Usagef("the conversation has had its answer; give a prompt to go on")
	}
	return nil
}

// begin freezes a new conversation's tools and system text, and returns the tools' names.
func (r *Router) begin(ctx context.Context, c *Caller, conversation *Conversation, request Request, model string) ([]string, error) {
	deferral := DeferIfMany
	if request.NoDefer {
		deferral = DeferNever
	}
	set, err := r.tools(ctx, c, deferral, request.forced())
	if err != nil {
		return nil, err
	}
	names := make([]string, len(set.Offers))
	for i, offer := range set.Offers {
		names[i] = offer.Name
	}
	if forced := request.forced(); forced != "" && !slices.Contains(names, forced) {
		return nil, r.UnknownTool(ctx, c, forced)
	}
	setup := Setup{Model: model, Servers: c.Servers}
	var system []json.RawMessage
	for _, text := range []string{cmp.Or(request.System, r.state.Load().System), set.Instructions} {
		if strings.TrimSpace(text) != "" {
			system = append(system, translate.TextBlock(text))
			setup.System = rawjson.Array(system...)
		}
	}
	return names, cmp.Or(conversation.record(EntrySetup, rawjson.Marshal(setup)), conversation.record(EntryTools, set.JSON()))
}

// resume checks that a request fits what was frozen, and returns the tools' names.
func resume(c *Caller, conversation *Conversation, request Request, model string) ([]string, error) {
	const frozen = "a conversation's tools and system text are fixed at its start"
	if system := rawjson.List(conversation.System); request.System != "" && (system == nil || rawjson.Text(system[0], "text") != request.System) {
		return nil, Usagef("%s; leave out --system, or start a new one", frozen)
	}
	if len(c.Servers) == 0 {
		c.Servers = conversation.Servers
	}
	var names []string
	loaded := request.forced() == ""
	for definition := range rawjson.Items(conversation.Tools) {
		names = append(names, rawjson.Text(definition, "name"))
		loaded = loaded || names[len(names)-1] == request.forced() && !rawjson.Bool(definition, "defer_loading")
	}
	if !loaded {
		return nil, Usagef("%s, and %s was not loaded then; force it in a new one", frozen, request.forced())
	}
	if model != conversation.Model {
		setup := conversation.Setup
		setup.Model = model
		if err := conversation.record(EntrySetup, rawjson.Marshal(setup)); err != nil {
			return nil, err
		}
	}
	return names, conversation.Settle()
}
