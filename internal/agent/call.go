package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/definition"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Call runs one tool as the caller's own order, and returns its server's own
// result, whole. The error says why there is no result.
//
// A key that nearly spells one of the tool's is an error. Another that the
// schema does not name, but allows, is sent with a notice to the caller.
func (a *Agent) Call(
	ctx context.Context, c *tool.Caller, name string, arguments json.RawMessage,
) (json.RawMessage, error) {
	if len(arguments) > 0 {
		if err := rawjson.Check(arguments); err != nil {
			return nil, tool.Usagef("the arguments: %w", err)
		}
	}
	check := func(t *gate.Tool, input json.RawMessage) (json.RawMessage, error) {
		checked, err := definition.Of(t).Check(input)
		a.warnOfUnknown(c, name, checked.Unknown)
		return checked.Arguments, err
	}
	return a.order(ctx, c, gate.Request{Name: name, Arguments: arguments, Coerce: check})
}

// CallFields is [Agent.Call] with arguments as a person typed them.
func (a *Agent) CallFields(
	ctx context.Context, c *tool.Caller, name string, fields []translate.Field,
) (json.RawMessage, error) {
	check := func(t *gate.Tool, _ json.RawMessage) (json.RawMessage, error) {
		checked, err := definition.Of(t).CheckFields(fields)
		a.warnOfUnknown(c, name, checked.Unknown)
		return checked.Arguments, err
	}
	return a.order(ctx, c, gate.Request{Name: name, Coerce: check})
}

func (a *Agent) order(ctx context.Context, c *tool.Caller, request gate.Request) (json.RawMessage, error) {
	ending := a.gate.Call(ctx, &gate.Session{Caller: c, Authority: ownOrder}, request)
	if ending.Err != nil {
		return nil, &CallError{Outcome: ending.Record.Outcome, Err: ending.Err}
	}
	return ending.Result, nil
}

// warnOfUnknown tells the caller of keys that the server may ignore, or the log if the caller takes no events.
func (a *Agent) warnOfUnknown(c *tool.Caller, name string, keys []string) {
	if len(keys) == 0 {
		return
	}
	text := fmt.Sprintf("%s does not list %q among its arguments; the server may ignore that", name, keys[0])
	if len(keys) > 1 {
		text = fmt.Sprintf("%s does not list %q among its arguments; the server may ignore them", name, keys)
	}
	if c.Events == nil {
		a.opts.Log.Warn().Msg(text)
	}
	c.Notify(text)
}

// Script runs the caller's own JavaScript, whose calls are that caller's own order. It returns an MCP result.
func (a *Agent) Script(ctx context.Context, c *tool.Caller, code string) (json.RawMessage, error) {
	return a.ScriptWithArgs(ctx, c, code, nil)
}

// ScriptWithArgs is [Agent.Script] with a JSON object, which the script has as args.
func (a *Agent) ScriptWithArgs(
	ctx context.Context, c *tool.Caller, code string, args json.RawMessage,
) (json.RawMessage, error) {
	if strings.TrimSpace(code) == "" {
		return nil, tool.Usagef("the script is empty; write JavaScript such as: return Object.keys(tools)")
	}
	session := &gate.Session{Caller: c, Authority: ownOrder, OwnScript: true}
	arguments := rawjson.With(nil, "code", rawjson.String(code))
	if !rawjson.Absent(args) {
		if rawjson.Kind(args) != '{' || rawjson.Check(args) != nil {
			return nil, tool.Usagef(`a script's args must be a JSON object, such as {"day": "2027-01-04"}`)
		}
		arguments = rawjson.With(arguments, "args", args)
	}
	ending := a.gate.Call(ctx, session, gate.Request{Name: builtin.ScriptTool, Arguments: arguments})
	return ending.Result, ending.Err
}

// A CallError says why a call has no result, and whether it ran.
type CallError struct {
	Outcome tool.Outcome
	Err     error
}

func (e *CallError) Error() string { return e.Err.Error() }
func (e *CallError) Unwrap() error { return e.Err }
