package agent

import (
	"context"
	"encoding/json"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/definition"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Call runs one tool as the caller's own order, and returns its server's own
// result, whole. The error says why there is no result.
func (a *Agent) Call(ctx context.Context, c *tool.Caller, name string, arguments json.RawMessage) (json.RawMessage, error) {
	if len(arguments) > 0 {
		if err := rawjson.Check(arguments); err != nil {
			return nil, tool.Usagef("the arguments: %w", err)
		}
	}
	return a.order(ctx, c, gate.Request{Name: name, Arguments: arguments, Mend: mend})
}

// CallFields is [Agent.Call] with arguments as a person typed them.
func (a *Agent) CallFields(ctx context.Context, c *tool.Caller, name string, fields []translate.Field) (json.RawMessage, error) {
	fromFields := func(t *gate.Tool, _ json.RawMessage) (json.RawMessage, error) {
		input, err := definition.Of(t).Input(fields)
		if err != nil {
			return nil, err
		}
		return mend(t, input)
	}
	return a.order(ctx, c, gate.Request{Name: name, Mend: fromFields})
}

func (a *Agent) order(ctx context.Context, c *tool.Caller, request gate.Request) (json.RawMessage, error) {
	ending := a.gate.Call(ctx, &gate.Session{Caller: c, Authority: direct}, request)
	return ending.Result, ending.Err
}

// mend turns input for the tool's definition into arguments for its server.
func mend(t *gate.Tool, input json.RawMessage) (json.RawMessage, error) {
	return definition.Of(t).Arguments(input)
}
