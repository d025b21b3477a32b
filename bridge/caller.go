package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A Caller is who a call is made for. Use a new one for each request; the zero
// value is a Go program with no one to ask.
type Caller struct {
	// Via is the way in, for the call log.
	Via string
	// Servers, if not empty, are the only ones that this caller sees.
	Servers []string
	// Tolerant makes do without those of Servers that fail, which is otherwise an error.
	Tolerant bool
	// Allow and Deny add to the permissions.
	Allow, Deny []string
	// Yes approves the calls that no rule speaks of.
	Yes bool
	// Env holds the caller's values of the variables that servers' entries name.
	Env map[string]string
	// Timeout, if set, bounds each call in place of its server's.
	Timeout time.Duration

	// Approve asks a person whether a call may run. An error is a no.
	Approve func(context.Context, Approval) (Answer, error)
	// Elicit answers a server's elicitation/create with its result.
	Elicit func(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error)
	// Events is told what happens, from several goroutines.
	Events func(Event)

	prompt sync.Mutex // one question at a time
	loop   *Loop      // set while the bridge runs the loop
}

// An Event is news of a request in progress.
type Event struct {
	// Type is start, text, thinking, call, progress, result, retry, compact or notice.
	Type string `json:"type"`
	Text string `json:"text,omitzero"`
	// ID is the tool_use's, or in a start event the conversation's.
	ID      string          `json:"id,omitzero"`
	Tool    string          `json:"tool,omitzero"`
	Input   json.RawMessage `json:"input,omitzero"`
	IsError bool            `json:"is_error,omitzero"`
	Millis  float64         `json:"ms,omitzero"`
}

func (c *Caller) emit(event Event) {
	if c.Events != nil {
		c.Events(event)
	}
}

func (c *Caller) checkRules() error { return cmp.Or(checkGlobs(c.Allow), checkGlobs(c.Deny)) }

func (c *Caller) sees(server string) bool {
	return len(c.Servers) == 0 || server == Reserved || slices.Contains(c.Servers, server)
}

// stale reports a variable for which the caller has another value than the server got.
func (c *Caller) stale(s *server) error {
	for name, theirs := range c.Env {
		if ours, named := s.Variables[name]; named && theirs != "" && theirs != ours {
			return fmt.Errorf("it was started with another value of %s than yours; run `mcpbridge restart %s` to use yours", name, s.Name)
		}
	}
	return nil
}

// A UsageError is a request that is wrong as it stands, such as an unknown tool.
type UsageError struct{ error }

func (e UsageError) Unwrap() error { return e.error }

// Usagef returns a [UsageError].
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }
