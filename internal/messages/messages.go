package messages

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/agent"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// CountTokensPath is where a request's tokens are counted.
const CountTokensPath = "/v1/messages/count_tokens"

// messages runs the loop for a request with a local toolset or a profile. Any other
// request is passed on, and is changed only if its history holds the bridge's blocks.
func (h *Handler) messages(w http.ResponseWriter, r *http.Request, body []byte, profile string) error {
	if profile == "" && !mayNameServers(body) {
		return h.passBilled(w, r, body)
	}
	if err := rawjson.CheckSyntax(body); err != nil {
		return Refuse(http.StatusBadRequest, "%v", err)
	}
	named := namedServers(body)
	sealed := slices.ContainsFunc(rawjson.List(rawjson.Get(body, "messages")), holdsEnvelope)
	ours := profile != "" || sealed
	if !ours && len(named) == 0 {
		return h.passBilled(w, r, body)
	}
	scope, ctx, leave, err := h.service.opts.Enter(r.Context())
	if err != nil {
		return Refuse(http.StatusServiceUnavailable, "%v", err)
	}
	defer leave()
	q := h.readRequest(r, body, scope, profile)
	if err := q.checkToolsets(); err != nil {
		return Refuse(http.StatusBadRequest, "%v", err)
	}
	if !ours && !slices.ContainsFunc(named, q.isOurs) {
		return h.passBilled(w, r, body)
	}
	if rawjson.TooDeep(body) {
		return Refuse(http.StatusBadRequest, "%v", rawjson.ErrTooDeep)
	}
	if sealed {
		if err := q.unseal(); err != nil {
			return Refuse(http.StatusBadRequest, "%v", err)
		}
	}
	if profile == "" && len(q.caller.Servers) == 0 {
		return h.passBilled(w, r, q.withoutToolsets())
	}
	return h.serve(ctx, w, r, q)
}

// serve runs the loop for a request, or has the tokens of its first turn counted.
func (h *Handler) serve(ctx context.Context, w http.ResponseWriter, r *http.Request, q *request) error {
	if q.caller.Profile != "" {
		if err := q.applyProfile(r.URL.Path == CountTokensPath); err != nil {
			return Refuse(http.StatusBadRequest, "%v", err)
		}
	}
	if !rawjson.Absent(q.fields.Get("thread")) {
		return refuseThread()
	}
	plan, err := q.plan(ctx)
	if err != nil {
		return Refuse(http.StatusBadRequest, "%v", err)
	}
	if r.URL.Path != CountTokensPath {
		return converse(ctx, w, h.api, q, plan)
	}
	q.fields.Set("tools", plan.Tools)
	q.fields.Set("messages", rawjson.Array(plan.Messages...))
	q.fields.Set("system", plan.System)
	r.Header["Anthropic-Beta"] = q.header["Anthropic-Beta"]
	h.pass(w, r, q.fields.JSON())
	return nil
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
	history := history{local: q.isOurs}
	messages := rawjson.List(q.fields.Take("messages"))
	if len(messages) == 0 {
		return nil, tool.Usagef("messages: at least one message is required")
	}
	p := &plan{
		Conversation: new(agent.Conversation),
		offers:       make(map[string]agent.Offer),
		theirs:       make(map[string]bool),
	}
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
	if q.unsealed { // perhaps from a request with other tools
		gone := func(name string) bool { return isBridgeName(name) && !history.declared(name) && !p.theirs[name] }
		p.Messages = withoutReferences(p.Messages, gone)
	}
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

func converse(ctx context.Context, w http.ResponseWriter, api *claude.Client, q *request, p *plan) error {
	answer := newAnswer(w, q, p)
	defer answer.events.stopPings()
	q.caller.Events = func(event tool.Event) {
		if event.Type == tool.EventCall {
			answer.ran.Store(true)
		}
	}
	relayed := agent.Relayed{
		API:          api,
		Conversation: p.Conversation,
		Toolset:      p.set,
		Fields:       q.fields.JSON(),
		Header:       q.header,
		// Such a caller has no listing to pin the tools with, and no way to mend its history.
		MayDropThinking: q.implied,
	}
	ctx, caller, end := q.router.BeginRun(ctx, q.caller)
	defer end()
	w.Header().Set(runHeader, caller.Run)
	result, err := q.router.Agent.Relay(ctx, caller, relayed, answer)
	if result == nil {
		return Refuse(http.StatusBadRequest, "%v", err)
	}
	if result.StopReason == agent.StopDailyCost && result.Turns == 0 {
		return answer.fail(refuseOverLimit(w, result.Reason))
	}
	switch result.StopReason {
	case agent.StopError:
		return answer.fail(err)
	case agent.StopTimeout, agent.StopCancelled:
		return answer.fail(Refuse(http.StatusGatewayTimeout, "%s", result.Reason))
	case agent.StopMaxTurns:
		answer.finish("pause_turn")
	case agent.StopRepeated, agent.StopMaxCost, agent.StopDailyCost: // a pause would have the caller's SDK go on
		answer.add(translate.TextBlock("[mcpbridge stopped this turn: " + result.Reason + "]"))
		answer.finish("end_turn")
	default:
		answer.finish(result.StopReason)
	}
	return nil
}
