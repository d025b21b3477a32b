package bridge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Execute runs the tool_use blocks of an assistant turn and returns the user
// message that answers it: one tool_result for each, in order, with failures as
// error results. The turn is a message, an API response, a content
// array or one block. A response that stopped for another reason than tool_use
// runs nothing.
func (r *Router) Execute(ctx context.Context, c *Caller, assistant json.RawMessage) (json.RawMessage, error) {
	uses, stop, err := readTurn(assistant)
	if err = cmp.Or(err, c.checkRules()); err != nil {
		return nil, err
	}
	t := r.newTurn(ctx, c)
	if stop == "" || stop == "tool_use" {
		t.commit(nil)
	} else {
		t.void(stoppedFor(stop))
	}
	for _, use := range uses {
		t.start(t.add(use))
	}
	return translate.Message("user", t.wait()...), nil
}

func stoppedFor(reason string) error {
	return fmt.Errorf("the model's turn stopped for %s, so the call may be incomplete", reason)
}

// A use is a tool_use block, and in time its answer.
type use struct {
	id, name string
	input    json.RawMessage
	err      error // why it must not run

	result json.RawMessage
	// An error result has its first text, and a digest of the whole, which may have been shortened.
	failure string
	digest  [sha256.Size]byte
}

func readUse(block json.RawMessage) *use {
	fields := rawjson.Parse(block)
	if fields.Text("type") != "tool_use" {
		return nil
	}
	u := &use{id: fields.Text("id"), name: fields.Text("name"), input: fields.Get("input")}
	if rawjson.Bool(fields.Get("incomplete")) {
		u.err = errors.New("the block is incomplete")
	}
	return u
}

func readTurn(assistant json.RawMessage) (uses []*use, stop string, err error) {
	if err := rawjson.Check(assistant); err != nil {
		return nil, "", Usagef("the turn: %w", err)
	}
	blocks := rawjson.List(assistant)
	switch fields := rawjson.Parse(assistant); {
	case fields.Get("content") != nil:
		blocks, stop = rawjson.List(fields.Get("content")), fields.Text("stop_reason")
	case fields.Text("type") == "error":
		return nil, "", Usagef("this is an error from the API, not an assistant turn: %s", rawjson.Text(fields.Get("error"), "message"))
	case fields.Get("type") != nil:
		blocks = append(blocks, assistant)
	case rawjson.Kind(assistant) != '[':
		return nil, "", Usagef("this is not an assistant message, an API response, a content array or a tool_use block")
	}
	seen := make(map[string]bool)
	for i, block := range blocks {
		u := readUse(block)
		switch {
		case u == nil && rawjson.Text(block, "type") == "":
			return nil, "", Usagef(`content item %d has no "type"; give one assistant turn, not a list of messages`, i+1)
		case u == nil:
			continue
		case u.id == "" || seen[u.id]:
			return nil, "", Usagef(`the tool_use at content item %d needs an "id" of its own; nothing was run`, i+1)
		}
		seen[u.id], uses = true, append(uses, u)
	}
	return uses, stop, nil
}

// A turn runs one assistant turn's calls as they come. Neighbouring read-only
// calls overlap; any other waits for those before it and holds back those after.
// Until the turn is committed, only read-only calls that need no approval start.
type turn struct {
	router *Router
	caller *Caller
	ctx    context.Context
	cancel context.CancelCauseFunc

	uses      []*use
	overlap   errgroup.Group
	committed chan struct{}
	answered  func(result json.RawMessage) // set by commit
	fileBytes atomic.Int64

	dispatched chan struct{} // closed when every call queued so far has started
	mu         sync.Mutex
	early      []json.RawMessage // results from before the commit
}

func (r *Router) newTurn(ctx context.Context, c *Caller) *turn {
	t := &turn{router: r, caller: c, committed: make(chan struct{})}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	t.overlap.SetLimit(128)
	return t
}

func (t *turn) add(u *use) *use {
	t.uses = append(t.uses, u)
	return u
}

// queue is start for a caller that cannot wait.
func (t *turn) queue(u *use) {
	before, done := t.dispatched, make(chan struct{})
	t.dispatched = done
	go func() {
		defer close(done)
		if before != nil {
			<-before
		}
		t.start(u)
	}()
}

// start returns when the next call may be started.
func (t *turn) start(u *use) {
	k := t.router.prepare(t.ctx, t.caller, u.name, u.input)
	k.id, k.err = u.id, cmp.Or(u.err, k.err)
	if k.err == nil && !k.ReadOnly && !k.tool.server.Parallel {
		_ = t.overlap.Wait()
		t.finish(u, k)
		return
	}
	t.overlap.Go(func() error {
		t.finish(u, k)
		return nil
	})
}

func (t *turn) finish(u *use, k *call) {
	if k.err != nil || !k.ReadOnly || k.Decision.asks() {
		select {
		case <-t.committed:
		case <-t.ctx.Done():
		}
	}
	k.err = cmp.Or(context.Cause(t.ctx), k.err)
	raw, err := k.run(t.ctx)
	if err != nil {
		raw = textResult(err.Error(), true)
	}
	result := translate.ReadResult(raw)
	content := t.content(k, result)
	u.result = translate.ToolResult(u.id, content, result.IsError)
	if result.IsError {
		u.failure, u.digest = rawjson.Text(content[0], "text"), sha256.Sum256(raw)
	}
	t.caller.emit(Event{
		Type: "result", ID: u.id, Tool: u.name, Input: u.input, IsError: result.IsError, Text: u.failure,
		Millis: float64(k.Duration.Microseconds()) / 1000,
	})
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.answered != nil {
		t.answered(u.result)
	} else {
		t.early = append(t.early, u.result)
	}
}

// One turn's files are bounded so that a request can always be compacted before
// it outgrows the API's limits. A small file counts as a share, to bound their number.
const (
	turnFileBytes = 10 << 20
	turnFiles     = 40
)

func (t *turn) content(k *call, result translate.Result) []json.RawMessage {
	if k.Tool == SearchTool && !result.IsError && len(result.Parts) == 1 {
		if references := References(result.Parts[0].Text); references != nil {
			return references
		}
	}
	return result.Blocks(translate.Options{
		NoDocuments: t.caller.loop != nil && t.caller.loop.Hosted,
		Admit: func(size int) bool {
			share := int64(max(size, turnFileBytes/turnFiles))
			fits := t.fileBytes.Add(share) <= turnFileBytes
			if !fits {
				t.fileBytes.Add(-share)
			}
			return fits
		},
		InlineBytes: t.router.Limits().InlineBytes,
		Shorten:     func(text string) string { return t.router.shorten(k, text) },
	})
}

// commit lets every call run, and hands each result to answered as it comes.
func (t *turn) commit(answered func(result json.RawMessage)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.answered = answered; answered != nil {
		for _, result := range t.early {
			answered(result)
		}
	}
	close(t.committed)
}

// void stops the calls that started early, and keeps the others from starting.
func (t *turn) void(reason error) { t.cancel(reason) }

// wait returns a result for each call, in order.
func (t *turn) wait() []json.RawMessage {
	if t.dispatched != nil {
		<-t.dispatched
	}
	_ = t.overlap.Wait()
	t.cancel(nil)
	results := make([]json.RawMessage, len(t.uses))
	for i, u := range t.uses {
		results[i] = u.result
	}
	return results
}
