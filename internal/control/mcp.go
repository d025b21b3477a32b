package control

import (
	"context"
	"encoding/json"
	"time"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/mcpserver"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/rpc"
)

// MCPParams are those of mcp/open, after which the connection carries one MCP client's messages.
type MCPParams struct {
	Common
	mcpserver.ConnOptions
	Yes bool `json:"yes,omitzero"`
	// Connected is as in [tool.Caller]. It counts only with Server.
	Connected string `json:"connected,omitzero"`
}

// Opened is the result of mcp/open and connection/open.
type Opened struct {
	// MaxMessage is the longest line that the daemon takes.
	MaxMessage int `json:"max_message"`
}

// MCPScope returns a scope as an MCP client needs it.
func MCPScope(scope Scope) mcpserver.Scope {
	return mcpserver.Scope{
		Router:   scope.Router(),
		Refresh:  scope.Refresh,
		Idle:     scope.IdleLimit,
		Approval: func() time.Duration { return approvalLimit(scope) },
	}
}

func (s *session) openMCP(ctx context.Context, request *rpc.Request) (json.RawMessage, error) {
	open := func(ctx context.Context, c *tool.Caller, params *MCPParams) (json.RawMessage, error) {
		c.Yes = params.Yes
		c.PID = proc.Starter(c.PID)
		if params.Server != "" {
			c.Connected = params.Connected
		}
		c.Events = nil // the client would not know them
		env := *c.Environment
		env.Consented = true
		c.Environment = &env
		scope := MCPScope(s.scope)
		conn, err := mcpserver.Connect(ctx, scope, *c, params.ConnOptions, request.Conn)
		if err != nil {
			return nil, err
		}
		if !s.mcp.CompareAndSwap(nil, conn) {
			conn.Close()
			return nil, tool.Usagef("this connection is an MCP client's already")
		}
		return rawjson.Marshal(Opened{MaxMessage: s.maxMessage}), nil
	}
	return inScope(ctx, s, request, open)
}

func (s *session) closeMCP() {
	if conn := s.mcp.Load(); conn != nil {
		conn.Close()
	}
}
