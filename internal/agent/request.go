package agent

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

func checkRun(q Request, conversation history) error {
	if err := q.Limits.Check(); err != nil {
		return err
	}
	if err := agent.CheckRequest(q.Request, q.Betas); err != nil {
		return err
	}
	if q.Compact {
		return checkCompact(q, conversation)
	}
	for i, message := range q.Messages {
		if rawjson.Check(message) != nil || rawjson.Text(message, "role") == "" || rawjson.Get(message, "content") == nil {
			return tool.Usagef(`message %d must be a JSON object with a "role" and a "content"`, i+1)
		}
	}
	if strings.TrimSpace(q.Prompt) == "" && len(q.Messages) == 0 && len(conversation.Messages) == 0 {
		return tool.Usagef("the prompt is empty; say what Claude should do")
	}
	return nil
}

// forcedTool returns the name of the tool that the model must call, or "".
func forcedTool(q Request) string {
	if slices.Contains([]string{"auto", "any", "none"}, q.ToolChoice) {
		return ""
	}
	return q.ToolChoice
}

// toolChoice returns the tool_choice, or nil.
func toolChoice(q Request) json.RawMessage {
	if q.ToolChoice == "" && !q.NoParallel {
		return nil
	}
	var choice rawjson.Object
	if forcedTool(q) == "" {
		choice.Set("type", rawjson.String(cmp.Or(q.ToolChoice, "auto")))
	} else {
		choice.Set("type", rawjson.String("tool"))
		choice.Set("name", rawjson.String(forcedTool(q)))
	}
	if q.NoParallel && q.ToolChoice != "none" {
		choice.Set("disable_parallel_tool_use", json.RawMessage("true"))
	}
	return choice.JSON()
}

func addPrompt(q Request, conversation history, c *tool.Caller) error {
	if q.Compact {
		return conversation.prepareForPrompt(c)
	}
	if strings.TrimSpace(q.Prompt) != "" || len(q.Messages) > 0 {
		if err := conversation.prepareForPrompt(c); err != nil {
			return err
		}
	}
	for _, message := range q.Messages {
		if err := conversation.Record(EntryMessage, rawjson.Clean(message)); err != nil {
			return err
		}
	}
	if err := conversation.CloseOpenCalls(); err != nil {
		return err
	}
	if strings.TrimSpace(q.Prompt) != "" {
		return conversation.Record(EntryMessage, translate.Message("user", translate.TextBlock(q.Prompt)))
	}
	if len(q.Messages) == 0 && !conversation.endsWithUser() {
		return tool.Usagef("the conversation has had its answer; give a prompt to go on")
	}
	return nil
}
