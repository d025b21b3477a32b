package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/builtin"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

// rejection returns err if it is the API's word that the request is wrong as it stands, or else nil.
func rejection(err error) *claude.Error {
	failure, ok := errors.AsType[*claude.Error](err)
	if ok && (failure.Status == http.StatusBadRequest || failure.Status == http.StatusRequestEntityTooLarge) {
		return failure
	}
	return nil
}

func mentions(failure *claude.Error, phrases ...string) bool {
	message := strings.ToLower(failure.Message)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(message, phrase) })
}

func tooLarge(failure *claude.Error) bool {
	return failure.Status == http.StatusRequestEntityTooLarge || mentions(failure, "prompt is too long", "exceed context limit")
}

func aboutFiles(failure *claude.Error) bool {
	return filePaths(failure) != nil || mentions(failure, "pdf", "image", "too much media")
}

func aboutMessages(failure *claude.Error) bool {
	return tooLarge(failure) || aboutFiles(failure) || strings.HasPrefix(failure.Message, "messages")
}

// mend changes what the bridge has put into a request that the API rejected.
// It returns what it changed, in words, or "" if there is nothing more to try.
func (l *loop) mend(failure *claude.Error) (string, error) {
	switch {
	case mentions(failure, "defer_loading", "tool_reference"):
		return l.loadAllTools()
	case mentions(failure, "bound to a different conversation"):
		return l.dropThinking()
	case mentions(failure, "container") && l.conversation.container() != nil:
		return l.dropContainer()
	case tooLarge(failure):
		return l.shrink(failure)
	case aboutFiles(failure):
		return l.dropFiles(failure)
	}
	return "", nil
}

// rewrite is [Conversation.rewrite] with the results of [loop.mend].
func (l *loop) rewrite(first int, why string, change func(int, []json.RawMessage) []json.RawMessage) (string, error) {
	changed, err := l.conversation.rewrite(first, why, change)
	if !changed {
		return "", err
	}
	return why, err
}

// dropThinking is the API's own advice once something before a thinking block has changed.
func (l *loop) dropThinking() (string, error) {
	if !l.keepsHistory && !l.mended { // the client changed its history, and should know
		return "", nil
	}
	const why = "earlier thinking is left out, since what came before it has changed"
	return l.rewrite(0, why, func(_ int, blocks []json.RawMessage) []json.RawMessage {
		if !slices.ContainsFunc(blocks, isThinking) {
			return nil
		}
		return slices.DeleteFunc(blocks, isThinking)
	})
}

// loadAllTools is for a gateway that does not know deferred tools.
func (l *loop) loadAllTools() (string, error) {
	const why = "the API does not take deferred tools, so all are loaded"
	if !l.deferring {
		return "", nil
	}
	l.deferring = false
	definitions := rawjson.List(l.conversation.Tools)
	for i, definition := range definitions {
		if fields := rawjson.Parse(definition); l.session.Authority.Covers(fields.Text("name")) {
			fields.Take("defer_loading")
			definitions[i] = fields.JSON()
		}
	}
	if err := l.conversation.record(EntryTools, rawjson.Array(definitions...)); err != nil {
		return "", err
	}
	_, err := l.rewrite(0, why, func(_ int, blocks []json.RawMessage) []json.RawMessage {
		return changeResults(blocks, func(_ json.RawMessage, content []json.RawMessage) []json.RawMessage {
			if text := builtin.ReferenceText(content); text != "" {
				return []json.RawMessage{translate.TextBlock(text)}
			}
			return nil
		})
	})
	return why, err
}

// changeResults gives each tool_result the content that change returns for it,
// unless that is nil. It returns nil if none changed.
func changeResults(blocks []json.RawMessage, change func(result json.RawMessage, content []json.RawMessage) []json.RawMessage) []json.RawMessage {
	var changed []json.RawMessage
	for i, block := range blocks {
		if !isResult(block) {
			continue
		}
		if content := change(block, blocksOf(block)); content != nil {
			blocks[i] = withBlocks(block, content)
			changed = blocks
		}
	}
	return changed
}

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
			short := l.shortener.Shorten(l.originOf(l.calledIn(at, result)), text, leastInline)
			return []json.RawMessage{translate.TextBlock(short)}
		})
	})
}

// calledIn returns the name of the tool whose result is in the message at that index.
func (l *loop) calledIn(at int, result json.RawMessage) string {
	id := rawjson.Text(result, "tool_use_id")
	for _, block := range blocksOf(l.conversation.Messages[max(at-1, 0)]) {
		if rawjson.Text(block, "id") == id {
			return rawjson.Text(block, "name")
		}
	}
	return ""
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

func textOf(blocks []json.RawMessage) string {
	var text strings.Builder
	for _, block := range blocks {
		if typeOf(block) == "text" {
			text.WriteString(rawjson.Text(block, "text"))
		}
	}
	return text.String()
}
