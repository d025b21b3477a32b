package tool

import (
	"context"
	"encoding/json"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/environ"
)

// A Caller is who a request is made for. The bridge never changes one, so
// requests may share it. The zero value, and nil, is a Go program with no one to ask.
type Caller struct {
	// Via is the way in, for hooks and the call log. It is "go" by default.
	Via string
	// Profile names a profile of the config, which narrows what this caller reaches.
	Profile string
	// Client tells one MCP client from another, for servers that give each a copy.
	Client string
	// Connected is the program, such as "claude", whose own connection to one server this is. The bridge sets it.
	Connected string
	// Run tells one run from another, for those same servers. The bridge sets it.
	Run string
	// Servers, if not empty, are the only ones that this caller sees.
	Servers []string
	// Allow and Deny add to the permissions.
	Allow, Deny []string
	// NoResources names servers whose resources this caller may neither list nor read.
	NoResources []string
	// AtHand lists only what is running or saved, and so starts no server.
	AtHand bool
	// Yes approves the calls that no rule speaks of.
	Yes bool
	// Wait has a call that no one is there to approve wait for an answer from elsewhere. Only a daemon can get one.
	Wait bool
	// PID is the process of a daemon's client. What that has started may not answer its questions.
	PID int
	// Timeout, if set, bounds each call in place of its server's.
	Timeout time.Duration

	// Environment is what a client of the daemon has brought from its shell. The library does not need it.
	Environment *environ.Environment

	// Offer returns what an MCP client has to tell its servers at present. It must not block.
	Offer func() Offer

	// Approve asks a person whether a call may run. An error is a no.
	Approve func(context.Context, Approval) (Answer, error)
	// Elicit answers a server's elicitation/create with its result.
	// One request asks one question at a time, of either kind.
	Elicit func(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error)
	// Events is told what happens, from several goroutines. It must not block.
	Events func(Event)
	// Activity asks for more events, for a person who watches: what is being waited for, and a script's inner results.
	Activity bool
	// Trace asks for [EventTrace].
	Trace bool
}

// An Offer is what an MCP client has to tell its servers, as JSON. Callers with other offers get other copies.
type Offer struct {
	// Roots is an array. If it is "", a server that takes roots gets those of its config.
	Roots string
	// Extensions is an object, or "".
	Extensions string
	// NoQuestions says that it takes no elicitation.
	NoQuestions bool
}

// UnknownClient is the Client of an MCP client that cannot be told from others.
const UnknownClient = "unknown"

// Emit passes an event on, if the caller wants events.
func (c *Caller) Emit(event Event) {
	if c.Events != nil {
		c.Events(event)
	}
}

// Notify emits a notice.
func (c *Caller) Notify(text string) { c.Emit(Event{Type: EventNotice, Text: text}) }

// An Origin says who chose a call.
type Origin int

// The zero value is the one that is trusted less.
const (
	Model Origin = iota // needs a rule or an approval, unless it only reads
	User                // the caller's own order
)

// An Authority says on whose word a call is made. The zero value is a model
// that was offered nothing, so a call that leaves it out does not run.
type Authority struct {
	Origin Origin
	// Offered holds the names of the tools that the model was given. It does not bind a [User].
	Offered map[string]bool
	// OfferedAll says that the model was given every tool that its caller sees.
	OfferedAll bool
	// Unmasked says that a [User] reads the result, and no model, so a server's credentials stay in it.
	Unmasked bool
	// Parent is the id of the call that made this one, if one did.
	Parent string
}

// Covers reports whether the tool of that name may be chosen.
func (a Authority) Covers(name string) bool {
	return a.Origin == User || a.OfferedAll || a.Offered[name]
}
