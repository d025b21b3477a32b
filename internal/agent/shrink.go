package agent

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
	"github.com/mcpbridge/mcpbridge/internal/textblock"
)

// shrink makes a request smaller, where that loses least first. What follows the last thinking is safe to change.
func (l *loop) shrink(failure *claude.Error) (string, error) {
	c := l.conversation
	if l.promptTooLarge() {
		return "", nil
	}
	latest := c.backOver(c.openPrompt(), func(message json.RawMessage) bool { return !fromModel(message) })
	why, err := l.dropLatestFiles(latest, failure)
	if why != "" || err != nil || !l.keepsHistory {
		return why, err
	}
	if why, err = l.shortenResults(latest); why != "" || err != nil {
		return why, err
	}
	return l.dropOlderHalf()
}

// promptTooLarge reports whether the open prompt is most of a request, so that no history should be given up for it.
func (l *loop) promptTooLarge() bool {
	c := l.conversation
	prompt := measure(c.Messages[c.openPrompt():]...)
	return prompt.tokens() > l.model.Context || prompt.documents > 0 || 2*prompt.bytes > measure(c.Messages...).bytes
}

// shortenResults stores the long results from the message at first on, and leaves little of each.
func (l *loop) shortenResults(first int) (string, error) {
	const why = "the last results did not fit the model's context, and are shortened further"
	return l.rewrite(first, why, func(at int, blocks []json.RawMessage) []json.RawMessage {
		return changeResults(blocks, func(result json.RawMessage, content []json.RawMessage) []json.RawMessage {
			var texts []string
			for _, block := range content {
				texts = append(texts, rawjson.Text(block, "text"))
			}
			text := strings.Join(texts, "\n")
			if len(text) <= 2*leastInline {
				return nil
			}
			short := l.shortener.Shorten(l.originOfResult(at, result), text, leastInline)
			return []json.RawMessage{translate.TextBlock(short)}
		})
	})
}

// originOfResult returns what a result in the message at that index comes from.
func (l *loop) originOfResult(at int, result json.RawMessage) builtin.Origin {
	id := rawjson.Text(result, "tool_use_id")
	for _, u := range l.lastUses {
		if u.id == id {
			return u.origin
		}
	}
	// Of an earlier run's call, only the model's own words are left.
	call := l.callOf(at, result)
	return l.agent.results.Behind(l.originOf(rawjson.Text(call, "name")), rawjson.Get(call, "input"))
}

// callOf returns the tool_use whose result is in the message at that index.
func (l *loop) callOf(at int, result json.RawMessage) json.RawMessage {
	id := rawjson.Text(result, "tool_use_id")
	for _, block := range blocksOf(l.conversation.Messages[max(at-1, 0)]) {
		if rawjson.Text(block, "id") == id {
			return block
		}
	}
	return nil
}

// dropOlderHalf is the last resort, for a history that is too long even to be summarized.
// It keeps the start of the latest prompt among those that it drops, since that may be the task.
func (l *loop) dropOlderHalf() (string, error) {
	const why = "the conversation does not fit the model's context, so its older half is left out"
	const keptBytes = 4000
	messages := l.conversation.Messages
	half := measure(messages...).bytes / 2
	to := 0
	for dropped := 0; to < len(messages) && (dropped < half || to < 2 || !startsAnew(messages[to])); to++ {
		dropped += len(messages[to])
	}
	if to == len(messages) { // the last turn alone is too much, so the note must stand for it too
		to = l.conversation.openPrompt()
	}
	if to < 2 {
		return "", nil
	}
	note := droppedNote
	for _, message := range messages[:to] {
		if text := textOf(blocksOf(message)); isPrompt(message) && text != "" {
			note = fmt.Sprintf("%s\n\n%s", cutAt(text, keptBytes), droppedNote)
		}
	}
	kept := []json.RawMessage{translate.Message("user", translate.TextBlock(note))}
	if err := l.conversation.edit(Edit{From: 0, To: to, Messages: kept, Why: why}); err != nil {
		return "", err
	}
	_, err := l.dropThinking()
	return why, err
}

const droppedNote = "[Earlier messages are left out here, as they did not fit. The effects of their calls stand.]"

// startsAnew reports whether a message needs none before it.
func startsAnew(message json.RawMessage) bool { return fromModel(message) || isPrompt(message) }

func cutAt(text string, most int) string {
	text = strings.TrimSpace(strings.TrimSuffix(text, droppedNote))
	return text[:safetext.RuneStart(text, most)]
}

func textOf(blocks []json.RawMessage) string { return strings.Join(textblock.Texts(blocks), "") }
