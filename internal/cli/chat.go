package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/claude"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

const chatHelp = `End a line with \ to go on in the next. Ctrl-C stops a turn, and Ctrl-D leaves.
/tools  /cost  /model [NAME]  /new  /help  /quit`

// A chat is a series of runs on one conversation.
type chat struct {
	*app
	runOptions
	link  *link
	total agent.Result
}

func (a *app) chat() *cobra.Command {
	c := &chat{app: a, total: agent.Result{Cost: new(float64)}}
	cmd := &cobra.Command{
		Use: "chat", Short: "Talk with Claude and the tools", Long: "Talk with Claude and the tools.\n\n" + chatHelp, Args: cobra.NoArgs,
		Example: "  mcpbridge chat --server files\n  mcpbridge chat --continue",
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if slices.Contains(c.files, "-") || c.schema == "-" {
				return tool.Usagef("chat reads its prompts from stdin; name a file in place of -")
			}
			if c.link, err = a.connect(cmd.Context()); err != nil {
				return err
			}
			defer func() { c.link.close() }()
			return c.converse(cmd.Context(), c.reader())
		},
	}
	a.runFlags(cmd, &c.runOptions)
	return cmd
}

func (c *chat) reader() func() (string, error) {
	if !terminal.Is(os.Stdin) || !terminal.Is(os.Stdout) {
		return plainReader()
	}
	hint("%s", chatHelp)
	// Up reaches the prompts that opened recent conversations.
	var earlier []string
	for header := range c.state.Conversations() {
		if earlier = append(earlier, header.Title); len(earlier) == 50 {
			break
		}
	}
	slices.Reverse(earlier)
	return terminal.Editor(slices.DeleteFunc(earlier, func(title string) bool { return title == "" || strings.HasSuffix(title, "…") }))
}

// plainReader reads prompts without an editor, and refuses a file that was piped in their place.
func plainReader() func() (string, error) {
	in := bufio.NewReader(os.Stdin)
	lines := wire.NewReader(in, 0)
	checked := false
	return func() (string, error) {
		if !checked {
			checked = true
			_, _ = in.Peek(1) // waits for input; the next read meets any error again
			start, _ := in.Peek(in.Buffered())
			if mediaType(start) != "" {
				return "", tool.Usagef("chat reads its prompts from stdin; give an image or a PDF with --attach FILE")
			}
		}
		line, err := lines.Next()
		return string(line), err
	}
}

func (c *chat) converse(ctx context.Context, read func() (string, error)) error {
	for {
		line, err := read()
		command, argument, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case err == nil && command == "":
			continue
		case errors.Is(err, io.EOF) || command == "/quit" || command == "/exit":
			return nil
		case err != nil:
			return err
		}
		if c.link.conn.Closed() { // the daemon was stopped meanwhile
			next, err := c.connect(ctx)
			if err != nil {
				return err
			}
			c.link.close()
			c.link = next
		}
		turn, stop := signal.NotifyContext(ctx, os.Interrupt)
		if strings.HasPrefix(command, "/") && !strings.ContainsAny(command[1:], "/.") { // else a path
			err = c.command(turn, command, strings.TrimSpace(argument))
		} else {
			err = c.say(turn, line)
		}
		if stop(); err != nil && !errors.Is(err, errShown) {
			hint("mcpbridge: %s", err)
		}
	}
}

func (c *chat) command(ctx context.Context, name, argument string) error {
	switch name {
	case "/tools":
		result, err := c.link.call(ctx, "tools/describe", &control.DescribeParams{ListParams: control.ListParams{Common: c.params.Common}})
		if err != nil {
			return err
		}
		return printTools(decodeTools(result))
	case "/cost":
		return printText(terminal.Summary(&c.total))
	case "/model":
		c.params.Model = cmp.Or(argument, c.params.Model)
		name := cmp.Or(c.params.Model, c.total.Model)
		if name == "" {
			if cfg, err := c.load(); err == nil {
				name = cmp.Or(cfg.Model, claude.DefaultModel)
			}
		}
		return printText(claude.Newest(name))
	case "/new":
		c.params.Resume, c.params.Continue = "", false
		return printText("The next message starts a new conversation.")
	}
	return printText(chatHelp)
}

func (c *chat) say(ctx context.Context, prompt string) error {
	c.setPrompt(prompt)
	raw, err := c.link.call(ctx, "run", &c.params)
	result, err := c.report(&c.runOptions, raw, err)
	if result == nil || result.Conversation == "" { // the prompt reached no conversation
		return err
	}
	c.attached = nil
	c.params.Resume, c.params.Continue, c.params.ToolChoice = result.Conversation, false, keepUnforced(c.params.ToolChoice)
	c.total.Turns, c.total.Model = c.total.Turns+result.Turns, result.Model
	if c.total.Usage.Add(result.Usage); result.Cost == nil || c.total.Cost == nil {
		c.total.Cost = nil
	} else {
		*c.total.Cost += *result.Cost
	}
	return err
}

func keepUnforced(choice string) string {
	if choice == "none" {
		return choice
	}
	return ""
}
