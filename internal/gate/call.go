package gate

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/panics"
)

// A Session is what calls of one request have in common.
type Session struct {
	Caller    *tool.Caller
	Authority tool.Authority

	// Conversation is its id, and Grants are the answers that hold for it. Both may be zero.
	Conversation string
	Grants       tool.GrantStore
	// Instances, if set, keeps a write from a server that was restarted behind the model's back.
	Instances *Instances
	// Remedy says how to allow a call that no one was there to approve, where the usual way does not apply.
	// A %s in it stands for the tool's name.
	Remedy string
	// Apps lets the tools of a server's own app be called.
	Apps bool
	// OwnScript says that the caller has written the script itself, so that its calls are that caller's own order.
	OwnScript bool

	asking sync.Mutex // one question at a time
	stop   stopSignal
}

// A Request asks for one call.
type Request struct {
	// ID names the call in events.
	ID        string
	Name      string
	Arguments json.RawMessage
	// Mend, if set, makes the arguments what the tool expects. Its error is the caller's mistake.
	Mend func(*Tool, json.RawMessage) (json.RawMessage, error)
	// Refusal, if set, is why the call must not run. It is recorded all the same.
	Refusal error
	// Passed, if set, is what goes between an MCP client and the server beside the call.
	Passed *Passed

	relayed *Relayed
}

// Passed is as the fields of the same names in [tool.Call].
type Passed struct {
	Meta         json.RawMessage
	Progress     func(params json.RawMessage)
	Log          func(params json.RawMessage)
	LogLevel     string
	WantsSession bool
}

// An Ending is how a call ended.
type Ending struct {
	// ID is the request's.
	ID string
	// Result is the MCP result. If there is none, Err says why, and whether the call ran.
	Result json.RawMessage
	Err    error
	Record tool.Record
	// SourceErr is the source's own error, if Result is that in words and no hook has changed them.
	SourceErr error
	// Refused names the tool if a rule, a hook or a person stood against the call, or no one could be asked.
	Refused string
	// ResourcesOf names the server whose resources the call was for, if it was for any.
	ResourcesOf string
	// Inner has the endings of the calls that it made, without their results.
	Inner []Ending
}

// Call takes one call through the gate.
func (g *Gate) Call(ctx context.Context, session *Session, request Request) Ending {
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

	// These are as in [Ending].
	sourceErr error
	inner     []Ending

	tool    *Tool
	target  *target  // set if the call is for a server's resources
	relayed *relayed // set if it is an MCP client's request for something else than a tool
	passed  *Passed
	release func()
	spent   time.Duration // on finding the tool

	rules *state // as of the decision
	rule  rule
	asks  bool // a person has yet to decide
}

// prepare finds the tool and applies the rules. The call must then be run, if
// only to be recorded and to release its server.
func (g *Gate) prepare(ctx context.Context, session *Session, request Request) *call {
	k := &call{gate: g, session: session, id: request.ID, passed: request.Passed}
	k.record = tool.Record{
		Invocation: tool.Invocation{
			Tool:         request.Name,
			Arguments:    request.Arguments,
			Via:          cmp.Or(session.Caller.Via, "go"),
			Profile:      session.Caller.Profile,
			Conversation: session.Conversation,
			Parent:       session.Authority.Parent,
		},
		Began:    time.Now(),
		Decision: tool.Invalid,
		Outcome:  tool.NotRun,
	}
	k.err = panics.Catch(&g.opts.Log, func() error { return k.resolve(ctx, request) })
	if session.Caller.Timeout > 0 {
		k.spent = time.Since(k.record.Began)
	}
	return k
}

func (k *call) resolve(ctx context.Context, request Request) (err error) {
	c, authority := k.session.Caller, k.session.Authority
	if err := cmp.Or(request.Refusal, k.gate.Check(c)); err != nil {
		return err
	}
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		cause := fmt.Errorf("timed out after %v (the call's timeout), while it was starting", c.Timeout)
		ctx, cancel = context.WithTimeoutCause(ctx, c.Timeout, cause)
		defer cancel()
	}
	if request.relayed != nil {
		return k.resolveRelayed(ctx, request.relayed)
	}
	k.tool, k.release, err = k.gate.find(ctx, k.session, request.Name)
	if err != nil {
		return err
	}
	k.record.Server = k.tool.Server
	k.record.Name = k.tool.Name
	k.record.ReadOnly = k.tool.Reads
	if _, composes := k.tool.owner.Source.(Composer); composes {
		k.record.ID = cmp.Or(k.id, "script_"+rand.Text()[:12])
	}
	if k.gate.Denies(c, k.tool) {
		return k.decide()
	}
	if !authority.Covers(request.Name) {
		return tool.Usagef("%s is not among this conversation's tools", request.Name)
	}
	if request.Mend != nil {
		arguments, err := request.Mend(k.tool, request.Arguments)
		if err != nil {
			return tool.UsageError{Err: err}
		}
		k.record.Arguments = arguments
	}
	if err := k.forward(ctx); err != nil {
		return err
	}
	return k.decide()
}

// run takes a prepared call the rest of the way, and records what happened.
func (k *call) run(ctx context.Context) Ending {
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
	if record := k.gate.opts.Record; record != nil {
		_ = panics.Catch(&k.gate.opts.Log, func() error { // the call's own result stands
			record(k.record)
			return nil
		})
	}
	ending := Ending{ID: k.id, Result: result, Err: err, Record: k.record, SourceErr: k.sourceErr, Inner: k.inner}
	if k.target != nil {
		ending.ResourcesOf = k.target.tool.Server
	}
	if !k.voided && slices.Contains(refusals, k.record.Decision) {
		ending.Refused = k.subject().FullName
	}
	return ending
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
	if k.asks {
		if err := k.approveWhileWanted(ctx); err != nil {
			return err
		}
	}
	if err := k.checkStopped(); err != nil { // by the answer for a neighbour, while the hooks ran
		return err
	}
	k.session.Caller.Emit(tool.Event{
		Type:   tool.EventCall,
		ID:     k.id,
		Parent: k.record.Parent,
		Tool:   k.record.Tool,
		Input:  k.record.Arguments,
	})
	return nil
}

func (k *call) send(ctx context.Context) (json.RawMessage, error) {
	k.record.Began = time.Now() // without the wait for a turn or a person
	var result json.RawMessage
	var refusal error
	bug := panics.Catch(&k.gate.opts.Log, func() error {
		result, refusal = k.invoke(ctx)
		return nil
	})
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
		k.session.Instances.tell(k.subject().Server, "")
	}
}
