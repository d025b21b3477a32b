package bridge

import (
	"context"
	"errors"
	"fmt"
)

// An Approval asks a person whether a call may run with exactly these arguments.
type Approval struct {
	Invocation
	// Choices are the answers on offer.
	Choices []Choice `json:"choices"`
}

// A Choice is a person's answer. Any other value is a No.
type Choice string

// How long a yes lasts.
const (
	Once             Choice = "once"
	ThisConversation Choice = "conversation"
	Always           Choice = "always"
	No               Choice = "no"
)

// An Answer replies to an Approval.
type Answer struct {
	Choice Choice `json:"choice"`
	// Reason tells the model why not.
	Reason string `json:"reason,omitzero"`
}

// A Grant is a remembered yes. It holds for one tool of one command or URL.
type Grant struct {
	Tool string `json:"tool"`
	// Identity is a digest of the server's command or URL.
	Identity string `json:"identity"`
}

// A GrantStore keeps "always" answers.
type GrantStore interface {
	Has(Grant) bool
	Add(Grant) error
}

// A Denial is a call of the model's that was not let through.
type Denial struct {
	Tool     string   `json:"tool"`
	Decision Decision `json:"decision"`
	Reason   string   `json:"reason"`
}

func (t *tool) grant() Grant {
	if t.server == nil {
		return Grant{Tool: t.Name}
	}
	return Grant{t.Name, t.server.identity()}
}

func (r *Router) remembered(c *Caller, t *tool) bool {
	return c.loop.Conversation.allows(t.grant()) || r.opts.Grants != nil && r.opts.Grants.Has(t.grant())
}

// approve turns a decision that asks into a person's. An "always" would
// override an ask rule, so it is not on offer under one.
func (r *Router) approve(ctx context.Context, c *Caller, t *tool, call Invocation, asks Decision) (Decision, error) {
	c.prompt.Lock()
	defer c.prompt.Unlock()
	if c.loop != nil && (c.loop.Conversation.allows(t.grant()) || asks == defaultAsks && r.remembered(c, t)) {
		return Remembered, nil
	}
	if c.Approve == nil {
		return Unapproved, unapproved(c, t, asks)
	}
	approval := Approval{call, []Choice{Once}}
	if c.loop != nil {
		approval.Choices = append(approval.Choices, ThisConversation)
	}
	lasting := asks == defaultAsks && r.opts.Grants != nil
	if lasting {
		approval.Choices = append(approval.Choices, Always)
	}
	approval.Choices = append(approval.Choices, No)
	answer, err := c.Approve(ctx, approval)
	switch {
	case err != nil:
		return Declined, fmt.Errorf("%s got no approval: %w", t.Name, err)
	case r.state.Load().denies(c, t): // the rules changed meanwhile
		return Denied, denied(t)
	case answer.Choice == Always && lasting:
		err = r.opts.Grants.Add(t.grant())
	case answer.Choice == Always || answer.Choice == ThisConversation:
		if c.loop != nil {
			err = c.loop.Conversation.allow(t.grant())
		}
	case answer.Choice != Once && answer.Reason != "":
		return Declined, errors.New("the user declined this call: " + answer.Reason)
	case answer.Choice != Once:
		return Declined, errors.New("the user declined this call")
	}
	if err != nil {
		c.emit(Event{Type: "notice", Text: "the answer holds for this call only, as it could not be saved: " + err.Error()})
	}
	return Approved, nil
}

func denied(t *tool) error { return fmt.Errorf("%s is denied by the user's rules", t.Name) }

func unapproved(c *Caller, t *tool, asks Decision) error {
	remedy := fmt.Sprintf("pass --yes or --allow %s", t.Name)
	if asks == ruleAsks {
		remedy = "it is under an ask rule, so run it from a terminal or change permissions.ask"
	} else if c.loop.Hosted {
		remedy = "add it to permissions.allow in the bridge's config"
	}
	return fmt.Errorf("%s needs approval and there is no one to ask; %s", t.Name, remedy)
}
