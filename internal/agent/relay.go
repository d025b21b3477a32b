package agent

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Client is whoever a run is for, and is shown the model's turns.
type Client interface {
	// Local reports whether a call is the bridge's to answer. A turn with any
	// other ends the run, once the bridge's calls have been answered.
	Local(tool string) bool
	// Returns gives a call of the bridge's as it will come back in this client's history.
	Returns(use json.RawMessage) json.RawMessage
	// Event is given each event of the model's stream. An error ends the run.
	Event(claude.Event) error
	// Retry reports whether a failed request may be sent again.
	Retry() bool
	// Turn is given each whole answer, and Results the answers to its calls.
	Turn(*claude.Response)
	Results([]json.RawMessage) error
}

// ownClient is the Client of a run that is the bridge's alone.
type ownClient struct{}

func (ownClient) Local(string) bool                           { return true }
func (ownClient) Returns(use json.RawMessage) json.RawMessage { return use }
func (ownClient) Event(claude.Event) error                    { return nil }
func (ownClient) Retry() bool                                 { return true }
func (ownClient) Turn(*claude.Response)                       {}
func (ownClient) Results([]json.RawMessage) error             { return nil }

// Relayed is a request that a [Client] has made, and whose history it keeps.
type Relayed struct {
	API *claude.Client
	// Conversation has the request's tools, system and messages, and Toolset the offers among those tools.
	Conversation *Conversation
	Toolset      *Toolset
	// Fields is the rest of the request.
	Fields json.RawMessage
	Header http.Header
	// MayDropThinking sends the request again without earlier thinking, if the API finds
	// that what came before it has changed. Otherwise the client gets the API's error.
	MayDropThinking bool
}

// Relay runs the loop for a client that keeps the history. So nothing is
// compacted, a pause goes back to the client, and results hold only text and
// images. Its results are those of [Agent.Run].
func (a *Agent) Relay(ctx context.Context, c *tool.Caller, request Relayed, client Client) (*Result, error) {
	fields := rawjson.Parse(request.Fields)
	if err := a.gate.Check(c); err != nil {
		return nil, err
	}
	if err := a.capAnswer(c, &fields); err != nil {
		return nil, err
	}
	name := fields.Text("model")
	l, err := a.newLoop(c, request.API, name, a.lookUp(ctx, request.API, name, nil), Limits{})
	if err != nil {
		return nil, err
	}
	ctx, cancel := l.limitTime(ctx)
	defer cancel()
	l.meter = a.StartMeter(c, l.result.Model, "")
	defer l.endMeter()
	l.client = client
	l.header = request.Header
	l.mayDropThinking = request.MayDropThinking
	l.setUp(c, history{request.Conversation}, offeringOf(request.Toolset), fields)
	l.session.Remedy = "add it to permissions.allow in the bridge's config"
	return l.run(ctx)
}
