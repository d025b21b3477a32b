package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

const countTokensPath = "/v1/messages/count_tokens"

// A request is a caller's request that has a local toolset.
type request struct {
	fields   rawjson.Object // what is left goes upstream as it is
	tools    []json.RawMessage
	declared []string // the servers that the caller reaches by URL
	header   http.Header
	listings bool // the caller's beta has mcp_tool_listing
	caller   *bridge.Caller
}

func (e *Endpoint) messages(w http.ResponseWriter, r *http.Request, body []byte) error {
	if !bytes.Contains(body, []byte("mcp_toolset")) {
		e.pass(w, r, body)
		return nil
	}
	if err := rawjson.Check(body); err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	e.Refresh()
	q := e.readRequest(r, body)
	if len(q.caller.Servers) == 0 {
		e.pass(w, r, body)
		return nil
	}
	plan, err := e.plan(r.Context(), q)
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	if r.URL.Path != countTokensPath {
		return e.converse(r.Context(), w, q, plan)
	}
	q.fields.Set("tools", plan.Tools)
	q.fields.Set("messages", rawjson.Array(plan.Messages...))
	q.fields.Set("system", plan.System)
	r.Header["Anthropic-Beta"] = q.header["Anthropic-Beta"]
	e.pass(w, r, q.fields.JSON())
	return nil
}

func (e *Endpoint) readRequest(r *http.Request, body []byte) *request {
	q := &request{fields: rawjson.Parse(rawjson.Clean(body)), caller: &bridge.Caller{Via: "http"}}
	for server := range rawjson.Items(q.fields.Get("mcp_servers")) {
		q.declared = append(q.declared, rawjson.Text(server, "name"))
	}
	if q.declared == nil {
		q.fields.Take("mcp_servers")
	}
	q.tools = rawjson.List(q.fields.Take("tools"))
	for _, tool := range q.tools {
		if name := rawjson.Text(tool, "mcp_server_name"); rawjson.Text(tool, "type") == "mcp_toolset" && e.isLocal(q, name) {
			q.caller.Servers = append(q.caller.Servers, name)
		}
	}
	q.header = http.Header{"Via": append(slices.Clone(r.Header["Via"]), e.via)}
	for name, values := range r.Header {
		if strings.HasPrefix(name, "Anthropic-") && name != "Anthropic-Beta" {
			q.header[name] = values
		}
	}
	var betas []string
	for beta := range strings.FieldsFuncSeq(strings.Join(r.Header["Anthropic-Beta"], ","), func(r rune) bool { return r == ',' || r == ' ' }) {
		date, connector := strings.CutPrefix(beta, "mcp-client-")
		if q.listings = q.listings || connector && date >= "2026-09-15"; !connector || q.declared != nil {
			betas = append(betas, beta)
		}
	}
	if betas != nil {
		q.header.Set("Anthropic-Beta", strings.Join(betas, ","))
	}
	return q
}

func (e *Endpoint) isLocal(q *request, server string) bool {
	return e.Router.Serves(server) && !slices.Contains(q.declared, server)
}

// A plan is a request as it goes upstream.
type plan struct {
	*bridge.Conversation
	offers   map[string]bridge.Offer // the bridge's tools, by their names for Claude
	theirs   map[string]bool         // the names of the caller's
	listings []json.RawMessage       // to open the answer with
}

func (e *Endpoint) plan(ctx context.Context, q *request) (*plan, error) {
	history := history{local: func(server string) bool {
		return server == bridge.Reserved && !slices.Contains(q.declared, server) || e.isLocal(q, server)
	}}
	messages := rawjson.List(q.fields.Take("messages"))
	if len(messages) == 0 {
		return nil, bridge.Usagef("messages: at least one message is required")
	}
	p := &plan{Conversation: new(bridge.Conversation), offers: make(map[string]bridge.Offer), theirs: make(map[string]bool)}
	set, err := e.expand(ctx, q, p, history.listings(messages))
	if err != nil {
		return nil, err
	}
	for _, offer := range set.Offers {
		if offer.Foreign == nil {
			p.offers[offer.Name] = offer
		} else {
			p.theirs[rawjson.Text(offer.Foreign, "name")] = true
		}
	}
	for name := range p.theirs {
		if p.offers[name].Tool != nil {
			return nil, bridge.Usagef("tools: the name %q is that of a local toolset's tool; rename yours", name)
		}
	}
	history.declared = func(name string) bool { return p.offers[name].Tool != nil }
	p.Messages = history.unfold(messages)
	system := translate.Content(q.fields.Take("system"))
	if set.Instructions != "" {
		system = append(system, translate.TextBlock(set.Instructions))
	}
	if system != nil {
		p.System = rawjson.Array(system...)
	}
	// The tools get our mark only if one is left for the messages, and no hour's mark would follow it.
	left, hour := bridge.MarksLeft(slices.Concat(q.tools, p.Messages, []json.RawMessage{p.System, q.fields.JSON()})...)
	p.Tools = set.Append(nil, left > 1 && !hour)
	return p, nil
}

func (e *Endpoint) converse(ctx context.Context, w http.ResponseWriter, q *request, p *plan) error {
	answer := newAnswer(w, rawjson.Bool(q.fields.Get("stream")), p, q.caller.Servers)
	defer answer.stopPings()
	q.caller.Events = func(event bridge.Event) {
		if event.Type == "call" {
			answer.ran.Store(true)
		}
	}
	loop := &bridge.Loop{
		Router: e.Router, Caller: q.caller, API: e.api, Conversation: p.Conversation, Offered: slices.Collect(maps.Keys(p.offers)),
		Fields: q.fields.JSON(), Header: q.header, Limits: e.Router.Limits(), Hosted: true, Relay: answer,
	}
	result, err := loop.Run(ctx)
	switch result.StopReason {
	case bridge.StopError:
		return answer.fail(err)
	case bridge.StopTimeout, bridge.StopCancelled:
		return answer.fail(refuse(http.StatusGatewayTimeout, "%s", result.Reason))
	case bridge.StopMaxTurns:
		answer.finish("pause_turn")
	case bridge.StopRepeated, bridge.StopMaxCost: // a pause would have the caller's SDK go on
		answer.add(translate.TextBlock("[mcpbridge stopped this turn: " + result.Reason + "]"))
		answer.finish("end_turn")
	default:
		answer.finish(result.StopReason)
	}
	return nil
}
