package agent_test

import (
	"encoding/json"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestMergeRequest(t *testing.T) {
	for _, c := range []struct{ name, under, over, want string }{
		{"objects merge", `{"a":{"x":1}}`, `{"a":{"y":2}}`, `{"a":{"x":1,"y":2}}`},
		{"a type replaces", `{"a":{"type":"on","x":1}}`, `{"a":{"type":"off"}}`, `{"a":{"type":"off"}}`},
		{"a list replaces", `{"a":[1]}`, `{"a":[2]}`, `{"a":[2]}`},
		{"a null stays", `{"a":1}`, `{"a":null}`, `{"a":null}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			testkit.Equal(t, string(agent.MergeRequest([]byte(c.under), []byte(c.over))), c.want)
		})
	}
}

func TestLimitsStayWithinACeiling(t *testing.T) {
	asked := agent.Limits{MaxTurns: 9, MaxTokens: 100, Retries: 7}
	ceiling := agent.Limits{MaxTurns: 5, MaxTokens: 200, MaxCost: 1}
	testkit.Equal(t, asked.Within(ceiling), agent.Limits{MaxTurns: 5, MaxTokens: 100, MaxCost: 1, Retries: 7})
}

func TestReplay(t *testing.T) {
	var conversation agent.Conversation
	replay := func(kind agent.EntryKind, value string) error {
		return conversation.Replay(agent.Entry{Kind: kind, Value: json.RawMessage(value)})
	}
	const calls = `{"role":"assistant","content":[{"type":"tool_use","id":"a"},{"type":"tool_use","id":"b"}]}`
	testkit.Equal(t, replay(agent.EntryMessage, calls), nil)
	testkit.Equal(t, replay(agent.EntryResult, `{"tool_use_id":"b"}`), nil)
	testkit.Equal(t, replay(agent.EntryResult, `{"tool_use_id":"a"}`), nil)
	const inOrder = `{"role":"user","content":[{"tool_use_id":"a"},{"tool_use_id":"b"}]}`
	testkit.Equal(t, string(conversation.Messages[1]), inOrder)

	testkit.Fails(t, replay(agent.EntryEdit, `{"from":1,"to":3}`), "where there are 2")
	testkit.Fails(t, replay("later", `{}`), `unknown entry "later"`)
}
