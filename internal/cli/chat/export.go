package chat

import (
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// exportConversation prints a conversation as the body of a Messages request.
func (a *app) exportConversation(id string) error {
	conversation, _, err := a.State.ReadConversation(id)
	if err != nil {
		return err
	}
	// The API refuses a call without a result. This changes nothing on disk.
	if err := conversation.CloseOpenCalls(); err != nil {
		return err
	}
	var body rawjson.Object
	body.Set("model", rawjson.String(conversation.Model))
	body.Set("max_tokens", rawjson.Number(agent.DefaultMaxTokens))
	body.Set("system", conversation.System)
	body.Set("tools", conversation.Tools)
	for key, value := range rawjson.Members(conversation.Request) {
		if key != "tools" && !rawjson.Absent(value) { // its tools are among the conversation's
			body.Set(key, value)
		}
	}
	if schema := translate.OutputSchema(rawjson.Get(conversation.Request, "output_config", "format", "schema")); schema != nil {
		body.Set("output_config", setField(body.Get("output_config"), "format.schema", schema))
	}
	body.Set("messages", rawjson.Array(conversation.Messages...))
	if len(conversation.Betas) > 0 {
		kit.Hint("Send it with the header anthropic-beta: %s", strings.Join(conversation.Betas, ","))
	}
	return kit.PrintJSON(body.JSON())
}
