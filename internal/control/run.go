package control

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/mcpbridge/mcpbridge/bridge"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/store"
)

func (sv *Service) run(ctx context.Context, c *bridge.Caller, params *RunParams) (json.RawMessage, error) {
	request := bridge.Request{
		Credentials: sv.credentials(params), Prompt: params.Prompt, Messages: params.Messages,
		Model: params.Model, System: params.System, NoDefer: params.NoDefer, ToolChoice: params.ToolChoice, NoParallel: params.NoParallel,
		Limits: bridge.Limits{MaxTurns: params.MaxTurns, RunTime: c.Timeout, MaxCost: params.MaxCost, MaxTokens: params.MaxTokens},
	}
	c.Yes, c.Timeout = params.Yes, 0
	journal, err := sv.journal(params)
	if err != nil {
		return nil, err
	}
	if journal != nil {
		defer journal.Close()
		request.Conversation = journal.Conversation
	}
	result, err := sv.Router.Run(ctx, c, request)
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

// credentials lends the daemon's key only for the daemon's own URL.
func (sv *Service) credentials(params *RunParams) claude.Credentials {
	theirs := claude.Credentials{Key: params.APIKey, BaseURL: params.BaseURL}
	if theirs.Key == "" && (theirs.BaseURL == "" || theirs.BaseURL == sv.Credentials.BaseURL) {
		return sv.Credentials
	}
	return theirs
}

func (sv *Service) journal(params *RunParams) (_ *store.Journal, err error) {
	dir, id := sv.Dir, params.Resume
	if params.Client != nil {
		dir = params.Client.Source.Dir
	}
	switch {
	case params.Continue && id != "" || params.NoSave && (params.Continue || id != ""):
		return nil, bridge.Usagef("continue, resume and no-save exclude one another")
	case params.NoSave:
		return nil, nil
	case params.Continue:
		if id, err = sv.State.Latest(dir); err != nil {
			return nil, err
		}
	case id == "":
		title := params.Prompt
		for _, message := range params.Messages[:min(1, len(params.Messages))] {
			for _, block := range translate.Content(rawjson.Get(message, "content")) {
				title = cmp.Or(title, rawjson.Text(block, "text"))
			}
		}
		return sv.State.NewConversation(dir, title), nil
	}
	return sv.State.OpenConversation(id)
}
