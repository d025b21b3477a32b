package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/router"
)

const countTokensPath = "/v1/messages/count_tokens"

// A request is a caller's request that has a local toolset.
type request struct {
	fields   rawjson.Object // what is left goes upstream as it is
	tools    []json.RawMessage
	declared []string // the servers that the caller reaches by URL
	header   http.Header
	listings bool // the caller's beta has mcp_tool_listing
	router   *router.Router
	caller   *tool.Caller
}

func (e *Endpoint) messages(w http.ResponseWriter, r *http.Request, body []byte) error {
	if !bytes.Contains(body, []byte("mcp_toolset")) {
		e.pass(w, r, body)
		return nil
	}
	if err := rawjson.Check(body); err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	scope, ctx, leave, err := e.Enter(r.Context())
	if err != nil {
		return refuse(http.StatusServiceUnavailable, "%v", err)
	}
	defer leave()
	q := e.readRequest(r, body, scope)
	if len(q.caller.Servers) == 0 {
		e.pass(w, r, body)
		return nil
	}
	plan, err := q.plan(ctx)
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	if r.URL.Path != countTokensPath {
		return e.converse(ctx, w, q, plan)
	}
	q.fields.Set("tools", plan.Tools)
	q.fields.Set("messages", rawjson.Array(plan.Messages...))
	q.fields.Set("system", plan.System)
	r.Header["Anthropic-Beta"] = q.header["Anthropic-Beta"]
	e.pass(w, r, q.fields.JSON())
	return nil
}

func (e *Endpoint) readRequest(r *http.Request, body []byte, scope *router.Router) *request {
	q := &request{fields: rawjson.Parse(rawjson.Clean(body)), router: scope, caller: &tool.Caller{Via: "http"}}
	for server := range rawjson.Items(q.fields.Get("mcp_servers")) {
		q.declared = append(q.declared, rawjson.Text(server, "name"))
	}
	if q.declared == nil {
		q.fields.Take("mcp_servers")
	}
	q.tools = rawjson.List(q.fields.Take("tools"))
	for _, declared := range q.tools {
		name := rawjson.Text(declared, "mcp_server_name")
		if rawjson.Text(declared, "type") == "mcp_toolset" && q.isLocal(name) {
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

func (q *request) isLocal(server string) bool {
	return q.router.Gate.Serves(server) && !slices.Contains(q.declared, server)
}

// A plan is a request as it goes upstream.
type plan struct {
	*agent.Conversation
	set      *agent.Toolset
	offers   map[string]agent.Offer // the bridge's tools, by their names for Claude
	theirs   map[string]bool        // the names of the caller's
	listings []json.RawMessage      // to open the answer with
}

func (q *request) plan(ctx context.Context) (*plan, error) {
	history := history{local: func(server string) bool {
		return server == gate.Reserved && !slices.Contains(q.declared, server) || q.isLocal(server)
	}}
	messages := rawjson.List(q.fields.Take("messages"))
	if len(messages) == 0 {
		return nil, tool.Usagef("messages: at least one message is required")
	}
	p := &plan{Conversation: new(agent.Conversation), offers: make(map[string]agent.Offer), theirs: make(map[string]bool)}
	set, err := q.expand(ctx, p, history.listings(messages))
	if err != nil {
		return nil, err
	}
	p.set = set
	for _, offer := range set.Offers {
		if offer.Foreign == nil {
			p.offers[offer.Name] = offer
		} else {
			p.theirs[rawjson.Text(offer.Foreign, "name")] = true
		}
	}
	for name := range p.theirs {
		if p.offers[name].Tool != nil {
			return nil, tool.Usagef("tools: the name %q is that of a local toolset's tool; rename yours", name)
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
	left, hour := agent.MarksLeft(slices.Concat(q.tools, p.Messages, []json.RawMessage{p.System, q.fields.JSON()})...)
	p.Tools = set.Append(nil, left > 1 && !hour)
	return p, nil
}

func (e *Endpoint) converse(ctx context.Context, w http.ResponseWriter, q *request, p *plan) error {
	answer := newAnswer(w, rawjson.Bool(q.fields.Get("stream")), p, q.caller.Servers)
	defer answer.stopPings()
	q.caller.Events = func(event tool.Event) {
		if event.Type == tool.EventCall {
			answer.ran.Store(true)
		}
	}
	relayed := agent.Relayed{
		API:          e.api,
		Conversation: p.Conversation,
		Toolset:      p.set,
		Fields:       q.fields.JSON(),
		Header:       q.header,
	}
	result, err := q.router.Agent.Relay(ctx, q.caller, relayed, answer)
	if result == nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	switch result.StopReason {
	case agent.StopError:
		return answer.fail(err)
	case agent.StopTimeout, agent.StopCancelled:
		return answer.fail(refuse(http.StatusGatewayTimeout, "%s", result.Reason))
	case agent.StopMaxTurns:
		answer.finish("pause_turn")
	case agent.StopRepeated, agent.StopMaxCost: // a pause would have the caller's SDK go on
		answer.add(translate.TextBlock("[mcpbridge stopped this turn: " + result.Reason + "]"))
		answer.finish("end_turn")
	default:
		answer.finish(result.StopReason)
	}
	return nil
}
