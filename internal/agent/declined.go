package agent

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

// The values of an [EntryDeclined].
const (
	declinedByModel = "refusal"
	declinedByAPI   = "rejected"
)

const callsStand = "[An exchange that was declined is left out here. The effects of its calls stand: "

// prepareForPrompt takes out of the history what would have the API decline or reject any new prompt.
func (c history) prepareForPrompt(caller *tool.Caller) error {
	if c.Progress().Declined {
		if err := c.leaveOutDeclined(caller); err != nil {
			return err
		}
	}
	last := len(c.Messages) - 1
	if last < 0 || !fromModel(c.Messages[last]) || c.Progress().Open != nil {
		return nil
	}
	const why = "the unfinished end of an answer was left out"
	_, err := c.rewrite(last, why, func(_ int, blocks []json.RawMessage) []json.RawMessage {
		if whole := finishedPart(blocks); len(whole) < len(blocks) {
			return whole
		}
		return nil
	})
	return err
}

// leaveOutDeclined goes back to before the last prompt. After two refusals in a
// row the cause may be earlier, so it goes back to the last finished answer.
func (c history) leaveOutDeclined(caller *tool.Caller) error {
	unfinished := func(message json.RawMessage) bool {
		return !fromModel(message) || slices.ContainsFunc(blocksOf(message), isCall)
	}
	answering := func(message json.RawMessage) bool { return !isPrompt(message) }
	end := len(c.Messages)
	from := c.backOver(c.backOver(end, answering), isPrompt)
	// Results that came to the model together with that prompt may be what it declined.
	if c.Progress().Refusals > 0 && from == c.openPrompt() && from >= 2 && !startsAnew(c.Messages[from-1]) {
		from -= 2
	}
	if c.Progress().Refusals > 1 {
		from = min(from, c.backOver(end, unfinished))
	}
	edit := Edit{
		From:     from,
		To:       end,
		Messages: notesOnCalls(c.Messages[from:]),
		Why:      "the prompt that was declined is left out from here on",
	}
	caller.Notify(edit.Why)
	return c.edit(edit)
}

// notesOnCalls keeps the model from repeating the calls of messages that it will no longer see.
func notesOnCalls(messages []json.RawMessage) []json.RawMessage {
	var notes []json.RawMessage
	var names []string
	for _, message := range messages {
		for _, block := range blocksOf(message) {
			name := rawjson.Text(block, "name")
			switch {
			case isCall(block) && !slices.Contains(names, name):
				names = append(names, name)
			case !fromModel(message) && strings.HasPrefix(rawjson.Text(block, "text"), callsStand):
				notes = append(notes, message)
			}
		}
	}
	if names == nil {
		return notes
	}
	return append(notes, translate.Message("user", translate.TextBlock(callsStand+strings.Join(names, ", ")+".]")))
}

// finishedPart returns as much of an answer that was cut, paused or empty as a prompt may follow. It is never nil.
func finishedPart(blocks []json.RawMessage) []json.RawMessage {
	answered := make(map[string]bool)
	for _, block := range blocks {
		answered[rawjson.Text(block, "tool_use_id")] = true
	}
	open := func(block json.RawMessage) bool {
		serverCall := typeOf(block) == "server_tool_use" || typeOf(block) == "mcp_tool_use"
		return serverCall && !answered[rawjson.Text(block, "id")]
	}
	if at := slices.IndexFunc(blocks, open); at >= 0 {
		blocks = blocks[:at]
	}
	return withoutEmptyEnd(blocks)
}

// withoutEmptyEnd drops the thinking and blank text at the end of an answer, which the API does not take back.
func withoutEmptyEnd(blocks []json.RawMessage) []json.RawMessage {
	for len(blocks) > 0 {
		last := blocks[len(blocks)-1]
		blank := typeOf(last) == "text" && strings.TrimSpace(rawjson.Text(last, "text")) == ""
		// Blank text may stand beside other content.
		if !isThinking(last) && (!blank || slices.ContainsFunc(blocks, says)) {
			break
		}
		blocks = blocks[:len(blocks)-1]
	}
	return append([]json.RawMessage{}, blocks...)
}

func says(block json.RawMessage) bool {
	if typeOf(block) == "text" {
		return strings.TrimSpace(rawjson.Text(block, "text")) != ""
	}
	return !isThinking(block)
}
