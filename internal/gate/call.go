package gate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/panics"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/work"
)

// Call takes one call through the gate.
func (g *Gate) Call(ctx context.Context, session *Session, request Request) CallResult {
	return g.prepare(ctx, session, request).run(ctx)
}

// A call is a request on its way through the gate.
type call struct {
	gate    *Gate
	session *Session
	id      string
	record  tool.Record
	err     error // why it will not run
	voided  bool  // its turn ended first
	// starting, if set, ends when the call is no longer wanted unless it has started.
	starting context.Context

	// These are as in [CallResult].
	sourceErr error
	inner     []CallResult

	tool *Tool // that was named
	// subject is what the rules and a person judge. It is tool, unless the call was forwarded.
	subject *Tool
	// resources is the catalog whose resources the call is for, if it is for any.
	resources *Catalog
	action    action

	options *RelayOptions
	release func()
	piece   *work.Piece   // set while it is run
	spent   time.Duration // on finding the tool

	rules   *state // as of the decision
	verdict policy.Verdict
	arrived time.Time
	// writesEnded is that count as of the decision. wrote is set once this call is in it.
	writesEnded int64
	wrote       bool
	hooked      bool   // the hooks have had its arguments
	hookAsks    string // why a hook wants a person to decide, if one does
}

// An action is what a call does once it is let through: a source's tool, a [Forward] or a [Relayed] request.
type action interface {
	Call(ctx context.Context, call tool.Call) (json.RawMessage, error)
}

// run takes a prepared call the rest of the way, and records what happened.
func (k *call) run(ctx context.Context) CallResult {
	ctx, k.piece = k.gate.opts.Work.Begin(ctx, k.session.Caller, cmp.Or(k.record.Tool, "?"))
	defer k.piece.End()
	var result json.RawMessage
	err := k.err
	if err == nil {
		err = panics.Catch(&k.gate.opts.Log, func() error { return k.admit(ctx) })
	}
	if err == nil {
		result, err = k.send(ctx)
	} else {
		err = fmt.Errorf("not run: %w", err)
	}
	if k.release != nil {
		k.release()
	}
	k.record.Duration = time.Since(k.record.Began)
	k.record.ResultBytes = len(result)
	k.record.Run = k.session.Caller.Run
	if err != nil {
		k.record.Cause = err.Error()
	} else if k.record.Outcome != tool.Succeeded {
		k.record.Cause = errorText(result)
	}
	if record := k.gate.opts.Record; record != nil {
		k.gate.ignoringPanic(func() { record(k.record) })
	}
	ending := CallResult{ID: k.id, Result: result, Err: err, Record: k.record, SourceErr: k.sourceErr, Inner: k.inner}
	if k.forwarded() {
		ending.ResourcesOf = k.subject.Server
	}
	if !k.voided && slices.Contains(refusals, k.record.Decision) {
		ending.Refused = k.subject.FullName
		ending.Suspended = k.verdict.Suspended()
	}
	return ending
}

// errorText returns the first text of a failed result.
func errorText(result json.RawMessage) (text string) {
	for block := range rawjson.Items(rawjson.Get(result, "content")) {
		text = cmp.Or(text, rawjson.Text(block, "text"))
	}
	return text
}

var refusals = []tool.Decision{tool.Denied, tool.Declined, tool.Unapproved, tool.Blocked}

// admit shows the call to the hooks, then has it approved if it needs that.
func (k *call) admit(ctx context.Context) error {
	if err := k.checkStopped(); err != nil {
		return err
	}
	if k.rules != k.gate.state.Load() { // the config changed while the call waited for its turn
		if err := k.decide(); err != nil {
			return err
		}
	}
	if err := k.beforeHooks(ctx); err != nil {
		return err
	}
	if err := k.checkMasks(); err != nil {
		return err
	}
	if k.hooked = len(k.rules.Hooks) > 0; k.hooked {
		if err := k.decide(); err != nil {
			return err
		}
	}
	if k.needsApproval() {
		if err := k.approveWhileWanted(ctx); err != nil {
			return err
		}
	}
	if err := k.checkStopped(); err != nil { // by the answer for a neighbour, while the hooks ran
		return err
	}
	state := work.Queued
	if _, confirmsLater := k.subject.owner.Source.(Relay); !confirmsLater {
		if err := k.confirm(); err != nil {
			return err
		}
		state = work.Running
	}
	k.piece.Enter(state)
	k.session.Caller.Emit(tool.Event{
		Type:   tool.EventCall,
		ID:     k.id,
		Parent: k.record.Parent,
		Tool:   k.record.Tool,
		Input:  k.record.Arguments,
	})
	return nil
}

// send runs a call that was admitted, and shows its result to the hooks.
func (k *call) send(ctx context.Context) (json.RawMessage, error) {
	k.record.Began = time.Now() // without the wait for a turn or a person
	var result json.RawMessage
	var refusal error
	bug := panics.Catch(&k.gate.opts.Log, func() error {
		result, refusal = k.invoke(ctx)
		return nil
	})
	if k.wrote {
		writes.ended.Add(1)
	}
	if bug != nil {
		k.record.Outcome = tool.Unknown
		return nil, fmt.Errorf("%s: %w. Its outcome is unknown; check before repeating it", k.record.Tool, bug)
	}
	if failure, lost := errors.AsType[*tool.Failure](refusal); lost {
		k.noteFailure(failure)
		return nil, refusal
	}
	if refusal != nil { // the source's own text, so hooks see it
		result = tool.ErrorResult(refusal)
	}
	k.record.Outcome = tool.Failed
	unchanged := result
	result, err := k.afterHooks(ctx, result)
	if err != nil {
		return nil, fmt.Errorf("%s ran, but its result is withheld: %w", k.record.Tool, err)
	}
	if refusal != nil && bytes.Equal(result, unchanged) {
		k.sourceErr = refusal
	}
	if !isError(result) {
		k.record.Outcome = tool.Succeeded
	}
	return result, nil
}

func (k *call) noteFailure(failure *tool.Failure) {
	if failure.Sent {
		k.record.Outcome = tool.Unknown
	}
	if failure.StateLost && k.session.Instances != nil {
		k.session.Instances.tell(k.subject.Server, "")
	}
}
