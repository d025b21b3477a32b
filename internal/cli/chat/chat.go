package chat

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/agent"
	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/control"
	"github.com/mcpbridge/mcpbridge/internal/terminal"
	"github.com/mcpbridge/mcpbridge/internal/wire"
)

// A chat is a series of runs on one conversation.
type chat struct {
	// unattendedFailure is set once a run has failed with no one at a terminal to see that.
	unattendedFailure error

	*app
	runOptions
	link  *kit.Link
	total agent.Result
	// read returns the next line that the user gives, which may hold [terminal.PastedAt].
	read func() (string, error)
}

func (a *app) chat() *cobra.Command {
	c := &chat{app: a, total: agent.Result{Cost: new(float64)}}
	cmd := &cobra.Command{
		Use:   "chat",
		Short: "Talk with Claude and the tools",
		Long:  "Talk with Claude and the tools.\n\n" + c.help(),
		Example: "  mcpbridge chat --server files\n  mcpbridge chat --continue\n" +
			"  mcpbridge chat --prompt git__review branch=main",
		Args: func(cmd *cobra.Command, args []string) error {
			if c.prompt != "" {
				return nil
			}
			return cobra.NoArgs(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	a.runFlags(cmd, &c.runOptions)
	return cmd
}

func (c *chat) run(ctx context.Context, args []string) error {
	if slices.Contains(c.files, "-") || c.schema == "-" {
		return tool.Usagef("chat reads its prompts from stdin; name a file in place of -")
	}
	arguments, words, err := c.splitArguments(args)
	if err != nil {
		return err
	}
	c.link, err = c.Connect(ctx)
	if err != nil {
		return err
	}
	defer func() { c.link.Close() }()
	c.read = c.reader(ctx)
	if err := c.resumeAsFlagged(); err != nil {
		return err
	}
	if c.prompt != "" {
		first := message{prompt: c.prompt, arguments: arguments, text: strings.Join(words, " ")}
		turn, stop := signal.NotifyContext(ctx, os.Interrupt)
		err := c.say(turn, first)
		stop()
		if kit.IsUsage(err) {
			return err
		}
		showFailure(err)
	}
	return c.converse(ctx)
}

func interactive() bool { return terminal.Is(os.Stdin) && terminal.Is(os.Stdout) }

func (c *chat) reader(ctx context.Context) func() (string, error) {
	if !interactive() {
		return plainReader()
	}
	kit.Hint("/help lists the commands, @FILE attaches a file, and Tab completes both.")
	// Up reaches the prompts that opened recent conversations.
	var earlier []string
	for header := range c.State.Conversations() {
		earlier = append(earlier, header.Title)
		if len(earlier) == 50 {
			break
		}
	}
	slices.Reverse(earlier)
	earlier = slices.DeleteFunc(earlier, func(title string) bool { return title == "" || strings.HasSuffix(title, "…") })
	return terminal.Editor(earlier, func(before string) (string, []terminal.Completion) { return c.complete(ctx, before) })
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
		return terminal.MarkPasted(string(line)), err
	}
}

func (c *chat) converse(ctx context.Context) error {
	for {
		line, err := c.read()
		if errors.Is(err, io.EOF) {
			return c.unattendedFailure
		}
		if err != nil {
			return err
		}
		if strings.TrimSpace(line) == "" {
			continue
		}
		if err := c.reconnect(ctx); err != nil {
			return err
		}
		turn, stop := signal.NotifyContext(ctx, os.Interrupt)
		err = c.take(turn, line)
		stop()
		if errors.Is(err, errQuit) {
			return c.unattendedFailure
		}
		showFailure(err)
	}
}

func showFailure(err error) {
	if err != nil && !errors.Is(err, kit.ErrShown) {
		kit.Hint("mcpbridge: %s", err)
	}
}

// reconnect makes a new link if the daemon was stopped meanwhile.
func (c *chat) reconnect(ctx context.Context) error {
	if !c.link.Conn.Closed() {
		return nil
	}
	next, err := c.Connect(ctx)
	if err != nil {
		return err
	}
	c.link.Close()
	c.link = next
	return nil
}

// say sends a message, with the files that it mentions.
func (c *chat) say(ctx context.Context, m message) error {
	flagged := c.attached
	err := c.attachMentioned(m.text)
	if err == nil {
		err = c.setMessage(ctx, c.link, m.unmarked())
	}
	c.attached = flagged // they wait for a message that reaches a conversation
	if err != nil {
		return err
	}
	reached, err := c.send(ctx, c.params)
	if reached {
		c.attached = nil
		c.params.ToolChoice = keepUnforced(c.params.ToolChoice)
	}
	return err
}

// send makes a run, and reports whether that reached a conversation.
func (c *chat) send(ctx context.Context, params control.RunParams) (reached bool, err error) {
	raw, err := c.link.Call(ctx, "run", &params)
	opts := c.runOptions
	if params.Compact {
		opts.schema = "" // there is no answer to print
	}
	result, err := c.report(&opts, raw, err)
	if err != nil && !params.Compact && !interactive() {
		c.unattendedFailure = kit.ErrShown
	}
	if result == nil || result.Conversation == "" {
		return false, err
	}
	c.params.Resume = result.Conversation
	c.total.Turns += result.Turns
	c.total.Model = result.Model
	c.total.Usage.Add(result.Usage)
	if result.Cost == nil || c.total.Cost == nil {
		c.total.Cost = nil
	} else {
		*c.total.Cost += *result.Cost
	}
	return true, err
}

func keepUnforced(choice string) string {
	if choice == "none" {
		return choice
	}
	return ""
}
