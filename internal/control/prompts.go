package control

import (
	"context"
	"encoding/json"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/gate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// PromptList is the result of prompts/list.
type PromptList struct {
	Prompts []PromptInfo `json:"prompts"`
}

// A PromptInfo describes an MCP prompt. Original is its name on its server.
type PromptInfo struct {
	Name        string           `json:"name"`
	Server      string           `json:"server"`
	Original    string           `json:"original"`
	Title       string           `json:"title,omitzero"`
	Description string           `json:"description,omitzero"`
	Arguments   []PromptArgument `json:"arguments"`
}

// A PromptArgument is a text that a prompt takes.
type PromptArgument struct {
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
	Required    bool   `json:"required"`
}

// PromptParams are those of prompts/get.
type PromptParams struct {
	Common
	Name      string            `json:"name"`
	Arguments map[string]string `json:"arguments,omitzero"`
}

func (s *session) listPrompts(ctx context.Context, c *tool.Caller, _ *Common) (json.RawMessage, error) {
	limited, cancel := withinTimeout(ctx, c)
	defer cancel()
	items, err := s.scope.Router().Gate.Prompts(limited, c)
	if err != nil {
		return nil, err
	}
	list := PromptList{Prompts: make([]PromptInfo, len(items))}
	for i, it := range items {
		list.Prompts[i] = promptInfo(it)
	}
	return rawjson.Marshal(list), context.Cause(ctx)
}

// promptInfo reads field by field, so that one of the wrong type costs no other.
func promptInfo(it gate.Item) PromptInfo {
	info := PromptInfo{
		Name:        it.PromptName(),
		Server:      it.Server,
		Original:    it.ID,
		Title:       rawjson.Text(it.Entry, "title"),
		Description: rawjson.Text(it.Entry, "description"),
		Arguments:   []PromptArgument{},
	}
	for argument := range rawjson.Items(rawjson.Get(it.Entry, "arguments")) {
		info.Arguments = append(info.Arguments, PromptArgument{
			Name:        rawjson.Text(argument, "name"),
			Description: rawjson.Text(argument, "description"),
			Required:    rawjson.Bool(argument, "required"),
		})
	}
	return info
}

func (s *session) getPrompt(ctx context.Context, c *tool.Caller, params *PromptParams) (json.RawMessage, error) {
	if params.Name == "" {
		return nil, tool.Usagef(`prompts/get needs a "name"`)
	}
	return s.scope.Router().Gate.GetPrompt(ctx, c, params.Name, params.Arguments)
}
