package gate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/advice"
)

// subject returns the tool that the rules and a person judge.
func (k *call) subject() *Tool {
	if k.target != nil {
		return k.target.tool
	}
	return k.tool
}

func (k *call) grant() tool.Grant {
	return tool.Grant{Tool: k.subject().FullName, Identity: k.subject().owner.Identity}
}

func (k *call) ruleUnder(st *state) rule {
	if k.relayed != nil {
		return st.ruleForPart(k.session.Caller, k.relayed.catalog, k.relayed.Part)
	}
	own := st.ruleFor(k.session.Caller, k.tool)
	if k.target == nil {
		return own
	}
	resources := st.ruleForResources(k.session.Caller, k.target.catalog)
	if own >= askRule {
		return max(own, resources)
	}
	return resources // to allow the bridge's own tool is not to allow every server's resources
}

// decide applies the rules, and the defaults where none speaks.
func (k *call) decide() error {
	k.rules = k.gate.state.Load()
	if k.rules.closed {
		k.record.Decision = tool.Invalid
		return ErrClosed
	}
	k.rule = k.ruleUnder(k.rules)
	k.record.Decision = k.decision()
	if k.rule == denyRule {
		return DeniedError(k.subject())
	}
	return nil
}

// needsApproval reports whether a person has yet to decide.
func (k *call) needsApproval() bool { return k.record.Decision == tool.Unapproved }

// decision is Unapproved for a call that a person must be asked about.
func (k *call) decision() tool.Decision {
	switch {
	case k.rule == denyRule:
		return tool.Denied
	case k.rule == askRule:
		return tool.Unapproved
	case k.rule == allowRule:
		return tool.Allowed
	case k.session.Authority.Origin == tool.User:
		return tool.Direct
	case k.subject().harmless:
		return tool.Harmless
	case k.session.Caller.Yes:
		return tool.Assumed
	case k.remembered():
		return tool.Remembered
	}
	return tool.Unapproved
}

func (k *call) remembered() bool {
	for _, store := range []tool.GrantStore{k.session.Grants, k.lastingGrants()} {
		if store != nil && store.Has(k.grant()) {
			return true
		}
	}
	return false
}

// lastingGrants is nil under an ask rule, which an "always" would override.
func (k *call) lastingGrants() tool.GrantStore {
	if k.rule == askRule {
		return nil
	}
	return k.gate.opts.Grants
}

// approveWhileWanted withdraws the question if the call's batch is halted.
func (k *call) approveWhileWanted(ctx context.Context) error {
	if k.starting == nil {
		return k.approve(ctx)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(k.starting, cancel)()
	err := k.approve(ctx)
	if reason := context.Cause(k.starting); reason != nil {
		k.voided = true
		k.record.Decision = tool.Unapproved
		return reason
	}
	return err
}

// approve has a person decide.
func (k *call) approve(ctx context.Context) error {
	k.session.asking.Lock()
	defer k.session.asking.Unlock()
	if err := k.checkStopped(); err != nil {
		return err
	}
	c := k.session.Caller
	if k.starting != nil && k.starting.Err() != nil { // during the question before
		return context.Cause(k.starting)
	}
	if k.remembered() { // perhaps by the answer to the question before
		k.record.Decision = tool.Remembered
		return nil
	}
	if c.Approve == nil {
		return fmt.Errorf("%s needs approval and there is no one to ask; %s", k.subject().FullName, k.remedy())
	}
	k.record.Decision = tool.Declined
	answer, err := c.Approve(ctx, k.question())
	if err != nil {
		return fmt.Errorf("%s got no approval: %w", k.subject().FullName, err)
	}
	if answer.Choice == tool.Stop {
		k.session.stop.raise(answer.Reason)
	}
	if k.ruleUnder(k.gate.state.Load()) == denyRule { // the rules changed meanwhile
		k.record.Decision = tool.Denied
		return DeniedError(k.subject())
	}
	if answer.Choice != tool.Once && answer.Choice != tool.ThisConversation && answer.Choice != tool.Always {
		return declined(answer.Reason)
	}
	k.record.Decision = tool.Approved
	if err := k.remember(answer.Choice); err != nil {
		c.Notify("the answer holds for this call only, as it could not be saved: " + err.Error())
	}
	return nil
}

func (k *call) question() tool.Approval {
	approval := tool.Approval{Invocation: k.record.Invocation, Choices: []tool.Choice{tool.Once}}
	approval.Tool = k.subject().FullName
	approval.Server = k.subject().Server
	approval.Name = k.subject().Name
	if k.session.Grants != nil {
		approval.Choices = append(approval.Choices, tool.ThisConversation)
	}
	if k.lastingGrants() != nil {
		approval.Choices = append(approval.Choices, tool.Always)
	}
	approval.Choices = append(approval.Choices, tool.No, tool.Stop)
	return approval
}

// remember keeps a yes for as long as was asked, or else as long as it can.
func (k *call) remember(choice tool.Choice) error {
	switch {
	case choice == tool.Always && k.lastingGrants() != nil:
		return k.lastingGrants().Add(k.grant())
	case choice != tool.Once && k.session.Grants != nil:
		return k.session.Grants.Add(k.grant())
	}
	return nil
}

func declined(reason string) error {
	if reason == "" {
		return errors.New("the user declined this call")
	}
	return errors.New("the user declined this call: " + reason)
}

func (k *call) remedy() string {
	switch {
	case k.rule == askRule:
		return "it is under an ask rule, so " + advice.Pick(
			"run it from a terminal or change permissions.ask", "set Caller.Approve or change Permissions.Ask")
	case k.session.Remedy != "":
		return strings.ReplaceAll(k.session.Remedy, "%s", k.subject().FullName)
	}
	return advice.Pick("pass --yes or --allow "+k.subject().FullName,
		"set Caller.Approve, or add "+k.subject().FullName+" to Permissions.Allow")
}

// AwaitingAnswer bounds the wait for a person's answer by limit, which is the config's limits.approval.
func AwaitingAnswer(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("no one answered within %v (limits.approval)", limit))
}
