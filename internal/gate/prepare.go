package gate

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/panics"
)

// prepare finds the tool and applies the rules. The call must then be run, if
// only to be recorded and to release its server.
func (g *Gate) prepare(ctx context.Context, session *Session, request Request) *call {
	k := &call{gate: g, session: session, id: request.ID, options: request.Options}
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
	k.arrived = k.record.Began
	k.err = panics.Catch(&g.opts.Log, func() error { return k.resolve(ctx, request) })
	if session.Caller.Timeout > 0 {
		k.spent = time.Since(k.record.Began)
	}
	return k
}

// resolve finds the tool, coerces the arguments and decides whether the call may run.
func (k *call) resolve(ctx context.Context, request Request) error {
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
	found, release, err := k.gate.find(ctx, k.session, request.Name)
	if err != nil {
		return err
	}
	k.release = release
	k.setTool(found, found.owner.Source)
	if _, composes := k.tool.owner.Source.(Composer); composes {
		k.record.ID = cmp.Or(k.id, "script_"+rand.Text()[:12])
	}
	if k.gate.Denies(c, k.tool) {
		return k.decide()
	}
	if !authority.Covers(request.Name) {
		return tool.Usagef("%s is not among this conversation's tools", request.Name)
	}
	if request.Coerce != nil {
		arguments, err := request.Coerce(k.tool, request.Arguments)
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

func (k *call) setTool(t *Tool, does action) {
	k.tool, k.subject, k.action = t, t, does
	k.record.Server = k.tool.Server
	k.record.Name = k.tool.Name
	k.record.ReadOnly = k.tool.Reads
}
