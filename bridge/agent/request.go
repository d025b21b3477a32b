package agent

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A Request is a task for the loop. It needs a Prompt or Messages.
type Request struct {
	// Credentials may be left out where the options of the API bring their own.
	Credentials claude.Credentials
	// Messages and then Prompt are added to the conversation.
	Prompt   string
	Messages []json.RawMessage
	// Conversation is continued if it is set.
	Conversation *Conversation

	// These replace the config's where they are set.
	Model, System string
	Limits        Limits // but for those on tools and their results
	NoDefer       bool

	// ToolChoice is auto, any, none or a tool's name. A forced choice holds for the first turn only.
	ToolChoice string
	NoParallel bool

	// Request is an object of further Messages API fields, and Betas are names of betas.
	// Both are laid over the config's, and saved with the conversation. The "tools" of
	// Request are added to the bridge's. It cannot hold a field that the loop sets.
	Request json.RawMessage
	Betas   []string

	// Dir, if set, is told to the model with the date, where a new conversation has no system text.
	Dir string
	// NoStore keeps long results in memory, and only until the run ends.
	NoStore bool
	// Compact has the Conversation summarized now, and asks for no answer. It takes no Prompt or Messages.
	Compact bool
}

func (l Limits) check() error {
	if min(l.MaxTurns, l.MaxTokens, l.Repeats, l.Retries) < 0 || min(l.RunTime, l.Stall) < 0 ||
		min(l.MaxCost, l.DailyCost) < 0 {
		return tool.Usagef("a limit cannot be negative")
	}
	return nil
}

func (q Request) check(conversation *Conversation) error {
	if err := q.Limits.check(); err != nil {
		return err
	}
	if err := CheckRequest(q.Request, q.Betas); err != nil {
		return err
	}
	if q.Compact {
		return q.checkCompact(conversation)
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

// forced returns the name of the tool that the model must call, or "".
func (q Request) forced() string {
	if slices.Contains([]string{"auto", "any", "none"}, q.ToolChoice) {
		return ""
	}
	return q.ToolChoice
}

// choice returns the tool_choice, or nil.
func (q Request) choice() json.RawMessage {
	if q.ToolChoice == "" && !q.NoParallel {
		return nil
	}
	var choice rawjson.Object
	if q.forced() == "" {
		choice.Set("type", rawjson.String(cmp.Or(q.ToolChoice, "auto")))
	} else {
		choice.Set("type", rawjson.String("tool"))
		choice.Set("name", rawjson.String(q.forced()))
	}
	if q.NoParallel && q.ToolChoice != "none" {
		choice.Set("disable_parallel_tool_use", json.RawMessage("true"))
	}
	return choice.JSON()
}

func (q Request) addTo(conversation *Conversation, c *tool.Caller) error {
	if q.Compact {
		return conversation.prepareForPrompt(c)
	}
	if strings.TrimSpace(q.Prompt) != "" || len(q.Messages) > 0 {
		if err := conversation.prepareForPrompt(c); err != nil {
			return err
		}
	}
	for _, message := range q.Messages {
		if err := conversation.record(EntryMessage, rawjson.Clean(message)); err != nil {
			return err
		}
	}
	if err := conversation.CloseOpenCalls(); err != nil {
		return err
	}
	if strings.TrimSpace(q.Prompt) != "" {
		return conversation.record(EntryMessage, translate.Message("user", translate.TextBlock(q.Prompt)))
	}
	if len(q.Messages) == 0 && !conversation.endsWithUser() {
		return tool.Usagef("the conversation has had its answer; give a prompt to go on")
	}
	return nil
}
