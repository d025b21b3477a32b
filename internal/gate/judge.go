package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/links"
	"github.com/mcpbridge/mcpbridge/internal/policy"
)

// Judge says what a call would meet. It runs no hook, and neither makes nor records the call.
func (g *Gate) Judge(ctx context.Context, session *Session, request Request) (policy.Verdict, error) {
	k := g.prepare(ctx, session, request)
	if k.release != nil {
		defer k.release()
	}
	if k.verdict.Decision == "" {
		return policy.Verdict{}, k.err
	}
	return k.verdict, nil
}

// Asks reports whether a model's call to a listed tool needs approval, where its arguments meet no rule.
func (g *Gate) Asks(c *tool.Caller, t *Tool) bool {
	k := &call{gate: g, tool: t, subject: t, session: &Session{Caller: c, Authority: tool.Authority{Origin: tool.Model}}}
	return k.verdictUnder(g.state.Load()).Decision == tool.Unapproved
}

// verdictUnder asks the policy about the call as it is now.
func (k *call) verdictUnder(st *state) policy.Verdict {
	c, subject := k.session.Caller, k.subject
	asked := &policy.Call{
		Caller:     c,
		Origin:     k.session.Authority.Origin,
		Tool:       &subject.judged,
		Arguments:  k.record.Arguments,
		Place:      k.gate.placeOf(c, subject.owner),
		Reads:      subject.Reads,
		Harmless:   subject.harmless && !k.turnedReadOnly(),
		Known:      k.gate.known(c, subject.Server),
		Remembered: k.remembered,
		Suspended:  k.gate.opts.Suspended(),
	}
	catalog := k.resources
	if catalog == nil {
		return k.underHooks(k.explainClaim(st.Policy.Decide(asked)))
	}
	if slices.Contains(c.NoResources, catalog.Server) {
		return policy.Verdict{Decision: tool.Denied, Effect: policy.Deny}
	}
	asked.Within = catalog.readingTools()
	if k.forwarded() { // a rule on the bridge's own tool restricts them, and does not allow them
		asked.Within = append(asked.Within, &k.tool.judged)
	}
	return k.underHooks(st.Policy.Decide(asked))
}

func (g *Gate) placeOf(c *tool.Caller, server *Server) policy.Place {
	place := policy.Place{Folders: server.Folders, Follow: links.Follow, Epoch: time.Now().Unix()}
	if env := cmp.Or(c.Environment, g.opts.Environment); env != nil {
		place.Home = env.Variables["HOME"]
		place.Project = env.Project
	}
	if place.Home == "" {
		place.Home = os.Getenv("HOME")
	}
	if place.Folders == nil {
		place.Folders = func() []string { return nil }
	}
	return place
}

// decide has the call judged. A rule on its arguments refuses it only once the hooks have had them.
func (k *call) decide() error {
	k.rules = k.gate.state.Load()
	if k.rules.closed {
		k.record.Decision = tool.Invalid
		return ErrClosed
	}
	k.writesEnded = writes.ended.Load()
	k.verdict = k.verdictUnder(k.rules)
	k.record.Decision = k.verdict.Decision
	if k.verdict.Effect != policy.Deny {
		return nil
	}
	if k.verdict.Conditional && len(k.rules.Hooks) > 0 && !k.hooked {
		k.record.Decision = tool.Unapproved // so that it does not start early
		return nil
	}
	return k.denial()
}

func (k *call) denial() error {
	switch {
	case k.forwarded() && !k.verdict.Conditional:
		return ErrNoResources
	case k.verdict.IsDefault():
		return fmt.Errorf("%s is denied by the bridge: %s", k.subject.FullName, k.verdict.Why)
	case k.verdict.Why == "":
		return DeniedError(k.subject)
	}
	return fmt.Errorf("%w: %s", DeniedError(k.subject), k.verdict.Why)
}

var errNeedsApprovalNow = errors.New("it came to need approval while it waited; make the call again")

// writes counts those that servers have been sent, and those that are over. One may move a link.
var writes struct{ begun, ended atomic.Int64 }

// confirm judges a call that was let through again, if the rules or the disk may have changed since.
func (k *call) confirm() error {
	const moment = 5 * time.Millisecond
	waited := time.Since(k.arrived) > moment
	if waited && k.gate.opts.Refresh != nil {
		k.gate.opts.Refresh()
	}
	st := k.gate.state.Load()
	diskMayDiffer := k.verdict.Fleeting && writes.begun.Load() != k.writesEnded
	if st.closed || st == k.rules && !waited && !diskMayDiffer {
		return nil
	}
	now := k.verdictUnder(st)
	wasAnswered := k.record.Decision == tool.Approved && (now.Rule == k.verdict.Rule || now.Effect == policy.NoEffect)
	switch {
	case now.Decision == tool.Denied:
		k.verdict = now
		k.record.Decision = tool.Denied
		return k.denial()
	case now.Decision == tool.Unapproved && !wasAnswered:
		k.record.Decision = tool.Unapproved
		return errNeedsApprovalNow
	}
	return nil
}
