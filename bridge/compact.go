package bridge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

const compactionBeta = "compact-2026-09-04"

// full reports whether one more turn could take the request past the API's
// limits on tokens, bytes or images. The request to compact must still fit.
func (l *Loop) full() bool {
	const requestBytes, bytesPerToken, imageTokens = 32_000_000, 3, 5000
	c, p := l.Conversation, l.prompt
	p.update(c.Messages)
	tokens := c.tokens
	for _, message := range c.Messages[c.counted:] {
		if images := bytes.Count(message, anImage); images > 0 || bytes.Contains(message, []byte(`"type":"document"`)) {
			tokens += max(images, 1) * imageTokens
		} else {
			tokens += len(message) / bytesPerToken
		}
	}
	images := 100
	if l.model.Context > 200_000 {
		images = 600
	}
	return tokens > l.model.Context*3/4 || p.bytes > requestBytes-turnFileBytes-2<<20 || p.images > images-turnFiles
}

// compactIfFull has the API summarize the conversation, which keeps thinking
// valid where trimming it here would not.
func (l *Loop) compactIfFull(ctx context.Context, fields rawjson.Object) error {
	messages := l.Conversation.Messages
	if l.Hosted || l.result.Turns < l.compactFrom || len(messages) < 3 || rawjson.Text(messages[len(messages)-1], "role") != "user" || !l.full() {
		return nil
	}
	// Where the tools alone fill the context, a summary on every turn would only lose what was just read.
	if len(messages) <= 4 && l.prompt.compacted && l.prompt.bytes < 2*len(l.Conversation.Tools) {
		l.compactFrom = l.result.Turns + 10
		return nil
	}
	l.Caller.emit(Event{Type: "compact", Text: "the conversation is near the API's limits, and is being summarized"})
	asking := slices.Clone(fields)
	if forces(asking.Get("tool_choice")) {
		asking.Take("tool_choice")
	}
	asking.Set("compaction", json.RawMessage(`{"type":"summarize"}`))
	response, err := l.retry(ctx, func() (*claude.Response, error) {
		return l.API.Stream(ctx, l.request(asking, true), func(claude.Event) error { return nil })
	})
	if err == nil && (len(response.Content) == 0 || response.Content[0].Type != "compaction" || rawjson.Absent(rawjson.Get(response.Content[0].JSON, "content"))) {
		err = errors.New("the API returned no summary")
	}
	if err != nil { // there may be room for more turns yet
		l.Caller.emit(Event{Type: "notice", Text: fmt.Sprintf("the conversation could not be compacted: %v", err)})
		l.compactFrom = l.result.Turns + 3
		return context.Cause(ctx)
	}
	// A question that is still open stays word for word; results are in the summary.
	next := messages[len(messages)-1]
	if bytes.Contains(next, []byte(`"type":"tool_result"`)) {
		next = translate.Message("user", translate.TextBlock("Continue."))
	}
	err = cmp.Or(
		l.Conversation.record(EntrySummary, translate.Message("assistant", response.Content[0].JSON)),
		l.Conversation.record(EntryMessage, next))
	l.prompt = newPrompt(l.Conversation, fields)
	return err
}
