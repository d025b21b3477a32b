package bridge_test

import (
	"bytes"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestAConversationWhoseSearchHasNoPagesGoesOn(t *testing.T) {
	t.Parallel()
	r := newRig(t, bridge.Config{Limits: bridge.Limits{DeferAbove: 2}}, "a")
	conversation := new(bridge.Conversation)
	r.run(bridge.Request{Conversation: conversation}, standin.Say("Hello."))
	const page = `,"page":{"type":"integer"}`
	testkit.Contains(t, conversation.Tools, page)
	conversation.Tools = bytes.Replace(conversation.Tools, []byte(page), nil, 1)
	// The answer's thinking was bound to the tools as they were.
	conversation.Messages[1] = []byte(`{"role":"assistant","content":[{"type":"text","text":"Hello."}]}`)

	search := standin.Use("bridge__search_tools", `{"query":"a__echo"}`)
	result := r.run(bridge.Request{Conversation: conversation}, search, standin.Use("a__echo", "{}"), done)
	testkit.Equal(t, result.Text, "Done.")
	testkit.Contains(t, rawjson.Get(r.lastRequest().Body, "tools"), "!"+page)
	testkit.Contains(t, r.lastRequest().Body, `"tool_name":"a__echo"`)
}
