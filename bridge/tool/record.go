package tool

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// An Invocation is a call as hooks and approvers see it.
type Invocation struct {
	Tool         string          `json:"tool"` // as Claude knows it
	Server       string          `json:"server"`
	Name         string          `json:"name"` // on its server
	Arguments    json.RawMessage `json:"arguments"`
	ReadOnly     bool            `json:"readOnly"`
	Via          string          `json:"via"`
	Profile      string          `json:"profile,omitzero"`
	Conversation string          `json:"conversation,omitzero"`
	// A script has an ID, which is the Parent of each call that it makes.
	ID     string `json:"id,omitzero"`
	Parent string `json:"parent,omitzero"`
	// UseID is the same in each step of a hook: the id of the call's tool_use block, or else a random one.
	UseID string `json:"-"`
}

// ErrAsk is what [Hook.Before] returns, or wraps, to have a person approve the call. Its arguments still count.
var ErrAsk = errors.New("asks for approval")

// A Hook sees each call. An error from either step fails the call.
type Hook interface {
	// Before returns new arguments, or nil to keep them.
	Before(ctx context.Context, call Invocation) (json.RawMessage, error)
	// After is given the whole MCP result, and returns a new one, or nil to keep it.
	After(ctx context.Context, call Invocation, result json.RawMessage) (json.RawMessage, error)
}

// An ApprovalHook is a [Hook] that is also told of each question for a person, while that is open.
type ApprovalHook interface {
	// Asked may answer with [Once] or [No]. With no Choice, or an error, the question stays open.
	Asked(ctx context.Context, question Approval) (Answer, error)
}

// A Record is the account of one call.
type Record struct {
	Invocation
	Began       time.Time
	Duration    time.Duration
	Decision    Decision
	Outcome     Outcome
	ResultBytes int
	// Run is its caller's. Cause is the error of a call that did not succeed, as its caller got it.
	Run, Cause string
}

// A Decision is why a call was let through, or was not.
type Decision string

// These let a call run.
const (
	Direct     Decision = "direct"    // the caller's own order
	Harmless   Decision = "read-only" // read-only, and unable to carry data out
	Allowed    Decision = "allowed"   // by a rule
	Assumed    Decision = "yes"       // by Caller.Yes
	Remembered Decision = "remembered"
	Approved   Decision = "approved"
)

// These do not.
const (
	Denied     Decision = "denied"     // by a rule
	Declined   Decision = "declined"   // by a person
	Unapproved Decision = "unapproved" // there was no one to ask, or no answer in time
	Blocked    Decision = "blocked"    // by a hook
	Invalid    Decision = "invalid"    // no such tool, or unusable arguments
)

// An Outcome is how a call ended.
type Outcome string

// The outcomes.
const (
	Succeeded Outcome = "ok"
	Failed    Outcome = "error"   // it ran, and its result is an error or was withheld
	NotRun    Outcome = "not-run" // it is known not to have run
	Unknown   Outcome = "unknown" // it may have run
)
