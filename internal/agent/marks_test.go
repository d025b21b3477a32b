package agent_test

import (
	"testing"

	"github.com/mcpbridge/mcpbridge/internal/agent"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestMarksCountOnlyWhereTheAPILooks(t *testing.T) {
	left, hour := agent.MarksLeft(
		[]byte(`{"content":[{"type":"tool_use","input":{"cache_control":{"ttl":"1h"}}}]}`),
		[]byte(`{"content":[{"content":[{"cache_control":{}}]},{"cache_control":null}]}`),
	)
	testkit.Equal(t, left, 3)
	testkit.Expect(t, !hour, "a mark in a tool's input not to count as one for an hour")
}
