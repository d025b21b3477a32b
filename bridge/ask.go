package bridge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// ask gets the model's next turn. Its calls are queued as they arrive, in a
// turn that the caller must commit or void.
func (l *Loop) ask(ctx context.Context, fields rawjson.Object) (*claude.Response, *turn, error) {
	var t *turn
	response, err := l.retry(ctx, func() (*claude.Response, error) {
		t = l.Router.newTurn(ctx, l.Caller)
		l.turn.Store(t)
		seen := make(map[string]bool)
		response, err := l.API.Stream(ctx, l.request(fields, l.prompt.compacted), func(event claude.Event) error { return l.observe(event, t, seen) })
		if err != nil {
			t.void(errors.New("the model's turn broke off"))
			t.wait()
		}
		return response, err
	})
	if refusal, ok := errors.AsType[*claude.Error](err); ok && refusal.Status == http.StatusBadRequest && forces(fields.Get("tool_choice")) {
		err = fmt.Errorf("%w. The newest models refuse a forced tool choice: use auto, or a model that takes it, such as claude-sonnet-4-6 or claude-opus-4-5", err)
	}
	return response, t, err
}

func (l *Loop) request(fields rawjson.Object, compaction bool) claude.Request {
	l.prompt.update(l.Conversation.Messages)
	header := l.Header
	if compaction && !l.Hosted {
		header = http.Header{"Anthropic-Beta": {compactionBeta}}
	}
	return claude.Request{Body: l.prompt.body(fields), Header: header, Stall: l.Limits.Stall}
}

func (l *Loop) observe(event claude.Event, t *turn, seen map[string]bool) error {
	if event.Type == "content_block_delta" && l.Caller.Events != nil {
		delta := rawjson.Parse(rawjson.Get(event.Data, "delta"))
		for _, kind := range []string{"text", "thinking"} {
			if text := delta.Text(kind); text != "" {
				l.Caller.Events(Event{Type: kind, Text: text})
			}
		}
	}
	if block := event.Block; block != nil && block.Type == "tool_use" {
		u := readUse(block.JSON)
		if u.id == "" || seen[u.id] {
			return &claude.Error{Message: "the API's stream has a tool_use without an id of its own"}
		}
		if seen[u.id] = true; block.BadInput {
			u.err = errors.New("its input was not a whole JSON object; send the call again")
		}
		if l.Relay == nil || l.Relay.Local(u.name) {
			t.queue(t.add(u))
		}
	}
	if l.Relay != nil {
		return l.Relay.Event(event)
	}
	return nil
}

// retry repeats send while its failure may pass, and bills the answer.
func (l *Loop) retry(ctx context.Context, send func() (*claude.Response, error)) (*claude.Response, error) {
	for failures := 1; ; failures++ {
		response, err := send()
		if err == nil {
			usage := response.Usage()
			if l.result.Usage.Add(usage); l.result.Cost != nil {
				*l.result.Cost += l.model.Cost(usage)
			}
			if billed := l.Router.opts.Billed; billed != nil {
				billed(usage)
			}
			return response, nil
		}
		failure, ok := errors.AsType[*claude.Error](err)
		if !ok || l.Relay != nil && !l.Relay.Retry() {
			return nil, err
		}
		delay, worthIt := failure.RetryAfter(failures)
		switch {
		case !worthIt && delay > 0:
			return nil, fmt.Errorf("%w; it asks for a wait of %v, so try again then", err, delay)
		case !worthIt:
			return nil, err
		case failures > l.Limits.Retries:
			return nil, fmt.Errorf("%w; gave up after %d tries", err, failures)
		}
		l.Caller.emit(Event{Type: "retry", Text: err.Error(), Millis: float64(delay.Milliseconds())})
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
