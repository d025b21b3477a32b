package bridge_test

import (
	"context"
	"testing"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/standin"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestStopEndsARunThatCanGoOn(t *testing.T) {
	t.Parallel()
	for _, server := range []string{"a", "parallel"} {
		t.Run(server, func(t *testing.T) {
			r := newRig(t, bridge.Config{}, server)
			asked := 0
			caller := &tool.Caller{Approve: func(context.Context, tool.Approval) (tool.Answer, error) {
				asked++
				return tool.Answer{Choice: tool.Stop, Reason: "not there"}, nil
			}}
			request := bridge.Request{Conversation: new(bridge.Conversation)}
			writes := standin.Use(server+"__write", `{"tag":"1"}`, server+"__write", `{"tag":"2"}`)
			result := testkit.Must(r.try(caller, request, writes, done))
			testkit.Equal(t, result.StopReason, "declined")
			testkit.Equal(t, len(result.Denied), 1)
			testkit.Equal(t, asked, 1)
			testkit.Equal(t, r.events(), "")

			testkit.Equal(t, r.run(request, writes, done).StopReason, "end_turn")
			testkit.Contains(t, r.lastRequest().Body, "not there", "did 1")
		})
	}
}
