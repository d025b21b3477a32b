package control

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/definition"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/policy"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// Permissions is the result of permissions/list.
type Permissions struct {
	Rules []policy.Listed `json:"rules"`
}

// A verdict is the result of permissions/check.
type verdict struct {
	Decision string `json:"decision"`
	Rule     string `json:"rule"`
	Why      string `json:"why,omitzero"`
}

func (s *session) listPermissions(_ context.Context, c *tool.Caller, _ *Common) (json.RawMessage, error) {
	g := s.scope.Router().Gate
	if err := g.Check(c); err != nil {
		return nil, err
	}
	grants, err := s.service.State.Grants().List()
	if err != nil {
		return nil, err
	}
	rules := slices.Clone(g.Rules(c))
	for _, grant := range grants {
		listed := policy.Listed{Effect: "allow", Rule: grant.Tool, Source: `an "always" answer, for one account`}
		if grant.Definition == "" {
			listed.Source = `an earlier release's "always" answer, for any account`
		}
		if grant.Profile == c.Profile && !slices.Contains(rules, listed) {
			rules = append(rules, listed)
		}
	}
	return rawjson.Marshal(Permissions{Rules: rules}), nil
}

func (s *session) checkPermission(ctx context.Context, c *tool.Caller, params *CallParams) (json.RawMessage, error) {
	name, err := s.toolOf(ctx, c, "permissions/check", params)
	if err != nil {
		return nil, err
	}
	request := gate.Request{Name: name, Arguments: params.Arguments, Coerce: definition.Coerce}
	if params.Fields != nil {
		request.Coerce = func(t *gate.Tool, _ json.RawMessage) (json.RawMessage, error) {
			input, err := definition.Of(t).Input(params.Fields)
			if err != nil {
				return nil, err
			}
			return definition.Coerce(t, input)
		}
	}
	asModel := &gate.Session{Caller: c, Authority: tool.Authority{OfferedAll: true}}
	judged, err := s.scope.Router().Gate.Judge(ctx, asModel, request)
	if err != nil {
		return nil, err
	}
	result := verdict{Decision: "allow", Rule: judged.Rule, Why: judged.Why}
	switch judged.Decision {
	case tool.Denied:
		result.Decision = "deny"
	case tool.Unapproved:
		result.Decision = "ask"
	}
	return rawjson.Marshal(result), nil
}
