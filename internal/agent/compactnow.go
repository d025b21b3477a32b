package agent

import (
	"context"
	"fmt"
	"strings"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
)

func checkCompact(q Request, conversation history) error {
	if strings.TrimSpace(q.Prompt) != "" || len(q.Messages) > 0 {
		return tool.Usagef("a run that compacts takes no prompt or messages; send those in the next")
	}
	return conversation.checkSummarizable()
}

func (c history) checkSummarizable() error {
	const exchange = 2 // a prompt and its answer
	if c.openPrompt() < exchange {
		return tool.Usagef("there is nothing to summarize yet; that takes a conversation with a new answer in it")
	}
	return nil
}

// compactNow is [loop.run] for a request that wants only a summary.
func (l *loop) compactNow(ctx context.Context) (*Result, error) {
	err := l.summarizeAll(ctx)
	if err == nil {
		err = &stop{reason: StopCompacted}
	}
	l.result.Messages = l.conversation.Messages
	l.result.Conversation = l.conversation.ID
	return l.end(ctx, err)
}

func (l *loop) summarizeAll(ctx context.Context) error {
	// The answers may have gone with a prompt that was declined.
	if err := l.conversation.checkSummarizable(); err != nil {
		return err
	}
	l.session.Caller.Emit(tool.Event{Type: tool.EventCompact, Text: "the conversation is being summarized"})
	summary, err := l.summarize(ctx)
	if err != nil {
		return fmt.Errorf("the conversation could not be summarized, and stays as it was: %w", err)
	}
	return l.replaceHistory(summary)
}
