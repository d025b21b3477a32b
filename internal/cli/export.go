package cli

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// exportConversation prints a conversation as the body of a Messages request.
func (a *app) exportConversation(id string) error {
	conversation, _, err := a.state.ReadConversation(id)
	if err != nil {
		return err
	}
	// The API refuses a call without a result. This changes nothing on disk.
	if err := conversation.CloseOpenCalls(); err != nil {
		return err
	}
	further := rawjson.Parse(withoutNulls(conversation.Request))
	var body rawjson.Object
	body.Set("model", rawjson.String(conversation.Model))
	body.Set("max_tokens", rawjson.Number(agent.DefaultMaxTokens))
	body.Set("system", conversation.System)
	body.Set("tools", withServerTools(conversation.Tools, further.Take("tools")))
	body = append(body, further...)
	body.Set("messages", rawjson.Array(conversation.Messages...))
	if len(conversation.Betas) > 0 {
		hint("Send it with the header anthropic-beta: %s", strings.Join(conversation.Betas, ","))
	}
	return printJSON(body.JSON())
}

// withoutNulls leaves out the fields that stand for no value. An object with a "type" is one value, and stays whole.
func withoutNulls(value json.RawMessage) json.RawMessage {
	if rawjson.Kind(value) != '{' || rawjson.Get(value, "type") != nil {
		return value
	}
	var kept rawjson.Object
	for key, member := range rawjson.Members(value) {
		if !rawjson.Absent(member) {
			kept.Set(key, withoutNulls(member))
		}
	}
	return kept.JSON()
}

func withServerTools(tools, serverTools json.RawMessage) json.RawMessage {
	all := rawjson.List(tools)
	for definition := range rawjson.Items(serverTools) {
		if !slices.ContainsFunc(all, func(other json.RawMessage) bool { return rawjson.Equal(other, definition) }) {
			all = append(all, definition)
		}
	}
	return rawjson.Array(all...)
}
