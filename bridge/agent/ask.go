package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// ask gets the model's next turn. Its calls are queued as they arrive, in a
// turn that the caller must commit or void.
func (l *loop) ask(ctx context.Context) (*claude.Response, *turn, error) {
	var t *turn
	response, err := l.retry(ctx, func() (*claude.Response, error) {
		t = l.agent.newTurn(ctx, l.session, l.keepsHistory)
		seen := make(map[string]bool)
		observe := func(event claude.Event) error { return l.observe(event, t, seen) }
		response, err := l.api.Stream(ctx, l.request(l.fields, l.prompt.compacted), observe)
		if err != nil {
			t.void(errors.New("the model's turn broke off"))
			t.wait()
		}
		return response, err
	})
	refusal, refused := errors.AsType[*claude.Error](err)
	if refused && refusal.Status == http.StatusBadRequest && forces(l.fields.Get("tool_choice")) {
		err = fmt.Errorf("%w. The newest models refuse a forced tool choice: use auto, or a model that takes it, "+
			"such as claude-sonnet-4-6 or claude-opus-4-5", err)
	}
	return response, t, err
}

func (l *loop) request(fields rawjson.Object, compaction bool) claude.Request {
	l.prompt.update(l.conversation.Messages)
	request := claude.Request{Body: l.prompt.body(fields), Header: l.header, Stall: l.limits.Stall}
	if compaction && l.keepsHistory {
		request.Header = http.Header{"Anthropic-Beta": {compactionBeta}}
	}
	return request
}

func (l *loop) observe(event claude.Event, t *turn, seen map[string]bool) error {
	switch {
	case event.Type == "content_block_start":
		l.prestart(rawjson.Get(event.Data, "content_block"))
	case event.Type == "content_block_delta":
		l.emitDelta(event)
	case event.Block != nil && event.Block.Type == "tool_use":
		u := readUse(event.Block.JSON)
		if u.id == "" || seen[u.id] {
			return &claude.Error{Message: "the API's stream has a tool_use without an id of its own"}
		}
		seen[u.id] = true
		if event.Block.BadInput {
			u.err = errors.New("its input was not a whole JSON object; send the call again")
		}
		if l.client.Local(u.name) {
			t.add(u)
		}
	}
	return l.client.Event(event)
}

// prestart lets an idle server start while the model is still writing its call.
func (l *loop) prestart(block []byte) {
	name := rawjson.Text(block, "name")
	if rawjson.Text(block, "type") == "tool_use" && l.session.Authority.Covers(name) {
		l.agent.gate.Prestart(l.session.Caller, name)
	}
}

func (l *loop) emitDelta(event claude.Event) {
	c := l.session.Caller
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

// retry repeats send while its failure may pass, and bills the answer.
func (l *loop) retry(ctx context.Context, send func() (*claude.Response, error)) (*claude.Response, error) {
	for failures := 1; ; failures++ {
		response, err := send()
		if err == nil {
			l.bill(response.Usage())
			return response, nil
		}
		failure, fromAPI := errors.AsType[*claude.Error](err)
		if !fromAPI || !l.client.Retry() {
			return nil, err
		}
		delay, worthIt := failure.RetryAfter(failures)
		switch {
		case !worthIt && delay > 0:
			return nil, fmt.Errorf("%w; it asks for a wait of %v, so try again then", err, delay)
		case !worthIt:
			return nil, err
		case failures > l.limits.Retries:
			return nil, fmt.Errorf("%w; gave up after %d tries", err, failures)
		}
		l.session.Caller.Emit(tool.Event{Type: tool.EventRetry, Text: err.Error(), Millis: float64(delay.Milliseconds())})
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (l *loop) bill(usage claude.Usage) {
	l.result.Usage.Add(usage)
	if l.result.Cost != nil {
		*l.result.Cost += l.model.Cost(usage)
	}
	if billed := l.agent.opts.Billed; billed != nil {
		billed(usage)
	}
}
