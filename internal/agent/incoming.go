package agent

import (
	"context"
	"errors"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// An incoming is one answer of the model's while it streams.
type incoming struct {
	loop *loop
	ctx  context.Context
	turn *turn
	seen map[string]bool // the ids of its calls

	// Where another model may take over, no call starts before the answer is whole.
	holding bool
	held    []*use
}

func (l *loop) newIncoming(ctx context.Context) *incoming {
	return &incoming{
		loop:    l,
		ctx:     ctx,
		turn:    l.newTurn(ctx),
		seen:    make(map[string]bool),
		holding: !rawjson.Absent(l.fields.Get("fallbacks")),
	}
}

func (l *loop) newTurn(ctx context.Context) *turn {
	return l.agent.newTurn(ctx, l.session, resultRules{
		documents:  l.keepsHistory,
		references: l.deferring,
		pages:      l.model.MostPages(),
		context:    l.model.Context,
		shortener:  l.shortener,
	})
}

func (in *incoming) abandon(reason error) {
	in.turn.discard(reason)
	in.held = nil
}

func (in *incoming) observe(event claude.Event) error {
	switch {
	case event.Type == "message_start":
		if err := in.loop.checkAnswerer(rawjson.Text(event.Data, "message", "model")); err != nil {
			return err
		}
	case event.Type == "content_block_start":
		block := rawjson.Get(event.Data, "content_block")
		in.prestart(block)
		in.emitActivity(block)
	case event.Type == "content_block_delta":
		in.emitDelta(event)
	case event.Block == nil:
	case event.Block.Type == "tool_use":
		if err := in.take(event.Block); err != nil {
			return err
		}
	case event.Block.Type == "fallback":
		in.abandon(errors.New("another model took over the turn"))
		in.turn = in.loop.newTurn(in.ctx)
	case in.loop.keepsHistory:
		in.emitServerTool(event.Block)
	}
	return in.loop.client.Event(event)
}

func (in *incoming) take(block *claude.Block) error {
	u := readUse(block.JSON)
	if u.id == "" || in.seen[u.id] {
		return &claude.Error{Message: "the API's stream has a tool_use without an id of its own"}
	}
	in.seen[u.id] = true
	if block.BadInput {
		u.err = errors.New("its input was not a whole JSON object; send the call again")
	}
	if in.loop.forbidsCalls() { // which a server such as Ollama does not enforce
		u.err = errors.New("the tool choice is none, so no tool may be called; answer without one")
	}
	switch {
	case !in.loop.client.Local(u.name):
	case in.holding:
		in.held = append(in.held, u)
	default:
		in.turn.add(u)
	}
	return nil
}

// prestart lets an idle server start while the model is still writing its call.
func (in *incoming) prestart(block []byte) {
	session := in.loop.session
	name := rawjson.Text(block, "name")
	if typeOf(block) == "tool_use" && session.Authority.Covers(name) {
		in.loop.agent.gate.Prestart(session.Caller, name)
	}
}

// emitActivity says what kind of block the model has begun, where that gives no text to show.
func (in *incoming) emitActivity(block []byte) {
	c := in.loop.session.Caller
	if !c.Activity {
		return
	}
	switch kind := typeOf(block); {
	case strings.HasSuffix(kind, "thinking"):
		c.Emit(tool.Event{Type: tool.EventThink})
	case strings.HasSuffix(kind, "tool_use"):
		c.Emit(tool.Event{Type: tool.EventWrite, Tool: rawjson.Text(block, "name")})
	}
}

func (in *incoming) emitDelta(event claude.Event) {
	c := in.loop.session.Caller
	if c.Events == nil {
		return
	}
	delta := rawjson.Parse(rawjson.Get(event.Data, "delta"))
	for _, kind := range []tool.EventType{tool.EventText, tool.EventThinking} {
		if text := delta.Text(string(kind)); text != "" {
			c.Emit(tool.Event{Type: kind, Text: text})
		}
	}
}

// emitServerTool reports the calls that the API runs itself, such as a web search, like any others.
func (in *incoming) emitServerTool(block *claude.Block) {
	l := in.loop
	switch {
	case strings.HasSuffix(block.Type, "_tool_use"):
		u := readUse(block.JSON)
		l.serverCalls[u.id] = u
		l.session.Caller.Emit(tool.Event{Type: tool.EventCall, ID: u.id, Tool: u.name, Input: u.input})
	case strings.HasSuffix(block.Type, "_tool_result"):
		id, content := rawjson.Text(block.JSON, "tool_use_id"), rawjson.Get(block.JSON, "content")
		event := tool.Event{Type: tool.EventResult, ID: id, Content: content, Text: rawjson.Text(content, "error_code")}
		event.IsError = event.Text != "" || rawjson.Bool(block.JSON, "is_error")
		if u := l.serverCalls[id]; u != nil {
			event.Tool = u.name
			event.Input = u.input
		}
		l.session.Caller.Emit(event)
	}
}
