package agent

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// ask gets the model's next turn. Its calls are queued as they arrive, in a
// turn that the caller must commit or void. A request that the API rejects for
// something that the bridge put there is sent again without that.
func (l *loop) ask(ctx context.Context) (*claude.Response, *turn, error) {
	const mostChanges = 30
	for changes := 0; ; changes++ {
		var t *turn
		response, err := l.retry(ctx, func() (response *claude.Response, err error) {
			response, t, err = l.stream(ctx)
			return response, err
		})
		failure := rejection(err)
		if failure == nil || changes == mostChanges {
			return response, t, l.explainMissingModel(err)
		}
		changed, unsaved := l.removeRejected(failure)
		if unsaved != nil {
			return nil, nil, unsaved
		}
		if changed == "" {
			return nil, nil, l.giveUp(failure)
		}
		l.session.Caller.Notify(changed)
		l.mayDropThinking = true
		l.layOut()
	}
}

// explainMissingModel adds the next step where a server such as Ollama lacks the default model.
func (l *loop) explainMissingModel(err error) error {
	failure, ok := errors.AsType[*claude.Error](err)
	missing := ok && failure.Status == http.StatusNotFound && mentions(failure, claude.DefaultModel)
	if missing && l.keepsHistory && l.api.MayServeOthers() {
		return fmt.Errorf("%w; %s", err, nameTheModel())
	}
	return err
}

// giveUp explains a rejection. If the open prompt is to blame, the next one will go without it.
func (l *loop) giveUp(failure *claude.Error) error {
	c := l.conversation
	if mentions(failure, "does not support tools") {
		return fmt.Errorf("%w; choose another model, or use it without tools: %s",
			failure, advice.Pick("pass --tool-choice none", `set Request.ToolChoice to "none"`))
	}
	if forces(l.fields.Get("tool_choice")) && !aboutMessages(failure) {
		return fmt.Errorf("%w. The newest models refuse a forced tool choice: use auto, or a model that takes it, "+
			"such as claude-sonnet-4-6 or claude-opus-4-5", failure)
	}
	if !l.keepsHistory || !aboutMessages(failure) || c.openPrompt() == len(c.Messages) {
		return failure
	}
	if err := c.Record(EntryDeclined, rawjson.String(declinedByAPI)); err != nil {
		return err
	}
	return fmt.Errorf("%w. If the conversation goes on with another prompt, this one is left out", failure)
}

func (l *loop) stream(ctx context.Context) (*claude.Response, *turn, error) {
	in := l.newIncoming(ctx)
	response, err := l.api.Stream(ctx, l.request(l.fields, l.prompt.compacted), in.observe)
	if err != nil {
		in.abandon(errors.New("the model's turn broke off"))
		return response, nil, err
	}
	for _, u := range in.held {
		in.turn.add(u)
	}
	return response, in.turn, nil
}

func (l *loop) request(fields rawjson.Object, compaction bool) claude.Request {
	l.prompt.update(l.conversation.Messages)
	return l.requestFor(l.prompt, fields, compaction)
}

func (l *loop) requestFor(p *prompt, fields rawjson.Object, compaction bool) claude.Request {
	request := claude.Request{Body: p.body(fields), Header: l.header, Stall: l.limits.Stall}
	if !l.keepsHistory {
		return request
	}
	betas := l.conversation.Betas
	if compaction && !slices.Contains(betas, compactionBeta) {
		betas = append(slices.Clip(betas), compactionBeta)
	}
	if l.remarks && !slices.Contains(betas, remarksBeta) {
		betas = append(slices.Clip(betas), remarksBeta)
	}
	if len(betas) > 0 {
		request.Header = http.Header{"Anthropic-Beta": {strings.Join(betas, ",")}}
	}
	return request
}

// retry repeats send while its failure may pass. It bills each answer, whole or not.
func (l *loop) retry(ctx context.Context, send func() (*claude.Response, error)) (*claude.Response, error) {
	for failures := 1; ; failures++ {
		if err := l.meter.Check(); err != nil {
			return nil, err
		}
		if c := l.session.Caller; c.Activity {
			c.Emit(tool.Event{Type: tool.EventWait})
		}
		response, err := send()
		if response != nil {
			l.bill(response.Usage())
		}
		if err == nil {
			return response, nil
		}
		failure, fromAPI := errors.AsType[*claude.Error](err)
		if !fromAPI || tooLarge(failure) || !l.client.Retry() {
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
