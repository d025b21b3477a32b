package control

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/cloud"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/secret"
	"github.com/mcpbridge/mcpbridge/internal/webproxy"
)

func (s *session) run(ctx context.Context, c *tool.Caller, params *RunParams) (json.RawMessage, error) {
	credentials, err := s.credentials(c, params)
	if err != nil {
		return nil, tool.UsageError{Err: err}
	}
	request := agent.Request{
		Credentials: credentials,
		Prompt:      params.Prompt,
		Messages:    params.Messages,
		Model:       params.Model,
		System:      params.System,
		NoDefer:     params.NoDefer,
		ToolChoice:  params.ToolChoice,
		NoParallel:  params.NoParallel,
		Request:     params.Request,
		Betas:       params.Betas,
		Dir:         s.dir(params),
		Compact:     params.Compact,
		NoStore:     params.NoSave,
		Limits: agent.Limits{
			MaxTurns:  params.MaxTurns,
			RunTime:   c.Timeout,
			MaxCost:   params.MaxCost,
			MaxTokens: params.MaxTokens,
		},
	}
	c.Yes = params.Yes
	c.Timeout = 0 // it bounds the whole run
	journal, err := s.journal(c, params)
	if err != nil {
		return nil, err
	}
	if journal != nil {
		defer journal.Close()
		request.Conversation = journal.Conversation
	}
	ctx, c, end := s.scope.Router().BeginRun(ctx, c)
	defer end()
	result, err := s.scope.Router().Agent.Run(webproxy.With(ctx, c.Environment.Inherited()), c, request)
	if result == nil {
		return nil, err
	}
	if params.Brief {
		result.Messages = nil
	}
	encoded := rawjson.Marshal(result)
	if err != nil { // the work so far goes with the error
		failure := toRPC(err)
		failure.Data = &encoded
		return nil, failure
	}
	return encoded, nil
}

// credentials returns those in a run's params, or else its environment's, which are lent only for their own URL.
func (s *session) credentials(c *tool.Caller, p *RunParams) (claude.Credentials, error) {
	given := claude.Credentials{Key: p.APIKey, AuthToken: p.AuthToken, Headers: p.Headers, BaseURL: p.BaseURL}
	provider, err := s.scope.Provider(p.Provider)
	if err != nil {
		return claude.Credentials{}, err
	}
	if cloud.IsCloud(provider) && given != (claude.Credentials{}) {
		return claude.Credentials{}, fmt.Errorf("the provider %q takes no api_key, auth_token, headers or base_url; "+
			`send its variables in env, or send "provider": "anthropic"`, provider)
	}
	if given.HasKey() {
		return given, nil
	}
	own, err := secret.Credentials(provider, c.Environment, s.service.State)
	return given.Or(own), err
}
