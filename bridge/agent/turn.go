package agent

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/panics"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A use is a tool_use block, and in time its answer.
type use struct {
	id, name string
	input    json.RawMessage
	err      error // why it must not run

	result json.RawMessage
	server string
	denial *Denial
	// An error result has its first text, and a digest of the whole, which may have been shortened.
	failure string
	digest  [sha256.Size]byte
}

func readUse(block json.RawMessage) *use {
	fields := rawjson.Parse(block)
	u := &use{id: fields.Text("id"), name: fields.Text("name"), input: fields.Get("input")}
	if rawjson.Bool(fields.Get("incomplete")) {
		u.err = errors.New("the block is incomplete")
	}
	return u
}

func stoppedFor(reason string) error {
	return fmt.Errorf("the model's turn stopped for %s, so the call may be incomplete", reason)
}

// A turn takes one assistant turn's calls to the gate, and makes their tool_results.
type turn struct {
	agent     *Agent
	ctx       context.Context
	cancel    context.CancelCauseFunc
	caller    *tool.Caller
	batch     *gate.Batch
	documents bool // a result may hold one
	uses      []*use
	fileBytes atomic.Int64

	mu       sync.Mutex
	answered func(result json.RawMessage) // set by commit
	early    []json.RawMessage            // results from before the commit
}

func (a *Agent) newTurn(ctx context.Context, session *gate.Session, documents bool) *turn {
	t := &turn{agent: a, caller: session.Caller, documents: documents}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	t.batch = a.gate.NewBatch(t.ctx, session)
	return t
}

// add queues a call, and does not wait.
func (t *turn) add(u *use) {
	t.uses = append(t.uses, u)
	request := gate.Request{ID: u.id, Name: u.name, Arguments: u.input, Mend: mend, Refusal: u.err}
	t.batch.Add(request, func(ending gate.Ending) {
		err := panics.Catch(&t.agent.opts.Log, func() error { return t.answer(u, ending) })
		if u.result == nil {
			u.failure = fmt.Sprintf("the call's outcome was %q, but its result cannot be shown: %v", ending.Record.Outcome, err)
			u.result = errorResult(u.id, u.failure)
		}
		if err := panics.Catch(&t.agent.opts.Log, func() error { return t.deliver(u.result) }); err != nil {
			t.void(err)
		}
	})
}

// answer fills in u from the way that its call ended.
func (t *turn) answer(u *use, ending gate.Ending) error {
	u.server = ending.Record.Server
	raw := ending.Result
	if ending.Err != nil {
		raw = tool.ErrorResult(ending.Err)
	}
	if ending.Refused != "" {
		u.denial = &Denial{Tool: ending.Refused, Decision: ending.Record.Decision, Reason: ending.Err.Error()}
	}
	content, isError, err := t.content(ending.Record.Invocation, raw)
	if err != nil {
		return err
	}
	u.result = translate.ToolResult(u.id, content, isError)
	if isError {
		u.failure = rawjson.Text(content[0], "text")
		u.digest = sha256.Sum256(raw)
	}
	t.caller.Emit(tool.Event{
		Type:    tool.EventResult,
		ID:      u.id,
		Tool:    u.name,
		Input:   u.input,
		IsError: isError,
		Text:    u.failure,
		Millis:  float64(ending.Record.Duration.Microseconds()) / 1000,
	})
	return nil
}

func (t *turn) content(call tool.Invocation, raw json.RawMessage) (content []json.RawMessage, isError bool, err error) {
	if call.Tool == builtin.SearchTool {
		result := translate.ReadResult(raw)
		if !result.IsError && len(result.Parts) == 1 {
			content = builtin.References(result.Parts[0].Text)
		}
		if content != nil {
			return content, false, nil
		}
	}
	return translate.Convert(t.ctx, raw, translate.Options{
		NoDocuments: !t.documents,
		Admit:       t.admitFile,
		InlineBytes: t.agent.settings.Load().Limits.InlineBytes,
		Shorten:     func(text string) string { return t.agent.results.Shorten(t.caller, call, text) },
	})
}

// One turn's files are bounded so that a request can always be compacted before
// it outgrows the API's limits. A small file counts as a share, to bound their number.
const (
	turnFileBytes = 10 << 20
	turnFiles     = 40
)

func (t *turn) admitFile(size int) bool {
	share := int64(max(size, turnFileBytes/turnFiles))
	if t.fileBytes.Add(share) <= turnFileBytes {
		return true
	}
	t.fileBytes.Add(-share)
	return false
}

func (t *turn) deliver(result json.RawMessage) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.answered == nil {
		t.early = append(t.early, result)
		return nil
	}
	t.answered(result)
	return nil
}

// commit lets every call run, and hands each result to answered as it comes.
func (t *turn) commit(answered func(result json.RawMessage)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.answered = answered
	for _, result := range t.early {
		answered(result)
	}
	t.batch.Commit()
}

// void stops the calls that started early, and keeps the others from starting.
func (t *turn) void(reason error) { t.cancel(reason) }

// wait returns a result for each call, in order.
func (t *turn) wait() []json.RawMessage {
	t.batch.Wait()
	t.cancel(nil)
	results := make([]json.RawMessage, len(t.uses))
	for i, u := range t.uses {
		results[i] = u.result
	}
	return results
}
