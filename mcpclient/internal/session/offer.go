package session

import (
	"context"
	"encoding/json"
	"time"

	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// An Offer is what a server is told of its client.
type Offer struct {
	// Roots is the array that answers roots/list. Nil offers none.
	Roots json.RawMessage
	// Extensions is an object, as in a client's capabilities, or nil.
	Extensions json.RawMessage
	// NoQuestions leaves elicitation out.
	NoQuestions bool
}

// addTo returns capabilities with those of the offer.
func (o Offer) addTo(capabilities json.RawMessage) json.RawMessage {
	all := rawjson.Parse(capabilities)
	if o.Roots != nil {
		all.Set("roots", json.RawMessage("{}"))
	}
	if o.NoQuestions {
		all.Take("elicitation")
	}
	all.Set("extensions", o.Extensions)
	return all.JSON()
}

// roots answers roots/list.
func (c *Conn) roots() json.RawMessage {
	c.askedForRoots.Store(true)
	return rawjson.With(nil, "roots", c.offer.Roots)
}

// AwaitRoots gives a server that has asked for its roots at its start the time to take them up. Nothing says when it
// has, and a call that came sooner would reach what they shut out. The time that its start took shows how busy it is.
func (c *Conn) AwaitRoots(ctx context.Context, start time.Duration) {
	if c.offer.Roots == nil || c.Modern() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second) // some servers answer no ping
	defer cancel()
	_ = c.Ping(ctx) // its question comes before this answer
	if !c.askedForRoots.Load() {
		return
	}
	select {
	case <-time.After(min(max(start/4, 100*time.Millisecond), time.Second)):
	case <-ctx.Done():
	}
	_ = c.Ping(ctx)
}
