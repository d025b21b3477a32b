package standin

import (
	"cmp"
	"slices"
	"strings"
)

// Paused must end the text of a turn that stops with pause_turn, unless it ends in a server tool's block.
const Paused = "(paused)"

// checkMessages checks each message and each block on its own.
func (r *Request) checkMessages() *Refusal {
	if len(r.Messages) == 0 {
		return invalid("messages: at least one message is required")
	}
	for i, message := range r.Messages {
		if problem := r.checkMessage(i); problem != "" {
			return invalid("messages.%d: %s", i, problem)
		}
		for j, part := range message.Content {
			if problem := cmp.Or(r.checkPlace(message, part), r.checkPart(part)); problem != "" {
				return invalid("messages.%d.content.%d: %s", i, j, problem)
			}
		}
	}
	return nil
}

// roleAt returns "" before the first message and after the last.
func (r *Request) roleAt(i int) string {
	if i < 0 || i >= len(r.Messages) {
		return ""
	}
	return r.Messages[i].Role
}

func (r *Request) checkMessage(i int) string {
	message := r.Messages[i]
	content := message.Content
	switch {
	case message.Role == "system":
		return r.checkSystemMessage(i)
	case len(content) == 0 || message.Role != "user" && message.Role != "assistant":
		return "a message needs a role and content"
	case message.ClearAt != "" || message.OutputConfig != nil:
		return "clear_at, output_config: Extra inputs are not permitted"
	case content.isBlank():
		return "text content blocks must contain non-whitespace text"
	case content[len(content)-1].isThinking():
		return "The final block in an assistant message cannot be `thinking`"
	}
	return ""
}

// isBlank reports whether there are blocks, and all are whitespace.
func (c Content) isBlank() bool {
	return len(c) > 0 && !slices.ContainsFunc(c, func(part Part) bool { return !part.isBlank() })
}

func (r *Request) checkSystemMessage(i int) string {
	message := r.Messages[i]
	switch {
	case message.ClearAt != "" && !r.hasBeta("mid-conversation-system-clear-at-"):
		return "clear_at: this needs the beta mid-conversation-system-clear-at-2026-08-21"
	case given(message.OutputConfig) && !r.hasBeta("mid-conversation-output-config-"):
		return "output_config: this needs the beta mid-conversation-output-config-2026-07-01"
	case given(message.OutputConfig) && len(message.Content) == 0:
		return "" // a change of effort may stand anywhere
	case len(message.Content) == 0 || message.Content.isBlank():
		return "a system message needs content"
	case i == 0 || r.roleAt(i-1) == "assistant" || r.roleAt(i+1) == "user":
		return "a system message must follow a user message, and must not be followed by one"
	}
	return ""
}

// checkPlace checks that a block may be in that message.
func (r *Request) checkPlace(message Message, part Part) string {
	changesTools := part.Type == "tool_addition" || part.Type == "tool_removal"
	byClaude := part.isThinking() || part.isServerCall() || part.Type == "tool_use" || part.Type == "fallback"
	current := r.version() == newVersion
	switch {
	case message.ClearAt != "" && message.ClearAt != "never" && part.CacheControl != nil:
		return "cache_control cannot be on a system message with clear_at"
	case message.Role == "system" && part.Type != "text" && !changesTools,
		message.Role != "system" && changesTools,
		message.Role != "assistant" && byClaude,
		message.Role == "assistant" && part.Type == "document" && current:
		return "a " + part.Type + " block cannot be in a message of the role " + message.Role
	case message.Role == "user" && part.Type == "text" && part.Rest["citations"] != nil && current:
		return "citations: Extra inputs are not permitted"
	case changesTools:
		return r.checkToolChange(part)
	}
	return ""
}

func (r *Request) checkToolChange(part Part) string {
	tool := part.Rest["tool"]
	inline := textAt(tool, "type") == "tool_definition"
	switch {
	case !r.hasBeta("mid-conversation-tool-changes-", "inline-tools-"), inline && !r.hasBeta("inline-tools-"):
		return "this change of tools needs its beta"
	case !inline && !r.declares(textAt(tool, "name")):
		return "tool_reference to an undeclared tool"
	}
	return ""
}

// declares reports whether a tool is defined in tools or in a system message.
func (r *Request) declares(name string) bool {
	defines := func(part Part) bool { return name != "" && textAt(part.Rest["tool"], "definition", "name") == name }
	return r.Tool(name) != nil || slices.ContainsFunc(r.Messages, func(message Message) bool {
		return slices.ContainsFunc(message.Content, defines)
	})
}

func (r *Request) checkPart(part Part) string {
	switch {
	case part.Type == "text" && part.Text == "":
		return "text content blocks must be non-empty"
	case part.isThinking() && part.CacheControl != nil:
		return "cache_control cannot be on thinking"
	case part.Type == "compaction" && !r.hasBeta("compact-"):
		return "compaction: this needs the beta compact-2026-09-04"
	case strings.HasPrefix(part.Type, "mcp_") && !r.usesConnector() && !r.memory.isRecorded(part.ID+part.ToolUseID):
		return "unknown block type " + part.Type + ": the bridge's own blocks must not come upstream"
	case part.Type == "tool_result":
		return r.checkResult(part)
	}
	return ""
}

func (r *Request) checkResult(result Part) string {
	waits := slices.ContainsFunc(r.Tools, func(tool Tool) bool { return strings.HasPrefix(tool.Type, "wait_") })
	switch {
	case result.IsError && len(result.Content) == 0:
		return "content cannot be empty if is_error is true"
	case result.Status != "" && result.IsError:
		return "status and is_error cannot appear together"
	case result.Status == "running" && !waits:
		return "the status running needs the wait tool"
	case result.Content.isBlank():
		return "text content blocks must contain non-whitespace text"
	}
	for _, inner := range result.Content {
		first := result.Content[0].Type
		switch {
		case result.IsError && inner.Type != "text":
			return "all content must be type text if is_error is true"
		case inner.CacheControl != nil:
			return "cache_control cannot be inside a tool_result"
		case (inner.Type == "tool_reference") != (first == "tool_reference"):
			return "tool_reference cannot be mixed with other blocks"
		case (inner.Type == "search_result") != (first == "search_result"):
			return "search_result cannot be mixed with other blocks"
		case inner.Type == "tool_reference" && !r.declares(inner.ToolName):
			return "tool_reference to an undeclared tool"
		case r.checkPart(inner) != "":
			return r.checkPart(inner)
		}
	}
	return ""
}

// checkEnding refuses a last message by the assistant, unless Claude can go on from it.
func (r *Request) checkEnding() *Refusal {
	last := r.Messages[len(r.Messages)-1]
	if last.Role != "assistant" || r.counting || r.traits().old {
		return nil
	}
	if given(r.Compaction) || len(r.oneTimeTokens()) > 0 {
		return nil
	}
	// A paused turn is told by its ending, since the stand-in keeps no state for it.
	end := last.Content[len(last.Content)-1]
	if end.isServerCall() || end.isServerResult() || strings.HasSuffix(end.Text, Paused) {
		return nil
	}
	return invalid("messages: the conversation must end with a user message")
}
