package control

import (
	"context"
	"encoding/json"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/proc"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/webproxy"
)

func (s *session) run(ctx context.Context, c *tool.Caller, params *RunParams) (json.RawMessage, error) {
	credentials, inherited := s.route(params)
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
	result, err := s.scope.Router().Agent.Run(webproxy.With(ctx, inherited), c, request)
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

// route returns a run's credentials, and the variables that choose its proxy.
// The scope's key is lent only for the URL that it came with.
func (s *session) route(params *RunParams) (claude.Credentials, map[string]string) {
	theirs := params.environment()
	ours := s.scope.Environment()
	theirs.Credentials = theirs.Credentials.Or(ours.Credentials)
	if theirs.Inherited == nil || len(proc.Settings(theirs.Inherited)) == 0 {
		theirs.Inherited = ours.Inherited
	}
	return theirs.Credentials, theirs.Inherited
}

func (p *RunParams) environment() Environment {
	env := p.Common.environment()
	given := claude.Credentials{Key: p.APIKey, AuthToken: p.AuthToken, Headers: p.Headers, BaseURL: p.BaseURL}
	if given != (claude.Credentials{}) {
		env.Credentials = given
	}
	return env
}
