package chat

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/bridge/translate"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// A message is what the user says in one go: a text, which may follow an MCP prompt.
type message struct {
	prompt    string
	arguments promptArguments
	text      string
}

// unmarked is the message as the user sees it.
func (m message) unmarked() message {
	m.prompt, m.text = terminal.Unmark(m.prompt), terminal.Unmark(m.text)
	m.arguments = maps.Clone(m.arguments)
	for key, value := range m.arguments {
		m.arguments[key] = terminal.Unmark(value)
	}
	return m
}

// title is the message as it would be typed in chat.
func (m message) title() string {
	words := []string{"/" + m.prompt}
	for _, key := range slices.Sorted(maps.Keys(m.arguments)) {
		words = append(words, key+"="+quoteSpaces(m.arguments[key]))
	}
	return strings.TrimSpace(strings.Join(append(words, m.text), " "))
}

func quoteSpaces(text string) string {
	if strings.ContainsFunc(text, unicode.IsSpace) {
		return `"` + text + `"`
	}
	return text
}

// setMessage puts a message in the params, with what is attached.
func (o *runOptions) setMessage(ctx context.Context, l *kit.Link, m message) error {
	o.params.Prompt = ""
	o.params.Messages = nil
	o.params.Title = ""
	content := slices.Clone(o.attached)
	if strings.TrimSpace(m.text) != "" {
		content = append(content, translate.TextBlock(m.text))
	}
	switch {
	case m.prompt != "":
		return o.setMCPPrompt(ctx, l, m, content)
	case o.attached != nil:
		o.params.Messages = []json.RawMessage{translate.Message("user", content...)}
	default:
		o.params.Prompt = m.text
	}
	return nil
}

func (o *runOptions) setMCPPrompt(ctx context.Context, l *kit.Link, m message, after []json.RawMessage) error {
	params := &control.PromptParams{Common: o.params.Common, Name: m.prompt, Arguments: m.arguments}
	if err := (&app{l.App}).keepToConversation(&params.Common, &o.params); err != nil {
		return err
	}
	result, err := l.Call(ctx, "prompts/get", params)
	if err != nil {
		return err
	}
	o.params.Title = m.title()
	o.params.Messages = translate.Prompt(result, after...)
	if o.params.Messages == nil {
		return fmt.Errorf("the prompt %s came back empty; try it with other arguments", m.prompt)
	}
	return nil
}

type promptArguments map[string]string

func (p promptArguments) add(key, value string) error {
	if _, twice := p[key]; twice {
		return tool.Usagef("the argument %q is given twice; keep one", key)
	}
	p[key] = value
	return nil
}

// splitArguments tells the key=value arguments of --prompt from the words that are to follow it.
func (o *runOptions) splitArguments(args []string) (arguments promptArguments, words []string, err error) {
	arguments = promptArguments{}
	for _, arg := range args {
		key, value, found := strings.Cut(arg, "=")
		if o.prompt == "" || !found || key == "" || strings.ContainsFunc(key, unicode.IsSpace) {
			words = append(words, arg)
		} else if err := arguments.add(key, value); err != nil {
			return nil, nil, err
		}
	}
	return arguments, words, nil
}

// typedPrompt reads what follows /NAME in chat: arguments, whose values may be in quotes, and then any text.
func typedPrompt(name, rest string) (message, error) {
	argument := regexp.MustCompile(`^([^\s=]+)=(?:"([^"]*)"|'([^']*)'|(\S*))(?:\s+|$)`)
	m := message{prompt: name, arguments: promptArguments{}, text: rest}
	for {
		match := argument.FindStringSubmatch(m.text)
		if match == nil {
			return m, nil
		}
		key, bare := match[1], match[4]
		if strings.IndexAny(bare, `"'`) == 0 {
			return m, tool.Usagef(`the quote after %s= does not end with its value; write %[1]s="two words"`, key)
		}
		if err := m.arguments.add(key, match[2]+match[3]+bare); err != nil {
			return m, err
		}
		m.text = m.text[len(match[0]):]
	}
}
