package agent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/advice"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// choices are the part of a Setup that a later run may change. Saved as they are, they replace each of those fields.
type choices struct {
	Model   string          `json:"model"`
	Request json.RawMessage `json:"request"`
	Betas   []string        `json:"betas"`
}

func (c history) choices() choices {
	saved := choices{Model: c.Model, Betas: slices.Clone(c.Betas)}
	if !rawjson.Absent(c.Request) {
		saved.Request = bytes.Clone(c.Request)
	}
	return saved
}

// choose saves next, without its one-time tokens, unless the conversation has it already.
func (c history) choose(next choices) error {
	if next.Request != nil {
		fields := rawjson.Parse(next.Request)
		dropOneTimeTokens(&fields)
		next.Request = fields.JSON()
	}
	now := c.choices()
	if next.Model == now.Model && bytes.Equal(next.Request, now.Request) && slices.Equal(next.Betas, now.Betas) {
		return nil
	}
	return c.Record(EntrySetup, rawjson.Marshal(next))
}

// choicesFor lays the request's over the conversation's, and those over the config's.
func (a *Agent) choicesFor(c *tool.Caller, request Request, saved choices) choices {
	settings := a.SettingsFor(c)
	chosen := choices{Model: claude.Newest(cmp.Or(request.Model, saved.Model, settings.Model))}
	for _, layer := range []json.RawMessage{settings.Request, saved.Request, request.Request} {
		if !rawjson.Absent(layer) {
			chosen.Request = agent.MergeRequest(chosen.Request, rawjson.Clean(layer))
		}
	}
	chosen.Betas = lists.Distinct(settings.Betas, saved.Betas, request.Betas)
	return chosen
}

// begin freezes a new conversation's tools and system text.
func (a *Agent) begin(
	ctx context.Context, c *tool.Caller, conversation history, request Request, chosen choices,
) (offering, error) {
	set, err := a.toolsForRun(ctx, c, request)
	if err != nil {
		return offering{}, err
	}
	offered := offeringOf(set)
	names := maps.Clone(offered.names) // with those of the API's own tools
	for definition := range rawjson.Items(rawjson.Get(chosen.Request, "tools")) {
		name := rawjson.Text(definition, "name")
		if name != "" && names[name] {
			return offering{}, tool.Usagef(`the request's "tools" has a second tool named %s; leave it out`, name)
		}
		names[name] = true
		set.Offers = append(set.Offers, Offer{Foreign: definition})
	}
	if forced := forcedTool(request); forced != "" && !names[forced] {
		return offering{}, a.gate.UnknownTool(ctx, c, direct, forced)
	}
	setup := Setup{Servers: c.Servers, Profile: c.Profile, System: a.systemText(c, request, set)}
	if err := conversation.Record(EntrySetup, rawjson.Marshal(setup)); err != nil {
		return offering{}, err
	}
	// The tools get our mark only if one is left for the messages, and no hour's mark would follow it.
	theirs := append(slices.Clip(request.Messages), chosen.Request, rawjson.Get(chosen.Request, "tools"))
	left, hour := MarksLeft(theirs...)
	return offered, conversation.Record(EntryTools, set.Append(nil, left > 1 && !hour))
}

func (a *Agent) toolsForRun(ctx context.Context, c *tool.Caller, request Request) (*Toolset, error) {
	view, err := a.gate.ViewForRun(ctx, c)
	if err != nil {
		return nil, err
	}
	deferral := DeferIfMany
	if request.NoDefer {
		deferral = loadAll
	}
	return a.toolsIn(view, c, deferral, forcedTool(request))
}

func (a *Agent) systemText(c *tool.Caller, request Request, set *Toolset) json.RawMessage {
	given := cmp.Or(request.System, a.SettingsFor(c).System)
	texts := []string{given, set.Instructions}
	if strings.TrimSpace(given) == "" && request.Dir != "" {
		texts = append(texts, fmt.Sprintf("%s%s, in the directory %q.", beganOn, today(c), request.Dir))
	}
	for _, failed := range set.Failed {
		texts = append(texts, fmt.Sprintf("The MCP server %q did not start. Say so if a task needs it.", failed.Server))
	}
	var blocks []json.RawMessage
	for _, text := range texts {
		if strings.TrimSpace(text) != "" {
			blocks = append(blocks, translate.TextBlock(text))
		}
	}
	if blocks == nil {
		return nil
	}
	return rawjson.Array(blocks...)
}

// resume checks that a request fits what was frozen.
func resume(conversation history, request Request) error {
	const frozen = "a conversation's tools and system text are fixed at its start"
	system := rawjson.List(conversation.System)
	if request.System != "" && (system == nil || rawjson.Text(system[0], "text") != request.System) {
		return tool.Usagef("%s; leave out %s, or start a new one", frozen, advice.Pick("--system", "Request.System"))
	}
	definitions := rawjson.List(conversation.Tools)
	for wanted := range rawjson.Items(rawjson.Get(request.Request, "tools")) {
		if !slices.ContainsFunc(definitions, func(has json.RawMessage) bool { return rawjson.Equal(has, wanted) }) {
			return tool.Usagef("%s; add %s in a new one", frozen, rawjson.Text(wanted, "type"))
		}
	}
	isForced := func(definition json.RawMessage) bool {
		return rawjson.Text(definition, "name") == forcedTool(request) && !rawjson.Bool(definition, "defer_loading")
	}
	if forcedTool(request) != "" && !slices.ContainsFunc(definitions, isForced) {
		return tool.Usagef("%s, and %s was not loaded then; force it in a new one", frozen, forcedTool(request))
	}
	if err := assumeRestarted(conversation); err != nil {
		return err
	}
	return conversation.CloseOpenCalls()
}
