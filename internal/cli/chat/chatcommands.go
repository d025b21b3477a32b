package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/rawjson"
	"github.com/mcpbridge/mcpbridge/internal/spelling"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
)

// A chatCommand is a line that is for chat itself, and not for the model.
type chatCommand struct {
	name, does string
	run        func(ctx context.Context, argument string) error
	// argument names what it takes, and choices completes that. Both may be left out.
	argument string
	choices  func() []terminal.Completion
}

var errQuit = errors.New("the user has left")

func (c *chat) commands() []chatCommand {
	return []chatCommand{
		{name: "/new", does: "Start a new conversation", run: c.startAnew},
		{name: "/clear", does: "Start a new conversation on an empty screen", run: c.clear},
		{name: "/resume", does: "Go on with an earlier one", run: c.resume, argument: "ID", choices: c.conversationChoices},
		{name: "/compact", does: "Summarize this one now, to make room", run: c.compact},
		{name: "/model", does: "Show or change the model", run: c.model, argument: "NAME", choices: c.modelChoices},
		{name: "/effort", does: "Show or change its effort", run: c.setEffort, argument: "LEVEL", choices: effortChoices},
		{name: "/tools", does: "List the tools", run: c.listTools},
		{name: "/prompts", does: "List the servers' prompts", run: c.listPrompts},
		{name: "/cost", does: "Show the tokens and cost so far", run: c.showCost},
		{name: "/help", does: "Show the commands", run: func(context.Context, string) error { return kit.PrintText(c.help()) }},
		{name: "/quit", does: "Leave, as Ctrl-D does", run: func(context.Context, string) error { return errQuit }},
	}
}

func (c *chat) help() string {
	var out strings.Builder
	row := func(usage, does string) { fmt.Fprintf(&out, "  %-27s %s\n", usage, does) }
	for _, command := range c.commands() {
		if command.argument != "" {
			command.name += " [" + command.argument + "]"
		}
		row(command.name, command.does)
	}
	row("/SERVER__NAME [key=value…]", "Send a server's prompt")
	row("@FILE", "Attach a file to the message")
	return out.String() + "\nTab completes. End a line with \\ to go on in the next. Ctrl-C stops a turn."
}

// cutWord returns a line's first word, and what follows it.
func cutWord(line string) (word, rest string) {
	line = strings.TrimSpace(line)
	if at := strings.IndexFunc(line, unicode.IsSpace); at >= 0 {
		return line[:at], strings.TrimSpace(line[at:])
	}
	return line, ""
}

// take acts on a line: a command, an MCP prompt or a message.
func (c *chat) take(ctx context.Context, line string) error {
	name, argument := cutWord(line)
	if name == "/exit" {
		return errQuit
	}
	for _, command := range c.commands() {
		if command.name != name {
			continue
		}
		if argument != "" && command.argument == "" {
			return tool.Usagef("%s takes nothing after it; give it a line of its own", name)
		}
		return command.run(ctx, terminal.Unmark(argument))
	}
	switch {
	case !strings.HasPrefix(name, "/") || isPath(name):
		return c.say(ctx, message{text: line})
	case !strings.Contains(name, "__"):
		return c.unknownCommand(ctx, name)
	}
	m, err := typedPrompt(name[1:], argument)
	if err != nil {
		return err
	}
	return c.say(ctx, m)
}

// isPath reports whether a word that starts with a slash is more likely a file than a command.
func isPath(word string) bool {
	_, err := os.Stat(word)
	return strings.ContainsAny(word[1:], "/.") || err == nil && word != "/"
}

func (c *chat) unknownCommand(ctx context.Context, name string) error {
	var names []string
	for _, command := range c.commands() {
		names = append(names, command.name)
	}
	nearest := spelling.Nearest(name, names)
	if nearest == "" {
		for _, prompt := range c.promptsAtHand(ctx) {
			names = append(names, "/"+prompt.Name)
		}
		nearest = spelling.Nearest(name, names)
	}
	isPart := func(whole string) bool { return strings.Contains(whole, name[1:]) }
	if at := slices.IndexFunc(names, isPart); nearest == "" && len(name) > 2 && at >= 0 {
		nearest = names[at]
	}
	if nearest == "" {
		return tool.Usagef("there is no command %s; /help lists them", name)
	}
	return tool.Usagef("there is no command %s; did you mean %s?", name, nearest)
}

func (c *chat) startAnew(context.Context, string) error {
	c.params.Resume = ""
	c.total.Model = ""
	return kit.PrintText("The next message starts a new conversation.")
}

func (c *chat) clear(ctx context.Context, _ string) error {
	terminal.Clear()
	return c.startAnew(ctx, "")
}

func (c *chat) compact(ctx context.Context, _ string) error {
	params := c.params
	params.Prompt = ""
	params.Messages = nil
	params.Compact = true
	if _, err := c.send(ctx, params); err != nil {
		return err
	}
	kit.Hint("The conversation goes on from its summary.")
	return nil
}

func (c *chat) model(_ context.Context, name string) error {
	c.params.Model = cmp.Or(name, c.params.Model)
	configured, _ := c.settings()
	return kit.PrintText(claude.Newest(cmp.Or(c.params.Model, c.total.Model, configured, claude.DefaultModel)))
}

// settings returns the config's model and request, with those of the profile over them.
func (c *chat) settings() (model string, request json.RawMessage) {
	cfg, err := c.Load()
	if err != nil {
		return "", nil
	}
	settings := cfg.Router().Under(c.params.Profile)
	return settings.Model, settings.Request
}

func (c *chat) setEffort(_ context.Context, level string) error {
	if level != "" && !slices.Contains(efforts, level) {
		return tool.Usagef("%q is no level of effort; there are %s", level, strings.Join(efforts, ", "))
	}
	if level != "" {
		c.params.Request = setField(c.params.Request, "output_config.effort", rawjson.String(level))
	}
	_, request := c.settings()
	if c.params.Resume != "" {
		conversation, _, err := c.State.ReadConversation(c.params.Resume)
		if err != nil {
			return err
		}
		if !rawjson.Absent(conversation.Request) {
			request = agent.MergeRequest(request, conversation.Request)
		}
	}
	request = agent.MergeRequest(request, c.params.Request)
	return kit.PrintText("Effort: " + cmp.Or(rawjson.Text(request, "output_config", "effort"), "the model's default"))
}

func (c *chat) listTools(ctx context.Context, _ string) error {
	params := &control.DescribeParams{ListParams: control.ListParams{Common: c.params.Common}}
	if err := c.keepToConversation(&params.Common, &c.params); err != nil {
		return err
	}
	result, err := c.link.Call(ctx, "tools/describe", params)
	if err != nil {
		return err
	}
	return kit.PrintTools(kit.DecodeTools(result))
}

func (c *chat) listPrompts(ctx context.Context, _ string) error {
	common := c.params.Common
	if err := c.keepToConversation(&common, &c.params); err != nil {
		return err
	}
	result, err := c.link.Call(ctx, "prompts/list", &common)
	if err != nil {
		return err
	}
	return printPrompts(decodePrompts(result))
}

func (c *chat) showCost(context.Context, string) error {
	return kit.PrintText(terminal.Summary(&c.total, terminal.Width(os.Stdout)))
}
