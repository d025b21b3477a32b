package agent

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/definition"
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
	// servers and denials are its own, and those of the calls in its script.
	servers []string
	denials []Denial
	// unavailable are those that did not start for it, or gave it no answer.
	unavailable []gate.Failure
	// suspended is why it, or a call in its script, was refused while the config was broken.
	suspended error
	// origin says what its result comes from.
	origin builtin.Origin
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
	rules     resultRules
	uses      []*use
	stored    int // how many long results the request had before this turn
	fileBytes atomic.Int64
	textBytes atomic.Int64 // of the results so far, at most

	mu       sync.Mutex
	answered func(result json.RawMessage) // set by commit
	early    []json.RawMessage            // results from before the commit
}

// resultRules say what a turn's results may hold.
type resultRules struct {
	documents  bool
	references bool
	pages      int // of one PDF
	context    int // the model's, in tokens
	shortener  *builtin.Shortener
}

func (a *Agent) newTurn(ctx context.Context, session *gate.Session, rules resultRules) *turn {
	t := &turn{agent: a, caller: session.Caller, rules: rules, stored: rules.shortener.Count()}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	t.batch = a.gate.NewBatch(t.ctx, session)
	return t
}

// add queues a call, and does not wait.
func (t *turn) add(u *use) {
	t.uses = append(t.uses, u)
	t.batch.Add(u.request(), func(ending gate.CallResult) { t.ended(u, ending) })
}

// runOnly runs the one call of a turn that is committed or voided.
func (t *turn) runOnly(u *use) {
	t.uses = append(t.uses, u)
	t.ended(u, t.batch.RunOnly(u.request()))
}

func (u *use) request() gate.Request {
	return gate.Request{ID: u.id, Name: u.name, Arguments: u.input, Coerce: definition.Coerce, Refusal: u.err}
}

// ended gives u its result, whatever panics, and delivers that.
func (t *turn) ended(u *use, ending gate.CallResult) {
	err := panics.Catch(&t.agent.opts.Log, func() error { return t.answer(u, ending) })
	if u.result == nil {
		u.failure = fmt.Sprintf("the call's outcome was %q, but its result cannot be shown: %v", ending.Record.Outcome, err)
		u.result = errorResult(u.id, u.failure)
	}
	if err := panics.Catch(&t.agent.opts.Log, func() error { return t.deliver(u.result) }); err != nil {
		t.void(err)
	}
}

// answer fills in u from the way that its call ended.
func (t *turn) answer(u *use, ending gate.CallResult) error {
	u.origin = t.agent.originOf(ending)
	raw := ending.Result
	if ending.Err != nil {
		raw = tool.ErrorResult(ending.Err)
	}
	for _, call := range append(ending.Inner, ending) {
		server := call.Record.Server
		if server != "" && server != gate.Reserved && !slices.Contains(u.servers, server) {
			u.servers = append(u.servers, server)
		}
		if down, ok := errors.AsType[gate.UnavailableError](call.Err); ok {
			u.unavailable = append(u.unavailable, down.Failure)
		} else if call.Record.Outcome == tool.Unknown && server != gate.Reserved {
			u.unavailable = append(u.unavailable, gate.Failure{Server: server, Err: errNoAnswer})
		}
		if call.Suspended {
			u.suspended = call.Err
		}
		if call.Refused != "" {
			denial := Denial{Tool: call.Refused, Decision: call.Record.Decision, Reason: call.Err.Error()}
			u.denials = append(u.denials, denial)
		}
	}
	content, isError, err := t.content(ending.Record.Invocation, u.origin, raw)
	if err != nil {
		return err
	}
	u.result = translate.ToolResult(u.id, content, isError)
	if isError {
		u.failure = rawjson.Text(content[0], "text")
		u.digest = sha256.Sum256(raw)
	}
	if t.caller.Events == nil {
		return nil
	}
	t.caller.Emit(tool.Event{
		Type:    tool.EventResult,
		ID:      u.id,
		Tool:    u.name,
		Input:   u.input,
		Content: rawjson.Get(u.result, "content"),
		IsError: isError,
		Text:    u.failure,
		Millis:  float64(ending.Record.Duration.Microseconds()) / 1000,
	})
	return nil
}

func (t *turn) content(
	call tool.Invocation, from builtin.Origin, raw json.RawMessage,
) (content []json.RawMessage, isError bool, err error) {
	if t.rules.references && builtin.Loads(call) {
		result := translate.ReadResult(raw)
		if !result.IsError && len(result.Parts) == 1 {
			content = builtin.References(result.Parts[0].Text)
		}
		if content != nil {
			return content, false, nil
		}
	}
	inline := t.inlineBytes(len(raw))
	return translate.Convert(t.ctx, raw, translate.Options{
		NoDocuments: !t.rules.documents,
		MostPages:   t.rules.pages,
		Admit:       t.admitFile,
		InlineBytes: inline,
		Shorten:     func(text string) string { return t.rules.shortener.Shorten(from, text, inline) },
	})
}

// leastInline is what the model sees of a result, however many others its turn has.
const leastInline = 1000

// inlineBytes returns how much text a result of that size may show. One turn's text is bounded
// to a fifth of the context, so that the conversation can still be compacted after it.
func (t *turn) inlineBytes(size int) int {
	most := t.agent.settings.Load().Limits.InlineBytes
	budget := max(t.rules.context/5*bytesPerToken, 2*most)
	for {
		spent := t.textBytes.Load()
		inline := min(most, max((budget-int(spent))/2, leastInline))
		if t.textBytes.CompareAndSwap(spent, spent+int64(min(size, inline))) {
			return inline
		}
	}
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
// beforeWrite is as in [gate.Batch.CommitWith].
func (t *turn) commit(beforeWrite func(), answered func(result json.RawMessage)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.answered = answered
	for _, result := range t.early {
		answered(result)
	}
	t.batch.CommitWith(beforeWrite)
}

// void stops the calls that started early, and keeps the others from starting.
func (t *turn) void(reason error) { t.cancel(reason) }

// discard voids a turn whose results the model will never get, and removes those that were stored.
func (t *turn) discard(reason error) {
	t.void(reason)
	t.wait()
	t.rules.shortener.ForgetAfter(t.stored)
}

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

var errNoAnswer = errors.New("it gave no answer, so the outcome is unknown")
