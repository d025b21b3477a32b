package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// An offer is what a client has said of itself that decides which copies of its servers it gets.
type offer struct {
	// mayHaveRoots is set for a client on stdio, whose folders are on this machine and its user's to give.
	mayHaveRoots bool

	mu    sync.Mutex
	state offerState
}

type offerState struct {
	tool.Offer
	client string // its name
	// rootsAt is when it last gave its roots. It is zero once it has said that they changed.
	rootsAt time.Time
}

func (o *offer) current() offerState {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.state
}

// changeOffer has the client's lists and subscriptions follow, if it gets other copies from now on.
func (c *Client) changeOffer(change func(*offerState)) {
	c.offer.mu.Lock()
	before := c.offer.state.Offer
	change(&c.offer.state)
	changed := c.offer.state.Offer != before
	c.offer.mu.Unlock()
	if changed {
		c.gate.AnnounceTo(&c.caller, "", "")
	}
}

// introduce takes note of a client's name and capabilities.
func (c *Client) introduce(info, capabilities json.RawMessage) {
	extensions := rawjson.Parse(rawjson.Get(capabilities, "extensions"))
	extensions.Take("io.modelcontextprotocol/tasks") // every server is offered that
	c.changeOffer(func(s *offerState) {
		s.client = cmp.Or(rawjson.Text(info, "name"), s.client)
		s.NoQuestions = rawjson.Get(capabilities, "elicitation") == nil
		s.Extensions = ""
		if len(extensions) > 0 {
			s.Extensions = string(rawjson.Canonical(extensions.JSON()))
		}
	})
}

func (c *Client) forgetRoots() {
	c.changeOffer(func(s *offerState) { s.rootsAt = time.Time{} })
}

// needsRoots reports whether the client must be asked for its roots before q can reach a server.
// One that does not report changes is asked again after a second.
func (c *Client) needsRoots(q *request) bool {
	if !c.offer.mayHaveRoots || rawjson.Kind(rawjson.Get(q.capabilities, "roots")) != '{' {
		return false
	}
	givenAt := c.offer.current().rootsAt
	reports := !q.modern() && rawjson.Bool(q.capabilities, "roots", "listChanged")
	known := !givenAt.IsZero() && (reports || time.Since(givenAt) < time.Second)
	return !known && c.scope.Router.TakesRoots(&c.caller)
}

// withRoots returns work that asks the client for its roots first.
func (c *Client) withRoots(do work) work {
	return func(ctx context.Context, q *request) (json.RawMessage, error) {
		asking, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		answer, err := q.peer.Call(asking, string(mcp.MethodListRoots), empty)
		if asking.Err() != nil {
			return nil, tool.Usagef("not run: the client did not answer roots/list (%w); make the call again", err)
		}
		c.changeOffer(func(s *offerState) {
			s.rootsAt = time.Now()
			s.Roots = "" // with none, the server is held to the client's directory
			if roots := rawjson.Get(answer, "roots"); len(rawjson.List(roots)) > 0 {
				s.Roots = string(rawjson.Canonical(roots))
			}
		})
		return do(ctx, q)
	}
}
