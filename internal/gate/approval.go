package gate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/policy"
)

// needsApproval reports whether a person has yet to decide.
func (k *call) needsApproval() bool { return k.record.Decision == tool.Unapproved }

// remembered is [policy.Call.Remembered].
func (k *call) remembered(v policy.Verdict) bool {
	for _, store := range []tool.GrantStore{k.session.Grants, k.lastingGrants(v)} {
		if store != nil && k.hookAsks == "" && store.Has(k.grantUnder(v)) {
			return true
		}
	}
	return false
}

// grantUnder keeps an answer for a tool from standing for one to a rule on its arguments.
func (k *call) grantUnder(v policy.Verdict) tool.Grant {
	grant := k.grant()
	if v.Conditional {
		grant.Identity += " under " + v.Rule
	}
	return grant
}

// lastingGrants is nil under an ask rule, or outside an allow rule's conditions, which an "always" would override.
func (k *call) lastingGrants(v policy.Verdict) tool.GrantStore {
	if v.Effect == policy.Ask || v.Limited {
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
	if k.remembered(k.verdict) { // perhaps by the answer to the question before
		k.record.Decision = tool.Remembered
		return nil
	}
	answer, err := k.ask(ctx)
	if errors.Is(err, errNoOneToAsk) {
		return fmt.Errorf("%s needs approval and %w; %s", k.subject.FullName, err, k.remedy())
	}
	if err == nil || c.Approve != nil && !errors.Is(err, errExpired) {
		k.record.Decision = tool.Declined
	}
	if err != nil && c.Approve != nil && k.session.Remedy != "" { // a program answers, which may have no one to ask
		err = fmt.Errorf("%w. If no one was asked, tell the user: %s", err, k.remedy())
	}
	if err != nil {
		return fmt.Errorf("%s got no approval: %w", k.subject.FullName, err)
	}
	if answer.Choice == tool.Stop {
		k.session.stop.raise(answer.Reason)
	}
	if answer.Choice != tool.Once && answer.Choice != tool.ThisConversation && answer.Choice != tool.Always {
		return declined(answer.Reason)
	}
	if err := k.confirmApproved(); err != nil {
		return err
	}
	k.noteApproval()
	if err := k.remember(answer.Choice); err != nil {
		c.Notify("the answer holds for this call only, as it could not be saved: " + err.Error())
	}
	return nil
}

func (k *call) question() tool.Approval {
	approval := tool.Approval{Invocation: k.record.Invocation, Choices: []tool.Choice{tool.Once}}
	approval.Tool = k.subject.FullName
	approval.Server = k.subject.Server
	approval.Name = k.subject.Name
	approval.Rule = k.verdict.Rule
	approval.Why = k.verdict.Why
	approval.Replaces = k.replacement()
	if k.session.Grants != nil && k.hookAsks == "" {
		approval.Choices = append(approval.Choices, tool.ThisConversation)
	}
	if k.lastingGrants(k.verdict) != nil {
		approval.Choices = append(approval.Choices, tool.Always)
	}
	approval.Choices = append(approval.Choices, tool.No, tool.Stop)
	return approval
}

// remember keeps a yes for as long as was asked, or else as long as it can.
func (k *call) remember(choice tool.Choice) error {
	switch {
	case choice == tool.Always && k.lastingGrants(k.verdict) != nil:
		return k.lastingGrants(k.verdict).Add(k.grantUnder(k.verdict))
	case choice != tool.Once && k.session.Grants != nil:
		return k.session.Grants.Add(k.grantUnder(k.verdict))
	}
	return nil
}

func declined(reason string) error {
	if reason == "" {
		return errors.New("the user declined this call")
	}
	return errors.New("the user declined this call: " + reason)
}

// remedy says why a call needs approval, and how it could do without.
func (k *call) remedy() string {
	name, why := k.subject.FullName, k.verdict.Why
	how := advice.Pick("pass --yes or --allow "+name, "set Caller.Approve, or add "+name+" to Permissions.Allow")
	if k.session.Caller.Via == "socket" {
		how = `set "approve", or add ` + name + ` to "allow"`
	}
	switch {
	case k.hookAsks != "":
		how = advice.Pick("a person can approve it in a terminal", "set Caller.Approve")
	case k.verdict.Effect == policy.Ask && k.verdict.IsDefault():
		how = advice.Pick("a person can approve it in a terminal, or make it with `mcpbridge call`", "set Caller.Approve")
	case k.verdict.Limited:
		how = "for this call too, add another such rule"
	case k.verdict.Effect == policy.Ask:
		how = advice.Pick("run it from a terminal or change permissions.ask", "set Caller.Approve or change Permissions.Ask")
	case k.session.Remedy != "":
		how = strings.ReplaceAll(k.session.Remedy, "%s", name)
	}
	if k.waits() && !k.gate.opts.Answerable {
		how += "; a call can wait for an answer only in the daemon"
	}
	if why == "" {
		return how
	}
	return why + "; " + how
}
