package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

const compactionBeta = "compact-2026-09-04"

// full reports whether one more turn could take the request past the API's
// limits on tokens, bytes or images. The request to compact must still fit.
func (l *loop) full() bool {
	const requestBytes, spareBytes = 32_000_000, 2 << 20
	l.prompt.update(l.conversation.Messages)
	mostImages := 100
	if l.model.Context > 200_000 {
		mostImages = 600
	}
	return l.tokens() > l.model.Context*3/4 ||
		l.prompt.bytes > requestBytes-turnFileBytes-spareBytes ||
		l.prompt.images > mostImages-turnFiles
}

// tokens is the API's last count, and a guess for the messages since.
func (l *loop) tokens() int {
	const bytesPerToken, imageTokens = 3, 5000
	c := l.conversation
	tokens := c.tokens
	for _, message := range c.Messages[c.counted:] {
		images := bytes.Count(message, anImage)
		if images > 0 || bytes.Contains(message, []byte(`"type":"document"`)) {
			tokens += max(images, 1) * imageTokens
		} else {
			tokens += len(message) / bytesPerToken
		}
	}
	return tokens
}

// compactIfFull has the API summarize the conversation, which keeps thinking
// valid where trimming it here would not.
func (l *loop) compactIfFull(ctx context.Context) error {
	messages := l.conversation.Messages
	due := l.keepsHistory && l.result.Turns >= l.compactFrom && len(messages) >= 3
	if !due || !l.conversation.endsWithUser() || !l.full() {
		return nil
	}
	// Where the tools alone fill the context, a summary on every turn would only lose what was just read.
	if len(messages) <= 4 && l.prompt.compacted && l.prompt.bytes < 2*len(l.conversation.Tools) {
		l.compactFrom = l.result.Turns + 10
		return nil
	}
	c := l.session.Caller
	c.Emit(tool.Event{Type: tool.EventCompact, Text: "the conversation is near the API's limits, and is being summarized"})
	summary, err := l.summarize(ctx)
	if err != nil { // there may be room for more turns yet
		c.Notify(fmt.Sprintf("the conversation could not be compacted: %v", err))
		l.compactFrom = l.result.Turns + 3
		return context.Cause(ctx)
	}
	// A question that is still open stays word for word; results are in the summary.
	next := messages[len(messages)-1]
	if bytes.Contains(next, []byte(`"type":"tool_result"`)) {
		next = translate.Message("user", translate.TextBlock("Continue."))
	}
	if err := l.conversation.record(EntrySummary, translate.Message("assistant", summary)); err != nil {
		return err
	}
	if err := l.conversation.record(EntryMessage, next); err != nil {
		return err
	}
	l.prompt = newPrompt(l.conversation, l.fields)
	return nil
}

// summarize returns the API's compaction block.
func (l *loop) summarize(ctx context.Context) (json.RawMessage, error) {
	fields := slices.Clone(l.fields)
	if forces(fields.Get("tool_choice")) {
		fields.Take("tool_choice")
	}
	fields.Set("compaction", json.RawMessage(`{"type":"summarize"}`))
	response, err := l.retry(ctx, func() (*claude.Response, error) {
		return l.api.Stream(ctx, l.request(fields, true), func(claude.Event) error { return nil })
	})
	if err != nil {
		return nil, err
	}
	if len(response.Content) > 0 {
		block := response.Content[0]
		if block.Type == "compaction" && !rawjson.Absent(rawjson.Get(block.JSON, "content")) {
			return block.JSON, nil
		}
	}
	return nil, errors.New("the API returned no summary")
}
