package chat

import (
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpbridge/mcpbridge/bridge/tool"
	"github.com/mcpbridge/mcpbridge/internal/cli/kit"
	"github.com/mcpbridge/mcpbridge/internal/safetext"
)

func (a *app) ask() *cobra.Command {
	var opts runOptions
	cmd := &cobra.Command{
		Use:   "ask PROMPT",
		Short: "Have Claude do a task with the tools",
		Long: "Have Claude do a task with the tools, streaming its answer. Anthropic's API needs\n" +
			"ANTHROPIC_API_KEY. For a cloud, pass --provider; for a local model, set ANTHROPIC_BASE_URL and pass -m.\n" +
			"Piped text is added to the prompt, and a piped image or PDF is attached.",
		Example: `  mcpbridge ask "tidy my notes"
  git diff | mcpbridge ask --deny 'files__write_*' "review this"
  mcpbridge ask --continue "now sort them by date"
  mcpbridge ask --prompt git__review branch=main
  mcpbridge ask -a receipt.png --schema total.json "what did it cost?" | jq .total`,
		RunE: func(cmd *cobra.Command, args []string) error {
			piped, err := opts.readPiped()
			if err != nil {
				return err
			}
			arguments, words, err := opts.splitArguments(args)
			if err != nil {
				return err
			}
			text := strings.Join(words, " ")
			if text != "" && piped != "" {
				text += "\n\n"
			}
			ctx, stop := kit.Interruptible(cmd.Context())
			defer stop()
			l, err := a.Connect(ctx)
			if err != nil {
				return err
			}
			defer l.Close()
			err = opts.setMessage(ctx, l, message{prompt: opts.prompt, arguments: arguments, text: text + piped})
			if err != nil {
				return err
			}
			raw, err := l.Call(ctx, "run", &opts.params)
			_, err = a.report(&opts, raw, err)
			return err
		},
	}
	a.runFlags(cmd, &opts)
	cmd.Flags().BoolVar(&opts.params.NoSave, "no-save", false, "keep no record of the conversation")
	return cmd
}

// readPiped returns the text on stdin. An image or a PDF there is attached instead.
func (o *runOptions) readPiped() (string, error) {
	if !stdinIsPiped() {
		return "", nil
	}
	reminder := time.AfterFunc(3*time.Second, func() {
		kit.Hint("Waiting for stdin to end; add </dev/null if there is none.")
	})
	data, err := kit.ReadFile("-")
	reminder.Stop()
	if err != nil {
		return "", err
	}
	if mediaType(data) != "" {
		return "", o.attach("stdin", data)
	}
	text, err := safetext.Decode(data)
	if err != nil {
		return "", tool.Usagef("stdin is not UTF-8 text, an image or a PDF; convert it to one of those")
	}
	return string(text), nil
}

// stdinIsPiped reports whether stdin is a pipe or a file, rather than a terminal or closed.
func stdinIsPiped() bool {
	info, err := os.Stdin.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice == 0
}
