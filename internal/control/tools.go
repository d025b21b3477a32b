package control

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

func (p *ListParams) deferral() bridge.Deferral {
	if p.Defer {
		return bridge.DeferAlways
	}
	return bridge.DeferNever
}

func (sv *Service) list(ctx context.Context, c *bridge.Caller, params *ListParams) (json.RawMessage, error) {
	set, err := sv.Router.Tools(ctx, c, params.deferral())
	if err != nil {
		return nil, err
	}
	return toolsResult(set, true), nil
}

func (sv *Service) search(ctx context.Context, c *bridge.Caller, params *SearchParams) (json.RawMessage, error) {
	set, err := sv.Router.Search(ctx, c, params.Query, params.Limit)
	if err != nil {
		return nil, err
	}
	return toolsResult(set, false), nil
}

func toolsResult(set *bridge.Toolset, mark bool) json.RawMessage {
	result := set.Append([]byte(`{"tools":`), mark)
	if set.Failed != nil {
		result = append(append(result, `,"failed":`...), rawjson.Marshal(set.Failed)...)
	}
	return append(result, '}')
}

func (sv *Service) describe(ctx context.Context, c *bridge.Caller, params *DescribeParams) (json.RawMessage, error) {
	set, err := sv.Router.Tools(ctx, c, params.deferral())
	if err != nil {
		return nil, err
	}
	if params.Name != "" {
		if set.Offers = slices.DeleteFunc(set.Offers, func(o bridge.Offer) bool { return o.Name != params.Name }); len(set.Offers) == 0 {
			return nil, sv.Router.UnknownTool(ctx, c, params.Name)
		}
	}
	tools := make([]ToolInfo, len(set.Offers))
	for i, o := range set.Offers {
		tools[i] = ToolInfo{Name: o.Name, Server: o.Server, Original: o.Original, ReadOnly: o.ReadOnly, Deferred: o.Deferred, Summary: Summary(o.Description)}
		if params.Name != "" {
			tools[i].Definition = o.AppendDefinition(nil, "")
		}
	}
	return rawjson.Object{{Key: "tools", Value: rawjson.Marshal(tools)}}.JSON(), nil
}

// Summary returns the start of a description, given as a JSON string, on one line.
func Summary(description json.RawMessage) string {
	return safetext.Line(safetext.Cut(rawjson.Text(description), 160))
}

func (sv *Service) call(ctx context.Context, c *bridge.Caller, params *CallParams) (json.RawMessage, error) {
	switch {
	case params.Name == "":
		return nil, bridge.Usagef(`tools/call needs a "name"`)
	case params.Fields == nil:
		return sv.Router.Call(ctx, c, params.Name, params.Arguments)
	case params.Arguments != nil:
		return nil, bridge.Usagef(`give "arguments" or "fields", not both`)
	}
	return sv.Router.CallFields(ctx, c, params.Name, params.Fields)
}
