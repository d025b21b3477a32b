package terminal_test

import (
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestASummaryBreaksBetweenItsParts(t *testing.T) {
	result := &agent.Result{
		Turns: 3,
		Usage: claude.Usage{CacheRead: 4389, CacheWrite: 2361, Output: 97},
		Cost:  new(0.0073),
	}
	for width, want := range map[int]string{
		0:  "3 turns · 6750 tokens in (cache: 4389 read, 2361 written) · 97 out · about $0.0073",
		80: "3 turns · 6750 tokens in (cache: 4389 read, 2361 written) · 97 out\nabout $0.0073",
		30: "3 turns\n6750 tokens in (cache: 4389\nread, 2361 written)\n97 out · about $0.0073",
	} {
		testkit.Equal(t, terminal.Summary(result, width), want)
	}
}
