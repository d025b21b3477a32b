package agent

import (
	"encoding/json"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/tool"

	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// A history is a Conversation with the loop's ways to read and edit it.
type history struct{ *Conversation }

// endsWithUser reports whether the conversation is waiting for the model.
func (c history) endsWithUser() bool {
	return len(c.Messages) > 0 && !fromModel(c.Messages[len(c.Messages)-1])
}

// conversationGrants are the answers that hold for one conversation. They implement [tool.GrantStore].
type conversationGrants struct{ history }

func (g conversationGrants) Has(grant tool.Grant) bool { return g.Granted(grant) }

func (g conversationGrants) Add(grant tool.Grant) error {
	return g.Record(EntryGrant, rawjson.Marshal(grant))
}

func blocksOf(message json.RawMessage) []json.RawMessage {
	return translate.Content(rawjson.Get(message, "content"))
}

func withBlocks(message json.RawMessage, blocks []json.RawMessage) json.RawMessage {
	return rawjson.With(message, "content", rawjson.Array(blocks...))
}

func typeOf(block json.RawMessage) string { return rawjson.Text(block, "type") }

func isThinking(block json.RawMessage) bool {
	return typeOf(block) == "thinking" || typeOf(block) == "redacted_thinking"
}

func isFile(block json.RawMessage) bool {
	return typeOf(block) == "image" || typeOf(block) == "document"
}

func errorResult(id, text string) json.RawMessage {
	return translate.ToolResult(id, []json.RawMessage{translate.TextBlock(text)}, true)
}

func isCall(block json.RawMessage) bool { return typeOf(block) == "tool_use" }

func isResult(block json.RawMessage) bool { return typeOf(block) == "tool_result" }

func fromModel(message json.RawMessage) bool { return rawjson.Text(message, "role") == "assistant" }

// isPrompt reports whether a message is neither the model's nor the answer to its calls.
func isPrompt(message json.RawMessage) bool {
	return !fromModel(message) && !slices.ContainsFunc(blocksOf(message), isResult)
}

// openPrompt returns where the prompts at the end of the history start. That is its length if there are none.
func (c history) openPrompt() int { return c.backOver(len(c.Messages), isPrompt) }

// backOver returns where the run of matching messages before end starts. It never includes a summary.
func (c history) backOver(end int, matches func(json.RawMessage) bool) int {
	first := 0
	if c.Progress().Summarized {
		first = 1
	}
	for end > first && matches(c.Messages[end-1]) {
		end--
	}
	return end
}

// edit saves and makes a change to the history.
func (c history) edit(edit Edit) error { return c.Record(EntryEdit, rawjson.Marshal(edit)) }

// A blockChange returns new blocks for the message at an index: nil to leave it, or none to drop it.
type blockChange func(at int, blocks []json.RawMessage) []json.RawMessage

// rewrite applies change to each message from first on, and reports whether any changed.
func (c history) rewrite(first int, why string, change blockChange) (bool, error) {
	changed := false
	for at := len(c.Messages) - 1; at >= first; at-- {
		blocks := change(at, blocksOf(c.Messages[at]))
		if blocks == nil {
			continue
		}
		edit := Edit{From: at, To: at + 1}
		if len(blocks) > 0 {
			edit.Messages = []json.RawMessage{withBlocks(c.Messages[at], blocks)}
		}
		if !changed {
			edit.Why = why
		}
		changed = true
		if err := c.edit(edit); err != nil {
			return true, err
		}
	}
	return changed, nil
}

// A size is what the API's limits count of some messages.
type size struct{ bytes, fileBytes, images, documents int }

func measure(messages ...json.RawMessage) size {
	var s size
	for _, message := range messages {
		s.bytes += len(message)
		s.addFiles(rawjson.Get(message, "content"))
	}
	return s
}

func (s *size) addFiles(content json.RawMessage) {
	for block := range rawjson.Items(content) {
		switch typeOf(block) {
		case "image":
			s.images++
			s.fileBytes += len(block)
		case "document":
			if rawjson.Text(block, "source", "type") != "text" {
				s.documents++
				s.fileBytes += len(block)
			}
		case "tool_result":
			s.addFiles(rawjson.Get(block, "content"))
		}
	}
}

// bytesPerToken errs on the side of more tokens.
const bytesPerToken = 3

// tokens is a guess.
func (s size) tokens() int {
	const fileTokens = 5000
	return (s.bytes-s.fileBytes)/bytesPerToken + (s.images+s.documents)*fileTokens
}
