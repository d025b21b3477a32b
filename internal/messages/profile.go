package messages

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/lists"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// defaultModel asks for the profile's model, from a client that must name one.
const defaultModel = "default"

// countedFields are those of a profile's request that bear on a count of tokens. The API refuses most others there.
var countedFields = []string{"thinking", "output_config", "context_management", "mcp_servers"}

// applyProfile gives the request its profile's servers and settings. What the caller has set wins, but for limits.
func (q *request) applyProfile(counting bool) error {
	if rawjson.Kind(q.fields.Get("messages")) != '[' {
		return tool.Usagef(`the request must be a JSON object with a list of "messages"`)
	}
	if err := q.chooseServers(); err != nil {
		return err
	}
	// The config's own system, request and betas are for `ask`, and never apply on the endpoint.
	profile := q.router.Agent.Settings().ByProfile[q.caller.Profile]
	if model := q.fields.Text("model"); model == "" || model == defaultModel {
		q.fields.Set("model", rawjson.String(claude.Newest(q.router.Agent.SettingsFor(q.caller).Model)))
	}
	if strings.TrimSpace(profile.System) != "" {
		system := slices.Insert(translate.Content(q.fields.Get("system")), 0, translate.TextBlock(profile.System))
		q.fields.Set("system", rawjson.Array(system...))
	}
	q.addFields(profile.Request, counting)
	q.addBetas(profile.Betas)
	if most := profile.Limits.MaxTokens; most > 0 && !counting {
		asked := rawjson.Int(q.fields.Get("max_tokens"))
		if asked <= 0 || asked > most {
			q.fields.Set("max_tokens", rawjson.Number(most))
		}
	}
	return nil
}

// chooseServers names all of the profile's servers, if the caller has named none.
func (q *request) chooseServers() error {
	if err := q.router.Gate.Check(q.caller); err != nil {
		return err
	}
	if len(q.caller.Servers) > 0 {
		return nil
	}
	q.implied = true
	var toolsets []json.RawMessage
	for _, server := range q.router.Gate.Servers(q.caller) {
		if slices.Contains(q.declared, server) {
			continue
		}
		q.caller.Servers = append(q.caller.Servers, server)
		toolsets = append(toolsets, rawjson.Object{
			{Key: "type", Value: rawjson.String("mcp_toolset")},
			{Key: "mcp_server_name", Value: rawjson.String(server)},
		}.JSON())
	}
	q.tools = append(toolsets, q.tools...)
	return nil
}

// addFields lays the caller's fields over the profile's.
func (q *request) addFields(fields json.RawMessage, counting bool) {
	if rawjson.Absent(fields) {
		return
	}
	for key, value := range rawjson.Members(rawjson.Clean(fields)) {
		switch {
		case key == "tools":
			q.addTools(rawjson.List(value))
		case rawjson.Absent(value), counting && !slices.Contains(countedFields, key):
		default:
			q.fields.Set(key, agent.MergeRequest(value, q.fields.Get(key)))
		}
	}
}

func (q *request) addTools(tools []json.RawMessage) {
	for _, definition := range tools {
		name := rawjson.Text(definition, "name")
		same := func(theirs json.RawMessage) bool { return name != "" && rawjson.Text(theirs, "name") == name }
		if !slices.ContainsFunc(q.tools, same) {
			q.tools = append(q.tools, definition)
		}
	}
}

func (q *request) addBetas(betas []string) {
	theirs := strings.FieldsFunc(q.header.Get("Anthropic-Beta"), func(r rune) bool { return r == ',' })
	all := lists.Distinct(theirs, betas)
	if len(all) > 0 {
		q.header.Set("Anthropic-Beta", strings.Join(all, ","))
	}
}
