package chat

import (
	"context"
	"strings"
	"unicode"

	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// complete is chat's [terminal.Completer].
func (c *chat) complete(ctx context.Context, before string) (string, []terminal.Completion) {
	if word, files := completeMention(before); word != "" {
		return word, files
	}
	if !strings.HasPrefix(before, "/") {
		return "", nil
	}
	words := strings.Fields(before)
	if strings.TrimRightFunc(before, unicode.IsSpace) != before {
		words = append(words, "")
	}
	word := words[len(words)-1]
	return word, startingWith(word, c.choicesAfter(ctx, words[:len(words)-1], word))
}

// choicesAfter returns what may follow the words of a command.
func (c *chat) choicesAfter(ctx context.Context, words []string, start string) []terminal.Completion {
	if len(words) == 0 {
		return c.commandChoices(ctx, start)
	}
	if strings.Contains(words[0], "__") {
		return argumentChoices(c.promptsAtHand(ctx), words[0][1:], words[1:])
	}
	for _, command := range c.commands() {
		if command.name == words[0] && command.choices != nil && len(words) == 1 {
			return command.choices()
		}
	}
	return nil
}

func (c *chat) commandChoices(ctx context.Context, start string) []terminal.Completion {
	var all []terminal.Completion
	for _, command := range c.commands() {
		if command.name == start { // no server need be asked
			return []terminal.Completion{{Text: command.name + " "}}
		}
		all = append(all, terminal.Completion{Text: command.name + " ", Note: command.does})
	}
	for _, prompt := range promptChoices(c.promptsAtHand(ctx)) {
		all = append(all, terminal.Completion{Text: "/" + prompt.Text + " ", Note: prompt.Note})
	}
	return all
}

// promptsAtHand shows no notice, which would be printed over the line that is being edited.
func (c *chat) promptsAtHand(ctx context.Context) []control.PromptInfo {
	common := c.params.Common
	if c.keepToConversation(&common, &c.params) != nil || c.reconnect(ctx) != nil {
		return nil
	}
	c.link.Muted.Store(true)
	defer c.link.Muted.Store(false)
	return promptsAtHand(ctx, c.link.Call, common)
}
