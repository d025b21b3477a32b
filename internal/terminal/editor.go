package terminal

import (
	"errors"
	"os"
	"strings"

	"github.com/reeflective/readline"
)

// Editor returns a function that reads one message with a line editor. Up
// reaches earlier, which is oldest first. Ctrl-C gives an empty message.
// An @ that was pasted, or is from earlier, comes as [PastedAt].
func Editor(earlier []string, complete Completer) func() (string, error) {
	shell := readline.NewShell()
	shell.Prompt.Primary(func() string { return Paint(os.Stdout, Bold, "> ") })
	shell.AcceptMultiline = func(line []rune) bool { return !strings.HasSuffix(string(line), `\`) }
	_ = shell.Config.Set("enable-bracketed-paste", true)
	shell.PasteTransformer = MarkPasted
	_ = shell.Config.Set("convert-meta", false) // or é is read as Alt-i
	// The editor drops keys that arrive together with the answer to its probe.
	// Without the probe it needs free rows under the text, or it draws over
	// earlier output, so each redraw steps two rows down, scrolling, and back.
	_ = shell.Config.Set("cursor-position-probe", false)
	shell.SyntaxHighlighter = func(line []rune) string { return Unmark(string(line)) + "\x1bD\x1bD\x1b[2A" }
	// Its own insertion drops combining marks, and scrambles wide text typed inside a line.
	shell.Keymap.Register(map[string]func(){"self-insert": func() {
		shell.History.SkipSave()
		shell.Cursor().InsertAt(shell.Keys.Caller()...)
	}})
	completeOnTab(shell, complete)
	history := readline.NewInMemoryHistory()
	for _, line := range earlier {
		_, _ = history.Write(MarkPasted(line))
	}
	shell.History.Add("prompts", history)
	return func() (string, error) {
		line, err := shell.Readline()
		if errors.Is(err, readline.ErrInterrupt) {
			return "", nil
		}
		return strings.ReplaceAll(line, "\\\n", "\n"), err
	}
}
