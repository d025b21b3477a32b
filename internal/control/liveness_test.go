package control

import (
	"context"
	"encoding/json"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/config"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
	"github.com/mcpbridge/mcpbridge/internal/testkit"
)

func TestAClientWaitsAsLongAsTheDaemonCanBeAtWork(t *testing.T) {
	minute := Common{Timeout: config.Duration(time.Minute)}
	tenCalls := json.RawMessage("[" + strings.Repeat(`{"type":"tool_use"},`, 9) + `{"type":"tool_use"}]`)
	takes := func(d time.Duration) func(context.Context, *rpc.Conn) {
		return func(ctx context.Context, _ *rpc.Conn) {
			select {
			case <-time.After(d):
			case <-ctx.Done():
			}
		}
	}
	asks := func(ctx context.Context, client *rpc.Conn) { _, _ = client.Call(ctx, "run/approve", []byte("{}")) }
	tells := func(_ context.Context, client *rpc.Conn) { client.Notify("run/event", []byte("{}")) }
	for name, c := range map[string]struct {
		params any
		daemon func(context.Context, *rpc.Conn)
		want   error
	}{
		"a long call with no timeout":  {&CallParams{}, takes(time.Hour), nil},
		"a call that is stuck":         {&CallParams{Common: minute}, takes(time.Hour), errOverdue},
		"a turn of many calls":         {&ExecuteParams{Common: minute, Turn: tenCalls}, takes(10 * time.Minute), nil},
		"a turn that is stuck":         {&ExecuteParams{Common: minute, Turn: tenCalls}, takes(time.Hour), errOverdue},
		"a person who is slow to say":  {&CallParams{Common: minute}, asks, nil},
		"a person who is slow to read": {&RunParams{Common: minute}, tells, nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ours, theirs := net.Pipe()
				handle := func(ctx context.Context, request *rpc.Request) (json.RawMessage, error) {
					c.daemon(ctx, request.Conn)
					return nil, nil
				}
				daemon := rpc.Open(t.Context(), theirs, rpc.Options{Handle: handle})
				defer daemon.Close()
				client := Connect(ours, Callbacks{
					Event: func(tool.Event) { time.Sleep(time.Hour) },
					Approve: func(context.Context, tool.Approval) (tool.Answer, error) {
						time.Sleep(time.Hour)
						return tool.Answer{}, nil
					},
				})
				defer client.Close()
				_, err := client.Call(t.Context(), "work", c.params)
				testkit.Equal(t, err, c.want)
			})
		})
	}
}
