package control

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/agent"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

func (p *ListParams) deferral() agent.Deferral {
	if p.Defer {
		return agent.DeferAlways
	}
	return agent.DeferNever
}

// withinTimeout bounds a listing, which may have to wait for servers to start.
func withinTimeout(ctx context.Context, c *tool.Caller) (context.Context, context.CancelFunc) {
	if c.Timeout == 0 {
		return ctx, func() {}
	}
	cause := fmt.Errorf("timed out after %v, waiting for servers to start", c.Timeout)
	return context.WithTimeoutCause(ctx, c.Timeout, cause)
}

func (s *session) list(ctx context.Context, c *tool.Caller, params *ListParams) (json.RawMessage, error) {
	ctx, cancel := withinTimeout(ctx, c)
	defer cancel()
	set, err := s.scope.Router().Agent.Tools(ctx, c, params.deferral())
	if err != nil {
		return nil, err
	}
	return toolsResult(set, true, set.Instructions), nil
}

func (s *session) search(ctx context.Context, c *tool.Caller, params *SearchParams) (json.RawMessage, error) {
	ctx, cancel := withinTimeout(ctx, c)
	defer cancel()
	set, err := s.scope.Router().Agent.Search(ctx, c, params.Query, params.Limit)
	if err != nil {
		return nil, err
	}
	return toolsResult(set, false, ""), nil
}

func toolsResult(set *agent.Toolset, mark bool, instructions string) json.RawMessage {
	result := set.Append([]byte(`{"tools":`), mark)
	if instructions != "" {
		result = rawjson.AppendString(append(result, `,"instructions":`...), instructions)
	}
	if set.Failed != nil {
		result = append(append(result, `,"failed":`...), rawjson.Marshal(set.Failed)...)
	}
	return append(result, '}')
}

func (s *session) describe(ctx context.Context, c *tool.Caller, params *DescribeParams) (json.RawMessage, error) {
	ctx, cancel := withinTimeout(ctx, c)
	defer cancel()
	set, err := s.scope.Router().Agent.Tools(ctx, c, params.deferral())
	if err != nil {
		return nil, err
	}
	if params.Name != "" {
		params.Name, err = s.resolve(ctx, c, &params.Common, params.Name)
		if err != nil {
			return nil, err
		}
		set.Offers = slices.DeleteFunc(set.Offers, func(o agent.Offer) bool { return o.Name != params.Name })
		if len(set.Offers) == 0 {
			return nil, s.scope.Router().Gate.UnknownTool(ctx, c, tool.Authority{Origin: tool.User}, params.Name)
		}
	}
	tools := make([]ToolInfo, len(set.Offers))
	for i, o := range set.Offers {
		tools[i] = ToolInfo{
			Name:      o.Name,
			Server:    o.Server,
			Original:  o.Original,
			ReadOnly:  o.ReadOnly,
			Asks:      o.ReadOnly && s.scope.Router().Agent.Asks(c, o),
			Deferred:  o.Deferred,
			Summary:   Summary(o.Description),
			Invisible: o.Invisible(),
		}
		if params.Name != "" {
			tools[i].Definition = o.AppendDefinition(nil, "")
			tools[i].Listed = o.Listed()
		}
	}
	return rawjson.Object{{Key: "tools", Value: rawjson.Marshal(tools)}}.JSON(), nil
}

// Summary returns the start of a description, given as a JSON string, on one line.
func Summary(description json.RawMessage) string {
	return safetext.Line(safetext.Cut(rawjson.Text(description), 160))
}

// resolve takes the shorter names that a person may type in a command. A program gives the full name.
func (s *session) resolve(ctx context.Context, c *tool.Caller, params *Common, name string) (string, error) {
	if params.Client == nil {
		return name, nil
	}
	ctx, cancel := withinTimeout(ctx, c)
	defer cancel()
	return s.scope.Router().Gate.Resolve(ctx, c, name)
}

// toolOf checks the params of method, and returns the full name of their tool.
func (s *session) toolOf(ctx context.Context, c *tool.Caller, method string, params *CallParams) (string, error) {
	switch {
	case params.Name == "":
		return "", tool.Usagef(`%s needs a "name"`, method)
	case params.Fields != nil && params.Arguments != nil:
		return "", tool.Usagef(`give "arguments" or "fields", not both`)
	}
	return s.resolve(ctx, c, &params.Common, params.Name)
}

func (s *session) call(ctx context.Context, c *tool.Caller, params *CallParams) (json.RawMessage, error) {
	name, err := s.toolOf(ctx, c, "tools/call", params)
	if err != nil {
		return nil, err
	}
	if params.Fields == nil {
		return s.scope.Router().Agent.Call(ctx, c, name, params.Arguments)
	}
	return s.scope.Router().Agent.CallFields(ctx, c, name, params.Fields)
}

func (s *session) execute(ctx context.Context, c *tool.Caller, params *ExecuteParams) (json.RawMessage, error) {
	if params.Turn == nil {
		return nil, tool.Usagef(`tools/execute needs the turn's "content", or its whole message`)
	}
	return s.scope.Router().Agent.Execute(ctx, c, params.Turn, agent.ExecuteOptions{Strict: params.Strict, Rounded: params.Rounded})
}

func (s *session) script(ctx context.Context, c *tool.Caller, params *ScriptParams) (json.RawMessage, error) {
	return s.scope.Router().Agent.ScriptWithArgs(ctx, c, params.Code, params.Args)
}
