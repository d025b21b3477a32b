package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/agent"

	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
)

const compactionBeta = "compact-2026-09-04"

const summaryInstructions = "Summarize this conversation, so that the work can go on from your summary alone. " +
	"Keep the user's requests, what has been done and found, the names, paths and ids that matter, and what remains. " +
	"Answer in text, and call no tool."

// fullBytes leaves room, under the API's limit on a request, for one turn's files and some text.
const fullBytes = 32_000_000 - turnFileBytes - 2<<20

// full reports whether one more turn could take the request past the API's
// limits on tokens, bytes or images. The request to compact must still fit.
func (l *loop) full() bool {
	c := l.conversation
	l.prompt.update(c.Messages)
	tokens := c.Progress().Tokens + l.prompt.sizeFrom(c.Progress().Counted).tokens()
	return tokens > l.model.Context*3/4 ||
		l.prompt.bytes > fullBytes ||
		l.prompt.images > l.model.MostPages()-turnFiles
}

// compactIfFull has the conversation summarized, which keeps thinking valid where trimming it would not.
func (l *loop) compactIfFull(ctx context.Context) error {
	c := l.conversation
	due := l.keepsHistory && l.result.Turns >= l.compactFrom && len(c.Messages) >= 3
	if !due || !c.endsWithUser() || !l.full() {
		return nil
	}
	// A question that is still open stays word for word; results are in the summary.
	asked := l.prompt.sizeFrom(c.openPrompt())
	if asked.tokens() > l.model.Context || asked.bytes > fullBytes { // no summary would make room for it
		return nil
	}
	// Where the tools alone fill the context, a summary on every turn would only lose what was just read.
	if len(c.Messages) <= 4 && c.Progress().Summarized && l.prompt.bytes < 2*len(l.prompt.tools) {
		l.compactFrom = l.result.Turns + 10
		return nil
	}
	caller := l.session.Caller
	const news = "the conversation is near the API's limits, and is being summarized"
	caller.Emit(tool.Event{Type: tool.EventCompact, Text: news})
	summary, err := l.summarize(ctx)
	if err != nil { // there may be room for more turns yet
		caller.Notify(fmt.Sprintf("the conversation could not be compacted: %v", err))
		l.compactFrom = l.result.Turns + 3
		return context.Cause(ctx)
	}
	return l.replaceHistory(summary)
}

// replaceHistory puts a summary in the place of all but the open prompt.
func (l *loop) replaceHistory(summary json.RawMessage) error {
	c := l.conversation
	open := slices.Clone(c.Messages[c.openPrompt():])
	if len(open) == 0 && c.endsWithUser() {
		open = append(open, translate.Message("user", translate.TextBlock(agent.AfterSummary)))
	}
	if err := c.Record(EntrySummary, summary); err != nil {
		return err
	}
	for _, message := range open {
		if err := c.Record(EntryMessage, message); err != nil {
			return err
		}
	}
	l.layOut()
	return l.tellFormat()
}

var errNoSummary = errors.New("the API returned no summary")

// summarize returns the message that is to replace the history. Where the API's
// own compaction is missing or gives nothing, the model is asked in words.
func (l *loop) summarize(ctx context.Context) (json.RawMessage, error) {
	if l.model.NoCompaction {
		return l.summarizeInWords(ctx)
	}
	compaction := json.RawMessage(`{"type":"summarize"}`)
	summary, err := l.compact(ctx, compaction)
	if errors.Is(err, errNoSummary) { // the model made a call instead
		summary, err = l.compact(ctx, rawjson.With(compaction, "instructions", rawjson.String(summaryInstructions)))
	}
	if errors.Is(err, errNoSummary) || rejection(err) != nil {
		return l.summarizeInWords(ctx)
	}
	return summary, err
}

func (l *loop) compact(ctx context.Context, compaction json.RawMessage) (json.RawMessage, error) {
	fields := l.summaryFields()
	fields.Set("compaction", compaction)
	response, err := l.askAside(ctx, l.request(fields, true))
	if err != nil {
		return nil, err
	}
	for _, block := range response.Content {
		if block.Type == "compaction" && rawjson.Text(block.JSON, "content") != "" {
			return translate.Message("assistant", block.JSON), nil
		}
	}
	return nil, errNoSummary
}

func (l *loop) summarizeInWords(ctx context.Context) (json.RawMessage, error) {
	c := l.conversation
	fields := l.summaryFields()
	if hasTools(c.Tools) {
		fields.Set("tool_choice", json.RawMessage(`{"type":"none"}`))
	}
	question := translate.Message("user", translate.TextBlock(summaryInstructions))
	answered := slices.Clip(c.Messages[:c.openPrompt()])
	aside := &Conversation{Setup: c.Setup, Tools: c.Tools, Messages: append(answered, question)}
	laidOut := newPrompt(history{aside}, fields, l.plainView(c.Tools))
	laidOut.update(aside.Messages)
	response, err := l.askAside(ctx, l.requestFor(laidOut, fields, l.prompt.compacted))
	if err != nil {
		return nil, err
	}
	text := strings.TrimSpace(textOf(contentOf(response)))
	if text == "" || response.StopReason == "refusal" {
		return nil, errNoSummary
	}
	return summaryInWords(text), nil
}

func summaryInWords(text string) json.RawMessage {
	return translate.Message("user", translate.TextBlock("[A summary of the conversation so far]\n\n"+text))
}

// summaryFields leaves out what shapes an answer to the user, and gives the summary a limit of its own.
func (l *loop) summaryFields() rawjson.Object {
	const summaryTokens = 16_000
	fields := slices.Clone(l.fields)
	fields.Set("max_tokens", rawjson.Number(lower(max(l.limits.MaxTokens, summaryTokens), l.model.MaxOutput)))
	fields.Take("context_management")
	fields.Take("stop_sequences")
	dropOneTimeTokens(&fields)
	if forces(fields.Get("tool_choice")) {
		fields.Take("tool_choice")
	}
	if output := rawjson.Parse(fields.Get("output_config")); output.Take("format") != nil {
		fields.Set("output_config", output.JSON())
	}
	return fields
}

// askAside makes a request whose answer is no turn of the conversation.
func (l *loop) askAside(ctx context.Context, request claude.Request) (*claude.Response, error) {
	return l.retry(ctx, func() (*claude.Response, error) {
		return l.api.Stream(ctx, request, func(claude.Event) error { return nil })
	})
}

func contentOf(response *claude.Response) []json.RawMessage {
	blocks := make([]json.RawMessage, len(response.Content))
	for i, block := range response.Content {
		blocks[i] = block.JSON
	}
	return blocks
}
